"""What is known about the server at an address. It is remembered, so a cached run need not ask."""

import json
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from harness import Json, UserError, cache_folder, digest, write_note
from harness_plugins.api.client import Client
from harness_plugins.api.faults import RefusedError

NOT_ALLOWED = (401, 403)
LOOPBACK = ("localhost", "127.0.0.1", "::1")


class Server:
    """llama-server answers under any name with the model that it has loaded.

    There the name says nothing, so each run asks what is loaded, and replies are kept under that.
    """

    def __init__(self, client: Client, revision: str | None) -> None:
        self._client = client
        endpoint = client.endpoint
        self._path = cache_folder() / "servers-v1" / digest(endpoint.url, endpoint.model, revision)
        self._known: dict[str, Json] = {}
        with suppress(FileNotFoundError):
            self._known = json.loads(self._path.read_text("ascii"))
        # With a revision, the user vouches for the name.
        self._is_settled = endpoint.is_openai or revision is not None
        if "loaded" not in self._known:
            self._look()
        elif self.loaded is not None:
            with suppress(UserError):  # With the server gone, its last model's replies serve.
                self._look()

    @property
    def loaded(self) -> Json:
        """The model that answers, where its name does not say."""
        return self._known.get("loaded")

    def check_unchanged(self) -> None:
        """Before anything is sent."""
        before = self.loaded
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
        if self._is_settled:
            return
        try:
            loaded = self._client.once(self._find_loaded)
            if "loaded" not in self._known or loaded != self.loaded:
                self._save({"loaded": loaded})
        except RefusedError:
            pass  # A key may lack the right to look. If it is wrong, the first request says so.
        self._is_settled = True

    async def _find_loaded(self) -> Json:
        match await self._get("models"):
            case {"data": [{"id": str(name), "owned_by": "llamacpp", "meta": dict(meta)}]}:
                path = str((await self._get("../props")).get("model_path", ""))
                # Not `n_ctx`, which is the server's setting.
                facts = {key: meta.get(key) for key in ("n_params", "size")}
                return {"id": name, **facts, "file": digest(path, self._written(path))[:12]}
            case {"data": [{"id": str(name)}]} if name != self._client.endpoint.model:
                return {"id": name}
        return None

    async def _get(self, path: str) -> dict[str, Json]:
        try:
            return await self._client.ask(path, None, dict)
        except RefusedError as refusal:
            if refusal.status in NOT_ALLOWED:
                raise
            return {}

    def _written(self, path: str) -> int | None:
        """Two fine-tunes of one model differ in nothing that the server tells."""
        with suppress(OSError, ValueError):
            if path and self._client.endpoint.host in LOOPBACK:
                return Path(path).stat().st_mtime_ns
        return None

    def _save(self, known: dict[str, Json]) -> None:
        self._known = known
        write_note(self._path, json.dumps(known))
