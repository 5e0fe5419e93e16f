"""`relevance_filter`: learning which of an author's posts to show a frozen system."""

import logging
import statistics
from collections.abc import Sequence
from dataclasses import replace
from itertools import compress

import torch
from pydantic import PositiveInt

from harness import Candidate, Editing, Job, UserError
from harness.data import AnyExample
from harness.records import START
from harness.util import Json, progress
from harness_plugins.backends.hf.embeddings import Embedder
from harness_plugins.backends.local.checkpoint import locate
from harness_plugins.recipes.search.editing import EditingOptions, EditingRecipe
from harness_plugins.recipes.search.filter.editor import posts_in, relevance, top, write_npmi
from harness_plugins.recipes.search.filter.policy import Policy, Reinforce, vectors_of
from harness_plugins.recipes.search.npmi import npmi_by_word
from harness_plugins.recipes.search.recipe import Finalists, Plan
from harness_plugins.recipes.training.options import Positive

RIGHT, WRONG, PER_POST, NONE_KEPT = 1.0, -1.0, -0.05, -2.0
AUTHORS_IN_A_STEP = 16
NPMI_FILE = "npmi.json"
ORIGINS = {
    "random": "posts at random",
    "npmi": "posts by NPMI",
    "pretrained": "posts by the encoder, before REINFORCE",
    "learned": "posts by the encoder",
}

log = logging.getLogger("harness")


class FilterOptions(EditingOptions):
    search_examples: PositiveInt = 1000
    keep: PositiveInt = 3
    epochs: PositiveInt = 5
    learning_rate: Positive = 0.02
    encoder: str = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"


class RelevanceFilter(EditingRecipe):
    Options = FilterOptions
    options: FilterOptions
    libraries = ("torch", "transformers")
    round_names = ("epoch", "epochs")

    def __init__(self, job: Job, options: FilterOptions) -> None:
        super().__init__(job, options)
        if not all(isinstance(example.gold, str) for example in self.searched):
            raise UserError("relevance_filter takes a task with labels.")
        self._posts = {
            e.id: posts for e in self.searched if (posts := posts_in(e.input[self.field]))
        }
        self._authors = [example for example in self.searched if example.id in self._posts]
        if max(map(len, self._posts.values()), default=0) <= options.keep:
            raise UserError(
                f"No {self.field!r} has more than {options.keep} lines, so none would be dropped. "
                "Put each post on a line of its own, or lower keep."
            )
        self._encoder = locate(options.encoder)
        self._embedder = Embedder(self._encoder, "encoder")

    @classmethod
    def candidate_names(cls, options: FilterOptions) -> list[str]:
        return [START, *ORIGINS]

    def plan(self) -> Plan:
        after = (1 + len(ORIGINS)) * self.calls_for(self.held_out)
        return Plan(0, self.calls_for(self._authors), self.options.epochs, after)

    def begin(self) -> None:
        options, by_author = self.options, self._posts.values()
        labels = [author.gold for author in self._authors]
        npmi = npmi_by_word(self.texts_in(self._authors), labels)
        write_npmi(self.folder / NPMI_FILE, npmi)
        self._add_candidate("random", {"ranking": "random", "seed": options.search_seed})
        self._add_candidate("npmi", {"ranking": "npmi"}, NPMI_FILE)
        vectors = vectors_of(self._embedder, [post for posts in by_author for post in posts])
        self._vectors = dict(
            zip(self._posts, vectors.split(list(map(len, by_author))), strict=True)
        )
        tops = (top([relevance(post, npmi) for post in posts], options.keep) for posts in by_author)
        is_top = [
            at in its
            for posts, its in zip(by_author, tops, strict=True)
            for at in range(len(posts))
        ]
        self._policy = Policy(vectors.shape[1])
        self._policy.pretrain(vectors, torch.tensor(is_top))
        self._add_policy("pretrained")
        self._reinforce = Reinforce(self._policy, options.learning_rate, options.search_seed)

    def run_round(self, number: int) -> None:
        authors, rewards = self.rng.sample(self._authors, len(self._authors)), []
        with progress(f"epoch {number}", len(authors)) as advance:
            for start in range(0, len(authors), AUTHORS_IN_A_STEP):
                rewards += self._step(some := authors[start : start + AUTHORS_IN_A_STEP])
                advance(len(some))
        log.warning("Epoch %d: the mean reward is %.3f.", number, statistics.fmean(rewards))

    def finalists(self) -> Finalists:
        return Finalists(self._add_policy("learned"), list(self.candidates.values()))

    def _step(self, authors: Sequence[AnyExample]) -> list[float]:
        vectors = [self._vectors[author.id] for author in authors]
        kept = list(map(self._reinforce.draw, vectors))
        shown = [self._with(a, its) for a, its in zip(authors, kept, strict=True) if its.any()]
        answers = self.predict(self.start, shown).predictions if shown else []
        is_right = {e.id: e.gold == found.output for e, found in zip(shown, answers, strict=True)}
        rewards = [
            (RIGHT if is_right[author.id] else WRONG) + PER_POST * int(its.sum())
            if its.any()
            else NONE_KEPT
            for author, its in zip(authors, kept, strict=True)
        ]
        self._reinforce.learn(list(zip(vectors, kept, rewards, strict=True)))
        return rewards

    def _with(self, author: AnyExample, kept: torch.Tensor) -> AnyExample:
        text = "\n".join(compress(self._posts[author.id], kept.tolist()))
        return replace(author, input=author.input | {self.field: text})

    def _add_policy(self, name: str) -> Candidate:
        self._policy.save(self.folder / (file := f"{name}.safetensors"))
        encoder = self._encoder
        location = encoder.name if encoder.commit else str(encoder.folder.resolve())
        return self._add_candidate(
            name, {"ranking": "policy", "encoder": location, "revision": encoder.commit}, file
        )

    def _add_candidate(
        self, name: str, settings: dict[str, Json], file: str | None = None
    ) -> Candidate:
        keep = self.options.keep
        editing = Editing(
            editor="selector",
            field=self.field,
            settings=settings | {"keep": keep},
            files={"file": file} if file else {},
        )
        return self.record(Candidate(name=name, origin=f"{keep} {ORIGINS[name]}", editing=editing))
