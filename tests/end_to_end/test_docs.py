"""The examples in the docs work as they are written."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from textwrap import dedent

import duckdb
import pytest
import typer
from typer.testing import CliRunner

import harness
from harness.cli.commands import app
from harness.options import check_names, single_settings
from harness.recipes.request import AdaptRequest
from harness_plugins.scaffold.command import new_plugin
from harness_tasks.benchmarks.germeval.data import SAMPLE
from support import REPOSITORY, install_plugin, json_lines, tiny


def blocks(page, language):
    found = re.findall(
        f"```{language}\n(.*?)```", (REPOSITORY / page).read_text("utf-8"), re.DOTALL
    )
    assert found
    return found


def test_the_readme_commands():
    first, tests, _ = (block.strip() for block in blocks("README.md", "sh"))
    runs = json_lines(*first.partition("bin/harness")[2].replace("smollm2-135m", "lexicon").split())
    assert [(run["split"], run["ranked"]) for run in runs] == [("sample", False)]
    assert tests in (REPOSITORY / ".ci/run").read_text("utf-8")


def test_the_sql_examples(toys):
    own = {"data": SAMPLE / "speeches", "train_data": SAMPLE / "train"}
    harness.run("germeval_full", "always:[sagt]", settings=own)
    with duckdb.connect("results/results.duckdb", read_only=True) as connection:
        ranking, settings, recall, replies = (
            connection.execute(sql).fetchall() for sql in blocks("docs/reference/store.md", "sql")
        )
    assert ranking[0][:4] == ("germeval_full", "custom", "always:[sagt]", "joint_f1")
    assert settings[0][1:3] == ("en", "5")
    assert [row[-1] for row in recall] == [0, 0, 0, 0, 0.25, 1 / 3]
    assert replies[0][1:] == ("cues", "[sagt]", 31)


def test_the_python_example():
    exec(blocks("docs/reference/command-line.md", "python")[0], {})
    assert [run["model"] for run in harness.list("runs")] == ["lexicon", "again"]


def test_the_plugin_walk(tmp_path):
    metric, backend, hooks, test = blocks("docs/how-to/plugins.md", "python")
    new_plugin("capitals")
    package = Path("capitals/src/capitals_harness_plugin")
    (package / "metric.py").write_text(metric)
    (package / "backend.py").write_text(backend)
    with (package / "__init__.py").open("a") as file:
        file.write(hooks)
    task = (package / "task.py").read_text("utf-8").replace('"exact_match"', '"contains"')
    (package / "task.py").write_text(task, "utf-8")
    installed = install_plugin(tmp_path / "capitals/src", package.name)
    [run] = json_lines("run", "--task", "capitals", "--model", "always:Paris, Wien", **installed)
    assert run["metrics"]["contains"]["value"] == 2 / 8
    command = [sys.executable, "-c", f"{test}\ntest_it_conforms()"]
    subprocess.run(command, env=os.environ | installed, check=True)


def test_the_catalogue_example():
    Path("models.toml").write_text(blocks("docs/how-to/models.md", "toml")[0], "utf-8")
    assert "my-german-model" in [row["name"] for row in harness.list("models")]


def test_the_file_example():
    Path("speeches").mkdir()
    Path("speeches/a.json").write_text(blocks("docs/benchmarks/germeval.md", "json")[0], "utf-8")
    run = harness.score("germeval_full", "speeches", "gold", settings={"data": "speeches"})
    assert run.metrics["joint_f1"].value == 1


def commands(text):
    lines = (line for line in text.splitlines() if line.strip().startswith("harness "))
    return [shlex.split(line, comments=True)[1:] for line in lines]


@pytest.mark.parametrize(
    ("page", "ends_with"),
    [
        ("dialogue", "Against the first"),
        ("fredsum", "on fredsum_qr"),
        ("leaderboard", "Wrote ranking.tex"),
        ("models", "A is"),
        ("perplexity", "Against the first"),
        ("searches", "Against the first"),
        ("short-texts", "weighted_f1"),
        ("store", "lexicon on germeval_full"),
        ("studies", "Holm"),
        ("task-files", "Against the first"),
        ("training", "Wrote .* to dialogues.txt"),
    ],
)
def test_the_commands_of_a_page(page, ends_with, tiny_bertscore, data, monkeypatch):
    """With tiny models under the names that the page uses, and of a whole split only a part."""
    shutil.copytree(REPOSITORY / "docs/examples", "docs/examples")
    tiny.save_classifier(Path("nli"))
    catalogue = '[mdeberta-nli]\nsource = "nli:nli"\n'
    for seed, name in enumerate(["gpt2", "smollm2-135m"]):
        catalogue += f'[{name}]\nsource = "hf:{tiny.save(Path(name), seed=seed)}"\n'
    Path("models.toml").write_text(catalogue)
    monkeypatch.delenv("HARNESS_REFERENCE")
    if page == "store":
        harness.run("germeval_full", "lexicon", split="sample")
    for command in commands("".join(blocks(next(REPOSITORY.glob(f"docs/[bhr]*/{page}.md")), "sh"))):
        if page == "fredsum":
            command += [f"--set={key}={value}" for key, value in tiny_bertscore.items()]
        if page in ("dialogue", "models", "training") and command[0] == "run":
            command += ["--limit=2"]
        command += ["--workers=0"] * (command[0] == "study")
        done = CliRunner().invoke(app, command, catch_exceptions=False)
        assert done.exit_code == 0, done.output
    assert re.search(ends_with, done.stdout)


def test_every_other_command_has_arguments_that_the_harness_takes():
    pages = [*REPOSITORY.glob("*.md"), *REPOSITORY.glob("docs/**/*.md")]
    built_in = typer.main.get_group(app).commands
    checked = 0
    for verb, *arguments in commands("\n".join(page.read_text("utf-8") for page in pages)):
        is_synopsis = any(re.search(r"[\[|…]", argument) for argument in arguments)
        if verb in built_in and not is_synopsis:
            given = built_in[verb].make_context(verb, arguments).params
            if verb == "adapt":
                settings = single_settings(given["assignments"] or [])
                request = AdaptRequest(
                    *map(given.get, ("task", "model", "recipe", "split")), settings
                )
                check_names(settings, request.option_scopes())
            checked += 1
    assert checked > 40


def test_every_link_leads_to_a_file_and_a_heading():
    pages = ["*.md", "docs/**/*.md", "results/README.md", "results/reference/*.md"]
    for page in (page for pattern in pages for page in REPOSITORY.glob(pattern)):
        for path, anchor in re.findall(r"]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
            target = page.parent / path if path else page
            assert target.exists(), (page.name, path)
            if anchor:
                headings = re.findall("^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
                slugs = [re.sub(r"[^\w -]", "", one).lower().replace(" ", "-") for one in headings]
                assert anchor in slugs, (page.name, path, anchor)


@pytest.mark.parametrize(("page", "file"), [("task-files", "bewertungen"), ("studies", "study")])
def test_the_file_on_a_page_is_the_one_in_the_folder(page, file):
    [shown] = blocks(next(REPOSITORY.glob(f"docs/[bhr]*/{page}.md")), "toml")
    kept = (REPOSITORY / f"docs/examples/{file}.toml").read_text("utf-8")
    assert dedent(shown).strip() == kept.strip()
