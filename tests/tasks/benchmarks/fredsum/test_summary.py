import shutil
from pathlib import Path

import pytest

import harness
from harness import UserError
from harness_tasks.benchmarks.fredsum.data import SAMPLE


@pytest.fixture
def run(toys, tiny_bertscore):
    def run(model, split="sample", **settings):
        return harness.run(
            "fredsum_summary", model, split=split, settings=tiny_bertscore | settings
        )

    return run


@pytest.mark.slow
@pytest.mark.parametrize(
    ("system", "expected"),
    [("ChatGPT", [0.455960, 0.156896, 0.227543]), ("Barthez", [0.367627, 0.098229, 0.176608])],
)
def test_published_summaries_get_their_known_rouge(data, tiny_bertscore, system, expected):
    folder = data / "fredsum/summary_abstractive_prediction" / system
    with pytest.raises(UserError, match="lacks 1 of 29 predictions: Destaing_Mitterrand_2"):
        harness.score("fredsum_summary", folder, system, settings=tiny_bertscore)
    run = harness.score("fredsum_summary", folder, system, partial=True, settings=tiny_bertscore)
    assert [round(run.metrics[f"rouge{n}"].value, 6) for n in "12L"] == expected
    assert (run.examples, run.groups, run.ranked, run.counts["ignored_files"]) == (
        28,
        17,
        False,
        110,
    )


@pytest.mark.parametrize("context", ["chunks", "select", "head"])
def test_a_transcript_that_fits_is_given_whole(run, context):
    found = run("upper:a", context=context)
    assert not any(found.counts.values())
    for result in harness.show(found):
        [call] = result.requests
        assert all(sentence["text"] in call.prompt for sentence in result.input)


@pytest.mark.parametrize("context", ["select", "head"])
def test_whatever_is_left_out_is_counted(run, context):
    found = run("narrow:50", context=context, answer_tokens=5)
    assert found.counts["truncated"] == 6
    for result in harness.show(found):
        shown = [sentence["text"] in result.requests[0].prompt for sentence in result.input]
        assert result.counts["sentences_dropped"] == shown.count(False) > 0
        assert context == "select" or shown == sorted(shown, reverse=True)


@pytest.mark.slow
def test_chunks_drop_nothing_and_merge_in_rounds(data, run):
    found = run("narrow:300", "test", answer_tokens=60)
    assert (found.counts["truncated"], found.counts["sentences_dropped"]) == (0, 0)
    for result in harness.show(found):
        chunks = [call.prompt for call in result.requests if call.stage == "chunk"]
        assert all(sentence["text"] in "".join(chunks) for sentence in result.input)
        assert (result.counts["chunks"], len(result.output.split())) == (len(chunks), 60)
    assert max(sum(c.stage == "merge" for c in r.requests) for r in harness.show(found)) > 3


def test_select_keeps_the_turn_that_is_most_like_the_others(run):
    shutil.copytree(SAMPLE / "summary_abstractive", "own/summary_abstractive")
    Path("own/transcript").mkdir()
    turns = [
        "A : 123 456 789 000",
        "B : Die Bahn hat Züge",
        "C : Die Bahn hat Wald",
        "D : Die Bahn",
    ]
    Path("own/transcript/Valbrune--Partie_1_Gare.txt").write_text("\n".join(turns), "utf-8")
    found = run("upper:a", None, data="own", context="select", transcript_tokens=9)
    prompt = harness.show(found)[0].requests[0].prompt
    assert ("Die Bahn" in prompt, "123" in prompt) == (True, False)
    assert found.split == "custom"


def test_a_context_that_the_answer_fills_is_refused_with_advice(run):
    with pytest.raises(UserError, match=r"answer of 512\. Lower answer_tokens"):
        run("narrow:100")


def test_an_export_scores_as_its_run_and_an_empty_file_is_counted(run, tiny_bertscore):
    def score():
        return harness.score("fredsum_summary", "out", "x", split="sample", settings=tiny_bertscore)

    found = run("upper:a")
    first, *_ = harness.export(found, "out")
    assert score().metrics == found.metrics
    first.write_text("\r\n")
    assert (score().examples, score().counts["empty"]) == (6, 1)
