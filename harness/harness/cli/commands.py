"""The commands and their arguments. The work is done by the functions of the same names."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from importlib.metadata import version
from pathlib import Path
from typing import Annotated, TypeVar

import typer

import harness
from harness import registry
from harness.analysis.ratings import export_ratings, holds_ratings, import_ratings
from harness.cli.output import comparisons, examples
from harness.cli.output.json_lines import JsonLines
from harness.cli.output.tables import Tables
from harness.options import parse_settings, single_settings
from harness.store.catalogue import known_models
from harness.util import terminal
from harness.util.distributed import is_main_process
from harness.util.errors import unknown
from harness.util.paths import user_path

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)

T = TypeVar("T")

CELLS_FAILED = 1
RUN_HELP = "A run's id, the start of one, or a model name that only one run has."

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON Lines, and nothing else.")]
Details = Annotated[bool, typer.Option("--details", help="Print every score, setting and count.")]
Fresh = Annotated[
    bool, typer.Option("--fresh", help="Ask the models again, and replace their cached replies.")
]
Split = Annotated[str | None, typer.Option(help="Such as dev, test or sample.")]
Assignments = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="An option. Repeat a key to try each value."),
]
OneTask = Annotated[str, typer.Option(help="A name from `harness list tasks`, or a task file.")]
Parent = Annotated[str, typer.Option(help="A name from `harness list models`, or hf:ID_OR_FOLDER.")]
RecipeName = Annotated[str, typer.Option(help="A name from `harness list recipes`.")]
TrainedSplit = Annotated[
    str | None, typer.Option(help="`sample` trains on the built-in sample, with no download.")
]
RunName = Annotated[str, typer.Argument(help=RUN_HELP)]


def _print_version(wanted: bool) -> None:
    if wanted:
        print(version("vernacular-harness"))
        raise typer.Exit


@app.callback()
def about(
    _: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Evaluate language models on German, French and other languages, with honest intervals."""


@app.command()
def run(
    task: Annotated[
        list[str],
        typer.Option(
            help="A name from `harness list tasks`, a task file or lm-eval:NAME_OR_YAML. "
            "Can repeat."
        ),
    ],
    model: Annotated[
        list[str],
        typer.Option(
            help="A name from `harness list models`, or BACKEND:TARGET as in "
            "`harness list backends`. Can repeat."
        ),
    ],
    split: Split = None,
    limit: Annotated[int | None, typer.Option(help="Only the first N examples, unranked.")] = None,
    assignments: Assignments = None,
    fresh: Fresh = False,
    details: Details = False,
    as_json: AsJson = False,
) -> None:
    """Run models on tasks, store the results, and compare them."""
    sweep = parse_settings(assignments or [])
    with _output(as_json, details) as output:
        runs = []
        for finished in harness.run_all(
            task, model, split=split, limit=limit, settings=sweep, fresh=fresh
        ):
            output.run(finished)
            runs.append(finished)
        if isinstance(output, Tables):
            comparisons.print_comparisons_among(output, runs)


@app.command()
def score(
    task: OneTask,
    predictions: Annotated[
        Path, typer.Option(help="A folder in the task's format, or JSON Lines of id and output.")
    ],
    name: Annotated[str, typer.Option(help="The system that made them.")],
    split: Split = None,
    partial: Annotated[
        bool, typer.Option("--partial", help="Score what is there, as an unranked run.")
    ] = False,
    assignments: Assignments = None,
    details: Details = False,
    as_json: AsJson = False,
) -> None:
    """Score predictions that were made elsewhere."""
    settings = single_settings(assignments or [])
    with _output(as_json, details) as output:
        output.run(
            harness.score(task, predictions, name, split=split, partial=partial, settings=settings)
        )


@app.command()
def adapt(
    task: OneTask,
    model: Parent,
    recipe: RecipeName,
    name: Annotated[str, typer.Option(help="For the new system. `run --model` takes it.")],
    split: TrainedSplit = None,
    assignments: Assignments = None,
    as_json: AsJson = False,
) -> None:
    """Make a new system from a model and a task's training data."""
    settings = single_settings(assignments or [])
    with _output(as_json) as output:
        made = harness.adapt(task, model, recipe, name, split=split, settings=settings)
        if is_main_process():
            output.adaptation(made)


@app.command()
def study(
    file: Annotated[Path, typer.Argument(help="A TOML file of tasks, models and recipes.")],
    workers: Annotated[
        int, typer.Option(help="Processes, which share cores and GPUs. 0 starts none.")
    ] = 1,
    ray: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="A Ray cluster: HOST:PORT or auto.")
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Print the plan and its memory, with no download.")
    ] = False,
    fresh: Fresh = False,
    as_json: AsJson = False,
) -> None:
    """Adapt and run a whole grid, skip what is stored, and compare."""
    with _output(as_json) as output:
        if dry_run:
            output.plan(harness.plan_study(file, on_a_cluster=ray is not None))
            return
        output.study(done := harness.study(file, workers=workers, ray=ray, fresh=fresh))
    for failure in done.failures:
        terminal.say(f"Failed: {failure.cell}: {failure.cause}")
    if done.failures:
        raise typer.Exit(CELLS_FAILED)


