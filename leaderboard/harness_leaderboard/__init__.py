"""The leaderboard and the rating page. docs/how-to/leaderboard.md describes them."""

from harness import Entry, hookimpl

_SERVING = "harness_leaderboard.serving"
_EXPORT = "harness_leaderboard.tables.export"


@hookimpl
def harness_commands() -> list[Entry]:
    return [
        Entry("leaderboard", f"{_SERVING}:leaderboard", "Show the stored runs in a browser."),
        Entry("rate", f"{_SERVING}:rate", "Have people rate runs in a browser, blind."),
    ]


@hookimpl
def harness_exporters() -> list[Entry]:
    return [
        Entry("pairs", f"{_EXPORT}:pairs", "Monolingual models against their counterparts"),
        Entry("ranking", f"{_EXPORT}:ranking", "The runs of one benchmark, the best first"),
        Entry("helped", f"{_EXPORT}:helped", "Runs that differ in one thing"),
        Entry("published", f"{_EXPORT}:published", "Published figures, with their sources"),
        Entry("rated", f"{_EXPORT}:rated", "What raters made of each run, by category"),
        Entry("agreement", f"{_EXPORT}:agreement", "How far the raters agree"),
    ]
