"""Models that reason. The templates are model-written, with the markup of the real ones."""

from functools import cache

import pytest

from harness import Generate, LogProbability
from harness_plugins.backends.local.generation import WATCHED_TOKENS
from support import tiny
from support.backends import open_hf

CONTROL = ("<|start|>", "<|channel|>", "<|message|>", "<|end|>", "<|return|>", "<|channel>")
FINAL = "<|channel|>final<|message|>"
HARMONY = (
    "{% for m in messages %}<|start|>{{ m.role }}"
    "{{ '<|channel|>final' if m.role == 'assistant' }}<|message|>{{ m.content }}"
    "{{ '<|return|>' if m.role == 'assistant' and loop.last else '<|end|>' }}"
    "{% endfor %}{{ '<|start|>assistant' if add_generation_prompt }}"
)
OPENS = tiny.CHAT + "{{ '<think>\\n' if add_generation_prompt }}"
OPENS_AND_KEEPS = OPENS.replace(
    "{{ m.content", "{{ '<think>\\n</think>' * (m.role != 'user') + m.content"
)
GEMMA = tiny.CHAT + (
    "{{ '<|channel>thought\\n<channel|>' if add_generation_prompt and not enable_thinking }}"
)
MISTRAL = tiny.CHAT.replace(
    "{{ m.content", "{{ '[THINK]' + m.thought + '[/THINK]' if m.thought }}{{ m.content"
)


@pytest.fixture(scope="module")
def opened(tmp_path_factory):
    @cache
    def open_with(template, **options):
        words = tiny.with_control_tokens(template, *CONTROL)
        return open_hf(tiny.save(tmp_path_factory.mktemp("model"), words=words), **options)

    return open_with


def written(backend, text, **request):
    """The generation of a model that writes `text`."""
    engine = backend._default
    generation = engine.window.generation(Generate("Wo?", **request))
    for token in engine.tokens._vocabulary.encode_markup(text):
        generation.add(token)
    return generation


@pytest.mark.parametrize(
    ("template", "header", "lead"),
    [
        (HARMONY, "<|start|>assistant", FINAL),
        (HARMONY.replace("<|return|>", "<|end|>"), "<|start|>assistant", FINAL),
        (OPENS, "<assistant>\n<think>\n", "\n</think>\n\n"),
        (OPENS_AND_KEEPS, "<assistant>\n<think>\n", "</think>"),
        (GEMMA, "<assistant>\n<|channel>thought\n<channel|>", ""),
        (MISTRAL, "<assistant>\n", ""),
    ],
)
def test_an_answer_is_scored_and_trained_outside_the_reasoning(opened, template, header, lead):
    tokens = opened(template)._default.tokens
    vocabulary = tokens._vocabulary

    def spelt(scored):
        return [vocabulary.decode(list(ids), control_tokens=True) for ids in scored]

    scored = tokens.of_scored(LogProbability("Wo?", continuation=" Köln"))
    context, continuation = spelt(scored)
    assert (context.endswith(header + lead), continuation) == (True, "Köln")
    assert list(scored.context) == vocabulary.encode_markup(context)
    prompt, answer = spelt(tokens.of_answer(Generate("Wo?"), "Köln"))
    assert (prompt.endswith(header), answer) == (True, f"{lead}Köln")


@pytest.mark.parametrize("end", ["<|return|>", "<|end|>"])
def test_the_end_of_the_analysis_is_not_that_of_the_reply(opened, end):
    raw = f"<|channel|>analysis<|message|>Bonn?\nNein.<|end|><|start|>assistant{FINAL}Ja"
    reply = written(opened(HARMONY), f"{raw}{end}mehr", max_tokens=3, stop=("\n",)).reply()
    assert (reply.raw, reply.text, reply.cut_off) == (raw, "Ja", False)


@pytest.mark.parametrize(
    ("template", "options", "budget"),
    [
        (tiny.CHAT, {}, 2048),
        (GEMMA, {}, 2048),
        (GEMMA, {"think": True}, 16_384),
        (HARMONY, {}, 16_384),
        (OPENS, {}, 16_384),
        (MISTRAL, {}, 16_384),
        (OPENS, {"reasoning_tokens": 9}, 9),
    ],
)
def test_a_model_that_reasons_has_a_large_budget(opened, template, options, budget):
    assert opened(template, **options).identity()["reasoning_tokens"] == budget


def test_long_reasoning_is_neither_cut_off_nor_decoded_again_and_again(opened, monkeypatch):
    backend, lengths = opened(OPENS), []
    decode = backend._default.tokens.decode
    monkeypatch.setattr(
        backend._default.tokens,
        "decode",
        lambda ids, **how: lengths.append(len(ids)) or decode(ids, **how),
    )
    reasoning = "?\n" * 1500
    generation = written(backend, f"{reasoning}</think>\n\nJa\nmehr", max_tokens=4, stop=("\n",))
    assert max(lengths) < 3 * WATCHED_TOKENS
    reply = generation.reply()
    assert (reply.raw, reply.cut_off) == (f"<think>{reasoning}</think>\n\nJa\n", False)


def test_memory_is_planned_as_the_reasoning_grows(opened):
    planned = [
        written(opened(OPENS), "?\n" * n, max_tokens=50).planned_tokens for n in (9, 40, 150)
    ]
    assert planned == [50, 200, 800]
