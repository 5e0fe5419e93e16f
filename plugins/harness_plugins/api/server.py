"""What is known about the server at an address. It is remembered, so a cached run need not ask."""

import json
import os
from collections.abc import Callable
from contextlib import suppress

from harness import Json, UserError, cache_folder, digest
from harness_plugins.api.client import Client
from harness_plugins.api.faults import KeepsFailingError, RefusedError

MOST_FAILURES = 5


class Server:
    """llama-server answers under any name with the model that it has loaded.

    There the name says nothing, so each run asks what is loaded, and replies are kept under that.
    """

    def __init__(self, client: Client) -> None:
        self._client = client
        endpoint = client.endpoint
        self._path = cache_folder() / "servers-v1" / digest(endpoint.url, endpoint.model)
        self._known: dict[str, Json] = {}
        with suppress(FileNotFoundError):
            self._known = json.loads(self._path.read_text("ascii"))
        self._is_fresh = False
        if not self._known:
            self._look()
        elif self.loaded is not None:
            with suppress(UserError):
                self._look()

    @property
    def loaded(self) -> Json:
        """The model that answers, if it is not the one that was named."""
        return self._known["loaded"]

    def check_unchanged(self) -> None:
        """Before anything is sent."""
        before = self.loaded
        if not self._is_fresh:
            self._look()
        if self.loaded != before:
            raise UserError(
                f"{self._client.endpoint.url} runs another model than it did. "
                "The same command evaluates the new one."
            )

    def remembered(self, fact: str, find_out: Callable[[], bool]) -> bool:
        if fact not in self._known:
            self.check_unchanged()
            self._save(self._known | {fact: find_out()})
        return bool(self._known[fact])

    def _look(self) -> None:
        try:
            loaded = self._client.once(
                lambda: self._client.ask("models", None, self._other_model, MOST_FAILURES)
            )
        except (RefusedError, KeepsFailingError):
            loaded = self._known.get("loaded")  # Not every server has a list, or shows it.
        if not self._known or loaded != self.loaded:
            self._save({"loaded": loaded})
        self._is_fresh = True

    def _other_model(self, listing: Json) -> Json:
        match listing:
            case {"data": [{"id": name} as only]} if name != self._client.endpoint.model:
                return {"id": name, "meta": only.get("meta")}
        return None

    def _save(self, known: dict[str, Json]) -> None:
        self._known = known
        self._path.parent.mkdir(parents=True, exist_ok=True)
        draft = self._path.with_suffix(f".{os.getpid()}")
        draft.write_text(json.dumps(known), "ascii")
        draft.replace(self._path)
