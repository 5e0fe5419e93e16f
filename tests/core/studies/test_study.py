import json
import shutil
from pathlib import Path

import pytest

import harness
from harness import UserError
from harness_tasks.benchmarks.germeval.data import SAMPLE
from support import cli, refusal
from support.studies import SUMS, with_toys, write_study, write_sums

pytestmark = pytest.mark.usefixtures("toys")

KNOWS = 'tasks = "sums.toml"\nmodels = "knows:40"\n'


@pytest.fixture(autouse=True)
def sums():
    write_sums()


def study(text):
    return harness.study(write_study(text))


def right(done):
    return [round(run.metrics["exact_match"].value * run.examples) for run in done.runs]


def changes(done):
    [found] = done.findings
    return {(change.a.name, change.b.name): change.difference for change in found.changes}


@pytest.mark.slow
def test_a_grid_is_adapted_scored_and_compared_one_change_at_a_time():
    done = study(SUMS)
    assert right(done) == [40, 44, 60, 64, 60, 64, 80, 84]
    found = changes(done)
    trained = "knows:40 after memorise shots=2"
    assert {b for a, b in found if a == trained} == {
        "knows:40 shots=2",
        "knows:40 after memorise shots=0",
    }
    assert len(found) == 4 + 4 + 4
    gain = found[trained, "knows:40 shots=2"]
    assert (gain.difference, gain.verdict) == (pytest.approx(20 / 120), "better")
    assert found["knows:40 shots=2", "knows:40 shots=0"].verdict == "undecided"


@pytest.mark.slow
def test_a_monolingual_model_meets_its_counterpart_and_no_other():
    entries = {"many": 10, "one": 30, "many-large": 50, "one-large": 90}
    Path("models.toml").write_text(
        "".join(
            f'[{name}]\nsource = "knows:{known}"\n'
            + f'counterpart = "{name.replace("one", "many")}"\n' * ("one" in name)
            for name, known in entries.items()
        )
    )
    done = study(f'tasks = "sums.toml"\nmodels = {json.dumps(list(entries))}')
    assert list(changes(done)) == [("one", "many"), ("one-large", "many-large")]


@pytest.mark.slow
def test_seeds_give_a_spread_and_can_take_a_verdict_away():
    def gain(seeds):
        done = study(f'{KNOWS}recipes = ["none", "memorise"]\nseeds = {seeds}')
        [difference] = changes(done).values()
        return done.findings[0].variants[1], difference

    steady, clear = gain([0, 1, 2])
    assert steady.values == pytest.approx([60 / 120, 61 / 120, 62 / 120])
    assert (steady.score.value, steady.spread) == pytest.approx((61 / 120, 1 / 120))
    assert clear.verdict == "better"
    _, unclear = gain([0, 50])
    assert unclear.difference > clear.difference
    assert (unclear.verdict, unclear.low < 0) == ("undecided", True)


@pytest.mark.slow
def test_what_is_stored_is_skipped_without_the_cache_until_it_changes(toys, monkeypatch):
    by_hand = harness.adapt("sums.toml", "knows:40", "memorise", "mine", settings={"more": "20"})
    text = f'{KNOWS}recipes = ["none", "memorise"]'
    first = study(text)
    assert [run.model for run in first.runs] == ["knows:40", by_hand.name]
    monkeypatch.setenv("HARNESS_CACHE", "another")
    toys.asked.clear()
    assert (study(text).runs, toys.asked) == (first.runs, [])

    write_sums(examples=50)
    assert right(study(text)) == [40, 50]
    with Path("train.csv").open("a") as file:
        file.write("2000,a2000\n")
    assert study(text).runs[1].model.startswith("knows-40-memorise-")


@pytest.mark.slow
def test_a_change_in_the_training_data_is_noticed_where_a_run_reads_it():
    shutil.copytree(SAMPLE / "train", "train")
    text = (
        f"[[grid]]\n{KNOWS}settings.shots = 2\n"
        '[[grid]]\ntasks = "germeval_cues"\nmodels = "lexicon"\nsplit = "sample"\n'
        'settings.train_data = "train"'
    )
    before = study(text).runs
    Path("train.csv").write_text("number,answer\n7000,a7000\n7001,a7001\n")
    for speech in sorted(Path("train").iterdir())[1:]:
        speech.unlink()
    prompted, lexicon = study(text).runs
    assert "7000" in harness.show(prompted)[0].requests[0].prompt
    assert lexicon.metrics["cue_recall"].value < before[1].metrics["cue_recall"].value


