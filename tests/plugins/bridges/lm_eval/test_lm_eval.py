import json
import shutil
from pathlib import Path

import pytest

import harness
from harness import UserError
from support import cli, gguf_files, json_lines, needs

NAMES = ["both", "last_word", "writing", "rolling"]


def run_all(folder, model, names=NAMES, **how):
    tasks = [f"lm-eval:{folder / name}.yaml" for name in names]
    return {
        run.task.removeprefix("lm-eval:"): run for run in harness.run_all(tasks, [model], **how)
    }


def reported(logs, model):
    [file] = (logs / model).glob("results_*.json")
    return {
        task: {
            key.removesuffix(",none"): value
            for key, value in scores.items()
            if "," in key and "_stderr" not in key
        }
        for task, scores in json.loads(file.read_text("utf-8"))["results"].items()
    }


def values(run):
    return {name: score.value for name, score in run.metrics.items()}


@pytest.mark.slow
@pytest.mark.parametrize("model", ["start", "chat"])
def test_the_values_are_lm_evals_and_its_logs_are_the_same_benchmark(folder, logs, model):
    runs, expected = run_all(folder, f"hf:{folder / model}"), reported(logs, model)
    assert list(runs) == ["choice", "spaces", "both", "last_word", "writing", "rolling"]
    for name, run in runs.items():
        assert values(run) == pytest.approx(expected[name], rel=1e-4, abs=1e-4), name
        unsplit = {name for name, score in run.metrics.items() if score.low is None}
        assert unsplit == {"choice": {"exact_match"}, "writing": {"chrf,all", "chrf,letter"}}.get(
            name, set()
        )
        assert run.ranked
    assert runs["choice"].counts["truncated"] > 0
    imports = harness.import_runs(logs / model)
    assert len(imports) == 5
    for imported in imports:
        name = imported.task.removeprefix("lm-eval:")
        assert (imported.model, imported.benchmark) == (model, runs[name].benchmark)
        assert values(imported) == pytest.approx(expected[name])
        for metric, score in imported.metrics.items():
            assert (score.low is None) == (runs[name].metrics[metric].low is None)
        for theirs, ours in zip(harness.show(imported), harness.show(runs[name]), strict=True):
            assert ours.output == theirs.output or isinstance(ours.output, float)
            found, logged = ([c.log_probability or 0 for c in r.requests] for r in (ours, theirs))
            assert found == pytest.approx(logged, rel=1e-5)


@pytest.mark.slow
def test_another_backend_gives_the_same_values(folder, logs):
    needs("llama_cpp", "gguf")
    file = gguf_files.convert(folder / "start", "start.gguf")
    runs = run_all(folder, f"gguf:{file}", ["choice", "rolling"], settings={"model.threads": 1})
    for name, run in runs.items():
        assert values(run) == pytest.approx(reported(logs, "start")[name], rel=1e-4, abs=1e-4)


@pytest.mark.slow
def test_imported_runs_are_compared_and_shown_without_lm_eval(logs, tmp_path):
    (tmp_path / "lm_eval.py").write_text("raise ImportError")
    without = {"PYTHONPATH": str(tmp_path)}
    runs = json_lines("import", logs, **without)
    assert [run.id for run in harness.import_runs(logs)] == [run["run"] for run in runs]
    assert len(harness.list("runs")) == 10
    a, b = (run for run in runs if run["task"] == "lm-eval:choice")
    [found] = json_lines("compare", a["run"], b["run"], **without)
    acc, median = found["metrics"]["acc"], found["metrics"]["exact_match"]
    assert acc["difference"] == pytest.approx(
        a["metrics"]["acc"]["value"] - b["metrics"]["acc"]["value"]
    )
    assert acc["low"] < acc["high"]
    assert (median["low"], median["p"], median["verdict"]) == (None, None, "undecided")
    wrong = round(14 * (1 - a["metrics"]["acc"]["value"]))
    assert f"{wrong} of 14 examples have errors" in cli("show", a["run"], **without).stdout


@pytest.mark.slow
def test_one_file_of_a_log_is_enough(logs):
    [samples] = (logs / "chat").glob("samples_rolling_*")
    [results] = (logs / "chat").glob("results_*")
    [run] = harness.import_runs(samples, "smollm2-135m")
    assert run.catalogue.name == run.model == "smollm2-135m"
    assert len(harness.import_runs(results)) == 5
    with pytest.raises(UserError, match="--name is for one model"):
        harness.import_runs(logs, "mine")


