import random
from collections import Counter
from itertools import pairwise
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import harness
from harness.registry import read_transcripts
from harness.tasks.contamination import ContaminationIndex
from harness_plugins.recipes.training.pretrain.augmentation import Line, augmented
from harness_plugins.recipes.training.pretrain.chunking import Chunker
from harness_plugins.recipes.training.pretrain.names import FIRST_NAMES
from harness_plugins.recipes.training.pretrain.recipe import Pretrain
from harness_plugins.recipes.training.pretrain.turns import Turn, normalised
from harness_tasks.benchmarks.fredsum.data import Debates
from harness_tasks.benchmarks.perplexity.corpora import CORPORA
from support.training import adapt, prepared, save_model

SAMPLE = Debates("sample").folder / "transcript"
FIRST, SECOND = "Bonjour, il est 10:30. Il a dit : viens !", "C'est-à-dire 2,5 heures ?"


def turns_of(text):
    return normalised(text, random.Random(0), Counter())


@pytest.mark.parametrize(
    "text",
    [
        f"[Anne:] {FIRST}\n[M. Dupont:] {SECOND}",
        f"[Anne]: {FIRST}\r\n\r\n[M. Dupont] : {SECOND}\r\n",
        f"Entretien du 3 mai\n\nAnne\xa0: {FIRST}\nM. Dupont:{SECOND}",
        f"**Anne:** {FIRST}\n<b>M. Dupont</b>&nbsp;: {SECOND}",
        f"Anne :\n{FIRST}\n\nM. Dupont :\n{SECOND}",
        f"[00:00:03] Anne: {FIRST}\n00:01:10 M. Dupont: {SECOND}",
        f"Anne : Bonjour, il est 10:30.\nIl a dit : viens !\nM. Dupont : {SECOND}",
        "Anne : Bonjour [toux], il est 10:30.\nM. Dupont : (Rires) ...\n"
        f"ANNE : Il a dit : <bruit> viens !\nM. Dupont : {SECOND}",
    ],
)
def test_transcripts_as_people_write_them(text):
    assert turns_of(text) == [Turn("Anne", FIRST), Turn("M. Dupont", SECOND)]


@pytest.mark.parametrize(
    "labels", [("-", "–"), ("L2 :", "L1 :"), ("[speaker007:]", "[SPEAKER_01:]")]
)
def test_dashes_and_codes_are_numbered(labels):
    turns = turns_of(f"{labels[0]} {FIRST}\n{labels[1]} {SECOND}")
    assert turns == [Turn("Intervenant 1", FIRST), Turn("Intervenant 2", SECOND)]


def test_personal_information_becomes_a_first_name():
    [turn] = turns_of("Anne : [PII] voit [NOM_1] et <Prénom> voit [nom_1]")
    names = turn.text.split()[::2]
    assert set(names) <= set(FIRST_NAMES)
    assert names[1] == names[3]


@given(st.text("ab :[]<>()-.1\n", max_size=60))
def test_any_text_gives_alternating_turns_with_letters(text):
    turns = turns_of(text)
    assert all(any(map(str.isalpha, turn.text)) and "\n" not in turn.text for turn in turns)
    assert all(a.speaker != b.speaker for a, b in pairwise(turns))


def test_the_nine_versions():
    turns = [Turn("Hollande", FIRST), Turn("Royal", SECOND)]
    versions = list(augmented(turns, random.Random(0)))
    labels = [[line.label for line in lines] for lines in versions[::3]]
    assert (labels[0], labels[2]) == (["[Intervenant 1:]", "[Intervenant 2:]"], ["-", "-"])
    assert len({label[1:-2] for label in labels[1]} & set(FIRST_NAMES)) == 2
    assert len(set(map(tuple, versions))) == 9
    assert [line.text for line in versions[0]] == [FIRST, SECOND]
    assert versions[1][0].text in (FIRST.lower(), "Bonjour il est 10:30 Il a dit viens")
    assert versions[2][1].text == "c'est-à-dire 2,5 heures"
    assert len(list(augmented([*turns, Turn("Zoé", "Oui.")], random.Random(0)))) == 6


