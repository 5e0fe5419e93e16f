"""What a newcomer reads: the headline and the verdict first, and the rest behind --details."""

import re
from datetime import datetime

from support import cli
from support.task_files import write_task

SAMPLE = ["--task", "germeval_full", "--split", "sample"]
ROWS = [(number, f"a{number}") for number in range(40)]


def lines_of(*arguments):
    return [line.strip() for line in cli(*arguments).stdout.splitlines() if line.strip()]


def test_a_run_leads_with_its_headline_and_ends_with_the_verdict(toys):
    lines = lines_of("run", *SAMPLE, "--model", "always:x", "--model", "lexicon")
    assert re.fullmatch(
        r"joint_f1 0.0000 \(95% interval .*\) on 31 examples in 6 groups.", lines[1]
    )
    assert lines[-4].startswith("lexicon is better than always:x in joint_f1, by 0.1439.")
    assert "--details shows 16 more scores." in lines
    assert not any("cue_f1" in line for line in lines)

    short, long = (
        lines_of("compare", "lexicon", "always:x", *more) for more in ([], ["--details"])
    )
    assert short[0] == long[0] == lines[-4]
    assert [sum("_f1 " in line for line in some) for some in (short, long)] == [1, 11]


def test_groups_are_not_named_where_the_user_named_none(toys):
    task = write_task(ROWS)
    text = cli("run", "--task", task, "--model", "knows:20", "--model", "knows:21").stdout
    assert "on 40 examples." in text
    assert "group" not in text


def test_runs_are_listed_with_dates_and_the_part_of_a_prompt_that_differs(toys):
    task, opening = write_task(ROWS), "Read the following with the greatest care. " * 5
    for ending in ("Answer now", "Take your time"):
        cli(
            "run", "--task", task, "--model", "upper:a", f"--set=prompt={opening}{ending}: {{text}}"
        )
    [first, second] = lines_of("list", "runs")[2:]
    assert f"{datetime.now():%Y-%m}" in first
    assert ("Answer now" in first, "Take your time" in second) == (True, True)
    assert "Read the following" not in first
