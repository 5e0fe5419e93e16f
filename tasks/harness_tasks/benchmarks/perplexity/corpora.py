"""The built-in corpora, each as documents by name."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import NamedTuple

from harness import Example
from harness.data import DataSet, read_text
from harness_tasks.benchmarks.fredsum.data import Debates
from harness_tasks.benchmarks.fredsum.transcript import render_all
from harness_tasks.benchmarks.germeval.data import split_folder
from harness_tasks.benchmarks.germeval.files import read_speeches

NTREX = DataSet(
    name="ntrex",
    repository="MicrosoftTranslator/NTREX",
    commit="8561f6a622db9edad1217683e5c83daefd8bb2bf",
    files=(
        "DOCUMENT_IDS.tsv",
        "NTREX-128/newstest2019-src.eng.txt",
        "NTREX-128/newstest2019-ref.deu.txt",
        "NTREX-128/newstest2019-ref.fra.txt",
    ),
    digest="d141343172a76e3deea6249843a8851d6abf566a1ca38cf52b0b9d8ebad44b92",
)
PARIS_STORIES = DataSet(
    name="ud_parisstories",
    repository="UniversalDependencies/UD_French-ParisStories",
    commit="c549ab63a3ac2af92ad9e87fff2b4f45742f2d42",
    files=("fr_parisstories-ud-test.conllu",),
    digest="983c6e4ca700b8f8eb0345a3eaa3682e4b0ccc7a9a9d4315cbe0ca3660bc2d6b",
)
RHAPSODIE = DataSet(
    name="ud_rhapsodie",
    repository="UniversalDependencies/UD_French-Rhapsodie",
    commit="e638b8136977e5ddd9c49ac0b99cc56b7216db33",
    files=("fr_rhapsodie-ud-test.conllu",),
    digest="5e79309851af640e8f3c9827b39148703a7c445dfd9d7b3e925c7ebd402865f5",
)
SPOKEN = (PARIS_STORIES, RHAPSODIE)

Documents = dict[str, str]


class Corpus(NamedTuple):
    language: str
    read: Callable[[], Documents]


def _speeches(split: str) -> Documents:
    documents = {}
    for name, speech in read_speeches(split_folder(split)).items():
        tokens = " ".join(token for sentence in speech.tokens.values() for token in sentence)
        # The data is split into tokens, and no model has seen much text with a space before commas.
        documents[name] = re.sub(r" (?=[,.;:!?)“])|(?<=[(„]) ", "", tokens)
    return documents


def _debates(split: str) -> Documents:
    debates = Debates(split)
    return {part: render_all(debates.transcript(part)) for part in debates.parts}


def _news(file: str) -> Documents:
    folder = NTREX.folder()
    names, lines = (
        read_text(path).removesuffix("\n").split("\n")
        for path in (folder / "DOCUMENT_IDS.tsv", folder / "NTREX-128" / f"newstest2019-{file}.txt")
    )
    return _joined(zip(names, lines, strict=True))


def _recordings() -> Documents:
    return _joined((recording, text) for recording, _, text in _spoken_sentences(SPOKEN))


def spoken_transcripts(treebanks: Iterable[DataSet] = SPOKEN) -> list[Example[str, None]]:
    """A sentence without a speaker goes on with the turn before it."""
    turns = []
    speakers: dict[str, str] = {}
    for recording, speaker, text in _spoken_sentences(treebanks):
        speakers[recording] = speaker or speakers.get(recording, "L0")
        turns.append((recording, f"[{speakers[recording]}:] {text}"))
    return [Example(name, text, None, name) for name, text in _joined(turns).items()]


paris_stories_transcripts = partial(spoken_transcripts, [PARIS_STORIES])
rhapsodie_transcripts = partial(spoken_transcripts, [RHAPSODIE])


def _spoken_sentences(treebanks: Iterable[DataSet]) -> Iterator[tuple[str, str, str]]:
    """Each with its recording and its speaker."""
    for treebank in treebanks:
        for block in read_text(treebank.folder() / treebank.files[0]).strip().split("\n\n"):
            notes = dict(re.findall(r"(?m)^# (sent_id|speaker|text) = (.*)$", block))
            recording = re.sub(r"[-_]+\d+[a-z]*$", "", notes["sent_id"])
            yield recording, notes.get("speaker", ""), notes["text"]


def _joined(lines: Iterable[tuple[str, str]]) -> Documents:
    documents = defaultdict(list)
    for name, line in lines:
        documents[name].append(line)
    return {name: "\n".join(its_lines) for name, its_lines in documents.items()}


CORPORA = {
    "news_de": Corpus("de", partial(_news, "ref.deu")),
    "news_fr": Corpus("fr", partial(_news, "ref.fra")),
    "news_en": Corpus("en", partial(_news, "src.eng")),
    "spoken_fr": Corpus("fr", _recordings),
    "germeval": Corpus("de", partial(_speeches, "test")),
    "fredsum": Corpus("fr", partial(_debates, "test")),
}
DIALOGUES = ("spoken_fr", "fredsum")
SAMPLES = {"de": partial(_speeches, "sample"), "fr": partial(_debates, "sample")}
