"""What differs between two runs is named, by `compare` and by the board alike."""

from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import harness
from harness.analysis import Setup, differences
from harness.analysis.comparison import labels_of
from harness.records.labels import excerpts
from harness_leaderboard.queries.board import read_board
from harness_leaderboard.queries.findings import findings
from harness_leaderboard.queries.helped import changes
from harness_leaderboard.queries.pairs import pairs
from harness_leaderboard.queries.wording import also_differs
from support import json_lines, planted
from support.board import append, edit, write_task
from support.stored import as_format_1
from support.training import save_model
from support.training import write_task as write_colours

OPENING = "Beantworte die folgende Frage so knapp wie möglich und"


@pytest.fixture
def task(toys):
    return write_task()


def named(a, b):
    return [aspect.name for aspect in differences(Setup.of(a), Setup.of(b))]


def paired():
    return [match.names for match in pairs(read_board(), "de").matches]


def test_a_run_says_its_device_and_number_format(toys):
    local = harness.run(write_colours(), save_model(), limit=1, settings={"model.device": "cpu"})
    assert (local.device, local.number_format) == ("cpu", "float32")
    quantised = local.model_copy(update={"identity": {"gpu_layers": 9, "quantization": "Q4_K_M"}})
    assert (quantised.device, quantised.number_format) == ("gpu", "Q4_K_M")
    toy = harness.run("shout", "upper:a")
    assert (toy.device, toy.number_format) == (None, None)


def test_a_run_records_its_tasks_licence_and_credit(toys, monkeypatch):
    monkeypatch.setattr(toys.Shout, "licence", "CC0-1.0")
    monkeypatch.setattr(toys.Shout, "credit", "https://anna:SECRET@example.org/data")
    declared = harness.run("shout", "upper:a").declaration
    assert (declared["licence"], "version" in declared) == ("CC0-1.0", False)
    assert declared["credit"] == "https://[hidden]@example.org/data"


def test_other_training_rows_are_named_and_make_no_fair_pair(task):
    append(task, "\nshots = 2")
    mono, multi = harness.run_all([task], ["mono", "multi"])
    assert (named(mono, multi), paired()) == ([], [("mono", "multi")])
    edit("train.csv", "9", "8")
    later = harness.run(task, "mono")
    assert (named(later, multi), paired()) == (["training_data"], [])
    [line] = json_lines("compare", "mono", "multi")
    ours, theirs = later.training_data, multi.training_data
    assert line["differences"] == [{"name": "training_data", "a": ours, "b": theirs}]
    assert line["summary"].endswith(f"differ in training_data: {ours[:8]} against {theirs[:8]}.")
    assert f"mono training_data={ours[:8]} and" in harness.compare(later, mono).summary()


def test_training_rows_that_no_prompt_shows_do_not_matter(task):
    mono = harness.run(task, "mono")
    edit("train.csv", "9", "8")
    assert (named(mono, harness.run(task, "multi")), paired()) == ([], [("mono", "multi")])
    assert named(mono, harness.run(task, "mono", settings={"shots": 1})) == ["shots"]


def test_what_format_1_did_not_record_is_no_difference(task):
    old = as_format_1(harness.run(task, "mono", settings={"shots": 2}))
    new = harness.run(task, "multi", settings={"shots": 2})
    assert (old.training_data, old.declaration) == (None, None)
    assert (named(old, new), paired()) == ([], [("mono", "multi")])
    assert harness.run(task, "mono", settings={"shots": 2}) == old


@pytest.mark.slow
def test_a_recipes_other_setting_or_data_is_named_and_makes_no_fair_pair(task):
    def trained(model, name, more):
        harness.adapt(task, model, "memorise", name, settings={"more": more})
        return harness.run(task, name)

    a, b = trained("mono", "a", 5), trained("multi", "b", 6)
    assert (named(a, b), paired()) == (["more"], [])
    assert harness.compare(a, b).summary().endswith("They also differ in more: 5 against 6.")
    c = trained("multi", "c", 5)
    assert (named(a, c), paired()) == ([], [("a", "c")])
    edit("train.csv", "9", "8")
    d = trained("multi", "d", 5)
    assert (named(a, d), paired()) == (["memorise_data"], [("a", "c")])


def test_a_names_other_source_is_named_and_makes_no_fair_pair(task):
    before, _ = harness.run_all([task], ["mono", "multi"])
    edit("models.toml", "knows:20", "knows:30")
    assert paired() == []
    after = harness.run(task, "mono")
    assert harness.compare(after, before).summary() == (
        "mono source=knows:30 is better than mono source=knows:20 in exact_match, by 0.3333."
    )
    board = read_board()
    assert [match.a.run for match in pairs(board, "de").matches] == [after]
    assert also_differs(board.runs[after.id][1], board.runs[before.id][1]) == [
        "source: knows:30 against knows:20"
    ]
    assert changes(board) == []


@pytest.mark.slow
def test_weights_count_and_not_where_they_lie():
    task, model = write_colours(), save_model()
    Path("models.toml").write_text(f'[mine]\nsource = "{model}"')
    first = harness.run(task, "mine", limit=1)
    edit("models.toml", "hf:model", f"hf:{Path('model').absolute().as_posix()}")
    moved = harness.run(task, "mine", limit=2)
    save_model(num_hidden_layers=1)
    retrained = harness.run(task, "mine", limit=2)
    assert (named(first, moved), named(moved, retrained)) == ([], ["weights"])


@pytest.mark.slow
@pytest.mark.parametrize(("old", "new"), [('"{text}"', '"JA {text}"'), ('"ja"', '"JA"')])
def test_an_adapted_system_meets_the_parent_with_its_own_setup(old, new):
    labels = 'labels = { yes = "ja", no = "nein" }'
    task = planted.write_task("{text}", lambda n: (f"{n} ja", "yes"), labels)
    parent = "planted:hard_of_hearing"
    harness.plugins().register(planted)
    try:
        harness.adapt(task, parent, "rewrite", "same", settings={"writer": "planted:picky"})
        own, _ = harness.run_all([task], [parent, "same"])
        edit(task, old, new)
        harness.run(task, parent)
    finally:
        harness.plugins().unregister(planted)
    board = read_board()
    [found] = findings(board, changes(board, change="rewrite"))
    assert (found.match.b.run, found.comparison.headline.difference) == (own, 0)


def test_labels_show_the_part_of_two_prompts_that_differs(toys):
    task = write_task()
    prompts = [f"{OPENING} {way}: {{q}}" for way in ("sachlich", "freundlich")]
    runs = list(harness.run_all([task], ["upper:a"], settings=[{"prompt": p} for p in prompts]))
    values = ['prompt="…möglich und sachlich: {q}"', 'prompt="…möglich und freundlich: {q}"']
    board = read_board()
    names = [f"upper:a {value}" for value in values]
    assert labels_of(runs) == list(board.benchmark(None).names.values()) == names
    assert [match.names for match in changes(board)] == [(values[1], values[0])]


def test_prompts_that_differ_in_two_places_or_only_in_white_space_are_told_apart():
    prompts = [f"{a} {OPENING} {OPENING}{b}" for a in ("Du:", "Sie:") for b in (":", ": ", ":\n")]
    found = excerpts(prompts)
    assert len(set(found.values())) == 6
    assert found[prompts[-1]] == '"Sie: Beantworte die folg…möglich und:\\n"'


@given(st.sets(st.text("ab \n", max_size=5).map(lambda end: OPENING + end), min_size=1))
def test_different_prompts_never_get_the_same_label(prompts):
    assert len(set(excerpts(prompts).values())) == len(prompts)
