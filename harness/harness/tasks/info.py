"""A task's facts, as one validated record."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, StringConstraints

Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]


class TaskInfo(BaseModel):
    """The facts about a task that are known without reading its data.

    A task with a class states them as attributes, which `Task` describes. A task file states them
    as keys, and its declaration extends this record.
    """

    model_config = ConfigDict(frozen=True)

    version: int = 1
    language: Name = "und"
    splits: Annotated[tuple[Name, ...], Field(min_length=1)]
    metrics: tuple[Name, ...] = ()
    headline: str = ""
    licence: str = ""
    credit: str = ""
