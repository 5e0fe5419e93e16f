"""`rewrite`: a model is told to rewrite the input, and nothing is trained."""

from collections.abc import Sequence
from typing import Any

from pydantic import NonNegativeInt

from harness import Candidate, Editing, Job
from harness.data import AnyExample
from harness.recipes import Trial
from harness.records import START, absolute_source
from harness.util import Json
from harness_plugins.recipes.search.editing import EditingOptions, EditingRecipe
from harness_plugins.recipes.search.recipe import Finalists, Plan
from harness_plugins.recipes.search.writer import WriterOptions, writer_for

PLAINLY = "Rewrite the text in plain, clear words. Keep its meaning and its language."
OF_THE_EDITOR = ("empty_rewrite", "rewrite_cut_off", "too_long_to_rewrite")


class RewriteOptions(EditingOptions, WriterOptions):
    search_examples: NonNegativeInt = 0
    rewriting: str | None = None


class Rewrite(EditingRecipe):
    Options = RewriteOptions

    def __init__(self, job: Job, options: RewriteOptions) -> None:
        super().__init__(job, options)
        self.writer, handles = writer_for(options, self.tryout.client), self.tryout.handles
        usual = handles.rewriting if self.field == handles.main_field else None
        self.instruction = options.rewriting or usual or PLAINLY
        self.editing = Editing(
            editor="rewriter",
            field=self.field,
            settings={
                "writer": options.writer and absolute_source(options.writer),
                "writer_options": options.writer_options,
                "instruction": self.instruction,
            },
        )
        self.prompted = Candidate(name="prompted", origin="rewritten", editing=self.editing)

    def identity(self) -> dict[str, Json]:
        return super().identity() | {"writer": self.writer.backend.identity()}

    @classmethod
    def candidate_names(cls, options: Any) -> list[str]:
        return [START, "prompted"]

    def plan(self) -> Plan:
        after = self.calls_for(self.held_out) + self.calls_to_rewrite(self.held_out)
        return Plan(before=0, each_round=0, rounds=0, after=after)

    def begin(self) -> None:
        self.record(self.prompted)

    def run_round(self, number: int) -> None:
        """There is nothing to search for."""

    def finalists(self) -> Finalists:
        return Finalists(self.prompted)

    def predict(self, candidate: Candidate, examples: Sequence[AnyExample]) -> Trial:
        trial = super().predict(candidate, examples)
        for name in OF_THE_EDITOR:
            self.counts[name] += sum(found.counts.get(name, 0) for found in trial.predictions)
        return trial

    def calls_to_rewrite(self, examples: Sequence[AnyExample]) -> int:
        """The model calls that rewrite the examples and then score them."""
        return len(set(self.texts_in(examples))) + self.calls_for(examples)
