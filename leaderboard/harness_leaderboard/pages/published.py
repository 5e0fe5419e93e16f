"""Published figures, and what a board without runs shows."""

from harness_leaderboard.pages import controls, html
from harness_leaderboard.pages.html import tag
from harness_leaderboard.queries.published import published
from harness_leaderboard.tables import contents

FIRST_RUN = "harness run --task germeval_full --split sample --model smollm2-135m --model lexicon"
FIRST_PAIR = "harness run --task germeval_full --model leolm-7b --model llama-2-7b"


def show_published(task: str) -> None:
    figures = published()[task]
    html.show(
        tag("h3", f"Published for {task} ", tag("span", "not ranked", kind="badge")),
        html.note("Other people's figures, from their own set-ups and with no intervals."),
    )
    for source in dict.fromkeys(figure.source for figure in figures):
        own = [figure for figure in figures if figure.source == source]
        scores = list(dict.fromkeys(name for figure in own for name in figure.scores))
        notes = list(dict.fromkeys(figure.note for figure in own if figure.note))
        rows = [
            [
                [f.system, tag("sup", str(notes.index(f.note) + 1)) if f.note else None],
                f.setting,
                f.split,
                *(str(f.scores.get(name, "")) for name in scores),
            ]
            for f in own
        ]
        html.show(
            html.table(["published system", "setting", "split", *scores], rows, scores),
            html.note(
                f"Source: {source}. ",
                ([tag("sup", str(n)), f" {t} "] for n, t in enumerate(notes, 1)),
            ),
        )
    controls.downloads(contents.of_published(figures), f"published-{task}")


def show_no_runs() -> None:
    html.show(
        tag("p", "There are no runs yet. This makes two on a small sample, in a minute:"),
        html.command(FIRST_RUN),
        tag(
            "p", "This compares a German model with the multilingual one that it was trained from:"
        ),
        html.command(FIRST_PAIR),
        tag("p", "Then reload this page. Until then, here is what others have published."),
    )
    task = controls.choose("Task", "task", controls.plain(list(published())), width=controls.WIDE)
    show_published(task)
