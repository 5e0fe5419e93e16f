"""The options of tasks, systems and backends, and how `--set` reaches them."""

import json
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from itertools import product
from pathlib import Path
from typing import Annotated, Any, ClassVar, Protocol, Self, TypeAlias, cast

from pydantic import AfterValidator, BaseModel, ConfigDict, JsonValue, ValidationError

from harness.util.errors import UserError, first_problem, unknown
from harness.util.hashing import to_json
from harness.util.paths import user_path
from harness.util.secrets import redacted

__all__ = ["OPERATIONAL", "Arguments", "Options", "UserPath", "single_settings"]

MODEL_PREFIX, SYSTEM_PREFIX = "model.", "system."
OPERATIONAL = {
    MODEL_PREFIX + name
    for name in (
        "batch_size", "concurrency", "deadline", "device", "gpu_layers", "key_variable",
        "requests_per_minute", "threads", "timeout",
    )
}  # fmt: skip
"""The model settings that change only how fast a run is, and never count as a difference."""

Settings = Mapping[str, object]
UserPath = Annotated[Path, AfterValidator(lambda path: user_path(path).resolve())]
"""The type of an option that is a path. It expands `~` and makes the path absolute."""


OptionScopes: TypeAlias = Sequence[tuple[str, type["Options"]]]
"""Classes of options, each with the prefix of its settings."""


def _typed(value: JsonValue) -> JsonValue:
    with suppress(ValueError):
        if isinstance(value, str):
            return cast(JsonValue, json.loads(value))
    return value


def _without_secrets(table: dict[str, JsonValue]) -> dict[str, JsonValue]:
    for name, value in redacted(table).items():
        if value != table[name]:
            raise ValueError(
                f"{name} seems to hold a key or password, and options are stored with the run. "
                "Put it in the environment: api: reads HARNESS_API_KEY, and the hub HF_TOKEN."
            )
    return table


Arguments = Annotated[
    dict[str, Annotated[JsonValue, AfterValidator(_typed)]], AfterValidator(_without_secrets)
]
"""The type of an option that is a table of arguments for a library or a server.

Values such as `true` and `2` are read as JSON. A value that looks like a secret is refused.
"""


class Options(BaseModel):
    """The options of a task, backend, metric or recipe.

    Subclass it as you would a pydantic model. Each field becomes an option for `--set`.
    """

    model_config = ConfigDict(frozen=True, extra="forbid")
    naming_models: ClassVar[tuple[str, ...]] = ()
    """The options whose values are names of models. A study checks those models in advance."""

    def models(self) -> list[str]:
        """Return the names of the models that the user gave in `naming_models` options."""
        given = self.model_fields_set.intersection(self.naming_models)
        return [name for option in sorted(given) if (name := getattr(self, option))]

    @classmethod
    def from_settings(cls, settings: Settings, prefix: str = "") -> Self:
        """Build the options from those settings that start with `prefix` and name a field.

        The setting `a.b=c` sets the key `b` in the field `a`. A bad value raises `UserError`.
        """
        values: dict[str, object] = {}
        for key, value in settings.items():
            if key.startswith(prefix):
                name, _, member = key.removeprefix(prefix).partition(".")
                if name in cls.model_fields:
                    earlier = values.get(name)
                    table = earlier if isinstance(earlier, dict) else {}
                    values[name] = table | {member: value} if member else value
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            raise UserError(f"Option {prefix}{first_problem(error)}") from None


def parse_settings(assignments: Iterable[str]) -> list[Settings]:
    """Parse `KEY=VALUE` texts. If keys repeat, return the settings for each combination."""
    values: dict[str, list[object]] = {}
    for assignment in dict.fromkeys(assignments):
        key, equals, value = assignment.partition("=")
        if not equals:
            raise UserError(f"--set takes KEY=VALUE, not {redacted(assignment)!r}.")
        values.setdefault(key.strip(), []).append(_list_or_text(value.strip(" ")))
    return [dict(zip(values, chosen, strict=True)) for chosen in product(*values.values())]


def single_settings(assignments: Iterable[str]) -> Settings:
    """Parse `KEY=VALUE` texts for a command that cannot sweep. A key must have one value."""
    settings, *others = parse_settings(assignments)
    if others:
        raise UserError("This command takes one value for each setting.")
    return settings


def format_settings(settings: Settings) -> str:
    return " ".join(
        f"{key}={_one_word(value)}" for key, value in redacted_settings(settings).items()
    )


def redacted_settings(settings: Settings) -> dict[str, Any]:
    """Return the settings with secrets hidden, since runs of earlier versions can hold some."""
    of_the_model = {key: value for key, value in settings.items() if key.startswith(MODEL_PREFIX)}
    return {**settings, **redacted(of_the_model)}


def _one_word(value: object) -> str:
    """Return the value as text, in quotes if it holds white space."""
    return value if isinstance(value, str) and value.split() == [value] else to_json(value)


def _list_or_text(value: str) -> object:
    with suppress(ValueError):
        if value.startswith("["):
            return json.loads(value)
    return value


class _Configurable(Protocol):
    def option_scopes(self) -> OptionScopes: ...


def scopes_of(*parts: _Configurable) -> OptionScopes:
    return [scope for part in parts for scope in part.option_scopes()]


def check_names(settings: Settings, scopes: OptionScopes) -> None:
    """Raise `UserError` for a setting that is an option in none of the scopes."""
    for key in settings:
        if not is_taken(key, scopes):
            raise unknown("option", key, _names(scopes))


def is_taken(key: str, scopes: OptionScopes) -> bool:
    return any(f"{key}.".startswith(f"{name}.") for name in _names(scopes))


def taken(settings: Settings, scopes: OptionScopes) -> dict[str, object]:
    return {key: value for key, value in settings.items() if is_taken(key, scopes)}


def _names(scopes: OptionScopes) -> set[str]:
    return {prefix + name for prefix, options in scopes for name in options.model_fields}
