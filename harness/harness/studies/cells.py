"""What a study is made of: runs, and the systems that must be made for them first."""

from dataclasses import dataclass

from harness.options import format_settings
from harness.util.hashing import Json, digest

Settings = dict[str, Json]


@dataclass(frozen=True)
class AdaptStep:
    task: str
    model: str
    recipe: str
    split: str | None
    settings: Settings

    def __hash__(self) -> int:
        return hash(digest(vars(self)))

    def __str__(self) -> str:
        settings = format_settings(self.settings)
        return f"{self.model} after {self.recipe} on {self.task} {settings}".strip()


@dataclass(frozen=True)
class Cell:
    task: str
    model: str
    """The model to run. If there is an `adapt_step`, it is the parent of the system that is run."""
    adapt_step: AdaptStep | None
    split: str | None
    limit: int | None
    settings: Settings
    seed_option: str = ""
    """The setting, here or in `adapt_step`, that came from the study's `seeds`."""

    def __hash__(self) -> int:
        return hash((self.task, self.model, self.adapt_step, digest(self.settings)))

    def __str__(self) -> str:
        settings = format_settings(self.extent | self.all_settings)
        return f"{self.system} on {self.task} {settings}".strip()

    @property
    def extent(self) -> Settings:
        return {key: value for key in ("split", "limit") if (value := getattr(self, key))}

    @property
    def system(self) -> str:
        if not (adapt_step := self.adapt_step):
            return self.model
        elsewhere = f" ({adapt_step.task})" if adapt_step.task != self.task else ""
        return f"{self.model} after {adapt_step.recipe}{elsewhere}"

    @property
    def all_settings(self) -> Settings:
        return (self.adapt_step.settings if self.adapt_step else {}) | self.settings
