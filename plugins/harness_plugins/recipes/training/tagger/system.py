"""A trained tagger, as a system that `run` can score."""

from typing import Any

from harness import Prediction, Steps, UserError
from harness.tasks import AnyTask, BackendSystem, tagging_of
from harness.util import Json
from harness_plugins.recipes.training.tagger.backend import TaggerBackend, TaggerBackendOptions


class Tagger(BackendSystem):
    Options = TaggerBackendOptions
    backend: TaggerBackend
    libraries = TaggerBackend.libraries

    def __init__(self, task: AnyTask, options: TaggerBackendOptions) -> None:
        super().__init__(task, options)
        if not options.folder:
            raise UserError("A tagger must be trained first: harness adapt --recipe tagger.")
        self._tagging = tagging_of(task)
        self.backend = TaggerBackend(options.folder, options)
        learnt = self.backend.labels
        for stage, labels in self._tagging.labels.items():
            if learnt.get(stage) != tuple(labels):
                raise UserError(f"This tagger has learnt {' and '.join(learnt)}, but not {stage}.")

    def identity(self) -> dict[str, Json]:
        return {"model": self.backend.checkpoint.fingerprint, "device": self.backend.device.type}

    def solve(self, input: Any) -> Steps[Prediction[Any]]:
        steps = self._tagging.solve(input)
        labels: Any = None
        try:
            while True:
                labels = [reply.labels for reply in (yield steps.send(labels))]
        except StopIteration as finished:
            prediction: Prediction[Any] = finished.value
            return prediction