@pytest.mark.slow
def test_a_search_is_made_again_for_another_metric_and_not_for_a_quicker_way_to_run():
    def system(extra=""):
        return study(f'{KNOWS}limit = 2\nrecipes = "memorise"\n{extra}').runs[0].model

    assert (
        system() == system("settings.model.batch_size = 4") != system("settings.model.bits = 'x'")
    )
    text = 'tasks = "sums.toml"\nmodels = "upper:a"\nlimit = 2\nrecipes = "rewrite"'
    [first] = study(text).runs
    Path("sums.toml").write_text(Path("sums.toml").read_text() + '\nmetrics = "rouge"')
    assert study(text).runs[0].model != first.model


def test_a_run_that_is_damaged_or_came_out_the_same_again_is_put_right_once(toys, monkeypatch):
    text = f"{KNOWS}settings.shots = 1"
    [run] = study(text).runs
    path = Path(f"results/runs/{run.id}.parquet")
    damaged = bytearray(path.read_bytes())
    damaged[60] ^= 1
    path.write_bytes(damaged)
    assert study(text).findings[0].variants[0].score.value == 42 / 120
    monkeypatch.setattr("harness.evaluation.evaluation.version", lambda _: "a later one")
    assert study(text).runs[0].id == run.id
    monkeypatch.setenv("HARNESS_CACHE", "another")
    toys.asked.clear()
    study(text)
    assert toys.asked == []


def test_a_setting_that_one_side_leaves_at_its_default_is_named():
    done = study(
        f'{KNOWS}[[grid]]\n[[grid]]\nrecipes = "memorise"\nsettings = {{ more = 0, shots = 9 }}'
    )
    assert list(changes(done)) == [("knows:40 after memorise shots=9", "knows:40 shots=0")]


def test_a_table_among_a_models_options_can_be_swept():
    text = 'tasks = "sums.toml"\nmodels = "api:x"\nsettings.model.body.a = 1\n'
    plan = harness.plan_study(write_study(f"{text}[[grid]]\nsweep.model.body.b = [2, 3]"))
    assert [cell.settings for cell in plan.cells] == [
        {"model.body.a": 1, "model.body.b": value} for value in (2, 3)
    ]


@pytest.mark.slow
def test_each_model_is_opened_once_and_systems_are_made_first(toys, monkeypatch):
    opened, begin = [], toys.Knows.__init__

    def logging_replies(self, target, options):
        opened.append((target, bool(options.learnt), len(harness.list("models"))))
        begin(self, target, options)

    monkeypatch.setattr(toys.Knows, "__init__", logging_replies)
    study(
        'tasks = "sums.toml"\nmodels = ["knows:1", "knows:2"]\n'
        '[[grid]]\nsweep = { shots = [0, 1] }\n[[grid]]\nrecipes = ["none", "memorise"]\nlimit = 9'
    )
    known = len(harness.list("models"))
    assert sorted(opened) == [(n, learnt, known) for n in "12" for learnt in (False, True)]


@pytest.mark.slow
def test_a_failed_cell_is_listed_at_the_end_and_the_others_are_stored(tmp_path):
    write_study(
        'tasks = "sums.toml"\nmodels = ["knows:many", "knows:40"]\n'
        '[[grid]]\n[[grid]]\nmodels = "knows:40"\nrecipes = "memorise"\nsweep = { more = [-1, 5] }'
    )
    done = cli("study", "study.toml", "--json", **with_toys(tmp_path))
    assert done.returncode == 1
    lines = [json.loads(line) for line in done.stdout.splitlines()]
    assert [next(iter(line)) for line in lines] == ["run", "run", "task", "failed", "failed"]
    assert lines[2]["metrics"]["exact_match"]["difference"] == pytest.approx(5 / 120)
    *_, first, second = done.stderr.splitlines()
    assert first.startswith("harness: Failed: knows:many on sums.toml: ValueError")
    assert second.endswith("on sums.toml more=-1: ValueError: It forgot everything.")
    assert len(harness.list("runs")) == 2


def test_a_task_file_is_found_beside_the_study():
    Path("work").mkdir()
    write_sums(examples=7, folder="work")
    [run] = harness.study(write_study(KNOWS, "work/study.toml")).runs
    assert run.examples == 7


