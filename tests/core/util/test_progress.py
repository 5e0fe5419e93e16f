import time

from harness.util import progress_bars


def test_a_log_gets_lines_with_the_time_left(capsys, monkeypatch):
    monkeypatch.setattr(progress_bars, "LOG_EVERY_SECONDS", 0)
    with progress_bars.progress("[model] cues", 4) as advance:
        time.sleep(0.01)
        advance(1)
    captured = capsys.readouterr()
    assert captured.out == ""
    assert captured.err.startswith("[model] cues: 1/4, 0:")
    assert captured.err.strip().endswith("left")
