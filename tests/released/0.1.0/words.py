"""A plugin in the style of 0.1.0, which has only `Task` as a base and only documented names."""

from pathlib import Path

import harness
from harness import Entry, Example, Generate, LogProbability, Prediction


@harness.hookimpl
def harness_tasks():
    return [Entry("nouns", f"{__name__}:Nouns"), Entry("weather", f"{__name__}:Weather")]


@harness.hookimpl
def harness_backends():
    return [Entry("notes", f"{__name__}:Notes")]


@harness.hookimpl
def harness_recipes():
    return [Entry("take_notes", f"{__name__}:TakeNotes")]


class Nouns(harness.Task):
    """Name the noun of a sentence. Models can be trained on it, and so can taggers."""

    language = "de"
    splits = ("test",)
    metrics = ("exact_match",)

    def examples(self):
        return self._sentences(range(100, 108))

    def training_examples(self):
        return self._sentences(range(110, 174))

    def solve(self, sentence, toolkit):
        [reply] = yield [Generate(f"Nomen in: {sentence}", max_tokens=8, stop=("\n",))]
        return Prediction(reply.text.strip("[]"))

    def right_answer(self, example, request):
        return f"[{example.gold}]"

    def tagging(self):
        return NounTagging()

    def _sentences(self, numbers):
        nouns = {number: ("Haus", "Land")[number % 2] for number in numbers}
        return [Example(str(n), f"{n} ist ein {noun}", noun, str(n)) for n, noun in nouns.items()]


class NounTagging(harness.Tagging):
    labels = {"nouns": ("noun",)}

    def solve(self, sentence):
        words = tuple(sentence.split())
        [labels] = yield [harness.Tag("nouns", words)]
        return Prediction(" ".join(w for w, label in zip(words, labels, strict=True) if label))

    def lessons(self, example):
        words = tuple(example.input.split())
        yield harness.Tag("nouns", words), ["noun" * (word == example.gold) for word in words]


class WeatherOptions(harness.Options):
    labels: dict[str, str] = {"pos": "eins", "neg": "zwei"}


class Weather(harness.Task):
    """Tell good days from bad ones. A search can change the words of its labels."""

    Options = WeatherOptions
    prompt_options = ("labels",)
    language = "de"
    splits = ("test",)
    metrics = ("classification",)
    headline = "accuracy"
    input_type = dict[str, str]

    def examples(self):
        return self._days(range(1000, 1020))

    def training_examples(self):
        return self._days(range(120))

    def solve(self, day, toolkit):
        words = self._words()
        replies = yield [LogProbability(day["text"], continuation=f" {w}") for w in words.values()]
        scores = {label: r.log_probability for label, r in zip(words, replies, strict=True)}
        return Prediction(max(scores, key=scores.get))

    def handles(self, classes=()):
        return harness.Handles(labels=self._words(), fields=("text",), main_field="text")

    def _words(self):
        return WeatherOptions().labels | self.options.labels

    def _days(self, numbers):
        days = {number: [("pos", "sonnig"), ("neg", "nass")][number % 2] for number in numbers}
        return [
            Example(str(n), {"text": f"Tag {n} war {word}"}, label, str(n))
            for n, (label, word) in days.items()
        ]


class NotesOptions(harness.Options):
    file: str | None = None


class Notes(harness.Backend):
    """Answers with a word of the prompt that is in its notes. Only the prompt's words are likely."""

    Options = NotesOptions

    def identity(self):
        return {"notes": sorted(self._notes())}

    def generate(self, requests):
        yield {r: harness.Reply(" ".join(self._notes() & set(r.prompt.split()))) for r in requests}

    def log_probabilities(self, requests):
        for request in requests:
            is_there = request.continuation.strip() in request.prompt.split()
            yield {request: harness.Reply(log_probability=0.0 if is_there else -5.0)}

    def _notes(self):
        return set(Path(self.options.file).read_text().split() if self.options.file else ())


class TakeNotes(harness.Recipe):
    """Writes down the answers of the training examples."""

    lever = "model"

    def __init__(self, job, options):
        super().__init__(job, options)
        self.examples = job.task.training_examples()
        self.notes = " ".join(sorted({example.gold for example in self.examples}))

    def data(self):
        return self.notes

    def identity(self):
        return {"parent": self.job.model}

    def make(self, folder, scratch):
        (folder / "notes.txt").write_text(self.notes)
        return harness.Outcome(
            self.job.entry.source,
            harness.Cost(seconds=1),
            files={"file": "notes.txt"},
            examples=self.examples,
        )
