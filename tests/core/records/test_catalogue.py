from contextlib import closing
from pathlib import Path

import pytest

import harness
from harness import UserError
from harness.store import known_models
from support.servers import serving


def models():
    return {row["name"]: row for row in harness.list("models")}


def test_counterparts_are_multilingual_and_of_the_same_size():
    known = models()
    assert known["german-bert"]["counterpart"] == "mbert"
    for name in ("leolm-7b", "leolm-13b", "leolm-70b", "claire-7b", "claire-mistral-7b"):
        counterpart = known[known[name]["counterpart"]]
        assert (counterpart["focus"], counterpart["size"]) == ("multilingual", known[name]["size"])


def test_a_users_entry_runs_and_is_recorded(toys):
    text = (
        '\ufeff[mine]\r\nsource = "upper:a"\r\nfocus = "monolingual"\r\ncounterpart = "mbert"\r\n'
    )
    Path("models.toml").write_bytes(text.encode())
    run = harness.run("shout", "mine")
    assert (run.model, run.catalogue.counterpart) == ("mine", "mbert")


def test_a_new_source_drops_the_revision_of_the_old_one():
    Path("models.toml").write_text('[smollm2-135m]\nsource = "hf:my-copy"\n')
    assert known_models()["smollm2-135m"].options == {}


def test_a_known_name_keeps_the_keys_that_the_user_leaves_out():
    Path("models.toml").write_text('[leolm-7b]\nsource = "hf:/models/leo"')
    entry = models()["leolm-7b"]
    assert (entry["source"], entry["parent"]) == ("hf:/models/leo", "llama-2-7b")


def test_a_quantised_form_of_a_base_model_is_one_and_a_fine_tune_need_not_be():
    entries = {"small": "gguf:m.gguf", "tuned": "hf:tuned"}
    tables = (f'[{name}]\nsource = "{to}"\nparent = "gpt2"\n' for name, to in entries.items())
    Path("models.toml").write_text("".join(tables))
    known = known_models()
    names = ("gpt2", "leolm-7b", "small", "tuned", "smollm2-135m")
    assert [known[name].base for name in names] == [True, True, True, False, False]


@pytest.mark.parametrize("chat", [None, True])
def test_a_base_model_on_a_server_gets_plain_text(chat):
    with serving(lambda path: (404, {}, b"")) as (address, _):
        Path("models.toml").write_text(f'[mine]\nsource = "api:m@{address}"\nbase = true')
        with closing(harness.open_backend("mine", {"model.chat": chat} if chat else {})) as backend:
            assert backend.options.chat is bool(chat)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[mine", "not valid TOML"),
        ('source = "hf:x"', "Each model is a table"),
        ("[mine]\nsize = 1", r"\[mine\]: source: Field required"),
        ('[mine]\nsorce = "hf:x"', "Did you mean 'source'"),
        ('[mine]\nsource = "hf:x"\nfocus = "mono"', "focus: Input should be 'monolingual'"),
        ('[mine]\nsource = "hf:x"\nparent = "lama-2-7b"', "Did you mean 'llama-2-7b'"),
        ('[qwen2.5]\nsource = "hf:x"', r'needs quotes: \["qwen2.5"\]'),
        ('[mine]\nsource = "hf:x"\noptions = {dtyp = "float32"}', "Did you mean 'model.dtype'"),
    ],
)
def test_a_mistake_is_named(text, message):
    Path("models.toml").write_text(text)
    with pytest.raises(UserError, match=message):
        harness.run("germeval_cues", "mine", split="sample")
