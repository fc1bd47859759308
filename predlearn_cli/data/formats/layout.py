"""Where the table lies among a file's rows: title lines, the header, and rows that do not fit it."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import takewhile

import numpy as np

from predlearn_cli.base.caching import cached_property
from predlearn_cli.base.errors import UserError, counted
from predlearn_cli.data.cells import MISSING, Cells, Reading, Sheet, name_key, tidy
from predlearn_cli.data.columns.numbers import is_number
from predlearn_cli.data.formats.header import Head, Header, Row, has_number, preview, trimmed
from predlearn_cli.data.formats.remarks import TAIL, Comments, count_notes, starts_with_hash, usual_length
from predlearn_cli.data.formats.source import refuse_large_table, refuse_repeated_names

HEAD = 200  # rows that decide the layout
ROW_NAMES = "took the first column for row names, as the header is one short"
_ID = re.compile(
    r"(.*[\W_])?(id|uuid|guid)|id[\W_].*|"
    r"(row|record|case|sample|obs)?[\W_]?(n[or]|num|number)\.?|rows?|row[\W_]?names?|index|idx|obs|#"
)
_CAMEL_ID = re.compile(r"[a-z]I[dD]$")


def named_like_id(name: str) -> bool:
    return bool(_ID.fullmatch(name.casefold()) or _CAMEL_ID.search(name))


@dataclass(frozen=True)
class Layout:
    source: str
    names: list[str]  # '' where a column has none
    header: Row | None
    first_line: int  # that may hold data
    usual_length: int  # of a data row, trailing separators included; 0 where rows may simply end early
    notes: list[str]
    comments: Comments
    has_filled_rows: bool = True

    @cached_property
    def named_width(self) -> int:
        """Up to the last column that has a name."""
        return max(1, len(trimmed(self.names)))

    def column_name(self, index: int) -> str:
        return self.names[index] or f"unnamed {index + 1}"

    def body(self, rows: Iterable[Row]) -> Iterator[Row]:
        """The data rows, each as long as the header."""
        width = len(self.names)
        rows = iter(rows)
        for line, cells in rows:
            if line < self.first_line:
                continue
            if self.comments.passes_over(line, cells, fits=self.usual_length in (0, len(cells))):
                continue
            if self._is_header(cells):
                raise UserError(
                    "The header appears again, so the file holds more than one table.",
                    f"Save one table per file; or, if the rows belong together, list this line and any title above it "
                    f"in `dataset.skip`, such as [{line}].",
                    f"{self.source}, line {line}",
                )
            if len(cells) != width or width != self.usual_length:
                self._refuse_misfit(line, cells, rows)
                cells = (cells + [""] * width)[:width]
            yield line, cells

    def all_notes(self, lines_of_notes: int) -> list[str]:
        """Once the body has been read."""
        notes = list(self.notes)
        if lines := sorted(self.comments.lines):
            notes.append(f"skipped {counted(len(lines), 'line')} commented out with #, from line {lines[0]}")
        if lines_of_notes:
            notes.append(f"skipped {counted(lines_of_notes, 'line')} of notes under the table")
        return notes

    def _is_header(self, cells: list[str]) -> bool:
        if self.header is None or name_key(cells[0]) != name_key(self.header[1][0]):
            return False
        own, names = trimmed(cells), trimmed(self.header[1])
        return len(own) == len(names) and all(name_key(a) == name_key(b) for a, b in zip(own, names, strict=True))

    def _misfit(self, cells: list[str]) -> tuple[int, int] | None:
        """How many cells the row has and should have, if they differ in a way that matters."""
        filled = len(trimmed(cells))
        if filled > (self.named_width if 0 < self.usual_length < len(cells) else len(self.names)):
            return filled, self.named_width
        if len(cells) < min(self.usual_length, self.named_width):
            return len(cells), self.named_width
        return (len(cells), self.usual_length) if filled < len(cells) < self.usual_length else None

    def _refuse_misfit(self, line: int, cells: list[str], below: Iterable[Row]) -> None:
        """The setting that is offered covers the misfits straight below too."""
        if (misfit := self._misfit(cells)) is None:
            return
        found, wanted = misfit
        lines = [line, *(later for later, _ in takewhile(lambda row: self._misfit(row[1]), below))]
        raise UserError(
            f"This row has {counted(found, 'cell')} where the table has {wanted}: {preview(cells)}.",
            f"Mend it (a separator inside a cell needs quotes), or set `dataset.skip: {lines[:HEAD]}`. "
            "If the columns are cut wrongly, set `dataset.separator`.",
            f"{self.source}, line {line}",
        )


def is_filled(cells: list[str]) -> bool:
    return any(map(tidy, cells))


def filled_rows(rows: Iterable[Row], reading: Reading) -> Iterator[Row]:
    """Those that hold something, and are not to be skipped."""
    return (row for row in rows if is_filled(row[1]) and not reading.skips(row[0]))


def read_sheet(source: str, rows: Iterable[Row], reading: Reading, separator: str | None, last_empty: int = 0) -> Sheet:
    """The table in filled rows of a line each. Without a `separator` they are a grid's, where a row may end early.

    It ends with the last filled row, or with the row of empty cells on the line `last_empty` if that is further down.
    """
    rows = list(rows)
    if lines_of_notes := count_notes(rows[-TAIL:], is_grid=separator is None):
        rows, last_empty = rows[:-lines_of_notes], 0
    layout = find_layout(source, rows[:HEAD], reading, is_grid=separator is None)
    body = list(layout.body(rows))
    lines = np.array([line for line, _ in body], dtype=int)
    spanned = np.arange(layout.first_line, lines.max(initial=last_empty) + 1)
    gaps = np.setdiff1d(spanned, lines, assume_unique=True).tolist()
    empty_lines = [line for line in gaps if not reading.skips(line) and line not in layout.comments.lines]
    if not body:
        return blank_sheet(layout, empty_lines)
    columns = [
        Cells.of_text(layout.column_name(j), texts, unnamed=not layout.names[j])
        for j, texts in enumerate(zip(*(cells for _, cells in body), strict=True))
    ]
    has_header = layout.header is not None
    notes = layout.all_notes(lines_of_notes)
    return Sheet(columns, lines, notes, separator, has_header=has_header, empty_lines=empty_lines)


def blank_sheet(layout: Layout, lines: list[int]) -> Sheet:
    """A header over nothing but the rows of empty cells on those lines, which `predict` has to answer."""
    if not lines:
        raise _no_rows(layout.source)
    columns = [Cells.of_text(name, [""] * len(lines)) for name in layout.names if name]
    return Sheet(columns, np.array(lines), layout.notes)


def _no_rows(source: str) -> UserError:
    return UserError("The file has a header but no rows.", "Check the export, or set `dataset.header: false`.", source)


def find_layout(source: str, rows: Sequence[Row], reading: Reading, is_grid: bool) -> Layout:
    """Judged by the first filled rows."""
    if not rows:
        raise UserError("The file is empty.", "Check the export that made it.", source)
    refuse_large_table(source, 1, max(len(cells) for _, cells in rows))
    opening = _count_opening_comments(rows, reading)
    above, rows = rows[:opening], rows[opening:]
    head = Head(source, rows)
    header = head.header(reading)
    start = header.position if header else head.count_titles()
    titles = [*above, *rows[:start]]
    body = rows[start + (header.height if header else 0) :]
    notes = [f"skipped {counted(len(titles), 'title line')}"] if titles else []
    comments = Comments.judged_by(source, reading.comments, titles, body)
    if header:
        return _named_layout(source, rows, header, notes, comments, is_grid)
    if not body:
        raise _no_rows(source)
    notes.append("found no header, so the columns are 1, 2, …")
    return _numbered_layout(source, body, notes, comments, is_grid)


def _count_opening_comments(rows: Sequence[Row], reading: Reading) -> int:
    """The rows that start with # above an evident header. Without one, the last of them may be the header."""
    count = len(list(takewhile(lambda row: starts_with_hash(row[1]), rows)))
    if not count or count == len(rows) or reading.comments is False:
        return 0
    names = rows[count][1]
    if {name_key(name) for name in reading.expected if not is_number(name)} & set(map(name_key, names)):
        return count
    is_wordy = not has_number(names) and not any(tidy(name) in MISSING for name in names[1:])
    is_over_numbers = any(has_number(cells) for _, cells in rows[count + 1 : count + 3])
    return count if is_wordy and is_over_numbers and not reading.expected else 0


