"""A small plugin, written as a stranger would write it."""

import os
import signal
import time
from pathlib import Path

import harness
from harness import Entry, Example, Generate, LogProbability, Prediction, Reply
from harness.tasks import (
    examples_digest,
    trained_settings,
)

asked = []


@harness.hookimpl
def harness_tasks():
    return [Entry("shout", f"{__name__}:Shout"), Entry("choose", f"{__name__}:Choose")]


@harness.hookimpl
def harness_metrics():
    return [Entry("same", f"{__name__}:Same")]


@harness.hookimpl
def harness_backends():
    return [
        Entry("upper", f"{__name__}:Upper"),
        Entry("always", f"{__name__}:Always"),
        Entry("narrow", f"{__name__}:Narrow"),
        Entry("knows", f"{__name__}:Knows"),
        Entry("slow", f"{__name__}:Slow"),
        Entry("gold", "support.gold:GoldBackend"),
    ]


@harness.hookimpl
def harness_recipes():
    return [Entry("memorise", f"{__name__}:Memorise")]


class ShoutOptions(harness.Options):
    suffix: str = ""


class Shout(harness.Task):
    """Write a word in capitals. Every other word is asked a second time."""

    Options = ShoutOptions
    language = "de"
    splits = ("test",)
    metrics = ("same",)
    headline = "accuracy"

    def examples(self):
        return [Example(str(n), f"tür{n}", f"TÜR{n}", group=str(n // 2)) for n in range(16)]

    def solve(self, word, toolkit):
        [reply] = yield [Generate(word + self.options.suffix, stage="first", stop=("\n",))]
        if int(word[3:]) % 2:
            [reply] = yield [Generate(reply.text, stage="second", stop=("\n",))]
        return Prediction(reply.text)


class Choose(Shout):
    def solve(self, word, toolkit):
        choices = [word, word.upper()]
        replies = yield [LogProbability(word, continuation=choice) for choice in choices]
        return Prediction(choices[replies[1].log_probability > replies[0].log_probability])


class Same(harness.Metric):
    def tally(self, examples, predictions):
        outputs = [prediction.output for prediction in predictions]
        return [
            {"right": e.gold == o, "examples": 1} for e, o in zip(examples, outputs, strict=True)
        ]

    def measures(self):
        return {"accuracy": harness.mean_of("right")}


class Upper(harness.Backend):
    """Answers last request first, and fails after `fail_after` replies."""

    fail_after = None

    def identity(self):
        return {"target": self.target}

    def generate(self, requests):
        asked.append(list(requests))
        print("A library's chatter")
        for count, request in enumerate(reversed(requests)):
            if count == self.fail_after:
                raise harness.UserError("The model went away.")
            yield {request: Reply(self.answer(request), prompt_tokens=2, seconds=0.5)}

    def log_probabilities(self, requests):
        yield {
            r: Reply(log_probability=-1.0 if r.continuation.isupper() else -2.0, greedy=False)
            for r in requests
        }

    def answer(self, request):
        return request.prompt.upper()


class Always(Upper):
    """Replies with its target, in which backslash escapes count."""

    def answer(self, request):
        return self.target.encode("latin-1").decode("unicode_escape")


class Narrow(Upper):
    """A word is a token, and the target is the context. It always uses up its answer's tokens."""

    def count_tokens(self, text):
        return len(text.split())

    def spare_tokens(self, request):
        answer = request.max_tokens if isinstance(request, Generate) else 1
        return int(self.target) - self.count_tokens(request.plain_text()) - answer

    def answer(self, request):
        assert self.spare_tokens(request) >= 0
        return " ".join(["mot"] * request.max_tokens)


class KnowsOptions(harness.Options):
    bits: str | None = None
    batch_size: int = 1
    learnt: str | None = None


class Knows(Upper):
    """Answers the prompt N with aN, if N is below its target plus two for each shot."""

    Options = KnowsOptions

    def identity(self):
        return {"target": self.target, "quantization": self.options.bits, "known": self._known()}

    def answer(self, request):
        known = self._known() + 2 * len(request.history)
        return f"a{request.prompt}" if int(request.prompt) < known else "?"

    def _known(self):
        learnt = self.options.learnt
        return int(self.target) + (int(Path(learnt).read_text()) if learnt else 0)


class Slow(Knows):
    """It takes its time, and writes down who answers what. A file in `WATCH` can kill it."""

    def generate(self, requests):
        watch = Path(os.environ.get("WATCH", "."))
        for request in requests:
            time.sleep(float(os.environ.get("PAUSE", 0)))
            with (watch / "answered").open("a") as file:
                print(os.getpid(), request.prompt, file=file)
            if (fatal := watch / f"die-at-{request.prompt}").exists():
                if fatal.read_text() == "once":
                    fatal.unlink()
                os.kill(os.getpid(), signal.SIGKILL)
            yield {request: Reply(self.answer(request), prompt_tokens=2, seconds=0.5)}


class MemoriseOptions(harness.Options):
    more: int = 20
    luck: int = 0


class Memorise(harness.Recipe):
    """`knows` and `slow` get `more` further answers right, and `luck` on top."""

    Options = MemoriseOptions
    seed_option = "luck"

    def data(self):
        return examples_digest(self.job.task, self.job.task.training_examples())

    def identity(self):
        return {"task": trained_settings(self.job.task)}

    def make(self, folder, scratch):
        if self.options.more < 0:
            raise ValueError("It forgot everything.")
        time.sleep(20 * float(os.environ.get("PAUSE", 0)))
        (folder / "learnt").write_text(str(self.options.more + self.options.luck))
        return harness.Outcome(
            self.job.entry.source, harness.Cost(seconds=1), files={"learnt": "learnt"}
        )
