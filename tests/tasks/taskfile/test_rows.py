"""Which rows become examples, and which of them an id in a file of predictions means."""

import json
import unicodedata
from pathlib import Path

import pytest

import harness
from harness import UserError


def write_task(rows, prompt="{text}"):
    Path("test.csv").write_text("id,title,text,answer\n" + "\n".join(rows), "utf-8")
    Path("task.toml").write_text(f'data = "test.csv"\nprompt = "{prompt}"\ntarget = "answer"')


def score(outputs):
    """The keys are ids as JSON."""
    lines = (f'{{"id": {id}, "output": {json.dumps(text)}}}' for id, text in outputs.items())
    Path("outputs.jsonl").write_text("\n".join(lines), "utf-8")
    return harness.score("task.toml", "outputs.jsonl", name="mine")


def test_ids_and_answers_are_the_same_in_nfd_and_as_a_spreadsheets_numbers():
    nfd = unicodedata.normalize("NFD", "ä1")
    write_task([f"{nfd},,a,x", "ö2,,b,y", "3.0,,c,1.0", "4,,d,2", "1.1,,e,v", "1.10,,f,w"])
    outputs = {'"ä1"': "x", '"o\u03082"': "y", "3": "1", "4.0": "2.0", "1.1": "v", "1.10": "w"}
    assert score(outputs).metrics["exact_match"].value == 1


def test_ids_that_differ_in_more_than_that_stay_apart():
    write_task(["1,,a,x", "1.0,,b,y", "007,,c,z"])
    assert score({"1": "x", "1.0": "y", '"007"': "z"}).metrics["exact_match"].value == 1
    for id in ("7", "1.00"):
        with pytest.raises(UserError, match=f"has no id '{id}'"):
            score({id: "z"})


def test_blank_rows_are_not_prompted_and_are_counted_and_named(toys, caplog):
    rows = ["a,T,eins,EINS", "b,, ,X", "c,,\u200b,", "d,,zwei,ZWEI"]
    write_task(rows)
    run = harness.run("task.toml", "upper:x")
    assert (run.examples, run.counts["blank_rows"], run.ranked) == (2, 2, True)
    assert run.metrics["exact_match"].value == 1
    assert "Their ids: b, c" in caplog.text
    assert score({'"a"': "EINS", '"b"': "X", '"d"': "ZWEI"}).examples == 2

    write_task(rows, "{title} {text}")
    assert harness.run("task.toml", "upper:x").counts["partly_blank_rows"] == 1
    write_task(rows[1:3])
    with pytest.raises(UserError, match="every row is blank in text"):
        harness.run("task.toml", "upper:x")
