"""The emotions of `affective_generation`, and the subtitles on which one judge is fitted."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from harness.data import GitHubFile, read_text

EMOTIONS = ("anger", "disgust", "fear", "joy", "sadness", "surprise")
NEUTRAL = "neutral"
_xed = partial(
    GitHubFile,
    github="Helsinki-NLP/XED",
    commit="76666d251f147cf518071bef4f8415dab6b96115",
    folder="xed",
)
XED_EMOTIONAL = _xed(
    file="AnnotatedData/en-annotated.tsv",
    sha256="26ac0254fbdb8b09cf2b00d44041d9084ece31bd200ae7c0e0662fbd8b037d98",
)
XED_NEUTRAL = _xed(
    file="AnnotatedData/neu_en.txt",
    sha256="6e8b38af83b80fb64ec1139007973b1f09ec16d48549e82de22423cdba259f08",
)
# Anticipation and trust are left out, since GoEmotions has neither.
XED_LABELS = {
    "1": "anger",
    "3": "disgust",
    "4": "fear",
    "5": "joy",
    "6": "sadness",
    "7": "surprise",
}


def subtitles(*, sample: bool) -> list[tuple[str, str]]:
    """Return XED's film subtitles, each with its label."""
    if sample:
        return [(text, label) for text, label in _fields(Path(__file__).with_name("subtitles.tsv"))]
    rows = _fields(XED_EMOTIONAL.path())
    labelled = [(text, XED_LABELS[label]) for text, label in rows if label in XED_LABELS]
    return labelled + [(text, NEUTRAL) for _, text, *_ in _fields(XED_NEUTRAL.path()) if text]


def _fields(path: Path) -> Iterator[list[str]]:
    return (line.split("\t") for line in read_text(path).split("\n") if line)
