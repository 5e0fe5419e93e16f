"""A run as it can be published: its numbers and its method, and nothing of the data or machine."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from pathlib import PureWindowsPath
from typing import Any

from harness import registry
from harness.records.adaptation import Adaptation
from harness.records.run import Result, Run
from harness.store import benchmarks, places
from harness.store.store import Store
from harness.util.hashing import Json, digest

_URL = r"\b[a-z][a-z0-9+]{0,20}://(?P<host>[^\s/:?#]*)[^\s,\"']*"
_EMAIL = r"(?<![\w.+-])[\w.+-]+@(?:[\w-]+\.)+[^\W\d_]{2,}\b"
_ROOT = r"(?:~[\w.-]*|\.\.)(?=[\\/])|(?:[a-z]:[\\/]|\\\\|/(?=[^\s/]))(?=.*[\\/])"
# Up to the last slash of the line, since a folder's name can hold spaces. A home is named in full.
_FOLDER = rf"(?<![\w./}}<>-])(?:{_ROOT})(?:(?!\w+://).)*[\\/](?:(?:(?<=/home/)|(?<=Users[\\/])).*)?"
_IS_PATH = re.compile(_ROOT, re.IGNORECASE)
_ADDRESS = re.compile(
    rf"(?P<server>{_URL})|(?P<folder>{_FOLDER})|(?P<address>{_EMAIL})", re.IGNORECASE
)


class Publisher:
    """Makes copies of runs without their text, paths and addresses.

    Each server and folder has one stand-in for all runs of the store. It is made from the id of the
    first run that has the address, and so says nothing about the address itself.
    """

    def __init__(self, store: Store) -> None:
        self._store = store
        self._runs = store.reference_runs() + store.contents()[0]
        self._stand_ins: dict[str, str] = {}
        self._files: dict[str, str] = {}
        for run in self._runs:
            for key, path in _data_files(run).items():
                self._files.setdefault(path, f"file-{digest(run.id, key)[:6]}")
            for at, path in enumerate(p for made in run.adaptations for p in _training_files(made)):
                self._files.setdefault(path, f"file-{digest(run.id, at)[:6]}")
            for at, found in enumerate(_addresses(run)):
                kind = str(found.lastgroup)
                stand_in = f"{kind}-{digest(run.id, at)[:6]}" + "/" * (kind == "folder")
                self._stand_ins.setdefault(found[0], stand_in)

    def header(self, run: Run) -> Run:
        hosts = {
            found["host"]: self._stand_ins[found[0]]
            for found in _addresses(run)
            if "." in (found["host"] or "")
        }

        def public(_: str, text: str) -> str:
            text = _ADDRESS.sub(lambda found: self._stand_ins[found[0]], text)
            for host, stand_in in hosts.items():
                text = text.replace(host, stand_in)
            return text

        fields = _without_findings(_with_texts(_without_files(run, self._files), public))
        # The fingerprint and the selection are digests of the examples' ids.
        selection = run.selection and digest(self._ids(run))[:8]
        fields |= {"has_text": False, "premises": "", "selection": selection}
        # A column with few values could be guessed from its digest.
        fields |= {"columns": {}, "unused_columns": {}}
        fields["benchmark"] = benchmarks.published_id(run, self._runs)
        return Run.model_validate(fields)

    def results(self, run: Run) -> list[Result]:
        results = self._store.results(run)
        # The groups' order stays, which the permutation test follows.
        groups = {name: f"{at:08}" for at, name in enumerate(sorted({r.group for r in results}))}
        blank: dict[str, Any] = dict.fromkeys(("input", "gold", "output"))
        return [
            replace(r, id=id, group=groups[r.group], details={}, requests=[], metadata={}, **blank)
            for r, id in zip(results, self._ids(run), strict=True)
        ]

    def _ids(self, run: Run) -> list[str]:
        return places.numbered(run, self._runs, self._store.ids)


def _data_files(run: Run) -> dict[str, str]:
    """The run's data files by their settings, which a task records as absolute paths."""
    return {
        key: value
        for key, value in run.settings.items()
        if key in run.data_settings and isinstance(value, str) and _IS_PATH.match(value)
    }


