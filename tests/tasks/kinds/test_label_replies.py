"""Labels from a model that writes them."""

import json
import unicodedata
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import harness
from harness import UserError
from harness_tasks.kinds.replies import LabelReader
from support import labelled, planted

MOOD = {"pos": "positiv", "neg": "negativ"}
LETTERS = {letter: letter for letter in "ABCD"}
STARS = {str(stars): str(stars) for stars in range(1, 6)}
ODD = {"top": "sehr gut", "pos": "gut", "neg": "mäßig", "c": "C", "sharp": "C#", "a": "(a)"}


def read(reply, labels, language="und"):
    return LabelReader(labels, language, "\nUrteil:").read(reply)


@pytest.mark.parametrize(
    ("reply", "labels", "label"),
    [
        ("**Gut**.", ODD, "pos"),
        ("Sehr\ngut", ODD, "top"),
        ("MÄSSIG", ODD, "neg"),
        ("ma\u0308ßig!", ODD, "neg"),
        ("NEG.", ODD, "neg"),
        ("c#", ODD, "sharp"),
        ("*(a)*", ODD, "a"),
        ("__B__", LETTERS, "B"),
        ("« b »", LETTERS, "B"),
        ("「B」。", LETTERS, "B"),
        ("答案：B", LETTERS, "B"),
        ("A) falsch … Antwort: C", LETTERS, "C"),
        ("A) falsch\nB) falsch\n\n**Réponse finale :** C\n---", LETTERS, "C"),
        ("Also $\\boxed{\\text{D}}$.", LETTERS, "D"),
        ("Ich denke nach. <answer>D</answer>", LETTERS, "D"),
        ("Final answer: \\(B\\)", LETTERS, "B"),
        ("B\n\nErklärung: Das ist a priori so.", LETTERS, "B"),
        ("Urteil: B\nSicherheit: hoch", LETTERS, "B"),
        ("Erst positiv, dann nicht mehr.\nMein Urteil: negativ", MOOD, "neg"),
        ("Das Essen war kalt.\nNegativ", MOOD, "neg"),
        ("Alles stimmt.\nFazit: sehr gut", {"top": "sehr gut", "pos": "gut"}, "top"),
        ('{"label": "positiv", "confidence": 1}', MOOD, "pos"),
        ("<label>negativ</label>", MOOD, "neg"),
        ("- negativ", MOOD, "neg"),
        ("Negativ\n\nDas Essen war kalt.", MOOD, "neg"),
        ('{"kategorie":"K\\u00fcndigung"}', {"k": "Kündigung", "r": "Rechnung"}, "k"),
        ('```json\n{"grund": "gar nicht positiv", "l": "negativ", "p": 0.9}\n```', MOOD, "neg"),
        ('{"sterne": 5}', STARS, "5"),
        ('{"wahr": true}', {"ja": "true", "nein": "false"}, "ja"),
        ("-1", {"neg": "-1", "pos": "1"}, "neg"),
        ("1", {"0": "1", "1": "2"}, "0"),
        ("असत्य।", {"t": "सत्य", "f": "असत्य"}, "f"),
    ],
)  # fmt: skip
def test_a_reply_that_plainly_is_a_label(reply, labels, label):
    assert read(reply, labels) == label


@pytest.mark.parametrize(
    ("reply", "labels"),
    [
        ("", MOOD),
        ("nicht **positiv**", MOOD),
        ("~~positiv~~", MOOD),
        ("<del>positiv</del>", MOOD),
        ("positiv?", MOOD),
        ("No es positivo.", {"pos": "positivo", "neg": "negativo"}),
        ("Positiv? Nein, eher negativ.", MOOD),
        ("Positiv\nNein, doch eher negativ.", MOOD),
        ("- positiv: nein\n- negativ: ja", MOOD),
        ("- positiv\n- negativ", MOOD),
        ("Richtig: B\nFalsch: C", LETTERS),
        ("Richtig ist B.\nFalsch: A", LETTERS),
        ("Ich gebe 2 Sterne.\nMaximum: 5", STARS),
        ("Insgesamt enttäuschend.\n\n- Essen: kalt\n- Lage: positiv", MOOD),
        ("Service: positiv\nGesamt: eher schlecht", MOOD),
        ("Negativ (nicht: positiv)", MOOD),
        ("nicht\npositiv", MOOD),
        ("[ ] positiv", MOOD),
        ('{"rating": 4.5, "max": 5}', STARS),
        ("Richtig: B, falsch: C", LETTERS),
        ('{"positiv": false}', MOOD),
        ('{"label": "positiv", "trifft zu": false}', MOOD),
        ('{"label": "gemischt", "sonst": "positiv"}', MOOD),
        ('["positiv", "negativ"]', MOOD),
        ("असत्य", {"t": "सत्य", "f": "झूठ"}),
        ("不好", {"pos": "好", "neg": "差"}),
        ("Das weiß ich nicht, z. B. fehlt der Kontext.", LETTERS),
        ("C'est la réponse B.", LETTERS),
        ("1. Die Bewertung verdient 5 Sterne", STARS),
        ("Es steht 3:1", STARS),
        ("-1", STARS),
        ("1", {"0": "negativ", "1": "positiv"}),
        ("[" * 100_000, MOOD),
    ],
    ids=lambda value: str(value)[:30],
)
def test_anything_else_is_not_guessed(reply, labels):
    assert read(reply, labels) == ""


