"""Delimited text. Every test runs on both the reader of small files and that of large ones."""

import csv
import gzip
import io
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from predlearn_cli.base.errors import UserError
from predlearn_cli.data.cells import Reading
from predlearn_cli.data.columns.labels import labels_of
from predlearn_cli.data.formats.reader import read_table


@pytest.fixture(params=["small", "large"])
def read(request, tmp_path, monkeypatch):
    if request.param == "large":
        monkeypatch.setattr("predlearn_cli.data.formats.delimited.LARGE_BYTES", 0)
        monkeypatch.setattr("predlearn_cli.data.formats.delimited.PIECE", 900)

    def read(content, **overrides):
        path = Path(tmp_path / "t.csv")
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return {column.name: values(column) for column in read_table(str(path), Reading(**overrides)).columns}

    return read


def values(column):
    if column.kind in ("number", "date", "empty"):
        return [None if np.isnan(each) else each for each in (column.days if column.kind == "date" else column.numbers)]
    labels = labels_of(column)
    return [None if np.isnan(code) else labels.levels[int(code)] for code in labels.codes]


@given(st.data())
def test_a_table_in_any_dialect_reads_back(read, source):
    pick = lambda *choices: source.draw(st.sampled_from(choices))  # noqa: E731
    stream, rows = np.random.default_rng(source.draw(st.integers(0, 999))), pick(6, 30, 260)
    table = {
        "dose (mg)": [None, *(stream.integers(-9999, 9999, rows - 1) / 100).tolist()][::-1],
        "région": ["Süd", *stream.choice(["Nord", "Süd", "None", 'a "b", c; d'], rows - 1).tolist()],
        "cost": (stream.integers(10**5, 10**9, rows) / 100).tolist(),
        "y": stream.integers(0, 50, rows).tolist(),
    }
    separator, gap = pick(",", ";", "\t", "|"), pick("", "?", "NA")
    decimal, thousands = pick((".", ""), (".", ","), (",", ""), (",", "."), (",", "\xa0"))

    def cell(value):
        if isinstance(value, float):
            return f"{value:_.2f}".replace(".", decimal).replace("_", thousands)
        return gap if value is None else value

    text, tail = io.StringIO(), pick([], [""])
    writer = csv.writer(
        text,
        delimiter=separator,
        quoting=pick(csv.QUOTE_MINIMAL, csv.QUOTE_ALL),
        lineterminator=pick("\n", "\r\n", "\r"),
    )
    writer.writerows(pick([], [["Trial 7 results"], []], [["Exported by", "lab"], ["", "", "", ""]]))
    writer.writerow([*table, *pick([], tail)])
    for row in zip(*table.values(), strict=True):
        writer.writerow([*map(cell, row), *tail])
    writer.writerows(pick([], [[]], [["", "", "", ""]]))
    content = text.getvalue().encode(pick("utf-8", "utf-8-sig", "utf-16", "cp1252"))
    assert read(pick(content, gzip.compress(content))) == table


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1,a\n2,b\n3,a\n", {"1": [1, 2, 3], "2": ["a", "b", "a"]}),
        ('x   y\tname\n1.5 2\t"a b"\n  3.  4 c\n', {"x": [1.5, 3], "y": [2, 4], "name": ["a b", "c"]}),
        ("x y\n1,5 2\n2,5 3\n", {"x": [1.5, 2.5], "y": [2, 3]}),
        ('"x" "y"\n"1" 5 6\n"2" 7 8\n', {"unnamed 1": [1, 2], "x": [5, 7], "y": [6, 8]}),
        (",x\n0,5\n1,7\n", {"unnamed 1": [0, 1], "x": [5, 7]}),
        ("x,,y\n1,,2\n\n3,,4\n", {"x": [1, 3], "y": [2, 4]}),
        ("x, y\n1, a\n2, b\n", {"x": [1, 2], "y": ["a", "b"]}),
        ("sep=;\nx;y\n1;2\n", {"x": [1], "y": [2]}),
        ("x\n1.5\n2.5\n", {"x": [1.5, 2.5]}),
        ("name\nNew York\nOslo\nOslo\n", {"name": ["New York", "Oslo", "Oslo"]}),
        ("1,5;2,5\n3,5;4,5\n", {"1": [1.5, 3.5], "2": [2.5, 4.5]}),
        ("x;y\n1.234;0,5\n2.500;1\n", {"x": [1234, 2500], "y": [0.5, 1]}),
        ("x;y\n1.234;0.5\n2.500;1\n", {"x": [1.234, 2.5], "y": [0.5, 1]}),
        ('x,y\n"1,234",1\n"2,500",2\n', {"x": [1234, 2500], "y": [1, 2]}),
        ("x,y\n₹10,CHF 2.50\n(₹3),CHF 4\n", {"x": [10, -3], "y": [2.5, 4]}),
        ("x,y\n(0.75),1\n(2),1\n", {"x": [-0.75, -2], "y": [1, 1]}),
        ("r,y\ngood,1\npoor,2\naverage,9\n", {"r": ["good", "poor", "average"], "y": [1, 2, 9]}),
        ("r,y\nHeat,1\nTotal Recall,2\nUp,9\n", {"r": ["Heat", "Total Recall", "Up"], "y": [1, 2, 9]}),
        ("c,y\nhip,1\nhip,1\ntotal knee,2\ntotal knee,1\n", {"c": ["hip"] * 2 + ["total knee"] * 2, "y": [1, 1, 2, 1]}),
        ("# a y\n1 2\n3 4\n", {"a": [1, 3], "y": [2, 4]}),
        ("?,red\nbig,red\n", {"1": [None, "big"], "2": ["red", "red"]}),
        ("d,y\n1970-1-2,1\n1970-01-03 6:00,2\n", {"d": [1, 2.25], "y": [1, 2]}),
        ("x,y\n$5.50,12%\n-$3,−4%\n", {"x": [5.5, -3], "y": [0.12, -0.04]}),
        ("c,y\nYes,1\n yes ,2\nYes.,3\nYes,4\nno,5\n", {"c": ["Yes"] * 4 + ["no"], "y": [1, 2, 3, 4, 5]}),
        ('c,y\n"two\nlines",1\nb,2\n', {"c": ["two lines", "b"], "y": [1, 2]}),
        ("d,y\n13/01/1970,1\n02/01/1970,2\n", {"d": [12, 1], "y": [1, 2]}),
        (
            'd,y\n1/13/1970,1\n"Jan 2, 1970",2\n1970-01-01T12:00Z,3\n3 Jan 1970,4\n',
            {"d": [12, 1, 0.5, 2], "y": [1, 2, 3, 4]},
        ),
    ],
)
def test_spellings(read, text, expected):
    assert read(text) == expected


