"""The questions for a run's raters, and ratings as files."""

import logging
from collections.abc import Collection
from itertools import islice
from os import PathLike
from pathlib import Path

from pydantic import ValidationError

from harness import registry
from harness.data.files import read_json_lines
from harness.records.run import Run
from harness.registry.stored import task_name_of
from harness.store.ratings import FORMAT, Rating, read_ratings, save_ratings
from harness.store.store import Store
from harness.tasks.rubric import DOES_NOT_APPLY, Question
from harness.util.errors import UserError, first_problem, some_of, unknown
from harness.util.files import write_new
from harness.util.hashing import to_json
from harness.util.paths import user_path

log = logging.getLogger("harness")


def questions_of(run: Run) -> tuple[Question, ...]:
    """Return the questions for a run's raters. There are none if its task has changed since."""
    if not (name := task_name_of(run)):
        return ()
    task = registry.load("task", name)
    return tuple(task.questions) if task.version == run.task_version else ()


def export_ratings(path: str | PathLike[str]) -> int:
    """Write all ratings as JSON Lines, and return their number."""
    if user_path(path).suffix.lower() != ".jsonl":
        raise UserError(f"Ratings are JSON Lines, so {path} must end in .jsonl.")
    if not (ratings := read_ratings()):
        raise UserError("There are no ratings yet. `harness rate` collects them.")
    rows = ({"ratings_format": FORMAT} | rating.model_dump(mode="json") for rating in ratings)
    write_new(user_path(path), "".join(to_json(row) + "\n" for row in rows).encode())
    return len(ratings)


def holds_ratings(path: Path) -> bool:
    if path.suffix.lower() != ".jsonl" or not path.is_file():
        return False
    return any("ratings_format" in row for _, row in islice(read_json_lines(path), 1))


def import_ratings(path: str | PathLike[str]) -> int:
    """Store all of a file's ratings or none, and return how many were new.

    Ratings of a run that the store lacks are kept, and count once it is there.
    """
    runs = {run.id: run for run in Store().runs()}
    checked: dict[str, _Allowed] = {}
    ratings = []
    for number, row in read_json_lines(user_path(path)):
        try:
            if row.get("ratings_format") not in (FORMAT, str(FORMAT)) or "saved" not in row:
                raise UserError(f'a rating has "saved", and "ratings_format": {FORMAT}.')
            rating = Rating.model_validate(row)
            if rating.run in runs:
                if rating.run not in checked:
                    checked[rating.run] = _Allowed(runs[rating.run])
                rating = checked[rating.run].as_asked(rating)
            ratings.append(rating)
        except ValidationError as error:
            raise UserError(f"{path}, line {number}: {first_problem(error)}") from None
        except UserError as error:
            raise UserError(f"{path}, line {number}: {error}") from None
    if absent := sorted({rating.run for rating in ratings} - runs.keys()):
        log.warning("These ratings count once their runs are in the store: %s.", some_of(absent))
    return save_ratings(ratings)


class _Allowed:
    def __init__(self, run: Run) -> None:
        # A run without text does not say what its examples are called.
        self._examples = set(Store().ids(run)) if run.has_text else None
        self._answers = {q.id: [*q.answers, DOES_NOT_APPLY] for q in questions_of(run)}

    def as_asked(self, rating: Rating) -> Rating:
        """Checks a rating, and gives its question and answer the task's own spelling."""
        if self._examples is not None and rating.example not in self._examples:
            raise unknown("example", rating.example, self._examples)
        if not self._answers:
            return rating
        question = _one_of("question", rating.question, self._answers)
        answer = _one_of("answer", rating.answer, self._answers[question])
        return rating.model_copy(update={"question": question, "answer": answer})


def _one_of(kind: str, written: str, known: Collection[str]) -> str:
    for name in known:
        if name.casefold() == written.casefold():
            return name
    raise unknown(kind, written, known)
