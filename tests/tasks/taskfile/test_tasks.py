import json
from pathlib import Path

import pytest

import harness
from harness import UserError
from harness.options import single_settings
from support import cli, refusal

GENERATION = """
name = "capitals"
language = "de"
data = { test = "test.csv", train = "train.csv" }
prompt = "{{Frage}}: {Frage}\\nAntwort:"
target = "antwort"
metrics = ["exact_match", "rouge"]
"""
CLASSIFICATION = (
    GENERATION.partition("metrics")[0] + 'labels = { neg = "negativ", pos = "POSITIV" }\n'
)
TEST = "frage,antwort,doc\n{antwort},007,a\n{0} {{,Wien,a\n\nDrei?,Bern,b\n"
TRAIN = "frage,antwort,doc\nDrei?,Bern,c\nVier?,Rom,a\nFünf?,Oslo,d\nSechs?,Prag,e\n"
LABELLED = "frage,antwort\ngut,pos\nfein, Pos\nmies,negativ\nsuper,pos\n"


def write(task=GENERATION, test=TEST, train=TRAIN):
    Path("mine").mkdir(exist_ok=True)
    for name, text in (("task.toml", task), ("test.csv", test), ("train.csv", train)):
        Path("mine", name).write_text(text, "utf-8")
    return "mine/task.toml"


def prompts(run):
    return [result.requests[0].prompt for result in harness.show(run)]


def test_generation(toys):
    run = harness.run(write(), "always:007")
    assert (run.task, run.split, run.groups, run.ranked) == ("capitals", "test", 3, True)
    assert list(run.metrics) == ["exact_match", "rouge1", "rouge2", "rougeL"]
    assert (run.headline, run.metrics["exact_match"].value) == ("exact_match", 1 / 3)
    assert [result.id for result in harness.show(run)] == ["1", "2", "3"]
    assert prompts(run)[:2] == ["{Frage}: {antwort}\nAntwort:", "{Frage}: {0} {{\nAntwort:"]


def test_ids_groups_and_several_references(toys):
    task = GENERATION.replace('"antwort"', '["antwort", "auch"]') + 'group = "doc"'
    run = harness.run(write(task, "ID,frage,antwort,auch,doc\n01,?,a,b,x\n1,!,c,,x\n"), "always:b")
    assert [(r.id, r.gold) for r in harness.show(run)] == [("01", ["a", "b"]), ("1", ["c"])]
    assert (run.groups, run.metrics["exact_match"].value) == (1, 0.5)


def test_no_shot_is_the_row_itself_or_from_its_group(toys):
    run = harness.run(write(GENERATION + 'group = "doc"\nshots = 3'), "always:x")
    first, _, third = prompts(run)
    assert [prompt.count("Antwort:") for prompt in (first, third)] == [4, 4]
    assert ("Bern" in first, "Rom" in first) == (True, False)
    assert ("Bern" in third, "Rom" in third) == (False, True)


def test_shots_give_way_to_the_context_and_are_counted(toys):
    run = harness.run(write(), "narrow:10", settings={"shots": 3, "max_tokens": 1})
    assert [prompt.count("Antwort:") for prompt in prompts(run)] == [2, 2, 2]
    assert run.counts["truncated"] == 3


def test_two_prompts_are_one_benchmark_and_other_data_is_not(toys):
    first = harness.run(write(), "upper:a")
    second = harness.run(write(GENERATION.replace("Antwort:", "({doc}) A:")), "upper:a")
    assert harness.compare(first, second).metrics["exact_match"].verdict == "undecided"
    assert (
        harness.run(write(test=TEST.replace("Wien", "Graz")), "upper:a").benchmark
        != first.benchmark
    )


def test_classification_takes_the_likeliest_words(toys):
    task = write(
        CLASSIFICATION + "shots = 2",
        LABELLED,
        LABELLED.replace(",", "!,").replace("frage!", "frage"),
    )
    run = harness.run(task, "upper:a", settings={"calibrate": False})
    values = {name: score.value for name, score in run.metrics.items()}
    assert values == pytest.approx({"accuracy": 3 / 4, "macro_f1": 3 / 7, "weighted_f1": 9 / 14})
    calls = harness.show(run)[0].requests
    assert [call.reply for call in calls] == [" negativ", " POSITIV"]
    assert {"negativ", "POSITIV"} <= set(calls[0].prompt.split())
    other = {"labels.pos": "gut", "labels.neg": "MIES", "calibrate": False}
    other_words = harness.run(task, "upper:a", settings=other)
    assert harness.compare(run, other_words).metrics["accuracy"].difference == 0.5


