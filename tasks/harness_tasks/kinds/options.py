"""How a row is put to a model."""

from collections import Counter
from collections.abc import Mapping
from typing import Annotated, ClassVar, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    NonNegativeInt,
    PositiveInt,
    StringConstraints,
    model_validator,
)

import harness
from harness.data import column_name
from harness.util import Json
from harness_tasks.kinds import template
from harness_tasks.kinds.labels import spelling

LABEL_LIST, LABEL = "label_list", "label"

Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
Verbatim = Annotated[str, StringConstraints(min_length=1)]
OneOrMore = BeforeValidator(lambda value: [value] if isinstance(value, str) else value)
Column = Annotated[Text, AfterValidator(column_name)]
Columns = Annotated[tuple[Column, ...], OneOrMore]


class Prompting(harness.Options):
    """The options that `--set` can change. Runs that differ only in these can be compared."""

    defaults: ClassVar[Mapping[str, Json]] = {}
    """The task's own values. A setting can change one member of a table."""

    prompt: Verbatim
    shots: NonNegativeInt = 0
    seed: int = 0
    stop: Annotated[tuple[Verbatim, ...], OneOrMore] = ()
    max_tokens: PositiveInt | None = None
    """By default, what the references need."""
    labels: dict[Text, Text] = {}  # noqa: RUF012 (pydantic copies it)
    calibrate: bool | None = None
    """By default, unless the model was trained on the task."""
    premise: Text | None = None
    hypothesis: Text | None = None
    classes: dict[Text, Text] = {}  # noqa: RUF012 (pydantic copies it)
    """The class of a classifier or an NLI model that stands for each label."""

    @classmethod
    def from_settings(cls, settings: Mapping[str, object], prefix: str = "") -> Self:
        # A line break is hard to type on a command line.
        typed = {
            key: value.replace("\\n", "\n")
            for key in ("prompt", "stop", "premise")
            if isinstance(value := settings.get(key), str) and value != cls.defaults.get(key)
        }
        return super().from_settings({**cls.defaults, **settings, **typed}, prefix)

    def with_label_list(self, row: Mapping[str, str]) -> Mapping[str, str]:
        return {**row, LABEL_LIST: ", ".join(self.labels.values())} if self.labels else row

    def columns(self) -> list[str]:
        """Return the columns that the prompt, the premise or the hypothesis shows."""
        texts = (self.prompt, self.premise or "")
        shown = [name for text in texts for name in template.columns_in(text)]
        shown += [name for name in template.columns_in(self.hypothesis or "") if name != LABEL]
        return [name for name in dict.fromkeys(shown) if name != LABEL_LIST or not self.labels]

    @model_validator(mode="after")
    def _labels_can_be_told_apart(self) -> Self:
        if len(self.labels) == 1:
            raise ValueError("labels: there must be at least two")
        for texts in (self.labels.values(), self.labels.keys()):
            times = Counter(spelling(text, "und") for text in texts)
            if repeated := [text for text in times if times[text] > 1]:
                raise ValueError(f"labels: {repeated[0]!r} comes twice")
        for label, words in self.labels.items():
            if template.columns_in(words):
                raise ValueError(
                    f"labels: {words!r} looks like a column, but a label's words are the same in "
                    f'every row. Show the column in the prompt, and write {label} = "{label}"'
                )
        if self.classes and self.classes.keys() != self.labels.keys():
            raise ValueError("classes: name one for each label, and for nothing else")
        return self

    @model_validator(mode="after")
    def _hypotheses_differ(self) -> Self:
        if self.hypothesis and (LABEL in template.columns_in(self.hypothesis)) == bool(
            self.classes
        ):
            raise ValueError("hypothesis: either put {label} in it, or give each label in classes")
        return self
