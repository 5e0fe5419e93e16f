"""Named models, and the file in which users add their own."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, JsonValue, ValidationError

from harness.data.files import read_toml
from harness.records.adaptation import Adaptation
from harness.util.errors import UserError, first_problem, unknown
from harness.util.secrets import redacted

USER_FILE = Path("models.toml")
INHERITED = {"size", "focus", "languages", "base"}
QUANTIZED = ("gguf:", "bnb4:", "bnb8:")


class ModelEntry(BaseModel):
    """A named model: where it comes from, and what the leaderboard says about it."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    name: str
    source: str
    """`BACKEND:TARGET`, or the name of a `System`."""
    size: Annotated[int, Field(gt=0)] | None = None
    """The number of parameters."""
    focus: Literal["monolingual", "multilingual"] | None = None
    languages: tuple[str, ...] = ()
    base: bool = False
    """Whether it is a base model, which gets plain text even if it has a chat template."""
    parent: str | None = None
    counterpart: str | None = None
    """The multilingual model that a monolingual one is fairly compared with."""
    options: dict[str, JsonValue] = {}
    """Defaults for `--set model.NAME=VALUE`."""
    adaptations: tuple[Adaptation, ...] = ()
    """For a system that `adapt` made: what was done to it, oldest first."""


def read_catalogue(path: Path, known: Mapping[str, ModelEntry]) -> dict[str, ModelEntry]:
    """Return `known` with the entries of a `models.toml`.

    An entry that has a known name changes only the keys that it gives.
    """
    tables = read_toml(path)
    entries = dict(known)
    try:
        for name, table in tables.items():
            entries[name] = _entry(name, table, known.get(name))
        for name in tables:
            for relative in map(tables[name].get, ("parent", "counterpart")):
                if relative is not None and relative not in entries:
                    raise unknown("model", relative, entries)
            if (parent := entries[name].parent) and name not in known:
                # What was trained from a base model has often learnt to chat.
                keys = (
                    INHERITED
                    if entries[name].source.startswith(QUANTIZED)
                    else INHERITED - {"base"}
                )
                inherited = entries[parent].model_dump(include=keys - tables[name].keys())
                entries[name] = entries[name].model_copy(update=inherited)
    except UserError as error:
        raise UserError(f"{path}, [{name}]: {error}") from None
    return entries


def absolute_source(source: str) -> str:
    """Return a `BACKEND:PATH` with an absolute path, so that it works from any folder."""
    backend, _, target = source.partition(":")
    return f"{backend}:{Path(target).resolve()}" if target and Path(target).exists() else source


def variant_entry(
    backend: str, target: str, original: str, known: Mapping[str, ModelEntry]
) -> ModelEntry:
    """The entry for `backend:target`, where `target` names a model of the backend `original`."""
    target = target.removeprefix(f"{original}:")
    source = f"{original}:{target}"
    same = (entry for entry in known.values() if entry.source.casefold() == source.casefold())
    parent = known.get(target) or next(same, None) or ModelEntry(name=source, source=source)
    parent_backend, _, its_target = parent.source.partition(":")
    if parent_backend != original:
        raise UserError(
            f"{backend}: takes {original}: models, and {target} is {redacted(parent.source)}."
        )
    changes = {
        "name": f"{backend}:{target}",
        "source": f"{backend}:{its_target}",
        "parent": parent.name,
        "counterpart": parent.counterpart and f"{backend}:{parent.counterpart}",
    }
    return parent.model_copy(update=changes)


def _entry(name: str, table: object, earlier: ModelEntry | None) -> ModelEntry:
    if not isinstance(table, dict):
        raise UserError("Each model is a table: write [its-name] above its keys.")
    keys = set(ModelEntry.model_fields) - {"name", "adaptations"}
    for key, value in table.items():
        if key not in keys and isinstance(value, dict) and "source" in value:
            raise UserError(f'A name with a dot needs quotes: ["{name}.{key}"].')
        if key not in keys:
            raise unknown("key", key, keys)
    kept = dict(earlier) if earlier else {"name": name}
    if "source" in table:
        kept.pop("options", None)  # Such as a revision, which only the old source has.
    try:
        return ModelEntry.model_validate(kept | table)
    except ValidationError as error:
        raise UserError(first_problem(error)) from None
