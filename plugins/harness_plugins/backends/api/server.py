"""What is known about the server at an address. It is cached, so that a cached run need not ask."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel

from harness import UserError
from harness.util import Json, cache_folder, digest, read_cached, write_cached
from harness_plugins.backends.api.client import Client
from harness_plugins.backends.api.errors import RefusedError
from harness_plugins.backends.api.software import OPENAI, Software, llama_server, other_server

LOOPBACK = ("localhost", "127.0.0.1", "::1")


class _ServerInfo(BaseModel, extra="forbid"):
    loaded: Json = None
    software: Software = Software()
    facts: dict[str, bool] = {}


class Server:
    """The server's software, the model that it has loaded, and what it supports.

    llama-server answers under any name with the model that it has loaded. So each run asks it what
    is loaded, and that becomes part of the key of cached replies.
    """

    def __init__(self, client: Client, revision: str | None) -> None:
        self._client = client
        # With a revision, the user vouches for the name.
        self._has_revision = revision is not None
        endpoint = client.endpoint
        self._path = cache_folder() / "servers-v2" / digest(endpoint.url, endpoint.model, revision)
        self._info = _ServerInfo(software=OPENAI if endpoint.is_openai else Software())
        self._is_cached = False
        with suppress(ValueError):  # What is missing or damaged is asked again.
            self._info = _ServerInfo.model_validate(read_cached(self._path))
            self._is_cached = True
        self._is_current = endpoint.is_openai or (self._has_revision and self._is_cached)
        if not self._is_cached:
            self._refresh()
        elif self.loaded is not None:
            with suppress(UserError):  # With the server gone, its last model's replies serve.
                self._refresh()

    @property
    def loaded(self) -> Json:
        """The model that answers, where its name does not say."""
        return self._info.loaded

    @property
    def software(self) -> Software:
        return self._info.software

    def check_unchanged(self) -> None:
        """Refuse to go on if the server now runs another model than this run began with."""
        before = self.loaded, self.software
        self._refresh()
        if (self.loaded, self.software) != before:
            raise UserError(
                f"{self._client.endpoint.url} runs another model than it did. "
                "The same command evaluates the new one."
            )

    def cached(self, fact: str, probe: Callable[[], bool]) -> bool:
        """A fact about the server. `probe` is called only if the cache does not have it."""
        if fact not in self._info.facts:
            self.check_unchanged()
            self._info.facts[fact] = probe()
            self._save()
        return self._info.facts[fact]

    def _refresh(self) -> None:
        if self._is_current:
            return
        try:
            loaded, software = self._client.once(self._inspect)
            loaded = None if self._has_revision else loaded
            if not self._is_cached or (loaded, software) != (self.loaded, self.software):
                self._info = _ServerInfo(loaded=loaded, software=software)
                self._save()
        except RefusedError:
            pass  # A key may lack the right to look. If it is wrong, the first request says so.
        self._is_current = True

    async def _inspect(self) -> tuple[Json, Software]:
        loaded: Json = None
        match models := (await self._client.get_info("models")).get("data"):
            case [{"id": str(name), "owned_by": "llamacpp", "meta": dict(meta)}]:
                props = await self._client.get_info("../props")
                path = str(props.get("model_path", ""))
                # Not `n_ctx`, which is the server's setting.
                facts = {key: meta.get(key) for key in ("n_params", "size")}
                loaded = {"id": name, **facts, "file": digest(path, self._modified_at(path))[:12]}
                return loaded, llama_server(props)
            case [{"id": str(name)}] if name != self._client.endpoint.model:
                loaded = {"id": name}
        return loaded, await other_server(self._client, models)

    def _modified_at(self, path: str) -> int | None:
        """When a local model file was written, which alone tells two fine-tunes apart."""
        with suppress(OSError, ValueError):
            if path and self._client.endpoint.host in LOOPBACK:
                return Path(path).stat().st_mtime_ns
        return None

    def _save(self) -> None:
        with suppress(UserError):  # The reply cache tells the user of a folder that is read-only.
            write_cached(self._path, self._info.model_dump(mode="json"))
