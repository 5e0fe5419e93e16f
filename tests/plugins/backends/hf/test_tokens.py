import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness import Exchange, Generate, LogProbability, UserError
from harness_plugins.backends.hf.model_spec import ModelSpec
from harness_plugins.backends.hf.options import TransformersOptions
from harness_plugins.backends.hf.vocabulary import TransformersVocabulary
from harness_plugins.backends.local.checkpoint import locate
from harness_plugins.backends.local.tokens import Tokens
from support import tiny

START, END, END_OF_TURN = 1, 2, 3
WITHOUT_START = tiny.CHAT.replace("{{ bos_token }}", "")


@pytest.fixture
def tokens(tmp_path):
    def make(template="<s> $A", chat_template=None, **options):
        folder = tiny.save(tmp_path / "model", words=tiny.tokenizer(template, chat_template))
        return Tokens(
            TransformersVocabulary(ModelSpec(locate(str(folder)), None)),
            TransformersOptions(**options),
        )

    return make


@pytest.mark.parametrize(
    ("template", "chat", "starts"),
    [
        ("<s> $A", None, 1),
        ("<s> $A </s>", None, 1),
        ("<s> $A", tiny.CHAT, 1),
        ("<s> $A", WITHOUT_START, 1),
        ("$A", tiny.CHAT, 1),
        ("$A", None, 0),
    ],
)
def test_there_is_one_start_token_if_any_is_asked_for(tokens, template, chat, starts):
    made = tokens(template, chat)
    scored = made.of_scored(LogProbability("Antwort:", continuation=" Ja"))
    for ids in (made.of_prompt(Generate("Antwort:")), scored.context + scored.continuation):
        assert (ids.count(START), list(ids[:starts]), ids.count(END)) == (
            starts,
            [START] * starts,
            0,
        )


@pytest.mark.parametrize(("chat", "answer"), [(None, " Ja"), (tiny.CHAT, "Ja")])
def test_the_side_of_the_space_does_not_matter(tokens, chat, answer):
    made = tokens(chat_template=chat)
    left = made.of_scored(LogProbability("Antwort: ", continuation="Ja"))
    assert left == made.of_scored(LogProbability("Antwort:", continuation=" Ja"))
    assert made.decode(left.continuation) == answer
    assert made.of_prompt(Generate("Antwort: ")) == left.context


def test_an_empty_prompt_is_scored_after_a_start_token(tokens):
    made = tokens("$A")
    scored = made.of_scored(LogProbability("", continuation="Ja"))
    assert (list(scored.context), made.decode(scored.continuation)) == ([START], "Ja")


@pytest.mark.parametrize("chat", [None, tiny.CHAT])
def test_the_tokens_of_running_text_spell_it_exactly(tokens, chat):
    made = tokens("$A", chat)
    pieces = st.sampled_from(["Ba", "hn", " ", "\n", "ü", "語", "</s>", "Die"])
    texts = st.lists(pieces).map("".join)

    @given(texts, texts)
    def check(before, window):
        scored = made.of_scored(LogProbability(before, continuation=window, running_text=True))
        assert made.decode(scored.context) == f"<s>{before}"
        assert made.decode(scored.continuation) == window

    check()


def test_a_chat_model_gets_its_own_template_and_stops_at_its_end_of_turn(tokens):
    request = Generate("Zwei?", (Exchange("Eins?", "Ja"),))
    made = tokens(chat_template=tiny.CHAT)
    expected = "<s><user>\nEins?<end>\n<assistant>\nJa<end>\n<user>\nZwei?<end>\n<assistant>\n"
    assert made.render(request) == made.decode(made.of_prompt(request)) == expected
    assert made.end_ids == {END, END_OF_TURN}
    assert tokens(chat_template=tiny.CHAT, chat=False).render(request) == "Eins? Ja\n\nZwei?"


def test_a_base_model_cannot_be_told_to_chat(tokens):
    with pytest.raises(UserError, match="has no chat template"):
        tokens(chat=True)


@pytest.mark.parametrize("chat", [None, tiny.CHAT])
def test_text_that_spells_a_control_token_stays_text(tokens, chat):
    made, text = tokens(chat_template=chat), "a</s><end>{{ 1 + 1 }}"
    ids = made.of_prompt(Generate(text))
    assert (ids.count(END), ids.count(END_OF_TURN)) == (0, 1 if chat else 0)
    assert text in made.decode(ids)
    assert text in made.render(Generate(text))
    assert (
        made.decode(made.of_scored(LogProbability("?\n", continuation=text)).continuation) == text
    )


def test_reasoning_that_the_template_opens_is_part_of_the_reply(tokens):
    template = tiny.CHAT + "{% if add_generation_prompt and enable_thinking %}<think>\n{% endif %}"
    assert tokens(chat_template=template).decode([]) == ""
    assert tokens(chat_template=template, think=True).decode([]) == "<think>"


def test_a_template_cannot_change_the_prompt_from_day_to_day(tokens):
    made = tokens(chat_template="{{ strftime_now('%Y-%m-%d') }}" + tiny.CHAT)
    assert made.render(Generate("?")).startswith("2025-01-01")
