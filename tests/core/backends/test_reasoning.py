"""The replies are model-written, in the markup of each family's chat template."""

import pytest

from harness import Reply
from harness.backends import after_reasoning

HARMONY = "<|channel|>analysis<|message|>Bonn?\nNein.¦<|end|><|start|>assistant<|channel|>final"
# Each is still reasoning at the ¦.
REASONED = [
    "<think>Bonn?\nNein.¦</think>\n\nKöln",
    "<think>Bonn?¦</think>nein</think>Köln",
    "<think>Bonn?</think><think>Nein.¦</think>Köln",
    "<think>Nicht [/THINK] Bonn¦</think>Köln",
    "<think>\nBonn?¦\n</think>\n<answer>\nKöln\n</answer>",
    "<think>Bonn?¦</think><response>Köln</response>",
    f"{HARMONY}<|message|>Köln",
    f"<|start|>assistant{HARMONY}<|message|>Köln<|return|>",
    f"{HARMONY} <|constrain|>json<|message|>Köln",
    "analysisThe user asks.\nBonn?¦assistantfinalKöln",
    "<|channel>thought\nBonn?¦\n<channel|>Köln",
    "[THINK]Bonn?\nNein.¦[/THINK]Köln",
    "<seed:think>Bonn?¦</seed:think>Köln",
    "◁think▷Bonn?¦◁/think▷Köln",
    "<|START_THINKING|>Bonn?¦<|END_THINKING|><|START_RESPONSE|>Köln<|END_RESPONSE|>",
    "<thought>\nBonn?¦\n</thought>\n\nKöln",
    "Here is my thought process:\nBonn?¦\nHere is my response:\nKöln",
    "Here are my reasoning steps:\nBonn?¦\n[BEGIN FINAL RESPONSE]\nKöln\n[END FINAL RESPONSE]",
    " to=self<|message|>Bonn?¦<|eom|><|start|>assistant to=user<|message|>Köln",
]


@pytest.mark.parametrize("raw", REASONED)
@pytest.mark.parametrize("stop", [(), ("\n",)])
def test_the_answer_is_what_follows_the_reasoning(raw, stop):
    assert Reply(raw.replace("¦", ""), stop).text == "Köln"
    assert after_reasoning(raw.partition("¦")[0]) is None


@pytest.mark.parametrize(
    "raw",
    [
        "Bonn?\nNein.</think>Köln",
        "Bonn?\n[/THINK]Köln",
        "<|channel|>final<|message|>Köln",
        "analysis的问题assistantfinalKöln",
        "<|START_RESPONSE|>Köln<|END_RESPONSE|>",
        "<answer>\nKöln\n</answer>",
    ],
)
def test_the_start_of_the_reasoning_may_be_missing(raw):
    assert Reply(raw, ("\n",)).text == "Köln"


@pytest.mark.parametrize(
    "raw",
    [
        "analysis of the final vote",
        "Dear Ann. Here is my response: no.",
        "<p><thought>Köln</thought></p>",
        "<response>200</response>",
    ],
)
def test_ordinary_text_is_no_reasoning(raw):
    assert Reply(raw).text == raw


@pytest.mark.parametrize(
    ("raw", "stop", "answer"),
    [
        ("\nGent", "\n", "Gent"),
        (" \n\n\nGent\n\nBrugge", "\n\n", "Gent"),
        ("\n\nVraag: Waar?", "\n\nVraag:", ""),
    ],
)
def test_white_space_before_the_answer_ends_it_only_as_lm_eval_would(raw, stop, answer):
    assert Reply(raw, (stop,)).text == answer
    assert Reply(raw, (stop,), verbatim=True).text == ""
