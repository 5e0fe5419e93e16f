"""What this plugin adds. Every `harness` command imports this file, so keep it light."""

from harness import Entry, hookimpl


@hookimpl
def harness_tasks() -> list[Entry]:
    return [
        Entry(
            "capitals",
            "capitals_harness_plugin.task:Capitals",
            "Capitals, asked in German",
        )
    ]
