"""Dealing whole groups into folds that are alike in size and in their mix of classes.

`tallies` is (groups, classes), and counts rows.
"""

import heapq
from functools import cache

import numpy as np

from predlearn_cli.core.arrays import Floats, Ints

REACH = 8  # the classes, and the partner folds, that one search for a swap looks at
MANY_GROUPS = 5000  # beyond this, they are dealt in bulk
MOST_KINDS = 200  # of groups from one fold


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
