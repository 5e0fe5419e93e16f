"""`profiling`: is an author high or low on a Big Five trait, given their posts?"""

import statistics
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import ClassVar, Literal, NamedTuple

from harness import Example, Handles, read_json_lines
from harness.data import DataSet, read_json
from harness.util import Json
from harness_tasks.kinds.options import Prompting
from harness_tasks.kinds.samples import SAMPLE_SPLITS
from harness_tasks.kinds.shots import RowExample
from harness_tasks.kinds.task import TemplateTask

CASINO = DataSet(
    name="casino",
    repository="kushalchawla/CaSiNo",
    commit="2f6ed4a6a55110152a7699fbaa8150d6036314be",
    files=("data/split/casino_*.json",),
    digest="00cbfe4daa5a0d94d807b4b1a501697f37c98f868738ebf53b3a61b2a9332bb1",
)
FILES = {"train": "casino_train.json", "dev": "casino_valid.json", "test": "casino_test.json"}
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
    splits = ("test", "dev", "train", "sample")
    metrics = ("classification",)
    headline = "macro_f1"
    columns = ("posts", "trait")

    def rows(self, split: str) -> Sequence[RowExample]:
        trait = self.options.trait
        training = _authors("sample_train" if split in SAMPLE_SPLITS else "train")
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
    if split not in SAMPLE_SPLITS:
        return _authors_in(CASINO.folder() / "data/split" / FILES[split])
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
