import harness
from harness.store import known_models
from harness_plugins.backends.hf.backend import TransformersBackend
from harness_plugins.backends.local.checkpoint import locate
from support import missing


def open_hf(target, **options):
    return TransformersBackend(
        str(target), TransformersBackend.Options(**{"device": "cpu"} | options)
    )


def _in_order(batches, requests):
    found = {request: reply for batch in batches for request, reply in batch.items()}
    return [found[request] for request in requests]


def replies(backend, requests):
    return _in_order(backend.generate(requests), requests)


def texts(backend, requests):
    return [reply.raw for reply in replies(backend, requests)]


def likelihoods(backend, requests):
    return [r.log_probability for r in _in_order(backend.log_probabilities(requests), requests)]


def checkpoint_of(name):
    """Of a catalogue model that a test needs."""
    entry = known_models()[name]
    try:
        return locate(entry.source.partition(":")[2], entry.options.get("revision"))
    except harness.UserError as error:
        missing(f"This test downloads {name}. {error}")


def hub_id(name):
    return checkpoint_of(name).name


def folder_of(name):
    checkpoint = checkpoint_of(name)
    checkpoint.fetch("model.safetensors")
    return checkpoint.folder
