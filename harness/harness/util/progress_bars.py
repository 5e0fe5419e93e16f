"""Progress on standard error: a bar for whoever watches, and a line now and then in a log."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import timedelta
from typing import Protocol

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

LOG_EVERY_SECONDS = 30

_has_a_bar = ContextVar("has_a_bar", default=False)


class Advance(Protocol):
    """The function that `progress` yields."""

    def __call__(self, amount: int, /, note: str = "") -> None:
        """Report that `amount` more is done. `note` is shown beside the bar, such as a loss."""


@contextmanager
def progress(label: str, total: int | None, done: int = 0) -> Iterator[Advance]:
    """Show progress on standard error, and yield a function to call as work gets done.

    A terminal or notebook gets a bar, and a log gets a line now and then. `total` is None if it is
    unknown, and `done` is where resumed work starts.
    """
    console = Console(stderr=True)
    live = console.is_terminal or console.is_jupyter
    bar = Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        MofNCompleteColumn(),
        TimeRemainingColumn(),
        TextColumn("left {task.fields[note]}", markup=False),
        console=console,
        transient=True,
        # Two bars would draw over each other.
        disable=not live or _has_a_bar.get(),
        # One batch of a large model can take minutes.
        speed_estimate_period=600,
    )
    task = bar.add_task(label, total=total, completed=done, note="")
    bar.advance(task, 0)
    logged = time.monotonic()

    def advance(amount: int, /, note: str = "") -> None:
        nonlocal logged
        bar.update(task, advance=amount, note=note)
        if not live and time.monotonic() - logged > LOG_EVERY_SECONDS:
            logged = time.monotonic()
            state = bar.tasks[0]
            left = (
                "" if total is None else f"/{total}, {timedelta(0, state.time_remaining or 0)} left"
            )
            console.out(
                f"{label}: {state.completed:.0f}{left}{note and ', '}{note}", highlight=False
            )

    token = _has_a_bar.set(True)
    try:
        with bar:
            yield advance
    finally:
        _has_a_bar.reset(token)
