"""Every feature as a byte or a few per row, which is all that a forest or a boosted tree sees of it.

Bins keep only the order of numbers, so no offset or scale costs digits.
"""

from dataclasses import dataclass
from operator import itemgetter

import numpy as np

from predlearn_cli.base.archive import stored
from predlearn_cli.base.caching import cached_property
from predlearn_cli.core.arrays import Floats, Ints

GAP = 0
"""The bin of a missing number, and of a level that training never met."""

BYTE = 256
MOST_BINS = 250  # LightGBM adds a few of its own, and is quickest while all fit in a byte


@stored("bins")
@dataclass(frozen=True)
class Bins:
    """A table by level has the bin of each level, then of a missing cell, then of an unseen level."""

    cuts: dict[int, Floats]  # by number, ascending: bin 1 ends with the first cut
    levels: dict[int, Ints]  # by category that is cut into sets of levels: a table by level
    effects: tuple[tuple[int, Ints], ...] = ()  # categories, each with a table that orders its levels by an effect

    @cached_property
    def source(self) -> Ints:
        """The feature behind each column of bytes."""
        return np.array([j for j, _ in self._columns])

    @property
    def unordered(self) -> list[int]:
        """The columns of bytes whose order means nothing."""
        return [int(np.argmax(self.source == j)) for j in self.levels]  # a category's effects come later

    def apply(self, x: Floats) -> Ints:
        """(n, columns) bytes."""
        binned = np.empty((len(x), len(self._columns)), dtype=np.uint8)
        for place, (j, table) in enumerate(self._columns):
            if j in self.cuts:
                binned[:, place] = number_bins(x[:, j], table)
            else:
                binned[:, place] = table[level_codes(x[:, j], len(table) - 2)]
        return binned

    @cached_property
    def _columns(self) -> list[tuple[int, Floats]]:
        """Each one's feature, and its cuts or table. Cuts too many for a byte are dealt out to several columns."""
        columns = list(self.levels.items())
        for j, cuts in self.cuts.items():
            hands = len(cuts) // MOST_BINS + 1
            columns += [(j, cuts[first::hands]) for first in range(hands)]
        return [*sorted(columns, key=itemgetter(0)), *self.effects]


def number_bins(column: Floats, cuts: Floats) -> Ints:
    """From fewer than `MOST_BINS` cuts."""
    return np.where(np.isnan(column), GAP, 1 + np.searchsorted(cuts, column)).astype(np.uint8)


def even_cuts(column: Floats, most: int) -> Floats:
    """Midway between neighbouring values: between all of them, if they are few."""
    values, counts = np.unique(column[~np.isnan(column)], return_counts=True)
    last = np.arange(len(values) - 1)  # the last value of each bin
    if len(values) > most:
        # A common value counts as one bin's worth of rows, so that a column of mostly zeros keeps its detail.
        for _ in range(4):
            counts = np.minimum(counts, -(-counts.sum() // most))
        passed = np.cumsum(counts)
        last = np.unique(np.searchsorted(passed * most, passed[-1] * np.arange(1, most)))
        last = last[last < len(values) - 1]
    return midway(values[last], values[last + 1])


def midway(low: Floats, high: Floats) -> Floats:
    """At least `low` and below `high`, even where they are neighbouring floats."""
    middle = (low + high) / 2
    return np.where(middle < high, middle, low)


def level_bins(counts: Ints) -> Ints:
    """From the rows of each level: a bin for each that has any, the commonest first."""
    seen = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
    bins = np.full(len(counts), GAP, dtype=np.uint8)
    bins[seen] = 1 + np.arange(len(seen))
    return bins


def level_codes(column: Floats, levels: int) -> Ints:
    """Being missing counts as a level. An unseen level keeps its code of −1, which indexes a table's last entry."""
    return np.nan_to_num(column, nan=levels).astype(int)
