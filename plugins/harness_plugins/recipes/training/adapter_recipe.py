"""What the recipes that make LoRA adapters share."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from harness import Cost, Footprint, Memory, Outcome, Recipe
from harness.util import Json, digest, is_main_process
from harness_plugins.recipes.training.adapter_model import EVERY_STAGE, AdapterModel
from harness_plugins.recipes.training.adapter_trainers import TrainingRow
from harness_plugins.recipes.training.devices import BYTES_PER_TRAINED, PASS_BYTES
from harness_plugins.recipes.training.loop import fit
from harness_plugins.recipes.training.plan import TrainingPlan

FOLDER = "adapters"
# Of a large model's weights, at the default rank.
TRAINED_SHARE = 0.003


class AdapterRecipe(Recipe):
    libraries: tuple[str, ...] = ("torch", "transformers", "peft", "trl", "accelerate")
    seed_option = "training_seed"
    trainable: AdapterModel
    plans: Sequence[TrainingPlan[TrainingRow]]
    counts: Counter[str]

    @classmethod
    def memory(cls, parent: Footprint) -> Memory:
        adapters = BYTES_PER_TRAINED * TRAINED_SHARE * parent.parameters
        return Memory(parent.bytes + adapters + PASS_BYTES, parent.bytes)

    def identity(self) -> dict[str, Json]:
        rows = (row for plan in self.plans for row in (*plan.rows, *plan.held_out))
        tokens = digest([hash((*row.prompt, 0, *row.answer)) for row in rows])
        return self.trainable.identity() | {"tokens": tokens}

    def train(self, folder: Path, scratch: Path) -> Outcome:
        trainable = self.trainable
        devices = trainable.devices(max(plan.longest for plan in self.plans))
        fitted = {
            plan.name: fit(trainable, plan, trainable.options, devices, scratch / plan.name)
            for plan in self.plans
        }
        if is_main_process():
            trainable.collect(
                {name: one.checkpoint for name, one in fitted.items()}, folder / FOLDER
            )
        summed = ("seconds", "steps", "tokens", "trained_parameters")
        totals = {name: sum(getattr(one.cost, name) for one in fitted.values()) for name in summed}
        return Outcome(
            source=f"{'bnb4' if trainable.is_quantized else 'hf'}:{trainable.location}",
            source_options={"revision": trainable.base.commit} if trainable.base.commit else {},
            cost=Cost(hardware=str(devices), **totals),
            curves={name: one.curve for name, one in fitted.items()},
            counts=+self.counts,
            model_settings=trainable.model_options.model_dump(
                include={"context", "chat"}, exclude_none=True
            ),
            files={
                "adapter" if stage == EVERY_STAGE else f"adapters.{stage}": f"{FOLDER}/{stage}"
                for stage in (*trainable.inherited, *fitted)
            },
        )
