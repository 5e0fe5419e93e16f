from hypothesis import given
from hypothesis import strategies as st

from harness.data import word_starts
from harness_tasks.benchmarks.perplexity.windows import cut, preceding, word_counts

texts = st.text(st.sampled_from("ab é\n\xa0語🙂") | st.characters(codec="utf-8"), max_size=60)


@given(texts, st.integers(4, 30), st.integers(0, 30))
def test_windows_hold_every_byte_and_word_once(text, window, context):
    encoded = text.encode()
    spans = list(cut(encoded, window))
    assert "".join(encoded[start:end].decode() for start, end in spans) == text
    assert all(0 < end - start <= window for start, end in spans)
    counts = word_counts([encoded[start:end].decode() for start, end in spans])
    assert sum(counts) == len(list(word_starts(text)))
    assert sum(counts) == len(text.split()) or max(text) > "\u0e00"
    for start, _ in spans:
        before = preceding(encoded, start, context)
        assert len(before) <= context
        assert encoded[:start].decode().endswith(before.decode())


def test_cuts_fall_before_the_space_of_a_word():
    text = b"eins zwei\n\ndrei vier"
    assert [text[start:end] for start, end in cut(text, 10)] == [
        b"eins zwei",
        b"\n\ndrei",
        b" vier",
    ]
    assert preceding(text, 15, 8) == b"\n\ndrei"
