"""Greedy decoding and exact log-probabilities with llama.cpp."""

import time
from collections.abc import Iterator, Sequence

import numpy as np

from harness import Generate, LogProbability, Reply
from harness_plugins.backends.gguf.context import MAX_ROWS, Context, ContextFullError, Step
from harness_plugins.backends.local.generation import Generation
from harness_plugins.backends.local.scoring import Likelihood, Scoring, in_rows
from harness_plugins.backends.local.tokens import Scored, common_length

# Every row attends over the tokens of all rows, masked or not. So rows share a batch only
# while what they add to the first one is short.
MOST_ADDED_TOKENS = 1024


def size_to_generate(generations: Sequence[Generation]) -> int:
    """A context size that holds any one request with its reasoning, and any batch without."""
    alone = max(len(generation.prompt) + generation.most_tokens for generation in generations)
    batch = max(
        len(generation.prompt) + generation.request.max_tokens for generation in generations
    )
    return max(alone, batch + MOST_ADDED_TOKENS)


def generate(
    context: Context, generations: Sequence[Generation]
) -> Iterator[dict[Generate, Reply]]:
    """Decode in batches, sorted by tokens so that neighbours share the longest prefixes."""
    ordered = sorted(generations, key=lambda generation: generation.prompt)
    done, rows = 0, MAX_ROWS
    while done < len(ordered):
        started = time.perf_counter()
        batch = _next_batch(ordered[done : done + rows])
        try:
            _generate_batch(context, batch)
        except ContextFullError:
            if len(batch) == 1:
                raise
            rows = len(batch) // 2
            continue
        done += len(batch)
        share = (time.perf_counter() - started) / len(batch)
        for generation in batch:
            generation.seconds = share
        yield {generation.request: generation.reply() for generation in batch}


def score(context: Context, scorings: Sequence[Scoring]) -> Iterator[dict[LogProbability, Reply]]:
    """Compute log-probabilities, sorted so that each prompt reuses the last one's prefix."""
    for scoring in sorted(scorings, key=lambda scoring: scoring.pieces[0]):
        for row in in_rows(scoring.parts()):
            started = time.perf_counter()
            found = _likelihoods(context, [part.piece for part in row])
            share = (time.perf_counter() - started) / len(row)
            for likelihood in found:
                scoring.add(likelihood, share)
        yield {scoring.request: scoring.reply()}


def _next_batch(generations: Sequence[Generation]) -> Sequence[Generation]:
    added = 0
    for rows, generation in enumerate(generations[1:], start=1):
        shared = common_length(generations[rows - 1].prompt, generation.prompt)
        added += len(generation.prompt) - shared + generation.request.max_tokens
        if added > MOST_ADDED_TOKENS:
            return generations[:rows]
    return generations


def _generate_batch(context: Context, generations: Sequence[Generation]) -> None:
    try:
        steps = []
        for row, generation in enumerate(generations):
            generation.restart()
            [logits] = context.read(generation.prompt, len(generation.prompt) - 1)
            context.start_row(row)
            steps.append(Step(row, len(generation.prompt), int(logits.argmax())))
        while True:
            for step in steps:
                generations[step.row].add(step.token)
            if not (steps := [step for step in steps if not generations[step.row].done]):
                return
            steps = [
                Step(step.row, step.position + 1, int(logits.argmax()))
                for step, logits in zip(steps, context.step(steps), strict=True)
            ]
    finally:
        for row in range(len(generations)):
            context.end_row(row)


def _likelihoods(context: Context, pieces: Sequence[Scored]) -> list[Likelihood]:
    """Score pieces that differ only in their last token, in one forward pass."""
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
