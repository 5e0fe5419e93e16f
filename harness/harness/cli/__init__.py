"""The `harness` command: its streams and its exit status."""

import atexit
import gc
import io
import logging
import sys
from typing import NoReturn

import typer

from harness.cli.commands import app
from harness.cli.plugged import add_plugin_commands
from harness.cli.text import printable
from harness.errors import UserError

USER_ERROR = 2
INTERRUPTED = 130
OBJECTS_BETWEEN_COLLECTIONS = 50_000


class _OneLine(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        _say(record.getMessage())


def main() -> NoReturn:
    # Else a third of a short command goes on searching the libraries' objects for cycles.
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
    log = logging.getLogger("harness")
    log.handlers, log.propagate = [_OneLine()], False
    try:
        add_plugin_commands(app)
        status = app(sys.argv[1:] or ["--help"], prog_name="harness", standalone_mode=False)
    except typer.TyperException as error:
        _say(error.format_message())
        status = USER_ERROR
    except (UserError, OSError) as error:
        _say(str(error))
        status = USER_ERROR
    if status == INTERRUPTED:
        _say("Interrupted. The same command goes on from here.")
    sys.exit(status or 0)


def _say(message: str) -> None:
    print("harness:", printable(" ".join(message.split())), file=sys.stderr)
