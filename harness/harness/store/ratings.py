"""`ratings.sqlite`: each answer of each rater. Any number of processes can share it."""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from typing import Annotated

from pydantic import AfterValidator, AwareDatetime, BaseModel, ConfigDict, Field

from harness.data.words import composed
from harness.util.errors import UserError
from harness.util.hashing import storable
from harness.util.paths import results_folder

FORMAT = 1
LONGEST_NAME = 100

_CREATE = f"""
CREATE TABLE IF NOT EXISTS ratings (
    rater TEXT, run TEXT, example TEXT, question TEXT, answer TEXT NOT NULL, saved TEXT NOT NULL,
    PRIMARY KEY (rater, run, example, question)
);
PRAGMA user_version = {FORMAT};
"""
_SAVE = """
INSERT INTO ratings VALUES (:rater, :run, :example, :question, :answer, :saved)
ON CONFLICT DO UPDATE SET answer = excluded.answer, saved = excluded.saved
WHERE :overrule OR excluded.saved > ratings.saved
"""


def rater_named(typed: str) -> str:
    """Return a rater's name as it is stored, however it was spaced or capitalised."""
    name = " ".join(composed(storable(typed)).lower().split())
    if not 0 < len(name) <= LONGEST_NAME:
        raise ValueError(f"a rater's name has 1 to {LONGEST_NAME} characters")
    return name


Key = Annotated[str, AfterValidator(lambda text: text.strip()), Field(min_length=1)]


class Rating(BaseModel):
    """One rater's answer to one question about one example of a run."""

    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True)

    rater: Annotated[str, AfterValidator(rater_named)]
    run: Key
    example: Key
    question: Key
    answer: Key
    saved: AwareDatetime = Field(default_factory=lambda: datetime.now(UTC))


def save_ratings(ratings: Iterable[Rating], *, overrule: bool = False) -> int:
    """Store all of the ratings or none, and return how many were new.

    Of two answers to one question the later stays, or with `overrule` the one given here.
    """
    rows = [
        dict(rating)
        | {
            "overrule": overrule,
            "saved": rating.saved.astimezone(UTC).isoformat(timespec="microseconds"),
        }
        for rating in ratings
    ]
    results_folder().mkdir(parents=True, exist_ok=True)
    with _opened("rwc") as connection:
        if not _format(connection):
            connection.executescript(_CREATE)
        with connection:
            return max(0, connection.executemany(_SAVE, rows).rowcount)


def read_ratings(rater: str | None = None) -> list[Rating]:
    """Return the stored ratings, or those of one rater, oldest first."""
    if not (results_folder() / "ratings.sqlite").exists():
        return []
    with _opened("ro") as connection:
        if not _format(connection):
            return []
        connection.row_factory = sqlite3.Row
        query = "SELECT * FROM ratings WHERE ?1 IS NULL OR rater = ?1 ORDER BY saved"
        return [Rating(**row) for row in connection.execute(query, [rater])]


def _format(connection: sqlite3.Connection) -> int:
    """0 before the table is made."""
    found: int = connection.execute("PRAGMA user_version").fetchone()[0]
    if found > FORMAT:
        raise sqlite3.DatabaseError("a newer version of the harness wrote it")
    return found


@contextmanager
def _opened(mode: str) -> Iterator[sqlite3.Connection]:
    path = results_folder() / "ratings.sqlite"
    try:
        address = f"{path.absolute().as_uri()}?mode={mode}"
        with closing(sqlite3.connect(address, uri=True, timeout=60)) as connection:
            yield connection
    except sqlite3.DatabaseError as error:
        raise UserError(f"{path} cannot be used: {error}.") from error
