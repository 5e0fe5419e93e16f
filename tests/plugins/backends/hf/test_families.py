"""Checkpoints as their makers ship them: Qwen's base models, and Mistral's."""

import base64
import json
from pathlib import Path

import pytest
import tokenizers
import transformers

import harness
from harness import Generate, LogProbability, UserError
from support import needs, tiny
from support.backends import likelihoods, open_hf, texts
from support.one_at_a_time import plain_greedy, plain_log_probability

ASKED = Generate("Wer sagt das?", max_tokens=4)
END, END_OF_TURN = 2, 3


def with_template(architecture, **changes):
    return tiny.save(Path("model"), architecture, words=tiny.tokenizer(chat=tiny.CHAT), **changes)


@pytest.mark.parametrize(
    ("architecture", "ends", "options", "is_chat"),
    [
        ("qwen2", END, {}, False),
        ("qwen2", END, {"chat": True}, True),
        ("qwen3", [END_OF_TURN, END], {}, True),
        ("gemma", END, {}, True),
    ],
)
def test_a_base_model_is_told_by_its_files(architecture, ends, options, is_chat):
    backend = open_hf(with_template(architecture, eos_token_id=ends), **options)
    assert backend.uses_chat(ASKED) == backend.identity()["chat"] == is_chat
    assert (backend.render(ASKED) != ASKED.prompt) == is_chat
    assert not backend.uses_chat(Generate("?", verbatim=True))
    assert not backend.uses_chat(LogProbability("", continuation="?", running_text=True))


def test_a_base_model_is_told_by_the_catalogue():
    Path("models.toml").write_text(f'[mine]\nsource = "hf:{with_template("llama")}"\nbase = true')
    assert harness.open_backend("mine").render(ASKED) == ASKED.prompt
    assert harness.open_backend("mine", {"model.chat": "true"}).uses_chat(ASKED)
    needs("bitsandbytes", "quantized")
    assert not harness.open_backend("bnb4:mine").uses_chat(ASKED)


def test_mistral3_answers_as_transformers_does():
    folder = tiny.save_multimodal(Path("model"), "mistral3")
    backend, reference = open_hf(folder), tiny.load(folder)
    writing = [ASKED, Generate("Die Bahn sagt , dass" * 3, max_tokens=4)]
    assert texts(backend, writing) == [plain_greedy(*reference, request) for request in writing]
    scoring = [LogProbability(request.prompt, continuation=" Ja") for request in writing]
    expected = [plain_log_probability(*reference, request) for request in scoring]
    assert likelihoods(backend, scoring) == pytest.approx(expected, abs=1e-4)


def test_a_template_that_is_saved_for_the_processor_is_used():
    folder = tiny.save_multimodal(Path("model"), "mistral3")
    (folder / "chat_template.json").write_text(json.dumps({"chat_template": tiny.CHAT}))
    assert open_hf(folder).render(ASKED).endswith("<assistant>\n")


def write_tekken(folder):
    specials = ["<unk>", "<s>", "</s>", "<end>", "<pad>"]
    config = {"pattern": r"\S+|\s", "default_vocab_size": 261, "default_num_special_tokens": 5}
    tekken = {
        "config": config | {"version": "v7"},
        "vocab": [
            {"rank": byte, "token_bytes": base64.b64encode(bytes([byte])).decode()}
            for byte in range(256)
        ],
        "special_tokens": [
            {"rank": rank, "token_str": text, "is_control": True}
            for rank, text in enumerate(specials)
        ],
    }
    (folder / "tekken.json").write_text(json.dumps(tekken))


def test_a_tokenizer_in_mistrals_own_format():
    folder = with_template("mistral", vocab_size=600)
    write_tekken(folder)
    assert type(open_hf(folder)._default._spec.tokenizer) is transformers.TokenizersBackend
    for file in folder.glob("tokenizer*"):
        file.unlink()
    tokens = open_hf(folder, chat=False)._default.tokens
    assert list(tokens.of_prompt(Generate("Ja"))) == [1, 5 + ord("J"), 5 + ord("a")]
    assert open_hf(folder).uses_chat(ASKED)
    if not transformers.utils.is_mistral_common_available():
        (folder / "chat_template.jinja").unlink()
        with pytest.raises(UserError, match="pip install mistral-common"):
            open_hf(folder)


@pytest.mark.parametrize(("start", "count"), [(1, 2), (128_000, 1)])
def test_the_pattern_of_tekken_is_mended_and_that_of_others_is_not(start, count):
    """Only large tokenizers of old checkpoints are. Tekken begins a word at a capital."""
    words = ["iPhone", "i", "Phone", *map(str, range(100_000))]
    core = tokenizers.Tokenizer(
        tokenizers.models.WordLevel({w: n for n, w in enumerate(words)}, "0")
    )
    core.pre_tokenizer = tokenizers.pre_tokenizers.Sequence(
        [tokenizers.pre_tokenizers.Whitespace()]
    )
    folder = tiny.save(Path("model"), "mistral")
    core.save(str(folder / "tokenizer.json"))
    config = json.loads((folder / "config.json").read_text())
    config |= {"transformers_version": "4.50.0", "bos_token_id": start}
    (folder / "config.json").write_text(json.dumps(config))
    assert open_hf(folder).count_tokens("iPhone") == count
