"""The model that a recipe starts from."""

from typing import NamedTuple

from harness import Job, UserError
from harness_plugins.backends.hf.options import TransformersOptions
from harness_plugins.backends.hf.quantization import NF4, Quantization

QUANTIZATIONS = {"hf": None, "bnb4": NF4}


class Parent(NamedTuple):
    target: str
    options: TransformersOptions
    quantize: Quantization | None


def parent_of(job: Job) -> Parent:
    backend, _, target = job.entry.source.partition(":")
    if backend not in QUANTIZATIONS:
        raise UserError(
            f"{job.model} cannot be trained: that takes a transformers model's weights. "
            "Choose an hf: or bnb4: model."
        )
    options = TransformersOptions.from_settings(job.model_settings, "model.")
    return Parent(target, options, QUANTIZATIONS[backend])
