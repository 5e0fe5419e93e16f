"""The rating page. Nothing that it sends to the browser names a run or a model."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import groupby
from typing import NamedTuple, cast

import streamlit as st

from harness import UserError
from harness.store import Rating, rater_named, save_ratings
from harness.tasks import DOES_NOT_APPLY
from harness.util import digest
from harness_leaderboard.pages import html
from harness_leaderboard.pages.html import tag
from harness_leaderboard.queries.rating_queue import (
    Item,
    answers_of,
    in_order_for,
    items_of,
    runs_to_rate,
)

TASK = (
    "A model wrote the highlighted part. Judge only that, and ignore that it breaks off at the end."
)

# It holds the text's number, so that it runs again for each text and for nothing else.
TO_THE_TOP = (
    "<script>/* %d */ document.querySelector('[data-testid=stMain]').scrollTo(0, 0)</script>"
)


class Asked(NamedTuple):
    rater: str
    run: str
    example: str
    question: str
    answer: str | None
    """The one that is saved."""


def show(runs: tuple[str, ...]) -> None:
    st.set_page_config("Rate", layout="wide")
    html.add_styles()
    try:
        _save_answers()
        if rater := _rater():
            _rate(rater, in_order_for(rater, _items(runs)))
    except UserError as error:
        html.show(html.warning(str(error)))


@st.cache_resource(show_spinner=False)
def _items(runs: tuple[str, ...]) -> list[Item]:
    return items_of(runs_to_rate(runs))


def _rater() -> str | None:
    with suppress(ValueError):
        return rater_named(st.query_params.get("rater", ""))
    html.show(
        tag("h1", "Rate texts"),
        tag("p", "Each answer is saved at once. Give the same name later to go on."),
    )
    with st.form("name", width=400):
        name = st.text_input("Your name", max_chars=100)
        if st.form_submit_button("Start", type="primary") and name.strip():
            st.query_params["rater"] = name
            st.rerun()
    return None


def _rate(rater: str, items: Sequence[Item]) -> None:
    answers = answers_of(rater)
    given = [answers.get((item.run, item.example), {}) for item in items]
    unfinished = [
        at for at, item in enumerate(items) if any(q.id not in given[at] for q in item.questions)
    ]
    asked = st.query_params.get("text", "")
    at = int(asked) - 1 if re.fullmatch(r"[1-9][0-9]{0,8}", asked) else next(iter(unfinished), 0)
    at = min(at, len(items) - 1)
    _go_to(at)
    done = (
        f"{len(items) - len(unfinished)} of {len(items)} are finished"
        if unfinished
        else "All are finished. Thank you"
    )
    html.show(tag("h2", f"Text {at + 1}"), html.note(f"Rating as {rater}. {done}."))
    st.html(TO_THE_TOP % at, unsafe_allow_javascript=True)
    left, right = st.columns([2, 3], gap="large")
    with left, st.container(key="stays"):
        html.show(_text(items[at]), html.note(TASK))
    with right:
        _questions(rater, items[at], given[at])
        following = next((later for later in unfinished if later > at), next(iter(unfinished), at))
        with st.container(horizontal=True):
            st.button("Back", on_click=_go_to, args=(at - 1,), disabled=at == 0)
            st.button(
                "Next",
                on_click=_go_to,
                args=(at + 1,),
                disabled=at + 1 == len(items),
                type="primary",
            )
            st.button(
                "Next unfinished", on_click=_go_to, args=(following,), disabled=following == at
            )


def _text(item: Item) -> html.Content:
    # Whether an output starts with a space depends on the tokenizer, and would give a model away.
    output = item.output.lstrip(" ") if item.output.strip() else "(nothing)"
    space = "" if output[0] in ",.\n" else " "
    return tag("p", item.input, space, tag("mark", output, style="--hue:210"), kind="text rated")


def _questions(rater: str, item: Item, given: Mapping[str, str]) -> None:
    for category, questions in groupby(item.questions, lambda question: question.category):
        html.show(tag("h3", category))
        for question in questions:
            choices = [*question.answers, DOES_NOT_APPLY]
            # The key reaches the browser, so it is a digest.
            key = digest(rater, item.run, item.example, question.id)
            # Only at first: a click can arrive while the page is being drawn.
            if key not in st.session_state:
                shown = given[question.id] if given.get(question.id) in choices else None
                st.session_state[key] = shown
                _asked()[key] = Asked(rater, item.run, item.example, question.id, shown)
            st.radio(question.text, choices, None, key=key, horizontal=True)


def _save_answers() -> None:
    """Not in the widgets' callbacks, which Streamlit can skip when clicks come fast."""
    changed = {
        key: asked._replace(answer=answer)
        for key, asked in _asked().items()
        if (answer := st.session_state.get(key)) not in (None, asked.answer)
    }
    if changed:
        try:
            save_ratings((Rating(**a._asdict()) for a in changed.values()), overrule=True)
            _asked().update(changed)
        except (UserError, OSError) as error:
            html.show(html.warning(f"Your last answer is not saved. {error}"))


def _asked() -> dict[str, Asked]:
    """By the key of its widget."""
    return cast(dict[str, Asked], st.session_state.setdefault("asked", {}))


def _go_to(at: int) -> None:
    st.query_params["text"] = str(at + 1)
