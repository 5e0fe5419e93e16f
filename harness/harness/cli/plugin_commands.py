"""Commands that plugins add. Each is imported only when it is called."""

import typer

from harness import registry

# Everything after the name, `--help` too, is left to the command's own parser.
PASS_THROUGH = {"allow_extra_args": True, "ignore_unknown_options": True}


def add_plugin_commands(app: typer.Typer) -> None:
    built_in = typer.main.get_group(app).commands
    for name, entry in registry.entries("command").items():
        if name not in built_in:
            app.command(
                name, help=entry.description, add_help_option=False, context_settings=PASS_THROUGH
            )(_call)


def _call(context: typer.Context) -> None:
    command = typer.Typer(add_completion=False, pretty_exceptions_enable=False)
    command.command()(registry.load("command", str(context.info_name)))
    status = command(context.args, prog_name=context.command_path, standalone_mode=False)
    raise typer.Exit(status or 0)
