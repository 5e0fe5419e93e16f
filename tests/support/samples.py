"""The code samples of Markdown pages, and how to run them without large models."""

import re
import shlex
import shutil
import tomllib
from pathlib import Path
from textwrap import dedent
from typing import NamedTuple

import duckdb
import typer

import harness
from harness import registry
from harness.cli.commands import app
from harness.options import check_names, parse_settings, single_settings
from harness.recipes.request import AdaptRequest
from harness.registry.resolve import open_tasks
from harness_tasks.benchmarks.germeval.data import SAMPLE
from support import REPOSITORY, cli, install_plugin, json_lines, run_python

RELEASED = REPOSITORY / "tests/released/0.1.0"
STAND_INS = ("gpt2", "smollm2-135m", "mdeberta-nli")
"""The catalogue's models in whose place the samples get tiny ones."""
NEEDS_MORE = re.compile(r"\d+b\b|api:|gguf:|lm-eval:|^harness (leaderboard|rate)\b", re.MULTILINE)
"""A large model, a server, a file of the user's or a browser."""
VERDICT = re.compile(r"\b(better|worse|undecided)\b", re.IGNORECASE)


class Sample(NamedTuple):
    language: str
    text: str

    @property
    def commands(self):
        """The arguments of each `harness` command in it."""
        lines = re.findall(r"(?m)(?:^|bin/|-m )harness (.*)", self.text.replace("\\\n", ""))
        return [shlex.split(line, comments=True) for line in lines]

    @property
    def is_runnable(self):
        """Whether it is a shell sample of nothing but commands that tiny models can serve."""
        lines = self.text.replace("\\\n", "").strip().splitlines()
        is_ours = self.language == "sh" and all(re.match("harness |#|$", line) for line in lines)
        return is_ours and not NEEDS_MORE.search(self.text)


def samples_of(page):
    found = re.findall(r"(?ms)^( *)```(\w*)\n(.*?)^\1```", page.read_text("utf-8"))
    return [Sample(language, dedent(text)) for _, language, text in found]


def texts_in(samples, language):
    return [sample.text for sample in samples if sample.language == language]


def released_samples():
    """The samples of the released docs, by the name of their page."""
    return {page.stem: samples_of(page) for page in sorted(RELEASED.glob("samples/*.md"))}


def save_stand_ins(folder):
    """Save tiny models, and return a `models.toml` that gives them the names in `STAND_INS`."""
    from support import tiny

    *generators, classifier = STAND_INS
    sources = {n: f"hf:{tiny.save(folder / n, seed=seed)}" for seed, n in enumerate(generators)}
    sources[classifier] = f"nli:{tiny.save_classifier(folder / classifier)}"
    return "".join(f"[{name}]\nsource = '{source}'\n" for name, source in sources.items())


def run_page(samples, examples, bertscore):
    """Run scripts and commands in order, check what each command makes, and return its output."""
    shutil.copytree(examples, "docs/examples")
    names, printed = {}, ""
    for sample in samples:
        if sample.language == "python":
            exec(sample.text, names)
            continue
        for verb, *arguments in sample.commands:
            # Such a page takes for granted that the reader has a run.
            if verb in ("show", "export") and not harness.Store().contents()[0]:
                harness.run("germeval_full", "lexicon", split="sample")
            given = _parse(verb, arguments)
            done = cli(verb, *arguments, *_shortcuts(verb, given, bertscore))
            assert done.returncode == 0, done.stderr
            _check_result(verb, given, done.stdout)
            printed += done.stdout
    return printed


def _shortcuts(verb, given, bertscore):
    """The options that keep a command short: a few examples, and no real BERT."""
    if verb == "study":
        return ["--workers=0"]
    if verb != "run":
        return []
    options = []
    if any(task.startswith("fredsum") for task in given["task"]):
        options += [f"--set={key}={value}" for key, value in bertscore.items()]
    if not given["limit"] and not any(task.endswith(".toml") for task in given["task"]):
        options.append("--limit=4")
    return options


