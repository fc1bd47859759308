"""Dealing whole groups into folds that are alike in size and in their mix of classes.

`tallies` is (groups, classes), and counts rows.
"""

import heapq

import numpy as np

from predlearn_cli.core.arrays import Floats, Ints

REACH = 8  # the classes, and the partner folds, that one search for a swap looks at
MOST_KINDS = 200  # of groups from one fold


def rarest_class(tallies: Ints) -> Ints:
    """Of those that each group holds, the one with fewest rows in all: it is the hardest to spread."""
    rarest: Ints = np.where(tallies > 0, tallies.sum(axis=0), tallies.sum() + 1).argmin(axis=1)
    return rarest


def deal(tallies: Ints, count: int) -> Ints:
    """Each group's fold: the smallest at its turn, then improved by swaps.

    Even sizes come first, unless the groups cannot give them anyway and trying would cost some fold a class.
    """
    folds = np.empty(len(tallies), dtype=int)
    smallest = [(0, fold) for fold in range(count)]
    for group, size in enumerate(tallies.sum(axis=1).tolist()):
        rows, folds[group] = smallest[0]
        heapq.heapreplace(smallest, (rows + size, int(folds[group])))
    total = tallies.sum()
    mixed, mixed_table = _improved(folds, tallies, count, 1 / total)
    if np.ptp(mixed_table.sum(axis=1)) <= 1:
        return mixed
    even, even_table = _improved(mixed, tallies, count, 4.0 * total)
    is_worth_it = np.ptp(even_table.sum(axis=1)) <= 1 or np.count_nonzero(even_table) >= np.count_nonzero(mixed_table)
    return even if is_worth_it else mixed


def _improved(folds: Ints, tallies: Ints, count: int, size_weight: float) -> tuple[Ints, Ints]:
    """Swaps groups while that lowers Σ over folds of size_weight × rows² + Σ over classes of rows² / the class's total.

    Returns the folds, and their rows by class.
    """
    folds, table = folds.copy(), np.zeros((count, tallies.shape[1]), dtype=int)
    np.add.at(table, folds, tallies)
    weights, kinds = 1 / np.maximum(table.sum(axis=0), 1), np.unique(tallies, axis=0, return_inverse=True)[1].ravel()

    def swap(one: int, other: int) -> bool:
        give, take = (_one_of_each(np.flatnonzero(folds == fold), kinds) for fold in (one, other))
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
    return groups[np.sort(np.unique(kinds[groups], return_index=True)[1])[:MOST_KINDS]]
