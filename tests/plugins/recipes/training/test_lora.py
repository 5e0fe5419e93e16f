import shutil
from pathlib import Path

import peft
import pytest
import torch

import harness
from harness import UserError
from harness.store import known_models
from harness_plugins.backends.hf import hardware
from harness_plugins.recipes.training import devices
from support import needs, tiny
from support.training import (
    COLOURS,
    LABELS,
    LEARNS,
    adapt,
    prepared,
    replies,
    save_model,
    weights_of,
    write_task,
)

SYSTEMS = Path("results/systems")


@pytest.mark.slow
def test_a_tiny_model_learns_a_task_stops_by_itself_and_can_be_moved(one_pass, monkeypatch):
    task, words = write_task(train=96), tiny.tokenizer(chat=tiny.CHAT)
    model = save_model(words=words, hidden_size=128, initializer_range=0.1)
    before = harness.run(task, model)
    made = adapt(task, model, **LEARNS)
    after = harness.run(task, "new")
    assert (before.metrics["exact_match"].value, after.metrics["exact_match"].value) == (0, 1)
    assert (replies(after), after.counts["cut_off"]) == (2 * list(COLOURS.values()), 0)
    assert harness.compare("new", model).headline.verdict == "better"
    assert (made.parent, made.cost.steps, made.curves["all"].kept) == (model, 80, 80)
    assert after.catalogue.adaptations == (made,)

    # The folder is one that PEFT itself loads.
    base, words = tiny.load("model")
    plain = peft.PeftModel.from_pretrained(base, SYSTEMS / "new/adapters/all")
    prompt = words(harness.show(after)[0].requests[0].prompt, add_special_tokens=False).input_ids
    written = plain.generate(input_ids=torch.tensor([prompt]), max_new_tokens=9, eos_token_id=3)
    assert words.decode(written[0, len(prompt) :]) == "grün<end>"

    shutil.move(SYSTEMS, "elsewhere/systems")
    shutil.move("model", "elsewhere/base")
    monkeypatch.setenv("HARNESS_RESULTS", "elsewhere")
    monkeypatch.setenv("HARNESS_CACHE", "elsewhere/cache")
    Path("models.toml").write_text('[new]\nsource = "hf:elsewhere/base"')
    assert harness.run(task, "new").id == after.id
    save_model("elsewhere/base", seed=1)
    with pytest.raises(UserError, match="trained on other files"):
        harness.run(task, "new")


@pytest.mark.parametrize("architecture", ["llama", "t5"])
def test_the_training_text_is_the_prompt_of_a_run_with_the_answer_and_an_end(architecture):
    task, model = write_task(), save_model(architecture=architecture)
    run = harness.run(task, model, split="train", limit=1)
    assert harness.show(run)[0].requests[0].prompt == "Farbe von 0 Gras:"
    wanted = (
        "Farbe von 0 Gras:</s>grün</s>" if architecture == "t5" else "<s>Farbe von 0 Gras: grün</s>"
    )
    assert prepared(task, model, "lora")[0] == {"source": "all", "held_out": False, "text": wanted}


def test_of_a_classifications_labels_only_the_right_one_is_trained_on():
    task = write_task(LABELS)
    texts = [row["text"] for row in prepared(task, save_model(), "lora")]
    assert (len(texts), texts[1]) == (24, "<s>Farbe von 1 Blut: rot</s>")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("architecture", "recipe"), [("llama", "qlora"), ("gpt2", "lora"), ("t5", "lora")]
)
def test_the_held_out_loss_falls(one_pass, architecture, recipe):
    if recipe == "qlora":
        needs("bitsandbytes", "quantized")
    task, model = write_task(train=120), save_model(architecture=architecture)
    made = adapt(task, model, recipe=recipe, steps=5, learning_rate=0.01)
    first, *_, last = made.curves["all"].points
    assert last.held_out_loss < first.held_out_loss
    quantization = harness.run(task, "new", limit=1).identity["quantization"]
    assert quantization == ("nf4" if recipe == "qlora" else None)


@pytest.mark.slow
@pytest.mark.parametrize("architecture", ["llama", "t5"])
def test_how_a_step_is_cut_into_passes_does_not_change_it(architecture, monkeypatch):
    task, model = write_task(), save_model(architecture=architecture, dropout_rate=0)
    exact = {"dropout": 0, "model.dtype": "float32"}
    several = adapt(task, model, "several", **exact)
    monkeypatch.setitem(devices.FEWEST_PASSES, "cpu", 1)
    one = adapt(task, model, "one", **exact)
    losses = [[point.loss for point in made.curves["all"].points[1:]] for made in (several, one)]
    assert losses[0] == pytest.approx(losses[1], abs=1e-4)


@pytest.mark.slow
def test_germeval_gets_an_adapter_for_each_stage_and_keeps_its_prompts(one_pass, caplog):
    model, sample = save_model(), {"split": "sample"}
    adapt("germeval_cues", model, "cues", **sample, prompt_language="de")
    both = adapt("germeval_roles", "cues", "both", **sample)
    assert (list(both.curves), both.base) == (["roles"], model)
    torch.testing.assert_close(weights_of("both", "cues"), weights_of("cues", "cues"))
    run = harness.run("germeval_full", "both", **sample, limit=1)
    assert (run.settings["shots"], run.settings["prompt_language"]) == (0, "de")
    assert run.settings["model.adapters"] == {"cues": "adapters/cues", "roles": "adapters/roles"}
    assert len({stage["adapter"] for stage in run.identity["stages"].values()}) == 2
    harness.run("germeval_roles", "cues", **sample, limit=3)
    assert "cues has no adapter of its own for: roles" in caplog.text
    with pytest.raises(UserError, match="trained for the stages of germeval_cues"):
        harness.run(write_task(), "cues")


