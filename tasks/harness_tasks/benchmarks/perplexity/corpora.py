"""The built-in corpora, each as documents by name."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import NamedTuple

from harness import Example
from harness.data import GitHubFile, Source, read_text
from harness_tasks.benchmarks.fredsum.data import Debates
from harness_tasks.benchmarks.fredsum.transcript import render_all
from harness_tasks.benchmarks.germeval.data import split_folder
from harness_tasks.benchmarks.germeval.files import read_speeches

_ntrex = partial(
    GitHubFile,
    github="MicrosoftTranslator/NTREX",
    commit="8561f6a622db9edad1217683e5c83daefd8bb2bf",
    folder="ntrex",
)
NEWS_ARTICLES = _ntrex(
    file="DOCUMENT_IDS.tsv",
    sha256="88a8b0ff1eae47e83f60dcde01075b8c87d75ced59ca09e0af1eb539958e05d5",
)
NEWS = {
    "de": _ntrex(
        file="NTREX-128/newstest2019-ref.deu.txt",
        sha256="259d7406a07b63e6b5b9c4a22fb76b85e2578a3fa0a4e541a50f4f7348e5c1b2",
    ),
    "fr": _ntrex(
        file="NTREX-128/newstest2019-ref.fra.txt",
        sha256="1dd80d337f6a75c6ed579a95f09ca9b85d87d6e488d0a428c5f89cca99553136",
    ),
    "en": _ntrex(
        file="NTREX-128/newstest2019-src.eng.txt",
        sha256="389e8f5796c66db4f646dfad33e1ec622d74767af5ef112b42a1f2cd814df3cc",
    ),
}
PARIS_STORIES = GitHubFile(
    github="UniversalDependencies/UD_French-ParisStories",
    commit="c549ab63a3ac2af92ad9e87fff2b4f45742f2d42",
    folder="ud_parisstories",
    file="fr_parisstories-ud-test.conllu",
    sha256="6080ff98e2b9fa0c437dd3833bf880809d1e476245ac31a578445f532be146df",
)
RHAPSODIE = GitHubFile(
    github="UniversalDependencies/UD_French-Rhapsodie",
    commit="e638b8136977e5ddd9c49ac0b99cc56b7216db33",
    folder="ud_rhapsodie",
    file="fr_rhapsodie-ud-test.conllu",
    sha256="36b374b594602cca16e6dc4ef590aae65880443d5aac3df77f48ad50d3811823",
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


def _news(language: str) -> Documents:
    names, lines = (
        read_text(source.path()).removesuffix("\n").split("\n")
        for source in (NEWS_ARTICLES, NEWS[language])
    )
    return _joined(zip(names, lines, strict=True))


def _recordings() -> Documents:
    return _joined((recording, text) for recording, _, text in _spoken_sentences(SPOKEN))


def spoken_transcripts(treebanks: Iterable[Source] = SPOKEN) -> list[Example[str, None]]:
    """A sentence without a speaker goes on with the turn before it."""
    turns = []
    speakers: dict[str, str] = {}
    for recording, speaker, text in _spoken_sentences(treebanks):
        speakers[recording] = speaker or speakers.get(recording, "L0")
        turns.append((recording, f"[{speakers[recording]}:] {text}"))
    return [Example(name, text, None, name) for name, text in _joined(turns).items()]


paris_stories_transcripts = partial(spoken_transcripts, [PARIS_STORIES])
rhapsodie_transcripts = partial(spoken_transcripts, [RHAPSODIE])


def _spoken_sentences(treebanks: Iterable[Source]) -> Iterator[tuple[str, str, str]]:
    """Yields the recording, the speaker and the text of each sentence."""
    for treebank in treebanks:
        for block in read_text(treebank.path()).strip().split("\n\n"):
            notes = dict(re.findall(r"(?m)^# (sent_id|speaker|text) = (.*)$", block))
            recording = re.sub(r"[-_]+\d+[a-z]*$", "", notes["sent_id"])
            yield recording, notes.get("speaker", ""), notes["text"]


def _joined(lines: Iterable[tuple[str, str]]) -> Documents:
    documents = defaultdict(list)
    for name, line in lines:
        documents[name].append(line)
    return {name: "\n".join(its_lines) for name, its_lines in documents.items()}


CORPORA = {
    **{f"news_{language}": Corpus(language, partial(_news, language)) for language in NEWS},
    "spoken_fr": Corpus("fr", _recordings),
    "germeval": Corpus("de", partial(_speeches, "test")),
    "fredsum": Corpus("fr", partial(_debates, "test")),
}
DIALOGUES = ("spoken_fr", "fredsum")
SAMPLES = {"de": partial(_speeches, "sample"), "fr": partial(_debates, "sample")}
