"""Words in any script. The short samples are model-written."""

import re
import unicodedata
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness import folded, split_words
from harness.data import normalized, word_starts
from harness.tasks.contamination import ContaminationIndex, _phrases
from support.metrics import open_metric, scores

NTREX = [
    *(f"ref.{code}" for code in "arb deu fin fra hin ita jpn nld pol spa tur zho-CN".split()),  # noqa: SIM905
    "src.eng",
]


def nfd(text):
    return unicodedata.normalize("NFD", text)


def news(data, language):
    return (data / f"ntrex/NTREX-128/newstest2019-{language}.txt").read_text("utf-8").splitlines()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("दाल, मूली।", "दाल मूली"),
        ("วันนี้อากาศดีมาก", "วัน นี้ อากาศ ดี มาก"),
        ("ខ្ញុំ\u200bស្រឡាញ់អ្នក", "ខ្ញុំ ស្រឡាញ់ អ្នក"),
        ("我用iPhone。𠮷", "我 用 iphone 𠮷"),
        ("ｶﾞｽです、ＡＢＣ１２", "ガ ス で す abc12"),
        (nfd("날씨가 좋다"), "날씨가 좋다"),
        ("كَتَبَ، ﺍﻟﻮﻟﺪ", "كَتَبَ الولد"),
        ("می\u200cخواهم", "میخواهم"),
        ("ΟΔΟΣ. Οδός", "οδος οδός"),
        ("мʼяч м'яч", "м яч м яч"),
        ("Bundes\u00adtag a\u200bb ﬁn", "bundestag a b fin"),
        ("oui❤️ 👨\u200d👩\u200d👧 non\ud800", "oui non"),
        ("İzmir i\u0307zmir IRMAK", "izmir izmir irmak"),
    ],
)
def test_words(text, expected):
    assert split_words(text) == expected.split()


@given(st.text(st.characters(max_codepoint=0x2AF) | st.sampled_from("’\u202f€…")))
def test_latin_text_has_the_same_words_beside_another_script(text):
    assert split_words(f"{text} я") == [*split_words(text), "я"]


@pytest.mark.parametrize(
    "texts",
    [
        ("Il dit «\u202foui\u00a0» !", "Il dit «oui»!", 'Il dit "oui" !', "Il dit “oui”!"),
        ("l’« été », dit-il", 'l\'"été", dit‑il'),
        ("»Ja!« und »Nein« …", "„Ja!“ und „Nein“ ...", '"Ja!" und "Nein" ...'),
        ("geht´s 1990–95", "geht's 1990-95"),
        ("（Ａ）\u3000好！", "(A) 好!"),
    ],
)
def test_typography_makes_no_difference(texts):
    assert len(set(map(normalized, texts))) == 1


def test_case_is_folded_by_the_language():
    assert folded("STRASSE") == folded("Straße")
    assert folded("IŞIK İYİ", "tr-TR") == "ışık iyi"
    assert folded("ILIK", "tr") != folded("ilik", "tr")
    assert folded("ILIK", "de") == folded("ilik", "de")


@pytest.mark.parametrize(
    ("language", "output", "reference", "kind", "expected"),
    [
        ("hi", "दाल मूली", "दिल मिला", "rouge1", 0),
        ("zh", "今天北京天气很好", "今天上海天气很好", "rouge1", 0.75),
        ("zh", "今天北京天气很好", "今天北京天气很好", "rouge2", 1),
        ("th", "วันนี้อากาศดีมาก", "แมวกินปลาทุกเช้า", "rouge1", 0),
        ("tr", "İstanbul", "İzmir", "rouge1", 0),
        ("tr", "İstanbul güzel", "istanbul güzel", "rouge1", 1),
        ("tr", "IRMAK", "ırmak", "rouge1", 1),
        ("de", "Köln", "köln", "rouge2", 1),
    ],
)
def test_rouge_in_any_script(language, output, reference, kind, expected):
    metric = open_metric("rouge", {})
    metric.language = language
    assert scores(metric, [(output, reference)])[kind] == expected
    assert ("dotless_i" in metric.described()) == (language == "tr")


@pytest.mark.slow
@pytest.mark.parametrize("language", NTREX)
def test_equal_news_score_1_in_either_normal_form_and_lose_no_letter(data, language):
    lines = news(data, language)[::7]
    for name in ("rouge", "exact_match"):
        metric = open_metric(name, {})
        metric.language = language[4:]
        for form in (str, nfd):
            assert set(scores(metric, [(form(line), line) for line in lines]).values()) == {1}
        pairs = list(pairwise(lines))
        assert scores(metric, [(nfd(a), b) for a, b in pairs]) == scores(metric, pairs)

    def letters(text):
        plain = unicodedata.normalize("NFKD", text.replace("İ", "i")).lower()
        return [c for c in plain if unicodedata.category(c)[0] in "LM"]

    for line in lines:
        assert letters("".join(split_words(line))) == letters(
            line.replace("™", "").replace("℃", "")
        )


@pytest.mark.parametrize("language", ["ref.deu", "ref.fra"])
def test_french_and_german_words_are_the_runs_of_letters_and_digits(data, language):
    for line in news(data, language):
        assert split_words(line) == re.findall(
            r"[^\W_]+", unicodedata.normalize("NFC", line).lower()
        )


@pytest.mark.parametrize("language", ["ref.hin", "ref.jpn", "ref.tur", "ref.zho-CN"])
def test_text_that_was_trained_on_is_recognised_in_any_script(data, language):
    lines = news(data, language)
    seen = ContaminationIndex.of(["\n".join(lines[:1000])], None, [])
    assert seen.overlaps(nfd(" ".join(lines[500:510]).upper()))
    assert not seen.overlaps("\n".join(lines[1500:1600]))


def test_the_phrases_of_format_1_are_still_recognised(data):
    text = "\n".join(news(data, "ref.hin")[:10])
    stored = _phrases(re.findall(r"[^\W_]+", unicodedata.normalize("NFC", text).casefold()))
    assert ContaminationIndex(np.sort(stored)).overlaps(text)


@pytest.mark.parametrize(
    ("text", "count"),
    [("l'été – 2 fois", 4), ("“我们去公园。”", 3), ("ฉันอยากไปทะเล OK", 5), ("ዛሬ፡አየሩ፡ጥሩ፡ነው።", 4)],
)
def test_a_word_count_needs_no_spaces(text, count):
    assert len(list(word_starts(text))) == count
