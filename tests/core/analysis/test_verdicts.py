"""A verdict says what is wrong with its runs."""

import json
from pathlib import Path

import pytest

import harness
from harness import Generate, Prediction, Reply, UserError
from harness.analysis.comparison import one_change_at_a_time
from support import scripted
from support.scripted import printed, printed_json, write_task

CUT_OFF, FILTERED = Reply("a long", cut_off=True), Reply(events=["filtered"])


@pytest.fixture(autouse=True)
def script():
    with scripted.installed() as script:
        yield script


def run_of(reply, task=None, **settings):
    scripted.script["x"] = reply
    return harness.run(task or write_task(), "scripted:x", settings=settings)


def score(outputs, task, name="theirs"):
    lines = (json.dumps({"id": id, "output": output}) for id, output in outputs.items())
    Path("outputs.jsonl").write_text("\n".join(lines))
    return harness.score(task, "outputs.jsonl", name)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("reply", "reason", "setting"),
    [
        (Reply("<think>Well", cut_off=True), "cut_off", "model.reasoning_tokens"),
        (Reply("", cut_off=True), "cut_off", "model.reasoning_tokens"),
        (CUT_OFF, "cut_off", "max_tokens"),
        (Reply(" "), "empty", "model.chat=true"),
        (FILTERED, "filtered", "content filter"),
    ],
)
def test_a_run_that_mostly_fails_is_not_ranked_and_says_what_to_set(reply, reason, setting):
    run = run_of(lambda number: reply if number < 21 else f"a{number}")
    assert (run.unranked, run.counts[reason]) == ((reason,), 21)
    assert setting in run.advice
    assert run.advice in printed("run", "--task", "task.toml", "--model", "scripted:x")


def test_half_is_not_most():
    run = run_of(lambda number: CUT_OFF if number < 20 else "?")
    assert (run.ranked, run.advice) == (True, "")


def test_failures_of_several_kinds_add_up():
    run = run_of(lambda number: [CUT_OFF, "", "?"][number % 3])
    assert run.unranked == ("cut_off", "empty")


def test_examples_are_counted_and_not_replies(toys, monkeypatch):
    def solve(self, word, toolkit):
        yield [Generate(f"{n} {word[3:]}") for n in range(5)]
        return Prediction("")

    monkeypatch.setattr(toys.Shout, "solve", solve)
    run = run_of(lambda number: CUT_OFF if number < 4 else "?", "shout")
    assert (run.examples, run.counts["cut_off"], run.ranked) == (16, 20, True)


def test_a_count_that_the_task_gives_stands(toys, monkeypatch):
    def solve(self, word, toolkit):
        yield [Generate(word[3:])]
        return Prediction("", {"cut_off": 0, "truncated": 0})

    monkeypatch.setattr(toys.Shout, "solve", solve)
    run = run_of(lambda _: Reply("TÜR and", cut_off=True, events=["truncated"]), "shout")
    assert (run.counts["cut_off"], run.counts["truncated"], run.ranked) == (0, 16, True)


def test_a_task_that_writes_to_the_budget_fails_only_by_writing_nothing(toys, monkeypatch):
    monkeypatch.setattr(toys.Shout, "writes_to_the_budget", True)
    monkeypatch.setattr(toys.Shout, "solve", lambda *_: Prediction((yield [Generate("1")])[0].text))
    assert run_of(lambda _: CUT_OFF, "shout").ranked
    run = run_of(lambda _: Reply("<think>", cut_off=True), "shout", **{"model.chat": True})
    assert (run.unranked, "model.reasoning_tokens" in run.advice) == (("empty",), True)


def test_a_filtered_example_scores_zero_and_is_counted_once(toys, monkeypatch):
    def solve(self, word, toolkit):
        [reply] = yield [Generate(word[3:])]
        return Prediction(word.upper(), {"unparsed": not reply.text})

    monkeypatch.setattr(toys.Shout, "solve", solve)
    run = run_of(lambda number: "fine" if number else FILTERED, "shout")
    assert (run.metrics["accuracy"].value, run.ranked) == (15 / 16, True)
    assert harness.show(run)[0].counts == {"filtered": 1}


def test_scored_outputs_are_treated_alike(toys, monkeypatch):
    def read_output(self, example, written):
        return Prediction("", {"unparsed": 1}) if written == "Nein." else written

    monkeypatch.setattr(toys.Shout, "read_output", read_output)
    run = score({n: "Nein." if n < 9 else "" for n in range(16)}, "shout")
    assert (run.unranked, run.counts["unparsed"], run.counts["empty"]) == (("unparsed",), 9, 7)
    assert score(dict.fromkeys(range(16), " "), "shout").unranked == ("empty",)


def test_compare_shows_status_counts_and_prompting_beside_the_verdict():
    bad = run_of(lambda _: Reply("a", cut_off=True, events=["grumbled"]), **{"model.chat": True})
    good = harness.run("task.toml", "scripted:right")
    summary = (
        "scripted:x is worse than scripted:right in exact_match, by 1.0000. "
        "But scripted:x is not ranked: most of its answers were cut off. "
        "scripted:x was prompted as chat, and scripted:right was prompted as plain text."
    )
    text = printed("compare", bad.id, good.id)
    explained = ["cut_off 40: replies that ran out", "grumbled 40: replies that came with a"]
    assert all(part in text for part in [summary, bad.advice, *explained])
    assert text.startswith(summary)
    [line] = printed_json("compare", bad.id, good.id)
    assert (line["summary"], line["metrics"]["exact_match"]["verdict"]) == (summary, "worse")
    sides = [
        (line[s]["unranked"], line[s]["counts"]["cut_off"], line[s]["prompting"]) for s in "ab"
    ]
    assert sides == [(["cut_off"], 40, "chat"), ([], 0, "plain")]


