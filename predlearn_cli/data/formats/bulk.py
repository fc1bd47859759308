"""From a text file's blocks to its columns: numbers where they are plain, and spellings elsewhere."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import accumulate, islice
from typing import Any

import numpy as np

from predlearn_cli.core.arrays import Bools, Floats, Ints
from predlearn_cli.data.cells import Cells, Reading, name_key, tidy_all
from predlearn_cli.data.columns.numbers import parse
from predlearn_cli.data.formats.block import Block, Bytes, texts_in
from predlearn_cli.data.formats.converters import ByPython, Converter
from predlearn_cli.data.formats.layout import HEAD, Layout, named_like_id
from predlearn_cli.runtime.threads import together

LONG_ID = 16  # digits that a float may not hold
_DIGIT, _SIGN, _MARK, _EXPONENT, _OTHER = (1 << bit for bit in range(5))
_NUMBER = re.compile(rb"[-+]?(\d+([.,]\d*)?|[.,]\d+)([eE][-+]?\d+)?")
BLOCKS_AT_ONCE = 8
HELD_BYTES = 1 << 26  # of text that has no codes yet, in all columns together
PARALLEL_ROWS = 10_000  # from which a column is worth a thread


@dataclass(frozen=True)
class Numbers:
    """What a block holds under one decimal mark. The flags are by column."""

    values: Floats  # (rows, width); NaN where missing
    is_plain: Bools
    proves_mark: Bools  # by a cell such as 1.5
    is_doubtful: Bools  # for a cell such as 1.234, where the mark may separate thousands


def read_numbers(block: Block, columns: Bools, mark: str, missing: Sequence[str], converter: Converter) -> Numbers:
    """Tries the chosen columns. One with a code such as 007, or a very long whole number, is not plain."""
    kinds = _kinds_in_cells(block, mark)
    is_code = (kinds == _DIGIT) & (block.initials == ord("0")) & (block.lengths > 1)
    is_code |= (kinds <= _DIGIT | _SIGN) & (block.lengths >= LONG_ID)
    is_number = (kinds & (_DIGIT | _OTHER) == _DIGIT) & ~is_code
    is_missing = block.holds(missing, among=~is_number & columns)
    is_plain = columns & (is_number | is_missing).all(axis=0)
    try:
        values = converter.numbers(block, is_number & is_plain)
    except ValueError:  # a date such as 2024-01-31 is made of the same characters
        cells = block.content.split(b"\n")[:-1]
        is_number &= np.fromiter(map(_NUMBER.fullmatch, cells), bool).reshape(kinds.shape)
        is_missing = block.holds(missing, among=~is_number & columns)
        is_plain &= (is_number | is_missing).all(axis=0)
        values = converter.numbers(block, is_number & is_plain)
    values = np.where(is_number & is_plain, values, np.nan)
    is_plain &= ~np.isinf(values).any(axis=0)
    is_marked = is_number & (kinds & _MARK > 0)
    is_doubtful = is_marked & _may_be_thousands(block, mark, kinds)
    return Numbers(values, is_plain, (is_marked & ~is_doubtful).any(axis=0), is_doubtful.any(axis=0))


def _may_be_thousands(block: Block, mark: str, kinds: Bytes) -> Bools:
    """One to three digits that do not start with 0, the mark, and three more."""
    found: Bools = (block.codes.take(block.ends - 4, mode="clip") == ord(mark)) & (kinds < _EXPONENT)
    cells = np.flatnonzero(found)
    is_signed = kinds.take(cells) & _SIGN > 0
    digits = block.lengths.take(cells) - 4 - is_signed
    leading = block.codes.take(block.starts.take(cells) + is_signed)
    found.put(cells, (digits >= 1) & (digits <= 3) & (leading != ord("0")))
    return found


def _kinds_in_cells(block: Block, mark: str) -> Bytes:
    """(rows, width): a bit for each kind of character that the cell holds."""
    table = np.full(256, _OTHER, dtype=np.uint8)
    for characters, kind in {"0123456789": _DIGIT, "+-": _SIGN, mark: _MARK, "eE": _EXPONENT, "\n": 0}.items():
        table[list(characters.encode())] = kind
    kinds = np.frombuffer(block.content.translate(table.tobytes()), np.uint8)
    return np.bitwise_or.reduceat(kinds, block.starts.ravel()).reshape(block.starts.shape)


class _Spelled:
    """A column's cells as they come. Every so often their text gives way to codes."""

    def __init__(self, converter: Converter, room: int) -> None:
        self.converter = converter
        self.room = room  # bytes
        self.codes: list[Ints] = []
        self.distinct = b""
        self.waiting = bytearray()

    def add(self, content: bytes) -> None:
        self.waiting += content
        if len(self.waiting) > max(self.room, 4 * len(self.distinct)):  # those are hashed again; this keeps it linear
            self.settle()

    def settle(self) -> None:
        known = self.distinct.count(b"\n")  # these go first, and so keep their codes
        codes, self.distinct = self.converter.codes(self.distinct + self.waiting)
        self.codes.append(codes[known:])
        self.waiting = bytearray()

    def cells(self, name: str, unnamed: bool) -> Cells:
        """Once it is settled."""
        return Cells(name, np.concatenate(self.codes), tidy_all(texts_in(self.distinct)), unnamed=unnamed)


