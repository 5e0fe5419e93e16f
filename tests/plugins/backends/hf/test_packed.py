"""The fast path gives what transformers gives for one prompt at a time."""

from dataclasses import replace

import peft
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from harness import Generate, LogProbability
from harness.backends.reasoning import answer_in
from harness_plugins.backends.hf import hardware, linear
from harness_plugins.backends.hf.packed import inference, kernels, layout
from harness_plugins.backends.hf.packed.architectures import MODEL_TYPES
from harness_plugins.backends.hf.plain.inference import PlainPath
from harness_plugins.backends.hf.vocabulary import TransformersVocabulary
from harness_plugins.backends.local.generation import Generation
from support import tiny
from support.backends import likelihoods, open_hf, replies, texts
from support.one_at_a_time import plain_greedy, plain_log_probability

SHOTS = "Die Bahn hat angekündigt , zwei Züge zu streichen . " * 3
WRITING = [Generate(SHOTS + end, max_tokens=6) for end in ("Wer", "Der Wald kann", "Der Wald")]
SCORING = [
    LogProbability(r.prompt, continuation=c) for r in WRITING for c in (" Ja", " nie warten")
]
EXPERTS = {"num_experts_per_tok": 2, "moe_intermediate_size": 16}
PARTICULAR = {
    "gemma": {"head_dim": 8},
    "gemma3_text": {"head_dim": 8},
    "mistral": {"sliding_window": 4096},
    "mixtral": EXPERTS,
    "glm4": {"head_dim": 8},
    "helium": {"head_dim": 8},
    "ministral": {"head_dim": 8},
    "olmoe": EXPERTS | {"num_experts": 4},
    "opt": {"ffn_dim": 64, "init_std": 0.3},
    "qwen2_moe": EXPERTS | {"num_experts": 4, "shared_expert_intermediate_size": 16},
    "qwen3_moe": EXPERTS | {"num_experts": 4},
}


@pytest.fixture(scope="module")
def words():
    return tiny.tokenizer()


@pytest.fixture(autouse=True)
def passes(monkeypatch):
    """Each pass's spans. Passes and blocks are so small here that short prompts fill several."""
    monkeypatch.setattr(linear, "SMALLEST", 32 * 16)
    monkeypatch.setattr(linear, "is_worthwhile", torch.backends.mkl.is_available)
    monkeypatch.setattr(inference, "CPU_STEP_TOKENS", 24)
    for name, size in {"TILE": 8, "LONG_RUN": 12, "SHORTEST_RUN": 4}.items():
        monkeypatch.setattr(layout, name, size)
    made, run_pass = [], inference.run_pass
    monkeypatch.setattr(inference, "run_pass", lambda *a: made.append(a[-1]) or run_pass(*a))
    return made


@pytest.fixture
def only_packed(monkeypatch):
    for method in ("_generate", "_score"):
        monkeypatch.setattr(PlainPath, method, None)


@pytest.fixture
def save(tmp_path, words):
    def saved(architecture, **changes):
        changes = PARTICULAR.get(architecture, {}) | {"pad_token_id": 0} | changes
        return tiny.save(tmp_path / "model", architecture, words=words, **changes)

    return saved


def with_adapter(folder, kind=peft.LoraConfig, **settings):
    model, tokenizer = tiny.load(folder)
    torch.manual_seed(1)
    if kind is peft.LoraConfig:
        settings |= {
            "fan_in_fan_out": model.config.model_type == "gpt2",
            "init_lora_weights": False,
        }
    adapted = peft.get_peft_model(model, kind(**{"target_modules": "all-linear"} | settings))
    adapted.save_pretrained(folder.parent / "adapter")
    return folder.parent / "adapter", (adapted.eval(), tokenizer)


def assert_same(backend, reference, writing=WRITING, scoring=SCORING):
    written = [answer_in(plain_greedy(*reference, r), r.stop) for r in writing]
    found = zip(writing, texts(backend, writing), strict=True)
    assert [answer_in(text, request.stop) for request, text in found] == written
    expected = [plain_log_probability(*reference, request) for request in scoring]
    assert likelihoods(backend, scoring) == pytest.approx(expected, abs=1e-4)


pieces = st.lists(st.sampled_from(["Die", " Bahn", " sagt", " ,", " Züge", "\nText"]), max_size=14)


@st.composite
def mixes(draw):
    made = [draw(pieces)]
    for _ in range(draw(st.integers(1, 4))):
        made.append(draw(st.sampled_from(made))[: draw(st.integers(0, 30))] + draw(pieces))
    prompts = ["".join(prompt) + ":" for prompt in made]
    stops = st.sampled_from([(), ("e",), (" ", "n")])
    labels = st.lists(
        st.sampled_from([" Ja", " Bahn", " Bahn sagt", " nie"]), min_size=1, max_size=2
    )
    return (
        [Generate(p, max_tokens=draw(st.integers(1, 10)), stop=draw(stops)) for p in prompts],
        [LogProbability(p, continuation=label) for p in prompts for label in draw(labels)],
    )


