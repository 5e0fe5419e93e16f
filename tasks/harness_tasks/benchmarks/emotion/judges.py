"""Classifiers that say how likely a text is to express an emotion."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, Protocol

import harness
from harness import Classify
from harness.backends import ENTAILMENT
from harness.data import PROBABILITIES
from harness.util import Json, digest
from harness_tasks.benchmarks.emotion import data
from harness_tasks.catalogue.task import CatalogueTask, catalogue_task


class Judge(Protocol):
    identity: Json
    calls_per_text: int

    def probabilities(self, texts: Sequence[str], emotions: Sequence[str]) -> list[float]: ...


def open_judge(name: str, *, sample: bool) -> Judge:
    if name == "goemotions":
        rows = _emotion_task(sample).training_examples()
        return _Fitted([(row.input["text"], str(row.gold)) for row in rows])
    return _Fitted(data.subtitles(sample=sample)) if name == "xed" else _Model(name, sample)


def _emotion_task(sample: bool) -> CatalogueTask:
    task = catalogue_task("emotion")
    return task(task.Options.from_settings({}), "sample" if sample else None)


class _Fitted:
    calls_per_text = 0

    def __init__(self, labelled: Sequence[tuple[str, str]]) -> None:
        self._labelled = tuple(labelled)
        self.identity: Json = digest(labelled)

    def probabilities(self, texts: Sequence[str], emotions: Sequence[str]) -> list[float]:
        classifier = fitted_on(self._labelled)
        columns = list(map(list(classifier.classes_).index, emotions))
        return list(classifier.predict_proba(texts)[range(len(texts)), columns])


@lru_cache(maxsize=2)
def fitted_on(labelled: tuple[tuple[str, str], ...]) -> Any:
    # Slow to import, and a stored run's measures need none of it.
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline

    return make_pipeline(
        TfidfVectorizer(token_pattern=r"\w+|[!?]", sublinear_tf=True),
        # Else joy, the commonest label, would be the easiest emotion to write.
        LogisticRegression(class_weight="balanced", max_iter=1000),
    ).fit(*zip(*labelled, strict=True))


class _Model:
    """Any model that can do the task `emotion`. An NLI model gets just the one hypothesis."""

    def __init__(self, name: str, sample: bool) -> None:
        self._model = harness.open_model(name)
        self._task = _emotion_task(sample)
        backend = self._model.backend
        # The device and libraries are left out, so that two machines share a benchmark.
        self.identity: Json = [backend.identity().get(key) for key in ("model", "adapter")]
        asks_each_label = not backend.classes and backend.has_likelihoods()
        self.calls_per_text = len(self._task.options.labels) if asks_each_label else 1

    def probabilities(self, texts: Sequence[str], emotions: Sequence[str]) -> list[float]:
        if ENTAILMENT in self._model.backend.classes:
            requests = [
                Classify(text, hypothesis=str(self._task.options.hypothesis).format(label=emotion))
                for text, emotion in zip(texts, emotions, strict=True)
            ]
            return [math.exp(reply.classes[ENTAILMENT]) for reply in self._model.replies(requests)]
        toolkit = self._model.toolkit()
        solved = self._model.solve([self._task.solve({"text": text}, toolkit) for text in texts])
        return [
            found.details.get(PROBABILITIES, {found.output: 1.0}).get(emotion, 0.0)
            for (found, _), emotion in zip(solved, emotions, strict=True)
        ]
