from pathlib import Path

import pytest
import torch
import transformers

import harness
from harness import Classify, UserError
from support import cli, tiny
from support.training import COLOURS, LABELS, save_model, write_task


def test_pairs_of_unequal_length_get_what_transformers_gives_each_alone():
    folder = tiny.save_classifier(Path("nli"))
    requests = [Classify("Das Gras " * n, hypothesis="Es ist grün.") for n in (1, 9, 4, 200)]
    replies = harness.open_model("nli:nli", {"model.device": "cpu"}).replies(requests)
    model = transformers.AutoModelForSequenceClassification.from_pretrained(folder)
    words = transformers.AutoTokenizer.from_pretrained(folder)
    for request, reply in zip(requests, replies, strict=True):
        inputs = words(
            request.prompt, request.hypothesis, truncation=True, max_length=64, return_tensors="pt"
        )
        expected = torch.log_softmax(model(**inputs).logits[0], 0).tolist()
        assert list(reply.classes.values()) == pytest.approx(expected, abs=1e-4)
    assert [list(reply.events) for reply in replies] == [[], [], [], ["truncated"]]


def test_a_task_file_gets_a_hypothesis_for_each_label_and_a_confusion_matrix():
    tiny.save_classifier(Path("nli"))
    settings = {"prompt": "Ding: {thing}\nFarbe:", "shots": 2}
    run = harness.run(write_task(LABELS), "nli:nli", settings=settings)
    results = harness.show(run)
    assert results[0].requests[1].prompt == "900 Gras\n=> Farbe: rot"
    for result in results:
        assert max(result.requests, key=lambda c: c.log_probability).prompt.endswith(result.output)
    found = harness.confusion(run)
    assert run.counts["without_shots"] == 8
    for gold, counts in found.rows.items():
        answers = [result.output for result in results if result.gold == gold]
        assert counts == list(map(answers.count, found.predicted))
    assert "gold \\ predicted" in cli("show", run.id).stdout


def test_a_classifiers_classes_are_matched_to_labels_by_name():
    tiny.save_classifier(Path("colours"), ("SCHWARZ", "blau", "rot", "green"))
    task = write_task(LABELS)
    with pytest.raises(UserError, match="no class 'grün'"):
        harness.run(task, "classifier:colours")
    classes = {f"classes.{word}": word for word in COLOURS.values()} | {"classes.grün": "green"}
    for result in harness.show(harness.run(task, "classifier:colours", settings=classes)):
        assert result.output == result.requests[0].reply.replace("green", "grün")


def test_models_and_tasks_that_do_not_suit_are_refused():
    tiny.save_classifier(Path("nli"))
    tiny.save_classifier(Path("other"), ("a", "b"))
    for model, cause in [
        ("nli:nli", "writes no text"),
        ("nli:other", "no class named entailment"),
        (save_model().replace("hf:", "nli:"), "not trained to classify"),
    ]:
        with pytest.raises(UserError, match=cause):
            harness.run(write_task(), model)
