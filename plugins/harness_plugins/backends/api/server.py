"""What is known about the server at an address. It is remembered, so a cached run need not ask."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel

from harness import UserError
from harness.util import Json, cache_folder, digest, read_cached, write_cached
from harness_plugins.backends.api.client import Client
from harness_plugins.backends.api.faults import RefusedError
from harness_plugins.backends.api.software import OPENAI, Software, llama_server, other_server

LOOPBACK = ("localhost", "127.0.0.1", "::1")


class _Note(BaseModel, extra="forbid"):
    loaded: Json = None
    software: Software = Software()
    facts: dict[str, bool] = {}


class Server:
    """llama-server answers under any name with the model that it has loaded.

    There the name says nothing, so each run asks what is loaded, and replies are kept under that.
    """

    def __init__(self, client: Client, revision: str | None) -> None:
        self._client = client
        # With a revision, the user vouches for the name.
        self._is_vouched_for = revision is not None
        endpoint = client.endpoint
        self._path = cache_folder() / "servers-v2" / digest(endpoint.url, endpoint.model, revision)
        self._note = _Note(software=OPENAI if endpoint.is_openai else Software())
        self._is_noted = False
        with suppress(ValueError):  # What is missing or damaged is asked again.
            self._note = _Note.model_validate(read_cached(self._path))
            self._is_noted = True
        self._is_settled = endpoint.is_openai or (self._is_vouched_for and self._is_noted)
        if not self._is_noted:
            self._look()
        elif self.loaded is not None:
            with suppress(UserError):  # With the server gone, its last model's replies serve.
                self._look()

    @property
    def loaded(self) -> Json:
        """The model that answers, where its name does not say."""
        return self._note.loaded

    @property
    def software(self) -> Software:
        return self._note.software

    def check_unchanged(self) -> None:
        """Before anything is sent."""
        before = self.loaded, self.software
        self._look()
        if (self.loaded, self.software) != before:
            raise UserError(
                f"{self._client.endpoint.url} runs another model than it did. "
                "The same command evaluates the new one."
            )

    def remembered(self, fact: str, find_out: Callable[[], bool]) -> bool:
        if fact not in self._note.facts:
            self.check_unchanged()
            self._note.facts[fact] = find_out()
            self._save()
        return self._note.facts[fact]

    def _look(self) -> None:
        if self._is_settled:
            return
        try:
            loaded, software = self._client.once(self._find_out)
            loaded = None if self._is_vouched_for else loaded
            if not self._is_noted or (loaded, software) != (self.loaded, self.software):
                self._note = _Note(loaded=loaded, software=software)
                self._save()
        except RefusedError:
            pass  # A key may lack the right to look. If it is wrong, the first request says so.
        self._is_settled = True

    async def _find_out(self) -> tuple[Json, Software]:
        loaded: Json = None
        match models := (await self._client.look("models")).get("data"):
            case [{"id": str(name), "owned_by": "llamacpp", "meta": dict(meta)}]:
                props = await self._client.look("../props")
                path = str(props.get("model_path", ""))
                # Not `n_ctx`, which is the server's setting.
                facts = {key: meta.get(key) for key in ("n_params", "size")}
                loaded = {"id": name, **facts, "file": digest(path, self._written(path))[:12]}
                return loaded, llama_server(props)
            case [{"id": str(name)}] if name != self._client.endpoint.model:
                loaded = {"id": name}
        return loaded, await other_server(self._client, models)

    def _written(self, path: str) -> int | None:
        """Two fine-tunes of one model differ in nothing that the server tells."""
        with suppress(OSError, ValueError):
            if path and self._client.endpoint.host in LOOPBACK:
                return Path(path).stat().st_mtime_ns
        return None

    def _save(self) -> None:
        with suppress(UserError):  # The reply cache tells the user of a folder that is read-only.
            write_cached(self._path, self._note.model_dump(mode="json"))
