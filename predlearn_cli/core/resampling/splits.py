"""Folds, as stored data: for each repeat, the fold in which each row is held out. Groups are dealt whole."""

import heapq
from dataclasses import dataclass, replace
from functools import cache
from typing import Literal, NamedTuple

import numpy as np

from predlearn_cli.base.caching import cached_property
from predlearn_cli.base.errors import UserError, counted
from predlearn_cli.core.arrays import Floats, Ints, cross_table
from predlearn_cli.core.dataset import Dataset

NEVER = -1
# For dealing whole groups, whose `tallies` are (groups, classes) and count rows.
REACH = 8  # the classes, and the partner folds, that one search for a swap looks at
MANY_GROUPS = 5000  # beyond this, they are dealt in bulk
MOST_KINDS = 200  # of groups from one fold


class Split(NamedTuple):
    repeat: int
    fold: int


@dataclass(frozen=True)
class Folds:
    assignment: Ints  # (repeats, n): folds from 0; NEVER for a row that is only trained on
    gap: int = 0  # under `time`: the timestamps just before each held-out block that are not trained on

    @cached_property
    def count(self) -> int:
        return int(self.assignment.max()) + 1

    @property
    def repeats(self) -> int:
        return len(self.assignment)

    @property
    def splits(self) -> list[Split]:
        return [Split(repeat, fold) for repeat in range(self.repeats) for fold in range(self.count)]

    @property
    def scored(self) -> Ints:
        """The held-out rows, once per repeat."""
        return np.concatenate([np.flatnonzero(folds != NEVER) for folds in self.assignment])

    def number(self, repeat: int, fold: int) -> int:
        """Its place among the splits."""
        return repeat * self.count + fold

    def test_rows(self, repeat: int, fold: int) -> Ints:
        return np.flatnonzero(self.assignment[repeat] == fold)

    def train_rows(self, data: Dataset, repeat: int, fold: int) -> Ints:
        assignment = self.assignment[repeat]
        if data.time is None:
            return np.flatnonzero(assignment != fold)
        allowed = assignment != fold if data.in_blocks else assignment < fold
        if self.gap:
            times = np.unique(data.time[allowed])
            if len(times) <= self.gap:
                problem = f"A gap of {counted(self.gap, 'timestamp')} leaves fold {fold + 1} no training rows."
                raise UserError(problem, "Use a shorter `gap`, or a later `start`.", "dataset.time")
            allowed &= data.time < times[-self.gap]
        if data.group is not None:
            allowed &= ~np.isin(data.group, data.group[assignment == fold])
        if not allowed.any():
            raise UserError(
                f"Fold {fold + 1} has no training rows: every earlier row belongs to one of its groups.",
                "Keep `time` to predict the future of known groups, or `group` to predict new groups.",
                "dataset",
            )
        return np.flatnonzero(allowed)

    def within(self, repeat: int, rows: Ints) -> "Folds":
        """The folds that some rows are in, numbered anew."""
        return Folds(np.unique(self.assignment[repeat, rows], return_inverse=True)[1][None])

    def training_class_sizes(self, data: Dataset) -> Floats:
        """(splits, classes): rows, or their weight."""
        classes = len(data.classes)
        if not classes:
            return np.zeros((self.repeats * self.count, 0), dtype=int)
        if data.time is not None:
            trained = [data.target.take(self.train_rows(data, *split)) for split in self.splits]
            return np.array([target.class_totals(classes) for target in trained])
        shape = (self.count + 1, classes)
        held_out = [cross_table(folds + 1, data.y, shape, data.target.weights)[1:] for folds in self.assignment]
        sizes: Floats = data.class_totals - np.concatenate(held_out)
        return sizes


