from hypothesis import given
from hypothesis import strategies as st

from harness import Example, Point
from harness.tasks import hold_out
from harness_plugins.recipes.training.checkpoints import CheckpointLog, checkpoint_in
from harness_plugins.recipes.training.options import TrainingOptions
from harness_plugins.recipes.training.plan import TrainingPlan, micro_batches


@given(
    st.lists(st.integers(1, 300), min_size=1, max_size=40),
    st.integers(1, 600),
    st.integers(1, 4),
    st.integers(1, 6),
)
def test_passes_hold_each_steps_rows_within_the_limit(lengths, limit, processes, each):
    options = TrainingOptions(steps=5, batch_size=processes * each)
    batches = TrainingPlan.shuffled("", ["x" * length for length in lengths], [], options).batches
    steps = micro_batches(batches, lengths, limit, 4, processes)
    [count] = set(map(len, steps))
    assert count % processes == 0
    for batch, passes in zip(batches, steps, strict=True):
        assert sorted(index for rows in passes for index in rows) == sorted(batch)
        for rows in passes:
            assert len(rows) == 1 or 0 < len(rows) * max(lengths[i] for i in rows) <= limit


def test_rows_of_like_length_share_a_pass():
    lengths = [9, 90, 10, 40, 88, 41]
    assert micro_batches([list(range(6))], lengths, 999, 3, 1) == [[[1, 4], [5, 3], [2, 0]]]


def test_every_row_comes_once_before_any_comes_again():
    plan = TrainingPlan.shuffled("", ["x"] * 12, [], TrainingOptions(steps=3, batch_size=4))
    assert sorted(index for batch in plan.batches for index in batch) == list(range(12))


@given(st.lists(st.integers(0, 9), min_size=1, max_size=60), st.floats(0, 0.5), st.integers(0, 9))
def test_whole_groups_are_held_out_and_at_most_half(groups, share, seed):
    examples = [Example(str(id), "", "", str(group)) for id, group in enumerate(groups)]
    trained, held = hold_out(examples, share, seed)
    assert not {e.group for e in trained} & {e.group for e in held}
    assert len(held) <= len(trained) == len(examples) - len(held)


def test_an_earlier_checkpoint_must_be_clearly_better():
    def kept(*scores):
        points = [Point(step=1 + at, held_out_score=score) for at, score in enumerate(scores)]
        return CheckpointLog(points=points).curve.kept

    assert (kept(0.5, 0.81, 0.8), kept(0.5, 0.85, 0.8)) == (3, 2)


def test_the_best_checkpoint_and_the_last_are_kept(tmp_path):
    log = CheckpointLog()
    for step, loss in enumerate([0.1, 0.9, 0.5, 0.505, 0.7]):
        checkpoint_in(tmp_path, step).mkdir()
        log.points.append(Point(step=step, held_out_loss=loss))
        log.write(tmp_path)
    assert CheckpointLog.read(tmp_path).curve.kept == 2
    assert sorted(path.name[-1] for path in tmp_path.glob("checkpoint-*")) == ["2", "4"]
