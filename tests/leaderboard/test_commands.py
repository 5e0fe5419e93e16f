"""The board's commands are run as they are shown."""

import shlex
import shutil
from pathlib import Path

import pytest

import harness
from harness_leaderboard.pages import html
from harness_leaderboard.queries.board import read_board
from harness_leaderboard.queries.commands import Commands
from harness_leaderboard.queries.helped import changes, without_parent
from harness_leaderboard.queries.pairs import pairs
from support import json_lines, planted
from support.api import scripted
from support.board import append, edit, write_task
from support.training import adapt, save_model
from support.training import write_task as write_colours


@pytest.fixture
def task(toys):
    return write_task()


def execute(script):
    """Returns the last line that the commands print."""
    return [json_lines(*shlex.split(line)[1:]) for line in script.lines][-1][-1]


def repeating(run):
    return Commands(read_board().catalogue).repeating(run)


def close_gaps(expected=1):
    """Runs the command of each gap on the front page, and returns the pairs that it then has."""
    scripts = [gap.script for gap in pairs(read_board(), "de").gaps]
    assert len(scripts) == expected
    for script in scripts:
        execute(script)
    matches, gaps = pairs(read_board(), "de")
    assert gaps == []
    return matches


def test_a_run_is_repeated_after_its_task_file_was_edited(task):
    run = harness.run(task, "mono")
    edit(task, '"{q}"', '"{q}\\n"\nshots = 3')
    script = repeating(run)
    assert (execute(script)["run"], script.changes) == (run.id, [])
    assert harness.run(task, "mono").id != run.id


@pytest.mark.slow
@pytest.mark.parametrize(
    ("file", "old", "new", "told"),
    [
        ("t.csv", "7,a7", "7,b7", "The examples of t have changed."),
        ("train.csv", "97,a97", "97,b97", "The training examples of t have changed."),
        ("t.toml", "target", "max_tokens = 9\ntarget", "max_tokens was null, and is now 9."),
        ("t.toml", "target", 'metrics = "rouge"\ntarget', "The metrics were exact_match."),
        ("t.toml", '"de"', '"fr"', "The language was de, and is now fr."),
        ("models.toml", ":20", ":21", "mono stood for knows:20, and now stands for knows:21."),
        ("models.toml", "size", "options.bits = 'x'\nsize", "The options of mono in the catalogue"),
    ],
)
def test_what_no_setting_undoes_is_named(task, file, old, new, told):
    run = harness.run(task, "mono", settings={"shots": 1})
    assert repeating(run).changes == []
    edit(file, old, new)
    [change] = repeating(run).changes
    assert change.startswith(told)


def test_a_task_file_that_is_gone_or_broken_is_named(task):
    run = harness.run(task, "mono")
    edit(task, "prompt", "promt")
    assert "Unknown key 'promt'" in repeating(run).changes[0]
    Path(task).unlink()
    assert repeating(run).changes == ["The task file t.toml is not here."]


def test_an_adapted_system_is_run_as_it_is_or_made_again(task):
    harness.adapt(task, "mono", "memorise", "mine", settings={"more": 3})
    run = harness.run(task, "mine")
    assert (execute(script := repeating(run))["run"], len(script.lines)) == (run.id, 1)
    shutil.rmtree("results/systems/mine")
    assert (execute(script := repeating(run))["run"], script.changes) == (run.id, [])

    shutil.rmtree("results/systems/mine")
    harness.adapt(task, "mono", "memorise", "mine", settings={"more": 9})
    again = execute(script := repeating(run))
    assert script.changes == ["mine is now another system, so this makes mine-2."]
    assert again["metrics"]["exact_match"]["value"] == run.metrics["exact_match"].value == 23 / 30


def test_a_command_keeps_its_lines_of_spaces(task, monkeypatch):
    from html import unescape

    from streamlit.string_util import clean_text

    run, sent = harness.run(task, "mono", settings={"prompt": "\n  \n{q}"}), []
    monkeypatch.setattr(html.st, "html", sent.append)
    html.show(html.script(repeating(run), ""))
    shown = unescape(clean_text(sent[0]).partition('"command">')[2].partition("</pre>")[0])
    assert json_lines(*shlex.split(shown)[1:])[0]["run"] == run.id


