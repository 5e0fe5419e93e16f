"""One of lm-eval's task objects: it writes the prompts and does the scoring."""

import json
import logging
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from numbers import Real
from typing import Any

from lm_eval.models.utils import normalize_gen_kwargs
from lm_eval.utils import handle_non_serializable

from harness import Generate, LogProbability, Prediction, Reply, Request, Steps, UserError
from harness.util import Json
from harness_plugins.bridges.lm_eval.loading import as_lm_eval
from harness_plugins.bridges.lm_eval.metric import Scored, filters_of, score_name, scoring_of
from harness_plugins.bridges.lm_eval.samples import (
    LmEvalOptions,
    Sample,
    output_of,
    sample,
    split_of,
)

log = logging.getLogger("harness")


class Member:
    """Wraps one lm-eval task, which runs alone or as a member of a group."""

    def __init__(self, task: Any) -> None:
        self._task = task
        self.name: str = task.task_name
        self.kind: str = task.OUTPUT_TYPE
        with as_lm_eval(self.name):
            config = _as_logged(task.dump_config())
            self.scoring = scoring_of(config, task.higher_is_better())
        self.split = split_of(config)
        self.filters = filters_of(config)
        self._own_shots: int | None = config.get("num_fewshot")
        self._instances: dict[int, list[Any]] = defaultdict(list)
        greedy_metric = "acc" if self.kind == "loglikelihood" else "exact_match"
        self._needs_greedy = greedy_metric in task.higher_is_better()
        self._check_supported(config)

    def shots(self, asked: int | None) -> int:
        """As under `lm_eval`, a task that says it takes none gets none."""
        return (self._own_shots or 0) if asked is None or self._own_shots == 0 else asked

    def samples(self, options: LmEvalOptions, prefix: str = "") -> list[Sample]:
        task = self._task
        with as_lm_eval(self.name, bars=False):
            if not self._instances:
                task.set_config("num_fewshot", self.shots(options.shots))
                task.set_fewshot_seed(options.seed)
                task.build_all_requests()
                for instance in sorted(task.instances, key=lambda one: (one.doc_id, one.idx)):
                    self._instances[instance.doc_id].append(instance)
            return [
                sample(
                    f"{prefix}{number}",
                    self.kind,
                    _as_logged(instances[0].doc),
                    str(task.doc_to_target(instances[0].doc)),
                    [instance.args for instance in instances],
                )
                for number, instances in self._instances.items()
            ]

    def solve(self, number: int, *, chat: bool) -> Steps[Prediction[str | float]]:
        instances = self._instances[number]
        replies = yield [_request(instance, chat=chat) for instance in instances]
        responses = list(map(self._response, instances, replies))
        output = output_of(self.kind, [instance.args for instance in instances], responses)
        return Prediction(output, details={"responses": responses})

    def score(self, predictions: Mapping[int, Prediction[Any]]) -> Scored:
        """Score with the task's own filters, `process_results` and aggregations."""
        task = self._task
        items: list[dict[str, Any]] = [{} for _ in predictions]
        aggregation_of = {}
        with as_lm_eval(self.name, bars=False):
            answered = [self._answered(*numbered) for numbered in predictions.items()]
            task._instances = [instance for instances in answered for instance in instances]
            task.apply_filters()
            for filter_name in answered[0][0].filtered_resps:
                for item, instances in zip(items, answered, strict=True):
                    filtered = [instance.filtered_resps[filter_name] for instance in instances]
                    for metric, value in task.process_results(instances[0].doc, filtered).items():
                        name = score_name(metric, filter_name)
                        item[name] = value
                        aggregation_of[name] = task.aggregation().get(metric, _mean)
            values = {
                name: aggregate([item[name] for item in items if name in item])
                for name, aggregate in aggregation_of.items()
            }
        return Scored(items, {name: float(v) for name, v in values.items() if isinstance(v, Real)})

    def _answered(self, number: int, prediction: Prediction[Any]) -> list[Any]:
        responses = prediction.details.get("responses", [prediction.output])
        return [
            replace(instance, resps=[response], filtered_resps={})
            for instance, response in zip(self._instances[number], responses, strict=True)
        ]

    def _response(self, instance: Any, reply: Reply) -> Json:
        if instance.request_type == "generate_until":
            return reply.untrimmed_text
        if instance.request_type == "loglikelihood_rolling":
            return reply.log_probability
        if reply.greedy is None and self._needs_greedy:
            raise UserError(
                f"{self.name} asks whether a text is the likeliest, which this backend cannot tell."
            )
        return reply.log_probability, bool(reply.greedy)

    def _check_supported(self, config: Json) -> None:
        if getattr(self._task, "UNSAFE_CODE", False):
            raise UserError(f"{self.name} runs code that a model writes, which is never done here.")
        if getattr(self._task, "MULTIMODAL", False):
            raise UserError(f"{self.name} has images or sound, and the backends take only text.")
        if config.get("repeats", 1) > 1:
            raise UserError(f"{self.name} samples several answers, and decoding here is greedy.")
        if normalize_gen_kwargs(config.get("generation_kwargs", {}))["do_sample"]:
            log.warning("%s samples its answers under lm-eval. Here they are greedy.", self.name)


def _request(instance: Any, *, chat: bool) -> Request:
    text, *rest = instance.args
    if instance.request_type == "loglikelihood_rolling":
        return LogProbability("", continuation=text, running_text=True, verbatim=True)
    if instance.request_type == "loglikelihood":
        # lm-eval scores the white space at the end of a context as part of the continuation.
        context = text.rstrip()
        continuation = text[len(context) :] + str(rest[0])
        return LogProbability(context, continuation=continuation, verbatim=not chat)
    how = normalize_gen_kwargs(rest[0])
    stop = tuple(filter(None, how["until"]))
    return Generate(text, max_tokens=how["max_gen_toks"], stop=stop, verbatim=not chat)


def _mean(items: Sequence[float]) -> float:
    return sum(items) / len(items)


def _as_logged(value: object) -> Json:
    return json.loads(json.dumps(value, default=handle_non_serializable))
