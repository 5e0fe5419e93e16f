import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness_tasks.taskfile.labels import label_in

LABELS = {"top": "sehr gut", "pos": "gut", "neg": "mäßig", "c": "C++"}


@pytest.mark.parametrize(
    ("text", "label"),
    [
        ("**Gut**.", "pos"),
        ("Sehr\ngut", "top"),
        ("Die Stimmung ist MA\u0308SSIG.", "neg"),
        ("gut, und nicht mäßig", "pos"),
        ("Entweder gut oder mäßig", ""),
        ("ungut", ""),
        ("c++", "c"),
        ("NEG.", "neg"),
        ("", ""),
    ],
)
def test_the_label_in_a_generated_text(text, label):
    assert label_in(text, LABELS) == label


@given(st.sampled_from(list(LABELS)), st.text())
def test_a_text_that_starts_with_a_label_has_it(label, rest):
    assert label_in(f"{LABELS[label]}. {rest}", LABELS) == label
