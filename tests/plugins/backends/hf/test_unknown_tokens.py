"""Text that a tokenizer cannot spell. flan-t5's knows little besides four European languages."""

import pytest
from tokenizers import pre_tokenizers

from harness import Generate, LogProbability, UserError
from support import tiny
from support.backends import hub_id, open_hf, replies

QUESTION = "Wer hat das gesagt und wann ?"


@pytest.fixture(scope="module")
def flan():
    return open_hf(hub_id("flan-t5-small"))


@pytest.mark.slow
@pytest.mark.parametrize("label", ["θετικό", "正面", "gut 🙂"])
def test_a_label_that_cannot_be_spelt_is_refused_before_it_is_scored(flan, label):
    requests = [
        LogProbability(QUESTION, continuation=f" {label}", whole_answer=True),
        Generate(QUESTION, choices=("gut", label)),
    ]
    for request in requests:
        with pytest.raises(UserError, match=f"flan-t5-small cannot spell '{label}'"):
            flan.spare_tokens(request)
    assert flan.spare_tokens(LogProbability(QUESTION, continuation=label, verbatim=True)) > 0


@pytest.mark.slow
@pytest.mark.parametrize("text", ["Η ταινία ήταν υπέροχη", "这部电影很好看", "यह फ़िल्म अच्छी थी"])
def test_a_text_that_is_largely_unknown_is_neither_read_nor_trained_on(flan, text):
    with pytest.raises(UserError, match="cannot spell much of the text"):
        replies(flan, [Generate(f"Is this review positive or negative?\n{text}")])
    with pytest.raises(UserError, match="cannot spell much of the text"):
        flan._default.tokens.of_answer(Generate(QUESTION), text)
    assert flan._default.window.generations([Generate(text, verbatim=True)])
    assert flan._default.tokens.of_answer(Generate(QUESTION), "El niño llega mañana 🙂")


@pytest.mark.slow
def test_a_long_instruction_does_not_hide_unreadable_inputs(flan):
    template = "Classify the sentiment of this customer review as good or bad.\n{}\nSentiment:"
    with pytest.raises(UserError, match="cannot spell much of the text"):
        flan._default.window.generations([Generate(template.format(text)) for text in ("ดี", "แย่")])


@pytest.mark.slow
def test_one_unreadable_row_among_many_is_counted_and_stops_no_run(flan):
    prompts = ["这部电影很好看", *(f"Satz {number}" for number in range(10))]
    generations = flan._default.window.generations(list(map(Generate, prompts)))
    assert [generation.reply().events for generation in generations] == [
        ["unknown_tokens"],
        *[[]] * 10,
    ]


@pytest.mark.slow
def test_a_few_unknown_tokens_are_counted(flan):
    prompts = [QUESTION, f"{QUESTION} 🙂", "El niño llega mañana por la tarde."]
    written = replies(flan, [Generate(prompt, max_tokens=1) for prompt in prompts])
    assert [reply.events for reply in written] == [[], ["unknown_tokens"], ["unknown_tokens"]]
    [[scored]] = map(
        dict.values, flan.log_probabilities([LogProbability("🙂", continuation="gut")])
    )
    assert scored.events == ["unknown_tokens"]


def test_an_unknown_token_that_also_ends_a_turn_is_no_loss(tmp_path):
    words = tiny.tokenizer(chat=tiny.CHAT)
    words.unk_token = "<end>"
    [reply] = replies(open_hf(tiny.save(tmp_path, words=words)), [Generate("正面", max_tokens=1)])
    assert not reply.events


def test_a_tokenizer_that_drops_letters_is_refused_too(tmp_path):
    words = tiny.tokenizer()
    words.backend_tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    backend = open_hf(tiny.save(tmp_path, words=words))
    assert backend.count_tokens("gut正面") == backend.count_tokens("gut")
    with pytest.raises(UserError, match="lacks '正', '面'"):
        backend.spare_tokens(LogProbability(QUESTION, continuation=" gut正面"))