def _training_files(made: Adaptation) -> Iterator[str]:
    """The paths that a system was trained on. They stand as they were typed, so often relative."""
    for key, value in made.data_settings.items():
        if isinstance(value, str) and (key.endswith("data") or re.search(r"[\\/]", value)):
            yield value
    corpora = made.settings.get("corpora")
    if isinstance(corpora, dict):
        yield from (name for name in corpora if name not in registry.entries("transcript"))


def _renamed(settings: Json, stand_ins: Mapping[str, str]) -> Json:
    """With stand-ins for the paths that are values, keys, or the end of a key: `corpora.PATH`."""
    if not isinstance(settings, dict):
        return stand_ins.get(settings, settings) if isinstance(settings, str) else settings
    renamed = {}
    for key, value in settings.items():
        table, dot, member = key.partition(".")
        name = stand_ins.get(key) or table + dot + stand_ins.get(member, member)
        renamed[name] = _renamed(value, stand_ins)
    return renamed


def _without_files(run: Run, stand_ins: Mapping[str, str]) -> dict[str, Json]:
    """The run as JSON, without the names of its data files and the folder of its task file."""
    fields = run.model_dump(mode="json")
    asked = fields["invocation"]
    asked["path"] = ""
    adaptations = fields["catalogue"]["adaptations"] if run.catalogue else []
    for command in (asked, *(made["asked"] for made in adaptations)):
        if command["task"].lower().endswith(".toml"):
            command["task"] = PureWindowsPath(command["task"]).name
    for made, record in zip(run.adaptations, adaptations, strict=True):
        paths = {path: stand_ins[path] for path in _training_files(made)}
        record["asked"]["settings"] = _renamed(record["asked"]["settings"], paths)
        for part in ("settings", "data_settings", "task_settings"):
            record[part] = _renamed(record[part], paths)
    files = {key: stand_ins[path] for key, path in _data_files(run).items()}
    for settings in (fields["settings"], fields["data_settings"], asked["settings"]):
        settings |= {key: files[key] for key in settings.keys() & files.keys()}
    return fields


def _addresses(run: Run) -> list[re.Match[str]]:
    texts = _texts(run.model_dump(mode="json"))
    return [found for _, text in texts for found in _ADDRESS.finditer(text)]


def _without_findings(run: dict[str, Json]) -> dict[str, Json]:
    """Replaces the words that a search may have taken from the data, wherever they are."""
    stand_ins: dict[tuple[str, str], str] = {}
    for made in run["catalogue"]["adaptations"] if run["catalogue"] else ():
        if not (search := made["search"]) or not search["may_quote_data"]:
            continue
        for candidate in (one for one in search["candidates"] if one["task_settings"]):
            candidate["origin"] = ""
            stand_in = f"(found by {made['name']} in candidate {candidate['name']})"
            for setting in _texts(candidate["task_settings"]):
                stand_ins.setdefault(setting, stand_in)
    return dict(_with_texts(run, lambda key, text: stand_ins.get((key, text), text)))


def _texts(value: Json) -> list[tuple[str, str]]:
    """Each text in the value, with its key as `_with_texts` gives it."""
    found = []

    def note(key: str, text: str) -> str:
        found.append((key, text))
        return text

    _with_texts(value, note)
    return found


def _with_texts(value: Json, change: Callable[[str, str], str], key: str = "") -> Json:
    """`change` gets each text with the last part of its key: `joy` for `labels.joy`."""
    if isinstance(value, dict):
        return {k: _with_texts(v, change, k.rpartition(".")[2]) for k, v in value.items()}
    if isinstance(value, list):
        return [_with_texts(member, change, key) for member in value]
    return change(key, value) if isinstance(value, str) else value
