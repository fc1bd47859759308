"""Reading text in blocks gives what reading it cell by cell gives, whatever is in it."""

import csv
import subprocess
import sys

import numpy as np
import pytest

from predlearn_cli.base.errors import UserError
from predlearn_cli.data.cells import Reading
from predlearn_cli.data.columns.labels import labels_of
from predlearn_cli.data.formats import delimited
from predlearn_cli.data.formats.dialect import split
from predlearn_cli.data.formats.layout import filled_rows, read_sheet
from predlearn_cli.data.formats.reader import read_table
from predlearn_cli.data.table import Table
from predlearn_cli.runtime.threads import cores

ODD_CELLS = [
    *[
        "",
        "NA",
        "?",
        "nan",
        "inf",
        "-",
        ".",
        "+",
        "e",
        "1e",
        "e5",
        "1e5",
        "1E-3",
        "1e999",
        "1-2",
        "1.2.3",
        "--1",
        "1_0",
    ],
    *["007", "-07", "00.5", "+3", ".5", "5.", "-0", "1.234", "-12.345", "0.123", "1,234", "1,5", "1.234,5", "0x1F"],
    *["12345678901234567", "0.000000000000000000001234567890123456789", " 7 ", "\xa07", "7%", "−7", "٧", "2024-01-31"],
    *['"7"', '"7" ', ' "a,b"', '"a;b"', '"a""b"', '"a\nb"', '"a\n\n1"', '"a', 'a"', '"a"b', '""', "é", "-999", "\t"],
]
COLUMNS = [
    lambda stream: str(stream.integers(-50, 50)),
    lambda stream: f"{stream.normal():.2f}",
    lambda stream: f"{stream.uniform(1, 900):.3f}",
    lambda stream: repr(float(stream.normal() * 1e-5)),
    lambda stream: ("red", "dark blue", '"green"', '"""off""white"')[stream.integers(4)],
]


def messy_file(stream):
    """Text, with a few faults below its head; and how it is to be read."""

    def pick(*choices):
        return choices[stream.integers(len(choices))]

    separator = pick(",", ",", ";", "\t", " ")
    mark = "." if separator == "," else pick(".", ",")
    columns = [pick(*COLUMNS) for _ in range(pick(2, 3, 4))]
    header = ["a", "b", "c", "d"][: len(columns)]
    rows = [[cell(stream).replace(".", mark) for cell in columns] for _ in range(240)]
    if separator == " ":
        rows = [[cell.replace("dark blue", '"dark blue"') for cell in cells] for cells in rows]
    for _ in range(pick(0, 1, 1, 2, 3)):
        rows[stream.integers(200, 240)][stream.integers(len(columns))] = pick(*ODD_CELLS)
    if stream.random() < 0.3:
        odd_row = pick([], [""] * len(columns), ["\xa0"] * len(columns), header, rows[0][1:], [*rows[0], "1"], ["```"])
        rows.insert(stream.integers(200, 240), odd_row)
    header_end, row_end = (pick("", "", "", separator) for _ in range(2))
    lines = [separator.join(header) + header_end, *(separator.join(cells) + row_end for cells in rows)]
    text = "\n".join(lines) + pick("\n", "")
    overrides = pick({}, {}, {}, {"skip": [215]}, {"missing": ["-"]}, {"missing": {"a": ["-999", "."]}})
    overrides |= pick({}, {}, {"decimal": mark}, {"usual_decimal": pick(".", ",")})
    return text, Reading(separator=separator, **overrides)


def cell_by_cell(path, reading):
    with path.open(encoding="utf-8") as file:
        rows, _ = split(list(file), [], reading.separator, path.name)
    return Table.of(
        path.name, read_sheet(path.name, filled_rows(rows, reading), reading, reading.separator), reading, {}
    )


def outcome(read, *arguments):
    try:
        table = read(*arguments)
    except UserError as error:
        return str(error)
    return table.context.lines.tolist(), table.context.decimal, [content(column) for column in table.columns]


