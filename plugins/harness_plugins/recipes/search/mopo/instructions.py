"""MOPO's second layer, whose instructions make new prompts, and its third, which rewrites them."""

import random
from dataclasses import dataclass

from harness import Exchange, Generate

COMBINE, PARAPHRASE = "combine", "paraphrase"
FIRST_INSTRUCTIONS = {
    COMBINE: (
        "Merge the two instructions into one.",
        "Write one instruction that takes the best of both.",
    ),
    PARAPHRASE: (
        "Say the instruction in other words.",
        "Make the instruction more precise.",
        "Make the instruction more vivid.",
    ),
}
THIRD_LAYER = ("Reword the request.", "Make the request clearer.", "Make the request bolder.")
THIRD_LAYER_EXAMPLES = (
    ("Shorten the instruction.", "Cut the instruction down to what matters."),
    ("Join both instructions.", "Blend both instructions into a single one."),
)
KEPT_OF_EACH_KIND = 4


@dataclass
class Instruction:
    kind: str
    text: str
    parent: str | None = None
    offspring: int = 0
    survivors: int = 0

    @property
    def success(self) -> float:
        """The smoothed share of its offspring that survived. A new instruction starts at a half."""
        return (self.survivors + 1) / (self.offspring + 2)


class Instructions:
    def __init__(self, rng: random.Random) -> None:
        self._rng = rng
        self.all = [
            Instruction(k, text) for k, texts in FIRST_INSTRUCTIONS.items() for text in texts
        ]

    def active(self, kind: str) -> list[Instruction]:
        """The few instructions of a kind that are in use, the most successful first."""
        of_kind = (instruction for instruction in self.all if instruction.kind == kind)
        return sorted(of_kind, key=lambda instruction: -instruction.success)[:KEPT_OF_EACH_KIND]

    def draw(self, kind: str) -> Instruction:
        active = self.active(kind)
        return self._rng.choices(active, [instruction.success for instruction in active])[0]

    def rewriting(self, instruction: Instruction) -> Generate:
        question = f"{self._rng.choice(THIRD_LAYER)}\nRequest: {{}}\nNew request:"
        history = tuple(Exchange(question.format(old), new) for old, new in THIRD_LAYER_EXAMPLES)
        return Generate(
            question.format(instruction.text), history, "instructions", max_tokens=48, stop=("\n",)
        )

    def add(self, text: str, parent: Instruction) -> None:
        if text and all(text != instruction.text for instruction in self.all):
            self.all.append(Instruction(parent.kind, text, parent.text))
