"""Delimited text. A small file is cut by `csv`; a large one by pandas, once its head has shown the layout."""

import io
import re
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from predlearn_cli.core.arrays import Ints
from predlearn_cli.core.errors import UserError
from predlearn_cli.data.cells import Cells, Reading, Sheet, name_key
from predlearn_cli.data.columns.column import type_columns
from predlearn_cli.data.formats.bulk import Bulk
from predlearn_cli.data.formats.dialect import MAX_LINE, find_separator, split
from predlearn_cli.data.formats.layout import HEAD, ROW_NAMES, Layout, Row, filled_rows, find_layout, read_sheet
from predlearn_cli.data.formats.source import Source, encoding_of, refuse_large_table

LARGE_BYTES = 2_000_000


@contextmanager
def open_text(source: Source, reading: Reading) -> Iterator[io.TextIOWrapper]:
    encoding = reading.encoding or encoding_of(source.survey.sample)
    if source.survey.longest_line > MAX_LINE:
        raise UserError(f"A line is over the limit of {MAX_LINE:,} bytes.", "Is this a table?", source.name)
    with io.TextIOWrapper(source.open(), encoding) as file:
        try:
            yield file
        except UnicodeError:
            remedy = "Save it as UTF-8, or name its encoding in `dataset.encoding`."
            raise UserError(f"The file is not text in {encoding}.", remedy, source.name) from None


def text_lines(source: Source, reading: Reading) -> Iterator[str]:
    with open_text(source, reading) as file:
        yield next(file, "").removeprefix("\ufeff")
        yield from file


def read_delimited(source: Source, reading: Reading) -> Sheet:
    reading = replace(reading, encoding=reading.encoding or encoding_of(source.survey.sample))
    skipped = reading.skip if isinstance(reading.skip, int) else 0
    head = list(islice(text_lines(source, reading), skipped + HEAD))
    text = _Text(source, reading, find_separator(head, reading, source.name))
    large = text.read_large() if source.survey.size >= LARGE_BYTES else None
    sheet = large or read_sheet(source.name, filled_rows(text.records(), reading), reading, text.separator)
    _refuse_split_decimals(sheet, head, source.name)
    return sheet


@dataclass(frozen=True)
class _Text:
    source: Source
    reading: Reading
    separator: str

    def records(self) -> Iterator[Row]:
        """A code fence and Excel's `sep=` line count as blank."""
        for line, cells in split(text_lines(self.source, self.reading), self.separator, self.source.name):
            is_markup = 0 < len(cells) <= 2 and cells[0].startswith(("```", "sep=")) and not any(cells[1:])
            yield line, [] if is_markup else cells

    def read_large(self) -> Sheet | None:
        """None if pandas and `csv` do not find the same rows."""
        name, reading = self.source.name, self.reading
        rows = list(islice(filled_rows(self.records(), reading), HEAD))
        layout = find_layout(name, rows, reading, is_grid=False)
        refuse_large_table(name, self.source.survey.lines, len(layout.names))
        head = read_sheet(name, iter(rows), reading, self.separator)
        marks, bulk, as_text = self._plan(head)

        def columns(checked: bool) -> list[Cells] | None:
            with open_text(self.source, reading) as file:
                deque(islice(file, layout.first_line - 1), 0)
                found = bulk.read(file, head.columns, as_text, self.source.survey.lines + 1, checked)
            if isinstance(found, set):  # columns that turned out to hold more than numbers
                as_text.update(found)
                return columns(checked)
            return found

        found = columns(checked=False)
        if found and isinstance(reading.skip, int) and not _has_gaps(found[-1]) and not _holds_its_name(found[-1]):
            lines = layout.first_line + np.arange(len(found[0].values))
        else:  # pandas pads a short row without a word, so `csv` checks them all
            starts, lines = self._checked_lines(layout)
            found = found or columns(checked=True)
            if not found or len(found[0].values) != len(starts):
                return None
            if len(lines) < len(starts):
                kept = np.searchsorted(starts, lines)
                found = [replace(each, values=each.values[kept]) for each in found]
        return replace(head, columns=found, lines=lines, decimals=marks)

    def _plan(self, head: Sheet) -> tuple[frozenset[str], Bulk, set[int]]:
        """The decimal marks that the head proves, how to read the rest, and the columns to type by spelling."""
        typed = type_columns(self.source.name, head, self.reading)
        marks, labels = typed[0].context.decimals, {name_key(name) for name in self.reading.labels}
        target = [name_key(name) for name in self.reading.expected[:1]]
        decimal = self.reading.decimal or ("," if marks == {","} else ".")
        # Until the mark is known, a later 1.234 may be a whole number; between commas, the head's own are not.
        is_known = self.reading.decimal or marks
        is_evident = (
            self.separator == "," and not self.reading.usual_decimal and any(c.doubtful_spellings for c in typed)
        )
        bulk = Bulk(self.separator, decimal, self.reading.missing, fractions=bool(is_known or is_evident))
        as_text = {
            j
            for j, column in enumerate(typed)
            if not column.is_plain_number(decimal)
            or name_key(column.name) in labels
            or (name_key(column.name) in target and 2 * len(column.spellings) < HEAD)  # perhaps classes
        }
        return marks, bulk, as_text

    def _checked_lines(self, layout: Layout) -> tuple[list[int], Ints]:
        """Where each record of the body starts, and where each data row does."""
        starts = []

        def noted() -> Iterator[Row]:
            for row in self.records():
                if row[0] >= layout.first_line:
                    starts.append(row[0])
                    yield row

        return starts, np.array([line for line, _ in layout.body(filled_rows(noted(), self.reading))])


def _refuse_split_decimals(sheet: Sheet, head: list[str], name: str) -> None:
    """Unquoted decimal commas also make rows one cell longer than the header, as R's row names do."""
    body = head[int(sheet.lines[0]) - 1 :] if sheet.lines is not None else []
    if ROW_NAMES in sheet.notes and all(re.fullmatch(r'\d+,[^".]*\d,\d+\s*|\s*', line) for line in body):
        raise UserError(
            "Every row has one cell more than the header: a row name, or half of a number with a decimal comma.",
            "For row names, start the header with a comma. For decimal commas, save the file with semicolons.",
            name,
        )


def _holds_its_name(cells: Cells) -> bool:
    """As under a second header."""
    return name_key(cells.name) in map(name_key, cells.spellings or ())


def _has_gaps(cells: Cells) -> bool:
    return bool(np.isnan(cells.values.sum())) if cells.spellings is None else "" in cells.spellings
