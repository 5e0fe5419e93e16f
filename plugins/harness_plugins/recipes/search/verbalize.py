"""`verbalize`: better words for a task's labels, one label at a time."""

from collections.abc import Iterator, Mapping
from itertools import chain, islice, zip_longest

import regex
from pydantic import PositiveInt

from harness import Candidate, Exchange, Generate, Job, UserError, folded, unknown
from harness.tasks import handles_of
from harness_plugins.recipes.search.npmi import npmi_by_word
from harness_plugins.recipes.search.recipe import (
    Finalists,
    Plan,
    SearchOptions,
    SearchRecipe,
    Texts,
)
from harness_plugins.recipes.search.writer import WriterOptions, writer_if_any

QUESTION = 'List words that mean the same as "{}", in the same language.\nWords:'
EXAMPLES = (
    Exchange(QUESTION.format("quick"), "fast, rapid, swift, speedy, brisk"),
    Exchange(QUESTION.format("Ärger"), "Wut, Zorn, Unmut, Groll, Verdruss"),
    Exchange(QUESTION.format("wrong"), "false, incorrect, mistaken, untrue, no"),
)
# One or two words between commas, in any script.
_LISTED = regex.compile(r"(?:^|[,，、،])\W*([^\W\d]+(?:[ '-][^\W\d]+)?)\W*(?=[,，、،]|$)")
# The words of more examples cost no model call, but take time to count.
MOST_EXAMPLES_READ = 20_000


class VerbalizeOptions(SearchOptions, WriterOptions):
    words: PositiveInt = 8
    passes: PositiveInt = 2
    candidates: dict[str, Texts] = {}  # noqa: RUF012 (pydantic copies it)


class Verbalize(SearchRecipe):
    Options = VerbalizeOptions
    options: VerbalizeOptions
    lever = "prompt"
    round_names = ("try", "tries")

    def __init__(self, job: Job, options: VerbalizeOptions) -> None:
        super().__init__(job, options)
        self._words = dict(self.tryout.handles.labels)
        if not self._words:
            raise UserError(f"This task shows {job.model} no label words that could be changed.")
        if unlisted := options.candidates.keys() - self._words.keys():
            raise unknown("label", min(unlisted), self._words)
        self._first_words = dict(self._words)
        self._writer = writer_if_any(options, self.tryout.client)
        self._per_label = max([options.words, *map(len, options.candidates.values())])

    @classmethod
    def check(cls, job: Job, options: VerbalizeOptions) -> None:
        super().check(job, options)
        if not handles_of(job.task).labels:
            raise UserError("This task has no label words that could be changed.")

    def plan(self) -> Plan:
        longer = {label: f"{words} ({at})" for at, (label, words) in enumerate(self._words.items())}
        changes = [{}, longer, *({label: words} for label, words in longer.items())]
        start, together, *alone = (
            set(self.tryout.requests(self._with(changed), self.searched)) for changed in changes
        )
        others = len(self.searched) * self.tryout.other_calls_per_example
        # Unless a prompt shows the other labels' words, trying a word again costs nothing.
        repeats_are_free = together <= start.union(*alone) and not others
        self._paid_passes = 1 if repeats_are_free else self.options.passes
        return Plan(
            before=self.calls_for(self.searched) + len(self._words) * bool(self._writer),
            each_round=max(len(requests - start) for requests in alone) + others,
            rounds=self._paid_passes * self._per_label * len(self._words),
            after=2 * self.calls_for(self.held_out),
        )

    def begin(self) -> None:
        self._best = self.record(self.scored(self.start))
        self.report("At the start", self._best)
        synonyms, informative = self._synonyms(), self._informative_words()
        by_label = [
            [(label, words) for words in self._choices(label, synonyms, informative)]
            for label in self._words
        ]
        # Labels take turns, so that a small budget reaches each one's likeliest words.
        self._tries = list(filter(None, chain.from_iterable(zip_longest(*by_label))))
        self._done: list[tuple[str, str]] = []

    def run_round(self, number: int) -> None:
        if number <= self._paid_passes * len(self._tries):
            self._try(*(tried := self._tries[(number - 1) % len(self._tries)]))
            self._done.append(tried)

    def finalists(self) -> Finalists:
        for _ in range(self.options.passes - self._paid_passes):
            for label, words in [*self._done, *self._first_words.items()]:
                self._try(label, words)
        return Finalists(self._best)

    def _try(self, label: str, words: str) -> None:
        if words == self._words[label] or self._is_anothers(label, words):
            return
        try:
            fits = self.fits(candidate := self._with({label: words}))
        except UserError:  # Such as words that the tokenizer cannot spell.
            self.counts["unusable_words"] += 1
            return
        if not fits:
            self.counts["too_long"] += 1
            return
        self.counts["tries"] += 1
        candidate = self.scored(candidate)
        if self.mean_fitness(candidate) > self.mean_fitness(self._best):
            origin = f"{words!r} for {label}"
            lineage = {"origin": origin, "parents": (self._best.name,)}
            self._best = self.record(candidate.model_copy(update=lineage))
            self._words[label] = words
            self.report(f"With {origin}", candidate)

    def _is_anothers(self, label: str, words: str) -> bool:
        """Whether the words are another label's words, or its key, which is also an answer."""
        others = (text for pair in self._words.items() if pair[0] != label for text in pair)
        return folded(words) in map(folded, others)

    def _with(self, changes: Mapping[str, str]) -> Candidate:
        settings = {
            f"labels.{label}": words
            for label, words in (self._words | dict(changes)).items()
            if words != self._first_words[label]
        }
        return Candidate(name=str(len(self.candidates)), task_settings=settings)

    def _choices(
        self, label: str, synonyms: Mapping[str, list[str]], informative: Mapping[str, list[str]]
    ) -> Iterator[str]:
        """The words to try: the user's, and then in turn synonyms and words from the data."""
        present = self._words[label]
        found = chain.from_iterable(
            zip_longest(synonyms.get(label, []), informative.get(label, []))
        )
        offered = chain(self.options.candidates.get(label, ()), [present.capitalize()], found)
        distinct = dict.fromkeys(words.strip() for words in offered if words)
        usable = (w for w in distinct if w not in ("", present) and not self._is_anothers(label, w))
        return islice(usable, self._per_label)

    def _synonyms(self) -> dict[str, list[str]]:
        if not self._writer:
            return {}
        requests = [
            Generate(QUESTION.format(words), EXAMPLES, "words", max_tokens=48, stop=("\n",))
            for words in self._words.values()
        ]
        return {
            label: _LISTED.findall(reply.text)
            for label, reply in zip(self._words, self._writer.replies(requests), strict=True)
        }

    def _informative_words(self) -> dict[str, list[str]]:
        """For each label, the words of the training texts that go with it, by falling NPMI."""
        unseen = {example.group for example in self.held_out}
        examples = [e for e in self.tryout.examples if e.group not in unseen][:MOST_EXAMPLES_READ]
        texts = [" ".join(map(e.input.get, self.tryout.handles.fields)) for e in examples]
        npmi = npmi_by_word(texts, [example.gold for example in examples])
        words = [word for word in npmi if not any(map(str.isdigit, word))]
        return {
            label: sorted(
                (word for word in words if npmi[word].get(label, 0) > 0),
                key=lambda word: -npmi[word][label],
            )
            for label in self._words
        }
