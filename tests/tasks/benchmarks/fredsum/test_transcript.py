import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness import Generate, Toolkit, UserError
from harness_tasks.benchmarks.fredsum import fitting
from harness_tasks.benchmarks.fredsum.evidence import Evidence
from harness_tasks.benchmarks.fredsum.transcript import Sentence, parse, render, render_all

DEBATE = parse("A B : Un. Deux ? M. Trois dit : non.\r\n\n P1: Quatre.\nCinq, dit-il : six.")


def test_turns_speakers_and_sentences():
    assert [(s.speaker, s.text) for s in DEBATE] == [
        ("A B", "Un."),
        ("A B", "Deux ?"),
        ("A B", "M. Trois dit : non."),
        ("P1", "Quatre."),
        ("", "Cinq, dit-il : six."),
    ]
    assert render(DEBATE, [3, 2, 0]) == "A B : Un. […] M. Trois dit : non.\nP1 : Quatre."


def test_misread_characters_are_repaired_and_break_no_line():
    transcript = parse("A : C\x92est l’\x92\x9cuvre\x85 d\x92'un c\x9cur")
    assert render_all(transcript) == "A : C’est l’œuvre… d’un cœur"


@given(st.lists(st.sampled_from(["mot", "Fin.", "Oui !", "…", "\n", "» ", "a" * 5 + " b" * 90])))
def test_parsing_loses_no_word(pieces):
    text = " ".join(pieces)
    sentences = parse(text)
    assert render_all(sentences).split() == text.split()
    assert all(len(sentence.text.split()) <= 80 for sentence in sentences)


def slot(budget):
    return fitting.Slot(Generate, Toolkit(lambda text: len(text.split()), lambda _: 99, {}), budget)


@given(st.lists(st.integers(1, 6), min_size=1, max_size=8), st.integers(3, 12))
def test_chunks_hold_everything_and_cut_only_turns_that_are_too_long(lengths, budget):
    transcript = [
        Sentence(t, "A", f"{t}.{n}") for t, size in enumerate(lengths) for n in range(size)
    ]
    chunks = [chunk.split() for chunk in fitting.chunks(transcript, slot(budget))]
    assert all(len(chunk) <= budget and chunk[0] == "A" for chunk in chunks)
    assert [word for chunk in chunks for word in chunk if "." in word] == [
        s.text for s in transcript
    ]
    for turn, size in enumerate(lengths):
        pieces = sum(any(word.startswith(f"{turn}.") for word in chunk) for chunk in chunks)
        assert pieces == 1 or size + 2 > budget


def test_the_best_that_fit_come_back_in_their_order():
    assert fitting.best_that_fit(DEBATE, [3, 0, 2, 1], slot(8)) == [0, 3]
    assert fitting.best_that_fit(DEBATE, [2, 3], slot(4)) == [3]
    with pytest.raises(UserError, match="has 2 tokens left"):
        fitting.best_that_fit(DEBATE, [2, 3], slot(2))


def test_evidence_is_found_though_it_is_not_quoted_to_the_letter():
    transcript = parse(
        "A : Bonjour à tous. Je baisserai la TVA sur l'énergie. C'est promis. Merci."
    )
    quotes = {
        "A veut baisser la TVA.": ["je baisserais la tva sur l’énergie, c'est promis"],
        "A salue.": ["Bonjour à tous.", "Ceci ne fut jamais dit."],
    }
    evidence = Evidence(transcript, quotes)
    assert evidence.supporting(["A veut baisser la TVA."]) == [1, 2]
    assert evidence.supporting(["A salue. A part."]) == [0]
    assert evidence.supporting(["", "Autre chose."]) == []


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Anne :\n\nOui.\nPaul :\nNon.", [("Anne", "Oui."), ("Paul", "Non.")]),
        ("Anne :\nPaul : Non.\nVoici :", [("", "Anne :"), ("Paul", "Non."), ("", "Voici :")]),
        ("M. Dupont : Oui.", [("M. Dupont", "Oui.")]),
        ("Il est 10:30", [("", "Il est 10:30")]),
        ("00:01:05 Anne : Oui.", [("00:01:05 Anne", "Oui.")]),
    ],
)
def test_speakers_as_users_write_them(text, expected):
    assert [(sentence.speaker, sentence.text) for sentence in parse(text)] == expected
