import pytest

import harness
from harness import UserError
from harness_tasks.benchmarks.germeval.data import SAMPLE, read_examples
from harness_tasks.benchmarks.germeval.shots import Shots
from support.gold import GoldBackend


@pytest.mark.slow
@pytest.mark.parametrize(
    ("task", "settings"),
    [
        ("germeval_full", {}),
        ("germeval_full", {"prompt_language": "de", "shots": 0}),
        ("germeval_roles", {"shots": 1}),
        ("germeval_cues", {"shots": 1}),
    ],
)
def test_gold_answers_survive_prompts_parser_and_repairs(data, toys, task, settings):
    run = harness.run(task, "gold:dev", split="dev", settings=settings)
    assert run.metrics[run.headline].value >= 0.985
    assert (run.examples, run.counts["unparsed"], run.counts["truncated"]) == (927, 0, 0)


def requests_for(id, model="gold:sample", task="germeval_full", **settings):
    run = harness.run(task, model, split="sample", settings=settings)
    return next(result for result in harness.show(run) if result.id == id).requests


def test_the_role_stage_continues_the_cue_exchange_and_shows_two_more_sentences(toys):
    cues, roles = requests_for("radwege:3", shots=0)
    assert cues.prompt.endswith("Sentence: Ich frage Sie .\nCues:")
    assert roles.prompt.startswith(f"{cues.prompt} [frage]\n\n")
    assert roles.prompt.endswith(
        "Text: Ich frage Sie : Wo ist das Geld geblieben ? "
        "Meine Fraktion lehnt diesen Haushalt ab .\nCue: [frage]\nRoles:\n"
    )


def test_german_prompts_hold_no_english(toys):
    for call in requests_for("radwege:3", prompt_language="de"):
        assert "Satz: Ich frage Sie ." in call.prompt
        assert not {"Sentence:", "Cues:", "Source:", "the"} & set(call.prompt.split())


def test_given_cues_are_not_asked_for(toys):
    assert [call.stage for call in requests_for("radwege:3", task="germeval_roles")] == ["roles"]


def test_shots_and_seed_choose_the_examples(toys):
    prompts = [requests_for("radwege:0", shots=3, seed=seed)[0].prompt for seed in (0, 1)]
    assert [prompt.count("Sentence:") for prompt in prompts] == [4, 4]
    assert prompts[0] != prompts[1]
    with pytest.raises(UserError, match="too few examples for shots=99"):
        requests_for("radwege:0", shots=99)


def test_no_prompt_holds_its_own_answer():
    pool = read_examples(SAMPLE / "train") + read_examples(SAMPLE / "speeches")
    shots = Shots(pool, 20, seed=0)
    for example in pool:
        for shot in shots.for_cues(example.input) + shots.for_roles(example.input):
            assert shot.group != example.group
            assert shot.input.tokens != example.input.tokens


def test_a_prompt_that_is_too_long_loses_examples_then_sentences_and_is_counted(toys, monkeypatch):
    bare = requests_for("radwege:3", shots=0)
    monkeypatch.setattr(GoldBackend, "roles", lambda *_: "#UNK#")
    limit = len(bare[1].prompt) - 1
    monkeypatch.setattr(GoldBackend, "spare_tokens", lambda _, r: limit - len(r.plain_text()))
    run = harness.run("germeval_full", "gold:sample", split="sample", settings={"shots": 9})
    result = next(result for result in harness.show(run) if result.id == "radwege:3")
    cues, roles = result.requests
    assert 1 < cues.prompt.count("Sentence:") < 10
    assert cues.prompt.startswith("A cue is")
    assert "Text: Ich frage Sie : Wo ist das Geld geblieben ?\n" in roles.prompt
    assert result.counts["truncated"] == 2


def test_a_reply_in_the_wrong_format_means_no_cues(toys):
    run = harness.run("germeval_full", "always:Ich weiß nicht.", split="sample")
    assert (run.counts["unparsed"], run.metrics["joint_f1"].value) == (31, 0)


def test_the_sample_is_never_ranked(toys):
    run = harness.run("germeval_full", "gold:sample", split="sample")
    assert (run.metrics["joint_f1"].value, run.unranked) == (1, ("sample",))


def test_the_test_split_has_no_roles_to_score(data):
    with pytest.raises(UserError, match=r"no gold roles\. Use --task germeval_cues"):
        harness.run("germeval_full", "lexicon", split="test")
