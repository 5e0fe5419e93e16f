from pathlib import Path

import pytest

import harness
from harness import UserError
from harness.registry.resolve import open_tasks
from harness_tasks import catalogue
from support.task_files import write_task

ROWS = [("gut", "pos"), ("mies", "neg")]
LABELS = 'labels = { pos = "gut", neg = "schlecht" }\n'
HEADERLESS = 'columns = ["Text", "label"]\ntarget = "label"\nprompt = "{text}"\n' + LABELS


def task_with(keys, table, file="test.tsv"):
    Path(file).write_text(table, "utf-8")
    Path("task.toml").write_text(f'data = "{file}"\n{keys}', "utf-8")
    return open_tasks("task.toml", None, {})[0]


def test_a_task_file_states_its_facts(toys):
    facts = 'licence = "CC0-1.0"\ncredit = "Ada 2024"\nheadline = "macro_f1"\n'
    file = write_task(ROWS, extra=LABELS + facts)
    info = open_tasks(file, None, {})[0].info
    assert (info.licence, info.credit, info.splits) == ("CC0-1.0", "Ada 2024", ("test",))
    assert harness.run(file, "upper:a").headline == "macro_f1"


@pytest.mark.parametrize(
    ("extra", "message"),
    [
        (LABELS + 'headline = "macro-f1"', "Unknown headline 'macro-f1'. Did you mean 'macro_f1'"),
        ('headline = "rouge1"', "Unknown headline 'rouge1'"),
        ('license = "MIT"', "Did you mean 'licence'"),
        ("version = 3", "Unknown key 'version'"),
        ('train_split = "dev"', "train_split: Unknown split 'dev'"),
        ('inputs = ["text", "answer"]', "target cannot be one of the inputs"),
        ('inputs = "titel"', "Unknown column 'text'"),
        ('columns = ["text", "Text"]', "comes twice"),
        ('columns = ["text", "answer", "id"]', "row 1 has 2 values, and columns has 3"),
        ('normalize = "nfd"', "normalize"),
        ('label_names = ["a"]', "need labels"),
        (LABELS + 'label_names = ["pos", "neutral"]', "label_names: Unknown label 'neutral'"),
    ],
)
def test_a_mistake_is_refused_before_any_model_runs(toys, extra, message):
    with pytest.raises(UserError, match=message):
        harness.run(write_task(ROWS, extra=extra), "upper:a")
    assert toys.asked == []


@pytest.mark.parametrize(
    ("file", "table"),
    [
        ("a.tsv", "Gut, wirklich\tpos\nNa, ja\tneg\n"),
        ("a.csv", "Gut, wirklich;pos\nNa, ja;neg\n"),
        ("a.csv", '"Gut, wirklich",pos\n"Na, ja",neg\n'),
        ("a.csv", "Gut, wirklich;pos;\nNa, ja;neg;\n"),
        ("a.csv", "TEXT;Label\nGut, wirklich;pos\nNa, ja;neg\n"),
    ],
)
def test_columns_name_a_file_without_a_header(file, table):
    examples = task_with(HEADERLESS, table, file).examples()
    assert [(e.input["text"], e.gold) for e in examples] == [
        ("Gut, wirklich", "pos"),
        ("Na, ja", "neg"),
    ]


@pytest.mark.parametrize(
    ("keys", "text"),
    [
        ("", " sch\u00f6n "),
        ("quoting = false", '" sch\u00f6n "'),
        ("normalize = []", " scho\u0308n "),
        ('normalize = ["nfc", "trim"]', "sch\u00f6n"),
    ],
)
def test_quoting_and_normalize_decide_the_text(keys, text):
    [example] = task_with(HEADERLESS + keys, '" scho\u0308n "\tpos\n').examples()
    assert example.input["text"] == text


def test_numbered_labels_are_named_and_rows_with_several_are_counted():
    keys = HEADERLESS + 'label_names = ["neg", "pos"]\nlabel_separator = ","'
    task = task_with(keys, "a\t1\nb\t0,1\nc\t0.0\nd\tpos\n")
    assert [(e.id, e.gold) for e in task.examples()] == [("1", "pos"), ("3", "neg"), ("4", "pos")]
    assert (task.data_counts(), task.left_out_ids()) == ({"left_out_for_several_labels": 1}, ["2"])


def test_columns_that_are_no_inputs_are_metadata():
    keys = 'inputs = "text"\ngroup = "doc"\ntarget = "label"\nprompt = "{text}"'
    [example] = task_with(keys, "id\ttext\tdoc\tjahr\tlabel\n7\ta\tx\t1999\tb\n").examples()
    assert (example.input, example.metadata) == ({"text": "a", "doc": "x"}, {"jahr": "1999"})


def test_the_split_that_is_trained_on_is_not_ranked(toys):
    file = write_task(ROWS, dev=[("fein", "pos")], extra='train_split = "dev"')
    run = harness.run(file, "upper:a", settings={"shots": 1})
    assert run.ranked
    assert "fein" in harness.show(run)[0].requests[0].prompt
    assert harness.run(file, "upper:a", split="dev").unranked == ("train",)


def test_a_file_in_the_catalogue_is_a_built_in_task(toys, tmp_path, monkeypatch):
    monkeypatch.setattr(catalogue, "FOLDER", tmp_path)
    write_task(ROWS, extra='licence = "CC0-1.0"', file="dropped_in.toml")
    assert harness.registry.entries("task")["dropped_in"].licence == "CC0-1.0"
    run = harness.run("dropped_in", "always:pos")
    assert (run.has_built_in_task, run.metrics["exact_match"].value) == (True, 0.5)
