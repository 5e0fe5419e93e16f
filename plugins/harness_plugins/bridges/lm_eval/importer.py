"""`harness import` of lm-eval's logs. It needs neither lm-eval nor the data."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NoReturn

from harness import Imported, Metric, Options, Prediction, Toolkit, UserError
from harness.records import Call, Predictions
from harness.util import Json
from harness_plugins.bridges.lm_eval.logs import Log, logs_in
from harness_plugins.bridges.lm_eval.metric import LmEvalMetric, Scored, scoring_of
from harness_plugins.bridges.lm_eval.samples import (
    DEFAULT_SEED,
    PREFIX,
    LmEvalOptions,
    Sample,
    SampleTask,
    output_of,
    sample,
    split_of,
)


def runs_in(path: Path) -> Iterator[Imported]:
    return map(_imported, logs_in(path))


def _imported(log: Log) -> Imported:
    results, config = log.results, log.results.configs[log.task]
    kind = config.get("output_type", "generate_until")
    examples, predictions, calls = [], [], []
    for number, line in log.lines.items():
        asked = [_in_order(request) for request in _in_order(line.arguments)]
        try:
            pairs = zip(asked, line.resps, strict=True)
            responses = [_response(arguments, repeats[0]) for arguments, repeats in pairs]
            output = output_of(kind, asked, responses)
            calls.append(list(map(_call, asked, responses)))
        except (ValueError, TypeError, IndexError):
            raise UserError(f"{log.file}: the responses for {number} are malformed.") from None
        examples.append(sample(str(number), kind, line.doc, line.target, asked))
        is_empty = kind == "generate_until" and not str(output).strip()
        predictions.append(Prediction(output, {"empty": is_empty}, {"responses": responses}))
    options = LmEvalOptions(
        shots=config.get("num_fewshot") or 0,
        seed=results.config.get("fewshot_seed", DEFAULT_SEED) or 0,
        chat=results.chat_template is not None,
    )
    # Not the model's arguments, which can hold a key.
    identity = {"lm_eval": results.lm_eval_version, "backend": results.model_source}
    identity |= {key: results.config.get(f"model_{key}") for key in ("sha", "dtype")}
    model = results.model_name or results.model_source
    predicted = Predictions(model, predictions, options.model_dump(), calls, identity=identity)
    return Imported(_task_of(log, examples)(options), predicted)


def _task_of(log: Log, examples: list[Sample]) -> type[SampleTask]:
    config, sizes = log.results.configs[log.task], log.results.sizes[log.task]
    scoring = scoring_of(config, log.results.higher_is_better[log.task])
    scored = Scored([log.items[number] for number in log.lines], log.results.scores(log.task))

    class Logged(SampleTask):
        name = PREFIX + log.task
        splits = (split_of(config),)

        def examples(self) -> list[Sample]:
            return examples

        def solve(self, id: str, toolkit: Toolkit) -> NoReturn:
            raise UserError("An imported task has no prompts of its own.")

        def own_metrics(self) -> Mapping[str, Metric]:
            return {"lm-eval": LmEvalMetric(Options(), scoring, lambda *_: scored)}

        def unranked(self) -> list[str]:
            return ["limited"] if sizes.effective < sizes.original else []

    return Logged


def _response(arguments: list[Json], logged: Json) -> Json:
    """Parse a logged response, in which every number and truth value is a string."""
    if isinstance(logged, list):
        return float(logged[0]), str(logged[1]) == "True"
    return float(logged) if len(arguments) == 1 else str(logged)


def _call(arguments: list[Json], response: Json) -> Call:
    if isinstance(response, str):
        return Call("", str(arguments[0]), response, None)
    if isinstance(response, float):
        return Call("", "", str(arguments[0]), response)
    return Call("", str(arguments[0]), str(arguments[1]), response[0])


def _in_order(numbered: Mapping[str, Json]) -> list[Json]:
    """The values of keys that end in 0, 1, … 10, which a tool may have sorted as text."""
    return [numbered[key] for key in sorted(numbered, key=lambda key: (len(key), key))]
