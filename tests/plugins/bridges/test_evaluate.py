import json
from pathlib import Path

import pytest
from sklearn.metrics import f1_score

import harness
from harness import UserError
from harness.cli.commands import app
from support import json_lines, needs

needs("evaluate", "evaluate")

MODULE = """
import statistics

import datasets
import evaluate


class Mine(evaluate.Metric):
    def _info(self):
        text, number = datasets.Value("string"), datasets.Value("int32")
        features = datasets.Features({{"predictions": {kind}, "references": {references}}})
        return evaluate.MetricInfo(description="", citation="", features=features)

    def _compute(self, predictions, references, scale=1):
        pairs = list(zip(predictions, references))
        return {result}
"""
TEXT_SCORES = """{
            "errors": scale * statistics.mean(p != r for p, r in pairs),
            "exact_match": [float(p == r) for p, r in pairs],
            "length": statistics.mean(map(len, predictions)),
            "median": statistics.median(len(set(p) & set(r)) for p, r in pairs),
            "pooled": sum(len(p) for p, r in pairs if p == r) / sum(map(len, references)),
            "note": "not a number",
        }"""
GOLD = ["Wien", "Rom", "Kopenhagen", "Paris", "Lissabon", "Oslo", "Warschau", "Bern"] * 2


@pytest.fixture(autouse=True)
def own_module_cache(tmp_path, monkeypatch):
    import evaluate

    monkeypatch.setattr(evaluate.config, "HF_METRICS_CACHE", tmp_path / "metrics")


def write(result=TEXT_SCORES, kind="text", references=None, gold=GOLD, more="", also=""):
    Path("tasks/mine").mkdir(parents=True, exist_ok=True)
    module = MODULE.format(result=result, kind=kind, references=references or kind)
    Path("tasks/mine/mine.py").write_text(module)
    rows = (json.dumps({"q": f"q{number}", "a": answer}) for number, answer in enumerate(gold))
    Path("tasks/t.jsonl").write_text("\n".join(rows))
    task = f'data = "t.jsonl"\nprompt = "{{q}}"\ntarget = "a"\nmetrics = [{also}"evaluate:mine"]'
    Path("tasks/t.toml").write_text(f"{task}\n{more}")


def score(outputs, name="a", **settings):
    rows = (json.dumps({"id": n, "output": output}) for n, output in enumerate(outputs, start=1))
    Path("out.jsonl").write_text("\n".join(rows))
    return harness.score("tasks/t.toml", "out.jsonl", name, settings=settings)


@pytest.mark.slow
def test_means_get_intervals_and_verdicts_and_the_rest_only_values(tmp_path):
    write(also='"exact_match", ')
    good, bad = score([*GOLD[:14], "x", "y"]), score([*GOLD[:2], *["xy"] * 14], "b")
    assert list(good.scoring) == ["exact_match", "evaluate:mine"]
    assert good.metrics["errors"].value == 2 / 16
    assert good.metrics["evaluate:mine.exact_match"].low == good.metrics["exact_match"].low
    assert good.metrics["pooled"].value == pytest.approx(sum(map(len, GOLD[:14])) / 92)
    assert {name for name, s in good.metrics.items() if s.low is None} == {"median", "pooled"}
    (tmp_path / "evaluate.py").write_text("raise ImportError")
    [found] = json_lines("compare", good.id, bad.id, PYTHONPATH=str(tmp_path))
    verdicts = {
        name: (one["verdict"], one["p"] is not None) for name, one in found["metrics"].items()
    }
    assert verdicts == {
        **dict.fromkeys(["exact_match", "evaluate:mine.exact_match", "errors"], ("better", True)),
        "length": ("undecided", True),
        **dict.fromkeys(["median", "pooled"], ("undecided", False)),
    }


def test_a_score_that_is_a_mean_by_chance_gets_no_interval():
    write()
    assert score(GOLD).metrics["pooled"] == harness.Score(1, None, None)


@pytest.mark.slow
def test_arguments_and_the_modules_code_are_part_of_the_benchmark():
    write()
    plain, scaled = score(["x"] * 16), score(["x"] * 16, **{"evaluate:mine.arguments.scale": "2"})
    assert (plain.metrics["errors"].value, scaled.metrics["errors"].value) == (1, 2)
    write("statistics.median(map(len, predictions))")
    changed = score(["x"] * 16)
    assert len({plain.benchmark, scaled.benchmark, changed.benchmark}) == 3
    assert "cannot be split by example" in harness.compare(changed, changed).summary()


def test_labels_are_given_as_numbers_and_no_label_is_a_wrong_one():
    gold, outputs = ["pos", "neg", "pos", "neg"] * 3, ["pos", "", "neg", "neg"] * 3
    f1 = '{"f1": __import__("sklearn.metrics").metrics.f1_score(references, predictions)}'
    write(f1, "number", gold=gold, more='labels = { pos = "gut", neg = "schlecht" }')
    run = score(outputs)
    assert run.headline == "accuracy"
    assert run.metrics["f1"] == harness.Score(f1_score([1, 0, 1, 0], [1, 1, 0, 0]), None, None)


def test_several_references():
    any_of = '{"any": statistics.mean(p in r for p, r in pairs)}'
    write(any_of, references="datasets.List(text)", gold=[["a", "b"], ["c"]])
    assert score(["b", "a"]).metrics["any"].value == 0.5
    write(gold=[["a", "b"], ["c"]])
    with pytest.raises(UserError, match="against several references"):
        score(["b", "a"])


def test_a_module_that_fails_stops_the_run_before_the_model_is_asked(toys):
    write("1 / 0")
    with pytest.raises(UserError, match="fails with ZeroDivisionError"):
        harness.run("tasks/t.toml", "upper:a")
    assert toys.asked == []


def test_numbers_are_passed_as_they_are_and_no_answer_is_the_worst():
    write(
        '{"mae": statistics.mean(abs(p - r) for p, r in pairs)}', "number", gold=["10", "20", "30"]
    )
    assert score(["11", "21", "31"]).metrics["mae"].value == 1
    assert score(["", "20", "dreißig"]).metrics["mae"].value == pytest.approx(40 / 3)


def test_a_label_that_the_gold_lacks_is_a_label_of_its_own():
    macro = (
        '__import__("sklearn.metrics").metrics.f1_score(references, predictions, average="macro")'
    )
    write(macro, "number", gold=list("abab"), more='labels = { a = "x", b = "y", c = "z" }')
    run = score(list("abcb"))
    assert run.metrics["mine"].value == pytest.approx(run.metrics["macro_f1"].value)


def test_a_module_without_a_number_is_refused():
    write('{"table": {"a": 1}}')
    with pytest.raises(UserError, match="no single number, only table"):
        score(GOLD)


def test_what_a_module_prints_is_not_among_the_results(capsys):
    write('print("chatter") or 1.0')
    score(GOLD)
    capsys.readouterr()
    command = ["score", "--task", "tasks/t.toml", "--predictions", "out.jsonl", "--name", "b"]
    app([*command, "--json"], standalone_mode=False)
    printed = capsys.readouterr()
    assert (json.loads(printed.out)["model"], "chatter" in printed.err) == ("b", True)
