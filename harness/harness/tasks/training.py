"""The capabilities of tasks that have training examples, and how to ask any task for them."""

from collections.abc import Mapping, Sequence
from typing import ClassVar, Protocol, Self, runtime_checkable

from harness.data.example import AnyExample
from harness.options import Options
from harness.tasks.running_text import Pretrainable
from harness.tasks.task import AnyTask, Toolkit
from harness.util.errors import UserError
from harness.util.hashing import Json


@runtime_checkable
class Trainable(Protocol):
    """A task that recipes can learn from."""

    def training_examples(self) -> Sequence[AnyExample]:
        """Return the examples of the training split."""


class TrainingHooks:
    """A mixin for a `Trainable` task that is set up differently for training than for scoring."""

    options: Options
    prompt_options: ClassVar[tuple[str, ...]]
    training_defaults: ClassVar[Mapping[str, Json]] = {}
    """The default settings for training, such as no few-shot examples in the prompt."""

    def can_train(self) -> bool:
        """Return whether there are training examples, without reading them."""
        return True

    def for_training(self) -> Self:
        """Return the task whose `solve` writes the training prompts.

        Raise `UserError` if the chosen options do not suit training.
        """
        return self

    def trained_settings(self) -> dict[str, Json]:
        """Return the settings that prompt a trained model in the way that it was trained."""
        return _prompt_settings(self)


class FewShot:
    """A mixin for a `Trainable` task whose prompts show training examples."""

    def few_shot_examples(self) -> Sequence[AnyExample]:
        """Return the training examples that prompts show. A search does not score on them."""
        return ()

    def reads_training_data(self, toolkit: Toolkit) -> bool:
        """Return whether the prompts for this model depend on the training examples."""
        return bool(self.few_shot_examples())


def can_train(task: AnyTask) -> bool:
    """Whether the task has training examples, without reading them."""
    return task.can_train() if isinstance(task, TrainingHooks) else isinstance(task, Trainable)


def training_examples(task: AnyTask) -> Sequence[AnyExample]:
    """Return a task's training examples. Raises `UserError` if it has none."""
    if isinstance(task, Trainable):
        return task.training_examples()
    hint = " For running text, use pretrain." if isinstance(task, Pretrainable) else ""
    raise UserError(f"This task has no training split.{hint}")


def training_defaults(task: AnyTask) -> Mapping[str, Json]:
    """Return the settings that differ when a model is trained on the task."""
    return task.training_defaults if isinstance(task, TrainingHooks) else {}


def for_training(task: AnyTask) -> AnyTask:
    """Return the task whose `solve` writes the training prompts, which is usually this one."""
    return task.for_training() if isinstance(task, TrainingHooks) else task


def trained_settings(task: AnyTask) -> dict[str, Json]:
    """Return the settings that prompt a trained model in the way that it was trained."""
    return task.trained_settings() if isinstance(task, TrainingHooks) else _prompt_settings(task)


def few_shot_examples(task: AnyTask) -> Sequence[AnyExample]:
    """The training examples that the task's prompts show, if any."""
    return task.few_shot_examples() if isinstance(task, FewShot) else ()


def _prompt_settings(task: AnyTask | TrainingHooks) -> dict[str, Json]:
    return task.options.model_dump(mode="json", include=set(task.prompt_options))