def test_scoring_labels_made_elsewhere():
    def score(*outputs):
        lines = [json.dumps({"id": n, "output": o}) for n, o in enumerate(outputs, start=1)]
        Path("out.jsonl").write_text("\n".join(lines))
        return harness.score(write(CLASSIFICATION, LABELLED), "out.jsonl", "theirs")

    run = score("pos", "positiv", "NEG", None)
    assert (run.metrics["accuracy"].value, run.counts["empty"]) == (0.75, 1)
    assert score("pos", "neutral", "neg", "pos").counts["unparsed"] == 1
    with pytest.raises(UserError, match="line 2: the output must be a text"):
        score("pos", ["pos"], "neg", "pos")


@pytest.mark.slow
def test_a_run_is_shown_and_exported_without_its_task_file(toys):
    run = harness.run(write(), "always:Wien")
    Path("mine/task.toml").unlink()
    text = " ".join(cli("show", run.id, new_process=True).stdout.split())
    assert "frage Drei? doc b gold Bern predicted Wien 2 of 3 examples have errors" in text
    [file] = harness.export(run, "out")
    assert harness.score(write(), file, "again").metrics == run.metrics


@pytest.mark.parametrize(
    ("task", "test", "message"),
    [
        (GENERATION + "shot = 1", TEST, "Unknown key 'shot'. Did you mean 'shots'"),
        (GENERATION + 'shots = "many"', TEST, "shots: Input should be a valid integer"),
        (GENERATION + 'group = "Antwort"', TEST, "group cannot be the target"),
        (GENERATION + "shots = 9", TEST, "only 4 training rows"),
        (
            GENERATION.replace(', train = "train.csv"', "") + "shots = 1",
            TEST,
            "needs training rows",
        ),
        (GENERATION.replace("target", "# target"), TEST, "target: Field required"),
        (GENERATION.replace(" {Frage}", " {Fragen}"), TEST, "test.csv: Unknown column 'fragen'"),
        (GENERATION.replace(" {Frage}", " {antwort}"), TEST, "shows the target"),
        (GENERATION.replace(" {Frage}", ""), TEST, "shows no data"),
        (GENERATION.replace("rouge", "rogue"), TEST, "Did you mean 'rouge'"),
        (GENERATION.replace("rouge", "cues"), TEST, "does not score text"),
        (GENERATION.replace("capitals", "shout"), TEST, "plugin already has a task"),
        (GENERATION.replace("test.csv", "gone.csv"), TEST, "Cannot read mine/gone.csv"),
        (GENERATION, TEST.replace("Bern", " "), "row 5: the column 'antwort' is empty"),
        (GENERATION, TEST.replace("doc", "id"), "row 3: the id 'a' comes a second time"),
        (CLASSIFICATION, LABELLED + "na ja,neutral", "test.csv, row 6: Unknown label 'neutral'"),
        (CLASSIFICATION.replace("POSITIV", "negativ"), LABELLED, "'negativ' comes twice"),
    ],
)
def test_a_mistake_is_named(toys, task, test, message):
    with pytest.raises(UserError, match=message):
        harness.run(write(task, test), "upper:a")


def test_a_missing_task_file_is_one_line():
    assert "Cannot read gone.toml" in refusal("run", "--task", "gone.toml", "--model", "gpt2")


@pytest.mark.parametrize("stop", [r"stop=\n", r'stop=["x", "\n"]', "stop=\n"])
def test_line_breaks_can_be_set_on_the_command_line(toys, stop):
    settings = single_settings([stop, r"prompt=[F] {frage}\nA:"])
    run = harness.run(write(), r"always:Bern\nmehr", settings=settings)
    assert (prompts(run)[2], harness.show(run)[2].output) == ("[F] Drei?\nA:", "Bern")


def test_an_object_is_no_reference(toys):
    task = write(GENERATION.replace("test.csv", "test.jsonl"))
    Path("mine/test.jsonl").write_text('{"frage": "?", "antwort": {"text": ["Paris"]}}')
    with pytest.raises(UserError, match="line 1: the target must be a text"):
        harness.run(task, "upper:a")