@app.command()
def describe(
    system: Annotated[str, typer.Argument(help="A name that `adapt` gave.")],
    as_json: AsJson = False,
) -> None:
    """Show again how a system was made, and the candidates that its search found."""
    adapted = {name: e.adaptations for name, e in known_models().items() if e.adaptations}
    if system not in adapted:
        raise unknown("adapted system", system, adapted)
    with _output(as_json) as output:
        output.adaptation(adapted[system][-1])


@app.command()
def prepare(
    file: Annotated[Path, typer.Argument(help="To write: .txt for reading, or .jsonl.")],
    task: OneTask,
    model: Parent,
    recipe: RecipeName,
    split: TrainedSplit = None,
    assignments: Assignments = None,
) -> None:
    """Write the text that `adapt` would train on, and train nothing."""
    settings = single_settings(assignments or [])
    count = harness.prepare(task, model, recipe, file, split=split, settings=settings)
    Tables(sys.stdout).say(f"Wrote {count} texts to {file}.")


@app.command()
def compare(
    run_a: RunName,
    run_b: RunName,
    shared: Annotated[
        bool, typer.Option("--shared", help="Use only the examples that both runs have.")
    ] = False,
    details: Details = False,
    as_json: AsJson = False,
) -> None:
    """Say whether run A is better than run B, on the same examples."""
    with _output(as_json, details) as output:
        output.comparison(harness.compare(run_a, run_b, shared=shared))


@app.command()
def show(
    run: RunName,
    id: Annotated[str | None, typer.Option(help="One example, with prompts and replies.")] = None,
    everything: Annotated[bool, typer.Option("--all", help="Every example.")] = False,
    limit: Annotated[int | None, typer.Option(min=1, help="Show this many.")] = None,
    details: Annotated[
        bool, typer.Option("--details", help="No examples, but every score, setting and count.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Show a run's first 20 errors. With --json, every example with its prompts and replies."""
    with _output(as_json, details) as output:
        if details:
            output.run(*harness.Store().find(run))
            return
        if isinstance(output, JsonLines):
            output.results(_chosen({r.id: r for r in harness.show(run)}, id)[:limit])
            return
        explained = _chosen({r.id: (r, marks) for r, marks in harness.explain(run)}, id)
        if id is None and not everything:
            examples.print_errors(output, explained, limit or 20)
            if found := harness.confusion(run):
                examples.print_confusion(output, found)
            return
        for result, marks in explained[:limit]:
            examples.print_example(output, result, marks, with_requests=id is not None)


@app.command()
def export(
    what: Annotated[
        str,
        typer.Argument(help="A run, `runs` for all, `ratings`, or one of `harness list tables`."),
    ],
    to: Annotated[
        Path,
        typer.Argument(
            help="For a run .parquet, or .csv or a folder for its predictions. For `runs` a "
            "folder, for ratings .jsonl, for a table .csv, .md or .tex."
        ),
    ],
    without_text: Annotated[
        bool, typer.Option("--without-text", help="Keep only each example's numbers.")
    ] = False,
    assignments: Assignments = None,
) -> None:
    """Write runs, a run's predictions, the ratings, or a table of the leaderboard."""
    say, settings = Tables(sys.stdout).say, single_settings(assignments or [])
    if without_text and what in ("ratings", *registry.entries("exporter")):
        raise harness.UserError("--without-text is for runs.")
    if what in registry.entries("exporter"):
        registry.load("exporter", what)(user_path(to), settings)
        say(f"Wrote {to}.")
    elif settings:
        raise unknown("table", what, registry.entries("exporter"))
    elif what == "ratings":
        say(f"Wrote {export_ratings(to)} ratings to {to}.")
    elif what == "runs":
        say(f"Wrote {len(harness.export_runs(to, text=not without_text))} new runs to {to}.")
    elif without_text or to.suffix.lower() == ".parquet":
        say(f"Wrote {harness.export_run(what, to, text=not without_text)}.")
    else:
        first, *others = harness.export(what, to)
        say(f"Wrote {1 + len(others)} files to {to}." if others else f"Wrote {first}.")


@app.command("import")
def import_runs(
    path: Annotated[
        Path, typer.Argument(help="What `harness export` or `lm_eval --log_samples` wrote.")
    ],
    name: Annotated[str | None, typer.Option(help="Another name for the model.")] = None,
    details: Details = False,
    as_json: AsJson = False,
) -> None:
    """Store runs or ratings from another store, or runs that lm-eval made."""
    with _output(as_json, details) as output:
        if holds_ratings(user_path(path)):
            output.ratings_imported(import_ratings(path))
            return
        for imported in harness.import_runs(path, name):
            output.run(imported)


@app.command("list")
def list_entries(
    kind: Annotated[
        str, typer.Argument(help="tasks, models, recipes, runs, backends, metrics or tables.")
    ],
    as_json: AsJson = False,
) -> None:
    """List what there is."""
    with _output(as_json) as output:
        output.entries(kind, harness.list(kind))


def _chosen(by_id: dict[str, T], id: str | None) -> list[T]:
    if id is not None and id not in by_id:
        raise unknown("example", id, by_id)
    return list(by_id.values()) if id is None else [by_id[id]]


@contextmanager
def _output(as_json: bool, details: bool = False) -> Iterator[JsonLines | Tables]:
    """Standard output is for results alone: what a library prints goes to standard error."""
    output = JsonLines(sys.stdout) if as_json else Tables(sys.stdout, details=details)
    with redirect_stdout(sys.stderr):
        yield output
