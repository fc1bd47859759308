"""Delimited text, of any size: its head shows the layout, and the rest is cut a block at a time."""

import io
import math
import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from typing import TextIO

import numpy as np

from predlearn_cli.base.caching import cached_property
from predlearn_cli.base.errors import UserError
from predlearn_cli.core.arrays import Ints
from predlearn_cli.data.cells import Reading, Sheet
from predlearn_cli.data.formats.block import Block
from predlearn_cli.data.formats.bulk import Bulk
from predlearn_cli.data.formats.converters import ByArrow, ByPython
from predlearn_cli.data.formats.dialect import MAX_LINE, find_separator, split
from predlearn_cli.data.formats.header import Row
from predlearn_cli.data.formats.layout import HEAD, ROW_NAMES, Layout, blank_sheet, filled_rows, find_layout, is_filled
from predlearn_cli.data.formats.remarks import TAIL, count_notes, may_end_in_notes
from predlearn_cli.data.formats.source import Source, refuse_large_table

LARGE_BYTES = 5_000_000  # from which importing pyarrow pays
PIECE = 1 << 19  # characters that are cut at once
LONG_HEAD = 200_000  # characters, past which a head takes only a few more lines
FEW_LINES = 5
LAST_BYTES = 1 << 12  # that show whether a file may end in notes


@contextmanager
def open_text(source: Source, reading: Reading) -> Iterator[TextIO]:
    """The decoded content, with every kind of line end as a line feed."""
    encoding = reading.encoding or source.survey.encoding
    with io.TextIOWrapper(source.open(), encoding) as file:
        try:
            yield file
        except UnicodeError:
            remedy = "Save it as UTF-8, or name its encoding in `dataset.encoding`."
            raise UserError(f"The file is not text in {encoding}.", remedy, source.name) from None


def text_lines(source: Source, reading: Reading) -> Iterator[str]:
    with open_text(source, reading) as file:
        lines = _lines(file, source.name)
        yield next(lines, "").removeprefix("\ufeff")
        yield from lines


def _lines(file: TextIO, name: str) -> Iterator[str]:
    while line := file.readline(MAX_LINE + 1):
        if len(line) > MAX_LINE:
            raise UserError(f"A line is over the limit of {MAX_LINE:,} characters.", "Is this a table?", name)
        yield line


