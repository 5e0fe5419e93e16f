"""A run's id covers all that it reports, and the cache says when it has answered."""

import importlib
import sqlite3
import sys
import time
from contextlib import closing
from functools import partial
from pathlib import Path

import pytest

import harness
from harness import UserError
from harness.evaluation.evaluation import benchmarks_named
from support import scripted
from support.scripted import printed, printed_json, write_task

REPLIES = Path("cache/replies-v1.sqlite")
RUN = ("run", "--task=task.toml", "--model=scripted:right")


@pytest.fixture(autouse=True)
def script():
    write_task()
    with scripted.installed() as script:
        yield script


def run(**how):
    return harness.run("task.toml", "scripted:right", **how)


def change_cache(query):
    with closing(sqlite3.connect(REPLIES)) as cache, cache:
        cache.execute(query)


def fingerprint(task="task.toml"):
    [benchmark] = benchmarks_named(task, None, {})
    benchmark.prepare()
    return benchmark.fingerprint


@pytest.mark.slow
def test_a_run_reports_what_the_task_file_says_now():
    found = []
    for more in ("", 'language = "de"\n'):
        for metrics in ('["rouge", "exact_match"]', '["exact_match", "rouge"]'):
            write_task(more=f"{more}metrics = {metrics}")
            found.append((run(), fingerprint()))
    assert [(one.language, one.headline == "exact_match") for one, _ in found] == [
        ("und", False), ("und", True), ("de", False), ("de", True)
    ]  # fmt: skip
    assert len({one.id for one, _ in found}) == len({digest for _, digest in found}) == 4
    assert (run(), fingerprint()) == found[-1]


def test_a_run_reports_what_an_edited_metric_says_now(toys, monkeypatch):
    first = harness.run("shout", "upper:a")
    halved = {"accuracy": harness.Measure(lambda totals: totals["right"] / totals["examples"] / 2)}
    monkeypatch.setattr(toys.Same, "measures", lambda self: halved)
    second = harness.run("shout", "upper:a")
    assert (second.metrics["accuracy"].value, second.benchmark) == (0.5, first.benchmark)


def test_editing_a_plugin_changes_the_fingerprint(monkeypatch):
    source = Path("own_metric.py")
    source.write_text(
        "import harness\nfrom support.plugin import Same\n"
        "class Own(Same): pass\n"
        "@harness.hookimpl\n"
        "def harness_metrics(): return [harness.Entry('own', 'own_metric:Own')]\n"
    )
    monkeypatch.syspath_prepend(Path.cwd())
    harness.plugins().register(plugin := importlib.import_module("own_metric"))
    try:
        write_task(more='metrics = ["own"]')
        before = fingerprint()
        assert fingerprint() == before
        source.write_text(source.read_text().replace("pass", "lowest = 1"))
        assert fingerprint() != before
    finally:
        harness.plugins().unregister(plugin)
        del sys.modules["own_metric"]


def test_a_run_and_a_study_report_the_catalogue_as_it_is_now():
    Path("study.toml").write_text('tasks = "task.toml"\nmodels = "mine"')
    for size in (1, 2):
        Path("models.toml").write_text(f'[mine]\nsource = "scripted:right"\nsize = {size}')
        assert harness.study("study.toml").runs[0].catalogue.size == size


def test_cached_replies_are_told_with_their_age_and_fresh_replaces_them(
    script, monkeypatch, capsys
):
    with monkeypatch.context() as earlier:
        earlier.setattr(time, "time", partial(float, time.time() - 3.5 * 86_400))
        assert "cache" not in printed(*RUN, "--limit=10")
    assert "10 of 40 replies came from the cache (3 days old)" in printed(*RUN)
    script["right"] = lambda _: "changed"
    assert "40 of 40 replies came from the cache (under a minute to 3 days old)" in printed(*RUN)
    [stale], [fresh] = printed_json(*RUN), printed_json(*RUN, "--fresh")
    assert capsys.readouterr().err.count("40 of 40 replies came from the cache") == 1
    assert [line["metrics"]["exact_match"]["value"] for line in (stale, fresh)] == [1, 0]
    again = run()
    assert (again.id, again.cache.from_cache) == (fresh["run"], 40)


def test_a_fresh_study_runs_its_stored_cells_again(script):
    Path("study.toml").write_text('tasks = "task.toml"\nmodels = "scripted:right"')
    harness.study("study.toml")
    script["right"] = lambda _: "changed"
    assert harness.study("study.toml", fresh=True).runs[0].metrics["exact_match"].value == 0


@pytest.mark.slow
@pytest.mark.parametrize("damaged", [b'"a18"', b'"a1\xff"', b"'a17\""])
def test_a_reply_with_a_changed_byte_is_asked_again(damaged):
    first = run()
    REPLIES.write_bytes(REPLIES.read_bytes().replace(b'"a17"', damaged))
    again = run()
    assert (again, again.cache.from_cache, run().cache.from_cache) == (first, 39, 40)


def test_an_emptied_cache_is_asked_again():
    first = run()
    REPLIES.write_bytes(b"")
    again = run()
    assert (again, again.cache.from_cache) == (first, 0)


def test_replies_of_the_first_release_are_used_and_guarded_from_then_on():
    first = run()
    change_cache("DROP TABLE seals")
    assert "40 of 40 replies came from the cache (40 of unknown age)" in printed(*RUN)
    change_cache("UPDATE replies SET reply = replace(reply, 'a17', 'a18')")
    again = run()
    assert (again, again.cache.from_cache) == (first, 39)


def test_a_cache_that_cannot_be_written_is_one_line_before_the_model_is_asked(script, monkeypatch):
    run(limit=1)
    script.clear()
    connect = sqlite3.connect
    # File modes do not hold root back.
    monkeypatch.setattr(sqlite3, "connect", lambda p, **_: connect(f"file:{p}?mode=ro", uri=True))
    with pytest.raises(UserError, match=r"cannot be written: .*readonly.*Set HARNESS_CACHE"):
        run()
    monkeypatch.setenv("HARNESS_CACHE", "task.toml/cache")
    with pytest.raises(UserError, match=r"^The cache task\.toml/cache cannot be written"):
        run()


def test_a_study_does_not_skip_a_cell_whose_language_was_edited():
    Path("study.toml").write_text('tasks = "task.toml"\nmodels = "scripted:right"')
    for language in ("de", "fr"):
        write_task(more=f'language = "{language}"')
        assert harness.study("study.toml").runs[0].language == language
