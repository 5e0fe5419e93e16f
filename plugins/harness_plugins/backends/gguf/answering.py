"""Greedy texts and exact log-probabilities from a context."""

import time
from collections.abc import Iterator, Sequence

import numpy as np

from harness import Generate, LogProbability, Reply
from harness_plugins.backends.gguf.context import MAX_ROWS, Context, ContextFullError, Step
from harness_plugins.backends.local.drafts import Draft
from harness_plugins.backends.local.scoring import Likelihood, Scoring, in_rows
from harness_plugins.backends.local.tokens import Scored, common_length

# Every row attends over the tokens of all rows, masked or not. So rows share a batch only
# while what they add to the first one is short.
MOST_ADDED_TOKENS = 1024


def size_for_writing(drafts: Sequence[Draft]) -> int:
    """Any one draft fits with its reasoning, and any batch without."""
    alone = max(len(draft.prompt) + draft.most_tokens for draft in drafts)
    batch = max(len(draft.prompt) + draft.request.max_tokens for draft in drafts)
    return max(alone, batch + MOST_ADDED_TOKENS)


def write(context: Context, drafts: Sequence[Draft]) -> Iterator[dict[Generate, Reply]]:
    """In the order of their tokens, so that neighbours have the most in common."""
    ordered = sorted(drafts, key=lambda draft: draft.prompt)
    done, rows = 0, MAX_ROWS
    while done < len(ordered):
        started = time.perf_counter()
        batch = _fitting(ordered[done : done + rows])
        try:
            _write_batch(context, batch)
        except ContextFullError:
            if len(batch) == 1:
                raise
            rows = len(batch) // 2
            continue
        done += len(batch)
        share = (time.perf_counter() - started) / len(batch)
        for draft in batch:
            draft.seconds = share
        yield {draft.request: draft.reply() for draft in batch}


def score(context: Context, scorings: Sequence[Scoring]) -> Iterator[dict[LogProbability, Reply]]:
    for scoring in sorted(scorings, key=lambda scoring: scoring.pieces[0]):
        for row in in_rows(scoring.parts()):
            started = time.perf_counter()
            found = _likelihoods(context, [part.piece for part in row])
            share = (time.perf_counter() - started) / len(row)
            for likelihood in found:
                scoring.add(likelihood, share)
        yield {scoring.request: scoring.reply()}


def _fitting(drafts: Sequence[Draft]) -> Sequence[Draft]:
    added = 0
    for rows, draft in enumerate(drafts[1:], start=1):
        shared = common_length(drafts[rows - 1].prompt, draft.prompt)
        added += len(draft.prompt) - shared + draft.request.max_tokens
        if added > MOST_ADDED_TOKENS:
            return drafts[:rows]
    return drafts


def _write_batch(context: Context, drafts: Sequence[Draft]) -> None:
    try:
        steps = []
        for row, draft in enumerate(drafts):
            draft.restart()
            [logits] = context.read(draft.prompt, len(draft.prompt) - 1)
            context.start_row(row)
            steps.append(Step(row, len(draft.prompt), int(logits.argmax())))
        while True:
            for step in steps:
                drafts[step.row].add(step.token)
            if not (steps := [step for step in steps if not drafts[step.row].done]):
                return
            steps = [
                Step(step.row, step.position + 1, int(logits.argmax()))
                for step, logits in zip(steps, context.step(steps), strict=True)
            ]
    finally:
        for row in range(len(drafts)):
            context.end_row(row)


def _likelihoods(context: Context, pieces: Sequence[Scored]) -> list[Likelihood]:
    """Of pieces that differ only in their last token."""
    totals, greedy = np.zeros(len(pieces)), np.ones(len(pieces), dtype=bool)
    prompt, continuation = pieces[0]
    predicted = context.read((prompt + continuation)[:-1], len(prompt) - 1)
    wanted = np.transpose([piece.continuation for piece in pieces])
    for tokens, logits in zip(wanted, predicted, strict=True):
        best = logits.argmax()
        shifted = logits - logits[best]
        totals += shifted[tokens] - np.log(np.exp(shifted).sum(dtype=np.float64))
        greedy &= tokens == best
    return list(map(Likelihood, totals.tolist(), greedy.tolist()))
