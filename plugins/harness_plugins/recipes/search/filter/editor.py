"""The editor that keeps a text's most relevant lines, each of which is one post."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Literal

from pydantic import PositiveInt

from harness import Edited, Editor, Options, UserError
from harness.data import read_json
from harness.models import ModelClient
from harness.util import Json, digest
from harness_plugins.backends.hf.embeddings import Embedder
from harness_plugins.backends.local.checkpoint import locate
from harness_plugins.backends.local.files import file_digest
from harness_plugins.recipes.search.filter.policy import Policy, vectors_of
from harness_plugins.recipes.search.npmi import words_in

FORMAT = 1

Npmi = Mapping[str, Mapping[str, float]]


class SelectorOptions(Options):
    keep: PositiveInt
    ranking: Literal["random", "npmi", "policy"]
    seed: int = 0
    file: Path = Path()
    encoder: str = ""
    revision: str | None = None


class Selector(Editor):
    """Keeps the `keep` best lines of a text: at random, by NPMI, or by a trained policy."""

    Options = SelectorOptions
    options: SelectorOptions

    def __init__(self, options: SelectorOptions, model: ModelClient | None) -> None:
        super().__init__(options, model)
        if options.ranking != "random" and not options.file.is_file():
            raise UserError(f"{options.file} is missing. Copy the system's whole folder again.")
        self._encoder = locate(options.encoder, options.revision) if options.encoder else None

    def identity(self) -> dict[str, Json]:
        return {
            "file": file_digest(self.options.file) if self.options.file.is_file() else None,
            "encoder": self._encoder and self._encoder.fingerprint,
        }

    def edit(self, texts: Sequence[str]) -> list[Edited]:
        authors = list(map(posts_in, texts))
        distinct = list(dict.fromkeys(post for posts in authors for post in posts))
        scores = dict(zip(distinct, self._scores(distinct) if distinct else [], strict=True))
        edited = []
        for posts in authors:
            kept = top([scores[post] for post in posts], self.options.keep)
            text = "\n".join(posts[at] for at in kept)
            edited.append(Edited(text, {"posts_dropped": len(posts) - len(kept)}))
        return edited

    def _scores(self, posts: Sequence[str]) -> list[float]:
        options = self.options
        if self._encoder:
            vectors = vectors_of(Embedder(self._encoder, "encoder"), posts)
            return list(Policy.load(options.file)(vectors).tolist())
        if options.ranking == "npmi":
            npmi = read_npmi(options.file)
            return [relevance(post, npmi) for post in posts]
        return [int(digest(options.seed, post)[:12], 16) for post in posts]


def posts_in(text: str) -> list[str]:
    return [line.strip() for line in text.split("\n") if line.strip()]


def top(scores: Sequence[float], count: int) -> list[int]:
    """The indices of the `count` highest scores, in their original order."""
    return sorted(sorted(range(len(scores)), key=lambda at: -scores[at])[:count])


def relevance(post: str, npmi: Npmi) -> float:
    """How much more the post's words point to one label than to another, per word."""
    words = words_in(post)
    known = (npmi[word].values() for word in words if word in npmi)
    sums = [sum(of_label) for of_label in zip(*known, strict=True)]
    return (max(sums) - min(sums)) / len(words) if sums else 0.0


def write_npmi(path: Path, npmi: Npmi) -> None:
    path.write_text(json.dumps({"format": FORMAT, "npmi": npmi}), "utf-8")


def read_npmi(path: Path) -> Npmi:
    written = read_json(path)
    if written["format"] > FORMAT:
        raise UserError(f"{path} was written by a newer version of the harness.")
    npmi: Npmi = written["npmi"]
    return npmi
