"""Results for programs, in the shape that docs/reference/command-line.md promises."""

from collections.abc import Iterable
from typing import TextIO

from harness.analysis.comparison import Comparison
from harness.analysis.listing import Row
from harness.cli.output import runs, studies
from harness.records.adaptation import Adaptation
from harness.records.run import Call, Result, Run
from harness.studies.api import Study
from harness.studies.plan import Plan
from harness.util.hashing import Json, to_json
from harness.util.terminal import say


class JsonLines:
    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def run(self, run: Run) -> None:
        self._print(
            {
                "run": run.id,
                "task": run.task,
                "split": run.split,
                "model": run.model,
                "examples": run.examples,
                "metrics": {name: vars(score) for name, score in run.metrics.items()},
                **_status(run),
                "constant": run.constant,
            }
        )
        # Not in the line, which is the same for a resumed run as for one left alone.
        if cached := runs.cache_line(run.cache):
            say(f"{run.model}: {cached}")

    def adaptation(self, made: Adaptation) -> None:
        shown = {
            "name",
            "parent",
            "recipe",
            "task",
            "settings",
            "counts",
            "cost",
            "curves",
            "search",
        }
        self._print(made.model_dump(mode="json", include=shown))

    def comparison(self, comparison: Comparison) -> None:
        keys = ("difference", "low", "high", "p", "verdict")
        found = comparison.metrics
        self._print(
            {
                "metrics": {m: {key: getattr(found[m], key) for key in keys} for m in found},
                "a": _side(comparison.a),
                "b": _side(comparison.b),
                "constant": comparison.constant,
                "differences": [
                    {"name": name, "a": a, "b": b} for name, a, b in comparison.differences
                ],
                "summary": comparison.summary(),
            }
        )

    def results(self, results: Iterable[Result]) -> None:
        for result in results:
            requests = [_request(call) for call in result.requests]
            self._print({"id": result.id, "output": result.output, "requests": requests})

    def plan(self, plan: Plan) -> None:
        for step in studies.steps(plan):
            self._print(step)

    def study(self, study: Study) -> None:
        for run in study.runs:
            self.run(run)
        for found in study.findings:
            for line in studies.comparison_lines(found):
                self._print(line)
        for failure in study.failures:
            self._print({"failed": str(failure.cell), "cause": failure.cause})

    def ratings_imported(self, new: int) -> None:
        self._print({"ratings": new})

    def entries(self, kind: str, rows: Iterable[Row]) -> None:
        for row in rows:
            self._print(row)

    def _print(self, line: Json) -> None:
        # These three are legal in JSON strings, but many readers take them for line ends.
        escapes = {code: f"\\u{code:04x}" for code in (0x85, 0x2028, 0x2029)}
        print(to_json(line).translate(escapes), file=self._stream, flush=True)


def _status(run: Run) -> dict[str, Json]:
    return {
        "ranked": run.ranked,
        "unranked": run.unranked,
        "advice": run.advice,
        "prompting": run.prompting,
        "device": run.device,
        "number_format": run.number_format,
        "counts": run.counts,
    }


def _side(run: Run) -> dict[str, Json]:
    return {"run": run.id, "model": run.model, **_status(run)}


def _request(call: Call) -> dict[str, Json]:
    scored = {} if call.log_probability is None else {"log_probability": call.log_probability}
    return {"prompt": call.prompt, "reply": call.reply} | scored
