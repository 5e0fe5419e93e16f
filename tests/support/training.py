"""A task that a tiny model can learn in seconds."""

from pathlib import Path

from safetensors.torch import load_file

import harness
from support import task_files, tiny

COLOURS = {"Gras": "grün", "Blut": "rot", "Meer": "blau", "Kohle": "schwarz"}
LABELS = "[labels]\n" + "".join(f'"{word}" = "{word}"\n' for word in COLOURS.values())
QUICK = {"steps": 2, "batch_size": 4}
LEARNS = {"steps": 80, "batch_size": 8, "learning_rate": 0.005, "dropout": 0, "rank": 8}


def write_task(extra="", train=24):
    def row(number):
        thing, colour = list(COLOURS.items())[number % 4]
        return f"{number} {thing}", colour

    return task_files.write_task(
        map(row, range(900, 908)),
        map(row, range(train)),
        columns=("thing", "colour"),
        prompt="Farbe von {thing}:",
        extra=f'language = "de"\nmax_tokens = 12\n{extra}',
        file="colours.toml",
    )


def save_model(folder="model", architecture="llama", **changes):
    return f"hf:{tiny.save(Path(folder), architecture, **changes)}"


def adapt(task, model, name="new", recipe="lora", split=None, **settings):
    return harness.adapt(task, model, recipe, name, split=split, settings=QUICK | settings)


def prepared(task, model, recipe, split=None, **settings):
    Path("text.jsonl").unlink(missing_ok=True)
    harness.prepare(task, model, recipe, "text.jsonl", split=split, settings=settings)
    return [row for _, row in harness.read_json_lines(Path("text.jsonl"))]


def replies(run):
    return [call.reply for result in harness.show(run) for call in result.requests]


def weights_of(name, stage="all"):
    return load_file(f"results/systems/{name}/adapters/{stage}/adapter_model.safetensors")
