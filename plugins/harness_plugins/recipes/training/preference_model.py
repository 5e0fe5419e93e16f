"""A causal model whose adapter learns from pairs of a better and a worse answer, by DPO."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from trl.trainer.dpo_config import DPOConfig
from trl.trainer.dpo_trainer import DPOTrainer

from harness_plugins.recipes.training.adapter_model import AdapterModel
from harness_plugins.recipes.training.adapter_trainers import TrainingRow, TrlTrainer, causal_inputs
from harness_plugins.recipes.training.devices import DevicePlan
from harness_plugins.recipes.training.loop import TrainableModel
from harness_plugins.recipes.training.trainers import IGNORED, Inputs, PlannedTrainer


@dataclass(frozen=True)
class Pair:
    chosen: TrainingRow
    rejected: TrainingRow

    def __len__(self) -> int:
        return 2 * max(len(self.chosen), len(self.rejected))


class PreferenceModel(TrainableModel[Pair]):
    """Trains an adapter by DPO. The reference is the model as it is when training starts."""

    def __init__(self, adapters: AdapterModel, beta: float, imitation: float) -> None:
        """`imitation` weighs a plain loss on the better answer, which DPO alone lets sink too."""
        self._adapters = adapters
        self._loss: dict[str, Any] = {
            "beta": beta,
            "loss_type": ["sigmoid", "sft"],
            "loss_weights": [1, imitation],
        }

    def arguments(self, **settings: Any) -> Any:
        return DPOConfig(**self._loss | settings)

    def trainer(self, plan: str, devices: DevicePlan, **arguments: Any) -> PlannedTrainer:
        trainer = _PreferenceTrainer(**self._adapters.trainer_arguments(plan, devices), **arguments)
        trainer.pairs_in_a_step = self._adapters.options.batch_size
        return trainer

    def inputs(self, rows: Sequence[Pair]) -> Inputs:
        inputs = causal_inputs([*(row.chosen for row in rows), *(row.rejected for row in rows)])
        is_answer = inputs.pop("labels") != IGNORED
        return inputs | {"completion_mask": is_answer.long()}


class _PreferenceTrainer(TrlTrainer, DPOTrainer):
    pairs_in_a_step: int

    def compute_loss(self, model: Any, inputs: Inputs, *given: Any, **named: Any) -> Any:
        """Weigh trl's mean loss by the pairs in this micro-batch, since their number varies."""
        pairs = len(inputs["input_ids"]) // 2
        trainer: Any = super()
        return trainer.compute_loss(model, inputs, *given, **named) * pairs / self.pairs_in_a_step

    def _prepare_dataset(self, dataset: Any, *given: Any, **named: Any) -> Any:
        return dataset
