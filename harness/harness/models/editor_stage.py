"""Passing inputs through an editor, and keeping what it did with the run."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from harness import registry
from harness.data.example import EDITED, EditedInput, Prediction
from harness.models.client import ModelClient
from harness.models.editor import Edited, Editor
from harness.records.adaptation import Editing
from harness.records.predictions import Predictions
from harness.util.hashing import Json


class EditorStage:
    """An open editor, which edits each distinct text once."""

    def __init__(self, editing: Editing, folder: Path, model: ModelClient | None) -> None:
        self.editing = editing
        editor_class: type[Editor] = registry.load("editor", editing.editor)
        paths = {key: str(folder / path) for key, path in editing.files.items()}
        self.editor = editor_class(
            editor_class.Options.from_settings(editing.settings | paths), model
        )
        self._edited: dict[str, Edited] = {}

    def identity(self) -> dict[str, Json]:
        return self.editing.model_dump(exclude={"files"}) | self.editor.identity()

    def predict(
        self, behind: Callable[[Sequence[Any]], Predictions], inputs: Sequence[Any]
    ) -> Predictions:
        field = self.editing.field
        edits = self.edits(inputs)
        inner = behind(
            [EditedInput(i, field, edit.text) for i, edit in zip(inputs, edits, strict=True)]
        )
        replies = {call: reply for edit in edits for call, reply in edit.calls.items()}
        editors = [self.identity(), *inner.identity.get("editors", [])]
        return replace(
            inner,
            predictions=list(map(self._noted, inner.predictions, edits)),
            calls=[
                [*edit.calls, *calls]
                for edit, calls in zip(edits, inner.calls or [[]] * len(edits), strict=True)
            ],
            identity={**inner.identity, "editors": editors},
            libraries=[*inner.libraries, *self.editor.libraries],
            replies={**inner.replies, **replies},
        )

    def edits(self, inputs: Sequence[Any]) -> list[Edited]:
        texts = [input[self.editing.field] for input in inputs]
        if new := [text for text in dict.fromkeys(texts) if text not in self._edited]:
            self._edited.update(zip(new, self.editor.edit(new), strict=True))
        return [self._edited[text] for text in texts]

    def _noted(self, prediction: Prediction[Any], edit: Edited) -> Prediction[Any]:
        counts = Counter(prediction.counts)
        counts.update(edit.counts)
        # If a later editor changed the same field, its text is the one that the system saw.
        edited = {self.editing.field: edit.text} | prediction.details.get(EDITED, {})
        return Prediction(prediction.output, counts, {**prediction.details, EDITED: edited})
