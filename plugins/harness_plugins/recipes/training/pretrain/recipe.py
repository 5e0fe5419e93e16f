"""`pretrain`: an adapter that learns the running text of dialogues."""

import random
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated

from pydantic import Field

from harness import Job, LogProbability, Outcome, UserError
from harness.data import AnyExample
from harness.recipes import TrainingText
from harness.registry import read_transcripts
from harness.tasks import Pretrainable, hold_out
from harness.util import digest, progress
from harness_plugins.recipes.training.adapter_model import EVERY_STAGE, AdapterModel
from harness_plugins.recipes.training.adapter_recipe import AdapterRecipe
from harness_plugins.recipes.training.adapter_trainers import TrainingRow
from harness_plugins.recipes.training.options import LoraOptions, Positive, Share
from harness_plugins.recipes.training.parent import parent_of
from harness_plugins.recipes.training.plan import TrainingPlan, batches_of, shuffled_epochs
from harness_plugins.recipes.training.pretrain.augmentation import augmented, unaugmented
from harness_plugins.recipes.training.pretrain.chunking import Chunker
from harness_plugins.recipes.training.pretrain.turns import normalised


class PretrainOptions(LoraOptions):
    learning_rate: Positive = 1e-4
    weight_decay: Share = 0.01
    dropout: Share = 0.05
    corpora: dict[str, Positive] = {}  # noqa: RUF012 (pydantic copies it)
    piece_tokens: Annotated[int, Field(ge=32)] = 2048


@dataclass(frozen=True)
class _Corpus:
    name: str
    weight: float
    rows: list[TrainingRow] = field(default_factory=list)
    held_out: list[TrainingRow] = field(default_factory=list)


class Pretrain(AdapterRecipe):
    Options = PretrainOptions
    options: PretrainOptions

    def __init__(self, job: Job, options: PretrainOptions) -> None:
        weights = _weights(job, options)
        self._transcripts = {corpus: read_transcripts(corpus) for corpus in weights}
        self.trainable = AdapterModel(job, options, (), quantize=False)
        if self.trainable.spec.is_seq2seq:
            raise UserError(
                f"{job.model} is an encoder-decoder, and pretrain takes a causal model."
            )
        self.trainable.resolve_options([EVERY_STAGE])
        size = min(options.piece_tokens, self.trainable.window.size)
        super().__init__(job, self.trainable.options.model_copy(update={"piece_tokens": size}))
        self.counts = Counter()
        # The start token takes one place.
        self._chunker = Chunker(self.trainable.tokens.count, size - 1)
        self._spoken: list[str] = []
        self._corpora = [self._prepared(corpus, weight) for corpus, weight in weights.items()]
        rows = [row for corpus in self._corpora for row in corpus.rows]
        held_out = [row for corpus in self._corpora for row in corpus.held_out]
        order = _by_weight(self._corpora, random.Random(options.training_seed))
        self.plans = [
            TrainingPlan(EVERY_STAGE, rows, held_out, batches_of(order, len(rows), options))
        ]

    @classmethod
    def check(cls, job: Job, options: PretrainOptions) -> None:
        _weights(job, options)
        parent_of(job)

    def data(self) -> str:
        return digest([[one.input for one in some] for some in self._transcripts.values()])

    def make(self, folder: Path, scratch: Path) -> Outcome:
        written = [one.input for some in self._transcripts.values() for one in some]
        return replace(self.train(folder, scratch), texts=[*written, *self._spoken])

    def training_text(self) -> Iterator[TrainingText]:
        for corpus in self._corpora:
            for held_out, rows in enumerate((corpus.rows, corpus.held_out)):
                for row in rows:
                    text = self.trainable.tokens.decode(row.answer, verbatim=True)
                    yield TrainingText(corpus.name, bool(held_out), text)

    def _prepared(self, source: str | Path, weight: float) -> _Corpus:
        options, transcripts = self.options, self._transcripts[source]
        corpus = _Corpus(str(source), weight)
        trained, held_out = hold_out(transcripts, options.held_out, options.training_seed)
        with progress(f"preparing {source}", len(transcripts)) as advance:
            for some, rows in ((trained, corpus.rows), (held_out, corpus.held_out)):
                for transcript in some:
                    rows.extend(map(self._row, self._pieces(transcript, augment=some is trained)))
                    advance(1)
        if not corpus.rows:
            raise UserError(f"{source} holds no speech to train on.")
        return corpus

    def _pieces(self, transcript: AnyExample, *, augment: bool) -> Iterator[str]:
        rng = random.Random(f"{self.options.training_seed} {transcript.id}")
        if turns := normalised(transcript.input, rng, self.counts):
            self._spoken.append("\n".join(turn.text for turn in turns))
            language = self.job.task.language
            for lines in augmented(turns, rng, language) if augment else [unaugmented(turns)]:
                yield from self._chunker.pieces(lines)

    def _row(self, text: str) -> TrainingRow:
        request = LogProbability("", continuation=text, running_text=True)
        start, ids = self.trainable.tokens.of_scored(request)
        room = self.options.piece_tokens - len(start)
        self.counts["truncated"] += len(ids) > room
        return TrainingRow(start, ids[:room])


def _weights(job: Job, options: PretrainOptions) -> Mapping[str | Path, float]:
    if options.corpora:
        return dict(options.corpora.items())
    if isinstance(job.task, Pretrainable) and (corpus := job.task.training_corpus()):
        return {corpus: 1.0}
    raise UserError("This task has no transcripts. Name some with --set corpora.NAME_OR_PATH=1.")


def _by_weight(corpora: Sequence[_Corpus], rng: random.Random) -> Iterator[int]:
    """Draw rows without end, so that each corpus's weight is its share of the tokens."""
    orders, odds, start = [], [], 0
    for corpus in corpora:
        orders.append(shuffled_epochs(range(start, start := start + len(corpus.rows)), rng))
        odds.append(corpus.weight * len(corpus.rows) / sum(map(len, corpus.rows)))
    while True:
        yield next(rng.choices(orders, odds)[0])