MANY = "".join(f"{i},{i % 7}\n" for i in range(300))


@pytest.mark.parametrize(
    ("text", "named"),
    [
        (f"x,y\n{MANY}1,2,3\n4,5\n", "line 302.*3 cells where the table has 2.*skip"),
        (f"x,y\n{MANY}1\n4,5\n", "line 302.*1 cell where the table has 2"),
        (f"x,y\n{MANY}1,a\rb\n4,5\n", "line 303.*1 cell.*carriage returns"),
        ("x,y,z,\n1,2,3,\n1,5,2,3,\n4,5,6,\n7,8,9,\n", "line 3"),
        ("x,y,z,\n1,2,3,\n1,2,\n4,5,6,\n", "line 3"),
        (f"x,y\n{MANY}\n4l,2\n4,5\n", "line 303.*'4l' in column 'x'"),
        (f"x,y\n{MANY}inf,2\n4,5\n", "line 302.*'inf'"),
        (f"x,y\n{MANY}x,y\n4,5\n", "line 302"),
        ("x,y\nkg,cm\n1,2\n3,4\n", r"line 2.*skip: \[2\]"),
        ("c,y\na,1\nb,2\nTotal,3\n", r"line 4.*skip: \[4\]"),
        ("x,y\n1,1\n2,1\n3,1\n4,1\n5,1\n15,5\n", "line 7.*totals"),
        ("x,y\n1,1\n2,1\n3,1\n4,1\n5,1\n,5\n", "line 7.*totals"),
        ("c,x,y\na,1,2\nb,2,5\nTotal,3,7\nSource: lab,,\n", "line 4.*totals"),
        ("c,x,y\nTotal,3,7\na,1,2\nb,2,5\n", "line 2.*totals"),
        ("c,x,y\na,1,2\nb,2,5\nMean,1.5,3.5\nSD,0.7,2.1\n", "line 4.*totals"),
        ("c,x\na,1\nb,2\nSubtotal,3\nd,4\ne,4\nSubtotal,8\nf,1\n", r"line 4.*totals.*skip: \[4, 7\]"),
        ("c,y\n" + "a,b\n" * 300 + "c,y\na,b\n", "line 302.*header appears again"),
        ("x,y\n1,1,5\n2,2,5\n3,4,25\n", "decimal comma"),
        ("x;y\n" + MANY.replace(",", ";") + "1.301;2\n", "line 302.*'1.301'.*decimal"),
        ("x,y\n" + "".join(f"{i} °C,1\n" for i in range(20)) + "70 °F,1\n", "line 22.*'70 °F'"),
        ("x,y\n*,1\n1,1\n2,1\n", r'missing: \["", "\?", .*"\*"\]'),
        ("price,y,price \n1,2,3\n", "'price'.*column 1 and column 3"),
        ("x;y\n1,234;1\n2,500;2\n", "line 2.*'1,234'.*decimal"),
        ("x\n1,5\n2,5\n", "decimal comma"),
        ("x,y\n1%,1\n2%,1\n0.3,1\n", "line 4.*same unit"),
        ("x,y\n" + "-,1\n" * 20 + "1,1\n2,1\n3,1\n4,1\n", "'-'.*missing"),
        ("d,y\n01/02/2024,1\n03/04/2024,2\n", "day or the month.*date_format"),
        ("g,y\nAA,1\nAa,2\naa,3\n", "match_case"),
        ("0,1,2\n0.5,1.5,2\n", "header"),
        ('x,c,y\n1,"a,2\n2,b,3\n3,c,4\n', "line 2.*quote"),
        ("x,y\n", "no rows"),
        ("\n\n", "empty"),
    ],
)
def test_a_broken_or_ambiguous_file_is_refused_at_its_place(read, text, named):
    with pytest.raises(UserError, match=named):
        read(text)


