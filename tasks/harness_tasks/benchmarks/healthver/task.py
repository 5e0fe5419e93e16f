"""`healthver`: does the evidence support the claim, refute it, or neither?"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import ClassVar, Literal

from harness import Example, Handles
from harness.data import DataSet
from harness.util import Json, digest
from harness_tasks.benchmarks.healthver.posts import posts_for
from harness_tasks.kinds.options import Prompting
from harness_tasks.kinds.samples import SAMPLE_SPLITS, sample_rows
from harness_tasks.kinds.shots import RowExample
from harness_tasks.kinds.task import TemplateTask
from harness_tasks.readers.tables import read_table

HEALTHVER = DataSet(
    name="healthver",
    repository="sarrouti/HealthVer",
    commit="b20ac99ceed62f5264a319fa25a854df1668d85b",
    files=("data/healthver_dev.csv", "data/healthver_test.csv"),
    digest="67f5536614c4657ff616cb6f36295f189224f0c61605fed71c8e8df8c06504f5",
)
REWRITING = "State the health claim in this post as one plain sentence that can be checked."


class HealthVerOptions(Prompting):
    defaults: ClassVar[Mapping[str, Json]] = {
        "prompt": "Judge the claim by the evidence alone. Choose from: {label_list}.\n"
        "Evidence: {evidence}\nClaim: {claim}\nThe claim is:",
        "labels": {"Supports": "supported", "Refutes": "refuted", "Neutral": "undecided"},
        "premise": "{evidence}",
        "hypothesis": "{claim}",
        "classes": {"Supports": "entailment", "Refutes": "contradiction", "Neutral": "neutral"},
        "max_tokens": 16,
    }
    naming_models = ("post_writer",)
    input: Literal["claim", "tweet"] = "claim"
    post_writer: str = "smollm2-135m"


class HealthVer(TemplateTask):
    Options = HealthVerOptions
    options: HealthVerOptions
    language = "en"
    splits = ("test", "dev", "sample")
    training_split = "dev"
    metrics = ("classification",)
    headline = "weighted_f1"
    columns = ("evidence", "claim")
    group_column = "claim"

    def rows(self, split: str) -> Sequence[RowExample]:
        rows = sample_rows(__file__, split) if split in SAMPLE_SPLITS else self._read(split)
        claims = dict.fromkeys(row.input["claim"] for row in rows)
        is_posted = self.options.input == "tweet"
        posts = posts_for(claims, self.options.post_writer) if is_posted else {}
        return [_with_claim(row, posts) for row in rows]

    def handles(self, classes: Sequence[str] = ()) -> Handles:
        return replace(super().handles(classes), main_field="claim", rewriting=REWRITING)

    def unranked(self) -> list[str]:
        return ["train"] if self.split == self.training_split else super().unranked()

    def _read(self, split: str) -> list[RowExample]:
        path = HEALTHVER.folder() / f"data/healthver_{split}.csv"
        rows = [
            {name: str(value).strip() for name, value in row.values.items()}
            for row in read_table(path, [*self.columns, "id", "label"])
        ]
        return [
            Example(row["id"], {name: row[name] for name in self.columns}, row["label"], row["id"])
            for row in rows
        ]


def _with_claim(row: RowExample, posts: Mapping[str, str]) -> RowExample:
    claim = row.input["claim"]
    # The data may not be passed on, and a run without its text keeps its groups.
    group = digest(claim)[:12]
    return replace(row, input=row.input | {"claim": posts.get(claim, claim)}, group=group)
