"""The work that every contestant gets: the requests that the real tasks make, on real data."""

import json
import os
import statistics
from dataclasses import replace
from pathlib import Path

from benchmarks.speed.contestants import MBERT
from benchmarks.speed.trials import Work
from transformers import AutoTokenizer

import harness
from harness import Generate, Toolkit
from harness.evaluation.benchmark import Benchmark
from harness.registry.resolve import open_tasks
from harness_plugins.backends.hf.model_spec import ModelSpec
from harness_plugins.backends.hf.vocabulary import TransformersVocabulary
from harness_plugins.backends.local.checkpoint import locate
from harness_plugins.backends.local.options import LocalOptions
from harness_plugins.backends.local.tokens import Tokens
from harness_tasks.benchmarks.fredsum.summary import Summary

SYSTEMS = ("Barthez", "ChatGPT", "Openassistant_Llama_30b")
EMOTION_PROMPT = "Comment: {text}\nWhich emotion does the comment express?\nEmotion:"


def prompted(name, setup, scale):
    backend = harness.open_backend(f"hf:{setup.model}", setup.settings)
    requests = PROMPTED[name](backend, scale, setup.folder)
    tokens = Tokens(TransformersVocabulary(ModelSpec(locate(setup.model), None)), LocalOptions())
    pairs = [
        (tokens.of_prompt(r), []) if isinstance(r, Generate) else tokens.of_scored(r)
        for r in requests
    ]
    return Work(
        requests, list(map(backend.render, requests)), [(list(a), list(b)) for a, b in pairs]
    )


def cues(backend, scale, folder):
    return _one_budget(_first_requests(backend, "germeval_cues", 48 * scale, "dev"))


def roles(backend, scale, folder):
    return _one_budget(_first_requests(backend, "germeval_roles", 12 * scale, "dev"))


def labels(backend, scale, folder):
    """GoEmotions with Ekman's six emotions and neutral, as a task file."""
    source = _data() / "goemotions/data/ekman"
    names = (source / "labels.txt").read_text().split()
    for split in ("train", "test"):
        lines = (source / f"{split}.tsv").read_text(encoding="utf-8").split("\n")[:4000]
        rows = [
            json.dumps({"text": text, "label": names[int(label)]})
            for text, label, _ in (line.split("\t") for line in lines)
            if label.isdigit()
        ]
        (folder / f"{split}.jsonl").write_text("\n".join(rows))
    (folder / "emotion.toml").write_text(
        'name = "emotions"\nlanguage = "en"\ntarget = "label"\nshots = 5\n'
        'data = { test = "test.jsonl", train = "train.jsonl" }\n'
        f"prompt = {json.dumps(EMOTION_PROMPT)}\n[labels]\n"
        + "".join(f'{name} = "{name}"\n' for name in names)
    )
    requests = _first_requests(backend, str(folder / "emotion.toml"), 24 * len(names) * scale)
    # lm-eval does not score where a label ends.
    return [replace(request, whole_answer=False) for request in requests]


def fredsum(backend, scale, folder):
    # Every fifth question, so that each is about another transcript.
    answers = _first_requests(backend, "fredsum_qr", 4 * scale, every=5)
    settings = {"context": "head", "transcript_tokens": 1600}
    summaries = _first_requests(backend, "fredsum_summary", 2 * scale, settings=settings)
    return _one_budget(answers + summaries)


def perplexity(backend, scale, folder):
    return _first_requests(backend, "perplexity", 12 * scale)


PROMPTED = {work.__name__: work for work in (cues, roles, labels, fredsum, perplexity)}


def summaries():
    """For each system, its summaries of the test parts, each with the three references."""
    task = Summary(Summary.Options())
    folder = _data() / "fredsum/summary_abstractive_prediction"
    written = [task.read_predictions(folder / system)[0] for system in SYSTEMS]
    examples = task.examples()
    shared = [example for example in examples if all(example.id in its for its in written)]
    return [[(its[example.id], example.gold) for example in shared] for its in written]


def within_512_tokens(systems):
    """Every other part, since the peer takes minutes."""
    tokenizer = AutoTokenizer.from_pretrained(MBERT)

    def cut(text):
        spans = tokenizer(text, return_offsets_mapping=True, verbose=False).offset_mapping
        return text[: spans[500][1]] if len(spans) > 510 else text

    return [
        [(cut(output), [cut(text) for text in references]) for output, references in pairs[::2]]
        for pairs in systems
    ]


def _first_requests(backend, name, count, split=None, every=1, settings=None):
    settings = settings or {}
    [task] = open_tasks(name, split, settings)
    benchmark = Benchmark(name, task, settings)
    toolkit = Toolkit(backend.count_tokens, backend.spare_tokens, benchmark.metrics)
    requests = {}
    for example in task.examples()[::every]:
        if len(requests) >= count:
            break
        requests |= dict.fromkeys(next(task.solve(example.input, toolkit)))
    return list(requests)[:count]


def _one_budget(requests: list[Generate]):
    """lm-eval batches only requests whose settings are equal."""
    max_tokens = int(statistics.median(request.max_tokens for request in requests))
    stop = tuple(sorted({stop for request in requests for stop in request.stop}))
    return [replace(request, max_tokens=max_tokens, stop=stop) for request in requests]


def _data():
    if "HARNESS_DATA" not in os.environ:
        raise harness.UserError("Set HARNESS_DATA to a folder with goemotions and fredsum.")
    return Path(os.environ["HARNESS_DATA"])