@pytest.mark.parametrize(("reason", "words"), [("oracle", "right answers"), ("overlap", "trained")])
def test_an_oracle_or_overlap_run_is_marked(toys, monkeypatch, reason, words):
    fair = harness.run("shout", "always:x")
    monkeypatch.setattr(toys.Shout, "unranked", lambda self: [reason])
    [line] = printed_json("compare", harness.run("shout", "upper:a").id, fair.id)
    assert (line["a"]["ranked"], line["a"]["unranked"]) == (False, [reason])
    assert words in line["summary"].partition("But upper:a is not ranked")[2]


def test_a_constant_label_scores_as_a_run_that_gives_it():
    task = write_task(["yes"] * 30 + ["no"] * 10, 'labels = { yes = "yes", no = "no" }')
    constant = score({f"r{n}": "yes" for n in range(40)}, task)
    other = score({f"r{n}": "no" for n in range(40)}, task, "other")
    values = {name: found.value for name, found in constant.metrics.items()}
    assert (other.constant, values["accuracy"]) == (pytest.approx(values), 0.75)
    as_released = other.model_copy(update={"constant": {}})
    assert harness.compare(as_released, as_released).constant == pytest.approx(values)
    assert "commonest answer would score accuracy 0.7500" in printed("compare", "other", "theirs")


def test_a_constant_text_is_the_commonest_reference():
    write_task(["Köln"] * 10 + [f"a{n}" for n in range(10, 40)])
    text = printed("run", "--task", "task.toml", "--model", "scripted:right")
    assert "commonest answer would score exact_match 0.2500" in text
    limited = harness.run("task.toml", "scripted:right", limit=20)
    full = harness.run("task.toml", "scripted:right")
    assert harness.compare(full, limited, shared=True).constant == {"exact_match": 0.5}


@pytest.mark.slow
def test_a_sweep_changes_one_thing_in_each_comparison_and_names_it(script):
    script["wrong"] = lambda _: "?"
    models, prompts = ["scripted:right", "scripted:wrong"], ["A {number}", "B {number}"]
    runs = list(harness.run_all([write_task()], models, settings=[{"prompt": p} for p in prompts]))
    [comparisons] = one_change_at_a_time(runs)
    pairs = {(runs.index(c.a), runs.index(c.b)) for c in comparisons}
    assert pairs == {(1, 0), (2, 0), (3, 1), (3, 2)}
    sweep = [f"--set=prompt={prompt}" for prompt in prompts]
    text = printed("run", "--task=task.toml", f"--model={models[0]}", *sweep)
    last = text.partition("Comparison on task, test split")[2]
    assert 'right prompt="B {number}" and scripted:right prompt="A {number}" have the same' in last
    assert "(A)" not in last


def test_a_study_marks_a_failed_run_among_the_others(script):
    script["x"] = lambda _: CUT_OFF
    Path("study.toml").write_text(
        f'tasks = "{write_task()}"\nmodels = ["scripted:right", "scripted:x"]'
    )
    text = printed("study", "study.toml", "--workers=0")
    assert text.count("scripted:x, not ranked (cut_off)") == 2
    assert "--set max_tokens=N" in text


def test_a_request_that_is_refused_names_its_example(script, monkeypatch):
    def reply(number):
        if number == 17:
            raise UserError("The prompt is too long.")
        return "?"

    with pytest.raises(UserError, match=r"^Example 'r17': The prompt is too long\.$"):
        run_of(reply)

    def refuse(self, requests):
        raise UserError("It does not fit.")

    monkeypatch.setattr(scripted.Scripted, "generate", refuse)
    with pytest.raises(UserError, match=r"^It does not fit\.$"):
        harness.run("task.toml", "scripted:right")
    monkeypatch.setattr(scripted.Scripted, "spare_tokens", lambda _, r: -r.prompt.count("33"))
    with pytest.raises(UserError, match=r"^Example 'r33': It does not fit\.$"):
        harness.run("task.toml", "scripted:right")


def test_many_labels_give_the_commonest_confusions():
    labels = [f"label{n}" for n in range(200)]
    table = ", ".join(f'{label} = "{label}"' for label in labels)
    task = write_task([*labels, "label7", "label7"], f"labels = {{ {table} }}")
    outputs = {f"r{n}": label for n, label in enumerate([*labels, "label9", "label9"])}
    run = score(outputs | {"r3": "label4"}, task)
    rows = printed("show", run.id).partition("The commonest confusions")[2].split()
    assert rows[-6:] == ["label7", "label9", "2", "label3", "label4", "1"]


def test_export_names_the_file_that_it_wrote():
    run = harness.run(write_task(), "scripted:right")
    assert printed("export", run.id, "out.csv") == "Wrote out.csv.\n"
    assert printed("export", run.id, "out") == "Wrote out/predictions.jsonl.\n"
