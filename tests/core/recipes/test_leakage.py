"""Test examples are kept out of training, and a system that saw them is recognised."""

import unicodedata
from dataclasses import replace

import numpy as np
import pytest

import harness
from harness import UserError
from harness.recipes.leakage import TrainingData
from harness.recipes.request import AdaptRequest
from harness.registry.resolve import open_tasks
from harness.tasks.contamination import ContaminationIndex
from harness.tasks.task import dump
from harness.util import digest
from support import task_files

TEXTS = [f"Die Tür {number} geht's an" for number in range(40)]


def doors(prompt="{text}", extra="", column="text", **splits):
    rows = {
        split: [(f"{split}{n}", text, f"Titel {text}", "ja") for n, text in enumerate(texts)]
        for split, texts in splits.items()
    }
    columns = ("id", column, "title", "answer")
    file = task_files.write_task(
        **rows, columns=columns, prompt=prompt, extra=extra, file="doors.toml"
    )
    return open_tasks(file, None, {})[0]


def texts_of(examples):
    return [example.input["text"] for example in examples]


def test_rows_of_every_ranked_split_are_left_out_whatever_their_ids_and_typography():
    retyped = [unicodedata.normalize("NFD", text).replace("'", "’") for text in TEXTS[:10]]
    task = doors(test=retyped, dev=TEXTS[10:15], train=TEXTS, extra="shots = 25")
    data = TrainingData(task)
    given = data.task()
    assert texts_of(given.training_examples()) == TEXTS[15:]
    assert texts_of(given.for_training().training_examples()) == TEXTS[15:]
    assert data.counts == {"also_in_test": 15}
    assert isinstance(given, type(task))
    assert sorted(texts_of(given.few_shot_examples())) == sorted(TEXTS[15:])


def test_a_recipe_that_knows_nothing_of_it_gets_no_test_rows(toys):
    doors(test=TEXTS[:20], train=TEXTS[10:])
    made = harness.adapt("doors.toml", "knows:3", "memorise", "new")
    assert made.counts == {"also_in_test": 10}
    tryout = AdaptRequest("doors.toml", "knows:3", "memorise", None, {}).job.open_tryout()
    assert texts_of(tryout.examples) == TEXTS[20:]

    doors(test=TEXTS, train=TEXTS)
    with pytest.raises(UserError, match="All 40 training examples are also test examples"):
        harness.adapt("doors.toml", "knows:3", "memorise", "other")


def test_a_task_that_trains_on_dev_keeps_it(data):
    [task] = open_tasks("healthver", "dev", {})
    assert len(TrainingData(task).examples) > 0.99 * len(task.examples())


@pytest.mark.parametrize(
    ("trained", "tested", "column", "known"),
    [
        ("{text}", "{review}", "review", 10),
        ("{text}", "{title}: {text}", "text", 10),
        ("{title}: {text}", "{text}", "text", 10),
        ("{title}: {text}", "{id} {title}: {text}", "text", 10),
        ("{text}", "{title}", "text", 0),
        ("{id} {text}", "{id} {text}", "text", 0),
    ],
)
def test_examples_are_recognised_by_what_the_model_sees(trained, tested, column, known):
    task = doors(trained, train=TEXTS[10:])
    seen = ContaminationIndex.of([], task, task.examples())
    task = doors(tested, column=column, test=TEXTS[:20])
    assert len(seen.among(task, task.examples())) == known


def test_a_speech_is_recognised_under_another_name():
    [task] = open_tasks("germeval_roles", "sample", {})
    examples = task.examples()
    renamed = [replace(one, input=replace(one.input, speech="other")) for one in examples]
    assert ContaminationIndex.of([], task, examples).among(task, renamed) == renamed


def test_the_hashes_of_format_1_are_still_recognised():
    table, [roles] = doors(test=TEXTS), open_tasks("germeval_roles", "sample", {})
    for task, shown in [
        (table, lambda row: {"text": row["text"]}),
        (roles, lambda sentence: replace(sentence, given_cues=None)),
    ]:
        some = task.examples()[:3]
        hashes = [int(digest(dump(task.input_type, shown(e.input)))[:16], 16) for e in some]
        assert (
            ContaminationIndex(np.sort(np.array(hashes, np.uint64))).among(task, task.examples())
            == some
        )
