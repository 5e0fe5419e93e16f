"""What the backend answers, against transformers used plainly on one prompt at a time."""

import json
from itertools import count

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from harness import Generate, LogProbability, UserError
from harness_plugins.backends.hf.packed import inference
from harness_plugins.backends.hf.plain import decoding, likelihood
from harness_plugins.backends.local.generation import Generation
from support import tiny
from support.backends import likelihoods, open_hf, replies, texts
from support.one_at_a_time import plain_greedy, plain_log_probability

PROMPTS = [
    "Ja",
    "Die Bahn hat angekündigt , zwei Züge zu streichen . " * 5 + "Wer",
    "Der Wald kann",
]


@pytest.fixture(scope="module", params=list(tiny.ARCHITECTURES))
def folder(request, tmp_path_factory):
    return tiny.save(tmp_path_factory.mktemp(request.param), request.param)


# test_packed.py has the same for those that always take the fast path.
NOT_ALWAYS_PACKED = ["mistral", "bloom", "mamba", "t5"]
words = st.lists(st.sampled_from(["Die", " Bahn", " sagt", " ,", " Züge", "\nText"]), max_size=25)


@pytest.mark.slow
@pytest.mark.parametrize("architecture", NOT_ALWAYS_PACKED)
def test_batched_text_is_that_of_one_prompt_at_a_time(tmp_path, architecture):
    folder = tiny.save(tmp_path / "model", architecture)
    backend, reference = open_hf(folder), tiny.load(folder)

    @settings(max_examples=12)
    @given(words, st.lists(st.tuples(words, st.integers(1, 8)), min_size=2, max_size=5))
    def check(prefix, rows):
        requests = [Generate("".join([*prefix, *rest, ":"]), max_tokens=n) for rest, n in rows]
        assert texts(backend, requests) == [plain_greedy(*reference, r) for r in requests]

    check()
    assert len(set(texts(backend, [Generate(p, max_tokens=6) for p in PROMPTS]))) == 3


def test_batched_log_probabilities_are_those_of_one_prompt_at_a_time(folder):
    requests = [
        LogProbability(p, continuation=c) for p in PROMPTS for c in (" Ja", " nicht warten")
    ]
    reference = tiny.load(folder)
    expected = [plain_log_probability(*reference, request) for request in requests]
    assert likelihoods(open_hf(folder), requests) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("architecture", ["llama", "bloom", "t5"])
def test_a_whole_answer_is_scored_with_any_of_its_endings(tmp_path, architecture):
    folder = tiny.save(tmp_path / "model", architecture)
    backend, (model, words) = open_hf(folder), tiny.load(folder)
    endings = backend._default.tokens.endings

    def expected(request):
        prompt = words.encode(request.prompt)
        if architecture == "t5":
            answer = words.encode(request.continuation.strip(), add_special_tokens=False)
            output = model(torch.tensor([prompt]), decoder_input_ids=torch.tensor([[0, *answer]]))
        else:
            answer = words.encode(request.continuation, add_special_tokens=False)
            output = model(torch.tensor([prompt + answer]))
        *steps, last = output.logits[0, -len(answer) - 1 :].log_softmax(-1)
        spelt = sum(step[token] for step, token in zip(steps, answer, strict=True))
        return (spelt + last[endings].logsumexp(0)).item()

    labels = (" Ja", " Ja oder nein")
    requests = [
        LogProbability(p, continuation=c, whole_answer=True) for p in PROMPTS for c in labels
    ]
    assert words.eos_token_id in endings
    assert likelihoods(backend, requests) == pytest.approx(list(map(expected, requests)), abs=1e-4)


@pytest.mark.parametrize(("architecture", "rows"), [("bloom", 2), ("t5", 1)])
def test_endings_take_no_rows_of_their_own_and_an_encoder_reads_once(tmp_path, architecture, rows):
    backend, read = open_hf(tiny.save(tmp_path / "model", architecture)), []
    model = backend._default._load([]).plain._model
    first = model.get_encoder() if architecture == "t5" else model
    first.register_forward_pre_hook(
        lambda _, __, named: read.append(len(named["input_ids"])), with_kwargs=True
    )
    labels = (" Ja", " Nein")
    likelihoods(backend, [LogProbability("?", continuation=c, whole_answer=True) for c in labels])
    assert read == [rows]


@pytest.mark.parametrize("architecture", ["llama", "bloom", "t5"])
def test_sampling_settings_of_the_checkpoint_are_not_inherited(tmp_path, architecture):
    folder = tiny.save(tmp_path / "model", architecture)
    requests = [Generate(prompt, max_tokens=12) for prompt in PROMPTS]
    expected = texts(open_hf(folder), requests)
    shipped = json.loads((folder / "generation_config.json").read_text())
    shipped |= {"do_sample": True, "temperature": 9.0, "repetition_penalty": 0.01, "num_beams": 3}
    (folder / "generation_config.json").write_text(json.dumps(shipped))
    backend = open_hf(folder)
    assert texts(backend, requests) == expected
    assert backend.identity()["decoding"] == "greedy"


