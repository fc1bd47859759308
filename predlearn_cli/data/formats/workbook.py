"""Excel workbooks."""

import re
import warnings
import zipfile
from collections.abc import Iterator
from datetime import date, datetime, time
from itertools import islice
from typing import Any
from xml.etree.ElementTree import ParseError

from predlearn_cli.core.errors import UserError, listing, suggest
from predlearn_cli.data.cells import Reading, Sheet, name_key, spell
from predlearn_cli.data.formats.layout import Row, filled_rows, read_sheet
from predlearn_cli.data.formats.source import Source, refuse_large_archive, refuse_large_table

MAX_CELLS = 20_000_000
_MERGED = re.compile(rb'mergeCell ref="([A-Z]+\d+:[A-Z]+\d+)"')
_UNSAVED = re.compile(rb'<c r="([A-Z]+)(\d+)"(?: s="\d+")?><f[^<]*(?:</f>)?(?:<v ?/>|<v></v>)?</c>')


def read_workbook(source: Source, reading: Reading) -> Sheet:
    import openpyxl

    try:
        with source.open() as file, warnings.catch_warnings(action="ignore"):
            refuse_large_archive(file, source.name)
            sheets = openpyxl.load_workbook(file, read_only=True, data_only=True).worksheets
            chosen = _choose(sheets, reading, source.name)
            with chosen._get_source() as xml:  # the streaming reader tells nothing of merged cells or formulas
                markup = xml.read()
            _refuse_unsaved_formulas(markup, reading, source.name)
            rows = _rows(chosen, source.name, reading)
            sheet = read_sheet(source.name, _unmerged(filled_rows(rows, reading), markup), reading, None)
    except (zipfile.BadZipFile, KeyError, ValueError, OSError, ParseError) as error:
        raise UserError(
            f"This is not a readable xlsx workbook ({error}).", "Save it again, or as CSV.", source.name
        ) from None
    if len(sheets) > 1:
        sheet.notes.insert(0, f"used the sheet '{chosen.title}'")
    return sheet


def _choose(sheets: list[Any], reading: Reading, name: str) -> Any:
    titles = [sheet.title for sheet in sheets]
    if reading.sheet is not None:
        keys = [name_key(title) for title in titles] + [str(number + 1) for number in range(len(titles))]
        if name_key(reading.sheet) not in keys:
            raise UserError(f"{name} has no sheet '{reading.sheet}'.", suggest(reading.sheet, titles), "dataset.sheet")
        return sheets[keys.index(name_key(reading.sheet)) % len(sheets)]
    expected = {name_key(column) for column in reading.expected}

    def promise(sheet: Any) -> tuple[bool, ...]:
        head = islice(filled_rows(_rows(sheet, name, reading), reading), 50)
        rows = [[cell for cell in cells if cell] for _, cells in head]
        named = any(name_key(cell) in expected for cells in rows for cell in cells)
        return sum(len(cells) > 1 for cells in rows) > 2, named, bool(rows), sheet.sheet_state == "visible"

    promises = [promise(sheet) for sheet in sheets]
    best = [sheet for sheet, each in zip(sheets, promises, strict=True) if each == max(promises)]
    if len(best) > 1 and any(max(promises)[:3]):
        raise UserError(
            f"Several sheets hold a table: {listing(sheet.title for sheet in best)}.",
            "Name one in `dataset.sheet`.",
            name,
        )
    return best[0]


def _refuse_unsaved_formulas(markup: bytes, reading: Reading, name: str) -> None:
    """A program that writes a formula does not work it out."""
    for found in _UNSAVED.finditer(markup):
        if not reading.skips(line := int(found[2])):
            raise UserError(
                f"The formula in {found[1].decode()}{line} has no saved value.",
                "Open the workbook in a spreadsheet program, and save it.",
                f"{name}, line {line}",
            )


def _unmerged(rows: Iterator[Row], markup: bytes) -> Iterator[Row]:
    """A cell merged down a column stands for each of its rows, but only the first holds the value."""
    from openpyxl.utils import range_boundaries

    starts: dict[int, list[tuple[int, int]]] = {}
    for span in _MERGED.findall(markup):
        left, top, _, bottom = range_boundaries(span.decode())
        starts.setdefault(top, []).append((left - 1, bottom))
    running: dict[int, tuple[int, str]] = {}  # by column: the last line, and the text
    for line, cells in rows:
        for j, (bottom, text) in running.items():
            if line <= bottom:
                cells += [""] * (j + 1 - len(cells))
                cells[j] = text
        running |= {j: (bottom, cells[j]) for j, bottom in starts.get(line, ()) if j < len(cells)}
        yield line, cells


def _rows(sheet: Any, name: str, reading: Reading) -> Iterator[Row]:
    sheet.reset_dimensions()  # some programs record a wrong size
    width = 0
    for line, values in enumerate(sheet.iter_rows(values_only=True), 1):
        cells = [_text(value, reading.decimal or ".") for value in values]
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            refuse_large_table(name, line, width := max(width, len(cells)), MAX_CELLS)
            yield line, cells


def _text(value: Any, decimal: str) -> str:
    if isinstance(value, datetime) and value.time() == time():
        value = value.date()
    if isinstance(value, date):
        return value.isoformat()
    return "" if value is None else spell(value).replace(".", decimal) if isinstance(value, float) else str(value)
