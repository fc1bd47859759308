"""Many rows of cells in one run of bytes, so that NumPy can look at them all at once."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from predlearn_cli.base.caching import cached_property
from predlearn_cli.core.arrays import Bools, Ints
from predlearn_cli.data.formats.dialect import SPACES

Bytes = NDArray[np.uint8]
_END, _QUOTE = b'\n"'


@dataclass(frozen=True)
class Block:
    content: bytes  # UTF-8, row by row: each cell without quotes or padding, then a line feed
    width: int

    @staticmethod
    def of_rows(rows: Sequence[list[str]], width: int) -> "Block":
        text = "".join("\n".join(cells) + "\n" for cells in rows)
        if text.count("\n") != len(rows) * width:
            text = "".join(cell.replace("\n", " ") + "\n" for cells in rows for cell in cells)
        return Block(_unpadded(text.encode(errors="replace")), width)

    @staticmethod
    def of_regular_text(text: str, separator: str, width: int) -> "Block | None":
        """None unless each line is a row of `width` cells, with quotes only around whole cells.

        Such text can be cut in one way only, so the result is what `dialect.split` would give.
        """
        if not separator.isascii() or not text.endswith("\n"):
            return None
        codes = np.frombuffer(text.encode(errors="replace"), np.uint8).copy()
        is_line_end = codes == _END
        is_break = is_line_end | (codes == ord(separator))
        breaks = np.flatnonzero(is_break)
        if separator == SPACES and (is_break[breaks - 1].any() or _has_other_space(text)):
            return None
        quotes = np.flatnonzero(codes == _QUOTE) if '"' in text else breaks[:0]
        if len(quotes):
            is_edge = is_break | (codes == _QUOTE)  # a doubled quote closes and opens again
            if len(quotes) % 2 or not (is_edge[quotes[::2] - 1].all() and is_edge[quotes[1::2] + 1].all()):
                return None
            breaks = breaks[np.searchsorted(quotes, breaks) % 2 == 0]
        if len(breaks) != width * np.count_nonzero(is_line_end) or not is_line_end[breaks[width - 1 :: width]].all():
            return None
        codes[breaks] = _END
        if len(quotes):
            is_text = (np.arange(len(quotes)) % 2 == 0) & (codes[quotes - 1] == _QUOTE)  # the second of two
            codes = np.delete(codes, quotes[~is_text])
        return Block(_unpadded(codes.tobytes()), width)

    def __len__(self) -> int:
        return len(self.ends)

    @property
    def codes(self) -> Bytes:
        return np.frombuffer(self.content, np.uint8)

    @cached_property
    def ends(self) -> Ints:
        """(rows, width): where each cell's line feed is."""
        return np.flatnonzero(self.codes == _END).reshape(-1, self.width)

    @cached_property
    def starts(self) -> Ints:
        starts = np.zeros_like(self.ends)
        np.add(self.ends.ravel()[:-1], 1, out=starts.ravel()[1:])
        return starts

    @cached_property
    def lengths(self) -> Ints:
        return self.ends - self.starts

    @cached_property
    def initials(self) -> Bytes:
        return self.codes.take(self.starts)

    def by_column(self, columns: Bools) -> list[bytes]:
        """The cells of each chosen column, each with its line feed."""
        lengths = self.lengths.T[columns] + 1  # (columns, rows)
        ends = np.cumsum(lengths)
        places = np.repeat((self.ends.T[columns].ravel() + 1 - ends).astype(np.int32), lengths.ravel())
        places += np.arange(len(places), dtype=np.int32)
        content = self.codes.take(places).tobytes()
        return [content[start:stop] for start, stop in pairwise([0, *np.cumsum(lengths.sum(axis=1)).tolist()])]

    def holds(self, spellings: Sequence[str], among: Bools) -> Bools:
        """(rows, width): which of the cells `among` are spelled in one of those ways."""
        if not among.any():
            return among
        cells = np.flatnonzero(among)
        starts, lengths = self.starts.ravel()[cells], self.lengths.ravel()[cells]
        found = np.zeros(among.size, dtype=bool)
        for spelling in spellings:
            wanted = np.frombuffer(spelling.encode(errors="replace"), np.uint8)
            as_long = lengths == len(wanted)
            is_same = self.codes[starts[as_long, None] + np.arange(len(wanted))] == wanted
            found[cells[as_long]] |= is_same.all(axis=1)
        return found.reshape(among.shape)


def texts_in(content: bytes) -> list[str]:
    """Cells that each end in a line feed."""
    return content.decode().split("\n")[:-1]


def _has_other_space(text: str) -> bool:
    """Whether `str.split` might cut it elsewhere than at spaces and line feeds."""
    return not text.isascii() or any(space in text for space in "\t\v\f\x1c\x1d\x1e\x1f")


def _unpadded(content: bytes) -> bytes:
    if b" " not in content:
        return content
    codes = np.frombuffer(content, np.uint8)
    is_space, is_end = codes == ord(" "), codes == _END
    if is_space[0] or (is_space[1:] & is_end[:-1]).any() or (is_space[:-1] & is_end[1:]).any():
        return b"\n".join([cell.strip(b" ") for cell in content.split(b"\n")])
    return content
