"""The built-in backends, metrics, bridges to other harnesses, and the model catalogue."""

from pathlib import Path

from harness import Entry, ModelEntry, hookimpl
from harness.records import read_catalogue
from harness_plugins.counts import COUNTS

_TRAINING = "harness_plugins.recipes.training"
_SEARCH = "harness_plugins.recipes.search"


@hookimpl
def harness_backends() -> list[Entry]:
    return [
        Entry(
            "hf",
            "harness_plugins.backends.hf.backend:TransformersBackend",
            "hf:ID_OR_FOLDER, a transformers model or PEFT adapter on this machine",
        ),
        Entry(
            "bnb4",
            "harness_plugins.backends.hf.backend:FourBitBackend",
            "bnb4:MODEL, a catalogue name or what hf: takes, quantised to four bits (NF4)",
        ),
        Entry(
            "bnb8",
            "harness_plugins.backends.hf.backend:EightBitBackend",
            "bnb8:MODEL, the same in eight bits (LLM.int8)",
        ),
        Entry(
            "nli",
            "harness_plugins.backends.hf.classifier:NliBackend",
            "nli:ID_OR_FOLDER, a model that chooses labels by entailment",
        ),
        Entry(
            "classifier",
            "harness_plugins.backends.hf.classifier:ClassifierBackend",
            "classifier:ID_OR_FOLDER, a model whose classes are the task's labels",
        ),
        Entry(
            "gguf",
            "harness_plugins.backends.gguf.backend:GgufBackend",
            "gguf:FILE or gguf:OWNER/NAME/FILE, through llama.cpp",
            "vernacular-harness[gguf]",
        ),
        Entry(
            "api",
            "harness_plugins.backends.api.backend:ApiBackend",
            "api:MODEL@BASE_URL, on OpenAI or a server that speaks its protocol",
        ),
    ]


@hookimpl
def harness_recipes() -> list[Entry]:
    return [
        Entry("lora", f"{_TRAINING}.lora:Lora", "Adapters that learn a task's right answers"),
        Entry("qlora", f"{_TRAINING}.lora:QLora", "The same, on a model in four bits"),
        Entry(
            "pretrain",
            f"{_TRAINING}.pretrain.recipe:Pretrain",
            "An adapter that learns the running text of dialogues",
        ),
        Entry("tagger", f"{_TRAINING}.tagger.recipe:TaggerRecipe", "An encoder that labels words"),
        Entry("verbalize", f"{_SEARCH}.verbalize:Verbalize", "Better words for a task's labels"),
        Entry("mopo", f"{_SEARCH}.mopo.recipe:Mopo", "Prompts that evolve towards objectives"),
        Entry("rewrite", f"{_SEARCH}.rewrite.recipe:Rewrite", "A model that rewrites the input"),
        Entry(
            "rewrite_dpo",
            f"{_SEARCH}.rewrite.dpo:RewriteDpo",
            "The same, trained on which rewrites helped",
        ),
        Entry(
            "relevance_filter",
            f"{_SEARCH}.filter.recipe:RelevanceFilter",
            "An encoder that chooses which posts a model sees",
        ),
    ]


@hookimpl
def harness_editors() -> list[Entry]:
    return [
        Entry("rewriter", f"{_SEARCH}.rewrite.editor:Rewriter", "What `rewrite` puts in front"),
        Entry("selector", f"{_SEARCH}.filter.editor:Selector", "What `relevance_filter` does"),
    ]


@hookimpl
def harness_systems() -> list[Entry]:
    return [Entry("tagger", f"{_TRAINING}.tagger.system:Tagger", "What the recipe tagger makes")]


@hookimpl
def harness_task_formats() -> list[Entry]:
    return [
        Entry(
            "lm-eval:*",
            "harness_plugins.bridges.lm_eval.task:tasks_named",
            "lm-eval:NAME_OR_YAML",
            "vernacular-harness[lm-eval]",
        )
    ]


@hookimpl
def harness_importers() -> list[Entry]:
    return [
        Entry(
            "lm-eval",
            "harness_plugins.bridges.lm_eval.importer:runs_in",
            "the folder, results file or samples file that `lm_eval --log_samples` wrote",
        )
    ]


@hookimpl
def harness_metric_formats() -> list[Entry]:
    return [
        Entry(
            "evaluate:*",
            "harness_plugins.bridges.evaluate.metric:metric_named",
            "evaluate:NAME_OR_FOLDER",
        )
    ]


@hookimpl
def harness_commands() -> list[Entry]:
    return [
        Entry(
            "new-plugin",
            "harness_plugins.scaffold.command:new_plugin",
            "Write a small working plugin to start from.",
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
        Entry(
            "lm-eval",
            "harness_plugins.bridges.lm_eval.metric:LmEvalMetric",
            "An lm-eval task's own",
        ),
    ]


@hookimpl
def harness_models() -> list[ModelEntry]:
    return list(read_catalogue(Path(__file__).with_name("models.toml"), {}).values())


@hookimpl
def harness_counts() -> dict[str, str]:
    return COUNTS
