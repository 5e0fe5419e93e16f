from itertools import permutations

import pytest
from hypothesis import given
from hypothesis import strategies as st

import harness
from harness import Example
from harness_tasks.benchmarks.germeval.annotations import Position, Sentence
from harness_tasks.benchmarks.germeval.data import SAMPLE
from harness_tasks.benchmarks.germeval.scorer import AttributionMetric, match

KNOWN = {
    "germeval_dev_bert_large": {
        "cue_precision": 0.888489,
        "cue_recall": 0.891697,
        "cue_f1": 0.890090,
        "role_precision": 0.830281,
        "role_recall": 0.728246,
        "role_f1": 0.775924,
        "joint_precision": 0.838727,
        "joint_recall": 0.749359,
        "joint_f1": 0.791528,
        "mean_f1": 0.833007,
    },
    "germeval_dev_spoiled": {
        "cue_recall": round(447 / 554, 6),
        "role_recall": round(2645 / 3735, 6),
        "cue_f1": 0.823204,
        "role_f1": 0.788493,
        "joint_f1": 0.793329,
    },
}


@pytest.mark.slow
def test_known_predictions_get_their_known_scores_and_a_verdict(cases):
    for name, expected in KNOWN.items():
        run = harness.score("germeval_full", cases / name, name)
        assert {metric: round(run.metrics[metric].value, 6) for metric in expected} == expected
        assert (run.examples, run.groups, run.ranked) == (927, 18, True)
    found = harness.compare(*KNOWN).metrics
    assert (found["cue_f1"].verdict, found["joint_f1"].verdict) == ("better", "undecided")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("task", "split", "expected"),
    [
        ("germeval_full", None, 0.8127),
        ("germeval_cues", "dev", 0.8127),
        ("germeval_cues", None, 0.8315),
    ],
)
def test_the_lexicon_baseline(data, task, split, expected):
    assert round(harness.run(task, "lexicon", split=split).metrics["cue_f1"].value, 4) == expected


def test_the_lexicon_does_not_learn_from_the_speech_that_it_is_judging():
    run = harness.run(
        "germeval_cues", "lexicon", split="sample", settings={"train_data": SAMPLE / "speeches"}
    )
    # No cue of the sample's first speech is a cue in one of the others.
    assert not any(result.output for result in harness.show(run) if result.group == "buechereien")


def spans(**tokens):
    return {label: frozenset(Position(0, t) for t in indices) for label, indices in tokens.items()}


def tallies(gold, predicted):
    examples = [Example(str(n), Sentence("s", n, {}), g, "s") for n, g in enumerate(gold)]
    return AttributionMetric(harness.Options()).tally(
        examples, list(map(harness.Prediction, predicted))
    )


def test_roles_count_only_under_a_matched_cue_and_the_same_name():
    gold = [spans(Cue=[0], Source=[1], Message=[2, 3]), spans(Cue=[5], Source=[6])]
    predicted = [spans(Cue=[0, 4], Topic=[1], Message=[3]), spans(Cue=[7], Source=[6])]
    [tally] = tallies([gold], [predicted])
    shared = {name: count for name, count in tally.items() if "shared" in name}
    assert shared == {"cue_shared": 1, "message_shared": 1}
    assert (tally["cue_predicted"], tally["source_predicted"], tally["source_gold"]) == (3, 1, 2)


def test_a_cue_that_starts_in_the_sentence_before_is_still_matched():
    wanted = {"Cue": frozenset({Position(1, 0)})}
    found = {"Cue": frozenset({Position(0, 9), Position(1, 0)})}
    assert [t["cue_shared"] for t in tallies([[], [wanted]], [[found], []])] == [0, 1]


some_tokens = st.sets(st.integers(0, 4), min_size=1, max_size=3)
annotations = st.lists(st.builds(spans, Cue=some_tokens, Message=some_tokens), max_size=4)


@given(annotations, annotations)
def test_the_matching_is_the_best_of_all(gold, predicted):
    def worth(pairs):
        pairs = [(gold[g], predicted[p]) for g, p in pairs]
        pairs = [(g, p) for g, p in pairs if g["Cue"] & p["Cue"]]
        cue, role = (sum(len(g[x] & p[x]) for g, p in pairs) for x in ("Cue", "Message"))
        return cue + role, cue

    everything = [
        [(g, p) for g, p in enumerate(order) if g < len(gold) and p < len(predicted)]
        for order in permutations(range(4))
    ]
    assert worth(match(gold, predicted)) == max(map(worth, everything))


@given(annotations, annotations)
def test_the_order_of_annotations_does_not_matter(gold, predicted):
    assert tallies([gold], [predicted]) == tallies([gold[::-1]], [predicted[::-1]])
