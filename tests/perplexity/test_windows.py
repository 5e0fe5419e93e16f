from hypothesis import given
from hypothesis import strategies as st

from harness_tasks.perplexity.windows import cut, preceding, words_starting

texts = st.text(st.sampled_from("ab é\n\xa0語🙂") | st.characters(codec="utf-8"), max_size=60)


@given(texts, st.integers(4, 30), st.integers(0, 30))
def test_windows_hold_every_byte_and_word_once(text, window, context):
    encoded = text.encode()
    spans = list(cut(encoded, window))
    assert "".join(encoded[start:end].decode() for start, end in spans) == text
    assert all(0 < end - start <= window for start, end in spans)
    assert sum(words_starting(encoded, *span) for span in spans) == len(text.split())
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