@given(
    st.lists(st.lists(st.text("xyz", min_size=1, max_size=50), min_size=1, max_size=9)),
    st.integers(12, 90),
)
def test_pieces_fit_start_with_a_label_and_lose_nothing(turns, limit):
    lines = [Line(f"[{number}:]", " ".join(words)) for number, words in enumerate(turns)]
    pieces = list(Chunker(len, limit).pieces(lines))
    assert all(len(piece) <= limit for piece in pieces)
    parts = [line.partition(" ") for piece in pieces for line in piece.split("\n")]
    for line in lines:
        said = [text for label, _, text in parts if label == line.label]
        assert "".join(said).replace(" ", "") == line.text.replace(" ", "")
        assert len(said) == 1 or len(f"{line.label} {line.text}") >= limit


def test_weights_are_shares_of_the_tokens(monkeypatch):
    Path("long.txt").write_text(f"A : {FIRST}\nB : {SECOND}\n" * 40, "utf-8")
    Path("short.txt").write_text("A : xxx\nB : xxx".replace("xxx", "oui oui"), "utf-8")
    tokens = Counter()

    def count(recipe, *folders):
        [plan] = recipe.plans
        for row in (plan.rows[index] for batch in plan.batches for index in batch):
            tokens["oui" in recipe.trainable.tokens.decode(row.answer)] += len(row)
        raise StopIteration

    monkeypatch.setattr(Pretrain, "make", count)
    weights = {"corpora.long.txt": 3, "corpora.short.txt": 1, "piece_tokens": 128}
    with pytest.raises(StopIteration):
        adapt("perplexity", save_model(), recipe="pretrain", steps=2000, **weights)
    assert tokens[True] / tokens.total() == pytest.approx(0.25, abs=0.02)


def test_held_out_text_is_only_normalised():
    rows = prepared("dialogue_fr", save_model(), "pretrain", "sample")
    [held_out] = [row["text"] for row in rows if row["held_out"]]
    normal = [turns_of(path.read_text("utf-8")) for path in SAMPLE.iterdir()]
    assert held_out in ["\n".join(f"[{who}:] {text}" for who, text in turns) for turns in normal]
    assert 5 * 6 <= len(rows) - 1 <= 5 * 9


@pytest.mark.slow
def test_it_learns_the_language_and_is_not_ranked_on_its_own_text(one_pass):
    model = save_model()
    adapt(
        "dialogue_fr",
        model,
        "new",
        "pretrain",
        "sample",
        steps=10,
        learning_rate=0.01,
        piece_tokens=64,
    )
    Path("other.txt").write_text(f"Anne : {FIRST}\nPaul : {SECOND}", "utf-8")
    before, after = harness.run_all(["perplexity"], [model, "new"], settings={"data": "other.txt"})
    assert after.ranked
    assert after.metrics["bits_per_byte"].value < before.metrics["bits_per_byte"].value

    seen = min(SAMPLE.iterdir()).read_text("utf-8")
    Path("seen.txt").write_text(seen.upper().replace(",", ""), "utf-8")
    adapt("perplexity", "new", "again", "pretrain", data="other.txt")
    for system in ("new", "again"):
        run = harness.run("perplexity", system, settings={"data": "seen.txt"})
        assert (run.unranked, run.counts["documents_trained_on"]) == (("overlap",), 1)


@pytest.mark.slow
def test_only_documents_that_were_trained_on_overlap(data):
    tested = {
        name: text
        for corpus in ("fredsum", "spoken_fr", "news_fr")
        for name, text in CORPORA[corpus].read().items()
    }

    def overlapping(corpus):
        texts = [transcript.input for transcript in read_transcripts(corpus)]
        spoken = ["\n".join(turn.text for turn in turns_of(text)) for text in texts]
        seen = ContaminationIndex.of(texts + spoken, None, [])
        return [name for name, text in tested.items() if seen.overlaps(text)]

    assert overlapping("spoken_fr") == list(CORPORA["spoken_fr"].read())
    # This test part repeats a passage of the training part before it.
    assert overlapping("fredsum") == ["Primaire_LR_1--Partie_4_L_Environnement"]


def test_bad_corpora_are_refused():
    model = save_model()
    Path("noise.txt").write_text("A : [bruit]\nB : ...")
    for settings, message in [
        ({}, "has no transcripts"),
        ({"corpora.fredsun": 1}, "Did you mean 'fredsum'"),
        ({"corpora.noise.txt": 1}, "holds no speech"),
        ({"corpora.noise.txt": 0}, "greater than 0"),
    ]:
        with pytest.raises(harness.UserError, match=message):
            adapt("perplexity", model, recipe="pretrain", **settings)
