"""The `harness` command: its streams and its exit status."""

import atexit
import gc
import io
import sys
from typing import NoReturn

import typer

from harness.cli.commands import app
from harness.cli.plugin_commands import add_plugin_commands
from harness.util.cache_files import naming_the_cache
from harness.util.errors import UserError
from harness.util.terminal import log_in_lines, say

USER_ERROR = 2
INTERRUPTED = 130
OBJECTS_BETWEEN_COLLECTIONS = 50_000


def main() -> NoReturn:
    # Else a third of a short command goes on searching the libraries' objects for cycles.
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
    log_in_lines()
    try:
        add_plugin_commands(app)
        with naming_the_cache():
            status = app(sys.argv[1:] or ["--help"], prog_name="harness", standalone_mode=False)
    except typer.TyperException as error:
        say(error.format_message())
        status = USER_ERROR
    except (UserError, OSError) as error:
        say(str(error))
        status = USER_ERROR
    if status == INTERRUPTED:
        say("Interrupted. The same command goes on from here.")
    sys.exit(status or 0)
