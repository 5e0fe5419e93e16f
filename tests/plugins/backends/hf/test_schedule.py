"""Scheduling without a neural network: a toy model whose answer depends on every earlier token."""

import zlib
from itertools import accumulate

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness import Generate
from harness_plugins.backends.hf.packed import layout
from harness_plugins.backends.hf.packed.jobs import (
    GenerationJob,
    ScoringJob,
    TokenResult,
    in_generation_order,
    in_scoring_order,
)
from harness_plugins.backends.hf.packed.prompt_lookup import as_string, lookup_candidates
from harness_plugins.backends.hf.packed.schedule import Limits, Scheduler
from harness_plugins.backends.local.generation import Generation
from harness_plugins.backends.local.scoring import Part
from harness_plugins.backends.local.tokens import Scored, compact

END = 4


def erratic(tokens):
    return zlib.crc32(bytes(tokens)) % 23 % 5


def log_probability(tokens, following):
    return -zlib.crc32(bytes([*tokens, following])) / 2**32


class Toy:
    """It knows a token's past only from the slots that the attention's blocks show it."""

    def __init__(self, limits, best=erratic):
        self.limits, self.best, self.kept, self.passes = limits, best, {}, []

    def __call__(self, spans):
        computed = [(s, s.start + n, t) for s in spans for n, t in enumerate(s.chunk.tokens)]
        self.passes.append(len(computed))
        assert len(computed) <= self.limits.step_tokens
        assert len(spans) <= self.limits.rows
        self.kept |= {span.slots[at]: (at, token) for span, at, token in computed}
        assert max(self.kept) < self.limits.slots
        pasts = [sorted(self.kept[slot] for slot in slots) for slots in _seen_slots(spans)]
        for (_, at, _), past in zip(computed, pasts, strict=True):
            assert [position for position, _ in past] == list(range(at + 1))
        offsets = accumulate((len(span.chunk.tokens) for span in spans), initial=0)
        return [
            [self._result(pasts[offset + t.position - span.start], t) for t in span.chunk.targets]
            for span, offset in zip(spans, offsets, strict=False)
        ]

    def _result(self, past, target):
        tokens = [token for _, token in past]
        return TokenResult(self.best(tokens), log_probability(tokens, target.token))


def _seen_slots(spans):
    blocks, results = layout.blocks_of(spans), []
    for block in blocks:
        if isinstance(block.keys, slice):
            results += [range(block.keys.start, block.keys.stop)] * block.queries.size
        else:
            pairs = zip(block.keys, block.visible, strict=True)
            results += [keys[visible] for keys, rows in pairs for visible in rows]
    return [
        [slot for row in rows if row != layout.NONE for slot in results[row]]
        for rows in layout.results_of_each_token(blocks)
    ]


class Digits:
    end_ids = frozenset([END])

    def decode(self, tokens, verbatim):
        return "".join(map(str, tokens))


def generation(prompt, max_tokens, stop=()):
    return Generation(
        Generate("", max_tokens=max_tokens, stop=stop), compact(prompt), Digits(), 0, 999
    )


def run(jobs, limits, **toy):
    limits = limits._replace(slots=max(limits.slots, *(job.size for job in jobs)))
    model = Toy(limits, **toy)
    finished = [job for some in Scheduler(jobs, limits).run(model) for job in some]
    assert sorted(map(id, finished)) == sorted(map(id, jobs))
    return model.passes


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    for name, size in {"TILE": 5, "LONG_RUN": 6, "SHORTEST_RUN": 2, "GATHERED_SLOTS": 32}.items():
        monkeypatch.setattr(layout, name, size)


tokens = st.lists(st.integers(0, 3), max_size=8)


@st.composite
def prompts(draw):
    """Each goes on from a start of an earlier one."""
    made = [draw(tokens)]
    for _ in range(draw(st.integers(1, 8))):
        made.append(draw(st.sampled_from(made))[: draw(st.integers(0, 30))] + draw(tokens))
    return [[0, *prompt] for prompt in made]


limits = st.builds(Limits, *(st.integers(1, most) for most in (120, 9, 40, 20)))
ROOMY = Limits(slots=10_000, rows=64, step_tokens=64, free_tokens=8)


@pytest.mark.slow
@given(prompts(), limits, st.data())
def test_every_reply_is_that_of_one_token_at_a_time(prompts, limits, data):
    budgets = st.tuples(st.integers(1, 25), st.sampled_from([(), ("3",), ("01", "22")]))
    asked = [(prompt, *data.draw(budgets)) for prompt in prompts]
    generations, expected = [generation(*row) for row in asked], [generation(*row) for row in asked]
    run(in_generation_order(list(map(GenerationJob, generations))), limits)
    for alone in expected:
        while not alone.done:
            alone.add(erratic([*alone.prompt, *alone.output_ids]))
    assert [one.reply() for one in generations] == [one.reply() for one in expected]


@given(prompts(), limits, st.data())
def test_every_token_is_scored_and_each_distinct_one_is_computed_once(texts, limits, data):
    cuts = [data.draw(st.integers(1, len(text))) for text in texts]
    pieces = [
        Scored(compact(t[:cut]), compact(t[cut:])) for t, cut in zip(texts, cuts, strict=True)
    ]
    jobs = [ScoringJob(Part(None, piece)) for piece in pieces]
    passes = run(in_scoring_order(jobs), limits)
    for job, text, cut in zip(jobs, texts, cuts, strict=True):
        steps = [(text[:at], text[at]) for at in range(cut, len(text))]
        assert job.likelihood() == (
            pytest.approx(sum(log_probability(*step) for step in steps)),
            all(erratic(before) == token for before, token in steps),
        )
    assert sum(passes) == len({tuple(j.tokens[: n + 1]) for j in jobs for n in range(j.size)})


def test_a_reply_that_copies_the_prompt_takes_few_passes():
    text = [int(token) for token in np.random.default_rng(0).permutation(range(5, 105))]
    copying = generation([*text, *text[:2]], max_tokens=90)
    passes = run([GenerationJob(copying)], ROOMY, best=lambda seen: text[(len(seen)) % len(text)])
    assert list(copying.output_ids) == text[2:92]
    assert len(passes) <= 12


def test_waiting_jobs_start_as_others_leave_and_ten_times_as_many_need_no_more_slots():
    def passes(count):
        generations = [
            generation([*[0] * 50, 5 + n % 200], 1 if n % 10 else 20) for n in range(count)
        ]
        jobs = in_generation_order(list(map(GenerationJob, generations)))
        return run(jobs, ROOMY._replace(slots=160), best=lambda seen: len(seen))

    few, many = passes(20), passes(200)
    assert (sum(few), sum(many)) == (50 + 20 + 2 * 19, 50 + 200 + 20 * 19)
    assert len(many) <= 5 * len(few)


@pytest.mark.parametrize(
    ("text", "at_least", "candidates"),
    [
        ([1, 2, 3], 4, []),
        ([1, 2, 3, 4, 5, 1, 2], 0, [3]),
        ([1, 2, 3, 4, 5, 1, 2], 3, [3, 4, 5]),
        ([7, 8] * 9, 0, [7, 8, 7, 8, 7]),
        ([55_296, 250_000, 9, 55_296, 250_000], 0, [9]),
    ],
)
def test_the_candidates_are_what_followed_the_same_tokens_before(text, at_least, candidates):
    assert lookup_candidates(as_string(text), at_least, at_most=5) == candidates
