"""Many trees as flat arrays, and the sums of their leaves. Nothing here needs the library that grew them."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from predlearn_cli.base.archive import stored
from predlearn_cli.base.caching import cached_property
from predlearn_cli.core.arrays import Bools, Floats, Ints, numbered, row_blocks
from predlearn_cli.learners.trees.bins import BYTE

_CACHE = 1 << 15  # pairs of a tree and a row that are worked on together
_STEPS = 4  # of a walk, between setting aside the rows that have arrived

# Where sieving beats walking.
_SIEVE_LEAST_ROWS = 600
_SIEVE_MOST_FEATURES = 100
_SIEVE_TREES = 32  # at a time


@stored("ensemble")
@dataclass(frozen=True)
class Ensemble:
    """The nodes of all trees are numbered together: first the splits, each before its children, then the leaves."""

    splits: Ints  # (trees,): how many each has; it has one more leaf
    feature: Ints  # (all splits,)
    rule: Ints  # (all splits,): a row of `goes_right`
    children: Ints  # (all splits, 2)
    goes_right: Bools  # (rules, BYTE): by bin

    def __post_init__(self) -> None:
        if (self.children <= np.arange(len(self.children))[:, None]).any():
            raise ValueError("A walk down these trees would never end.")

    @staticmethod
    def of(splits: Ints, feature: Ints, children: Ints, bins_right: Ints) -> "Ensemble":
        """`bins_right` is (all splits, BYTE / 8): the set of bins that each sends right, as bits."""
        rule, rules = numbered(bins_right.view(f"V{BYTE // 8}").ravel().tolist())  # equal ones are kept once
        goes_right = np.unpackbits(np.frombuffer(b"".join(rules), np.uint8)).reshape(-1, BYTE).astype(bool)
        return Ensemble(splits, feature, rule.astype(int), children, goes_right)

    def leaves(self, binned: Ints, together: int = 1) -> Iterator[Ints]:
        """The leaf that each row reaches, as (trees, n) for a multiple of `together` trees at a time."""
        n, d = binned.shape
        sieve = n >= _SIEVE_LEAST_ROWS and d <= _SIEVE_MOST_FEATURES and self.splits.max() < 64
        step = together * max(1, (_SIEVE_TREES if sieve else _CACHE // max(n, 1)) // together)
        for first in range(0, len(self.splits), step):
            trees = np.arange(first, min(first + step, len(self.splits)))
            yield self._sieve(binned, trees) if sieve else self._walk(binned, trees)

    @cached_property
    def _first_split(self) -> Ints:
        first: Ints = np.cumsum(self.splits) - self.splits
        return first

    @cached_property
    def _first_leaf(self) -> Ints:
        first: Ints = self._first_split + np.arange(len(self.splits))
        return first

    @cached_property
    def _next_nodes(self) -> Ints:
        """At 2 × node for the left, and then the right. A leaf leads to itself."""
        leaves = len(self.feature) + np.arange(len(self.feature) + len(self.splits))
        return np.append(self.children, np.repeat(leaves, 2))

    def _walk(self, binned: Ints, trees: Ints) -> Ints:
        """Every row takes a few steps down every tree, until all have arrived."""
        n, d = binned.shape
        splits = len(self.feature)
        cells, goes_right = binned.ravel(), self.goes_right.ravel()
        roots = np.where(self.splits[trees] > 0, self._first_split[trees], splits + self._first_leaf[trees])
        reached = np.repeat(roots, n)
        walking = np.flatnonzero(reached < splits)
        node = reached[walking]
        row_start = walking % n * d
        while len(walking):
            for _ in range(_STEPS):  # a leaf reads the last split's rule, to no effect
                bins = cells.take(row_start + self.feature.take(node, mode="clip"))
                is_right = goes_right.take(BYTE * self.rule.take(node, mode="clip") + bins)
                node = self._next_nodes.take(2 * node + is_right)
            reached[walking] = node
            onward = np.flatnonzero(node < splits)
            walking, node, row_start = walking.take(onward), node.take(onward), row_start.take(onward)
        reached -= splits
        return reached.reshape(len(trees), n)

    def _sieve(self, binned: Ints, trees: Ints) -> Ints:
        """With a bit for each leaf, each cell of a row rules out some leaves, and the one left is the row's.

        For small trees and many rows, that is several times quicker than a walk.
        """
        possible = self._possible_leaves(trees, binned.shape[1])
        bit = np.empty((len(trees), len(binned)), dtype=np.uint8)
        for rows in row_blocks(len(binned), len(trees), _CACHE):
            left = possible[0].take(binned[rows, 0], axis=0)
            for j in range(1, len(possible)):
                left &= possible[j].take(binned[rows, j], axis=0)
            bit[:, rows] = np.bitwise_count(~left & (left - 1)).T  # the place of the lowest bit
        return self._first_leaf[trees, None] + bit

    def _possible_leaves(self, trees: Ints, features: int) -> Ints:
        """(features, BYTE, trees): the leaves that a row with that bin may yet reach, as bits."""
        word = np.uint32 if self.splits[trees].max() < 32 else np.uint64
        tree = np.repeat(np.arange(len(trees)), self.splits[trees])
        first = self._first_split[trees[0]]
        own = slice(first, first + len(tree))
        children = self.children[own]
        is_split = children < len(self.feature)
        leaf = children - len(self.feature) - self._first_leaf[trees][tree, None]
        below = np.where(is_split, 0, word(1) << leaf.clip(0).astype(word))  # (splits, 2): the leaves on each side
        inner = children[is_split] - first
        for _ in range(self.splits[trees].max()):  # no tree is deeper
            below[is_split] = below[inner, 0] | below[inner, 1]

        # A split rules out the side that is not taken. The k-th splits of all trees are applied at once.
        possible = np.full((features, len(trees), BYTE), ~word(0))
        allowed = np.where(self.goes_right[self.rule[own]], ~below[:, :1], ~below[:, 1:])
        for k in range(self.splits[trees].max()):
            kth = (self._first_split[trees] + k - first)[self.splits[trees] > k]
            possible[self.feature[own][kth], tree[kth]] &= allowed[kth]
        return np.ascontiguousarray(possible.swapaxes(1, 2))


def numbered_together(splits: Ints, children: Ints) -> Ints:
    """`children` of trees that each number their own splits 0, 1, … and their own leaves −1, −2, …"""
    tree = np.repeat(np.arange(len(splits)), splits)[:, None]
    first_split = (np.cumsum(splits) - splits)[tree]
    first_leaf = splits.sum() + first_split + tree
    together: Ints = np.where(children >= 0, first_split + children, first_leaf + ~children)
    return together


def running_sums(steps: Iterator[Floats], counts: Ints, shape: tuple[int, int]) -> Floats:
    """(*shape, G): the sums of the first `counts` steps. They are added one by one, so no sum depends on the others."""
    sums = np.zeros((len(counts), *shape))
    total = np.zeros(shape)
    wanted = np.searchsorted(counts, np.arange(counts[-1] + 2)).tolist()
    for taken, step in enumerate(steps, 1):
        total += step
        sums[wanted[taken] : wanted[taken + 1]] = total
    return np.moveaxis(sums, 0, -1)
