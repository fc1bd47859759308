"""Many trees as flat arrays, and the sums of their leaves. Nothing here needs the library that grew them."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from predlearn_cli.core.archive import stored
from predlearn_cli.core.arrays import Bools, Floats, Ints, row_blocks
from predlearn_cli.learners.parts.bins import BYTE

_WALKERS = 1 << 15  # pairs of a tree and a row that descend together: few enough to stay in the cache


@stored("ensemble")
@dataclass(frozen=True)
class Ensemble:
    """The nodes of all trees are numbered together: first the splits, each before its children, then the leaves."""

    roots: Ints  # (trees,)
    feature: Ints  # (splits,)
    rule: Ints  # (splits,): a row of `goes_right`
    children: Ints  # (splits, 2)
    goes_right: Bools  # (rules, BYTE): by bin

    def __post_init__(self) -> None:
        if (self.children <= np.arange(len(self.children))[:, None]).any():
            raise ValueError("A walk down these trees would never end.")

    def splits_in(self, trees: int) -> int:
        """How many splits the first so many trees have."""
        return int(self.roots[trees:].min(initial=len(self.feature)))

    def leaves(self, binned: Ints, trees: slice) -> Ints:
        """(trees, n): the leaf that each row reaches, counted from the first tree's first."""
        n, d = binned.shape
        splits = len(self.feature)
        cells, goes_right, children = binned.ravel(), self.goes_right.ravel(), self.children.ravel()
        reached = np.repeat(self.roots[trees], n)
        walking = np.flatnonzero(reached < splits)
        node = reached[walking]
        row_start = walking % n * d
        while len(walking):
            bins = cells.take(row_start + self.feature.take(node))
            node = children.take(2 * node + goes_right.take(BYTE * self.rule.take(node) + bins))
            reached[walking] = node
            onward = np.flatnonzero(node < splits)
            walking, node, row_start = walking.take(onward), node.take(onward), row_start.take(onward)
        return reached.reshape(-1, n) - splits

    def leaves_by_block(self, binned: Ints, together: int = 1) -> Iterator[Ints]:
        """`leaves` for all trees in turn, a multiple of `together` at a time."""
        for block in row_blocks(len(self.roots) // together, len(binned) * together, _WALKERS, least=1):
            yield self.leaves(binned, slice(block.start * together, block.stop * together))


def running_sums(steps: Iterator[Floats], counts: Ints, shape: tuple[int, int]) -> Floats:
    """(*shape, G): the sums of the first `counts` steps. They are added one by one, so no sum depends on the others."""
    sums = np.zeros((len(counts), *shape))
    total = np.zeros(shape)
    wanted = np.searchsorted(counts, np.arange(counts[-1] + 2)).tolist()
    for taken, step in enumerate(steps, 1):
        total += step
        sums[wanted[taken] : wanted[taken + 1]] = total
    return np.moveaxis(sums, 0, -1)