@dataclass(frozen=True)
class Splitter:
    folds: int | Literal["loo"] = 5
    repeats: int = 1
    holdout: float | None = None
    column: str | None = None
    key: str = "cv"  # the config key, for messages
    start: float | None = None  # under `time`: the fraction of rows that the first fold trains on
    gap: int = 0
    is_outer: bool = False  # `cv.folds: outer`: these are the outer folds' settings

    def as_inner(self) -> "Splitter":
        return replace(self, key="cv", is_outer=True)

    def make(self, data: Dataset, seed: int) -> Folds:
        if self.column is not None:
            return Folds(self._given(data, data.given_folds[self.column])[None], self.gap)
        if data.time is not None:
            times = np.unique(data.time, return_inverse=True)[1]
            in_blocks = data.in_blocks and not self.holdout
            return Folds((self._blocks(times) if in_blocks else self._forward(times))[None], self.gap)
        kind = "row" if data.group is None else "group"
        units = np.arange(len(data)) if data.group is None else np.unique(data.group, return_inverse=True)[1]
        count = 2 if self.holdout or self.folds == "loo" else self.folds
        self._require(count, kind, units)
        if self.folds == "loo":
            return Folds(units[None])
        streams = [np.random.default_rng([seed, repeat]) for repeat in range(self.repeats)]
        return Folds(np.array([self._shuffled(units, data.strata, count, stream)[units] for stream in streams]))

    def _require(self, needed: int, kind: str, units: Ints) -> None:
        available = int(units.max()) + 1
        if available < needed:
            remedy = "Use fewer folds, or more data." if available > 1 else "Use more data."
            if kind == "group":
                remedy += " If you set no `group`, `dataset.independent: true` splits the rows freely."
            raise UserError(f"This split needs {counted(needed, kind)}, but has only {available}.", remedy, self.key)

    def _blocks(self, places: Ints) -> Ints:
        """Each row's fold, given its place in a series."""
        count = int(self.folds)
        self._require(count, "row", places)
        folds: Ints = places * count // len(places)
        return folds

    def _forward(self, times: Ints) -> Ints:
        """Each row's fold, given its time's rank: a first block that is only trained on, then one block a fold."""
        count = 1 if self.holdout or self.folds == "loo" else self.folds
        self._require(count + 1, "time", times)
        if self.folds == "loo":
            first = _consecutive_blocks(times, np.array([self.start or 0]))
            return np.where(first == 1, times - times[first == 1].min(), NEVER)
        if self.holdout:
            fractions = np.array([1 - self.holdout])
        elif self.start:
            fractions = self.start + (1 - self.start) * np.arange(count) / count
        else:
            fractions = np.arange(1, count + 1) / (count + 1)
        return _consecutive_blocks(times, fractions) - 1

    def _shuffled(self, units: Ints, strata: Ints, count: int, stream: np.random.Generator) -> Ints:
        """The fold of each unit (a row, or a group)."""
        sizes = np.bincount(units)
        tallies = None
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
        count = folds.max() + 1
        place = f"{self.key}.column"
        if count < 2:
            raise UserError(f"The column '{self.column}' gives these rows a single fold.", "Give it more.", place)
        if data.group is not None and len(np.unique(data.group * count + folds)) > data.unit_count:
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


def _consecutive_blocks(times: Ints, fractions: Ints) -> Ints:
    """Each row's block, cutting between times as near to each fraction of the rows as leaves no block empty."""
    before = np.bincount(times).cumsum()[:-1]  # rows before each possible cut
    cuts = np.searchsorted((before[1:] + before[:-1]) / 2, fractions * len(times) - 1e-9)
    rank = np.arange(len(cuts))
    cuts = np.minimum(np.maximum.accumulate(cuts - rank), len(before) - len(cuts)) + rank
    return np.searchsorted(cuts, times)


def interleaved(order: Ints, classes: Ints) -> Ints:
    """Reordered so that any first part holds the classes in proportion."""
    order = order[np.argsort(classes[order], kind="stable")]
    counts = np.bincount(classes)
    progress = (np.arange(len(order)) - (counts.cumsum() - counts)[classes[order]] + 0.5) / counts[classes[order]]
    return order[np.argsort(progress, kind="stable")]


def _held_out(order: Ints, sizes: Ints, classes: Ints, fraction: float) -> Ints:
    """Units that hold `fraction` of the rows."""
    order = interleaved(order, classes)
    misses = np.abs(sizes[order].cumsum()[:-1] - fraction * sizes.sum() - 1e-9)
    return order[: misses.argmin() + 1]


def rarest_class(tallies: Ints) -> Ints:
    """Of those that each group holds, the one with fewest rows in all: it is the hardest to spread."""
    rarest: Ints = np.where(tallies > 0, tallies.sum(axis=0), tallies.sum() + 1).argmin(axis=1)
    return rarest


def deal(tallies: Ints, count: int) -> Ints:
    """Each group's fold: dealt in the order given, then improved by swaps.

    Even sizes come first, unless the groups cannot give them anyway and trying would cost some fold a class.
    """
    kinds = _kinds(tallies)
    folds = _by_turns(tallies, count) if len(tallies) <= MANY_GROUPS else _by_kinds(tallies, kinds, count)
    total = tallies.sum()
    mixed, mixed_table = _improved(folds, tallies, kinds, count, 1 / total)
    if np.ptp(mixed_table.sum(axis=1)) <= 1:
        return mixed
    even, even_table = _improved(mixed, tallies, kinds, count, 4.0 * total)
    is_worth_it = np.ptp(even_table.sum(axis=1)) <= 1 or np.count_nonzero(even_table) >= np.count_nonzero(mixed_table)
    return even if is_worth_it else mixed


