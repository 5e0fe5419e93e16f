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
    def __call__(self, amount: int, /, note: str = "") -> None: ...


@contextmanager
def progress(label: str, total: int | None, done: int = 0) -> Iterator[Advance]:
    """Yields a function to call with each amount of work that gets done."""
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