def read_delimited(source: Source, reading: Reading) -> Sheet:
    with open_text(source, reading) as file:
        lines = _lines(file, source.name)
        head = _head(lines, reading)
        separator = find_separator(head, reading, source.name)
        rows, next_line = split(head, lines, separator, source.name)
    filled = list(filled_rows(rows, reading))
    last_line, lines_of_notes = _end_of_table(source, reading, separator, filled)
    layout = find_layout(source.name, [row for row in filled if row[0] <= last_line], reading, is_grid=False)
    if ROW_NAMES in layout.notes:
        _refuse_split_decimals(head[layout.first_line - 1 :], source.name)
    # Each cell takes a byte at least, so a wide table is not refused for its empty lines.
    most_rows = 1 + min(source.survey.lines, source.survey.size // layout.named_width)
    refuse_large_table(source.name, most_rows - 1, len(layout.names))
    body = _Body(source, reading, separator, layout, rows, next_line, last_line)
    if not layout.has_filled_rows or not any(body.blocks()):
        deque(body.blocks(), maxlen=0)
        return blank_sheet(layout, body.empty_rows())
    converter = ByArrow() if source.survey.size >= LARGE_BYTES else ByPython()
    columns, decimals = Bulk(body.blocks, most_rows, layout, reading, separator, converter).read()
    return Sheet(
        columns,
        lines=np.concatenate(body.lines),
        notes=layout.all_notes(lines_of_notes),
        separator=separator,
        decimals=decimals,
        has_header=layout.header is not None,
        empty_lines=body.empty_rows(),
    )


def _head(lines: Iterator[str], reading: Reading) -> list[str]:
    """The lines that decide the separator and the layout. A wide table needs fewer of them."""
    head: list[str] = []
    filled = size = long_lines = 0
    for line in lines:
        head.append(line if head else line.removeprefix("\ufeff"))
        if line.strip(',;|" \t\n') and not reading.skips(len(head)):
            filled += 1
            size += len(line)
            long_lines += size > LONG_HEAD
        if filled == HEAD or long_lines == FEW_LINES:
            break
    return head


def _end_of_table(source: Source, reading: Reading, separator: str, head: list[Row]) -> tuple[float, int]:
    """The line of its last row, and how many lines of notes follow. Without notes, it runs to the file's end."""
    with source.open() as file:
        file.seek(max(0, source.survey.size - LAST_BYTES))
        ending = file.read().decode(reading.encoding or source.survey.encoding, errors="ignore")
    try:
        last = [cells for _, cells in split(ending.splitlines()[-50:], [], separator, "")[0] if is_filled(cells)]
        if not last or not may_end_in_notes(last[-1], head):  # which spares most files a pass
            return math.inf, 0
        numbers, lines = zip(*deque(enumerate(text_lines(source, reading), 1), maxlen=TAIL), strict=True)
        rows = list(filled_rows(split(lines, [], separator, "", numbers[0])[0], reading))
    except UserError:  # reading the rows will name the line
        return math.inf, 0
    count = count_notes(rows)
    return (rows[-count - 1][0], count) if count else (math.inf, 0)


@dataclass
class _Body:
    """The data rows. Going through `blocks` notes the lines on which they lie."""

    source: Source
    reading: Reading
    separator: str
    layout: Layout
    head: list[Row]
    next_line: int  # below the head
    last_line: float  # on which a row of the table may start
    lines: list[Ints] = field(default_factory=list)  # by block
    empty_lines: list[int] = field(default_factory=list)
    last_spelled: int = 0  # the last of those that shows its empty cells, as `,` and `""` do

    def blocks(self) -> Iterator[Block]:
        self.lines.clear()
        self.empty_lines.clear()
        if first := self._checked(self.head):
            yield first
        line = self.next_line
        size = max(PIECE, 40 * len(self.layout.names))  # several rows, even of a wide table
        with open_text(self.source, self.reading) as file:
            lines = _lines(file, self.source.name)
            deque(islice(lines, line - 1), maxlen=0)
            while piece := file.read(size) + next(lines, ""):
                block = self._at_once(piece)
                if block and not self._needs_checking(block, line):
                    self.lines.append(line + np.arange(len(block)))
                    line += len(block)
                else:
                    rows, line = split(list(io.StringIO(piece)), lines, self.separator, self.source.name, line)
                    block = self._checked(rows)
                if block:
                    yield block

    def empty_rows(self) -> list[int]:
        """Their lines. Blank lines at the end of the file are no rows."""
        end = max(self.last_spelled, np.concatenate(self.lines).max(initial=0))
        return [line for line in self.empty_lines if line <= end]

    def _at_once(self, piece: str) -> Block | None:
        """None unless the text is regular."""
        width = len(self.layout.names)
        extra = self.layout.usual_length - width  # separators that end every row but not the header, or the reverse
        if extra > 0:
            ending = self.separator * extra + "\n"
            if piece.count(ending) != piece.count("\n"):
                return None
            piece = piece.replace(ending, "\n")
        elif extra < 0:
            piece = piece.replace("\n", self.separator * -extra + "\n")
        return Block.of_regular_text(piece, self.separator, width)

    def _checked(self, rows: Iterable[Row]) -> Block:
        """Row by row, which is what defines the result."""
        width = len(self.layout.names)
        filled = []
        for line, cells in rows:
            if not self.layout.first_line <= line <= self.last_line or self.reading.skips(line):
                continue
            if is_filled(cells):
                filled.append((line, cells))
            elif cells:
                self.empty_lines.append(line)
                self.last_spelled = line
            elif width == 1:
                self.empty_lines.append(line)
        try:
            body = list(self.layout.body(filled))
        except UserError as error:
            if not _has_stray_returns(self.source, self.reading):
                raise
            cause = "The file also has carriage returns within lines, which end a row unless their cell is in quotes."
            raise UserError(f"{error.problem} {cause}", error.remedy, error.place) from None
        self.lines.append(np.array([line for line, _ in body], dtype=int))
        return Block.of_rows([cells for _, cells in body], width)

    def _needs_checking(self, block: Block, line: int) -> bool:
        """Whether `_checked` might pass over or refuse any of its rows."""
        if line + len(block) - 1 > self.last_line:
            return True
        skip = self.reading.skip
        if not isinstance(skip, int) and any(line <= skipped < line + len(block) for skipped in skip):
            return True
        is_visible = (block.initials > ord(" ")) & (block.initials <= ord("~"))
        may_be_empty = ~is_visible.any(axis=1)
        may_be_remark = np.isin(block.initials[:, 0], list(b"`#"))  # a code fence, or a comment
        may_be_header = (block.lengths[:, : len(self._header_lengths)] == self._header_lengths).all(axis=1)
        return bool((may_be_empty | may_be_remark).any() or (self.layout.header and may_be_header.any()))

    @cached_property
    def _header_lengths(self) -> Ints:
        cells = self.layout.header[1][: len(self.layout.names)] if self.layout.header else []
        return np.array([len(cell.strip(" ").encode(errors="replace")) for cell in cells], dtype=int)


def _has_stray_returns(source: Source, reading: Reading) -> bool:
    """Whether a few stand alone, where lines end in line feeds. pandas leaves them unquoted in a cell."""
    with io.TextIOWrapper(source.open(), reading.encoding or source.survey.encoding, "replace", newline="") as file:
        endings = Counter(line[-1] for line in iter(partial(file.readline, MAX_LINE), ""))
    return 0 < endings["\r"] < endings["\n"]


def _refuse_split_decimals(lines: list[str], name: str) -> None:
    """Unquoted decimal commas also make rows one cell longer than the header, as R's row names do."""
    if all(re.fullmatch(r'\d+,[^".]*\d,\d+\s*|\s*', line) for line in lines):
        raise UserError(
            "Every row has one cell more than the header: a row name, or half of a number with a decimal comma.",
            "For row names, start the header with a comma. For decimal commas, save the file with semicolons.",
            name,
        )
