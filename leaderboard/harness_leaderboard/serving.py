"""`harness leaderboard` and `harness rate`: Streamlit, with nothing that leaves this machine."""

import socket
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from harness import UserError
from harness_leaderboard.queries.rating_queue import items_of, runs_to_rate

LOOPBACK = "127.0.0.1"
EVERYWHERE = ("0.0.0.0", "::")
# Each is in a folder of its own, since Streamlit puts that on `sys.path`.
SCRIPTS = Path(__file__).with_name("scripts")

Port = Annotated[int, typer.Option(min=1, max=65535)]
Host = Annotated[
    str,
    typer.Option(help="An address of this machine, to serve others. There is no login."),
]


def leaderboard(port: Port = 8501, host: Host = LOOPBACK) -> None:
    """Show the stored runs in a browser. The board only reads."""
    _serve("board", [], host, port)


def rate(
    runs: Annotated[
        list[str] | None,
        typer.Argument(help="Run ids or model names. By default, all runs that can be rated."),
    ] = None,
    port: Port = 8502,
    host: Host = LOOPBACK,
) -> None:
    """Have people rate runs in a browser, without seeing which model wrote what."""
    chosen = runs_to_rate(runs or [])
    print(
        f"There are {len(items_of(chosen))} texts to rate, from {len(chosen)} runs.",
        file=sys.stderr,
    )
    _serve("rate", [run.id for run in chosen], host, port)


def settings(host: str, port: int) -> dict[str, Any]:
    """Options as flags, so that neither a config.toml nor a variable can change them."""
    return {
        "server.address": host,
        "server.port": port,
        "server.baseUrlPath": "",
        "server.headless": True,
        "server.allowedHosts": [host, "localhost"] if host == LOOPBACK else [],
        "server.enableCORS": True,
        "server.enableXsrfProtection": True,
        "server.enableStaticServing": False,
        "server.enableAgentApi": False,
        "server.fileWatcherType": "none",
        "server.maxUploadSize": 1,
        "browser.gatherUsageStats": False,
        "client.disableDataExport": True,
        "client.showErrorDetails": "none",
        "client.showErrorLinks": False,
        "client.toolbarMode": "viewer",
        "global.developmentMode": False,
        "logger.hideWelcomeMessage": True,
        "logger.level": "error",
        "runner.magicEnabled": False,
        # Else a rater's next click could cut off the saving of the last one.
        "runner.fastReruns": False,
        "theme.light.primaryColor": "#1f6fb5",
        "theme.dark.primaryColor": "#5aa9e6",
    }


def _serve(script: str, arguments: list[str], host: str, port: int) -> None:
    _check_address(host, port)
    from streamlit import net_util
    from streamlit.web import bootstrap

    # Else a request from another web page makes Streamlit ask a server for our public address.
    vars(net_util).update(get_external_ip=lambda: None, get_internal_ip=lambda: None)
    flags = {name.replace(".", "_"): value for name, value in settings(host, port).items()}
    bootstrap.load_config_options(flags)
    shown = socket.gethostname() if host in EVERYWHERE else f"[{host}]" if ":" in host else host
    print(f"Open http://{shown}:{port} in a browser. Ctrl-C stops the server.", file=sys.stderr)
    bootstrap.run(str(SCRIPTS / script / "app.py"), False, arguments, flags)


def _check_address(host: str, port: int) -> None:
    if not host.strip():
        raise UserError("--host takes an address, such as 0.0.0.0.")
    try:
        socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        ).close()
    except (OSError, TypeError) as error:
        cause = str(getattr(error, "strerror", error)).partition(" (")[0]
        raise UserError(f"Cannot listen on {host}, port {port}: {cause}. Try --port.") from None
