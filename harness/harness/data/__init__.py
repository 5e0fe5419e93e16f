"""Examples, the files and sources that they come from, and words in any script."""

from harness.data.documents import read_documents
from harness.data.example import PROBABILITIES, AnyExample, Example, Prediction, unedited
from harness.data.files import files_by_stem, read_json, read_json_lines, read_text, read_toml
from harness.data.sources import (
    GitHubFile,
    GitHubFiles,
    HuggingFaceFile,
    LocalFile,
    Source,
    UrlFile,
    remote_source,
)
from harness.data.words import (
    column_name,
    composed,
    folded,
    has_dotless_i,
    lowered,
    normalized,
    plain_number,
    split_words,
    word_starts,
)

__all__ = [
    "PROBABILITIES",
    "AnyExample",
    "Example",
    "GitHubFile",
    "GitHubFiles",
    "HuggingFaceFile",
    "LocalFile",
    "Prediction",
    "Source",
    "UrlFile",
    "column_name",
    "composed",
    "files_by_stem",
    "folded",
    "has_dotless_i",
    "lowered",
    "normalized",
    "plain_number",
    "read_documents",
    "read_json",
    "read_json_lines",
    "read_text",
    "read_toml",
    "remote_source",
    "split_words",
    "unedited",
    "word_starts",
]
