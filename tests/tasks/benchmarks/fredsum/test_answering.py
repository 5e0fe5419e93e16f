import json
from collections import Counter
from pathlib import Path

import pytest

import harness
from harness import UserError
from harness.registry.resolve import open_tasks
from harness_tasks.benchmarks.fredsum.data import SAMPLE, Debates
from harness_tasks.benchmarks.fredsum.question_set import read_questions, shipped
from harness_tasks.benchmarks.fredsum.question_writer import EXAMPLE, write_questions
from support import cli, install_plugin, refusal
from support.backends import hub_id


@pytest.fixture
def run(toys, tiny_bertscore):
    def run(model="always:oui", split="sample", **settings):
        return harness.run("fredsum_qr", model, split=split, settings=tiny_bertscore | settings)

    return run


@pytest.mark.parametrize(("split", "each"), [("test", 5), ("train", 3)])
def test_every_part_has_questions_that_rest_on_its_summaries(data, split, each):
    questions, debates = read_questions(shipped(split)).values(), Debates(split)
    assert Counter(question.part for question in questions) == dict.fromkeys(debates.parts, each)
    summaries = {
        part: " ".join(" ".join(s[::2]).split()) for part, s in debates.summaries().items()
    }
    for question in questions:
        assert question.question.endswith("?")
        assert question.support
        assert all(sentence in summaries[question.part] for sentence in question.support)
        assert question.answer not in summaries[question.part]


def test_only_the_part_without_communities_has_no_evidence(data):
    without = {
        e.id.partition(":")[0]
        for e in open_tasks("fredsum_qr", None, {})[0].examples()
        if not e.gold.evidence
    }
    assert without == {"Destaing_Mitterrand_2--Partie_3_Afrique"}


@pytest.mark.slow
def test_on_the_test_questions_selection_beats_the_head_and_the_oracle_is_apart(data, run):
    head, bm25, oracle = (run(split="test", context=c) for c in ("head", "bm25", "communities"))
    assert harness.compare(bm25, head).metrics["evidence_recall"].verdict == "better"
    assert (bm25.examples, bm25.ranked) == (145, True)
    assert (oracle.examples, oracle.unranked) == (140, ("oracle", "partial"))
    assert harness.compare(oracle, head, shared=True).metrics["evidence_recall"].verdict == "better"


@pytest.mark.slow
@pytest.mark.parametrize("context", ["question", "bm25", "hybrid", "communities", "head"])
def test_the_run_records_what_reached_the_prompt(run, context):
    found = run("narrow:999", context=context, transcript_tokens=25)
    reached = supporting = 0
    for result in harness.show(found):
        prompt, transcript = result.requests[0].prompt, result.input["transcript"]
        shown = [index for index, sentence in enumerate(transcript) if sentence["text"] in prompt]
        assert result.details == {"sentences": shown, "budget": 25}
        assert 0 < result.counts["transcript_tokens"] <= 25
        assert result.gold["references"][0] not in prompt
        reached += len(set(shown) & set(result.gold["evidence"]))
        supporting += len(result.gold["evidence"])
    assert found.metrics["evidence_recall"].value == reached / supporting
    assert found.counts["truncated"] == 0


@pytest.mark.slow
def test_the_real_bertscore_finds_the_evidence(toys):
    hub_id("mbert")
    settings = [{"context": context, "transcript_tokens": 25} for context in ("question", "head")]
    runs = harness.run_all(["fredsum_qr"], ["narrow:999"], split="sample", settings=settings)
    question, head = (run.metrics["evidence_recall"].value for run in runs)
    assert question > 0.8 > head


def test_a_shorter_context_cuts_the_budget_and_is_counted(run):
    found = run("narrow:70", answer_tokens=10)
    assert found.counts["truncated"] == 12
    assert all(result.details["budget"] < 40 for result in harness.show(found))


def test_answers_made_elsewhere_have_no_evidence_recall(run, tiny_bertscore):
    ours = run()
    [file] = harness.export(ours, "out")
    theirs = harness.score("fredsum_qr", file, "theirs", split="sample", settings=tiny_bertscore)
    assert set(ours.metrics) - set(theirs.metrics) == {"evidence_recall"}
    assert "evidence_recall" not in harness.compare(ours, theirs).metrics


def test_show_says_which_evidence_was_missed(run):
    found = run("narrow:999", context="head", transcript_tokens=20)
    text = cli("show", found.id, "--id", "Valbrune--Partie_1_Gare:1").stdout
    assert "[in the prompt: Oui, dès l'an prochain.] [missed: Quatre cents" in text


@pytest.mark.slow
def test_a_model_writes_a_set_that_the_task_runs(run, tmp_path):
    toys = install_plugin(tmp_path, "support.plugin")
    command = [
        "questions",
        "--summaries",
        SAMPLE / "summary_abstractive/1",
        "--output",
        "new.jsonl",
    ]
    assert (
        "no usable question in 12 tries" in cli(*command, "--model", "always:Non.", **toys).stderr
    )
    done = cli(*command, "--model", "always:Qui ? Lui.", **toys)
    assert "Wrote 6 questions to new.jsonl, and left out 6" in done.stdout
    first = json.loads(Path("new.jsonl").read_text("utf-8").splitlines()[0])
    assert (first["question"], first["written_by"]) == ("Qui ?", "always:Qui ? Lui.")
    found = run(questions="new.jsonl")
    assert (found.examples, found.metrics["evidence_recall"].value) == (6, 1)
    assert found.benchmark != run().benchmark
    assert "must be a new file" in refusal(*command, "--model", "gpt2")
    assert "--per-summary" in cli("questions", "--help").stdout


def test_questions_are_spread_over_the_summary(toys):
    write_questions("upper:a", {"part": " ".join(f"Phrase {n}." for n in range(10))}, 3, {})
    assert [request.prompt[16] for request in toys.asked[0]] == ["2", "5", "8"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ({"part": "Valbrune", "question": "?", "answer": "a"}, "Unknown sample part 'Valbrune'"),
        ({"part": "Valbrune", "question": "?"}, "line 1: answer: Field required"),
    ],
)
def test_a_fault_in_a_question_file_is_named(run, line, message):
    Path("own.jsonl").write_text(json.dumps(line))
    with pytest.raises(UserError, match=f"own.jsonl.*{message}"):
        run(questions="own.jsonl")


def test_questions_on_other_parts_are_named_and_ignored(run, caplog):
    line = json.dumps({"part": "Ailleurs", "question": "Qui ?", "answer": "Lui."})
    Path("own.jsonl").write_text(shipped("sample").read_text("utf-8") + line, "utf-8")
    assert run(questions="own.jsonl").benchmark == run().benchmark
    assert "outside the split: Ailleurs" in caplog.text


@pytest.mark.parametrize("answer", ["Pourquoi ?", EXAMPLE[1].answer])
def test_an_answer_that_asks_again_or_repeats_the_example_is_unusable(toys, monkeypatch, answer):
    replies = {"question": "Qui parle ?", "answer": answer}
    monkeypatch.setattr(toys.Upper, "answer", lambda _, request: replies[request.stage])
    assert write_questions("upper:a", {"part": "Anne parle."}, 1, {}) == ([], 1)
