"""The task: its examples, and how to prompt for one."""

from pathlib import Path

from harness import Example, Exchange, Generate, Prediction, Steps, Task, Toolkit, read_json_lines

QUESTION = "Wie heißt die Hauptstadt von {}? Antworte mit einem Wort."
SHOTS = (Exchange(QUESTION.format("Italien"), "Rom"), Exchange(QUESTION.format("Peru"), "Lima"))


class Capitals(Task[str, str, str]):
    language = "de"
    splits = ("test",)
    metrics = ("exact_match",)

    def examples(self) -> list[Example[str, str]]:
        """Examples that were sampled together, as from one document, share a group."""
        rows = read_json_lines(Path(__file__).with_name(f"{self.split}.jsonl"))
        return [
            Example(id=str(line), input=row["country"], gold=row["capital"], group=str(line))
            for line, row in rows
        ]

    def solve(self, country: str, toolkit: Toolkit) -> Steps[Prediction[str]]:
        """Yield requests, and be sent their replies. It can do so several times."""
        [reply] = yield [Generate(QUESTION.format(country), SHOTS, max_tokens=16, stop=("\n",))]
        return Prediction(reply.text.removesuffix("."))