def rewrite(file, change):
    file.write_text(change(file.read_text("utf-8")), "utf-8")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("pattern", "damage", "expected"),
    [
        ("results_*", Path.unlink, "needs results_.*json beside it"),
        ("samples_*", Path.unlink, "again with --log_samples"),
        (
            "results_*",
            lambda f: rewrite(f, lambda t: t.replace('"acc,', '"bypass,')),
            "predict_only",
        ),
        ("results_*", lambda f: f.write_text("{}"), "is not lm-eval's: results: Field required"),
        ("*_writing_*", lambda f: rewrite(f, lambda text: text[:-50]), "line 28.*not valid JSON"),
        ("*_writing_*", lambda f: rewrite(f, lambda text: text * 2), "line 29.*a second time"),
        ("*_writing_*", lambda f: rewrite(f, lambda t: t.partition("\n")[2]), "has 27 samples"),
    ],
)
def test_a_damaged_log_is_named_and_nothing_is_stored(logs, pattern, damage, expected):
    for file in list(shutil.copytree(logs / "chat", Path("copy")).glob(pattern)):
        damage(file)
    with pytest.raises(UserError, match=expected):
        harness.import_runs("copy")
    assert harness.list("runs") == []


@pytest.mark.slow
def test_a_limited_log_is_not_ranked_and_its_key_is_not_kept(logs):
    [file] = shutil.copytree(logs / "chat", Path("copy")).glob("results_*")
    rewrite(file, lambda text: text.replace('"original": 14', '"original": 99'))
    rewrite(file, lambda text: text.replace('"pretrained"', '"api_key": "secret", "pretrained"'))
    assert "secret" in file.read_text("utf-8")
    runs = harness.import_runs(file)
    assert [run.unranked for run in runs].count(("limited",)) == 4
    assert "secret" not in repr(runs)


@pytest.mark.slow
def test_options_and_limit(folder, toys):
    settings = [{}, {"shots": 0}, {"seed": 1}]
    task = f"lm-eval:{folder}/writing.yaml"
    runs = list(harness.run_all([task], ["always:n"], limit=6, settings=settings))
    prompts = [harness.show(run)[0].requests[0].prompt for run in runs]
    assert ([p.count("Satz:") for p in prompts], len(set(prompts))) == ([2, 1, 2], 3)
    assert {(run.benchmark, run.unranked) for run in runs} == {(runs[0].benchmark, ("limited",))}
    assert runs[0].metrics["exact_match,all"].value == 0.5
    whole = harness.run(task, "always:n")
    harness.export(whole, "out")
    assert harness.score(task, "out/predictions.jsonl", "again").metrics == whole.metrics


def test_a_limit_applies_to_each_task_of_a_group(folder, toys):
    choice, spaces, both = run_all(folder, "upper:a", ["both"], limit=4).values()
    assert (both.examples, both.unranked) == (8, ("limited",))
    assert values(both)["acc"] == (values(choice)["acc"] + values(spaces)["acc"]) / 2


def test_chat_uses_the_models_template(folder):
    settings = {"chat": True, "shots": 0}
    [run] = run_all(folder, f"hf:{folder}/chat", ["spaces"], settings=settings, limit=1).values()
    assert harness.show(run)[0].requests[0].prompt.startswith("<s><user>")


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ("unsafe_code: true", "runs code that a model writes"),
        ("repeats: 4", "samples several answers"),
        ("doc_to_text: '{{nothing}}'", "fails with UndefinedError: 'nothing'"),
        ("test_split: nothing", "fails with KeyError"),
        ("[", "fails with"),
    ],
)
def test_a_task_that_cannot_run_is_named(folder, toys, change, expected):
    Path("task.yaml").write_text(f"include: {folder}/writing.yaml\n{change}\n")
    with pytest.raises(UserError, match=expected):
        harness.run("lm-eval:task.yaml", "always:n")


def test_only_a_name_needs_the_index(folder, toys, monkeypatch):
    from lm_eval.tasks import manager

    from harness_plugins.bridges.lm_eval import loading

    # lm-eval indexes the folder of this module. One benchmark's folder spares it ten seconds.
    monkeypatch.setattr(manager, "__file__", str(Path(manager.__file__).parent / "xnli/manager.py"))
    loading._with_built_in_tasks.cache_clear()
    run_all(folder, "always:n", ["writing"])
    loading.load(f"{folder}/both.yaml")
    assert loading._with_built_in_tasks.cache_info().misses == 0
    with pytest.raises(UserError, match="Did you mean 'xnli_de'"):
        loading.load("xnli-de")
    loading._with_built_in_tasks.cache_clear()
