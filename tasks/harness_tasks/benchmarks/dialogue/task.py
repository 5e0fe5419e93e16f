"""The task: go on from the opening of a French conversation."""

from collections.abc import Sequence
from pathlib import Path

from pydantic import PositiveInt

import harness
from harness import (
    Example,
    Explanation,
    Generate,
    Prediction,
    Steps,
    Task,
    Toolkit,
    read_json_lines,
)
from harness.tasks import Piece
from harness_tasks import credits
from harness_tasks.benchmarks.dialogue.metric import Style
from harness_tasks.benchmarks.dialogue.questions import QUESTIONS
from harness_tasks.benchmarks.fredsum.data import Debates

INSTRUCTION = (
    "Voici le début d'une prise de parole ou d'une conversation. Écris la suite en français parlé, "
    "dans la même présentation, en reprenant exactement là où le texte s'arrête."
)
EVERY_FOR_THE_SAMPLE = 13


class DialogueOptions(harness.Options):
    instruct: bool = False
    answer_tokens: PositiveInt = 128


class Dialogue(Task[str, Style, str]):
    Options = DialogueOptions
    options: DialogueOptions
    prompt_options = ("instruct", "answer_tokens")
    language = "fr"
    licence, credit = credits.DIALOGUE
    splits = ("test", "sample")
    metrics = ("dialogue",)
    questions = QUESTIONS
    writes_to_the_budget = True
    gold_type = Style

    def examples(self) -> list[Example[str, Style]]:
        rows = [row for _, row in read_json_lines(Path(__file__).with_name("openings.jsonl"))]
        step = EVERY_FOR_THE_SAMPLE if self.split == "sample" else 1
        return [
            Example(row["id"], row["text"], row["style"], row["id"], {"style": row["style"]})
            for row in rows[::step]
        ]

    def training_corpus(self) -> str | Path:
        return Debates("sample").folder / "transcript" if self.split == "sample" else "fredsum"

    def solve(self, opening: str, toolkit: Toolkit) -> Steps[Prediction[str]]:
        instruct = self.options.instruct
        prompt = f"{INSTRUCTION}\n\n{opening}" if instruct else opening
        [reply] = yield [
            Generate(prompt, max_tokens=self.options.answer_tokens, verbatim=not instruct)
        ]
        # A chat model often starts again from the top, and those are not its words.
        text = (
            reply.text.removeprefix(opening)
            if reply.text.startswith(opening)
            else reply.untrimmed_text
        )
        return Prediction(text.rstrip())

    def explain(
        self, examples: Sequence[Example[str, Style]], predictions: Sequence[Prediction[str]]
    ) -> list[Explanation]:
        return [
            Explanation(None, [("opening", [Piece(e.input)]), ("continuation", [Piece(p.output)])])
            for e, p in zip(examples, predictions, strict=True)
        ]