@pytest.mark.slow
@pytest.mark.parametrize("adapted", [False, True], ids=["base", "adapter"])
@pytest.mark.parametrize("architecture", ["llama", "mistral", "falcon", "gpt2"])
def test_any_mix_of_prefixes_lengths_and_stops(save, only_packed, architecture, adapted):
    folder = save(architecture)
    folder, reference = with_adapter(folder) if adapted else (folder, tiny.load(folder))
    backend = open_hf(folder)

    @settings(max_examples=10)
    @given(mixes())
    def check(mix):
        assert_same(backend, reference, *mix)

    check()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("architecture", "changes"),
    [
        *((name, {}) for name in MODEL_TYPES),
        ("falcon", {"new_decoder_architecture": True, "num_kv_heads": 2}),
        ("gpt2", {"scale_attn_by_inverse_layer_idx": True, "tie_word_embeddings": True}),
    ],
    ids=str,
)
def test_every_listed_architecture(save, only_packed, architecture, changes):
    folder = save(architecture, **changes)
    assert_same(open_hf(folder), tiny.load(folder))


@pytest.mark.parametrize(
    ("architecture", "changes"),
    [("falcon", {"alibi": True}), ("mistral", {"sliding_window": 8}), ("mamba", {}), ("t5", {})],
    ids=str,
)
def test_what_a_packed_pass_would_get_wrong_takes_the_plain_path(
    tmp_path, passes, architecture, changes
):
    folder = tiny.save(tmp_path / "model", architecture, **changes)
    assert_same(open_hf(folder), tiny.load(folder))
    assert not passes


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    ("tied", "settings"),
    [
        (False, {"use_dora": True}),
        (True, {"target_modules": [], "target_parameters": ["lm_head.weight", "q_proj.weight"]}),
        (False, {"trainable_token_indices": {"embed_tokens": [5, 6], "lm_head": [5, 6]}}),
        (False, {"kind": peft.IA3Config, "init_ia3_weights": False, "target_modules": None}),
        (False, {"kind": peft.LoHaConfig, "init_weights": False}),
        (False, {"kind": peft.LoKrConfig, "init_weights": False}),
    ],
    ids=["dora", "parameters", "tokens", "ia3", "loha", "lokr"],
)
def test_adapters_that_read_the_weights_of_their_base(save, only_packed, tied, settings):
    folder, reference = with_adapter(save("llama", tie_word_embeddings=tied), **settings)
    assert_same(open_hf(folder), reference)


def test_a_model_that_is_not_causal_takes_the_plain_path(save, passes):
    assert likelihoods(open_hf(save("llama", is_causal=False)), SCORING)[0] < 0
    assert not passes


@pytest.mark.parametrize("dtype", ["bfloat16", "float16"])
def test_half_precision_is_near_to_float32(save, only_packed, dtype):
    folder = save("llama")
    expected = pytest.approx(likelihoods(open_hf(folder), SCORING), rel=0.02)
    assert likelihoods(open_hf(folder, dtype=dtype), SCORING) == expected


def test_only_what_fits_a_sliding_window_is_packed(save, passes):
    folder = save("mistral", sliding_window=12)
    assert_same(open_hf(folder), tiny.load(folder), [Generate("Ja", max_tokens=n) for n in (8, 30)])
    assert 8 <= max(len(span.slots) for spans in passes for span in spans) <= 12


def test_a_reply_that_reasons_gets_more_room_than_its_answer(save, only_packed, monkeypatch):
    backend = open_hf(save("llama"), reasoning_tokens=10)
    expected = texts(backend, [replace(request, max_tokens=11) for request in WRITING])
    monkeypatch.setattr(f"{Generation.__module__}.after_reasoning", lambda text: None)
    assert texts(backend, WRITING) == expected


def test_the_kernel_for_other_devices_gives_the_same(save, monkeypatch):
    monkeypatch.setattr(kernels, "attend", kernels.anywhere)
    folder = save("llama")
    assert_same(open_hf(folder), tiny.load(folder))


def test_the_cuda_kernel_is_called_with_the_shapes_that_it_declares():
    queries, keys, mask = (
        torch.empty(shape, device="meta") for shape in ((2, 3, 5, 8), (2, 3, 16, 8), (2, 1, 5, 16))
    )
    found, expected = (
        [part.shape for part in kernel(queries, keys, keys, mask, 1.0)]
        for kernel in (kernels.on_cuda, kernels.anywhere)
    )
    assert found == expected


@pytest.mark.slow
def test_keys_and_values_stay_within_the_budget_however_many_requests(save, passes, monkeypatch):
    backend = open_hf(save("llama"))
    requests = [Generate(f"{SHOTS}{n} Züge", max_tokens=4) for n in range(60)]
    expected = texts(backend, requests)
    backend.close()
    passes.clear()
    budget, slot_bytes = 60_000, 2 * 2 * 2 * 8 * 4  # Layers, key and value, heads, width, float32.
    monkeypatch.setattr(hardware.Placement, "batch_bytes", budget)
    assert texts(backend, requests) == expected
    assert max(span.slots.max() for spans in passes for span in spans) * slot_bytes < budget


def test_a_prompt_that_was_measured_is_not_tokenised_again(save, monkeypatch):
    backend, encoded, encode = open_hf(save("llama")), [], TransformersVocabulary.encode_prompt
    monkeypatch.setattr(
        TransformersVocabulary, "encode_prompt", lambda v, t: encoded.append(t) or encode(v, t)
    )
    assert min(map(backend.spare_tokens, [*WRITING, *SCORING])) > 0
    replies(backend, WRITING), likelihoods(backend, SCORING)
    assert len(encoded) == 2 * len(WRITING) + len(SCORING)