def test_a_stop_string_ends_one_row_and_not_the_others(folder):
    backend = open_hf(folder)
    first, second = (Generate(prompt, max_tokens=12) for prompt in PROMPTS[:2])
    [whole] = replies(backend, [first])
    [start] = texts(backend, [Generate(first.prompt, max_tokens=2)])
    stop = start.rstrip("\ufffd") or start
    stopped, other = replies(backend, [Generate(first.prompt, max_tokens=12, stop=(stop,)), second])
    assert (whole.cut_off, stopped.cut_off) == (True, False)
    assert stopped.reply_tokens <= 2
    assert other.raw == texts(backend, [second])[0]


@pytest.mark.parametrize("architecture", ["llama", "bloom"])
def test_running_out_of_memory_shrinks_the_batch_and_changes_nothing(
    tmp_path, monkeypatch, architecture
):
    writing = [Generate(f"Die Bahn {n}", max_tokens=5) for n in range(9)]
    scoring = [LogProbability(f"Die Bahn {n}", continuation=" Ja") for n in range(9)]
    backend = open_hf(tiny.save(tmp_path / "model", architecture))
    expected = texts(backend, writing), pytest.approx(likelihoods(backend, scoring), abs=1e-4)
    most, calls, harmless = 2, count(), range(2) if architecture == "llama" else ()

    def short_of_memory(work):
        def limited(*arguments):
            result = work(*arguments)
            # The first passes go through, so that some replies are under way.
            if len(arguments[-1]) > most and next(calls) not in harmless:
                torch.empty(2**60, dtype=torch.uint8)
            return result

        return limited

    monkeypatch.setattr(inference, "run_pass", short_of_memory(inference.run_pass))
    monkeypatch.setattr(decoding, "decode", short_of_memory(decoding.decode))
    monkeypatch.setattr(likelihood, "likelihoods", short_of_memory(likelihood.likelihoods))
    assert (texts(backend, writing), likelihoods(backend, scoring)) == expected
    most = 0
    with pytest.raises(UserError, match="Out of memory on a single prompt"):
        texts(backend, writing)


def test_plain_batches_go_by_length_and_what_is_left_splits_the_same_way(tmp_path):
    requests = [Generate("Bahn " * (n * 7 % 10) + ":", max_tokens=1) for n in range(10)]
    backend = open_hf(tiny.save(tmp_path / "t5", "t5"), batch_size=3)
    batches = [list(batch) for batch in backend.generate(requests)]
    assert [r.prompt.count("Bahn") for batch in batches for r in batch] == list(range(9, -1, -1))
    rest = [request for request in requests if request not in batches[0]]
    assert [list(batch) for batch in backend.generate(rest)] == batches[1:]


@pytest.mark.parametrize(
    ("too_long", "numbers"),
    [
        (Generate("Ja", max_tokens=300), "answer of up to 300 .* 256 tokens"),
        (Generate("?\n" * 150, max_tokens=1), "prompt of 301 tokens .* 256 tokens"),
    ],
)
def test_what_does_not_fit_the_context_is_refused_with_the_numbers(tmp_path, too_long, numbers):
    backend = open_hf(tiny.save(tmp_path / "gpt2", "gpt2"))
    assert backend.spare_tokens(too_long) < 0
    with pytest.raises(UserError, match=numbers):
        texts(backend, [too_long])


@pytest.mark.slow
def test_prompts_that_fill_the_context_in_different_ways_can_run_together(tmp_path):
    backend = open_hf(tiny.save(tmp_path / "gpt2", "gpt2"))
    requests = [Generate("?\n" * 125, max_tokens=5), Generate("?", max_tokens=254)]
    assert texts(backend, requests) == [texts(backend, [request])[0] for request in requests]


def test_an_empty_continuation_is_certain_even_after_a_prompt_that_is_too_long(tmp_path):
    request = LogProbability("?\n" * 300, continuation="", verbatim=True)
    assert likelihoods(open_hf(tiny.save(tmp_path / "gpt2", "gpt2")), [request]) == [0]


def test_a_tokenizer_without_start_and_end_fails_only_where_one_is_needed(tmp_path):
    words = tiny.tokenizer("$A")
    words.bos_token = words.eos_token = None
    backend = open_hf(tiny.save(tmp_path / "llama", words=words))
    assert texts(backend, [Generate("Die Bahn", max_tokens=2)]) != [""]
    with pytest.raises(UserError, match="neither a start nor an end token"):
        likelihoods(backend, [LogProbability("", continuation="Ja", running_text=True)])


class Words:
    all = ("$", "<think>", "</think>", "\n", "a", "b", "x", "y")
    end_ids = frozenset([0])

    def decode(self, tokens, verbatim):
        return "".join(self.all[token] for token in tokens)


@pytest.mark.parametrize(
    ("written", "raw", "cut_off"),
    [
        ("<think> a \n b </think> \n x \n y", "<think>a\nb</think>\nx\n", False),
        ("<think> a a a a a a a", "<think>aaaaa", True),
        ("x x x x x x", "xxxxx", True),
        ("x $ x", "x", False),
        ("\n x \n y", "\nx\n", False),
    ],
)
def test_reasoning_has_its_own_budget_and_ignores_stop_strings(written, raw, cut_off):
    generation = Generation(Generate("", max_tokens=5, stop=("\n",)), [], Words(), 5, room=99)
    for token in written.split(" "):
        generation.add(Words.all.index(token))
    assert (generation.reply().raw, generation.reply().cut_off) == (raw, cut_off)
