"""A task file with labels, in the working folder."""

from support import task_files


def write_task(labels, test, train=(), extra="", prompt="Text: {text}\\nUrteil:"):
    """`test` and `train` are pairs of a text and its gold label."""
    table = "".join(f'"{key}" = "{words}"\n' for key, words in labels.items())
    return task_files.write_task(
        test, train, columns=("text", "gold"), prompt=prompt, extra=f"{extra}\n[labels]\n{table}"
    )
