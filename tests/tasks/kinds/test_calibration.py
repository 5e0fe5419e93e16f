"""Labels by likelihood."""

import math
import zlib

import pytest

import harness
from harness import LogProbability
from support import planted, training
from support.backends import hub_id
from support.labelled import write_task


def reviews(numbers):
    """Nine in ten are positive."""
    return [(f"{n} fein", "pos") if n % 10 else (f"{n} mies", "neg") for n in numbers]


def outputs(run):
    return [result.output for result in harness.show(run)]


def sensible(request):
    """It knows the answer by two to four nats, and pays three for each letter."""
    fitting = "mies" if "schlecht" in request.continuation else "fein"
    sureness = 2 + zlib.crc32(request.prompt.encode()) % 3
    return sureness * (fitting in request.prompt) - 3.0 * len(request.continuation)


@pytest.fixture
def model(monkeypatch):
    harness.plugins().register(planted)
    monkeypatch.setattr(planted, "copier", sensible)
    yield "planted:copier"
    harness.plugins().unregister(planted)


@pytest.mark.slow
@pytest.mark.parametrize("train", [(), reviews(range(100, 300))], ids=["no train", "train"])
@pytest.mark.parametrize("word", ["gut", "hervorragend"])
def test_neither_a_words_length_nor_a_labels_share_decides(model, word, train):
    task = write_task({"pos": word, "neg": "schlecht"}, reviews(range(100)), train)
    run = harness.run(task, model)
    assert run.metrics["accuracy"].value == 1
    assert run.counts.get("calibrated_on_placeholders", 0) == (0 if train else 100)
    assert len(set(outputs(harness.run(task, model, settings={"calibrate": False})))) == 1


def test_a_good_model_may_call_an_empty_text_neutral(model, monkeypatch):
    def reader(request):
        told = [word for word in ("gut", "schlecht", "neutral") if word in request.prompt]
        right = 0.9 if told else 0.999
        is_right = request.continuation.strip() == (told or ["neutral"])[0]
        return math.log(right if is_right else (1 - right) / 2)

    monkeypatch.setattr(planted, "copier", reader)
    labels = {word: word for word in ("gut", "schlecht", "neutral")}
    task = write_task(labels, [(f"es war {word}", word) for word in labels])
    assert harness.run(task, model).metrics["accuracy"].value == 1


@pytest.mark.slow
@pytest.mark.parametrize("word", ["gut", "hervorragend"])
def test_no_word_takes_every_row_from_a_random_model(word):
    labels = {"pos": word, "neg": "schlecht"}
    task = write_task(labels, reviews(range(100)), reviews(range(100, 300)))
    assert 10 < outputs(harness.run(task, training.save_model())).count("pos") < 90


@pytest.mark.slow
@pytest.mark.parametrize("train", [(), reviews(range(100, 140))], ids=["no train", "train"])
def test_a_label_does_not_depend_on_the_other_examples(train):
    def probability_of_the_first(rows, **limit):
        task = write_task({"pos": "gut", "neg": "schlecht"}, rows, train)
        return harness.show(harness.run(task, model, **limit))[0].details["probabilities"]["pos"]

    model = training.save_model()
    alone = probability_of_the_first(reviews([1]))
    assert probability_of_the_first(reviews(range(1, 30))) == pytest.approx(alone)
    assert probability_of_the_first(reviews(range(1, 30)), limit=2) == pytest.approx(alone)


@pytest.mark.slow
def test_a_trained_system_keeps_its_prior():
    task = write_task({"pos": "gut", "neg": "arg"}, reviews(range(4)), reviews(range(100, 140)))
    training.adapt(task, training.save_model())
    taught = training.prepared(task, training.save_model(), "lora")
    assert len(taught) == 40
    kept, uncalibrated, calibrated = (
        [result.details for result in harness.show(harness.run(task, "new", settings=settings))]
        for settings in ({}, {"calibrate": False}, {"calibrate": True})
    )
    assert kept == uncalibrated != calibrated


@pytest.mark.slow
def test_a_label_that_begins_with_another_can_win():
    labels = {"w": "wahr", "e": "wahr mit Einschränkung", "f": "falsch"}
    test, train = (
        [(f"{name} sagt {words}", key) for name in names for key, words in labels.items()]
        for names in (["Anna"], ["Ben", "Carla"])
    )
    run = harness.run(write_task(labels, test, train, "shots = 6"), f"hf:{hub_id('gpt2')}")
    assert run.metrics["accuracy"].value == 1


def test_the_calibration_counts_towards_the_cost(model, monkeypatch):
    def priced(_, requests: list[LogProbability]):
        yield {r: harness.Reply(log_probability=-1.0, prompt_tokens=1) for r in requests}

    monkeypatch.setattr(planted.Planted, "log_probabilities", priced)
    task = write_task({"pos": "gut", "neg": "arg"}, reviews([1]), reviews(range(100, 120)))
    run = harness.run(task, model)
    assert (run.prompt_tokens, len(harness.show(run)[0].requests)) == (2 * 21, 2)


@pytest.mark.slow
def test_a_small_model_beats_a_constant_answer_on_emotion(data):
    hub_id("smollm2-135m")
    run = harness.run("emotion", "smollm2-135m", limit=100)
    assert run.metrics["macro_f1"].value > 1.5 * run.constant["macro_f1"]
