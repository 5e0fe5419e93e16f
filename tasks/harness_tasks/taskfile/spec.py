"""The task file itself."""

from pathlib import Path
from typing import Annotated

from pydantic import (
    BaseModel,
    Field,
    ValidationError,
)

from harness import UserError, unknown
from harness.data import column_name, read_toml
from harness.util import first_problem, user_path
from harness_tasks.kinds.options import OneOrMore, Prompting, Text

DEFAULT_METRICS = ("exact_match",)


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
