"""Which label each cell of a column names, by its key or by its words."""

from collections.abc import Iterable, Mapping

from harness import UserError, folded
from harness.data import plain_number


def labels_named(cells: Iterable[str], labels: Mapping[str, str], language: str) -> dict[str, str]:
    """The label of each cell that names one, in any letter case.

    Where one label's key is another's words, as in `{0 = "1", 1 = "2"}`, only the whole column
    can tell which is meant.
    """
    keys = {spelling(key, language): key for key in labels}
    words = {spelling(text, language): key for key, text in labels.items()}
    either = words | keys
    named = {cell: name for cell in set(cells) if (name := spelling(cell, language)) in either}
    names = set(named.values())
    if unclear := [name for name in names if words.get(name, either[name]) != either[name]]:
        readings = [reading for reading in (keys, words) if names <= reading.keys()]
        # Labels that swap their words are an experiment on the prompt, and the cells are keys.
        if len(readings) != 1 and keys.keys() != words.keys():
            raise UserError(
                f"{min(unclear)!r} is one label's key and another's words, and the other values "
                "do not show which is meant. Write all as keys or all as words, or give the "
                "labels words that are no keys."
            )
        either = readings[0]
    return {cell: either[name] for cell, name in named.items()}


def spelling(text: str, language: str) -> str:
    """Return a key that is equal for all ways to write a label, such as `1.0` and `1`."""
    return plain_number(folded(text, language))
