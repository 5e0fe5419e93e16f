"""Models, recipes and the differences between runs, in words."""

from harness import Adaptation
from harness.analysis import RunInfo, contrasts, differences
from harness.util import Json

LONGEST_VALUE = 40


def also_differs(a: RunInfo, b: RunInfo) -> list[str]:
    """All that differs between two runs of a benchmark, besides the model."""
    setups = a.starting_setup, b.starting_setup
    sizes = [size_text(info.size) for info in (a, b) if info.size]
    size = ["size: {} against {}".format(*sizes)] if len(set(sizes)) == 2 else []
    return [*contrasts(*setups, differences(*setups)), *size]


def brief(value: Json) -> str:
    text = " ".join(str(value).split())
    return text if len(text) <= LONGEST_VALUE else f"{text[: LONGEST_VALUE - 1]}…"


def recipe_text(made: Adaptation) -> str:
    steps = "" if made.search else f", {made.cost.steps:,} steps"
    seed = made.settings.get("search_seed") or made.settings.get("training_seed")
    return made.recipe + steps + (f", seed {seed}" if seed else "")


def size_text(parameters: int) -> str:
    for unit, size in (("B", 1e9), ("M", 1e6), ("K", 1e3)):
        if parameters >= size:
            return f"{float(f'{parameters / size:.3g}'):g}{unit}"
    return str(parameters)
