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
        """The examples of the training split."""


class TrainingHooks:
    """A mixin for a `Trainable` task that is set up differently for training than for scoring."""

    options: Options
    prompt_options: ClassVar[tuple[str, ...]]
    training_defaults: ClassVar[Mapping[str, Json]] = {}
    """Settings that differ when a model is trained, such as no examples in the prompt."""

    def can_train(self) -> bool:
        """Whether there are training examples, without reading them."""
        return True

    def for_training(self) -> Self:
        """The task that can solve the training examples. Raise `UserError` if they do not suit."""
        return self

    def trained_settings(self) -> dict[str, Json]:
        """The settings with which a trained model is prompted as it was trained."""
        return _prompt_settings(self)


class FewShot:
    """A mixin for a `Trainable` task whose prompts show training examples."""

    def few_shot_examples(self) -> Sequence[AnyExample]:
        """The training examples that prompts show. A search neither uses nor holds them out."""
        return ()

    def reads_training_data(self, toolkit: Toolkit) -> bool:
        """Whether a prompted run depends on the training examples."""
        return bool(self.few_shot_examples())


def can_train(task: AnyTask) -> bool:
    """Whether the task has training examples, without reading them."""
    return task.can_train() if isinstance(task, TrainingHooks) else isinstance(task, Trainable)


def training_examples(task: AnyTask) -> Sequence[AnyExample]:
    """The task's training examples. Raises `UserError` if it has none."""
    if isinstance(task, Trainable):
        return task.training_examples()
    hint = " For running text, use pretrain." if isinstance(task, Pretrainable) else ""
    raise UserError(f"This task has no training split.{hint}")


def for_training(task: AnyTask) -> AnyTask:
    """The task that can solve the training examples."""
    return task.for_training() if isinstance(task, TrainingHooks) else task


def trained_settings(task: AnyTask) -> dict[str, Json]:
    """The settings with which a trained model is prompted as it was trained."""
    return task.trained_settings() if isinstance(task, TrainingHooks) else _prompt_settings(task)


def few_shot_examples(task: AnyTask) -> Sequence[AnyExample]:
    """The training examples that the task's prompts show, if any."""
    return task.few_shot_examples() if isinstance(task, FewShot) else ()


def _prompt_settings(task: AnyTask | TrainingHooks) -> dict[str, Json]:
    return task.options.model_dump(mode="json", include=set(task.prompt_options))
