"""Files of questions: JSON Lines, each line with a part, a question and its answer."""

from collections import Counter
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, StringConstraints, ValidationError

from harness import UserError, read_json_lines
from harness.util import first_problem
from harness_tasks.benchmarks.fredsum.data import SAMPLE

Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]


class Question(BaseModel):
    part: Text
    question: Text
    answer: Text
    support: tuple[str, ...] = ()
    """The summary sentences that the answer rests on."""


def shipped(split: str) -> Path:
    if split == "sample":
        return SAMPLE / "questions.jsonl"
    return Path(__file__).with_name("questions") / f"{split}.jsonl"


def read_questions(path: Path) -> dict[str, Question]:
    """Read the questions by id. An id is the part's name and the question's number in it."""
    questions = {}
    seen: Counter[str] = Counter()
    for number, row in read_json_lines(path, numbers_as_text=True):
        try:
            question = Question.model_validate(row)
        except ValidationError as error:
            raise UserError(f"{path}, line {number}: {first_problem(error)}") from None
        seen[question.part] += 1
        questions[f"{question.part}:{seen[question.part]}"] = question
    return questions
