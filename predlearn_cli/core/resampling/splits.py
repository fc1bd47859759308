"""Folds, as stored data: for each repeat, the fold in which each row is held out."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from predlearn_cli.core.arrays import Ints, cross_table
from predlearn_cli.core.dataset import Dataset
from predlearn_cli.core.errors import UserError, counted
from predlearn_cli.core.resampling.groups import deal, rarest_class

NEVER = -1


@dataclass(frozen=True)
class Folds:
    assignment: Ints  # (repeats, n): folds from 0; NEVER for a row that is only trained on

    @property
    def count(self) -> int:
        return int(self.assignment.max()) + 1

    @property
    def splits(self) -> list[tuple[int, int]]:
        count = self.count
        return [(repeat, fold) for repeat in range(len(self.assignment)) for fold in range(count)]

    @property
    def scored(self) -> Ints:
        """The held-out rows, once per repeat."""
        return np.nonzero(self.assignment != NEVER)[1]

    def test_rows(self, repeat: int, fold: int) -> Ints:
        return np.flatnonzero(self.assignment[repeat] == fold)

    def train_rows(self, data: Dataset, repeat: int, fold: int) -> Ints:
        assignment = self.assignment[repeat]
        if data.time is None:
            return np.flatnonzero(assignment != fold)
        earlier = assignment < fold
        if data.group is not None:
            earlier &= ~np.isin(data.group, data.group[assignment == fold])
        if not earlier.any():
            raise UserError(
                f"Fold {fold + 1} has no training rows: every earlier row belongs to one of its groups.",
                "Keep `time` to predict the future of known groups, or `group` to predict new groups.",
                "dataset",
            )
        return np.flatnonzero(earlier)


@dataclass(frozen=True)
class Splitter:
    folds: int | Literal["loo"] = 5
    repeats: int = 1
    holdout: float | None = None
    column: str | None = None
    key: str = "cv"  # the config key, for messages

    def make(self, data: Dataset, seed: int) -> Folds:
        if self.column is not None:
            return Folds(self._given(data, data.given_folds[self.column])[None])
        kind, units = _units(data)
        available = int(units.max()) + 1
        count = 2 if self.holdout else available - (kind == "time") if self.folds == "loo" else self.folds
        needed = max(2, count + (kind == "time" and not self.holdout))
        if available < needed:
            raise UserError(
                f"This split needs {counted(needed, kind)}, but has only {available}.",
                "Use fewer folds, or more data." if available > 1 else "Use more data.",
                self.key,
            )
        if kind == "time":
            shares = np.array([1 - self.holdout]) if self.holdout else np.arange(1, count + 1) / (count + 1)
            return Folds(_consecutive_blocks(units, shares)[None] - 1)
        if self.folds == "loo":
            return Folds(units[None])
        streams = [np.random.default_rng([seed, repeat]) for repeat in range(self.repeats)]
        return Folds(np.array([self._shuffled(units, data.strata, count, stream)[units] for stream in streams]))

    def _shuffled(self, units: Ints, strata: Ints, count: int, stream: np.random.Generator) -> Ints:
        """The fold of each unit (a row, or a group)."""
        sizes, tallies = np.bincount(units), None
        if len(sizes) == len(units):
            classes = np.empty_like(strata)
            classes[units] = strata
        else:
            tallies = cross_table(units, strata)
            classes = rarest_class(tallies)
        order = stream.permutation(len(sizes))
        order = order[np.argsort(classes[order], kind="stable")]
        folds = np.full(len(sizes), NEVER)
        if self.holdout:
            folds[_held_out(order, sizes, classes, self.holdout)] = 0
        else:
            folds[order] = np.arange(len(order)) % count if tallies is None else deal(tallies[order], count)
        return folds

    def _given(self, data: Dataset, labels: Ints) -> Ints:
        folds = np.unique(labels, return_inverse=True)[1]
        count, place = folds.max() + 1, f"{self.key}.column"
        if count < 2:
            raise UserError(f"The column '{self.column}' gives these rows a single fold.", "Give it more.", place)
        if data.group is not None and len(np.unique(data.group * count + folds)) > len(np.unique(data.group)):
            raise UserError(
                f"The column '{self.column}' puts rows of one group in different folds.",
                "Give each group one fold, or let `folds` make them.",
                place,
            )
        if data.time is None:
            return folds
        order = np.argsort(data.time, kind="stable")
        starts = np.diff(folds[order]) != 0
        if starts.sum() != count - 1 or (np.diff(data.time[order])[starts] == 0).any():
            raise UserError(
                f"The folds in '{self.column}' overlap in time, so some would train on the future.",
                "Make each fold one period, or let `folds` make them.",
                place,
            )
        folds[order] = np.concatenate([[0], starts.cumsum()]) - 1
        return folds


def _units(data: Dataset) -> tuple[str, Ints]:
    """What a split may not cut through, numbered from 0."""
    for kind, values in (("time", data.time), ("group", data.group)):
        if values is not None:
            return kind, np.unique(values, return_inverse=True)[1]
    return "row", np.arange(len(data))


def _consecutive_blocks(times: Ints, shares: Ints) -> Ints:
    """Each row's block, cutting between times as near to each share of the rows as leaves no block empty."""
    before = np.bincount(times).cumsum()[:-1]  # rows before each possible cut
    cuts = np.searchsorted((before[1:] + before[:-1]) / 2, shares * len(times) - 1e-9)
    rank = np.arange(len(cuts))
    cuts = np.minimum(np.maximum.accumulate(cuts - rank), len(before) - len(cuts)) + rank
    return np.searchsorted(cuts, times)


def interleaved(order: Ints, classes: Ints) -> Ints:
    """Reordered so that any first part holds the classes in proportion."""
    order, counts = order[np.argsort(classes[order], kind="stable")], np.bincount(classes)
    progress = (np.arange(len(order)) - (counts.cumsum() - counts)[classes[order]] + 0.5) / counts[classes[order]]
    return order[np.argsort(progress, kind="stable")]


def _held_out(order: Ints, sizes: Ints, classes: Ints, share: float) -> Ints:
    """Units that hold `share` of the rows."""
    order = interleaved(order, classes)
    misses = np.abs(sizes[order].cumsum()[:-1] - share * sizes.sum() - 1e-9)
    return order[: misses.argmin() + 1]
