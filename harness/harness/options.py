"""The options of tasks, systems and backends, and how `--set` reaches them."""

from collections.abc import Iterable, Mapping
from typing import Self

from pydantic import BaseModel, ConfigDict, ValidationError

from harness.errors import UserError, first_problem, unknown

MODEL_PREFIX = "model."

Settings = Mapping[str, object]


class Options(BaseModel):
    """Subclass this as a pydantic model: each field becomes a `--set` option."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    @classmethod
    def from_settings(cls, settings: Settings, prefix: str = "") -> Self:
        """Take the settings that name one of our fields. `a.b=c` fills the table `a`."""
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


def check_names(
    settings: Settings, of_tasks: Iterable[type[Options]], of_models: Iterable[type[Options]]
) -> None:
    """Refuse a setting that none of the tasks and models would take."""
    known = {name for options in of_tasks for name in options.model_fields}
    known |= {MODEL_PREFIX + name for options in of_models for name in options.model_fields}
    for key in settings:
        if not any(f"{key}.".startswith(f"{name}.") for name in known):
            raise unknown("option", key, known)
