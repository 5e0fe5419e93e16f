"""Each contestant gets ready, and gives back the function that is timed.

Each imports its own libraries, so that its process holds no others.
"""

import socket
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from types import SimpleNamespace

import harness
from harness import Example, Generate, Prediction

MBERT = "google-bert/bert-base-multilingual-cased"


@contextmanager
def ours(work, setup, _):
    backend = harness.open_backend(f"hf:{setup.model}", setup.settings)
    list(backend.generate([Generate("?", max_tokens=1)]))
    writes = isinstance(work.requests[0], Generate)

    def answer():
        method = backend.generate if writes else backend.log_probabilities
        found = {r: reply for batch in method(work.requests) for r, reply in batch.items()}
        return [found[r].raw if writes else found[r].log_probability for r in work.requests]

    yield answer


@contextmanager
def lm_eval(work, setup, batch_size):
    from lm_eval.api.instance import Instance
    from lm_eval.models.huggingface import HFLM

    model = HFLM(setup.model, dtype=setup.dtype, device=setup.device, batch_size=batch_size)

    def write(prompts, max_tokens, stop):
        settings = {"until": list(stop), "max_gen_toks": max_tokens, "do_sample": False}
        instances = [Instance("generate_until", {}, (prompt, settings), 0) for prompt in prompts]
        return model.generate_until(instances, disable_tqdm=True)

    def score():
        # It is handed the tokens, so that both score the very same ones.
        rows = [((str(n), ""), *ids) for n, ids in enumerate(work.ids)]
        return [found for found, _ in model._loglikelihood_tokens(rows, disable_tqdm=True)]

    write(["?"], 1, [])
    first = work.requests[0]
    if isinstance(first, Generate):
        yield lambda: write(work.prompts, first.max_tokens, first.stop)
    else:
        yield score


@contextmanager
def llama_server(work, setup, slots):
    import httpx2

    first = work.requests[0]
    context = slots * (max(len(prompt) for prompt, _ in work.ids) + first.max_tokens + 256)
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    # It keeps keys and values in half precision unless it is told otherwise.
    options = f"--port {port} -np {slots} -c {context} -t {setup.threads} -ctk f32 -ctv f32 -fa off"
    client = httpx2.Client(base_url=f"http://127.0.0.1:{port}", timeout=None, trust_env=False)

    def write(ids):
        asked = {"prompt": ids[0], "n_predict": first.max_tokens, "stop": first.stop}
        reply = client.post("/completion", json=asked | {"temperature": 0, "cache_prompt": True})
        return reply.raise_for_status().json()["content"]

    def write_all():
        with ThreadPoolExecutor(slots) as threads:
            return list(threads.map(write, work.ids))

    with subprocess.Popen(["llama-server", "-m", setup.gguf, *options.split()]) as server:
        try:
            while server.poll() is None:
                with suppress(httpx2.TransportError):
                    if client.get("/health").is_success:
                        break
                time.sleep(0.1)
            yield write_all
        finally:
            server.terminate()


@contextmanager
def our_bertscore(systems, setup, _):
    from harness_plugins.metrics.bertscore import BertScore

    metric = BertScore(BertScore.Options())
    metric.similarity(["?"], ["?"])
    yield lambda: [tally["f1"] for pairs in systems for tally in _tallies(metric, pairs)]


@contextmanager
def bert_score(systems, setup, batch_size):
    """A call for each system, as when they are scored one after the other."""
    from bert_score import BERTScorer

    scorer = BERTScorer(MBERT, num_layers=9, batch_size=batch_size, device=setup.device)
    scorer.score(["?"], ["?"])

    def f1(pairs):
        outputs, references = map(list, zip(*pairs, strict=True))
        return scorer.score(outputs, references, batch_size=batch_size)[2].tolist()

    yield lambda: [score for pairs in systems for score in f1(pairs)]


def bert_score_at_once(systems, setup, batch_size):
    """Within one call, it too embeds each text once."""
    return bert_score([[pair for pairs in systems for pair in pairs]], setup, batch_size)


@contextmanager
def our_rouge(systems, setup, _):
    from harness_plugins.metrics.rouge import KINDS, Rouge

    metric = Rouge(Rouge.Options())
    yield lambda: [t[kind] for pairs in systems for t in _tallies(metric, pairs) for kind in KINDS]


@contextmanager
def rouge_score(systems, setup, _):
    from rouge_score.rouge_scorer import RougeScorer

    from harness import split_words
    from harness_plugins.metrics.rouge import KINDS

    scorer = RougeScorer(KINDS, tokenizer=SimpleNamespace(tokenize=split_words))
    yield lambda: [
        score.fmeasure
        for pairs in systems
        for output, references in pairs
        for score in scorer.score_multi(references, output).values()
    ]


@contextmanager
def our_list(work, setup, _):
    yield lambda: _command("harness", "list", "tasks")


@contextmanager
def lm_eval_list(work, setup, _):
    yield lambda: _command("lm_eval", "ls", "tasks")


def _tallies(metric, pairs):
    examples = [Example(str(n), "", references, "") for n, (_, references) in enumerate(pairs)]
    return metric.tally(examples, [Prediction(output) for output, _ in pairs])


def _command(*command):
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return []
