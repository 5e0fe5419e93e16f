"""Our speed against that of other programs, on the same work. docs/results/speed.md has the method.

python -m benchmarks.speed --gguf smollm2-f32.gguf
python -m benchmarks.speed --gpu
"""

import argparse
import math
import statistics
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import psutil
from benchmarks.speed import contestants, works
from benchmarks.speed.limit import limit_seconds
from benchmarks.speed.random_model import save_random_7b
from benchmarks.speed.trials import Setup, Trial, trial

from harness.backends.reasoning import answer_in
from harness.store import known_models
from harness_plugins.backends.local.checkpoint import locate

PROMPTED = tuple(works.PROMPTED)
OTHERS = ("bertscore", "rouge", "list")
GROWTH = "growth"
COLUMNS = (
    "work", "peer, best setting", "its seconds", "ours", "ratio (range)", "limit, seconds",
    "its MB", "ours", "equal outputs",
)  # fmt: skip


class Peer(NamedTuple):
    contestant: Callable
    settings: tuple = (None,)


def main():
    arguments = _arguments()
    with tempfile.TemporaryDirectory() as folder:
        setup = _setup(arguments, Path(folder))
        print(_row(COLUMNS), _row(["---"] * len(COLUMNS)), sep="\n", flush=True)
        names = arguments.only or (PROMPTED if arguments.gpu else (*PROMPTED, *OTHERS, GROWTH))
        scale = arguments.scale or (8 if arguments.gpu else 1)
        for name in (name for name in names if name != GROWTH):
            _report(name, *_contest(name, setup, scale), setup, arguments.repeats)
        if GROWTH in names:
            _report_growth(setup, scale)


def _arguments():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--only", nargs="+", choices=(*PROMPTED, *OTHERS, GROWTH))
    parser.add_argument("--model", help="a causal model's hub id or folder, in place of SmolLM2")
    parser.add_argument("--gguf", help="the model as an F32 file, for llama-server on the PATH")
    parser.add_argument("--gpu", action="store_true", help="a random 7B in bfloat16, on CUDA")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--scale", type=int, help="times the requests (1, and 8 on a GPU)")
    return parser.parse_args()


def _setup(arguments, folder):
    threads = min(psutil.cpu_count(logical=False), len(psutil.Process().cpu_affinity()))
    model = arguments.model or _smollm2()
    if not arguments.gpu:
        return Setup(model, "cpu", "float32", threads, arguments.gguf, folder)
    model = save_random_7b(folder / "random-7b", model, "cuda")
    return Setup(model, "cuda:0", "bfloat16", threads, None, folder)


def _smollm2():
    entry = known_models()["smollm2-135m"]
    checkpoint = locate(entry.source.removeprefix("hf:"), entry.options["revision"])
    checkpoint.fetch("model.safetensors")
    return str(checkpoint.folder)


def _contest(name, setup, scale):
    if name == "list":
        return None, contestants.our_list, [Peer(contestants.lm_eval_list)]
    if name == "rouge":
        return works.summaries(), contestants.our_rouge, [Peer(contestants.rouge_score)]
    if name == "bertscore":
        ways = (contestants.bert_score, contestants.bert_score_at_once)
        peers = [Peer(way, (1, 4, 16)) for way in ways]
        return works.within_512_tokens(works.summaries()), contestants.our_bertscore, peers
    work = works.prompted(name, setup, scale)
    sizes = (4, 1, 16) if setup.device == "cpu" else (64, 16, 128, 256)
    peers = [Peer(contestants.lm_eval, sizes)]
    if setup.gguf and name in ("cues", "roles"):
        peers.append(Peer(contestants.llama_server, (1, 2, 4)))
    return work, contestants.ours, peers


def _report(name, work, ours, peers, setup, repeats):
    """All take turns, so that a slow spell of the machine meets each of them."""
    own = [trial(ours, work, setup)]
    best = [_best_setting(peer, work, setup) for peer in peers]
    for _ in range(repeats - 1):
        own.append(trial(ours, work, setup))
        for peer, (setting, trials) in zip(peers, best, strict=True):
            trials.append(trial(peer.contestant, work, setup, setting))
    limit = f"{limit_seconds(work, own[0].outputs, setup):.1f}" if name in PROMPTED else ""
    for peer, (setting, trials) in zip(peers, best, strict=True):
        ratios = [a.seconds / b.seconds for a, b in zip(trials, own, strict=True)]
        cells = [
            f"{name}, {len(own[0].outputs)}" if own[0].outputs else name,
            peer.contestant.__name__ + (f", {setting}" if setting else ""),
            *(f"{statistics.median(t.seconds for t in side):.3g}" for side in (trials, own)),
            f"{statistics.median(ratios):.1f} ({min(ratios):.1f} to {max(ratios):.1f})",
            limit,
            *(f"{max(t.megabytes for t in side):.0f}" for side in (trials, own)),
            _agreement(work, own[0].outputs, trials[0].outputs),
        ]
        print(_row(cells), flush=True)


def _report_growth(setup, scale):
    print()
    for name in ("cues", "labels"):
        few, many = (
            trial(contestants.ours, works.prompted(name, setup, times * scale), setup)
            for times in (1, 10)
        )
        print(
            f"{name}: {len(many.outputs)} requests take {many.seconds / few.seconds:.1f} times as "
            f"long as {len(few.outputs)}, in {many.megabytes:.0f} MB against {few.megabytes:.0f}."
        )


def _best_setting(peer, work, setup):
    best_setting, best = None, Trial(math.inf)
    for setting in peer.settings:
        patience = best.seconds if best.outputs is not None else None
        tried = trial(peer.contestant, work, setup, setting, give_up_after=patience)
        if tried.seconds < best.seconds:
            best_setting, best = setting, tried
    if best.outputs is None:
        raise SystemExit(f"{peer.contestant.__name__} runs out of memory with every setting.")
    return best_setting, [best]


def _agreement(work, ours, theirs):
    pairs = list(zip(ours, theirs, strict=True))
    if not pairs:
        return ""
    if isinstance(ours[0], str):
        stop = work.requests[0].stop
        equal = sum(answer_in(a, stop).strip() == b.strip() for a, b in pairs)
        return f"{equal} of {len(pairs)}"
    equal = sum(math.isclose(a, b, rel_tol=1e-6, abs_tol=1e-4) for a, b in pairs)
    return f"{equal} of {len(pairs)}, at most {max(abs(a - b) for a, b in pairs):.0e} apart"


def _row(cells):
    return f"| {' | '.join(cells)} |"


if __name__ == "__main__":
    main()