@pytest.mark.slow
def test_a_task_files_prompt_stays_as_written_and_its_labels_can_be_changed():
    task = write_task(LABELS)
    Path(task).write_text(Path(task).read_text("utf-8").replace("Farbe", r"\\neq"), "utf-8")
    adapt(task, save_model())
    run = harness.run(task, "new", limit=1, settings={"labels.rot": "red"})
    assert (run.settings["prompt"], run.settings["labels"]["rot"]) == (r"\neq von {thing}:", "red")


def test_germevals_training_text_holds_the_gold_cues_before_the_roles():
    rows = prepared("germeval_full", save_model(), "lora", "sample")
    cues = {row["text"].removesuffix("</s>") for row in rows if row["source"] == "cues"}
    roles = [row["text"] for row in rows if row["source"] == "roles"]
    assert len(roles) > 5
    assert all(text.partition("\n\nNow copy")[0] in cues and "Source: " in text for text in roles)


@pytest.mark.parametrize("task", ["fredsum_summary", "fredsum_qr"])
def test_fredsum_is_trained_on_its_references(task, tiny_bertscore):
    model = save_model()
    rows = prepared(task, model, "lora", "sample", **tiny_bertscore)
    run = harness.run(
        task, model, split="sample", limit=1, settings=tiny_bertscore | {"answer_tokens": 1}
    )
    gold = harness.show(run)[0].gold
    assert rows[0]["text"].endswith(
        f"{gold[0] if task.endswith('summary') else gold['references'][0]}</s>"
    )


@pytest.mark.slow
def test_a_trained_system_goes_on_from_its_parents_adapter():
    task, model = write_task(train=120), save_model()
    first = adapt(task, model, "first", learning_rate=0.01, rank=4)
    second = adapt(task, "first", "second")
    end, start = first.curves["all"].points[-1], second.curves["all"].points[0]
    assert start.held_out_loss == pytest.approx(end.held_out_loss, abs=1e-4)
    assert (second.settings["rank"], second.base) == (4, model)
    with pytest.raises(UserError, match="has rank 4"):
        adapt(task, "first", "third", rank=8)


@pytest.mark.slow
def test_each_stages_adapter_keeps_its_rank():
    sample = {"split": "sample", "steps": 1, "batch_size": 1}
    adapt("germeval_cues", save_model(), "cues", **sample, rank=4)
    assert adapt("germeval_cues", "cues", "more", **sample).settings["rank"] == 4
    with pytest.raises(UserError, match="has rank 4"):
        adapt("germeval_cues", "cues", "wider", **sample, rank=8)
    assert adapt("germeval_roles", "cues", "both", **sample, rank=8).settings["rank"] == 8
    with pytest.raises(UserError, match="differ in rank"):
        adapt("germeval_full", "both", **sample)


@pytest.mark.slow
def test_a_run_on_the_training_examples_is_kept_apart():
    task, model = write_task(), save_model()
    adapt(task, model)
    shutil.copy("train.csv", "test.csv")
    run = harness.run(task, "new", settings={"max_tokens": 1})
    assert (run.unranked[0], run.counts["examples_trained_on"]) == ("overlap", 24)


@pytest.mark.slow
def test_examples_that_overrun_the_context_are_counted_or_refused(caplog):
    task, model = write_task(), save_model()
    with Path("train.csv").open("a") as file:
        file.write(f"{'sehr ' * 99},lang\n")
    assert adapt(task, model, **{"model.context": 64}).counts == {"too_long": 1}
    assert "Left out 1 " in caplog.text
    with pytest.raises(UserError, match="No training example fits the context of 5 tokens"):
        adapt(task, model, "other", **{"model.context": 5})


def test_what_cannot_be_trained_is_refused_and_leaves_no_system(toys, tiny_bertscore, monkeypatch):
    task, model = write_task(), save_model()
    encoder = f"hf:{tiny_bertscore['bertscore.model']}"
    for arguments, settings, message in [
        (("dialogue_fr", model), {}, "no training split"),
        (("perplexity", model), {}, "use pretrain"),
        ((task, "always:x"), {}, "cannot be trained"),
        ((task, "lexicon"), {}, "cannot be trained"),
        ((task, encoder), {}, "cannot write text"),
        ((task, encoder), {"recipe": "tagger"}, "does not label words"),
        (("germeval_cues", model), {"recipe": "tagger", "split": "sample"}, "must be an encoder"),
        ((task, model), {"recipe": "lorra"}, "Did you mean 'lora'"),
        ((task, model), {"step": 3}, "Did you mean 'steps'"),
        ((task, model), {"steps": 0}, "greater than 0"),
        ((task, model), {"name": "../up"}, "cannot name a system"),
        ((task, model), {"name": "GPT2"}, "already is a model"),
    ]:
        with pytest.raises(UserError, match=message):
            adapt(*arguments, **settings)
    monkeypatch.setattr(hardware, "total_memory", lambda _: 0.55 * hardware.GB)
    with pytest.raises(UserError, match="Training model needs about"):
        adapt(task, model, rank=10_000)
    assert not list(SYSTEMS.glob("[!.]*"))


@pytest.mark.slow
def test_a_system_is_never_replaced_and_a_newer_one_is_left_alone(caplog):
    task, model = write_task(), save_model()
    adapt(task, model)
    with pytest.raises(UserError, match="already is a system named new"):
        adapt(task, model, "New")
    record = SYSTEMS / "new/system.json"
    record.write_text(record.read_text("utf-8").replace('"format": 1', '"format": 2'), "utf-8")
    assert "new" not in known_models()
    assert "newer version" in caplog.text
