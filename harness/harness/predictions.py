"""Reading the outputs of someone else's system."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from harness.errors import UserError, at, first_problem
from harness.examples import AnyExample
from harness.task import AnyTask
from harness.textfiles import read_json_lines


def read_outputs(
    path: Path, task: AnyTask, examples: Sequence[AnyExample]
) -> tuple[Mapping[str, Any], Sequence[Path]]:
    """Outputs by example id, from a folder or from JSON Lines, and the files that were ignored."""
    if path.is_dir():
        return task.read_predictions(path)
    by_id = {example.id: example for example in examples}
    outputs: dict[str, Any] = {}
    rows = list(read_json_lines(path))
    with at(str(path)):
        written = task.read_outputs([row.get("output") for _, row in rows])
    for (number, row), output in zip(rows, written, strict=True):
        try:
            if not {"id", "output"} <= row.keys():
                raise ValueError('each line must have "id" and "output"')
            id = str(row["id"]).strip()
            if id not in by_id:
                raise ValueError(
                    f"the {task.split} split has no id {id!r}; ids look like {examples[0].id!r}"
                )
            if id in outputs:
                raise ValueError(f"the id {id!r} comes a second time")
            outputs[id] = task.read_output(by_id[id], output)
        except ValidationError as error:
            raise UserError(
                f"{path}, line {number}, in the output: {first_problem(error)}"
            ) from None
        except ValueError as error:
            raise UserError(f"{path}, line {number}: {str(error).removesuffix('.')}.") from None
    return outputs, []
