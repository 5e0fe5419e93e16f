"""The built-in backends, metrics and the model catalogue."""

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
def harness_metrics() -> list[Entry]:
    metrics = "harness_plugins.metrics"
    return [
        Entry("exact_match", f"{metrics}.exact_match:ExactMatch", "The output is a reference"),
        Entry("rouge", f"{metrics}.rouge:Rouge", "ROUGE-1, 2 and L over Unicode words"),
        Entry("bertscore", f"{metrics}.bertscore:BertScore", "BERTScore, for texts of any length"),
        Entry(
            "classification",
            f"{metrics}.classification:Classification",
            "Accuracy, macro F1 and weighted F1",
        ),
    ]


@hookimpl
def harness_models() -> list[ModelEntry]:
    return list(read_catalogue(Path(__file__).with_name("models.toml"), {}).values())
