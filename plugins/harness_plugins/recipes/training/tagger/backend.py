"""A trained tagger's network, as a backend that answers `Tag` requests."""

import time
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from importlib.metadata import version

import torch
from pydantic import PositiveInt

import harness
from harness import Backend, Generate, Reply, Tag, UserError
from harness.util import Json
from harness_plugins.backends.hf import hardware, linear
from harness_plugins.backends.hf.encoders import open_encoder
from harness_plugins.backends.hf.padding import batched_by_length
from harness_plugins.backends.local.checkpoint import locate
from harness_plugins.recipes.training.tagger.network import Network, labels_in
from harness_plugins.recipes.training.tagger.rows import NO_WORD, Piece, Reader, inputs_of

BEHAVIOUR = 1
"""Raise it with any change that can alter a reply."""
PASS_TOKENS = 2048


class TaggerBackendOptions(harness.Options):
    folder: str | None = None
    device: str = "auto"
    context: PositiveInt | None = None


class TaggerBackend(Backend):
    cache_name = "harness_plugins:tagger"
    options: TaggerBackendOptions
    libraries = ("torch", "transformers", "tokenizers")

    def __init__(self, target: str, options: TaggerBackendOptions) -> None:
        super().__init__(target, options)
        self.device = hardware.find_device(options.device)
        self.checkpoint = locate(target)
        with self.checkpoint.reading():
            self.labels = labels_in(self.checkpoint.folder)
        config, tokenizer = open_encoder(self.checkpoint, "model.folder")
        self._reader = Reader(tokenizer, config, self.labels, options.context)

    def identity(self) -> dict[str, Json]:
        return {
            "model": self.checkpoint.fingerprint,
            "device": self.device.type,
            "context": self.options.context,
            "behaviour": BEHAVIOUR,
            "libraries": {name: version(name) for name in self.libraries},
        }

    def generate(self, requests: Sequence[Generate]) -> Iterator[Mapping[Generate, Reply]]:
        raise UserError("A tagger cannot write text.")

    def tag(self, requests: Sequence[Tag]) -> Iterator[Mapping[Tag, Reply]]:
        self._reader.check_spelling(requests, "this tagger")
        pieces = [self._reader.pieces(tag) for tag in requests]
        lengths = [sum(map(len, some)) for some in pieces]
        network = self._network
        for batch in batched_by_length(range(len(requests)), lengths, PASS_TOKENS):
            started = time.perf_counter()
            labels = iter(self._labels(network, [piece for at in batch for piece in pieces[at]]))
            seconds = (time.perf_counter() - started) / len(batch)
            yield {
                requests[at]: _reply(
                    requests[at], [next(labels) for _ in pieces[at]], lengths[at], seconds
                )
                for at in batch
            }

    def close(self) -> None:
        vars(self).pop("_network", None)

    def _labels(self, network: Network, pieces: Sequence[Piece]) -> list[dict[int, str]]:
        """For each piece, the label of every word that starts in it."""
        names = [label for _, label in self._reader.classes]
        found: list[dict[int, str]] = [{} for _ in pieces]
        # One long text can have more pieces than a pass can take.
        for batch in batched_by_length(range(len(pieces)), list(map(len, pieces)), PASS_TOKENS):
            inputs = inputs_of([pieces[at] for at in batch])
            with torch.inference_mode():
                logits = network(**{k: v.to(self.device) for k, v in inputs.items()})["logits"]
            for at, best in zip(batch, logits.argmax(-1).tolist(), strict=True):
                chosen = zip(pieces[at].starts, best, strict=False)
                found[at] = {word: names[index] for word, index in chosen if word != NO_WORD}
        return found

    @cached_property
    def _network(self) -> Network:
        with self.checkpoint.reading():
            network = Network.load(self.checkpoint.folder).to(self.device)
        linear.speed_up(network, rearrange=False)
        return network


def _reply(tag: Tag, of_pieces: Sequence[Mapping[int, str]], tokens: int, seconds: float) -> Reply:
    found = {word: label for some in of_pieces for word, label in some.items()}
    labels = [found.get(word, "") for word in range(len(tag.words))]
    readable = " ".join(f"{w}/{label}" for w, label in zip(tag.words, labels, strict=True) if label)
    return Reply(readable, labels=labels, prompt_tokens=tokens, seconds=seconds)
