"""Runs whose score says more about their settings than about their model."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from harness.backends.requests import FILTERED, Reply
from harness.records.run import FAILURES, Result
from harness.tasks.task import AnyTask


class Diagnosis(NamedTuple):
    reasons: Sequence[str] = ()
    advice: str = ""


def diagnose(
    task: AnyTask, results: Sequence[Result], settings: Collection[str], prompting: str | None
) -> Diagnosis:
    """Say why most examples failed and what to set, if they did. `settings` are the run's keys."""
    failures = [name for name in FAILURES if not (name == "cut_off" and task.writes_to_the_budget)]
    by_cause = Counter(next(filter(r.counts.get, failures), None) for r in results)
    reasons: list[str] = []
    for cause, _ in by_cause.most_common():
        if cause and 2 * sum(by_cause[reason] for reason in reasons) <= len(results):
            reasons.append(cause)
    failed = sum(by_cause[reason] for reason in reasons)
    if 2 * failed <= len(results):
        return Diagnosis()
    ran_out = [result for result in results if result.counts.get("cut_off")]
    is_reasoning = 2 * sum(map(_never_began, ran_out)) > failed
    advice = (
        sentence
        for reason in reasons
        for sentence in _advice(reason, settings, prompting, is_reasoning=is_reasoning)
    )
    return Diagnosis(reasons, " ".join(dict.fromkeys(advice)) or "`harness show` prints them.")


def _never_began(result: Result) -> bool:
    written = (call.reply for call in result.requests if call.log_probability is None)
    return any(not Reply(raw).text for raw in written)


def _advice(
    reason: str, settings: Collection[str], prompting: str | None, *, is_reasoning: bool
) -> Iterator[str]:
    if reason == FILTERED:
        yield "Reword the prompt, or have the provider relax its content filter."
        return
    if is_reasoning and reason != "unparsed" and "model.reasoning_tokens" in settings:
        yield "The tokens ran out before the answer began: raise --set model.reasoning_tokens=N."
        return
    if reason == "cut_off":
        for budget in (name for name in ("max_tokens", "answer_tokens") if name in settings):
            yield f"Allow longer answers with --set {budget}=N."
    if reason != "unparsed" and "stop" in settings:
        yield "Check that --set stop=[…] ends a reply where its answer ends."
    if "shots" in settings:
        yield "Show the model what an answer looks like with --set shots=N."
    # A task with a chat option of its own ignores `model.chat`.
    switch = next((name for name in ("chat", "instruct", "model.chat") if name in settings), None)
    if switch and prompting == "plain":
        yield f"If it is a chat model, use --set {switch}=true."
    if switch and prompting == "chat":
        yield f"If it is a base model, use --set {switch}=false."
