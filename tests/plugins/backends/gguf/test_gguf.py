from dataclasses import replace
from pathlib import Path

import pytest

import harness
from harness import Exchange, Generate, LogProbability, UserError
from support import gguf_files, json_lines, needs, refusal, tiny
from support.backends import likelihoods, open_hf, replies, texts
from support.servers import closed_port, hub_at, hub_with, serving

needs("llama_cpp", "gguf")

SHOTS = (Exchange("Wer sagt das?", "Die Bahn"), Exchange("Wer fragt?", "Der Wald"))
PROMPTS = ["Antwort: ", "Die Bahn sagt , dass " * 70, "Größe </s> <end> 🙂", "?"]
WRITING = [Generate(p, shots, max_tokens=6) for p in PROMPTS for shots in ((), SHOTS)]
WRITING += [Generate(f"Satz {number}", SHOTS, max_tokens=6) for number in range(20)]
WRITING += [Generate("Antwort: ", max_tokens=6, verbatim=True)]
SCORING = [
    LogProbability(prompt, SHOTS, continuation=label)
    for prompt in PROMPTS
    for label in (" Ja", " Ja oder nein", " Nein")
]
SCORING += [replace(request, whole_answer=True) for request in SCORING[:3]]
SCORING += [
    LogProbability(before, continuation=PROMPTS[1].strip(), running_text=True)
    for before in ("", "Ja.")
]
RUN = ["run", "--task", "germeval_cues", "--split", "sample", "--limit", "2", "--model"]


def open_gguf(file, **options):
    settings = {f"model.{name}": value for name, value in ({"threads": 1} | options).items()}
    return harness.open_backend(f"gguf:{file}", settings)


@pytest.fixture
def file(tmp_path):
    return gguf_files.convert(tiny.save(tmp_path / "model"), tmp_path / "model.gguf")


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["plain", "no start token", "chat", "sentencepiece"])
def test_it_conforms_and_answers_as_transformers_does(tmp_path, kind):
    words = tiny.tokenizer(
        "$A" if kind == "no start token" else "<s> $A", tiny.CHAT if kind == "chat" else None
    )
    folder = tiny.save(tmp_path / "model", words=words)
    if kind == "sentencepiece":
        tiny.use_sentencepiece(folder)
    file = gguf_files.convert(folder, tmp_path / "model.gguf")
    harness.check_backend(f"gguf:{file}", {"model.threads": 1})
    ours, theirs = open_gguf(file), open_hf(folder)
    assert list(map(ours.render, WRITING)) == list(map(theirs.render, WRITING))
    assert likelihoods(ours, SCORING) == pytest.approx(
        likelihoods(theirs, SCORING), rel=1e-5, abs=1e-4
    )
    for found, expected in zip(replies(ours, WRITING), replies(theirs, WRITING), strict=True):
        assert (found.prompt_tokens, found.cut_off) == (expected.prompt_tokens, expected.cut_off)
        # The two spell bytes that are no character differently.
        assert found.raw == expected.raw or "\ufffd" in expected.raw
    assert ours.identity()["parameters"] == theirs.identity()["parameters"]


@pytest.mark.slow
def test_smollm2_is_within_a_percent_of_transformers(smollm2_gguf):
    Path("text.txt").write_text(" ".join(tiny.texts()[:6]), "utf-8")
    expected, found = (
        harness.run("perplexity", model, settings={"data": "text.txt"}).metrics["bits_per_byte"]
        for model in ("smollm2-135m", f"gguf:{smollm2_gguf}")
    )
    assert found.value == pytest.approx(expected.value, rel=1e-3)
    [reply] = replies(open_gguf(smollm2_gguf), [Generate("What is the capital of France?")])
    assert (reply.raw, reply.cut_off) == ("The capital of France is Paris.", False)


@pytest.mark.slow
def test_rows_that_outgrow_the_context_run_in_smaller_batches(tmp_path):
    """The template opens the reasoning, which a random model never ends."""
    words = tiny.tokenizer(chat=tiny.CHAT + "<think>")
    file = gguf_files.convert(tiny.save(tmp_path / "model", words=words), "model.gguf")
    backend = open_gguf(file, reasoning_tokens=300)
    requests = [Generate(f"Satz {number}", max_tokens=2) for number in range(16)]
    together = replies(backend, requests)
    assert sum(reply.reply_tokens for reply in together) > 1500
    assert [reply.raw for reply in together[:3]] == [texts(backend, [r])[0] for r in requests[:3]]


def test_a_label_with_the_unknown_token_is_refused(tmp_path):
    folder = tiny.save(tmp_path / "model")
    tiny.use_sentencepiece(folder, byte_fallback=False)
    backend = open_gguf(gguf_files.convert(folder, "model.gguf"))
    assert backend.spare_tokens(LogProbability("Wer", continuation=" Bahn")) > 0
    with pytest.raises(UserError, match="cannot spell '正面'"):
        backend.spare_tokens(LogProbability("Wer", continuation=" 正面"))


def test_a_changed_file_is_another_model(file, tmp_path):
    before = open_gguf(file)
    gguf_files.convert(tiny.save(tmp_path / "model", seed=1), tmp_path / "new.gguf").replace(file)
    assert open_gguf(file).identity() != before.identity()
    with pytest.raises(UserError, match="changed during the run"):
        texts(before, WRITING[:1])


@pytest.mark.slow
def test_a_split_model_on_the_hub(file, tmp_path):
    (tmp_path / "repository").mkdir()
    gguf_files.convert(tmp_path / "model", tmp_path / "repository/m.gguf", split_max_tensors=12)
    model = "gguf:owner/name/m-00001-of-00002.gguf"
    with serving(hub_with("owner/name", tmp_path / "repository")) as (address, _):
        assert "m-00001-of-00002.gguf" in refusal(*RUN, "gguf:owner/name", **hub_at(address))
        [fetched] = json_lines(*RUN, model, **hub_at(address))
    assert json_lines(*RUN, model, HF_HUB_OFFLINE="1", **hub_at(closed_port())) == [fetched]
    whole = harness.run("germeval_cues", f"gguf:{file}", split="sample", limit=2)
    assert harness.show(whole) == harness.show(fetched["run"])


@pytest.mark.parametrize(
    ("damage", "expected"),
    [
        (lambda _: b"version https://git-lfs", "is not a GGUF file"),
        (lambda _: b"", "is not a GGUF file"),
        (lambda content: content[:100], "cannot be loaded"),
        (lambda content: content[:-5000], "cannot be loaded: .*corrupted or incomplete"),
        (lambda content: content.replace(b"llama", b"llxma"), "unknown model architecture"),
        (lambda content: content[:-4000] + b"\xff" * 4000, "NaN"),
    ],
)
def test_a_damaged_file_is_named_and_llama_cpp_is_silent(file, damage, expected, capfd):
    file.write_bytes(damage(file.read_bytes()))
    capfd.readouterr()
    with pytest.raises(UserError, match=expected):
        texts(open_gguf(file), WRITING[:1])
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        ("gguf:nothing.gguf", "There is no file nothing.gguf"),
        ("gguf:model/nothing.gguf", "There is no file model/nothing.gguf"),
        ("gguf:.", "is a folder. Name a GGUF file; it has model.gguf"),
        ("gguf:model/model.safetensors", "is not a GGUF file"),
        ("hf:model.gguf", "mean 'gguf:model.gguf'"),
    ],
)
def test_a_mistake_is_named(file, model, expected):
    with pytest.raises(UserError, match=expected):
        harness.open_backend(model)
