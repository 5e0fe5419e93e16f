"""The built-in corpora and users' own text, each as documents by name."""

import logging
import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import NamedTuple

from harness import DataSet, UserError, files_by_stem, read_json_lines, read_text, some_of
from harness_tasks.fredsum.data import Debates
from harness_tasks.fredsum.transcript import render_all
from harness_tasks.germeval.data import split_folder
from harness_tasks.germeval.files import read_speeches

MAX_BYTES = 100_000_000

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

log = logging.getLogger("harness")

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
    sentences = []
    for treebank in (PARIS_STORIES, RHAPSODIE):
        for block in read_text(treebank.folder() / treebank.files[0]).strip().split("\n\n"):
            notes = dict(re.findall(r"(?m)^# (sent_id|text) = (.*)$", block))
            sentences.append((re.sub(r"[-_]+\d+[a-z]*$", "", notes["sent_id"]), notes["text"]))
    return _joined(sentences)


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
SAMPLES = {"de": partial(_speeches, "sample"), "fr": partial(_debates, "sample")}


def read_own(path: Path) -> Documents:
    """A text file, a folder of `.txt` files, or JSON Lines with a `text` on each line."""
    files = files_by_stem(path, ".txt") if path.is_dir() else {path.stem: path}
    if path.suffix.lower() in (".csv", ".tsv") and not path.is_dir():
        raise UserError(f"{path} is a table. Give its texts as .txt files or as JSON Lines.")
    if path.is_dir() and (others := sorted(set(path.glob("[!.]*")) - set(files.values()))):
        log.warning("Ignored what is not a .txt file: %s.", some_of(list(map(str, others))))
    if sum(file.stat().st_size for file in files.values() if file.exists()) > MAX_BYTES:
        raise UserError(f"{path} is larger than the limit of {MAX_BYTES // 10**6} MB for a corpus.")
    if path.suffix.lower() in (".jsonl", ".ndjson", ".json") and not path.is_dir():
        texts = _json_documents(path)
    else:
        texts = {name: read_text(file) for name, file in files.items()}
    if not (documents := {name: text for name, text in texts.items() if text.strip()}):
        raise UserError(f"{path} holds no text.")
    return documents


def _json_documents(path: Path) -> Documents:
    documents: Documents = {}
    for number, row in read_json_lines(path, numbers_as_text=True):
        name = str(row.get("id") or len(documents) + 1)
        if not isinstance(row.get("text"), str):
            raise UserError(f'{path}, line {number}: there is no "text".')
        if name in documents:
            raise UserError(f"{path}, line {number}: the id {name!r} comes a second time.")
        documents[name] = row["text"]
    return documents
