"""The board and the rating page in Chromium, on real runs of tiny models."""

import json
import os
import re
import shutil
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import urlencode

import duckdb
import psutil
import pytest
from playwright.sync_api import expect, sync_playwright

import harness
from harness.store import read_ratings
from harness_leaderboard.queries.board import _benchmark_id
from support import missing, plugin, refusal, tiny
from support.board import HOSTILE, scored, served, write_task

expect.set_options(timeout=60_000)

HOSTILE_PARENT = f"parent {HOSTILE}"
CATALOGUE = f"""
[{json.dumps(HOSTILE_PARENT, ensure_ascii=False)}]
source = "hf:multi"
[tiny-de]
source = "hf:de"
focus = "monolingual"
languages = ["de"]
counterpart = "tiny-multi"
[tiny-multi]
source = "hf:multi"
focus = "multilingual"
[{json.dumps(HOSTILE, ensure_ascii=False)}]
source = {json.dumps("always:" + HOSTILE.encode("unicode_escape").decode())}
focus = "monolingual"
languages = ["de"]
counterpart = "tiny-multi"
"""


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        missing("Put chromium on the PATH. Debian has it under that name.")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture(scope="module")
def store(tmp_path_factory, tiny_bertscore):
    folder = tmp_path_factory.mktemp("store")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        patch.setenv("HARNESS_CACHE", "cache")
        patch.setenv("HARNESS_RESULTS", "results")
        patch.setenv("HARNESS_REFERENCE", "reference")
        task = write_task()
        Path("models.toml").write_text(CATALOGUE, "utf-8")
        for seed, name in enumerate(["de", "multi"]):
            tiny.save(folder / name, seed=seed)
        pair, sample = ["tiny-de", "tiny-multi"], {"split": "sample"}
        harness.plugins().register(plugin)
        runs = SimpleNamespace(
            own=list(harness.run_all([task], [*pair, HOSTILE], settings={"max_tokens": 4})),
            more=harness.run(task, "tiny-de", settings={"max_tokens": 4, "shots": 1}),
            roles=list(harness.run_all(["germeval_full"], ["lexicon", "tiny-de"], **sample)),
            answers=list(
                harness.run_all(
                    ["fredsum_qr"],
                    ["always:oui", "always:non"],
                    limit=2,
                    **sample,
                    settings=tiny_bertscore | {"context": "head"},
                )
            ),
            dialogue=list(
                harness.run_all(
                    ["dialogue_fr"],
                    ["tiny-multi", HOSTILE],
                    **sample,
                    settings={"answer_tokens": 8},
                )
            ),
        )
        harness.adapt(task, HOSTILE_PARENT, "lora", "trained", settings={"steps": 2})
        for model in (HOSTILE_PARENT, "trained"):
            runs.trained = harness.run(task, model, limit=5, settings={"max_tokens": 4})
        objectives = {"judges.nli": "", "seeds": ["{topic} {emotion} " + HOSTILE]}
        few = {"generations": 1, "offspring": 1, "search_examples": 2, "held_out_examples": 2}
        harness.adapt(
            "affective_generation",
            "always:Oh no",
            "mopo",
            "evolved",
            **sample,
            settings=objectives | few,
        )
        for model in ("always:Oh no", "evolved"):
            harness.run("affective_generation", model, **sample, settings={"judges.nli": ""})
        runs.labelled = harness.run("emotion", "upper:ties", **sample)
        harness.plugins().unregister(plugin)
    environment = os.environ | {
        "HARNESS_RESULTS": "results",
        "HARNESS_REFERENCE": "reference",
        "STREAMLIT_BROWSER_GATHER_USAGE_STATS": "true",
    }
    with served("leaderboard", cwd=folder, env=environment) as (runs.url, runs.server):
        runs.folder = folder
        yield runs


@pytest.fixture
def page(browser):
    """It fails the test if the page asks for anything but the app's own files."""
    context = browser.new_context(viewport={"width": 1400, "height": 900})
    strays = []

    def guard(route):
        url = route.request.url
        if url.startswith("http://127.0.0.1:") and "fetched" not in url.partition("?")[0]:
            return route.continue_()
        strays.append(url)
        return route.abort()

    context.route("**/*", guard)
    yield (page := context.new_page())
    assert (strays, page.get_by_test_id("stException").count()) == ([], 0)
    assert page.title() != "ran"
    context.close()


