"""`rewrite_dpo`: the writer learns, in rounds, which of its rewrites the frozen system prefers."""

import logging
import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated

import numpy as np
from pydantic import Field, PositiveInt

from harness import Candidate, Job, UserError
from harness.util import digest
from harness_plugins.recipes.search.recipe import Finalists, Plan
from harness_plugins.recipes.search.rewrite.editor import request_for
from harness_plugins.recipes.search.rewrite.preferences import (
    Preference,
    Version,
    preferences,
    versions_in,
)
from harness_plugins.recipes.search.rewrite.recipe import Rewrite, RewriteOptions
from harness_plugins.recipes.training.adapter_model import EVERY_STAGE, AdapterModel
from harness_plugins.recipes.training.loop import fit
from harness_plugins.recipes.training.options import LoraOptions, Positive, Share
from harness_plugins.recipes.training.plan import TrainingPlan
from harness_plugins.recipes.training.preference_model import Pair, PreferenceModel

EPOCHS = 2

log = logging.getLogger("harness")


class DpoOptions(RewriteOptions, LoraOptions):
    search_examples: PositiveInt = 500
    rounds: PositiveInt = 3
    beta: Positive = 0.1
    imitation: Annotated[float, Field(ge=0, allow_inf_nan=False)] = 0.2
    batch_size: Annotated[int, Field(gt=0, le=4096)] = 8
    learning_rate: Positive = 1e-4
    dropout: Share = 0.0


class RewriteDpo(Rewrite):
    Options = DpoOptions
    options: DpoOptions
    libraries = ("torch", "transformers", "peft", "trl", "accelerate")

    def __init__(self, job: Job, options: DpoOptions) -> None:
        super().__init__(job, options)
        self._latest = self.prompted
        self._rounds: list[dict[str, Version]] = []
        if (trainable := self._trainable()).spec.is_seq2seq:
            raise UserError(
                f"{self.writer.name} is an encoder-decoder, and trl's DPO takes a causal model."
            )
        longest = max(map(trainable.tokens.count, self.texts_in(self.searched)))
        trainable.devices(4 * longest)

    @classmethod
    def candidate_names(cls, options: DpoOptions) -> list[str]:
        return [
            *super().candidate_names(options),
            *(f"round{n + 1}" for n in range(options.rounds)),
        ]

    def plan(self) -> Plan:
        each = self.calls_to_rewrite(self.searched)
        return Plan(
            before=self.calls_for(self.searched) + each,
            each_round=each,
            rounds=self.options.rounds,
            after=super().plan().after + self.calls_to_rewrite(self.held_out),
        )

    def begin(self) -> None:
        self._evaluate("Without rewriting", self.start)
        self._evaluate("Before training", self.prompted)

    def run_round(self, number: int) -> None:
        name, trainable = f"round{number}", self._trainable()
        if not (pairs := self._pairs(trainable, list(preferences(self._rounds)))):
            self.counts["rounds_without_pairs"] += 1
            log.warning("Round %d has no pair of which one is better, and is skipped.", number)
            return
        self.counts["pairs"] += len(pairs)
        self._train(trainable, pairs, name)
        files = {"adapter": f"{name}/{EVERY_STAGE}"}
        self._latest = Candidate(
            name=name,
            origin=f"rewritten after DPO on {len(pairs)} more pairs",
            parents=(self._latest.name,),
            editing=self.editing.model_copy(update={"files": files}),
        )
        self._evaluate(f"Round {number}", self._latest)

    def finalists(self) -> Finalists:
        rewriting = [candidate for candidate in self.candidates.values() if candidate.editing]
        best = max(rewriting, key=self.mean_fitness)
        trained = max(rewriting[1:], key=self.mean_fitness, default=best)
        return Finalists(best, [self.prompted, trained])

    def _evaluate(self, when: str, candidate: Candidate) -> None:
        trial = self.predict(candidate, self.searched)
        scores = sum(self.direction(name) * trial.of_each(name) for name in self.objectives)
        self._rounds.append(versions_in(trial, self.field, np.nan_to_num(scores).tolist()))
        self.report(when, self.record(self.scored(candidate, trial)))

    def _trainable(self) -> AdapterModel:
        """The writer, with the adapter of the latest round."""
        writer, files = self.writer, self._latest.editing.files if self._latest.editing else {}
        adapter = {f"model.{key}": str(self.folder / path) for key, path in files.items()}
        settings = {**writer.settings, **adapter}
        job = replace(self.job, model=writer.name, entry=writer.entry, model_settings=settings)
        trainable = AdapterModel(job, self.options, (), quantize=False)
        trainable.resolve_options([EVERY_STAGE])
        return trainable

    def _pairs(self, trainable: AdapterModel, preferred: Sequence[Preference]) -> list[Pair]:
        pairs = []
        for original, *answers in preferred:
            rows = [
                trainable.training_row(request_for(self.instruction, original), a) for a in answers
            ]
            if all(trainable.window.fits(len(row.prompt), len(row.answer)) for row in rows):
                pairs.append(Pair(*rows))
        return pairs

    def _train(self, trainable: AdapterModel, pairs: Sequence[Pair], name: str) -> None:
        options = trainable.options
        steps = options.steps or math.ceil(EPOCHS * len(pairs) / options.batch_size)
        plan = TrainingPlan.shuffled(name, pairs, [], options.model_copy(update={"steps": steps}))
        # Other pairs must not go on from these checkpoints.
        answers = digest([[*pair.chosen.answer, *pair.rejected.answer] for pair in pairs])
        scratch = self.scratch / f"{name}-{answers[:12]}"
        devices = trainable.devices(plan.longest)
        model = PreferenceModel(trainable, self.options.beta, self.options.imitation)
        self.curves[name], cost, checkpoint = fit(model, plan, options, devices, scratch)
        self.trainings.append(cost)
        trainable.collect({EVERY_STAGE: checkpoint}, self.folder / name)