def test_a_grid_overrides_the_common_keys_and_cells_take_only_their_own_settings():
    plan = harness.plan_study(
        write_study(
            f"{KNOWS}settings.model.batch_size = 2\nsweep.shots = [1, 2]\n"
            '[[grid]]\nrecipes = ["none", "memorise"]\nsettings.shots = 3\nsweep.more = [1, 2]\n'
            '[[grid]]\ntasks = "germeval_cues"\nmodels = [" lexicon ", "knows:40"]'
        )
    )
    assert list(map(str, plan.cells)) == [
        "knows:40 on sums.toml model.batch_size=2 shots=3",
        "knows:40 after memorise on sums.toml model.batch_size=2 shots=3 more=1",
        "knows:40 after memorise on sums.toml model.batch_size=2 shots=3 more=2",
        "lexicon on germeval_cues",
        "knows:40 on germeval_cues model.batch_size=2 shots=1",
        "knows:40 on germeval_cues model.batch_size=2 shots=2",
    ]


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        ('model = "x"', "Unknown key 'model'. Did you mean 'models'"),
        ('models = ["knows:1", "leolm7b"]', "Did you mean 'leolm-7b'"),
        ('models = "knows:./absent"', "no file or folder ./absent"),
        ('models = "lexicon"', "lexicon"),
        ("models = []", "models: List should have at least 1 item"),
        ('tasks = "germeval_ful"', "Did you mean 'germeval_full'"),
        ('tasks = "perplexity"\nsettings.data = "absent.txt"', "no file or folder absent.txt"),
        ('split = "dev"', "Unknown split 'dev'"),
        ('limit = "many"', "limit: Input should be a valid integer"),
        ('recipes = "memorize"', "Did you mean 'memorise'"),
        ('recipes = "memorise"\ntasks = "dialogue_fr"', "memorise on dialogue_fr: .* no training"),
        ('recipes = "memorise"\nsweep.more = [1, "x"]', "Option more: .* valid integer"),
        ('adapt_on = "emotion"', "adapt_on needs recipes"),
        ("settings.shot = 1", "Did you mean 'shots'"),
        ("settings.more = 1", "Unknown option 'more'"),
        ("settings.shots = [0, 1]", "Option shots: .* valid integer"),
        ("settings.shots = 1\nsweep.shots = [2]", "shots is in both"),
        ('settings = "shots=1"', "settings is a table"),
        ('sweep.model.batch_size = [1, "all"]', "Option model.batch_size"),
        ('settings.prompt = "{figure}"', "figure"),
        ("shots = 1", "Options belong in settings"),
        ("settings.shots = 11", "only 10 training rows"),
        ('tasks = "healthver"\nsettings.post_writer = "mistrall-7b"', "Did you mean 'mistral-7b'"),
        ('recipes = "rewrite"\nsettings.writer = "gtp2"', "Did you mean 'gpt2'"),
        ('recipes = "mopo"\nsettings.objectives = "exact"', "Did you mean 'exact_match'"),
        ('recipes = "rewrite"\nsweep.system.pick = ["promted"]', "Did you mean 'prompted'"),
        ('recipes = "verbalize"', "no label words"),
        ('recipes = "verbalize"\nadapt_on = "emotion"', "not for sums"),
        ('recipes = "rewrite"\ntasks = "germeval_cues"', "no input text"),
        ('recipes = "memorise"\nsweep.more = 1\n[[grid]]\nsweep.more = 2', "grid 3.* 'more'"),
        ("seeds = [0, 1]\nsettings = { seed = 3, shots = 1 }", "seeds sets seed"),
        ('seeds = [0, 1]\ntasks = "perplexity"', "seeds needs a recipe, or a task with shots"),
        (f"seeds = {list(range(101))}\nsweep.shots = {list(range(100))}", "10,101 cells"),
        ("seeds = [0, 1", "not valid TOML"),
    ],
    ids=lambda text: text[:30],
)
def test_a_mistake_in_the_last_grid_stops_the_first(mistake, message):
    with pytest.raises(UserError, match=f"^study.toml.*{message}"):
        study(f"{KNOWS}[[grid]]\n[[grid]]\n{mistake}")
    assert not Path("results").exists()


def test_the_command_refuses_workers_that_make_no_sense():
    write_study('tasks = "germeval_cues"\nmodels = "lexicon"')
    assert "0 to 256 workers" in refusal("study", "study.toml", "--workers=-1")
    assert "--workers or --ray" in refusal("study", "study.toml", "--workers=2", "--ray=auto")
