import csv
import io
import shutil
import subprocess
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

import harness
from harness import UserError
from harness_leaderboard.tables import export
from harness_leaderboard.tables.formats import Table, as_csv, as_latex, as_markdown
from support import cli, missing
from support.board import HOSTILE, write_task

TEXTS = st.text(
    st.one_of(st.sampled_from("=+-@;\t\n \"'\\|_*[]()!<>&$`~a:"), st.characters(codec="utf-8"))
)


def rows_of(content, **how):
    return list(csv.reader(io.StringIO(content.decode("utf-8-sig"), newline=""), **how))


@given(TEXTS)
def test_no_text_is_a_formula_in_a_csv_whatever_the_separator(text):
    content = as_csv(Table(["name", "text", "value"], [["x", text, -0.5]]))
    assert rows_of(content)[1][1].replace("'", "") == text.replace("'", "")
    assert rows_of(content)[1][2] == "-0.5"
    for separator in ",;\t":
        cells = [
            cell for row in rows_of(as_csv(Table([text], [])), delimiter=separator) for cell in row
        ]
        assert not any(cell.lstrip(" ").startswith(tuple("=+-@")) for cell in cells)


@given(st.one_of(st.just(HOSTILE), TEXTS.filter(lambda text: text.strip() and "\0" not in text)))
def test_markdown_shows_a_text_as_typed(text):
    markdown = as_markdown(Table(["a", "b"], [[text, 1]])).decode()
    tokens = MarkdownIt().enable(["table", "strikethrough"]).parse(markdown)
    _, _, cell, number = (token.children for token in tokens if token.type == "inline")
    assert [(part.type, part.content) for part in cell] == [("text", " ".join(text.split()))]
    assert number[0].content == "1"


def test_latex_compiles_whatever_the_text():
    if not shutil.which("pdflatex"):
        missing("Install pdflatex. Debian has it in texlive-latex-base.")
    characters = "".join(map(chr, range(0x250))) + "–—’“”…🙂\u202e"
    texts = [HOSTILE, "[a]", "*", r"\input{x}", "^^5c", *(characters[at::40] for at in range(40))]
    latex = as_latex(Table(["a_b", "%"], [[text, -1.5] for text in texts])).decode("ascii")
    Path("t.tex").write_text(rf"\documentclass{{article}}\begin{{document}}{latex}\end{{document}}")
    command = [
        "pdflatex",
        "-halt-on-error",
        "-interaction=nonstopmode",
        "-output-format=dvi",
        "t.tex",
    ]
    done = subprocess.run(command, capture_output=True, errors="replace")
    assert done.returncode == 0, done.stdout[-1000:]
    assert r"\$x\$ {*}\'{e}{*} (U+4E2D) & $-$1.5000" in latex


@pytest.mark.slow
def test_each_table_is_exported(toys):
    sweep = [{}, {"shots": 4}]
    list(harness.run_all([write_task()], ["mono", "multi"], settings=sweep))
    assert cli("export", "ranking", "r.CSV", "--set", "focus=monolingual").returncode == 0
    assert [row[:3] for row in rows_of(Path("r.CSV").read_bytes())] == [
        ["rank", "model", "exact_match"],
        ["1", "mono shots=4", str(28 / 30)],
        ["2", "mono shots=0", str(20 / 30)],
    ]
    export.pairs(Path("p.md"), {"language": "de"})
    assert Path("p.md").read_text().count("| 0.5000 |") == 2
    export.helped(Path("h.tex"), {"change": "shots", "benchmark": "t"})
    assert Path("h.tex").read_text().count("shots: 4 against 0") == 2
    export.published(Path("published.csv"), {"task": "healthver"})
    assert len(rows_of(Path("published.csv").read_bytes())) == 5


@pytest.mark.slow
@pytest.mark.parametrize(
    ("table", "file", "settings", "expected"),
    [
        ("ranking", "r.xlsx", {}, "must end in .csv, .md or .tex"),
        ("ranking", "t.csv", {"benchmark": "t"}, "already exists"),
        ("ranking", "r.csv", {}, "Choose with --set benchmark="),
        ("ranking", "r.csv", {"bench": "t"}, "mean 'benchmark'"),
        ("ranking", "r.csv", {"benchmark": "t", "score": "exact"}, "mean 'exact_match'"),
        ("pairs", "r.csv", {}, "has no rows"),
        ("rated", "r.csv", {}, "no ratings"),
    ],
)
def test_a_mistake_is_named(toys, table, file, settings, expected):
    harness.run(write_task(), "mono")
    harness.run("shout", "upper:a")
    with pytest.raises(UserError, match=expected):
        getattr(export, table)(Path(file), settings)
