import pytest
from transformers import AutoTokenizer

import harness
from harness import Generate, LogProbability
from harness_tasks.benchmarks.germeval import data as germeval
from harness_tasks.benchmarks.germeval.answers import write_cues, write_roles
from harness_tasks.benchmarks.germeval.passage import Passage
from harness_tasks.benchmarks.germeval.prompts import Prompts
from harness_tasks.benchmarks.germeval.wording import WORDINGS
from support.backends import hub_id, likelihoods, replies

pytestmark = pytest.mark.slow

CHAT, BASE, SEQ2SEQ = "smollm2-135m", "gpt2", "flan-t5-small"


@pytest.mark.parametrize(
    ("name", "prompt", "stop"),
    [
        (CHAT, "What is the capital of France?", ()),
        (BASE, "Germany: Berlin\nItaly: Rome\nSpain: Madrid\nFrance:", ("\n",)),
        (SEQ2SEQ, "Anna lives in Paris. Where does Anna live?", ()),
    ],
)
def test_a_real_model_answers_and_stops(name, prompt, stop):
    hub_id(name)
    backend = harness.open_backend(name)
    [reply] = replies(backend, [Generate(prompt, max_tokens=100, stop=stop)])
    assert "Paris" in reply.raw
    assert "<" not in reply.raw
    assert not reply.cut_off
    right, wrong = likelihoods(
        backend, [LogProbability(prompt, continuation=c) for c in (" Paris", " Oslo")]
    )
    assert 0 > right > wrong


@pytest.mark.parametrize("name", [CHAT, SEQ2SEQ])
def test_a_real_model_runs_both_stages(name):
    hub_id(name)
    tasks = ["germeval_cues", "germeval_roles"]
    for run in harness.run_all(tasks, [name], split="sample", limit=2, settings={"shots": 1}):
        assert harness.show(run)[1].requests[0].reply
        assert len(run.identity["model"]) == 40


@pytest.mark.parametrize("language", WORDINGS)
def test_every_gold_answer_fits_its_token_budget(data, language):
    """With GPT-2's English tokenizer, which cuts German into the smallest pieces."""
    tokenizer = AutoTokenizer.from_pretrained(hub_id(BASE))
    wording = WORDINGS[language]
    for example in germeval.read_examples(germeval.split_folder("train")):
        sentence, cues = example.input, [spans["Cue"] for spans in example.gold]
        request = next(Prompts(wording).for_cues(sentence, []))
        assert len(tokenizer.encode(write_cues(cues, Passage(sentence)))) < request.max_tokens
        for spans in example.gold:
            request, passage = next(Prompts(wording).for_roles(sentence, cues, spans["Cue"], []))
            assert len(tokenizer.encode(write_roles(spans, passage, wording))) < request.max_tokens
