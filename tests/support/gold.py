"""A backend that knows GermEval's answers. It sees only the prompts, and replies only with text."""

import re
from collections import defaultdict

import harness
from harness_tasks.benchmarks.germeval import data
from harness_tasks.benchmarks.germeval.wording import WORDINGS


def shown(tokens):
    return re.sub(":$", ".", " ".join(" ".join(tokens).split()))


def words(span, window):
    return shown(window[s][t] for s, t in sorted(span) if s in window)


class GoldBackend(harness.Backend):
    def __init__(self, target, options):
        super().__init__(target, options)
        self.by_sentence = {}
        self.by_window = defaultdict(list)
        for example in data.read_examples(data.split_folder(target)):
            window = example.input.window
            self.by_sentence[shown(example.input.tokens)] = example
            self.by_window[shown(t for tokens in window.values() for t in tokens)].append(example)

    def identity(self):
        return {"split": self.target}

    def generate(self, requests):
        answer = {"cues": self.cues, "roles": self.roles}
        yield {
            request: harness.Reply(answer[request.stage](request.prompt)) for request in requests
        }

    def cues(self, prompt):
        example = self.by_sentence[re.search(r"(?m)^(?:Sentence|Satz): (.*)", prompt)[1]]
        cues = [words(spans["Cue"], example.input.window).split() for spans in example.gold]
        return ", ".join(f"[{', '.join(cue)}]" for cue in cues) or "#UNK#"

    def roles(self, prompt):
        text, label, cue, nth = re.search(
            r"(?m)^Text: (.*)\n(\w+): \[(.*)\]\D*(\d*)", prompt
        ).groups()
        example = self.by_window[text][0]
        cue = cue.split(", ")
        places = [i for i, token in enumerate(example.input.tokens) if token == cue[0]]
        position = (example.input.number, places[int(nth or 1) - 1])
        spans = next((spans for spans in example.gold if position in spans["Cue"]), {})
        names = WORDINGS["en" if label == "Cue" else "de"].role_names
        return "\n".join(
            f"{name}: {words(spans.get(role, ()), example.input.window) or '#UNK#'}"
            for role, name in names.items()
        )
