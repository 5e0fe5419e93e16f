from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

import harness
from harness_tasks.benchmarks.dialogue import metric
from harness_tasks.benchmarks.dialogue.questions import QUESTIONS
from harness_tasks.benchmarks.perplexity.corpora import CORPORA

NAMES, DASHES = "[Awa:] Ça va ?\n[Paul:] Oui, et", "- Ça va ?\n- Oui, et"


@pytest.mark.slow
def test_the_openings_and_the_questions(toys):
    run = harness.run("dialogue_fr", r"always: toi, tu vas bien ce matin ?\n- Oui.\n- Tant mieux.")
    results = harness.show(run)
    assert len({result.input for result in results}) == run.groups == 80
    cells = Counter((result.id.partition("-")[0], result.gold) for result in results)
    assert (len(cells), set(cells.values())) == (6, {13, 14})
    assert all(result.requests[0].prompt == result.input for result in results)
    values = {name: score.value for name, score in run.metrics.items()}
    assert values == {"french_share": 1, "turn_taking": 26 / 53, "repetition": 0}
    assert Counter(q.category for q in QUESTIONS) == {
        "Interaction": 4,
        "Fluency": 5,
        "Relevance": 4,
    }
    assert len({question.id for question in QUESTIONS}) == 13


def test_saying_nothing_wins_nothing(toys):
    run = harness.run("dialogue_fr", "always: ", split="sample", settings={"instruct": True})
    assert [score.value for score in run.metrics.values()] == [0, 0, 1]
    assert harness.show(run)[0].requests[0].prompt.startswith("Voici le début")


@pytest.mark.parametrize(
    ("opening", "text", "expected"),
    [
        (NAMES, " toi ?\n[Awa:] Bien.\n[Paul:] Super.", True),
        (NAMES, " toi ? [Awa:] Bien. [Léa:] Moi aussi.", True),
        (NAMES, " toi ?\n[Paul:] Bien.\n[Awa:] Super.", False),
        (NAMES, " toi ?\n[Awa:] Bien.\n[Paul:]", False),
        (NAMES, " toi ?\n- Bien.\n- Super.", False),
        (DASHES, "\n– Bien.\n– Super.", True),
        (DASHES, " - enfin - peut-être.\n- Bien.", False),
    ],
)
def test_turn_taking(opening, text, expected):
    assert metric.takes_turns(opening, text, "names" if opening == NAMES else "dashes") == expected


@given(st.text(), st.integers(2, 9))
def test_repeating_a_text_never_lowers_its_repetition(text, times):
    assert 0 <= metric.repetition(text) <= metric.repetition(f"{text} " * times) <= 1


def test_repetition_counts_phrases():
    assert metric.repetition("Il a dit que, il a dit que") == pytest.approx(1 / 5)


@pytest.mark.slow
def test_french_is_told_from_other_languages_in_real_text(data):
    identifier = metric.language_identifier()

    def share(corpus, then=""):
        words = " ".join(CORPORA[corpus].read().values()).split()
        texts = [" ".join(words[at : at + 60]) + then for at in range(0, 6000, 60)]
        return sum(metric.stays_in_french(text, identifier) for text in texts) / len(texts)

    assert min(share("spoken_fr"), share("news_fr")) >= 0.97
    assert share("news_en") == share("news_de") == 0
    assert share("spoken_fr", then=" I am sorry, but I cannot help you with that." * 4) == 0
