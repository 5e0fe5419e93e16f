"""Small problems whose best answer is known, with the models that they are planted in."""

import re
import zlib

import harness
from harness import Entry, Reply
from support import task_files

asked = []


@harness.hookimpl
def harness_backends():
    return [Entry("planted", f"{__name__}:Planted")]


@harness.hookimpl
def harness_metrics():
    return [Entry("two_sides", f"{__name__}:TwoSides")]


def write_task(prompt, rows, extra=""):
    """`rows` gives the text and the answer of a number."""
    test, train = map(rows, range(1000, 1040)), map(rows, range(160))
    return task_files.write_task(test, train, prompt=prompt, extra=extra, file="planted.toml")


def chance_of(text, sides):
    return zlib.crc32(text.encode()) // 7 % sides


def copier(request):
    """A word is likely if the text has it."""
    return 0.0 if request.continuation.strip() in request.prompt.split() else -5.0


def mirror(request):
    return request.prompt


def mutator(request):
    """Puts alpha or beta in place of one word. Now and then it drops the rest, or says nothing."""
    if request.stage == "word":
        return ("alpha", "beta")[chance_of(request.prompt, 2)]
    if request.stage == "instructions":
        return f"Do it in way {chance_of(request.prompt, 1000)}."
    words = re.findall(r"^Instruction: (.*)", request.prompt, re.M)[0].split()
    side, place = divmod(chance_of(request.prompt, 2 * len(words)), len(words))
    words[place] = ("alpha", "beta")[side]
    return " ".join(words) if chance_of(request.prompt, 11) else ""


def shouter(request):
    """Rewrites in capitals, and has nothing to say to the number 1003."""
    text = re.search(r"Text: (.*)", request.prompt)[1]
    return "" if "1003" in text else f'"{text.upper()}"'


def hard_of_hearing(request):
    return "ja" if "JA" in request.prompt else "nein"


def cribber(request):
    """Right only if a shot has the same number."""
    number = request.prompt.split()[0]
    return next((answer for asked, answer in request.history if asked.split()[0] == number), "?")


def picky(request):
    return "ja" if request.prompt == "Frage: A" else "nein"


def hint_reader(request):
    """Reads the hint's number. Each other post is a chance to be distracted."""
    hint = re.search(r"Hinweis Hinweis (\d+)", request.prompt)
    if not hint or chance_of(request.prompt, 6) < request.prompt.count("\n"):
        return "?"
    return ("hoch", "tief")[int(hint[1]) % 2]


class Planted(harness.Backend):
    """The target names the function that answers."""

    fail_after = None

    def identity(self):
        return {"model": self.target}

    def has_likelihoods(self):
        return self.target == "copier"

    def generate(self, requests):
        yield {
            request: Reply(
                "" if self.has_likelihoods() else self._answer(request),
                prompt_tokens=len(request.prompt.split()),
            )
            for request in requests
        }

    def log_probabilities(self, requests):
        yield {request: Reply(log_probability=self._answer(request)) for request in requests}

    def _answer(self, request):
        if len(asked) == self.fail_after:
            raise KeyboardInterrupt
        asked.append(request)
        return globals()[self.target](request)


class TwoSides(harness.Metric):
    """The first four words count, so a prompt cannot have the most of both."""

    def tally(self, examples, predictions):
        words = [prediction.output.split()[:4] for prediction in predictions]
        return [{"examples": 1} | {w: its.count(w) / 4 for w in ("alpha", "beta")} for its in words]

    def measures(self):
        return {name: harness.mean_of(name) for name in ("alpha", "beta")}
