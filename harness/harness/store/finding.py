"""Finding the run that a user means by an id or a model's name."""

import logging
from collections.abc import Callable, Sequence

from harness import registry
from harness.options import MODEL_PREFIX, SYSTEM_PREFIX
from harness.records.commands import command_line
from harness.records.labels import labels
from harness.records.run import Run
from harness.records.setup import Setup
from harness.registry.stored import task_to_type
from harness.store.catalogue import known_models
from harness.store.repeats import last_by_name, on_last_versions
from harness.util.errors import UserError, some_of, unknown

log = logging.getLogger("harness")


def find(names: Sequence[str], runs: Sequence[Run], owns: Callable[[Run], bool]) -> list[Run]:
    """A run for each name. Later runs in `runs` go before earlier ones.

    Where a name fits several, those on the other names' benchmark are preferred, then the user's
    own, and then the newest.
    """
    matches = [_matching(name, runs) for name in names]
    _check_all_have_run(names, matches, runs)
    shared = set.intersection(*({run.benchmark for run in some} for some in matches))
    fitting = [_those(some, lambda run: run.benchmark in shared) for some in matches]
    ours = {run.benchmark for some in fitting for run in some if owns(run)}
    fitting = [_those(_those(some, owns), lambda run: run.benchmark in ours) for some in fitting]
    # The version of a task is chosen for all names together.
    last = _ids(on_last_versions(_in_order(fitting, runs)))
    found = [
        _only(name, last_by_name(_those(some, lambda run: run.id in last)))
        if name == some[0].model
        else _only(name, its_matches)
        for name, some, its_matches in zip(names, fitting, matches, strict=True)
    ]
    for name, run, some in zip(names, found, matches, strict=True):
        if name == run.model and run.id not in _ids(on_last_versions(some)):
            log.warning(
                "%s has run on a newer version of %s. The other has not, so %s is used.",
                name,
                run.task,
                run.id,
            )
    return found


def is_model(name: str) -> bool:
    return ":" in name or name in known_models() or name in registry.entries("system")


def _matching(name: str, runs: Sequence[Run]) -> list[Run]:
    """The runs with this id, this model name or this start of an id."""
    return (
        [run for run in runs if name == run.id]
        or [run for run in runs if name == run.model]
        or [run for run in runs if name and run.id.startswith(name)]
    )


def _check_all_have_run(
    names: Sequence[str], matches: Sequence[Sequence[Run]], runs: Sequence[Run]
) -> None:
    by_id = [
        s for name, s in zip(names, matches, strict=True) if len(s) == 1 and name != s[0].model
    ]
    like = next(reversed(_in_order(by_id or matches, runs)), None)
    tasks = [{run.task for run in some} for some in matches]
    for name, its_tasks in zip(names, tasks, strict=True):
        if not its_tasks and is_model(name):
            raise UserError(f"{name} has not run yet. Run: {_command(name, like)}")
        if not its_tasks:
            raise unknown("run", name, {run.model for run in runs})
    for name, its_tasks in zip(names, tasks, strict=True):
        if like and like.task not in its_tasks and not set.intersection(*tasks) and is_model(name):
            raise UserError(
                f"The runs differ in task: {name} has not run yet on {like.task}. "
                f"Run: {_command(name, like)}"
            )


def _command(model: str, like: Run | None) -> str:
    """The command that runs `model` on the examples of `like`, with the same prompts."""
    if like is None:
        return command_line("run", {"task": "TASK", "model": model}, {})
    asked, own = like.invocation, (MODEL_PREFIX, SYSTEM_PREFIX)
    flags = {"task": task_to_type(like), "model": model}
    settings = {key: value for key, value in asked.settings.items() if not key.startswith(own)}
    return command_line("run", flags | {"split": asked.split, "limit": asked.limit}, settings)


def _those(runs: Sequence[Run], is_wanted: Callable[[Run], bool]) -> Sequence[Run]:
    """The wanted runs, or all of them if none is wanted."""
    return list(filter(is_wanted, runs)) or runs


def _in_order(chosen: Sequence[Sequence[Run]], runs: Sequence[Run]) -> list[Run]:
    ids = {run.id for some in chosen for run in some}
    return [run for run in runs if run.id in ids]


def _ids(runs: Sequence[Run]) -> set[str]:
    return {run.id for run in runs}


def _only(name: str, matches: Sequence[Run]) -> Run:
    if len(matches) > 1:
        choices = []
        for run, label in zip(matches, labels(list(map(Setup.of, matches))), strict=True):
            model = [run.model] if run.model != name else []
            traits = " ".join(dict.fromkeys([*model, run.task, run.split, *run.unranked]))
            choices.append(f"{run.id} ({traits}{label.removeprefix(run.model)})")
        raise UserError(f"{name!r} fits several runs. Give an id: {some_of(choices, shown=5)}.")
    return matches[0]
