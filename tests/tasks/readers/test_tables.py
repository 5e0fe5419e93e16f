import csv
import io
import json
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from harness import UserError
from harness_tasks.readers import tables

ROWS = [
    {"frage": "Bond, James, oder?", "antwort": "007"},
    {"frage": 'Sagt er "ja";\noder {nein}?', "antwort": "NA"},
    {"frage": "#Größe, in m, l'eau", "antwort": "1,5"},
]


def delimited(rows, delimiter=",", **dialect):
    text = io.StringIO()
    writer = csv.DictWriter(text, list(rows[0]), delimiter=delimiter, **dialect)
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


def read(name, content=None):
    if content is not None:
        Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return [row.values for row in tables.read_table(Path(name), ["frage", "antwort"])]


EXCEL = delimited(ROWS, ";")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", delimited(ROWS, lineterminator="\n")),
        ("a.csv", delimited(ROWS, quoting=csv.QUOTE_ALL)),
        ("a[1].CSV", "\ufeff" + EXCEL.replace("007\r\n", "007\r\n;\r\n\r\n") + ";\r\n"),
        ("a.csv", "Frage und Antwort, 2026;\r\n;\r\n" + EXCEL),
        ("a.csv", "sep=;\r\n" + EXCEL.replace("frage;antwort", " Frage ;ANTWORT")),
        ("a.csv", EXCEL.replace("\r\n", ";;\r\n")),
        ("a.csv", EXCEL.replace("007\r\n", "007\r\nfrage;antwort\r\n")),
        ("a.tsv", delimited(ROWS, "\t")),
        ("a.jsonl", "\n\n".join(map(json.dumps, ROWS))),
    ],
)
def test_every_way_of_saving_gives_the_same_rows(name, content):
    assert read(name, content) == ROWS


cells = st.text(st.sampled_from("ab,;\"'\n #é{}\\0"), max_size=6).map("x{}".format)


@given(
    st.lists(st.fixed_dictionaries({"frage": cells, "antwort": cells}), min_size=1),
    st.sampled_from(",;\t"),
)
def test_whatever_a_spreadsheet_writes_comes_back(rows, delimiter):
    # These can be the same bytes as rows between stray quotes.
    assume(not any("\n" in cell and delimiter in cell for row in rows for cell in row.values()))
    assert read("a.csv", delimited(rows, delimiter)) == rows


STRAY = 'frage,antwort\neins,a\n"zwei,b\ndrei,c\n\nvier,d\nMonitor 27",e\n'


@pytest.mark.parametrize(
    "content",
    [
        STRAY,
        STRAY.replace(",", ";").replace("drei", "drei, vier"),
        STRAY.replace(",", ", "),
        'antwort,id,frage\na,1,eins\nb,2,"zwei\nc,3,27"\nd,4,"vier,\nfünf"',
    ],
)
def test_stray_quotes_that_would_merge_rows_are_refused(content):
    with pytest.raises(UserError, match="row 3: the quote before 'zwei"):
        read("a.csv", content)


@pytest.mark.parametrize("text", ["Hallo, du\nda, oben\nim Haus", "Liebe Eva,\nhallo", "a\n\nb"])
def test_prose_of_several_lines_is_one_value(text):
    rows = [{"frage": text, "antwort": "x"}]
    assert read("a.csv", delimited(rows)) == rows


def test_texts_come_in_nfc():
    for name, content in {
        "a.csv": "frage;antwort\na\u0308\u037e;o\u0308",
        "a.jsonl": r'{"frage": "a\u0308\u037e", "antwort": "o\u0308"}',
    }.items():
        assert read(name, content) == [{"frage": "ä;", "antwort": "ö"}]


@pytest.mark.parametrize("questions", [['"Ja", sagt er', "b"], ['"Ja', "nein"]])
def test_quotes_in_plain_tsv_are_text(questions):
    rows = read("a.tsv", "frage\tantwort\n" + "".join(f"{q}\tx\n" for q in questions))
    assert [row["frage"] for row in rows] == questions


def test_numbers_arrive_as_typed_and_lists_as_lists():
    line = '{"frage": 1.50, "antwort": [1e3, true], "leer": null}'
    assert read("a.jsonl", line) == [{"frage": "1.50", "antwort": ["1e3", "true"], "leer": ""}]
    pq.write_table(pa.table({"Frage": [7], "antwort": [["007", "NA"]]}), "a.parquet")
    assert read("a.parquet") == [{"frage": "7", "antwort": ["007", "NA"]}]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "frage;antwoort\na;b", "Unknown column 'antwort'. Did you mean 'antwoort'"),
        ("a.csv", "frage,antwort\n\na,b\nc,1,5", "row 4 has 3 values, and the header has 2"),
        ("a.csv", "frage,antwort\na", "row 2 has 1 values"),
        ("a.csv", 'frage,antwort\na,b\n"c,d\ne,f', "row 3: a quote does not close"),
        ("a.csv", "frage,antwort,Frage\na,b,c", "column 'frage' twice"),
        ("a.csv", "frage,antwort\n,\n", "has no rows"),
        ("a.csv", "Umfrage, Mai\nfragen;antworten", "Did you mean 'fragen'"),
        ("a.tsv", 'frage\tantwort\n"Ja\tx\nnein"\ty', "may be text, or may open a value"),
        ("a.csv", "", "has no header"),
        ("a.csv", EXCEL.encode("cp1252"), "not UTF-8"),
        ("a.csv", EXCEL.encode("utf-16-le"), "UTF-8"),
        ("a.xlsx", b"PK", "save it as CSV UTF-8"),
        ("a.parquet", b"not Parquet", "Cannot read a.parquet"),
        ("a.jsonl", '{"frage": 1, "antwort": 1}\n{"frage": 2}', "line 2: Unknown column 'antwort'"),
        ("a.csv", "frage,antwort\n" + "a,b\n" * 11, "more than the limit of 10 rows"),
    ],
)
def test_a_fault_is_named(monkeypatch, name, content, message):
    monkeypatch.setattr(tables, "MAX_ROWS", 10)
    with pytest.raises(UserError, match=message):
        read(name, content)


@pytest.mark.parametrize("delimiter", ";\t")
def test_a_comma_in_the_header_is_not_the_separator(delimiter):
    rows = [row | {"name, vorname": "Ott, Eva"} for row in ROWS]
    assert read("a.csv", delimited(rows, delimiter)) == rows


def test_a_row_that_only_resembles_the_header_is_kept():
    assert read("a.csv", "Frage;Antwort\nfrage;antwort") == [
        {"frage": "frage", "antwort": "antwort"}
    ]


def test_parquet_values_are_text_as_they_were_typed():
    columns = {"frage": ["schön".encode()] * 2, "antwort": [7.0, float("nan")]}
    pq.write_table(pa.table(columns | {"x": pa.array([0.1, None], pa.float32())}), "a.parquet")
    assert [list(row.values()) for row in read("a.parquet")] == [
        ["schön", "7", "0.1"],
        ["schön", "", ""],
    ]
    pq.write_table(pa.table(columns | {"Frage": ["a", "b"]}), "a.parquet")
    with pytest.raises(UserError, match="column 'frage' twice"):
        read("a.parquet")
