"""The built-in backends and the model catalogue."""

from pathlib import Path

from harness import Entry, ModelEntry, hookimpl, read_catalogue


@hookimpl
def harness_backends() -> list[Entry]:
    return [
        Entry(
            "hf",
            "harness_plugins.hf.backend:TransformersBackend",
            "hf:ID_OR_FOLDER, a transformers model or PEFT adapter on this machine",
        )
    ]


@hookimpl
def harness_models() -> list[ModelEntry]:
    return list(read_catalogue(Path(__file__).with_name("models.toml"), {}).values())
