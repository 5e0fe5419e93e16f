"""A loaded module of evaluate, which is given our outputs and gold in the form that it takes."""

import io
import math
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, redirect_stderr
from functools import partial
from typing import Any

import evaluate

from harness import UserError
from harness.data import AnyExample
from harness.util import Json


class Module:
    def __init__(
        self,
        target: str,
        config: str | None,
        arguments: Mapping[str, Json],
        examples: Sequence[AnyExample],
    ) -> None:
        self._target = target
        self._arguments = arguments
        # Else each use is announced to a server.
        evaluate.config.HF_UPDATE_DOWNLOAD_COUNTS = False
        with self._running():
            # With a seed, since some modules resample.
            self._module = evaluate.load(target, config, keep_in_memory=True, seed=0)
        self.fingerprint: str = self._module._hash
        features = self._module.features
        forms = features if isinstance(features, list) else [features]
        several = any(len(example.references) > 1 for example in examples)
        suitable = [form for form in forms if _suits(form, several_references=several)]
        if not suitable:
            what = "several references" if several else "a reference"
            raise UserError(f"evaluate:{target} does not score one output against {what}.")
        self._takes_lists = hasattr(suitable[0]["references"], "feature")
        self._type: str = suitable[0]["predictions"].dtype
        labels = sorted({example.references[0] for example in examples})
        numbers = {label: number for label in labels if (number := _as_number(label)) is not None}
        self._gold_is_numbers = len(numbers) == len(labels)
        self._numbers = (
            numbers if self._gold_is_numbers else {label: at for at, label in enumerate(labels)}
        )

    @property
    def takes_text(self) -> bool:
        return "string" in self._type

    def compute(self, examples: Sequence[AnyExample], outputs: Sequence[str]) -> dict[str, Any]:
        references: list[Any] = [list(example.references) for example in examples]
        predictions: list[Any] = list(outputs)
        if not self.takes_text:
            predictions = list(map(partial(self._number, dict(self._numbers)), examples, outputs))
            references = [[self._numbers[texts[0]]] for texts in references]
        if not self._takes_lists:
            references = [first for first, *_ in references]
        with self._running():
            found = self._module.compute(
                predictions=predictions, references=references, **self._arguments
            )
        # `wer` and others return a bare number.
        return found if isinstance(found, dict) else {self._module.name: found}

    def _number(self, labels: dict[str, float], example: AnyExample, output: str) -> float:
        """An output as the number that the module takes. A new label is added to `labels`."""
        if output in labels:
            return labels[output]
        if output and not self._gold_is_numbers:
            return labels.setdefault(output, len(labels))
        number = _as_number(output)
        if number is not None and (isinstance(number, int) or "float" in self._type):
            return number
        # No answer is a wrong one, and is no further label to average over.
        own, known = self._numbers[example.references[0]], self._numbers.values()
        farthest = max(min(known), max(known), key=lambda number: abs(number - own))
        return own + 1 if farthest == own else farthest

    @contextmanager
    def _running(self) -> Iterator[None]:
        """Hide the module's warnings, and turn whatever it raises into a `UserError`."""
        try:
            with warnings.catch_warnings(action="ignore"), redirect_stderr(io.StringIO()):
                yield
        except Exception as error:
            cause = f"{type(error).__name__}: {str(error)[:400]}"
            raise UserError(f"evaluate:{self._target} fails with {cause}") from error


def _suits(form: Any, *, several_references: bool) -> bool:
    if not form or set(form) != {"predictions", "references"}:
        return False
    reference = getattr(form["references"], "feature", form["references"])
    are_plain = all(type(kind).__name__ == "Value" for kind in (form["predictions"], reference))
    return are_plain and (reference is not form["references"] or not several_references)


def _as_number(text: str) -> float | None:
    try:
        number = float(text)
    except ValueError:
        return None
    return (int(number) if number.is_integer() else number) if math.isfinite(number) else None
