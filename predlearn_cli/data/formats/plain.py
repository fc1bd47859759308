"""Finding and converting a block's plain numbers: those whose spelling says nothing that their value does not."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from predlearn_cli.core.arrays import Bools, Floats
from predlearn_cli.data.formats.block import Block, Bytes

Converter = Callable[[Block, Bools], Floats]
"""The values of the chosen cells, correctly rounded; anything elsewhere. A malformed one raises ValueError."""

LONG_ID = 16  # digits that a float may not hold
_DIGIT, _SIGN, _MARK, _EXPONENT, _OTHER = (1 << bit for bit in range(5))
_COMMA_TO_POINT = bytes.maketrans(b",", b".")
_NUMBER = re.compile(rb"[-+]?(\d+([.,]\d*)?|[.,]\d+)([eE][-+]?\d+)?")


@dataclass(frozen=True)
class Numbers:
    """What a block holds under one decimal mark. The flags are by column."""

    values: Floats  # (rows, width); NaN where missing
    is_plain: Bools
    proves_mark: Bools  # by a cell such as 1.5
    is_doubtful: Bools  # for a cell such as 1.234, where the mark may separate thousands


def read_numbers(block: Block, columns: Bools, mark: str, missing: Sequence[str], convert: Converter) -> Numbers:
    """Tries the chosen columns. One with a code such as 007, or a very long whole number, is not plain."""
    kinds = _kinds_in_cells(block, mark)
    is_code = (kinds == _DIGIT) & (block.initials == ord("0")) & (block.lengths > 1)
    is_code |= (kinds <= _DIGIT | _SIGN) & (block.lengths >= LONG_ID)
    is_number = (kinds & (_DIGIT | _OTHER) == _DIGIT) & ~is_code
    is_missing = block.holds(missing, among=~is_number & columns)
    is_plain = columns & (is_number | is_missing).all(axis=0)
    try:
        values = convert(block, is_number & is_plain)
    except ValueError:  # a date such as 2024-01-31 is made of the same characters
        cells = block.content.split(b"\n")[:-1]
        is_number &= np.fromiter(map(_NUMBER.fullmatch, cells), bool).reshape(kinds.shape)
        is_missing = block.holds(missing, among=~is_number & columns)
        is_plain &= (is_number | is_missing).all(axis=0)
        values = convert(block, is_number & is_plain)
    values = np.where(is_number & is_plain, values, np.nan)
    is_plain &= ~np.isinf(values).any(axis=0)
    is_marked = is_number & (kinds & _MARK > 0)
    is_doubtful = is_marked & (kinds < _EXPONENT) & _may_be_thousands(block, mark, kinds & _SIGN > 0)
    return Numbers(values, is_plain, (is_marked & ~is_doubtful).any(axis=0), is_doubtful.any(axis=0))


def _may_be_thousands(block: Block, mark: str, is_signed: Bools) -> Bools:
    """One to three digits that do not start with 0, the mark, and three more."""
    found: Bools = block.codes.take(block.ends - 4, mode="clip") == ord(mark)
    if found.any():
        digits = block.lengths - 4 - is_signed
        found &= (digits >= 1) & (digits <= 3) & (block.codes[block.starts + is_signed] != ord("0"))
    return found


def _kinds_in_cells(block: Block, mark: str) -> Bytes:
    """(rows, width): a bit for each kind of character that the cell holds."""
    table = np.full(256, _OTHER, dtype=np.uint8)
    for characters, kind in {"0123456789": _DIGIT, "+-": _SIGN, mark: _MARK, "eE": _EXPONENT, "\n": 0}.items():
        table[list(characters.encode())] = kind
    kinds = np.frombuffer(block.content.translate(table.tobytes()), np.uint8)
    return np.bitwise_or.reduceat(kinds, block.starts.ravel()).reshape(block.starts.shape)


def convert_by_numpy(block: Block, chosen: Bools) -> Floats:
    cells = np.array(block.content.translate(_COMMA_TO_POINT).split(b"\n")[:-1], dtype=object)
    values = np.empty(chosen.shape)
    values[chosen] = cells[chosen.ravel()].astype(float)
    return values


def convert_by_arrow(block: Block, chosen: Bools) -> Floats:
    """Several times as fast, and on any thread, but it has to be imported."""
    import pyarrow as pa

    offsets = np.append(0, np.cumsum(block.lengths))
    content = block.content.translate(_COMMA_TO_POINT, delete=b"\n")
    validity = np.packbits(chosen, bitorder="little")
    cells = pa.LargeStringArray.from_buffers(chosen.size, *map(pa.py_buffer, (offsets, content, validity)))
    _, values = cells.cast(pa.float64()).buffers()  # `to_numpy` would import pandas
    return np.frombuffer(values, float, chosen.size).reshape(chosen.shape)
