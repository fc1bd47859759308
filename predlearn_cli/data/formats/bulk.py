"""The body of a large file, cut by pandas a piece at a time: on all cores, and without a second copy in memory."""

import io
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, islice, product
from typing import Any, TextIO

import numpy as np

from predlearn_cli.core.threads import share
from predlearn_cli.data.cells import MISSING, Cells, tidy
from predlearn_cli.data.formats.dialect import SPACES

PIECE = 1 << 22  # characters
PIECES_AT_ONCE = 8


@dataclass(frozen=True)
class Bulk:
    separator: str
    decimal: str
    missing: Sequence[str] | None
    fractions: bool  # whether pandas may read them; if not, such columns are typed from their spellings

    def read(
        self, file: TextIO, like: list[Cells], as_text: set[int], most_rows: int, checked: bool
    ) -> list[Cells] | set[int] | None:
        """The columns; or those that were to be numbers and are not; or None if the rows differ in length.

        Once the rows are `checked`, cells beyond the last column are known to be empty, and are dropped.
        """
        import pandas as pd

        width, missing = len(like), list(MISSING if self.missing is None else self.missing)
        options: dict[str, Any] = {
            "sep": r"\s+" if self.separator == SPACES else self.separator,
            "header": None,
            "dtype": dict.fromkeys(as_text, object),
            "na_values": {j: missing for j in range(width) if j not in as_text},
            "keep_default_na": False,
            "decimal": self.decimal,
            "skipinitialspace": True,
            "skip_blank_lines": False,
            "low_memory": False,
            **({"names": range(width), "usecols": range(width), "index_col": False} if checked else {}),
        }
        table, rows, pieces = np.empty((width, most_rows)), 0, _pieces(file)
        seen: dict[int, dict[str, int]] = {j: {} for j in as_text}

        def parse(piece: bytes) -> Any:
            try:
                return pd.read_csv(io.BytesIO(piece), **options)
            except ValueError:
                return None

        def store(start: int, frame: Any) -> None:
            for j in range(width):
                table[j, start : start + len(frame)] = frame[j]

        while batch := list(islice(pieces, PIECES_AT_ONCE)):
            with warnings.catch_warnings(action="ignore"):
                frames = share(parse, batch)
            if any(frame is None or frame.shape[1] != width for frame in frames):
                return None
            kinds = [(j, dtype.kind) for frame in frames for j, dtype in enumerate(frame.dtypes)]
            if late := {j for j, kind in kinds if kind not in "iu" + "f" * self.fractions} - as_text:
                return late
            for frame, j in product(frames, as_text):
                codes, texts = pd.factorize(frame[j].fillna(""))
                frame[j] = np.array([seen[j].setdefault(text, len(seen[j])) for text in texts])[codes]
            *starts, rows = accumulate(map(len, frames), initial=rows)
            if rows > most_rows:
                return None
            share(lambda pair: store(*pair), list(zip(starts, frames, strict=True)))
        return [
            replace(cells, values=table[j, :rows].astype(np.int32), spellings=list(map(tidy, seen[j])))
            if j in as_text
            else replace(cells, values=table[j, :rows], spellings=None)
            for j, cells in enumerate(like)
        ]


def _pieces(file: TextIO) -> Iterator[bytes]:
    """Whole lines. One cut inside a quoted cell makes pandas fail, and the file then goes to `csv`."""
    while piece := file.read(PIECE) + file.readline():
        quotes, lines = piece.count('"') if '"' in piece else 0, [piece]
        while quotes % 2 and len(lines) < 1000 and (line := file.readline()):
            lines.append(line)
            quotes += line.count('"')
        yield "".join(lines).encode()
