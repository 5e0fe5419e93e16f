"""Commands that a user can paste into a shell."""

import json
import re
import shlex
from collections.abc import Iterator, Mapping, Sequence

from harness import Adaptation, Run
from harness.records import Invocation
from harness.util import Json

# These belong to one model, and mean nothing to another.
MODELS_OWN = ("model.adapter", "model.folder", "model.revision", "model.key_variable", "system.")


def repeating(run: Run) -> str:
    asked = run.invocation
    if asked.verb == "import":
        return shlex.join(["harness", "import", asked.path, "--name", run.model])
    if asked.verb == "score":
        words = ["--predictions", asked.path, "--name", run.model]
        words += ["--partial"] if "partial" in run.unranked else []
        return _command("score", asked, words, asked.settings)
    return _command("run", asked, ["--model", run.model], asked.settings)


def adapting(made: Adaptation) -> str:
    return _adapting(made, made.parent, made.name, made.asked["settings"])


def adapting_alike(run: Run, adaptations: Sequence[Adaptation], model: str) -> str:
    """What makes a system of `model` in the same way, and runs it like `run`."""
    lines = []
    for made in adaptations:
        name = re.sub(r"\W+", "-", f"{model}-{made.recipe}")
        lines.append(_adapting(made, model, name, _for_any_model(made.asked["settings"])))
        model = name
    return "\n".join([*lines, running_alike(run, model)])


def running_alike(run: Run, model: str) -> str:
    """What makes a run of `model` that is like `run` in all else."""
    asked = run.invocation
    if asked.verb == "import":
        settings = {key: run.settings[key] for key in ("shots", "chat") if key in run.settings}
        asked = asked.model_copy(update={"task": run.task, "settings": settings})
    return _command("run", asked, ["--model", model], _for_any_model(asked.settings))


def _for_any_model(settings: Mapping[str, Json]) -> dict[str, Json]:
    return {key: value for key, value in settings.items() if not key.startswith(MODELS_OWN)}


def _adapting(made: Adaptation, parent: str, name: str, settings: Mapping[str, Json]) -> str:
    asked = Invocation(verb="run", task=made.asked["task"], split=made.asked["split"])
    words = ["--model", parent, "--recipe", made.recipe, "--name", name]
    return _command("adapt", asked, words, settings)


def _command(verb: str, asked: Invocation, who: list[str], settings: Mapping[str, Json]) -> str:
    words = ["harness", verb, "--task", asked.task, *who]
    words += ["--split", asked.split] if asked.split else []
    words += ["--limit", str(asked.limit)] if asked.limit else []
    for assignment in _assignments(settings):
        words += ["--set", assignment]
    return shlex.join(words)


def _assignments(settings: Mapping[str, Json], prefix: str = "") -> Iterator[str]:
    for key, value in settings.items():
        if isinstance(value, dict) and not prefix:
            yield from _assignments(value, f"{key}.")
        elif value is not None:
            text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
            yield f"{prefix}{key}={text}"