@pytest.mark.parametrize(
    ("text", "overrides", "expected"),
    [
        ("x,y\nkg,cm\n1,2\n3,4\nTotal,6\n", {"skip": [2, 5]}, {"x": [1, 3], "y": [2, 4]}),
        ("a,b\nc,d\nx,y\n1,2\n", {"skip": 2}, {"x": [1], "y": [2]}),
        ("x;y\n1,234;1\n", {"decimal": ","}, {"x": [1.234], "y": [1]}),
        ("x\n1,5\n2,5\n", {"decimal": ","}, {"x": [1.5, 2.5]}),
        ("x,c\n-999.0,NA\n1,b\n", {"missing": ["-999"]}, {"x": [None, 1], "c": ["NA", "b"]}),
        ("a,b\nc,d\n", {"header": False}, {"1": ["a", "c"], "2": ["b", "d"]}),
        ("2019,2020\n1,2\n", {"header": True}, {"2019": [1], "2020": [2]}),
        ("2019,2020\n1,2\n", {"expected": ["2020"]}, {"2019": [1], "2020": [2]}),
        ("1,2\n3,4\n", {"expected": ["2"]}, {"1": [1, 3], "2": [2, 4]}),
        ("d,y\n01/02/1970,1\n", {"date_format": "%d/%m/%Y"}, {"d": [31], "y": [1]}),
        ("g,y\nAA,1\nAa,2\naa,3\n", {"match_case": True}, {"g": ["AA", "Aa", "aa"], "y": [1, 2, 3]}),
        ("c,y\nмир,1\n".encode("cp1251"), {"encoding": "cp1251"}, {"c": ["мир"], "y": [1]}),
    ],
)
def test_overrides_settle_it(read, text, overrides, expected):
    assert read(text, **overrides) == expected


@pytest.mark.parametrize("separator", [";", "\t"])
def test_a_decimal_comma_far_into_the_file_makes_points_thousands_marks(read, separator):
    found = read(f"x,y\n{MANY}".replace(",", separator) + f"1.301{separator}1,5\n2.000{separator}2\n")
    assert found["x"][-2:] == [1301, 2000] and found["y"][-2] == 1.5


def test_an_accent_far_into_the_file(read, monkeypatch):
    monkeypatch.setattr("predlearn_cli.data.formats.source.CHUNK", 512)
    assert read(("c,y\n" + "Nord,1\n" * 500 + "Süd,2\n").encode("cp1252"))["c"][-1] == "Süd"


def test_the_size_limit_counts_what_a_compressed_file_holds(read, monkeypatch):
    monkeypatch.setattr("predlearn_cli.data.formats.source.MAX_BYTES", 10_000)
    with pytest.raises(UserError, match="over the limit"):
        read(gzip.compress(b"1,2\n" * 10_000))
