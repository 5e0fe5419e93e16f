import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from safetensors.torch import load_file

import harness
from harness import Tag
from harness.registry.resolve import open_tasks
from harness_plugins.recipes.training.tagger.rows import MARKED, NO_WORD, Reader
from harness_tasks.benchmarks.germeval.data import SAMPLE
from support import tiny
from support.training import adapt

ON_TRAIN = {"data": SAMPLE / "train"}


@pytest.fixture(scope="module")
def reader():
    config = SimpleNamespace(max_position_embeddings=64)
    return Reader(tiny.tokenizer("<s> $A </s>"), config, {"s": ("x", "y")}, context=12)


@given(
    st.lists(
        st.tuples(st.text(min_size=1, max_size=6), st.sampled_from(["", "x", "y"])), min_size=1
    )
)
def test_each_word_has_its_label_once_however_long_the_text(reader, labelled):
    words, labels = zip(*labelled, strict=True)
    pieces = reader.pieces(Tag("s", words, frozenset({0})), labels)
    assert all(len(piece) <= 12 for piece in pieces)
    tokens = [token for p in pieces for token in zip(p.starts, p.labels, p.places, strict=True)]
    found = [(word, label, place == MARKED) for word, label, place in tokens if word != NO_WORD]
    assert found == [(at, reader.classes["s", label], at == 0) for at, label in enumerate(labels)]


@pytest.mark.slow
@pytest.mark.slow
def test_a_tagger_learns_cues_and_roles(one_pass, tiny_bertscore):
    encoder = Path(tiny_bertscore["bertscore.model"])
    settings = {"steps": 200, "batch_size": 8, "learning_rate": 0.001, "model.dtype": "float32"}
    made = adapt("germeval_full", f"hf:{encoder}", "new", "tagger", "sample", **settings)
    assert made.counts["read_in_pieces"] > 0
    run = harness.run("germeval_full", "new", settings=ON_TRAIN)
    assert run.metrics["cue_f1"].value > 0.8
    assert run.metrics["role_f1"].value > 0.4
    assert run.unranked == ("overlap",)
    assert (run.cache.from_cache, run.prompt_tokens > run.cache.replies > run.examples) == (0, True)
    assert {call.stage for one in harness.show(run) for call in one.requests} == {"cues", "roles"}
    words = "embeddings.word_embeddings.weight"
    trained = load_file("results/systems/new/tagger/model.safetensors")[f"encoder.{words}"]
    assert torch.equal(trained, load_file(encoder / "model.safetensors")[words])

    shutil.move("results/systems/new", "results/systems/renamed")
    again = harness.run("germeval_full", "renamed", settings=ON_TRAIN)
    assert again.metrics == run.metrics
    assert again.cache.from_cache == run.cache.replies
    roles = harness.run("germeval_roles", "renamed", settings=ON_TRAIN)
    assert (roles.unranked, roles.metrics["role_f1"].value > 0.4) == (("overlap",), True)


def test_a_tagger_does_only_what_it_was_trained_for(tiny_bertscore):
    adapt("germeval_cues", f"hf:{tiny_bertscore['bertscore.model']}", "cues", "tagger", "sample")
    for task, model, message in [
        ("germeval_full", "cues", "has learnt cues, but not roles"),
        ("dialogue_fr", "cues", "does not label words"),
        ("germeval_full", "tagger", "must be trained first"),
    ]:
        with pytest.raises(harness.UserError, match=message):
            harness.run(task, model, split="sample")


@pytest.mark.slow
def test_labels_on_words_can_hold_nearly_all_of_the_gold(data):
    [task] = open_tasks("germeval_full", "dev", {})
    tagging, outputs = task.tagging(), {}
    for example in task.examples():
        gold, solver = dict(tagging.lessons(example)), tagging.solve(example.input)
        reply = None
        try:
            while True:
                reply = [gold.get(tag, [""] * len(tag.words)) for tag in solver.send(reply)]
        except StopIteration as finished:
            outputs[example.id] = finished.value.output
    Path("gold").mkdir()
    for name, text in task.write_predictions(task.examples(), list(outputs.values())).items():
        Path("gold", name).write_text(text, "utf-8")
    assert harness.score("germeval_full", "gold", "gold").metrics["joint_f1"].value > 0.97