def _check_result(verb, given, printed):
    stored, _ = harness.Store().contents()
    compares = verb == "compare" or (verb == "study" and not given["dry_run"])
    if verb == "run":
        for task in given["task"]:
            for model in given["model"]:
                run = next(r for r in stored if (r.task, r.model) == (Path(task).stem, model))
                if not given["as_json"]:
                    assert all(word in printed for word in (run.task, run.model, run.headline))
        swept = len(parse_settings(given["assignments"] or [])) > 1
        compares = (swept or len(given["model"]) > 1) and not given["as_json"]
    elif verb == "adapt":
        assert given["name"] in [row["name"] for row in harness.list("models")]
    elif verb in ("export", "prepare"):
        assert any(word in printed and Path(word).exists() for word in given["words"])
    elif verb == "import":
        assert any(run.model in printed and run.task in printed for run in stored)
    if compares:
        assert VERDICT.search(printed), printed


def _command(verb):
    if verb in (built_in := typer.main.get_group(app).commands):
        return built_in[verb]
    of_a_plugin = typer.Typer(add_completion=False)
    of_a_plugin.command()(registry.load("command", verb))
    return typer.main.get_command(of_a_plugin)


def _parse(verb, arguments):
    return _command(verb).make_context(verb, list(arguments)).params | {"words": arguments}


def check_arguments(verb, *arguments):
    """Check that the harness takes a command's options and settings, without running it."""
    if any(re.search(r"[\[|…]", argument) for argument in arguments):
        known = {name for parameter in _command(verb).params for name in parameter.opts}
        assert set(re.findall(r"--[\w-]+", " ".join(arguments))) <= known
        return
    given = _parse(verb, arguments)
    if verb == "adapt":
        settings = single_settings(given["assignments"] or [])
        request = AdaptRequest(*map(given.get, ("task", "model", "recipe", "split")), settings)
        check_names(settings, request.option_scopes())
    elif verb == "run":
        # The other tasks are files, placeholders, or the plugin that the reader has made.
        for task in given["task"]:
            if not re.search(r"[:.]|^capitals$|^[A-Z]+$", task):
                for settings in parse_settings(given["assignments"] or []):
                    assert open_tasks(task, given["split"], settings)


def check_first_run(install_and_run):
    """Run the README's first command with the baseline alone."""
    [command] = install_and_run.commands
    runs = json_lines(*(word.replace("smollm2-135m", "lexicon") for word in command))
    assert [(run["split"], run["ranked"]) for run in runs] == [("sample", False)]


def query(*samples):
    """The rows of each SQL sample, in a store with one run. It needs the fixture `toys`."""
    own = {"data": SAMPLE / "speeches", "train_data": SAMPLE / "train"}
    harness.run("germeval_full", "always:[sagt]", settings=own)
    with duckdb.connect("results/results.duckdb", read_only=True) as connection:
        return [connection.execute(sql).fetchall() for sql in samples]


def check_catalogue(text):
    Path("models.toml").write_text(text, "utf-8")
    assert tomllib.loads(text).keys() <= {row["name"] for row in harness.list("models")}


PLUGIN_FILES = {
    r"class \w+\(Metric\)": "metric.py",
    r"class \w+\(Backend\)": "backend.py",
    r"\A@hookimpl": "__init__.py",
    r"def test_it_conforms": "conformance.py",
}
"""Where the walk through a plugin tells the reader to put each sample."""


def plugin_file_for(text):
    return next((file for sign, file in PLUGIN_FILES.items() if re.search(sign, text)), None)


def check_plugin_walk(texts):
    """Add the samples' metric and backend to the plugin in `capitals/`, and use both."""
    package = Path("capitals/src/capitals_harness_plugin").resolve()
    for text in texts:
        with (package / plugin_file_for(text)).open("a", encoding="utf-8") as file:
            file.write(text)
    task = (package / "task.py").read_text("utf-8").replace('"exact_match"', '"contains"')
    (package / "task.py").write_text(task, "utf-8")
    installed = install_plugin(package.parent, package.name)
    [run] = json_lines("run", "--task", "capitals", "--model", "always:Paris, Wien", **installed)
    assert run["metrics"]["contains"]["value"] == 2 / 8
    run_python("-c", f"from {package.name}.conformance import *; test_it_conforms()", **installed)
