import harness
from harness_plugins.hf.backend import TransformersBackend
from harness_plugins.local.checkpoint import locate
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


def hub_id(name):
    """Of a catalogue model that a test needs."""
    [source] = [row["source"] for row in harness.list("models") if row["name"] == name]
    try:
        return locate(source.removeprefix("hf:")).name
    except harness.UserError as error:
        missing(f"This test downloads {name}. {error}")
