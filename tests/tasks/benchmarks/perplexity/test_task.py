import hashlib
import json
import math
import unicodedata
from pathlib import Path

import pytest
import torch

import harness
from harness import UserError
from harness.data import read_documents
from harness.registry.resolve import open_tasks
from harness_tasks.benchmarks.perplexity import corpora
from support import cli, install_plugin, tiny
from support.backends import folder_of

SHORT, LONG = "Grüß Gott, wie geht's? ", "Die Bahn hat angekündigt, zwei Züge zu streichen.\n" * 4


def run(model="hf:model", **settings):
    return harness.run("perplexity", model, settings={"data": "texts"} | settings)


@pytest.fixture
def texts(tmp_path):
    Path("texts").mkdir()
    for name, text in (("short", SHORT), ("long", LONG)):
        Path(f"texts/{name}.txt").write_text(text, "utf-8")
    return tiny.save(tmp_path / "model")


@pytest.mark.slow
@pytest.mark.parametrize("name", ["gpt2", "smollm2-135m"])
def test_it_is_total_loss_over_total_size_as_transformers_computes_it(texts, name):
    model, tokenizer = tiny.load(folder_of(name))
    loss = tokens = 0
    for text in (SHORT, LONG):
        ids = torch.tensor([[tokenizer.bos_token_id, *tokenizer.encode(text)]])
        tokens += ids.shape[1] - 1
        loss += model.float()(ids, labels=ids).loss.item() * (ids.shape[1] - 1)
    size, words = len((SHORT + LONG).encode()), len((SHORT + LONG).split())
    found = {
        name: score.value for name, score in run(name, **{"model.device": "cpu"}).metrics.items()
    }
    assert found["bits_per_byte"] == pytest.approx(loss / size / math.log(2), abs=1e-4)
    assert found["token_perplexity"] == pytest.approx(math.exp(loss / tokens), rel=1e-4)
    assert found["word_perplexity"] == pytest.approx(math.exp(loss / words), rel=1e-4)
    assert found["tokens_per_word"] == tokens / words


def test_windows_with_all_the_preceding_text_add_up_to_the_whole(texts):
    whole, in_windows = run(), run(window=30, context=999)
    assert (whole.examples, whole.groups) == (2, 2)
    assert in_windows.examples > 6
    expected = pytest.approx(whole.metrics["bits_per_byte"].value, abs=1e-4)
    assert in_windows.metrics["bits_per_byte"].value == expected


@pytest.mark.slow
def test_token_perplexity_is_compared_only_under_one_tokenizer(texts, tmp_path):
    words = tiny.tokenizer()
    words.add_tokens(["Gott"])
    tiny.save(tmp_path / "other", words=words)
    assert "token_perplexity" in harness.compare(run(window=30), run(window=30, context=0)).metrics
    across = harness.compare(run(window=30), run("hf:other", window=30)).metrics
    assert list(across) == ["bits_per_byte", "word_perplexity", "tokens_per_word"]


@pytest.mark.slow
def test_several_models_and_a_sweep_print_one_comparison(tmp_path):
    models = ["--model", "upper:a", "--model", "upper:b"]
    sweep = ["--set", "window=64", "--set", "context=0", "--set", "context=64"]
    toys = install_plugin(tmp_path, "support.plugin")
    done = cli("run", "--task", "perplexity", "--split", "sample", *models, *sweep, **toys)
    [_, table] = done.stdout.split("Comparison on")
    rows = [line.split() for line in table.splitlines() if "context=" in line]
    runs, comparisons = rows[:4], rows[4:]
    assert [row[:2] for row in runs] == [[m, f"context={c}"] for c in (0, 64) for m in models[1::2]]
    assert [row[-1] for row in comparisons] == ["undecided"] * 4


def test_a_window_is_never_shortened_for_one_model(texts):
    with pytest.raises(UserError, match=r"tokens too long.*Lower window \(1024 bytes\)"):
        run(**{"model.context": 20})


def test_an_encoder_decoder_is_refused(texts, tmp_path):
    tiny.save(tmp_path / "t5", "t5")
    with pytest.raises(UserError, match="no probability for running text"):
        run("hf:t5")


