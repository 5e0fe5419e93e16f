"""The shared task's format: a folder with one JSON file for each speech."""

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, NamedTuple, NotRequired

from pydantic import BeforeValidator, NonNegativeInt, TypeAdapter, ValidationError
from typing_extensions import TypedDict

from harness import UserError
from harness.data import composed, files_by_stem, read_json
from harness.util import first_problem
from harness_tasks.benchmarks.germeval.annotations import (
    LABELS,
    Annotation,
    Sentence,
    Tokens,
    check_positions,
    example_id,
    home,
    in_order,
    respelt,
    write_span,
)

_ANY_CASE = BeforeValidator(
    lambda written: respelt(written, ("Sentences", "Annotations", "SentenceId", "Tokens"))
)


class _SentenceInFile(TypedDict):
    SentenceId: NonNegativeInt
    Tokens: tuple[str, ...]


class _File(TypedDict):
    Sentences: NotRequired[list[Annotated[_SentenceInFile, _ANY_CASE]]]
    Annotations: list[Annotation]


_FILE: TypeAdapter[_File] = TypeAdapter(Annotated[_File, _ANY_CASE])


class Speech(NamedTuple):
    tokens: Tokens
    annotations: Mapping[int, list[Annotation]]
    """For every sentence that the file covers, the annotations whose cue starts in it."""


def read_speeches(folder: Path) -> dict[str, Speech]:
    return {name: _read_speech(path, None) for name, path in files_by_stem(folder, ".json").items()}


def read_predictions(
    folder: Path, speeches: Mapping[str, Tokens]
) -> tuple[dict[str, list[Annotation]], list[Path]]:
    paths = files_by_stem(folder, ".json")
    outputs = {
        example_id(name, number): annotations
        for name, path in paths.items()
        if name in speeches
        for number, annotations in _read_speech(path, speeches[name]).annotations.items()
    }
    return outputs, [path for name, path in paths.items() if name not in speeches]


def write_predictions(
    sentences: Sequence[Sentence], outputs: Sequence[list[Annotation]]
) -> dict[str, str]:
    speeches: dict[str, dict[str, list[object]]] = defaultdict(
        lambda: {"Sentences": [], "Annotations": []}
    )
    for sentence, annotations in zip(sentences, outputs, strict=True):
        speech = speeches[f"{sentence.speech}.json"]
        speech["Sentences"].append({"SentenceId": sentence.number, "Tokens": sentence.tokens})
        speech["Annotations"] += [
            {label: write_span(spans.get(label, ())) for label in LABELS} for spans in annotations
        ]
    return {name: json.dumps(speeches[name], ensure_ascii=False, indent=1) for name in speeches}


def _read_speech(path: Path, original: Tokens | None) -> Speech:
    """Read a file of gold annotations, or of predictions if the `original` speech is given."""
    try:
        content = _FILE.validate_python(read_json(path))
        tokens = _sentences(content, original)
        annotations: dict[int, list[Annotation]] = {number: [] for number in tokens}
        for index, annotation in enumerate(content["Annotations"]):
            check_positions(annotation, original or tokens, f"Annotations[{index}]")
            if home(annotation) not in tokens:
                raise ValueError(f"the cue of Annotations[{index}] is not in the file's Sentences")
            annotations[home(annotation)].append(annotation)
    except ValidationError as error:
        raise UserError(f"{path}: {first_problem(error)}") from None
    except ValueError as error:
        raise UserError(f"{path}: {error}.") from None
    return Speech(tokens, {number: in_order(found) for number, found in annotations.items()})


def _sentences(content: _File, original: Tokens | None) -> Tokens:
    if not content.get("Sentences"):
        if original is None:
            raise ValueError("the file has no Sentences")
        return original
    tokens: dict[int, tuple[str, ...]] = {}
    for sentence in content["Sentences"]:
        number, words = sentence["SentenceId"], sentence["Tokens"]
        if number in tokens:
            raise ValueError(f"the SentenceId {number} comes twice")
        # Positions in a text that was split differently would be scored against the wrong words.
        if original and list(map(_normal, words)) != list(map(_normal, original.get(number, ()))):
            raise ValueError(f"the tokens of sentence {number} differ from those in the data")
        tokens[number] = words
    return dict(sorted(tokens.items()))


def _normal(text: str) -> str:
    return composed(text).strip()