def _numbered_layout(source: str, body: Sequence[Row], notes: list[str], comments: Comments, is_grid: bool) -> Layout:
    if is_grid:
        usual = 0
        width = max(len(cells) for _, cells in body)
        margin = min(len(list(takewhile(lambda cell: not cell.strip(), cells))) for _, cells in body)
    else:
        usual = width = usual_length(body)
        margin = 0
    used = max(len(trimmed(cells[:width])) for _, cells in body)
    names = [str(j + 1 - margin) if margin <= j < used else "" for j in range(width)]
    return Layout(source, names, None, body[0][0], usual, notes, comments)


def _named_layout(
    source: str, rows: Sequence[Row], header: Header, notes: list[str], comments: Comments, is_grid: bool
) -> Layout:
    end = header.position + header.height
    body = [row for row in rows[end:] if not starts_with_hash(row[1])] or rows[end:]
    names = [tidy(name) for name in header.names]
    if header.height > 1:
        notes.append(f"took {header.height} rows for the header, as in a survey's export")
    if is_grid:
        names += [""] * (max(len(cells) for _, cells in rows[header.position :]) - len(names))
    elif names[0] == "#" and body and len(names) == usual_length(body) + 1:  # as numpy.savetxt writes a header
        del names[0]
    elif _has_row_names(names, body):
        names.insert(0, "")
        notes.append(ROW_NAMES)
    remedy = "Rename one; or, if this row is not the header, set `dataset.skip` or `dataset.header: false`."
    refuse_repeated_names(names, f"{source}, line {rows[header.position][0]}", remedy)
    usual = 0 if is_grid else max(usual_length(body), len(trimmed(names)))
    return Layout(source, names, rows[header.position], rows[end - 1][0] + 1, usual, notes, comments, bool(body))


def _has_row_names(names: list[str], body: Sequence[Row]) -> bool:
    """R's write.table puts no name over the row names."""
    if any(len(cells) != len(names) + 1 for _, cells in body) or not any(cells[-1].strip() for _, cells in body):
        return False
    first = {cells[0].strip() for _, cells in body}
    second = {cells[1].strip() for _, cells in body}
    if named_like_id(names[0]) and not (len(second) == len(body) and all(re.search(r"\d", each) for each in second)):
        return False  # the first cells are the ids, so the extra one lies further on
    return len(first) == len(body) and (all(map(str.isdecimal, first)) or not any(map(is_number, first)))