def test_case_is_folded_by_the_language():
    labels = {"warm": "ılık", "marrow": "ilik"}
    assert [read(reply, labels, "tr") for reply in ("ILIK", "İLİK")] == ["warm", "marrow"]


WORD = st.text(st.characters(categories=["Ll", "Lo"]), min_size=1, max_size=6)


@given(WORD, WORD, st.sampled_from(["{}", "**{}**", "„{}“.", "x: {}", '{{"x": "{}"}}']))
def test_in_any_script_a_label_is_read_alone_and_never_after_a_word(label, other, form):
    labels = {"1": label, "2": "0"}
    assert read(unicodedata.normalize("NFD", form.format(label)), labels) == "1"
    if harness.split_words(other):
        assert read(form.format(f"{other} {label}"), labels) == ""


def write_task(labels, golds, extra=""):
    rows = [(f"Text {at}", gold) for at, gold in enumerate(golds)]
    return labelled.write_task(labels, rows, extra=extra, prompt="{text}\\nAntwort:")


@pytest.fixture
def replies(monkeypatch):
    """The model `planted:talker` gives the first reply, and the second if it is asked again."""
    harness.plugins().register(planted)
    planted.asked.clear()
    given = []
    monkeypatch.setattr(planted, "talker", lambda r: given[len(r.history)], raising=False)
    yield given
    harness.plugins().unregister(planted)


@pytest.mark.parametrize(
    ("first", "labels", "label"),
    [
        ("C'est la réponse B.", LETTERS, "B"),
        ("答案是B", LETTERS, "B"),
        ("eine positive Stimmung", MOOD, "pos"),
        ("1. Die Bewertung verdient 5 Sterne", STARS, "5"),
    ],
)
def test_a_sentence_is_followed_by_a_question_for_the_label_alone(replies, first, labels, label):
    replies += [first, labels[label]]
    run = harness.run(write_task(labels, [label]), "planted:talker")
    assert (run.metrics["accuracy"].value, run.counts["asked_again"]) == (1, 1)
    asked, again = planted.asked
    assert asked.choices == again.choices == tuple(labels.values())
    assert again.history == ((asked.prompt, first),)
    assert again.prompt.endswith(f"{', '.join(labels.values())}\nAntwort:")


def test_what_is_still_unclear_is_unparsed_and_a_plain_label_is_asked_once(replies):
    replies += ["Das weiß ich nicht, z. B. fehlt der Kontext.", "Wie gesagt, z. B."]
    run = harness.run(write_task(LETTERS, "B"), "planted:talker")
    assert (run.metrics["accuracy"].value, run.counts["unparsed"]) == (0, 1)
    replies[0] = "B"
    run = harness.run("task.toml", "planted:talker", settings={"max_tokens": 9})
    assert (run.metrics["accuracy"].value, len(planted.asked)) == (1, 3)


def test_a_base_models_made_up_example_is_not_its_answer(replies, monkeypatch):
    monkeypatch.setattr(planted.Planted, "uses_chat", lambda *_: False)
    replies += [" eher mau\n\nText 9\nAntwort: positiv", "negativ"]
    assert harness.run(write_task(MOOD, ["neg"]), "planted:talker").metrics["accuracy"].value == 1


def score(task, outputs):
    lines = (json.dumps({"id": id, "output": output}) for id, output in enumerate(outputs, 1))
    Path("out.jsonl").write_text("\n".join(lines))
    return harness.score(task, "out.jsonl", "theirs")


SHIFTED = {str(key): str(key + 1) for key in range(5)}


@pytest.mark.parametrize("golds", ["01234", "12345"])
@pytest.mark.parametrize("outputs", ["01234", "12345", [1, 2, 3, 4, 5]])
def test_a_column_is_all_keys_or_all_words(golds, outputs):
    assert score(write_task(SHIFTED, golds), outputs).metrics["accuracy"].value == 1


@pytest.mark.parametrize("outputs", ["01235", "12344"])
def test_a_column_that_could_be_either_is_refused(outputs):
    with pytest.raises(UserError, match=r"out\.jsonl: '1' is one label's key and another's words"):
        score(write_task(SHIFTED, "01234"), outputs)
    with pytest.raises(UserError, match=r"test\.csv: '1' is one label's key"):
        score(write_task(SHIFTED, outputs), "01234")


def test_outputs_made_elsewhere_are_read_and_counted_as_replies_are():
    task = write_task({"j": "ja", "n": "nein"}, "nnjjj")
    run = score(task, ["Nein.", "n", "**Ja**", "Eher ja, oder?", None])
    assert run.metrics["accuracy"].value == 3 / 5
    assert (run.counts["unparsed"], run.counts["empty"]) == (1, 1)


def test_reasoning_is_taken_off_outputs_and_an_exported_folder_is_read():
    task = write_task(MOOD, ["pos"])
    run = score(task, ["<think>negativ?</think>positiv"])
    harness.export(run, "out")
    assert harness.score(task, "out", "again").metrics["accuracy"].value == 1


def test_a_spreadsheets_whole_numbers_are_labels():
    task = write_task(STARS, ["1.0", "2", "3"])
    assert score(task, [1, 2.0, "3,0"]).metrics["accuracy"].value == 1
    assert score(task, [1, "02", "3.5"]).counts["unparsed"] == 2


def test_a_column_as_a_labels_words_is_refused():
    with pytest.raises(UserError, match=r"'\{A\}' looks like a column"):
        score(write_task({"A": "{A}", "B": "{B}"}, "AB"), "AB")
