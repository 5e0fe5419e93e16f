"""Local tasks of each kind, and what lm-eval's own command makes of them with two tiny models."""

import json
import subprocess
import sys

import pytest
import yaml

from support import needs, tiny

CHOICE = {
    "output_type": "multiple_choice",
    "doc_to_text": "Satz: {{text}}\nAntwort:",
    "doc_to_choice": "{{[text[2:7].strip(), text[9:15].strip()]}}",
    "doc_to_target": "label",
}
WRITING = {
    "output_type": "generate_until",
    "doc_to_text": "Satz: {{text}}\nAntwort: ",
    "doc_to_target": "{{word}}",
    "generation_kwargs": {"until": ["ie", "\n"], "max_gen_toks": 8},
}


def metrics(*names):
    return [{"metric": name} for name in names]


TASKS = {
    "choice": CHOICE
    | {
        "num_fewshot": 2,
        "description": "Stimmt das?\n\n",
        "metric_list": [
            *metrics("acc", "acc_norm", "acc_mutual_info", "f1", "mcc", "brier_score"),
            {"metric": "exact_match", "aggregation": "median", "higher_is_better": True},
        ],
    },
    "spaces": CHOICE
    | {"doc_to_text": "{{text}}\n", "target_delimiter": "", "test_split": "validation"},
    "last_word": {
        "output_type": "loglikelihood",
        "doc_to_text": "{{text}} D",
        "doc_to_target": "ie {{word}}",
    },
    "writing": WRITING
    | {
        "num_fewshot": 1,
        "metric_list": metrics("exact_match", "chrf"),
        "filter_list": [
            {"name": "all", "filter": [{"function": "take_first"}]},
            {
                "name": "letter",
                "filter": [
                    {"function": "regex", "regex_pattern": "([en])"},
                    {"function": "take_first"},
                ],
            },
        ],
    },
    "rolling": {
        "output_type": "loglikelihood_rolling",
        "doc_to_text": "",
        "doc_to_target": "{{text}} {{text}} {{text}}",
    },
}
GROUP = {
    "group": "both",
    "task": ["choice", "spaces"],
    "aggregate_metric_list": [
        {"metric": "acc", "weight_by_size": False},
        {"metric": "acc_norm", "weight_by_size": True},
    ],
}


@pytest.fixture(scope="session")
def folder(tmp_path_factory):
    needs("lm_eval", "lm-eval")
    folder = tmp_path_factory.mktemp("lm-eval")
    rows = [
        json.dumps({"text": text, "label": n % 3 % 2, "word": "en"[n % 2]})
        for n, text in enumerate(tiny.texts()[:30])
    ]
    files = {}
    for split, some in {"test": rows[:14], "validation": rows[14:22], "train": rows[22:]}.items():
        files[split] = str(folder / f"{split}.jsonl")
        (folder / f"{split}.jsonl").write_text("\n".join(some))
    data = {"data_files": files, "cache_dir": str(folder / "cache")}
    common = {"dataset_path": "json", "dataset_kwargs": data, "test_split": "test"}
    for name, task in TASKS.items():
        written = {"task": name, "fewshot_split": "train"} | common | task
        (folder / f"{name}.yaml").write_text(yaml.dump(written))
    (folder / "both.yaml").write_text(yaml.dump(GROUP))
    # The context is so short that lm-eval cuts prompts and rolls.
    tiny.save(folder / "start", max_position_embeddings=96)
    words = tiny.tokenizer("$A", tiny.CHAT)
    tiny.save(folder / "chat", seed=1, words=words, max_position_embeddings=96)
    return folder


@pytest.fixture(scope="session")
def logs(folder):
    """A folder for each model. The slow index of built-in tasks and the bootstrap are off."""
    code = "import sys, functools, lm_eval as e, lm_eval.tasks as t, lm_eval.__main__ as m\n"
    code += "e.simple_evaluate = functools.partial(e.simple_evaluate, bootstrap_iters=0)\n"
    code += "t.TaskManager.__init__.__defaults__ = (None, None, False, None)\n"
    for model in ("start", "chat"):
        arguments = ["lm_eval", "--model", "hf", "--model_args", f"pretrained={model}"]
        arguments += ["--tasks", "both,last_word,writing,rolling", "--include_path", "."]
        arguments += ["--device", "cpu", "--log_samples", "--output_path", "logs"]
        code += f"sys.argv = {arguments}; m.cli_evaluate()\n"
    done = subprocess.run([sys.executable, "-c", code], cwd=folder, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()[-2000:]
    return folder / "logs"
