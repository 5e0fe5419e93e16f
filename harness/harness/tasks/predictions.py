"""Reading the outputs of someone else's system."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from harness.backends.reasoning import after_reasoning
from harness.data.example import AnyExample
from harness.data.files import read_json_lines
from harness.data.words import composed, plain_number
from harness.tasks.files import FromFiles, NativeFiles, ReadsOutputColumn
from harness.tasks.task import AnyTask
from harness.util.errors import UserError, at, first_problem

EXPORTED = "predictions.jsonl"
"""What `export` writes into a folder, for a task without a format of its own."""


def read_outputs(
    path: Path, task: AnyTask, examples: Sequence[AnyExample]
) -> tuple[Mapping[str, Any], Sequence[Path]]:
    """Outputs by example id, from a folder or from JSON Lines, and the files that were ignored."""
    if path.is_dir():
        if (path / EXPORTED).is_file():
            path /= EXPORTED
        elif isinstance(task, NativeFiles):
            return task.read_predictions(path)
        else:
            raise UserError(f"{path} is a folder, but this task reads JSON Lines of id and output.")
    by_id = {example.id: example for example in examples}
    ids = _Ids([*by_id, *(task.left_out_ids() if isinstance(task, FromFiles) else ())])
    outputs: dict[str, Any] = {}
    given: Sequence[Any] = [_answer(row.get("output")) for _, row in read_json_lines(path)]
    if isinstance(task, ReadsOutputColumn):
        with at(str(path)):
            given = task.read_outputs(given)
    # As a number, the id 1.10 would become 1.1.
    as_typed = read_json_lines(path, numbers_as_text=True)
    for (number, row), output in zip(as_typed, given, strict=True):
        try:
            if not {"id", "output"} <= row.keys():
                raise ValueError('each line must have "id" and "output"')
            written = str(row["id"]).strip()
            if (id := ids.meant_by(written)) is None:
                raise ValueError(
                    f"the {task.split} split has no id {written!r}; "
                    f"ids look like {examples[0].id!r}"
                )
            if id in outputs:
                raise ValueError(f"the id {id!r} comes a second time")
            if id in by_id:
                outputs[id] = task.read_output(by_id[id], output)
        except ValidationError as error:
            raise UserError(
                f"{path}, line {number}, in the output: {first_problem(error)}"
            ) from None
        except ValueError as error:
            raise UserError(f"{path}, line {number}: {str(error).removesuffix('.')}.") from None
    return outputs, []


def _answer(output: Any) -> Any:
    """Return an output without any reasoning before it, as a run would read it."""
    return after_reasoning(output) or "" if isinstance(output, str) else output


class _Ids:
    """Finds the id that is meant, although other programs write accents in NFD, or 1 as 1.0."""

    def __init__(self, ids: Iterable[str]) -> None:
        self._alike: defaultdict[str, list[str]] = defaultdict(list)
        for id in ids:
            self._alike[plain_number(composed(id))].append(id)

    def meant_by(self, written: str) -> str | None:
        alike = self._alike[plain_number(composed(written))]
        return written if written in alike else alike[0] if len(alike) == 1 else None
