"""Reading the outputs of someone else's system."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from harness.errors import UserError, first_problem
from harness.serial import Json
from harness.task import AnyExample, AnyTask, load
from harness.textfiles import parse_json, read_text


def read_outputs(path: Path, task: AnyTask, examples: Sequence[AnyExample]) -> Mapping[str, Any]:
    """Outputs by example id: from a folder in the task's format, or from JSON Lines."""
    if path.is_dir():
        return task.read_predictions(path)
    by_id = {example.id: example for example in examples}
    outputs: dict[str, Any] = {}
    text = read_text(path)
    if re.match(r"\s*(\[|\{\s*\n)", text):
        raise UserError(
            f"{path} is one JSON document. Give JSON Lines, with an object of id and output on "
            "each line, or a folder in the task's own format."
        )
    # Not `splitlines`, which also breaks at characters that a JSON string may hold.
    for number, line in enumerate(text.split("\n"), start=1):
        if not line.strip():
            continue
        try:
            id, value = _id_and_output(parse_json(line, path, number))
            if id not in by_id:
                raise ValueError(
                    f"the {task.split} split has no id {id!r}; ids look like {examples[0].id!r}"
                )
            if id in outputs:
                raise ValueError(f"the id {id!r} comes a second time")
            outputs[id] = load(task.output_type, value)
            task.check_output(by_id[id], outputs[id])
        except ValidationError as error:
            raise UserError(f"{path}, line {number}, output {first_problem(error)}") from None
        except ValueError as error:
            raise UserError(f"{path}, line {number}: {error}.") from None
    return outputs


def _id_and_output(row: Json) -> tuple[str, Json]:
    fields = {key.strip().lower(): row[key] for key in row} if isinstance(row, dict) else {}
    if not {"id", "output"} <= fields.keys():
        raise ValueError('each line must be an object with "id" and "output"')
    return str(fields["id"]).strip(), fields["output"]
