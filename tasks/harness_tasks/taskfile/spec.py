"""The task file itself."""

from collections import Counter
from pathlib import Path
from typing import Annotated, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    Field,
    NonNegativeInt,
    PositiveInt,
    StringConstraints,
    ValidationError,
    model_validator,
)

import harness
from harness import UserError, first_problem, read_toml, unknown, user_path
from harness_tasks.taskfile.tables import column_name

Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
OneOrMore = BeforeValidator(lambda value: [value] if isinstance(value, str) else value)
DEFAULT_METRICS = ("exact_match",)


class Prompting(harness.Options):
    """What `--set` can change. Runs that differ only in these can be compared."""

    prompt: Annotated[str, StringConstraints(min_length=1)]
    shots: NonNegativeInt = 0
    seed: int = 0
    stop: Annotated[tuple[Annotated[str, StringConstraints(min_length=1)], ...], OneOrMore] = ()
    max_tokens: PositiveInt = 256
    labels: dict[Text, Text] = {}  # noqa: RUF012 (pydantic copies it)

    @model_validator(mode="after")
    def _labels_can_be_told_apart(self) -> Self:
        if len(self.labels) == 1:
            raise ValueError("labels: there must be at least two")
        for texts in (self.labels.values(), self.labels.keys()):
            times = Counter(text.casefold() for text in texts)
            if repeated := [text for text in times if times[text] > 1]:
                raise ValueError(f"labels: {repeated[0]!r} comes twice")
        return self


class Spec(BaseModel):
    name: Text
    language: Text = "und"
    data: Annotated[dict[Text, Text], Field(min_length=1)]
    target: Annotated[tuple[Text, ...], OneOrMore, Field(min_length=1)]
    metrics: Annotated[tuple[Text, ...], OneOrMore] = ()
    group: Text | None = None
    prompting: Prompting


def read_spec(path: Path) -> Spec:
    written = read_toml(path)
    known = (set(Spec.model_fields) - {"prompting"}) | set(Prompting.model_fields)
    try:
        for key in written:
            if key not in known:
                raise unknown("key", key, known)
        if isinstance(written.get("data"), str):
            written["data"] = {"test": written["data"]}
        prompting = Prompting.model_validate(
            {k: v for k, v in written.items() if k in Prompting.model_fields}
        )
        spec = Spec.model_validate({"name": path.stem, **written, "prompting": prompting})
        if prompting.labels and len(spec.target) > 1:
            raise UserError("With labels, give one target.")
        if spec.group and column_name(spec.group) in map(column_name, spec.target):
            raise UserError("The group cannot be the target. It names what was sampled.")
    except ValidationError as error:
        raise UserError(f"{path}: {first_problem(error)}") from None
    except UserError as error:
        raise UserError(f"{path}: {error}") from None
    listed = [_beside(path, metric) for metric in spec.metrics]
    metrics = ["classification", *listed] if prompting.labels else listed or DEFAULT_METRICS
    files = {split: str(path.parent / user_path(file)) for split, file in spec.data.items()}
    return spec.model_copy(update={"metrics": tuple(dict.fromkeys(metrics)), "data": files})


def _beside(task_file: Path, metric: str) -> str:
    """A metric such as `evaluate:FOLDER` has its path relative to the task file, as data has."""
    kind, _, target = metric.partition(":")
    path = task_file.parent / user_path(target)
    return f"{kind}:{path.resolve()}" if target and path.exists() else metric
