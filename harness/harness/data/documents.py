"""Running text from users' own files."""

import logging
from pathlib import Path

from harness.data.files import files_by_stem, read_json_lines, read_text
from harness.data.words import composed
from harness.util.errors import UserError, some_of

MAX_BYTES = 100_000_000

log = logging.getLogger("harness")


def read_documents(path: Path) -> dict[str, str]:
    """Read the documents of a corpus by their names, with accents composed (NFC).

    The path is a text file, a folder of `.txt` files, or JSON Lines with a `text` on each line.
    """
    files = files_by_stem(path, ".txt") if path.is_dir() else {composed(path.stem): path}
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
    if not (documents := {name: composed(text) for name, text in texts.items() if text.strip()}):
        raise UserError(f"{path} holds no text.")
    if blank := [name for name in texts if name not in documents]:
        log.warning("%s: left out the documents with no text: %s.", path, some_of(blank))
    return documents


def _json_documents(path: Path) -> dict[str, str]:
    documents: dict[str, str] = {}
    for number, row in read_json_lines(path, numbers_as_text=True):
        name = composed(str(row.get("id") or len(documents) + 1))
        if not isinstance(row.get("text"), str):
            raise UserError(f'{path}, line {number}: there is no "text".')
        if name in documents:
            raise UserError(f"{path}, line {number}: the id {name!r} comes a second time.")
        documents[name] = row["text"]
    return documents
