from types import SimpleNamespace

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from rouge_score.rouge_scorer import RougeScorer
from sklearn.metrics import accuracy_score, f1_score

from harness import split_words
from harness_plugins.metrics.rouge import KINDS
from support.metrics import scores


@pytest.mark.parametrize(
    ("output", "reference", "expected"),
    [
        ("schön", "schon", 0),
        ("à", "à", 1),
        ("e\u0301le\u0300ves", "ÉLÈVES", 1),
        ("l ves", "élèves", 0),
        ("l'État, 2022 !", "l’état_2022", 1),
        ("", "rien", 0),
        ("?", "?", 1),
        ("👍", "👎", 0),
        (" ", " ", 0),
    ],
)
def test_rouge_keeps_letters_whole(output, reference, expected):
    found = scores("rouge", [(output, reference)])
    assert found["rouge1"] == found["rougeL"] == expected


texts = st.lists(st.sampled_from(["à", "a", "été", "Été", "straße", "7", ",", "\n"])).map(" ".join)


@given(texts, st.lists(texts, min_size=1, max_size=3))
def test_rouge_is_that_of_rouge_score_with_our_tokenizer(output, references):
    assume(len(split_words(output)) > 1)
    scorer = RougeScorer(KINDS, tokenizer=SimpleNamespace(tokenize=split_words))
    expected = {kind: s.fmeasure for kind, s in scorer.score_multi(references, output).items()}
    assert scores("rouge", [(output, references)]) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("output", "references", "expected"),
    [
        (" Ko\u0308ln\n", ["Bonn", "Köln"], 1),
        ("köln", ["Köln"], 0),
        ("Köln.", ["Köln"], 0),
        ("7", ["007"], 0),
        ("l’été", ["l'été"], 1),
        ("10\u202f000 €", ["10 000\u00a0€"], 1),
        ("1", ["1.0"], 1),
        ("-3,00", ["-3"], 1),
        ("1", ["1.000"], 0),
        ("1.1", ["1.10"], 0),
        ("7", ["007.0"], 0),
        ("102", ["10²"], 0),
        (" ", [""], 0),
    ],
)
def test_exact_match(output, references, expected):
    assert scores("exact_match", [(output, references)]) == {"exact_match": expected}


labels = st.sampled_from(["a", "b:c", "é", "right"])


@pytest.mark.slow
@given(st.lists(st.tuples(labels | st.just(""), labels), min_size=1, max_size=12))
def test_classification_is_that_of_scikit_learn(pairs):
    predicted, gold = zip(*pairs, strict=True)
    real = sorted({*predicted, *gold} - {""})
    expected = {"accuracy": accuracy_score(gold, predicted)} | {
        f"{kind}_f1": f1_score(gold, predicted, labels=real, average=kind, zero_division=0)
        for kind in ("macro", "weighted")
    }
    assert scores("classification", pairs) == pytest.approx(expected)