@pytest.mark.parametrize(
    ("corpus", "documents"),
    {
        "news_de": 123,
        "news_fr": 123,
        "news_en": 123,
        "spoken_fr": 27,
        "germeval": 72,
        "fredsum": 29,
    }.items(),
)
def test_the_built_in_corpora(data, corpus, documents):
    examples = open_tasks("perplexity", None, {"corpus": corpus})[0].examples()
    assert len({example.group for example in examples}) == documents
    assert not set("\r\x85\x92\x9c") & set("".join(example.input.text for example in examples))


def test_the_digests_are_those_of_the_data(data):
    from harness_tasks.benchmarks.fredsum.data import FREDSUM

    assert FREDSUM.content_digest(FREDSUM.path()) == FREDSUM.digest
    for source in (corpora.NEWS_ARTICLES, *corpora.NEWS.values(), *corpora.SPOKEN):
        assert hashlib.sha256(source.path().read_bytes()).hexdigest() == source.sha256


def test_a_folder_json_lines_and_windows_line_ends_are_the_same_corpus(texts):
    lines = [{"ID": "long", "Text": LONG}, {"id": "short", "text": SHORT}, {"id": 3, "text": " "}]
    Path("a.jsonl").write_text("\n".join(map(json.dumps, lines)))
    clean = run()
    Path("texts/long.txt").write_bytes(("\ufeff" + LONG).replace("\n", "\r\n").encode())
    assert run() == clean
    assert run(data="a.jsonl").benchmark == clean.benchmark


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.txt", b" \n", "holds no text"),
        ("a.txt", b"PK\x03\x04\x00\x00", "binary file"),
        ("a.txt", "Grüße".encode("cp1252"), "not UTF-8"),
        ("a.csv", b"id,text", "is a table"),
        ("a.txt", b"x" * 101, "larger than the limit"),
        ("a.jsonl", b'{"text": "a"}\n{"body": "b"}', 'line 2: there is no "text"'),
    ],
)
def test_unusable_text_is_refused(toys, monkeypatch, name, content, message):
    monkeypatch.setattr("harness.data.documents.MAX_BYTES", 100)
    Path(name).write_bytes(content)
    with pytest.raises(UserError, match=message):
        run("upper:a", data=name)


def test_an_unknown_corpus_suggests_the_nearest():
    with pytest.raises(UserError, match="Did you mean 'news_de'"):
        open_tasks("perplexity", None, {"corpus": "news-de"})


@pytest.mark.parametrize("output", ["5", "NaN"])
def test_only_a_log_probability_can_be_scored(output):
    Path("a.txt").write_text("Guten Tag")
    Path("out.jsonl").write_text(f'{{"id": "a:0", "output": {output}}}')
    with pytest.raises(UserError, match="line 1: the output must be"):
        harness.score("perplexity", "out.jsonl", "x", settings={"data": "a.txt"})


def test_a_blank_document_is_named(texts, caplog):
    Path("texts/leer.txt").write_text(" \n")
    assert list(read_documents(Path("texts"))) == ["long", "short"]
    assert "with no text: leer." in caplog.text


def test_a_text_in_nfd_is_the_same_benchmark(texts):
    as_nfc = run()
    Path("texts/long.txt").write_text(unicodedata.normalize("NFD", LONG), "utf-8")
    as_nfd = run()
    assert (as_nfd.benchmark, as_nfd.metrics) == (as_nfc.benchmark, as_nfc.metrics)


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_words_are_counted_without_spaces_and_a_perplexity_never_overflows(texts):
    Path("zh.txt").write_text("我们去公园。" * 20, "utf-8")
    found = run(data="zh.txt", window=100, context=0).metrics
    bits = math.log2(found["word_perplexity"].value) * 3 * 20
    assert bits == pytest.approx(found["bits_per_byte"].value * 18 * 20)
    Path("genes.txt").write_text("ACGT" * 100, "utf-8")
    assert "word_perplexity" not in run(data="genes.txt", window=100, context=0).metrics
