"""The reply cache. Replies are saved as they arrive, which is also how a killed run resumes."""

import json
import sqlite3
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from contextvars import ContextVar
from dataclasses import asdict, dataclass, field, replace
from typing import NamedTuple, TypeAlias

from harness.backends.requests import Generate, Reply, Request
from harness.util.cache_files import naming_the_cache, unwritable_cache
from harness.util.errors import DiskError, UserError
from harness.util.hashing import Json, digest
from harness.util.paths import cache_folder

FORMAT = 1
KEYED_ONLY_IF_SET = ("choices", "whole_answer")

# A reply can lack a seal, since the first release wrote none. It gets one when it is read.
_SCHEMA = """
CREATE TABLE IF NOT EXISTS replies (key TEXT PRIMARY KEY, reply TEXT);
CREATE TABLE IF NOT EXISTS seals (key TEXT PRIMARY KEY, made INTEGER, checksum TEXT);
"""
# As bytes, since sqlite3 refuses to read a text that damage has made invalid.
_READ = """
SELECT CAST(reply AS BLOB), CAST(made AS INTEGER), CAST(checksum AS BLOB)
FROM replies LEFT JOIN seals USING (key) WHERE key = ?
"""


class Row(NamedTuple):
    reply: str
    made: int | None
    """In seconds since 1970, if it is known."""

    @property
    def checksum(self) -> str:
        return digest(self)[:16]


Rows: TypeAlias = dict[str, Row]


@dataclass(frozen=True)
class CacheUse:
    """How many of a run's replies came from the cache. Comparing runs ignores these fields."""

    replies: int = field(default=0, compare=False)
    from_cache: int = field(default=0, compare=False)
    undated: int = field(default=0, compare=False)
    """The number of cached replies whose age is not known."""
    oldest: int | None = field(default=None, compare=False)
    newest: int | None = field(default=None, compare=False)
    """When the oldest and the newest dated replies were made, in seconds since 1970."""


@dataclass
class ReplyLog:
    """The replies of all models that a run has used, by their keys."""

    used: Rows = field(default_factory=dict)
    asked: set[str] = field(default_factory=set)
    """The keys of the replies that a model gave during this run."""
    renewed: set[str] | None = None
    """With `--fresh`, the keys that this command has asked again. Only they are read from cache."""

    def cache_use(self) -> CacheUse:
        times = [row.made for key, row in self.used.items() if key not in self.asked]
        known = [made for made in times if made is not None]
        return CacheUse(
            replies=len(self.used),
            from_cache=len(times),
            undated=len(times) - len(known),
            oldest=min(known, default=None),
            newest=max(known, default=None),
        )


_reply_log: ContextVar[ReplyLog] = ContextVar("reply_log")


class ReplyCache:
    """The replies of one model. Any number of processes can share the file."""

    def __init__(self, connection: sqlite3.Connection, model_identity: Json, *former: Json) -> None:
        self._connection = connection
        self._reply_log = _reply_log.get(ReplyLog())
        self.model = digest(model_identity)
        self._former_models = [digest(identity) for identity in former]

    def get(self, requests: Iterable[Request]) -> dict[Request, Reply]:
        """Return the cached replies. A damaged one is deleted, so that it is asked for again."""
        replies, unsealed, damaged = {}, {}, []
        renewed = self._reply_log.renewed
        for request in requests:
            key = _key(self.model, request)
            found = self._connection.execute(_READ, [key]).fetchone() or self._inherit(request)
            if not found or (renewed is not None and key not in renewed):
                continue
            content, made, checksum = found
            try:
                row = Row(str(content, "utf-8"), made)
                if checksum is not None and checksum != row.checksum.encode():
                    raise ValueError
                replies[request] = Reply(**json.loads(row.reply))
            except (TypeError, ValueError):
                damaged.append(key)
                continue
            self._reply_log.used[key] = row
            if checksum is None:
                unsealed[key] = row
        with self._connection:
            for key in damaged:
                self._connection.execute("DELETE FROM replies WHERE key = ?", [key])
            for key, row in unsealed.items():
                # An inherited reply gets a row of its own, which the seal then guards.
                self._connection.execute(
                    "INSERT OR IGNORE INTO replies VALUES (?, ?)", [key, row.reply]
                )
                self._seal(key, row)
        return replies

    def put(self, replies: Mapping[Request, Reply]) -> None:
        now = int(time.time())
        rows = {
            _key(self.model, r): Row(json.dumps(asdict(reply)), now) for r, reply in replies.items()
        }
        self.put_rows(rows)
        self._reply_log.asked.update(rows)

    def put_rows(self, rows: Rows) -> None:
        """Save replies. Without `--fresh`, the first one stays, so that concurrent runs agree."""
        renewed = self._reply_log.renewed
        query = f"INSERT OR {'IGNORE' if renewed is None else 'REPLACE'} INTO replies VALUES (?, ?)"
        with self._connection:
            for key, row in rows.items():
                if self._connection.execute(query, [key, row.reply]).rowcount:
                    self._seal(key, row)
        if renewed is not None:
            renewed.update(rows)

    def check_writable(self) -> None:
        """Fail before a model is paid for replies that cannot be kept."""
        self._connection.execute(f"PRAGMA user_version = {FORMAT}")

    def _seal(self, key: str, row: Row) -> None:
        query = "INSERT OR REPLACE INTO seals VALUES (?, ?, ?)"
        self._connection.execute(query, [key, row.made, row.checksum])

    def _inherit(self, request: Request) -> tuple[bytes, int | None, bytes | None] | None:
        """Find the row that a former identity has, if its reply holds an answer."""
        if isinstance(request, Generate):
            # Earlier versions did not hold a model to choices. The task reads any answer.
            request = replace(request, choices=())
        for model in self._former_models:
            found = self._connection.execute(_READ, [_key(model, request)]).fetchone()
            with suppress(TypeError, ValueError):  # It is missing or damaged.
                content, made, checksum = found
                if not isinstance(request, Generate) or Reply(**json.loads(content)).text:
                    return content, made, checksum
        return None


def _key(model: str, request: Request) -> str:
    asked = {
        name: value
        for name, value in vars(request).items()
        if name != "about" and (value or name not in KEYED_ONLY_IF_SET)
    }
    return digest(model, type(request).__name__, asked)


@contextmanager
def open_cache(model_identity: Json, *former: Json) -> Iterator[ReplyCache]:
    path = cache_folder() / f"replies-v{FORMAT}.sqlite"
    with naming_the_cache():
        path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with closing(sqlite3.connect(path, timeout=120)) as connection:
            connection.executescript(_SCHEMA)
            yield ReplyCache(connection, model_identity, *former)
    except sqlite3.DatabaseError as error:
        if error.sqlite_errorcode == sqlite3.SQLITE_FULL:
            raise DiskError(
                f"The disk of {path} is full. Free some space, or set HARNESS_CACHE elsewhere."
            ) from error
        if error.sqlite_errorname.startswith(("SQLITE_READONLY", "SQLITE_CANTOPEN")):
            raise unwritable_cache(str(error)) from error
        raise UserError(
            f"The reply cache {path} cannot be used: {error}. "
            "Delete it if it is damaged, or set HARNESS_CACHE to another folder."
        ) from error


@contextmanager
def logging_replies(reply_log: ReplyLog) -> Iterator[ReplyLog]:
    token = _reply_log.set(reply_log)
    try:
        yield reply_log
    finally:
        _reply_log.reset(token)
