"""What our trainers share. Each gets its passes ready-made, and averages its loss over a step."""

from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeAlias

from torch import Tensor
from transformers import Trainer

IGNORED = -100

Inputs: TypeAlias = dict[str, Tensor]
Tally: TypeAlias = Counter[str]


class PlannedTrainer(Trainer):
    """A `Trainer` whose data set holds whole micro-batches, and which saves through a callback."""

    loss_is_scaled_for_ga: Any = True

    def __init__(self, *, save: Callable[[Any, Path, Any], None], **arguments: Any) -> None:
        """`save` is given the model, a checkpoint's folder, and under FSDP the gathered weights."""
        super().__init__(**arguments)
        self._write_model = save
        # Else a step's targets are counted only for some architectures.
        self.model_accepts_loss_kwargs = True

    def tally(self, inputs: Inputs) -> Tally:
        """Sum a held-out batch's `loss` and `targets`.

        If a subclass also counts `right`, `found` and `wanted`, checkpoints are chosen by F1.
        """
        model: Any = self.model
        targets = targets_in(inputs)
        with self.accelerator.autocast():
            loss: Any = self.compute_loss(model, inputs)
        return Counter(loss=loss.item() * targets, targets=targets)

    def _save(self, output_dir: str | None = None, state_dict: Any = None) -> None:
        if output_dir and self.args.should_save:
            Path(output_dir).mkdir(parents=True, exist_ok=True)
            self._write_model(self.model, Path(output_dir), state_dict)


class MeanLossTrainer(PlannedTrainer):
    """For a model that returns the mean loss of its pass."""

    def compute_loss(
        self,
        model: Any,
        inputs: Inputs,
        return_outputs: bool = False,
        num_items_in_batch: Tensor | int | None = None,
    ) -> Any:
        loss = model(**inputs)["loss"]
        if num_items_in_batch is None:
            return loss
        # The processes' gradients are averaged, and the count is that of them all.
        return loss * targets_in(inputs) * self.accelerator.num_processes / num_items_in_batch


def targets_in(inputs: Inputs) -> int:
    return int((inputs["labels"] != IGNORED).sum())
