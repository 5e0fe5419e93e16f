"""What `healthver` adds to its declaration in the catalogue: claims that come as posts."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Literal

from harness import Handles
from harness.util import digest
from harness_tasks.benchmarks.healthver.posts import posts_for
from harness_tasks.catalogue.task import CatalogueTask
from harness_tasks.kinds.options import Prompting
from harness_tasks.kinds.shots import RowExample

REWRITING = "State the health claim in this post as one plain sentence that can be checked."


class HealthVerOptions(Prompting):
    naming_models = ("post_writer",)
    input: Literal["claim", "tweet"] = "claim"
    post_writer: str = "smollm2-135m"


class HealthVer(CatalogueTask):
    Options = HealthVerOptions
    options: HealthVerOptions

    def rows(self, split: str) -> Sequence[RowExample]:
        rows = super().rows(split)
        claims = dict.fromkeys(row.input["claim"] for row in rows)
        is_posted = self.options.input == "tweet"
        posts = posts_for(claims, self.options.post_writer) if is_posted else {}
        return [_with_claim(row, posts) for row in rows]

    def handles(self, classes: Sequence[str] = ()) -> Handles:
        return replace(super().handles(classes), main_field="claim", rewriting=REWRITING)


def _with_claim(row: RowExample, posts: Mapping[str, str]) -> RowExample:
    claim = row.input["claim"]
    # A run that is exported without its text keeps its groups, and the claims may not be passed on.
    group = digest(claim)[:12]
    return replace(row, input=row.input | {"claim": posts.get(claim, claim)}, group=group)
