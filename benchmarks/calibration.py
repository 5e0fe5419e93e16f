"""Macro F1 of labels by likelihood, with each way to calibrate. It scores training rows only.

    HARNESS_DATA=… python benchmarks/calibration.py [MODEL]...

HARNESS_DATA must hold `goemotions`, `sib200` (dadelani/sib-200) and `umsab` (cardiffnlp/xlm-t).
"""

import csv
import json
import os
import random
import sys
import tempfile
from pathlib import Path

import harness
from harness.data import read_text
from harness.registry.resolve import open_tasks

SCORED_ROWS = 300
TOPICS = {
    "science/technology": "Wissenschaft und Technik",
    "travel": "Reisen",
    "politics": "Politik",
    "sports": "Sport",
    "health": "Gesundheit",
    "entertainment": "Unterhaltung",
    "geography": "Geografie",
}


def tasks(folder):
    [emotion] = open_tasks("emotion", "train", {})
    comments = [(row.input["text"], row.gold) for row in emotion.examples()]
    yield "emotion", comments, emotion.options.prompt, emotion.options.labels

    with (folder / "sib200/data/annotated/deu_Latn/train.tsv").open(encoding="utf-8") as file:
        sentences = [(row["text"], row["category"]) for row in csv.DictReader(file, delimiter="\t")]
    prompt = "Nenne das Thema des Satzes. Zur Wahl stehen: {label_list}.\nSatz: {text}\nThema:"
    yield "topic_de", sentences, prompt, TOPICS

    french = folder / "umsab/data/sentiment/french"
    texts, golds = (
        read_text(french / f"train_{part}.txt").strip().split("\n") for part in ("text", "labels")
    )
    moods = {"0": "négatif", "1": "neutre", "2": "positif"}
    prompt = "Tweet : {text}\nLe ton de ce tweet est :"
    yield "sentiment_fr", list(zip(texts, golds, strict=True)), prompt, moods


def write_task(name, splits, prompt, labels):
    for split, rows in splits.items():
        with Path(f"{split}.csv").open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows([("text", "label"), *rows])
    lines = [f'name = "{name}_rows"', f"prompt = {json.dumps(prompt)}", 'target = "label"']
    lines += [f'data.{split} = "{split}.csv"' for split in splits]
    lines += [f'labels."{key}" = "{words}"' for key, words in labels.items()]
    Path("task.toml").write_text("\n".join(lines), "utf-8")
    return "task.toml"


def main(models):
    every_task = list(tasks(Path(os.environ["HARNESS_DATA"])))
    os.environ["HARNESS_RESULTS"] = "results"
    print("| task | model | not calibrated | on placeholders | on training rows |")
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        for name, rows, prompt, labels in every_task:
            random.Random(0).shuffle(rows)
            scored = {"test": rows[:SCORED_ROWS]}
            ways = [(scored, False), (scored, True), (scored | {"train": rows[SCORED_ROWS:]}, True)]
            for model in models:
                cells = []
                for splits, calibrate in ways:
                    task = write_task(name, splits, prompt, labels)
                    run = harness.run(task, model, settings={"calibrate": calibrate})
                    cells.append(f"{run.metrics['macro_f1'].value:.3f}")
                print(f"| {' | '.join([name, model, *cells])} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:] or ["smollm2-135m", "gpt2", "flan-t5-small"])
