import json

import bert_score
import pytest
from cachetools import LRUCache

import harness
from harness import UserError
from harness_plugins.backends.hf import embeddings
from harness_tasks.benchmarks.fredsum.data import Debates
from support import tiny
from support.backends import hub_id
from support.metrics import open_metric, scores


@pytest.fixture(scope="module")
def real():
    hub_id("mbert")
    return open_metric("bertscore", {})


@pytest.fixture
def small(tiny_bertscore):
    embeddings.shared_embedder.cache_clear()
    return open_metric("bertscore", tiny_bertscore, "bertscore.")


@pytest.mark.slow
def test_known_pairs_get_their_known_scores(real, cases):
    for case in json.loads((cases / "bertscore.json").read_bytes())["cases"]:
        found = real.similarity([case["candidate"]], [case["reference"]])
        assert [side.item() for side in found] == pytest.approx(
            [case["P"], case["R"], case["F1"]], abs=1e-4
        )


@pytest.mark.slow
def test_the_best_of_several_references_is_that_of_the_package(real):
    summaries = [texts[0] for texts in Debates("sample").summaries().values()]
    outputs, references = [summaries[0], "Oui."], [summaries[1:4], summaries[3:]]
    *_, expected = bert_score.score(outputs, references, model_type=hub_id("mbert"), num_layers=9)
    found = scores(real, list(zip(outputs, references, strict=True)))
    assert found["bertscore_f1"] == pytest.approx(expected.mean().item(), abs=1e-5)


@pytest.mark.slow
def test_long_texts_that_differ_only_after_token_600_differ(real):
    start = "Le candidat propose de baisser les impôts des ménages. " * 55
    text, other = start + "Il pleut à Brest.", start + "La ministre défend son budget."
    found = real.similarity([text], [text, other]).f1[0]
    assert found[0] == pytest.approx(1, abs=1e-5)
    assert found[1] < 0.999


@pytest.mark.parametrize("blank", ["", " \n"])
def test_an_empty_text_scores_zero(small, blank):
    assert scores(small, [(blank, "oui"), ("oui", blank), (blank, blank)]) == {"bertscore_f1": 0}


def test_any_text_can_be_scored(small):
    text = "\ud800 \x00 </s>"
    assert scores(small, [(text, text)])["bertscore_f1"] == pytest.approx(1, abs=1e-5)


def test_each_text_is_embedded_once_and_scores_alike_in_any_company(small, monkeypatch):
    embedded, vectors = [], embeddings.Embedder._vectors
    monkeypatch.setattr(
        embeddings.Embedder, "_vectors", lambda e, rows: embedded.extend(rows) or vectors(e, rows)
    )
    texts = ["oui", "Die Bahn sagt nein", "non"]
    together = small.similarity(texts, texts).f1
    scores(small, [("oui", texts)] * 50)
    assert len(embedded) == 3
    monkeypatch.setattr(small._embedder, "_cache", LRUCache(maxsize=0))
    assert small.similarity(texts[1:2], texts[2:]).f1.item() == pytest.approx(
        together[1, 2], abs=1e-5
    )
    assert len(embedded) == 5


def test_vectors_outlive_a_run_and_scores_outlive_the_process(small, tiny_bertscore, monkeypatch):
    def again():
        return open_metric("bertscore", tiny_bertscore, "bertscore.")

    pairs = [("oui", ["non", "Die Bahn"])]
    expected = scores(small, pairs), small.similarity(["oui"], ["non"]).f1.item()
    small._embedder._model = None
    assert scores(again(), [("non", "oui")])["bertscore_f1"] == pytest.approx(expected[1])
    embeddings.shared_embedder.cache_clear()
    monkeypatch.setattr(embeddings, "from_checkpoint", None)
    assert (scores(again(), pairs), again().similarity(["oui"], ["non"]).f1.item()) == expected
    embeddings.shared_embedder.cache_clear()


def test_the_model_and_its_layer_are_part_of_the_benchmark(toys, tmp_path):
    def run(settings):
        return harness.run("fredsum_summary", "always:oui", split="sample", settings=settings)

    settings = tiny.save_encoder(tmp_path / "encoder")
    runs = [run(settings), run(settings | {"bertscore.layer": 1})]
    runs.append(run(tiny.save_encoder(tmp_path / "encoder", seed=1)))
    assert len({found.benchmark for found in runs}) == 3
    with pytest.raises(UserError, match="differ in scoring"):
        harness.compare(*runs[:2])
    with pytest.raises(UserError, match="has 2 layers"):
        run(settings | {"bertscore.layer": 9})
    with pytest.raises(UserError, match=r"Did you mean 'bertscore\.layer'"):
        run({"bertscore.layers": 9})
