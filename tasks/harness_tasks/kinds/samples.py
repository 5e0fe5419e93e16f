"""The model-written rows that stand in for a data set in the `sample` split."""

from pathlib import Path

from harness import Example, read_json_lines
from harness_tasks.kinds.shots import RowExample

SAMPLE_SPLITS = ("sample", "sample_train")


def sample_rows(beside: str, split: str) -> list[RowExample]:
    """From `sample.jsonl` beside a module, whose odd lines are scored and even lines trained on."""
    return [
        Example(str(line), row, row.pop("label"), str(line))
        for line, row in read_json_lines(Path(beside).with_name("sample.jsonl"))
        if line % 2 == (split == "sample")
    ]