def visit(page, url, path="", **view):
    page.goto(f"{url}/{path}?{urlencode(view)}")
    return page.get_by_test_id("stMain")


def choose(page, label, option):
    page.get_by_test_id("stSelectbox").filter(has_text=label).get_by_role("combobox").first.click()
    page.get_by_role("option", name=option).first.click()


@pytest.mark.slow
def test_the_front_page_answers_and_leads_to_every_other(page, store):
    main = visit(page, store.url)
    # A tiny model never ends an answer.
    expect(main).to_contain_text("The runs settle nothing")
    expect(main.locator(".sentence").nth(1)).to_contain_text("tiny-multi is not ranked")
    expect(main.locator(".sentence").nth(1)).to_contain_text(HOSTILE)
    expect(main).to_contain_text("--model tiny-multi --set max_tokens=4 --set shots=1")
    choose(page, "Language", "French")
    expect(main).to_contain_text("No French model has been measured against its counterpart")
    expect(main).to_contain_text("--task dialogue_fr --model claire-7b --model falcon-7b")
    for title, text in {
        "What helped": "shots=1",
        "Human ratings": "harness rate",
        "A run": "To repeat it",
        "Examples": "Prompt and raw reply",
        "Ranking": "against the best",
    }.items():
        page.get_by_test_id("stHeader").get_by_role("link", name=title, exact=True).click()
        expect(main).to_contain_text(text)


@pytest.mark.slow
def test_an_adapted_system_is_shown_against_its_parent_with_cost_and_curve(page, store):
    main = visit(page, store.url, "helped")
    expect(main.locator("h2")).to_have_text(["Train the model", "Change the prompt"])
    expect(main.locator(".finding").nth(1)).to_contain_text(HOSTILE_PARENT)
    expect(main.locator(".finding").nth(1)).to_contain_text("for 2 steps")
    expect(main.get_by_test_id("stVegaLiteChart").first).to_contain_text("Step 2 was kept")
    main = visit(page, store.url, "run", run=store.trained.id)
    repeat, made = main.locator(".command").first, main.locator(".command").last
    expect(made).to_contain_text("--recipe lora --name trained --set steps=2")
    expect(repeat).to_have_text(re.compile(r"^harness run .*--model trained[^\n]*$"))


@pytest.mark.slow
def test_a_search_shows_its_front_and_a_run_its_confusion_matrix(page, store):
    main = visit(page, store.url, "helped", change="mopo")
    expect(main).to_contain_text("Nothing beat the starting point")
    expect(main.get_by_test_id("stVegaLiteChart")).to_contain_text("Pareto front")
    main.get_by_text("Candidates", exact=True).click()
    expect(main.locator("details[open]")).to_contain_text(HOSTILE)
    main = visit(page, store.url, "run", run=store.labelled.id)
    expect(main.locator("tr", has_text="sadness").last.locator("td")).to_have_text(
        ["sadness", *"3000000"]
    )


@pytest.mark.slow
def test_a_filter_goes_into_the_address_which_can_be_shared(page, store):
    main = visit(page, store.url, "ranking", benchmark=store.more.benchmark)
    expect(main.locator("tbody tr")).to_have_count(4)
    expect(main.get_by_test_id("stVegaLiteChart")).to_have_count(3)
    choose(page, "Focus", "monolingual")
    expect(main.locator("tbody tr")).to_have_count(3)
    other = page.context.new_page()
    other.goto(page.url)
    expect(other.locator("tbody tr")).to_have_count(3)
    with other.expect_download() as download:
        other.get_by_role("button", name="CSV").click()
    rows = Path(download.value.path()).read_text("utf-8-sig").splitlines()
    assert (len(rows), rows[1].count(f"'{HOSTILE}")) == (4, 1)


@pytest.mark.slow
def test_published_figures_stand_apart(page, store):
    main = visit(page, store.url, "ranking", language="de")
    choose(page, "Benchmark", "germeval_full")
    expect(main).to_contain_text("Source: Thor 2023")
    expect(main.locator("table").first.locator("tbody tr")).to_have_count(2)
    expect(main).to_contain_text("These runs get no rank (sample)")


