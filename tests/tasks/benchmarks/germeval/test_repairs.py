import unicodedata
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness_tasks.benchmarks.germeval.annotations import ROLES, Position, Sentence
from harness_tasks.benchmarks.germeval.answers import read_cues, read_roles, write_cues, write_roles
from harness_tasks.benchmarks.germeval.passage import Passage
from harness_tasks.benchmarks.germeval.repairs import locate_cues, locate_roles
from harness_tasks.benchmarks.germeval.wording import WORDINGS


def passage(tokens):
    return Passage(Sentence("s", 0, {0: tuple(tokens)}))


def span(indices):
    return frozenset(Position(0, index) for index in indices)


def indices(positions):
    return sorted(position.token for position in positions)


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        ("[sagt], [Frage, stellen]", [["sagt"], ["Frage", "stellen"]]),
        ("The cues are:\n- [Frage stellen]\n- [1,5,sagt]", [["Frage", "stellen"], ["1,5", "sagt"]]),
        ("[sagt], [Fra", [["sagt"]]),
        ("#UNK#", []),
        ("[#unk#]", []),
        ("[]", []),
        ("Das weiß ich nicht.", None),
    ],
)
def test_reading_cues(answer, expected):
    assert read_cues(answer) == expected


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        (
            "Source: Ich\nMessage: a : b\nAddressee: #UNK#",
            {"Source": ["Ich"], "Message": ["a", ":", "b"], "Addr": []},
        ),
        ("Sure:\n\n1. **quelle:** Ich\r\n- **PTC**: vor", {"Source": ["Ich"], "PTC": ["vor"]}),
        ("Source: Ich\nSource: Du", {"Source": ["Ich"]}),
        ("#UNK#", {}),
        ("Ich sage es.", None),
    ],
)
def test_reading_roles(answer, expected):
    assert read_roles(answer) == expected


@pytest.mark.parametrize(
    ("text", "answer", "expected", "counted"),
    [
        ("Er sagt es", "[meint]", [], {"words_dropped": 1}),
        ("Er sagte es", "[sagt]", [[1]], {"words_corrected": 1}),
        ("Tagt er Sagt", "[sagt]", [[2]], {"words_corrected": 1}),
        ("Er erklärt es", unicodedata.normalize("NFD", "[erklärt]"), [[1]], {}),
        ("Frage stellen", "[Frage], [stellen], [Frage, stellen]", [[0, 1]], {"cues_merged": 2}),
        ("Er sagt und sie sagt", "[sagt], [sagt]", [[1], [4]], {"words_ambiguous": 2}),
        ("stellen wir uns die Frage stellen", "[Frage, stellen]", [[4, 5]], {"words_ambiguous": 1}),
    ],
)
def test_locating_cues(text, answer, expected, counted):
    counts = Counter()
    cues = locate_cues(read_cues(answer), passage(text.split()), counts)
    assert (list(map(indices, cues)), +counts) == (expected, counted)


@pytest.mark.parametrize(
    ("text", "cue", "message", "expected", "counted"),
    [
        ("die Frau sagt , die Bahn kommt", [2], "die Bahn", [4, 5], {"words_ambiguous": 1}),
        ("das ist alt , das sagt er", [5], "das", [4], {"words_ambiguous": 1}),
        ("Er sagt : ja , „ gut “ .", [1], "ja gut", [3, 4, 5, 6], {"punctuation_joined": 2}),
        ("ja , sagt er , gut", [2], "ja gut", [0, 5], {}),
        ("Er sagt „ ja , Dr. Ott “", [1], "„ja, Dr. Ott“", [2, 3, 4, 5, 6, 7], {}),
        ("Er sagt a und b", [1], "; b", [4], {"words_dropped": 1}),
        ("Er sagt ja", [1], "ja ja", [2], {"words_dropped": 1}),
        ("Er sagt Folgendes :", [1], "Folgendes .", [2, 3], {}),
        ("Er sagt es doch", [1], "Er sagt es doch", [0, 2, 3], {"cue_role_conflicts": 1}),
    ],
)
def test_locating_a_role(text, cue, message, expected, counted):
    counts = Counter()
    answers = {"Message": message.split()}
    found = locate_roles(answers, span(cue), passage(text.split()), counts, cue_is_given=False)
    assert (indices(found["Cue"]), indices(found["Message"]), +counts) == (cue, expected, counted)


@pytest.mark.parametrize(("given", "cue", "topic"), [(False, [5], [0, 1]), (True, [1, 5], [0])])
def test_a_token_in_cue_and_role_goes_where_its_neighbours_are(given, cue, topic):
    text = passage(["diese", "Frage", "hat", "sie", "nie", "beantwortet"])
    answers = {"Topic": ["diese", "Frage"]}
    found = locate_roles(answers, span([1, 5]), text, Counter(), cue_is_given=given)
    assert (indices(found["Cue"]), indices(found["Topic"])) == (cue, topic)


def test_tokens_with_spaces_keep_their_positions():
    text = passage([" ", "10 000", "_ ", "sagt"])
    found = locate_roles({"Source": ["10", "000"]}, span([3]), text, Counter(), cue_is_given=False)
    assert (text.text, indices(found["Source"])) == ("10 000 _ sagt", [1])


@given(
    st.data(), st.lists(st.text("abßÄ1-", min_size=1).map("w{}w".format), min_size=2, unique=True)
)
def test_an_answer_in_distinct_words_comes_back_exactly(data, tokens):
    labels = ["Cue"] + [data.draw(st.sampled_from(["Cue", *ROLES])) for _ in tokens[1:]]
    gold = {name: span(i for i, label in enumerate(labels) if label == name) for name in labels}
    text, wording = passage(tokens), data.draw(st.sampled_from(list(WORDINGS.values())))
    [cue] = locate_cues(read_cues(write_cues([gold["Cue"]], text)), text, Counter())
    answers = read_roles(write_roles(gold, text, wording))
    assert locate_roles(answers, cue, text, Counter(), cue_is_given=False) == gold


pieces = st.sampled_from(
    ["[", "]", ",", " ", "\n", "Source:", "Topic: ", "sagt", "er", ".", "#UNK#"]
)
noise = st.lists(pieces | st.text(max_size=2), max_size=30).map("".join)


@given(st.lists(st.sampled_from(["sagt", "er", ",", ".", " ", ":"]), max_size=12), noise, noise)
def test_any_reply_gives_sound_annotations(tokens, cue_reply, role_reply):
    text = passage(tokens)
    cues = locate_cues(read_cues(f"[{cue_reply}]") or [], text, Counter())
    assert sum(map(len, cues)) == len(frozenset().union(*cues))
    for cue in cues:
        answers = read_roles(f"Message:{role_reply}")
        found = locate_roles(answers, cue, text, Counter(), cue_is_given=False)
        assert found["Cue"]
        assert all(positions <= set(text.positions) for positions in found.values())
        assert not any(found["Cue"] & found[role] for role in ROLES if role in found)
