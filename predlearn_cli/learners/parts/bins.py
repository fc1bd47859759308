"""Every column as a byte per row, which is all that a forest or a boosted tree sees of it.

Bins keep only the order of numbers, so no offset or scale costs digits.
"""

from dataclasses import dataclass

import numpy as np

from predlearn_cli.core.archive import stored
from predlearn_cli.core.arrays import Floats, Ints
from predlearn_cli.core.dataset import Feature

GAP = 0
"""The bin of a missing number, and of a level that is too rare to have its own, or new."""

BYTE = 256
MOST_BINS = 250  # LightGBM adds a few of its own, and is quickest while all fit in a byte


@stored("bins")
@dataclass(frozen=True)
class Bins:
    cuts: dict[int, Floats]  # by numeric column, ascending: bin 1 ends with the first cut
    levels: dict[int, Ints]  # by category: the bin of each level, then of a missing cell, then of an unseen level

    @staticmethod
    def learn(x: Floats, features: tuple[Feature, ...], most: int) -> "Bins":
        """At most `most` bins for a number, and `MOST_BINS` for a category."""
        cuts, levels = {}, {}
        for j, feature in enumerate(features):
            if feature.levels is None:
                cuts[j] = _cuts(x[:, j], most)
            else:
                levels[j] = _level_bins(x[:, j], len(feature.levels))
        return Bins(cuts, levels)

    def apply(self, x: Floats) -> Ints:
        """(n, d) bytes."""
        binned = np.empty(x.shape, dtype=np.uint8)
        for j, cuts in self.cuts.items():
            binned[:, j] = np.where(np.isnan(x[:, j]), GAP, 1 + np.searchsorted(cuts, x[:, j]))
        for j, bins in self.levels.items():
            binned[:, j] = bins[_codes(x[:, j], len(bins) - 2)]
        return binned


def _cuts(column: Floats, most: int) -> Floats:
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


def _level_bins(column: Floats, levels: int) -> Ints:
    """The commonest levels get a bin each. Being missing counts as a level."""
    counts = np.bincount(_codes(column, levels), minlength=levels + 2)
    commonest = np.argsort(-counts, kind="stable")[: min(np.count_nonzero(counts), MOST_BINS)]
    bins = np.full(levels + 2, GAP, dtype=np.uint8)
    bins[commonest] = 1 + np.arange(len(commonest))
    return bins


def _codes(column: Floats, levels: int) -> Ints:
    """An unseen level keeps its code of −1, which indexes the last entry."""
    return np.nan_to_num(column, nan=levels).astype(int)
