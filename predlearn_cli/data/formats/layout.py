"""Where the table lies among a file's rows: title lines, the header, and rows that do not fit it."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice, takewhile

import numpy as np

from predlearn_cli.core.errors import UserError, counted
from predlearn_cli.data.cells import Cells, Reading, Sheet, name_key, tidy
from predlearn_cli.data.columns.numbers import is_number
from predlearn_cli.data.formats.source import refuse_large_table

Row = tuple[int, list[str]]  # a line number, and its cells
HEAD = 200  # rows that decide the layout
ROW_NAMES = "took the first column for row names, as the header is one short"
_ID = re.compile(
    r"(.*[\W_])?(id|uuid|guid)|id[\W_].*|"
    r"(row|record|case|sample|obs)?[\W_]?(n[or]|num|number)\.?|rows?|row[\W_]?names?|index|idx|obs|#"
)


def named_like_id(name: str) -> bool:
    return bool(_ID.fullmatch(name.casefold()) or re.search(r"[a-z]I[dD]$", name))


@dataclass(frozen=True)
class Layout:
    source: str
    names: list[str]  # '' where a column has none
    header: Row | None
    first_line: int  # of the data
    usual_length: int  # of a data row, trailing separators included; 0 where rows may simply end early
    notes: list[str]

    def body(self, rows: Iterable[Row]) -> Iterator[Row]:
        """The data rows, each as long as the header."""
        width, named = len(self.names), len(_trimmed(self.names))
        header = [name_key(cell) for cell in _trimmed(self.header[1])] if self.header else None
        for line, cells in rows:
            if line < self.first_line:
                continue
            if header and name_key(cells[0]) == header[0] and [name_key(cell) for cell in _trimmed(cells)] == header:
                raise UserError(
                    "The header appears again, so the file holds more than one table.",
                    f"Save one table per file; or, if the rows belong together, list this line and any title above it "
                    f"in `dataset.skip`, such as [{line}].",
                    f"{self.source}, line {line}",
                )
            if len(cells) != width or width != self.usual_length:
                filled = len(_trimmed(cells))
                too_long = filled > (named if 0 < self.usual_length < len(cells) else width)
                too_short = len(cells) < self.usual_length and (len(cells) < named or filled < len(cells))
                if too_long or too_short:
                    raise UserError(
                        f"This row has {counted(filled if too_long else len(cells), 'cell')} where the table has "
                        f"{named if too_long or len(cells) < named else self.usual_length}: {_preview(cells)}.",
                        f"Mend it (a separator inside a cell needs quotes), or set `dataset.skip: [{line}]`. "
                        "If the columns are cut wrongly, set `dataset.separator`.",
                        f"{self.source}, line {line}",
                    )
                cells = (cells + [""] * width)[:width]
            yield line, cells

    def column_name(self, index: int) -> str:
        return self.names[index] or f"unnamed {index + 1}"


def filled_rows(rows: Iterable[Row], reading: Reading) -> Iterator[Row]:
    return (row for row in rows if any(map(tidy, row[1])) and not reading.skips(row[0]))


def read_sheet(source: str, rows: Iterator[Row], reading: Reading, separator: str | None) -> Sheet:
    """Rows without a `separator` come from a grid, where a short row is no fault."""
    head = list(islice(rows, HEAD))
    layout = find_layout(source, head, reading, is_grid=separator is None)
    body = list(layout.body(chain(head, rows)))
    columns = [
        Cells.of_text(layout.column_name(j), texts, unnamed=not layout.names[j])
        for j, texts in enumerate(zip(*(cells for _, cells in body), strict=True))
    ]
    lines = np.array([line for line, _ in body])
    if len(columns) == 1 and (gaps := int(lines[-1] - lines[0]) + 1 - len(lines)):  # they may be meant as missing cells
        layout.notes.append(f"passed over {counted(gaps, 'empty line')}; write NA to keep a row")
    return Sheet(columns, lines, layout.notes, separator, has_header=layout.header is not None)


def find_layout(source: str, head: Sequence[Row], reading: Reading, is_grid: bool) -> Layout:
    if not head:
        raise UserError("The file is empty.", "Check the export that made it.", source)
    filled = [sum(bool(cell.strip()) for cell in cells) for _, cells in head]
    typical = sorted(filled[len(filled) // 2 :])[len(filled) // 4]
    wide = [
        2 * count > typical or (2 * count == typical and not cells[0].strip())
        for count, (_, cells) in zip(filled, head, strict=True)
    ]
    position = None if reading.header is False else _find_header(source, head, filled, wide, reading)
    if position is None:  # data starts at the first row that is wide, or holds a number
        titles = list(takewhile(lambda pair: not pair[0] and not _has_number(pair[1][1]), zip(wide, head, strict=True)))
        start = above = len(titles)
    else:
        start, above = position + 1, position
    body = head[start:]
    if not body:
        raise UserError(
            "The file has a header but no rows.", "Check the export, or set `dataset.header: false`.", source
        )
    usual = Counter(len(cells) for _, cells in body).most_common(1)[0][0]
    longest = max(len(cells) for _, cells in head[above:])
    refuse_large_table(source, 1, longest)
    notes = [f"skipped {counted(above, 'title line')}"] if above else []
    if position is None:
        width = longest if is_grid else usual
        margin = min(len(list(takewhile(lambda cell: not cell.strip(), cells))) for _, cells in body) if is_grid else 0
        used = max(len(_trimmed(cells[:width])) for _, cells in body)
        names = [str(j + 1 - margin) if margin <= j < used else "" for j in range(width)]
        notes.append("found no header, so the columns are 1, 2, …")
        return Layout(source, names, None, body[0][0], 0 if is_grid else usual, notes)
    names = [tidy(cell) for cell in head[position][1]]
    if names[0] == "#" and len(names) == usual + 1 and not is_grid:  # as numpy.savetxt writes a header
        del names[0]
    if is_grid:
        names += [""] * (longest - len(names))
    elif _has_row_names(names, body):
        names.insert(0, "")
        notes.append(ROW_NAMES)
    refuse_repeated_names(names, f"{source}, line {head[position][0]}")
    usual = 0 if is_grid else max(usual, len(_trimmed(names)))
    return Layout(source, names, head[position], body[0][0], usual, notes)


def refuse_repeated_names(names: Sequence[str], place: str) -> None:
    seen: dict[str, int] = {}
    for index, name in enumerate(names):
        if name and seen.setdefault(name_key(name), index) != index:
            raise UserError(
                f"The name '{name}' is given to both column {seen[name_key(name)] + 1} and column {index + 1}.",
                "Rename one; or, if this row is not the header, set `dataset.skip` or `dataset.header: false`.",
                place,
            )


def _find_header(source: str, head: Sequence[Row], filled: list[int], wide: list[bool], reading: Reading) -> int | None:
    width = max(len(cells) for _, cells in head)
    # A headerless file's columns are named 1, 2, …, which proves nothing when found among its numbers.
    expected = {name_key(name) for name in reading.expected} - {str(j + 1) for j in range(width)}
    is_data = [is_wide and (_has_number(cells) or "?" in cells) for is_wide, (_, cells) in zip(wide, head, strict=True)]
    for index, (line, cells) in enumerate(head[:50]):
        if wide[index] and any(name_key(cell) in expected for cell in cells):
            if any(is_data[above] and filled[above] >= filled[index] > 2 for above in range(index)):
                raise UserError(
                    "This looks like the header, but there are rows of data above it.",
                    f"Save one table per file, or set `dataset.skip: {line - 1}` to pass over them.",
                    f"{source}, line {line}",
                )
            if not (index + 1 < len(head) and filled[index + 1] > filled[index] + 1 and not is_data[index + 1]):
                return index
    first_data = is_data.index(True) if True in is_data else len(head)
    candidates = [index for index in range(min(first_data, 50)) if wide[index]]
    if candidates:  # the first that names as many columns as any; the top left cell may be blank
        coverage = {index: filled[index] + (not head[index][1][0].strip()) for index in candidates}
        return (
            candidates[0]
            if first_data > 20 and coverage[candidates[0]] > 2
            else max(candidates, key=coverage.__getitem__)
        )
    if reading.header:
        return wide.index(True)
    if first_data < len(head):
        _refuse_counting_row(source, head[first_data], head[first_data + 1 :])
    return None


def _refuse_counting_row(source: str, row: Row, below: Sequence[Row]) -> None:
    """A data frame without names is saved under the header 0, 1, 2, …"""
    cells = [cell.strip() for cell in row[1] if cell.strip()]
    fractions = any("." in cell for _, others in below for cell in others)
    if len(cells) > 1 and cells == [str(j) for j in range(len(cells))] and fractions:
        raise UserError(
            f"The first row, {_preview(cells)}, may be the header or data.",
            "Set `dataset.header` to true or false.",
            f"{source}, line {row[0]}",
        )


def _has_row_names(names: list[str], body: Sequence[Row]) -> bool:
    """R's write.table puts no name over the row names."""
    if named_like_id(names[0]) or any(len(cells) != len(names) + 1 for _, cells in body):
        return False
    first = [cells[0].strip() for _, cells in body]
    counting = all(map(str.isdecimal, first)) or not any(map(is_number, first))
    return counting and len(set(first)) == len(first) and any(cells[-1].strip() for _, cells in body)


def _has_number(cells: list[str]) -> bool:
    return any(is_number(cell.strip()) for cell in cells)


def _trimmed(cells: list[str]) -> list[str]:
    end = len(cells)
    while end and not cells[end - 1].strip():
        end -= 1
    return cells[:end]


def _preview(cells: list[str]) -> str:
    text = " | ".join(map(tidy, _trimmed(cells)))
    return f"'{text[:60]}{'…' * (len(text) > 60)}'"
