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
    Answer,
    Reading,
    Writing,
    in_reading_order,
    in_writing_order,
)
from harness_plugins.backends.hf.packed.prompt_lookup import guess, spelled
from harness_plugins.backends.hf.packed.schedule import Limits, Schedule
from harness_plugins.backends.local.drafts import Draft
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
        offered = [(s, s.start + n, t) for s in spans for n, t in enumerate(s.offer.tokens)]
        self.passes.append(len(offered))
        assert len(offered) <= self.limits.step_tokens
        assert len(spans) <= self.limits.rows
        self.kept |= {span.slots[at]: (at, token) for span, at, token in offered}
        assert max(self.kept) < self.limits.slots
        pasts = [sorted(self.kept[slot] for slot in slots) for slots in _seen_slots(spans)]
        for (_, at, _), past in zip(offered, pasts, strict=True):
            assert [position for position, _ in past] == list(range(at + 1))
        offsets = accumulate((len(span.offer.tokens) for span in spans), initial=0)
        return [
            [self._answer(pasts[offset + q.position - span.start], q) for q in span.offer.questions]
            for span, offset in zip(spans, offsets, strict=False)
        ]

    def _answer(self, past, question):
        tokens = [token for _, token in past]
        return Answer(self.best(tokens), log_probability(tokens, question.token))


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


def draft(prompt, max_tokens, stop=()):
    return Draft(Generate("", max_tokens=max_tokens, stop=stop), compact(prompt), Digits(), 0, 999)


def run(jobs, limits, **toy):
    limits = limits._replace(slots=max(limits.slots, *(job.size for job in jobs)))
    model = Toy(limits, **toy)
    finished = [job for some in Schedule(jobs, limits).run(model) for job in some]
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


@given(prompts(), limits, st.data())
def test_every_reply_is_that_of_one_token_at_a_time(prompts, limits, data):
    budgets = st.tuples(st.integers(1, 25), st.sampled_from([(), ("3",), ("01", "22")]))
    asked = [(prompt, *data.draw(budgets)) for prompt in prompts]
    drafts, expected = [draft(*row) for row in asked], [draft(*row) for row in asked]
    run(in_writing_order(list(map(Writing, drafts))), limits)
    for alone in expected:
        while not alone.done:
            alone.add(erratic([*alone.prompt, *alone.written]))
    assert [d.reply() for d in drafts] == [d.reply() for d in expected]


@given(prompts(), limits, st.data())
def test_every_token_is_scored_and_each_distinct_one_is_computed_once(texts, limits, data):
    cuts = [data.draw(st.integers(1, len(text))) for text in texts]
    pieces = [
        Scored(compact(t[:cut]), compact(t[cut:])) for t, cut in zip(texts, cuts, strict=True)
    ]
    jobs = [Reading(Part(None, piece)) for piece in pieces]
    passes = run(in_reading_order(jobs), limits)
    for job, text, cut in zip(jobs, texts, cuts, strict=True):
        steps = [(text[:at], text[at]) for at in range(cut, len(text))]
        assert job.likelihood() == (
            pytest.approx(sum(log_probability(*step) for step in steps)),
            all(erratic(before) == token for before, token in steps),
        )
    assert sum(passes) == len({tuple(j.tokens[: n + 1]) for j in jobs for n in range(j.size)})


def test_a_reply_that_copies_the_prompt_takes_few_passes():
    text = [int(token) for token in np.random.default_rng(0).permutation(range(5, 105))]
    copying = draft([*text, *text[:2]], max_tokens=90)
    passes = run([Writing(copying)], ROOMY, best=lambda seen: text[(len(seen)) % len(text)])
    assert list(copying.written) == text[2:92]
    assert len(passes) <= 12


def test_waiting_jobs_start_as_others_leave_and_ten_times_as_many_need_no_more_slots():
    def passes(count):
        drafts = [draft([*[0] * 50, 5 + n % 200], 1 if n % 10 else 20) for n in range(count)]
        jobs = in_writing_order(list(map(Writing, drafts)))
        return run(jobs, ROOMY._replace(slots=160), best=lambda seen: len(seen))

    few, many = passes(20), passes(200)
    assert (sum(few), sum(many)) == (50 + 20 + 2 * 19, 50 + 200 + 20 * 19)
    assert len(many) <= 5 * len(few)


@pytest.mark.parametrize(
    ("text", "at_least", "guessed"),
    [
        ([1, 2, 3], 4, []),
        ([1, 2, 3, 4, 5, 1, 2], 0, [3]),
        ([1, 2, 3, 4, 5, 1, 2], 3, [3, 4, 5]),
        ([7, 8] * 9, 0, [7, 8, 7, 8, 7]),
        ([55_296, 250_000, 9, 55_296, 250_000], 0, [9]),
    ],
)
def test_a_guess_is_what_followed_the_same_tokens_before(text, at_least, guessed):
    assert guess(spelled(text), at_least, at_most=5) == guessed
