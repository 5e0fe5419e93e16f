"""No default cuts off a right answer."""

import csv
from pathlib import Path

import pytest

import harness
from harness import Generate, Reply
from harness_tasks.kinds.limits import token_budget
from support import planted


def write_task(answer, prompt="{text}\\nAntwort:", shots=1):
    for split, numbers in {"test": [1, 2], "train": [3]}.items():
        with Path(f"{split}.csv").open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows(
                [("text", "gold"), *((f"Frage {n}", answer) for n in numbers)]
            )
    Path("task.toml").write_text(
        f'data = {{ test = "test.csv", train = "train.csv" }}\nprompt = "{prompt}"\n'
        f'target = "gold"\nshots = {shots}',
        "utf-8",
    )
    return "task.toml"


@pytest.fixture
def run(monkeypatch):
    """Runs a model that writes `text` as far as its tokens go, at three letters each."""

    def run(task, text, chat=False):
        def generate(_, requests):
            for request in requests:
                room = 3 * request.max_tokens
                yield {request: Reply(text[:room], cut_off=len(text) > room)}

        def uses_chat(_, request):
            return chat and isinstance(request, Generate)

        monkeypatch.setattr(planted.Planted, "generate", generate)
        monkeypatch.setattr(planted.Planted, "uses_chat", uses_chat)
        return harness.run(task, "planted:writer")

    harness.plugins().register(planted)
    yield run
    harness.plugins().unregister(planted)


@pytest.mark.slow
@pytest.mark.parametrize("prompt", ["{text}\\nAntwort:", "Text: {text}\\nAntwort:"])
@pytest.mark.parametrize("answer", ["Gent", "Ein Absatz.\n\nNoch einer."])
@pytest.mark.parametrize("runs_on", [False, True])
def test_an_answer_ends_where_a_made_up_prompt_begins(run, prompt, answer, runs_on):
    made_up = "\n\n" + prompt.format(text="Frage 9").replace("\\n", "\n") + " Rom"
    found = run(write_task(answer, prompt), answer + made_up * runs_on)
    assert found.metrics["exact_match"].value == 1


def test_a_chat_model_may_write_more_paragraphs_than_the_references_have(run):
    [first, _] = harness.show(run(write_task("Gent"), "Nun ja.\n\nGent", chat=True))
    assert first.output == "Nun ja.\n\nGent"


def test_the_budget_allows_a_token_for_each_byte_of_a_script():
    assert token_budget(["ዛሬ አየሩ ጥሩ ነው " * 15], lambda text: len(text)) >= 15 * 9 * 3


def test_the_budget_fits_the_references(run):
    answer = "Ein langer Satz. " * 99 + "Ende."
    found = run(write_task(answer, shots=0), answer)
    assert (found.metrics["exact_match"].value, found.counts["cut_off"]) == (1, 0)