@dataclass(frozen=True)
class _Pass:
    """What one pass over the blocks gives. The flags are by column."""

    columns: list[Cells]
    is_plain: Bools
    proves_mark: Bools
    is_doubtful: Bools


@dataclass(frozen=True)
class Bulk:
    blocks: Callable[[], Iterator[Block]]  # from the start, at each call
    most_rows: int
    layout: Layout
    reading: Reading
    separator: str
    converter: Converter

    def read(self) -> tuple[list[Cells], frozenset[str]]:
        """The columns, and the decimal mark if the plain ones prove it.

        The first block shows which columns may be plain. If a later one shows otherwise, the file is read again.
        """
        head = next(self.blocks())
        mark, is_plain = self._likely_mark(head, ~self._spelling_matters(head))
        while True:
            found = self._read_once(mark, is_plain)
            still_plain = found.is_plain
            if (still_plain == is_plain).all():
                is_proven = bool((found.proves_mark & is_plain).any())
                if not (found.is_doubtful & is_plain).any() or self._is_settled(mark, is_proven, found.columns):
                    return found.columns, frozenset([mark] if is_proven else [])
                still_plain = is_plain & ~found.is_doubtful
            is_plain = still_plain
            del found

    def _spelling_matters(self, head: Block) -> Bools:
        """Labels; and ids or classes such as 1.10, which would not be spelled back as they were."""
        if re.fullmatch(r"(%\w)+[.,](%\w)+", self.reading.date_format or ""):  # any column may be the time, as 2024.10
            return np.ones(head.width, dtype=bool)
        keys = [name_key(name) for name in self.layout.names]
        labels = {name_key(name) for name in self.reading.labels}
        target = [name_key(name) for name in self.reading.expected[:1]]
        matters = np.array([key in labels for key in keys])
        may_name = np.array([not name or named_like_id(name) for name in self.layout.names])
        may_matter = may_name | np.isin(keys, target)
        for j, texts in zip(np.flatnonzero(may_matter), map(texts_in, head.by_column(may_matter)), strict=True):
            if may_name[j] or 2 * len(set(texts)) < HEAD:
                matters[j] |= any(text and not text.isdecimal() for text in texts)
        return matters

    def _likely_mark(self, head: Block, columns: Bools) -> tuple[str, Bools]:
        """The decimal mark under which most of those columns are plain, and which they are."""
        marks = self.reading.decimal or (".," if b"," in head.content else ".")
        plain = {mark: self._numbers(head, columns, mark, ByPython()).is_plain for mark in marks}
        return max(plain.items(), key=lambda item: np.count_nonzero(item[1]))

    def _is_settled(self, mark: str, is_proven: bool, columns: list[Cells]) -> bool:
        """Whether 1.234 is evidently to be read by that mark. If not, it is left to be typed by its spelling."""
        if self.reading.decimal:
            return True
        is_usual = mark == "." and self.separator != ";" and self.reading.usual_decimal != ","
        return (is_proven or is_usual) and not any(self._disputes(cells, mark) for cells in columns if cells.spellings)

    def _disputes(self, cells: Cells, mark: str) -> bool:
        """Whether the column may prove the other mark."""
        joined = "".join(cells.spellings or ())
        if "." not in joined and "," not in joined:
            return False
        missing = self.reading.missing_in(cells.name)

        def fits(decimal: str) -> bool:
            marked = (text for text in cells.spellings or () if ("." in text or "," in text) and text not in missing)
            return not any(np.isnan(parse(text, decimal)) for text in marked)

        fitting = list(filter(fits, ".,"))
        return len(fitting) == 1 and fitting != [mark]

    def _numbers(self, block: Block, columns: Bools, mark: str, converter: Converter) -> Numbers:
        # A spelling that is missing in one column alone makes that column spelled, and is dealt with when it is typed.
        return read_numbers(block, columns, mark, self.reading.missing_in(""), converter)

    def _read_once(self, mark: str, as_numbers: Bools) -> _Pass:
        numbers = np.empty((np.count_nonzero(as_numbers), self.most_rows))
        count = np.count_nonzero(~as_numbers)
        spelled = [_Spelled(self.converter, HELD_BYTES // int(count)) for _ in range(count)]
        is_plain = as_numbers.copy()
        proves_mark, is_doubtful = np.zeros((2, len(as_numbers)), dtype=bool)
        blocks = self.blocks()

        def cut_batch() -> list[Block]:
            return list(islice(blocks, BLOCKS_AT_ONCE))

        def read(block: Block, first_row: int) -> tuple[Numbers, list[bytes]]:
            found = self._numbers(block, is_plain, mark, self.converter)
            numbers[:, first_row : first_row + len(block)] = found.values.T[as_numbers]
            return found, block.by_column(~as_numbers)

        rows = 0
        batch = cut_batch()
        while batch:
            *first_rows, rows = accumulate(map(len, batch), initial=rows)
            batch, *results = together(
                cut_batch, *(partial(read, *each) for each in zip(batch, first_rows, strict=True))
            )
            for found, contents in results:
                is_plain &= found.is_plain
                proves_mark |= found.proves_mark
                is_doubtful |= found.is_doubtful
                for column, content in zip(spelled, contents, strict=True):
                    column.add(content)
        return _Pass(self._columns(as_numbers, numbers[:, :rows], spelled), is_plain, proves_mark, is_doubtful)

    def _columns(self, as_numbers: Bools, numbers: Floats, spelled: list[_Spelled]) -> list[Cells]:
        ends_of_columns = [partial(pick.reduce, numbers, axis=1) for pick in (np.fmin, np.fmax)]
        jobs: list[Callable[[], Any]] = [*ends_of_columns, *(column.settle for column in spelled)]
        lows, highs, *_ = together(*jobs) if numbers.shape[1] >= PARALLEL_ROWS else [job() for job in jobs]
        extremes = zip(lows.tolist(), highs.tolist(), strict=True)
        plain = zip(numbers, extremes, strict=True)
        others = iter(spelled)
        columns = []
        for j, is_plain in enumerate(as_numbers):
            name = self.layout.column_name(j)
            unnamed = not self.layout.names[j]
            if is_plain:
                values, ends = next(plain)
                columns.append(Cells(name, values, unnamed=unnamed, extremes=ends))
            else:
                columns.append(next(others).cells(name, unnamed))
        return columns
