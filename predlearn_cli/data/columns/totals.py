"""Rows that sum up the others, and would be fitted as if they were cases."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import pairwise

import numpy as np

from predlearn_cli.core.arrays import Floats
from predlearn_cli.core.errors import UserError
from predlearn_cli.data.columns.column import Column

_SUM = re.compile(r"(grand |sub-? ?)?(totals?|sum|summe|gesamt|totale|totaal|suma|somme)(\W.{0,20})?", re.I)
_MEAN = re.compile(r"(mean|average|avg|mittelwert|moyenne)(\W.{0,20})?", re.I)
MOST_COLUMNS, MOST_LABELS = 50, 10
Summary = Callable[[Floats], float]


def totals_rows(columns: Sequence[Column]) -> list[int]:
    """Labelled rows whose numbers bear the label out; or the last row, on either kind of evidence alone."""
    columns, last = columns[:MOST_COLUMNS], len(columns[0]) - 1
    if last < 2:
        return []
    numbers = list(_numbers(columns))

    def borne_out(row: int, others: slice, summary: Summary) -> bool:
        sums = [_sums_up(values[row], values[others], summary, 5e-3) for values in numbers if abs(values[row]) > 0]
        return 2 * sum(sums) > len(sums)

    for _, rows in _labelled(columns, _SUM):
        edges = [-1, *rows, last + 1]  # a subtotal sums the rows since the one before, or up to the next
        above, below = ([slice(a + 1, b) for a, b in pairwise(edges)][start:] for start in (0, 1))
        if rows == [last] or any(
            all(borne_out(row, block, np.sum) for row, block in zip(rows[:3], blocks, strict=False))
            for blocks in (above, below)
        ):
            return rows
    for column, rows in _labelled(columns, _MEAN):
        # A rating of 'average' may well go with average numbers, but it seldom comes once, at the table's end.
        is_apart = len(rows) == 1 and rows[0] > last - 5
        if is_apart and (borne_out(rows[0], slice(rows[0]), np.mean) or (rows == [last] and column.kind != "category")):
            return rows
    has_gap = any(_is_blank(column, last) for column in columns)
    telling = [each for each in numbers if abs(each[last]) > 0 and np.count_nonzero(np.nan_to_num(each[:500])) > 4]
    sums = [_sums_up(values[last], values[:last], np.sum, 1e-6) for values in telling]
    return [last] if sum(sums) >= 2 - has_gap and 2 * sum(sums) > len(sums) else []


def _labelled(columns: Sequence[Column], label: re.Pattern[str]) -> Iterator[tuple[Column, list[int]]]:
    """The rows of each such label."""
    for column in columns:
        codes = [code for code, text in enumerate(column.cells.spellings or ()) if label.fullmatch(text)]
        for code in codes[:MOST_LABELS]:
            if rows := np.flatnonzero(column.codes == code).tolist():
                yield column, rows


def _numbers(columns: Sequence[Column]) -> Iterator[Floats]:
    for column in columns:
        if column.kind == "number":
            with suppress(UserError):  # it is raised if the column is used
                yield column.numbers


def _sums_up(value: float, others: Floats, summary: Summary, tolerance: float) -> bool:
    """One other number that is not 0 would be its own sum, and proves nothing."""
    present = others[~np.isnan(others)] if np.isnan(others.sum()) else others
    return bool(np.count_nonzero(present) > 1 and abs(summary(present) - value) <= tolerance * abs(value))


def _is_blank(column: Column, row: int) -> bool:
    cells = column.cells
    return bool(np.isnan(cells.values[row])) if cells.spellings is None else not cells.spellings[cells.values[row]]
