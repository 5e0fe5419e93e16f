"""The files that `lm_eval --log_samples` writes."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import BaseModel, Field, ValidationError

from harness import UserError, read_json_lines
from harness.data import read_json
from harness.util import Json, first_problem
from harness_plugins.bridges.lm_eval.metric import filters_of, score_name

_TIME = r"\d{4}-\d\d-\d\dT[\d.-]+"
_SAMPLES = re.compile(rf"samples_(.+)_({_TIME})\.jsonl")
_RESULTS = re.compile(rf".*_({_TIME})\.json")


class Sizes(BaseModel):
    original: int
    effective: int


class Results(BaseModel):
    results: dict[str, dict[str, Json]]
    configs: dict[str, dict[str, Json]]
    higher_is_better: dict[str, dict[str, bool | None]]
    sizes: dict[str, Sizes] = Field(alias="n-samples")
    config: dict[str, Json] = {}
    model_name: str | None = None
    model_source: str = "lm-eval"
    chat_template: str | None = None
    lm_eval_version: str | None = None

    def scores(self, task: str) -> dict[str, float]:
        """A task's scores by our names. lm-eval stores them under `METRIC,FILTER`."""
        scores = {}
        for key, value in self.results[task].items():
            metric, _, filter_name = key.rpartition(",")
            if metric and isinstance(value, int | float) and not metric.endswith("_stderr"):
                scores[score_name(metric, filter_name)] = float(value)
        return scores


class Line(BaseModel):
    """One document under one filter."""

    doc_id: int
    doc: Json
    target: str
    arguments: dict[str, dict[str, Json]]
    resps: list[list[Json]]
    filter: str
    metrics: list[str]


class Log(NamedTuple):
    """The samples file of one task, with the results file that belongs to it."""

    file: Path
    task: str
    results: Results
    lines: dict[int, Line]
    """A line for each document, by its number."""
    items: dict[int, dict[str, Any]]
    """For each document, what it contributes to each score."""


def logs_in(path: Path) -> Iterator[Log]:
    for file in _samples_files(path):
        [(task, time)] = _SAMPLES.findall(file.name)
        results_file = next(file.parent.glob(f"[!.]*_{time}.json"), None)
        if results_file is None:
            raise UserError(f"{file} needs results_{time}.json beside it, which says how to score.")
        try:
            results = Results.model_validate(read_json(results_file))
        except ValidationError as error:
            raise UserError(f"{results_file} is not lm-eval's: {first_problem(error)}") from None
        tables = (results.results, results.configs, results.higher_is_better, results.sizes)
        if not all(task in table for table in tables):
            raise UserError(f"{results_file} has no task {task}, which {file.name} is of.")
        if any(name.partition(",")[0] == "bypass" for name in results.scores(task)):
            raise UserError(f"{results_file} has no scores. Run lm_eval without --predict_only.")
        yield _read(file, task, results)


def _samples_files(path: Path) -> list[Path]:
    if _SAMPLES.fullmatch(path.name):
        return [path]
    if named := _RESULTS.fullmatch(path.name):
        found, has_results = sorted(path.parent.glob(f"samples_?*_{named[1]}.jsonl")), True
    elif path.suffix.lower() in (".json", ".jsonl") and path.is_file():
        raise UserError(
            f"{path} is not named as lm-eval names its files. The names say which belong "
            "together: results_TIME.json and samples_TASK_TIME.jsonl."
        )
    else:
        found = sorted(f for f in path.rglob("samples_*.jsonl") if _SAMPLES.fullmatch(f.name))
        has_results = any(_RESULTS.fullmatch(file.name) for file in path.rglob("*.json"))
    if has_results and not found:
        raise UserError(f"{path} comes with no samples. Run lm_eval again with --log_samples.")
    return found


def _read(file: Path, task: str, results: Results) -> Log:
    lines: dict[int, Line] = {}
    items: dict[int, dict[str, Any]] = {}
    seen: set[tuple[str, int]] = set()
    for number, row in read_json_lines(file):
        try:
            line = Line.model_validate(row)
        except ValidationError as error:
            raise UserError(f"{file}, line {number}: {first_problem(error)}") from None
        if (line.filter, line.doc_id) in seen:
            raise UserError(f"{file}, line {number}: document {line.doc_id} comes a second time.")
        seen.add((line.filter, line.doc_id))
        lines.setdefault(line.doc_id, line)
        its_items = {score_name(name, line.filter): row.get(name.lower()) for name in line.metrics}
        items.setdefault(line.doc_id, {}).update(its_items)
    expected = results.sizes[task].effective * len(filters_of(results.configs[task]))
    if len(seen) != expected:
        raise UserError(f"{file} has {len(seen)} samples, and lm-eval wrote {expected}.")
    return Log(file, task, results, dict(sorted(lines.items())), items)
