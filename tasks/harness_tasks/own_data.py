"""`--set data=PATH`, with which a built-in task scores a user's data as its split `custom`."""

from pathlib import Path
from typing import ClassVar, TypeVar

from harness import Options, Task, UserError
from harness.options import UserPath

CUSTOM = "custom"

Input = TypeVar("Input")
Gold = TypeVar("Gold")
Output = TypeVar("Output")


class OwnDataOptions(Options):
    data: UserPath | None = None


class OwnDataTask(Task[Input, Gold, Output]):
    """A task with the option `data`. It lists `CUSTOM` among its splits."""

    options: OwnDataOptions
    replaceable_splits: ClassVar[tuple[str, ...]] = ()
    """The official splits that `data` can stand in for, since their gold is not public."""

    def __init__(self, options: OwnDataOptions, split: str | None = None) -> None:
        if options.data is None and split == CUSTOM:
            raise UserError("The custom split is your own data: add --set data=PATH.")
        if options.data and split and split not in (CUSTOM, *self.replaceable_splits):
            raise UserError(f"data=PATH is not the {split} split. Leave out --split.")
        super().__init__(options, split or (CUSTOM if options.data else None))

    def refuse_data_for_training(self, allowed: Path | None = None) -> None:
        if self.options.data not in (None, allowed):
            raise UserError("data=FOLDER is for scoring. To train on it, set train_data=FOLDER.")