@pytest.mark.slow
def test_examples_are_marked_and_hostile_text_stays_text(page, store):
    def examples(a, b):
        return visit(page, store.url, "examples", benchmark=_benchmark_id(a), a=a.id, b=b.id)

    expect(examples(*store.roles).locator(".legend")).to_contain_text("Cue Source Message")
    main = examples(*store.answers)
    main.get_by_text("Selected context").first.click()
    expect(main.locator("details[open] pre")).to_contain_text(" : ")
    main = examples(store.own[2], store.own[0])
    main.get_by_text("Prompt and raw reply").first.click()
    expect(main.locator("details[open] pre").last).to_have_text(HOSTILE)
    expect(visit(page, store.url, "run", run=store.own[2].id)).to_contain_text(HOSTILE)
    expect(visit(page, store.url, "run", run=HOSTILE).locator(".warning")).to_contain_text(HOSTILE)


@pytest.mark.slow
def test_a_new_run_appears_and_a_damaged_one_is_named(page, store, monkeypatch):
    monkeypatch.chdir(store.folder)
    main = visit(page, store.url, "ranking", benchmark=store.more.benchmark)
    expect(main.locator("tbody tr")).to_have_count(4)
    run = scored("t.toml", "newcomer", {n + 1: f"a{n}" for n in range(30)})
    Path("results/runs/cut.parquet").write_bytes(b"PAR1")
    with duckdb.connect("results/results.duckdb") as held:
        assert held.execute("FROM runs WHERE model = 'newcomer'").fetchall()
        page.reload()
        expect(main).to_contain_text("newcomer has the best exact_match. Every other run with")
    expect(main.locator(".warning")).to_contain_text("cut.parquet is damaged")
    for name in ("cut", run.id):
        Path(f"results/runs/{name}.parquet").unlink()


@pytest.mark.slow
def test_it_listens_on_loopback_only_and_a_busy_port_is_one_line(store):
    connections = psutil.Process(store.server.pid).net_connections()
    assert [c.laddr.ip for c in connections if c.status == "LISTEN"] == ["127.0.0.1"]
    assert "Cannot listen" in refusal("leaderboard", "--port", store.url.rpartition(":")[2])
    assert "No run can be rated" in refusal("rate")


@pytest.mark.slow
def test_a_board_without_runs_shows_published_figures_and_writes_nothing(page):
    with served("leaderboard") as (url, _):
        main = visit(page, url)
        expect(main).to_contain_text("There are no runs yet")
        expect(main).to_contain_text("0.8247")
    assert not Path("results").exists()


@pytest.mark.slow
def test_two_people_rate_blind_and_a_reload_keeps_it(page, store, monkeypatch):
    monkeypatch.chdir(store.folder)
    sent = []
    page.on("websocket", lambda socket: socket.on("framereceived", sent.append))

    def answer(page, question, choice):
        group = page.get_by_role("radiogroup", name=question)
        group.get_by_text(choice, exact=True).click()
        return group.get_by_role("radio", name=choice, exact=True)

    def wait_for_ratings(count):
        for _ in range(1200):
            if len(read_ratings()) >= count:
                return
            page.wait_for_timeout(50)
        pytest.fail("An answer was not saved.")

    with served("rate") as (url, _):
        page.goto(url)
        page.get_by_label("Your name").fill("Ann")
        page.get_by_role("button", name="Start").click()
        answer(page, "Do the speakers take turns?", "partly")
        chosen = answer(page, "Does it repeat itself", "once")
        wait_for_ratings(2)
        page.reload()
        expect(chosen).to_be_checked()
        other = page.context.new_page()
        for text in (1, 2):
            other.goto(f"{url}/?rater=Bo&text={text}")
            answer(other, "Do the speakers take turns?", "no")
            wait_for_ratings(2 + text)
        for label in page.get_by_role("radiogroup").get_by_text("does not apply").all():
            label.evaluate("label => label.click()")
            page.wait_for_timeout(30)
        page.get_by_role("button", name="Next", exact=True).click()
        expect(page.get_by_role("heading", name="Text 2")).to_be_in_viewport()
        assert [r.answer for r in read_ratings("ann")] == ["does not apply"] * 13
        expect(page.get_by_role("radio", checked=True)).to_have_count(0)
    traffic = b"".join(sent)
    assert b"<script>document.title" not in traffic
    assert b"&lt;script&gt;" in traffic
    for secret in ("tiny-multi", *(run.id for run in store.dialogue)):
        assert secret.encode() not in traffic
    main = visit(page, store.url, "ratings")
    expect(main.locator("table").last.locator("tbody tr")).to_contain_text("Interaction")
    Path("results/ratings.sqlite").unlink()