def test_a_gap_closes_after_shots_were_changed_in_the_file(task):
    mono = harness.run(task, "mono")
    append(task, "\nshots = 2")
    [match] = close_gaps()
    assert (match.a.run, match.b.run.settings["shots"]) == (mono, 0)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("file", "more"),
    [("t.csv", "30,a30\n"), ("train.csv", "99,a99\n"), ("t.toml", "\nmax_tokens=9")],
)
def test_a_gap_closes_after_rows_or_a_limit_were_added(task, file, more):
    old = harness.run(task, "mono", settings={"shots": 1})
    append(file, more)
    [match] = close_gaps()
    assert (match.names, match.a.run.settings["shots"]) == (("mono", "multi"), 1)
    assert match.a.run != old


@pytest.mark.slow
def test_the_gaps_of_two_lora_systems_close_after_the_prompt_was_edited():
    task, _ = write_colours(), save_model("mono")
    save_model("multi", num_hidden_layers=1)
    Path("models.toml").write_text(
        '[mono]\nsource = "hf:mono"\nfocus = "monolingual"\nlanguages = ["de"]\n'
        'counterpart = "multi"\n[multi]\nsource = "hf:multi"'
    )
    for name, rate in {"slow": 0.001, "fast": 0.01}.items():
        adapt(task, "mono", name, learning_rate=rate)
        harness.run(task, name, limit=2)
    edit(task, "Farbe von", "Die Farbe von")
    assert [(match.names, match.topic) for match in close_gaps(2)] == [
        (("slow", "multi-lora"), "lora, 2 steps learning_rate=0.001"),
        (("fast", "multi-lora-2"), "lora, 2 steps learning_rate=0.01"),
    ]


def test_an_adapted_systems_gap_closes_after_its_training_rows_changed(task, toys, monkeypatch):
    make = toys.Memorise.make

    def naming_its_examples(self, *folders):
        outcome = make(self, *folders)
        return harness.Outcome(**vars(outcome) | {"examples": self.job.task.training_examples()})

    monkeypatch.setattr(toys.Memorise, "make", naming_its_examples)
    harness.adapt(task, "mono", "memorise", "mine")
    harness.run(task, "mine")
    append("train.csv", "99,a99\n")
    assert [match.names for match in close_gaps()] == [("mono-memorise", "multi-memorise")]


def test_a_gap_closes_without_the_options_that_the_other_backend_lacks(task):
    edit("models.toml", "knows:5", save_model())
    with scripted() as server:
        edit("models.toml", "knows:20", server.model)
        given = {"model.concurrency": 2, "model.body.top_k": 1, "max_tokens": 2}
        harness.run(task, "mono", limit=2, settings=given)
    [match] = close_gaps()
    assert (match.b.run.backend, match.b.run.invocation.settings) == ("hf", {"max_tokens": "2"})


@pytest.mark.parametrize("published", [False, True])
def test_a_gap_closes_for_a_task_file_in_a_subfolder(toys, monkeypatch, tmp_path, published):
    Path("work").mkdir()
    with monkeypatch.context() as inside:
        inside.chdir("work")
        inside.setenv("HARNESS_RESULTS", str(tmp_path / ("theirs" if published else "results")))
        run = harness.run(write_task(), "mono")
        if published:
            harness.export_run(run, tmp_path / "reference", text=False)
    shutil.move("work/models.toml", ".")
    [match] = close_gaps()
    assert match.b.run.invocation.task == str(Path("work/t.toml"))


def test_a_parent_with_another_source_is_not_the_one_that_was_adapted(task):
    harness.adapt(task, "mono", "memorise", "mine")
    edit("models.toml", "knows:20", "knows:9")
    list(harness.run_all([task], ["mine", "mono"]))
    board = read_board()
    [alone] = without_parent(board)
    assert Commands(board.catalogue).for_parent(alone.info).changes == [
        "mine was made from 20, which mono no longer is."
    ]


def test_a_parent_is_run_with_its_systems_own_setup():
    task = planted.write_task("{text}", lambda n: (f"{n} ja", "ja"))
    harness.plugins().register(planted)
    try:
        settings = {"writer": "planted:mutator", "generations": 1}
        harness.adapt(task, "planted:picky", "mopo", "found", settings=settings)
        harness.run(task, "found")
        edit(task, "{text}", "Neu: {text}")
        harness.run(task, "planted:picky")
        board = read_board()
        [alone] = without_parent(board)
        execute(Commands(board.catalogue).for_parent(alone.info))
    finally:
        harness.plugins().unregister(planted)
    [match] = changes(read_board(), change="mopo")
    assert match.b.run.settings["prompt"] == "{text}"
