"""What the recipes that put an editor in front of a system share."""

from collections.abc import Sequence

from harness import Handles, Job, UserError, unknown
from harness.data import AnyExample, column_name
from harness.tasks import handles_of
from harness_plugins.recipes.search.recipe import SearchOptions, SearchRecipe


class EditingOptions(SearchOptions):
    column: str | None = None


class EditingRecipe(SearchRecipe):
    """A search whose candidates edit one field of the input before the system sees it."""

    lever = "data"

    def __init__(self, job: Job, options: EditingOptions) -> None:
        super().__init__(job, options)
        self.field = _field_in(self.tryout.handles, options)

    @classmethod
    def check(cls, job: Job, options: EditingOptions) -> None:
        super().check(job, options)
        _field_in(handles_of(job.task), options)

    def texts_in(self, examples: Sequence[AnyExample]) -> list[str]:
        return [example.input[self.field] for example in examples]


def _field_in(handles: Handles, options: EditingOptions) -> str:
    if not handles.fields:
        raise UserError("This task has no input text that could be edited.")
    if not (field := column_name(options.column) if options.column else handles.main_field):
        raise UserError(f"Say which text to edit: --set column={' or '.join(handles.fields)}.")
    if field not in handles.fields:
        raise unknown("column", field, handles.fields)
    return field
