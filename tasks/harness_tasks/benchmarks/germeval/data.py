"""Where each split's speeches are, and their sentences as examples."""

import re
from pathlib import Path
from typing import TypeAlias

from harness import Example, Prediction
from harness.data import GitHubFiles
from harness_tasks.benchmarks.germeval.annotations import Annotation, Sentence, example_id
from harness_tasks.benchmarks.germeval.files import read_speeches

SentenceExample: TypeAlias = Example[Sentence, list[Annotation]]
Predicted: TypeAlias = Prediction[list[Annotation]]

WINDOW = 3
# The name of a speech's file has the speaker's party in it.
PARTY = re.compile(r"_(AfD|CDUCSU|FDP|GRUENE|LINKE|SPD|[Ff]raktionslos)_")
SAMPLE = Path(__file__).parent / "sample"
FOLDERS = {
    "train": "data/train/task1",
    "dev": "data/dev/task1",
    "test": "data/eval/task1_subtask2_test",
}
GERMEVAL = GitHubFiles(
    folder="germeval",
    github="umanlp/SpkAtt-2023",
    commit="19be811b3dfaa89c501770c4df708120a4e30bc9",
    patterns=tuple(f"{folder}/*.json" for folder in FOLDERS.values()),
    digest="d5bd6065801396b2265d0e4a96982be9a2bb8accb173b7604ccfe2724ff2a6fc",
)


def split_folder(split: str) -> Path:
    return SAMPLE / "speeches" if split == "sample" else GERMEVAL.path() / FOLDERS[split]


def training_folder(split: str) -> Path:
    return SAMPLE / "train" if split == "sample" else split_folder("train")


def read_examples(folder: Path) -> list[SentenceExample]:
    examples = []
    for name, speech in read_speeches(folder).items():
        sentences = list(speech.tokens.items())
        metadata = {"speech": name}
        if party := PARTY.search(name):
            metadata["party"] = party[1].replace("Fraktionslos", "fraktionslos")
        for index, (number, _) in enumerate(sentences):
            sentence = Sentence(name, number, dict(sentences[index : index + WINDOW]))
            gold = speech.annotations[number]
            examples.append(Example(example_id(name, number), sentence, gold, name, metadata))
    return examples
