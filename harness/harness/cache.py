"""Replies, kept as they arrive. This is also how a killed run resumes."""

import json
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from contextvars import ContextVar
from dataclasses import asdict
from typing import TypeAlias

from harness.errors import DiskError, UserError
from harness.folders import cache_folder
from harness.requests import Reply, Request
from harness.serial import Json, digest

FORMAT = 1
KEYED_ONLY_IF_SET = ("choices", "whole_answer")

Rows: TypeAlias = dict[str, str]

_used: ContextVar[Rows] = ContextVar("used")


class ReplyCache:
    """The replies of one model. Any number of processes can share the file."""

    def __init__(self, connection: sqlite3.Connection, model_identity: Json) -> None:
        self._connection = connection
        self.model = digest(model_identity)

    def get(self, request: Request) -> Reply | None:
        query = "SELECT reply FROM replies WHERE key = ?"
        row = self._connection.execute(query, [key := self._key(request)]).fetchone()
        if row and (used := _used.get(None)) is not None:
            used[key] = row[0]
        return Reply(**json.loads(row[0])) if row else None

    def put(self, replies: Mapping[Request, Reply]) -> None:
        self.put_rows({self._key(r): json.dumps(asdict(reply)) for r, reply in replies.items()})

    def put_rows(self, rows: Rows) -> None:
        """The first reply to a request stays, so that runs at the same time agree."""
        with self._connection:
            query = "INSERT OR IGNORE INTO replies VALUES (?, ?)"
            self._connection.executemany(query, rows.items())

    def _key(self, request: Request) -> str:
        asked = {
            name: value
            for name, value in vars(request).items()
            if name != "about" and (value or name not in KEYED_ONLY_IF_SET)
        }
        return digest(self.model, type(request).__name__, asked)


@contextmanager
def open_cache(model_identity: Json) -> Iterator[ReplyCache]:
    path = cache_folder() / f"replies-v{FORMAT}.sqlite"
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with closing(sqlite3.connect(path, timeout=120)) as connection:
            connection.execute(
                "CREATE TABLE IF NOT EXISTS replies (key TEXT PRIMARY KEY, reply TEXT)"
            )
            yield ReplyCache(connection, model_identity)
    except sqlite3.DatabaseError as error:
        if error.sqlite_errorcode == sqlite3.SQLITE_FULL:
            raise DiskError(
                f"The disk of {path} is full. Free some space, or set HARNESS_CACHE elsewhere."
            ) from error
        raise UserError(
            f"The reply cache {path} cannot be used: {error}. "
            "Delete it if it is damaged, or set HARNESS_CACHE to another folder."
        ) from error


@contextmanager
def noting_rows() -> Iterator[Rows]:
    """Those of any model that the block uses, for the cache of another machine."""
    rows: Rows = {}
    token = _used.set(rows)
    try:
        yield rows
    finally:
        _used.reset(token)
