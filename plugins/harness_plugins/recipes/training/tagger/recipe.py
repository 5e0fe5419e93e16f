"""`tagger`: the recipe."""

import logging
import shutil
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from pydantic import Field

from harness import Footprint, Job, Memory, Outcome, Recipe, UserError
from harness.data import AnyExample
from harness.tasks import (
    examples_digest,
    for_training,
    tagging_of,
    training_examples,
)
from harness.util import Json, is_main_process
from harness_plugins.backends.hf.footprint import FULL_BYTES
from harness_plugins.recipes.training.devices import BYTES_PER_TRAINED, PASS_BYTES
from harness_plugins.recipes.training.loop import fit
from harness_plugins.recipes.training.options import Positive, Share, TrainingOptions
from harness_plugins.recipes.training.parent import parent_of
from harness_plugins.recipes.training.plan import TrainingPlan, split_examples
from harness_plugins.recipes.training.tagger.model import TaggerModel
from harness_plugins.recipes.training.tagger.rows import Piece

FOLDER = "tagger"
ONLY_FOR_RESUMING = ("*.pt", "*.pth", "*.bin", "trainer_state.json")

log = logging.getLogger("harness")


class TaggerOptions(TrainingOptions):
    batch_size: Annotated[int, Field(gt=0, le=4096)] = 24
    learning_rate: Positive = 7e-5
    warmup: Share = 0.06
    weight_decay: Share = 0.01


class TaggerRecipe(Recipe):
    Options = TaggerOptions
    options: TaggerOptions
    seed_option = "training_seed"
    libraries = ("torch", "transformers", "accelerate")

    def __init__(self, job: Job, options: TaggerOptions) -> None:
        super().__init__(job, options)
        self._tagging = tagging_of(job.task)
        self._task = for_training(job.task)
        self._examples = training_examples(job.task)
        self._trainable = TaggerModel(job, self._tagging.labels)
        tags = (tag for one in self._examples for tag, _ in self._tagging.lessons(one))
        self._trainable.reader.check_spelling(tags, job.model)
        self._counts: Counter[str] = Counter()
        rows, held_out = map(self._rows, split_examples(self._examples, options))
        if not rows:
            raise UserError("The training examples have no words.")
        if count := self._counts["read_in_pieces"]:
            log.warning("%d texts are longer than the context, and are read in pieces.", count)
        self._plan = TrainingPlan.shuffled(
            " and ".join(self._tagging.labels), rows, held_out, options
        )

    @classmethod
    def check(cls, job: Job, options: TaggerOptions) -> None:
        tagging_of(job.task)
        parent_of(job)

    @classmethod
    def memory(cls, parent: Footprint) -> Memory:
        making = BYTES_PER_TRAINED * parent.parameters + PASS_BYTES
        return Memory(making, FULL_BYTES * parent.parameters)

    def data(self) -> str:
        return examples_digest(self._task, self._examples)

    def identity(self) -> dict[str, Json]:
        trainable, stages = self._trainable, list(self._tagging.labels)
        return {
            "model": trainable.checkpoint.fingerprint,
            "context": trainable.context,
            "stages": stages,
        }

    def make(self, folder: Path, scratch: Path) -> Outcome:
        plan = self._plan
        devices = self._trainable.devices(plan.longest, self.options.batch_size)
        curve, cost, checkpoint = fit(self._trainable, plan, self.options, devices, scratch)
        if is_main_process():
            ignored = shutil.ignore_patterns(*ONLY_FOR_RESUMING)
            shutil.copytree(checkpoint, folder / FOLDER, ignore=ignored)
        return Outcome(
            source="tagger",
            cost=cost,
            curves={plan.name: curve},
            counts=+self._counts,
            model_settings={"context": self._trainable.context},
            files={"folder": FOLDER},
            examples=self._examples,
        )

    def _rows(self, examples: Sequence[AnyExample]) -> list[Piece]:
        rows = []
        for example in examples:
            for tag, labels in self._tagging.lessons(example):
                rows += (pieces := self._trainable.reader.pieces(tag, labels))
                self._counts["read_in_pieces"] += len(pieces) > 1
        return rows
