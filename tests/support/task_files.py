"""Task files and their data, written to the working folder."""

import csv
from pathlib import Path


def write_task(
    test=(),
    train=(),
    dev=(),
    *,
    columns=("text", "answer"),
    prompt="{text}",
    extra="",
    file="task.toml",
):
    """Write a task file with a CSV file for each split, and return its name.

    The splits are rows, whose last column is the target. `prompt` and `extra` are put into
    the file as they are, so they are written in TOML's syntax.
    """
    splits = {"test": list(test), "dev": list(dev), "train": list(train)}
    splits = {split: rows for split, rows in splits.items() if rows}
    for split, rows in splits.items():
        with Path(file).with_name(f"{split}.csv").open("w", encoding="utf-8", newline="") as table:
            csv.writer(table, lineterminator="\n").writerows([columns, *rows])
    data = ", ".join(f'{split} = "{split}.csv"' for split in splits)
    Path(file).write_text(
        f'data = {{ {data} }}\nprompt = "{prompt}"\ntarget = "{columns[-1]}"\n{extra}', "utf-8"
    )
    return file
