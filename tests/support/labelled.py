"""A task file with labels, in the working folder."""

from pathlib import Path


def write_task(labels, test, train=(), extra="", prompt="Text: {text}\\nUrteil:"):
    """`test` and `train` are pairs of a text and its gold label."""
    for split, rows in {"test": test, "train": train}.items():
        if rows:
            lines = "".join(f"{text},{gold}\n" for text, gold in rows)
            Path(f"{split}.csv").write_text(f"text,gold\n{lines}", "utf-8")
    data = '{ test = "test.csv", train = "train.csv" }' if train else '"test.csv"'
    table = "".join(f'"{key}" = "{words}"\n' for key, words in labels.items())
    Path("task.toml").write_text(
        f'data = {data}\nprompt = "{prompt}"\ntarget = "gold"\n{extra}\n[labels]\n{table}', "utf-8"
    )
    return "task.toml"