def content(column):
    try:
        values = column.numbers if column.kind == "number" else labels_of(column).codes
    except UserError as error:
        return error.place
    levels = labels_of(column).levels if column.kind == "category" else ()
    return column.name, column.kind, levels, [None if np.isnan(value) else value for value in values.tolist()]


@pytest.mark.parametrize("large_bytes", [0, 10**9], ids=["pyarrow", "numpy"])
def test_blocks_read_as_single_cells_do(tmp_path, monkeypatch, large_bytes):
    monkeypatch.setattr(delimited, "LARGE_BYTES", large_bytes)
    path = tmp_path / "t.csv"
    for seed in range(60):
        stream = np.random.default_rng([seed, large_bytes])
        monkeypatch.setattr(delimited, "PIECE", stream.integers(1, 600))
        monkeypatch.setattr("predlearn_cli.data.formats.bulk.HELD_BYTES", delimited.PIECE)
        text, reading = messy_file(stream)
        path.write_text(text, encoding="utf-8", newline=("\n", "\r\n", "\r")[seed % 3])
        with cores(1 + seed % 2):
            assert outcome(read_table, str(path), reading) == outcome(cell_by_cell, path, reading), seed


@pytest.fixture
def cells(tmp_path):
    def cells(text, **overrides):
        (tmp_path / "t.csv").write_text(text)
        return {each.name: each.cells for each in read_table(str(tmp_path / "t.csv"), Reading(**overrides)).columns}

    return cells


@pytest.mark.parametrize("large_bytes", [0, 10**9])
def test_numbers_are_rounded_correctly(cells, monkeypatch, large_bytes):
    monkeypatch.setattr(delimited, "LARGE_BYTES", large_bytes)
    values = np.random.default_rng(0).normal(size=300) * np.logspace(-30, 0, 300)
    found = cells("fixed,short\n" + "".join(f"{value:.60f},{value!r}\n" for value in values.tolist()))
    assert found["fixed"].values.tolist() == found["short"].values.tolist() == values.tolist()


def test_only_plain_numbers_lose_their_spelling(cells):
    rows = "1.50,1.50,1.10,1.50,10001,5\n" * 400 + "NA,2.0,2,2,00501,12345678901234567\n"
    found = cells("x,y,id,site,zip,long\n" + rows, expected=["y"], labels=["site"])
    assert {name: each.spellings for name, each in found.items()} == {
        "x": None,
        "y": ["1.50", "2.0"],
        "id": ["1.10", "2"],
        "site": ["1.50", "2"],
        "zip": ["10001", "00501"],
        "long": ["5", "12345678901234567"],
    }


def test_a_month_after_a_point_keeps_its_zero(cells):
    assert cells("t,y\n2024.09,1\n2024.10,2\n", date_format="%Y.%m")["t"].spellings == ["2024.09", "2024.10"]


def test_a_wide_table(cells):
    values = np.random.default_rng(0).normal(size=(30, 3000)).round(3)
    rows = [[f"x{j}" for j in range(3000)], *values.tolist()]
    found = cells("".join(",".join(map(str, row)) + "\n" for row in rows)).values()
    assert all(each.spellings is None for each in found)
    assert np.array_equal([each.values for each in found], values.T)


def test_a_long_cell_leaves_the_csv_module_as_it_was(cells):
    before = csv.field_size_limit()
    assert cells(f'a,b\n"{"x" * 200_000}",1\n')["a"].spellings == ["x" * 200_000]
    assert csv.field_size_limit() == before


def test_a_small_file_needs_no_heavy_library(tmp_path):
    (tmp_path / "t.csv").write_text("x,c\n" + "1.5,a\n" * 1000)
    code = (
        "import sys; from predlearn_cli.data.formats.reader import Reading, read_table;"
        "read_table(sys.argv[1], Reading()); print({'pandas', 'pyarrow', 'chardet'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code, tmp_path / "t.csv"], text=True).strip() == "set()"
