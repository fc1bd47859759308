"""Rows that sum up the others, and would be fitted as if they were cases."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import pairwise

import numpy as np

from predlearn_cli.base.errors import UserError
from predlearn_cli.core.arrays import Floats
from predlearn_cli.data.columns.column import Column

# Each finds whole lines. Looking ahead at the initial makes that several times quicker.
_SUFFIX = r"(?:[^\w\n].{0,20})?"
_SUM = rf"\n(?=[gst])((?:grand |sub-? ?)?(?:totals?|sum|summe|gesamt|totale|totaal|suma|somme){_SUFFIX})$"
_MEAN = rf"\n(?=[am])((?:mean|average|avg|mittelwert|moyenne){_SUFFIX})$"
MOST_COLUMNS, MOST_LABELS = 50, 10
LAST_ROWS = 5  # among which a mean may stand, beside other summaries
Summary = Callable[[Floats], float]


def totals_rows(columns: Sequence[Column]) -> list[int]:
    """Labelled rows whose numbers bear the label out; or the last row, on either kind of evidence alone."""
    columns = columns[:MOST_COLUMNS]
    if len(columns[0]) < 3:
        return []
    numbers = list(_numbers(columns))
    return _labelled_sums(columns, numbers) or _labelled_mean(columns, numbers) or _unlabelled_sum(columns, numbers)


def _labelled_sums(columns: Sequence[Column], numbers: list[Floats]) -> list[int]:
    """A subtotal sums the rows since the one before, or those up to the next."""
    last = len(columns[0]) - 1
    for _, rows in _labelled(columns, _SUM):
        if rows == [last]:
            return rows
        between = [slice(start + 1, stop) for start, stop in pairwise([-1, *rows, last + 1])]
        for parts in (between, between[1:]):
            if all(_is_borne_out(numbers, row, part, np.sum) for row, part in zip(rows[:3], parts, strict=False)):
                return rows
    return []


def _labelled_mean(columns: Sequence[Column], numbers: list[Floats]) -> list[int]:
    """A rating of 'average' may well go with average numbers, but it seldom comes once, at the table's end."""
    last = len(columns[0]) - 1
    for column, rows in _labelled(filter(_ends_with_mean, columns), _MEAN):
        if len(rows) > 1 or rows[0] <= last - LAST_ROWS:
            continue
        if _is_borne_out(numbers, rows[0], slice(rows[0]), np.mean) or (rows == [last] and column.kind != "category"):
            return rows
    return []


def _ends_with_mean(column: Column) -> bool:
    spellings = column.cells.spellings
    return spellings is not None and bool(_labels([spellings[code] for code in column.codes[-LAST_ROWS:]], _MEAN))


def _unlabelled_sum(columns: Sequence[Column], numbers: list[Floats]) -> list[int]:
    """Two columns must sum to the last row exactly; or one, if that row also has a gap."""
    last = len(columns[0]) - 1
    needed = 1 if any(_is_blank(column, last) for column in columns) else 2
    telling = [each for each in numbers if abs(each[last]) > 0 and np.count_nonzero(np.nan_to_num(each[:500])) > 4]
    summing = sum(_sums_up(values[last], values[:last], np.sum, 1e-6) for values in telling)
    return [last] if summing >= needed and 2 * summing > len(telling) else []


def _is_borne_out(numbers: list[Floats], row: int, others: slice, summary: Summary) -> bool:
    """In most columns, allowing for rounding."""
    sums = [_sums_up(values[row], values[others], summary, 5e-3) for values in numbers if abs(values[row]) > 0]
    return 2 * sum(sums) > len(sums)


def _labelled(columns: Iterable[Column], label: str) -> Iterator[tuple[Column, list[int]]]:
    """The rows of each such label."""
    for column in columns:
        spellings = column.cells.spellings or []
        found = _labels(spellings, label)
        codes = [code for code, text in enumerate(spellings) if text in found] if found else []
        for code in codes[:MOST_LABELS]:
            if rows := np.flatnonzero(column.codes == code).tolist():
                yield column, rows


def _labels(texts: Sequence[str], label: str) -> set[str]:
    return set(re.findall(label, "\n" + "\n".join(texts), re.IGNORECASE | re.MULTILINE))


def _numbers(columns: Sequence[Column]) -> Iterator[Floats]:
    for column in columns:
        if column.kind == "number":
            with suppress(UserError):  # it is raised if the column is used
                yield column.numbers


def _sums_up(value: float, others: Floats, summary: Summary, tolerance: float) -> bool:
    """One other number that is not 0 would be its own sum, and proves nothing."""
    present = others[~np.isnan(others)] if np.isnan(others.sum()) else others
    return bool(
        len(present) and abs(summary(present) - value) <= tolerance * abs(value) and np.count_nonzero(present) > 1
    )


def _is_blank(column: Column, row: int) -> bool:
    cells = column.cells
    return bool(np.isnan(cells.values[row])) if cells.spellings is None else not cells.spellings[cells.values[row]]
