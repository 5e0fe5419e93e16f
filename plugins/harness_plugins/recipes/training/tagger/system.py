"""A trained tagger, as a system that `run` can score."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import torch
from pydantic import PositiveInt

import harness
from harness import Prediction, System, Tag, UserError
from harness.tasks import (
    AnyTask,
    Labels,
    tagging_of,
)
from harness.util import Json, progress
from harness_plugins.backends.hf import hardware, linear
from harness_plugins.backends.hf.encoders import open_encoder
from harness_plugins.backends.hf.padding import filled
from harness_plugins.backends.local.checkpoint import locate
from harness_plugins.recipes.training.tagger.network import Network, labels_in
from harness_plugins.recipes.training.tagger.rows import NO_WORD, Reader, inputs_of

PASS_TOKENS = 2048


class TaggerSystemOptions(harness.Options):
    folder: str | None = None
    device: str = "auto"
    context: PositiveInt | None = None


class Tagger(System):
    Options = TaggerSystemOptions
    libraries = ("torch", "transformers", "tokenizers")

    def __init__(self, task: AnyTask, options: TaggerSystemOptions) -> None:
        super().__init__(task, options)
        if not options.folder:
            raise UserError("A tagger must be trained first: harness adapt --recipe tagger.")
        self._tagging = tagging_of(task)
        self._device = hardware.find_device(options.device)
        self._checkpoint = locate(options.folder)
        with self._checkpoint.reading():
            labels = labels_in(self._checkpoint.folder)
        for stage, its_labels in self._tagging.labels.items():
            if labels.get(stage) != tuple(its_labels):
                raise UserError(f"This tagger has learnt {' and '.join(labels)}, but not {stage}.")
        config, tokenizer = open_encoder(self._checkpoint, "model.folder")
        self._reader = Reader(tokenizer, config, labels, options.context)

    def identity(self) -> dict[str, Json]:
        return {"model": self._checkpoint.fingerprint, "device": self._device.type}

    def predict(self, inputs: Sequence[Any]) -> list[Prediction[Any]]:
        solvers = list(map(self._tagging.solve, inputs))
        done: dict[int, Prediction[Any]] = {}
        replies: dict[int, Any] = dict.fromkeys(range(len(inputs)))
        while replies:
            asked = {}
            for index, reply in replies.items():
                try:
                    asked[index] = solvers[index].send(reply)
                except StopIteration as finished:
                    done[index] = finished.value
            every = [tag for tags in asked.values() for tag in tags]
            self._reader.check_spelling(every, "this tagger")
            found = iter(self._labels(every))
            replies = {index: [next(found) for _ in tags] for index, tags in asked.items()}
        # A sweep holds all its systems, and needs the weights of only one.
        vars(self).pop("_network", None)
        return [done[index] for index in range(len(inputs))]

    def _labels(self, tags: Sequence[Tag]) -> list[Labels]:
        names = [label for _, label in self._reader.classes]
        found = [[""] * len(tag.words) for tag in tags]
        pieces = [
            (piece, labels)
            for tag, labels in zip(tags, found, strict=True)
            for piece in self._reader.pieces(tag)
        ]
        lengths = [len(piece) for piece, _ in pieces]
        with progress("tagging", len(pieces)) as advance, torch.inference_mode():
            for indices in filled(range(len(pieces)), lengths, PASS_TOKENS):
                inputs = inputs_of([pieces[index][0] for index in indices])
                outputs = self._network(**{k: v.to(self._device) for k, v in inputs.items()})
                for index, best in zip(indices, outputs["logits"].argmax(-1).tolist(), strict=True):
                    piece, labels = pieces[index]
                    for word, chosen in zip(piece.starts, best, strict=False):
                        if word != NO_WORD:
                            labels[word] = names[chosen]
                advance(len(indices))
        return list(found)

    @cached_property
    def _network(self) -> Network:
        with self._checkpoint.reading():
            network = Network.load(self._checkpoint.folder).to(self._device)
        linear.speed_up(network, rearrange=False)
        return network