def _kinds(tallies: Ints) -> Ints:
    """A code for each group, which it shares with those that have the same rows of each class."""
    kinds = np.zeros(len(tallies), dtype=int)
    for rows in tallies.T:
        kinds = kinds * (rows.max() + 1) + rows
        if kinds.max() > 2**31:
            kinds = np.unique(kinds, return_inverse=True)[1]
    return np.unique(kinds, return_inverse=True)[1]


def _by_turns(tallies: Ints, count: int) -> Ints:
    """Each group goes to the fold that is smallest at its turn."""
    folds = np.empty(len(tallies), dtype=int)
    smallest = [(0, fold) for fold in range(count)]
    for group, size in enumerate(tallies.sum(axis=1).tolist()):
        rows, fold = smallest[0]
        folds[group] = fold
        heapq.heapreplace(smallest, (rows + size, fold))
    return folds


def _by_kinds(tallies: Ints, kinds: Ints, count: int) -> Ints:
    """Groups of one kind go round the folds, which keeps these alike. Only what is left over is dealt by turns."""
    order = np.argsort(kinds, kind="stable")
    totals = np.bincount(kinds)
    places = np.empty_like(kinds)  # among the groups of its kind
    places[order] = np.arange(len(kinds)) - (totals.cumsum() - totals)[kinds[order]]
    folds: Ints = places % count
    left_over = places >= (totals - totals % count)[kinds]
    folds[left_over] = _by_turns(tallies[left_over], count)
    return folds


def _improved(folds: Ints, tallies: Ints, kinds: Ints, count: int, size_weight: float) -> tuple[Ints, Ints]:
    """Swaps groups while that lowers Σ over folds of size_weight × rows² + Σ over classes of rows² / the class's total.

    Returns the folds, and their rows by class.
    """
    folds = folds.copy()
    table = np.column_stack([np.bincount(folds, rows, minlength=count) for rows in tallies.T]).astype(int)
    weights = 1 / np.maximum(table.sum(axis=0), 1)

    @cache
    def offered(fold: int) -> Ints:
        return _one_of_each(np.flatnonzero(folds == fold), kinds)

    def swap(one: int, other: int) -> bool:
        give, take = offered(one), offered(other)
        given, taken = (np.pad(tallies[each], ((0, 1), (0, 0))) for each in (give, take))  # the last row is no group
        gap, moved = table[one] - table[other], given.sum(axis=1)[:, None] - taken.sum(axis=1)
        # Moving d across a gap g lowers the two squares by 2·d·(g − d).
        by_class = ((given * (gap - given)) @ weights)[:, None] - (taken * (gap + taken)) @ weights
        gains = by_class + 2 * (given * weights) @ taken.T + size_weight * (moved * (gap.sum() - moved))
        i, j = np.unravel_index((gains >= gains.max() - 1e-12).argmax(), gains.shape)  # rounding must not choose
        if gains[i, j] < 1e-9:
            return False
        folds[give[i : i + 1]], folds[take[j : j + 1]] = other, one
        table[[one, other]] += np.outer([-1, 1], given[i] - taken[j])
        offered.cache_clear()
        return True

    for _ in range(200 + 20 * count):
        if not any(swap(*pair) for pair in _uneven_pairs(table, weights)):
            break
    return folds, table


def _uneven_pairs(table: Ints, weights: Floats) -> list[tuple[int, int]]:
    """Folds that differ by more than a row: in size, then in the classes that are spread worst."""
    worst = np.argsort(-np.ptp(table, axis=0) * weights, kind="stable")[:REACH]
    pairs = []
    for rows in (table.sum(axis=1), *table.T[worst]):
        order = np.argsort(rows, kind="stable").tolist()
        extreme = [(order[-1], fold) for fold in order[:REACH]] + [(fold, order[0]) for fold in order[::-1][:REACH]]
        pairs += [(more, fewer) for more, fewer in extreme if rows[more] - rows[fewer] > 1]
    return list(dict.fromkeys(pairs))


def _one_of_each(groups: Ints, kinds: Ints) -> Ints:
    firsts = np.full(kinds.max() + 1, len(kinds))
    np.minimum.at(firsts, kinds[groups], groups)
    return np.sort(firsts[firsts < len(kinds)])[:MOST_KINDS]
