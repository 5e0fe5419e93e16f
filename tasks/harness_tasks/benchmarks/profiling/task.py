"""`profiling`: is an author high or low on a Big Five trait, given their posts?"""

import statistics
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path
from typing import ClassVar, Literal, NamedTuple

from harness import Example, Handles, read_json_lines
from harness.data import GitHubFile, read_json
from harness.util import Json
from harness_tasks import credits
from harness_tasks.kinds.options import Prompting
from harness_tasks.kinds.shots import RowExample
from harness_tasks.kinds.task import SAMPLE_TRAINING, TemplateTask

_casino = partial(
    GitHubFile,
    github="kushalchawla/CaSiNo",
    commit="2f6ed4a6a55110152a7699fbaa8150d6036314be",
    folder="casino",
)
CASINO = {
    "train": _casino(
        file="data/split/casino_train.json",
        sha256="6b953d153fc8c78f27e911c1439b93b9b3519357e3ba825091b2e567845ba3a7",
    ),
    "dev": _casino(
        file="data/split/casino_valid.json",
        sha256="91f2d1f09accedf98667ac081fd5083752738390734e991601b036643da077e0",
    ),
    "test": _casino(
        file="data/split/casino_test.json",
        sha256="bf6da2d7c105396300d85a65819c04d99304ac9abb8a590ba342fd0c86b4dd12",
    ),
}
BUTTONS = {"Submit-Deal", "Accept-Deal", "Reject-Deal", "Walk-Away"}
TRAITS = {
    "openness": "openness-to-experiences",
    "conscientiousness": "conscientiousness",
    "extraversion": "extraversion",
    "agreeableness": "agreeableness",
    "stability": "emotional-stability",
}


class Author(NamedTuple):
    id: str
    dialogue: str
    posts: list[str]
    scores: Mapping[str, float]


class ProfilingOptions(Prompting):
    defaults: ClassVar[Mapping[str, Json]] = {
        "prompt": "Judge the {trait} of the person who wrote these messages. "
        "Choose from: {label_list}.\nMessages:\n{posts}\nTheir {trait} is:",
        "labels": {"high": "high", "low": "low"},
        "premise": "{posts}",
        "hypothesis": "The writer's {trait} is {label}.",
        "max_tokens": 16,
    }
    trait: Literal[
        "openness", "conscientiousness", "extraversion", "agreeableness", "stability"
    ] = "extraversion"


class Profiling(TemplateTask):
    Options = ProfilingOptions
    options: ProfilingOptions
    language = "en"
    licence, credit = credits.PROFILING
    splits = ("test", "dev", "train", "sample")
    metrics = ("classification",)
    headline = "macro_f1"
    input_columns = ("posts", "trait")

    def rows(self, split: str) -> Sequence[RowExample]:
        trait = self.options.trait
        training = _authors("train" if split in CASINO else SAMPLE_TRAINING)
        median = statistics.median(author.scores[trait] for author in training)
        return [
            Example(
                author.id,
                {"posts": "\n".join(author.posts), "trait": TRAITS[trait].replace("-", " ")},
                "high" if author.scores[trait] > median else "low",
                author.dialogue,
            )
            for author in _authors(split)
        ]

    def handles(self, classes: Sequence[str] = ()) -> Handles:
        return replace(super().handles(classes), fields=["posts"], main_field="posts")


def _authors(split: str) -> list[Author]:
    if split in CASINO:
        return _authors_in(CASINO[split].path())
    return [
        Author(str(line), str(line), row["posts"], dict(zip(TRAITS, row["scores"], strict=True)))
        for line, row in read_json_lines(Path(__file__).with_name("sample.jsonl"))
        if line % 2 == (split == "sample")
    ]


@lru_cache(maxsize=2)
def _authors_in(path: Path) -> list[Author]:
    authors = []
    for dialogue in read_json(path):
        said = [turn for turn in dialogue["chat_logs"] if turn["text"] not in BUTTONS]
        for name, person in sorted(dialogue["participant_info"].items()):
            posts = [" ".join(turn["text"].split()) for turn in said if turn["id"] == name]
            scores = {
                trait: person["personality"]["big-five"][key] for trait, key in TRAITS.items()
            }
            number = str(dialogue["dialogue_id"])
            authors.append(Author(f"{number}-{name[-1]}", number, posts, scores))
    return authors
