"""Centred first and second moments of columns, which merge exactly across row blocks and folds."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce

import numpy as np

from predlearn_cli.core.arrays import Floats, row_blocks, summed
from predlearn_cli.core.threads import share


@dataclass(frozen=True)
class Moments:
    count: int
    origin: Floats  # (m,): a value amid the data, so that a huge offset costs no digits
    shift: Floats  # (m,): mean − origin
    scatter: Floats  # (m, m) centred cross-products, or (m,) their diagonal alone
    low: Floats
    high: Floats

    @staticmethod
    def of(block: Floats, origin: Floats, cross: bool) -> "Moments":
        """`cross` asks for the whole scatter matrix."""
        centred = block - origin
        shift = summed(np.ones(len(block)), centred) / len(block)
        centred -= shift
        scatter = summed(centred.T, centred) if cross else np.einsum("ij,ij->j", centred, centred)
        return Moments(len(block), origin, shift, scatter, *_extremes(block))

    def __add__(self, other: "Moments") -> "Moments":
        """The moments of both sets of rows, which must share an origin."""
        count = self.count + other.count
        gap = other.shift - self.shift
        between = np.outer(gap, gap) if self.scatter.ndim == 2 else gap * gap
        return Moments(
            count,
            self.origin,
            self.shift + gap * (other.count / count),
            self.scatter + other.scatter + between * (self.count * other.count / count),
            np.minimum(self.low, other.low),
            np.maximum(self.high, other.high),
        )

    @property
    def mean(self) -> Floats:
        return self.origin + self.shift

    @property
    def sd(self) -> Floats:
        """Over n; exactly 0 for a constant column."""
        squares = self.scatter if self.scatter.ndim == 1 else self.scatter.diagonal()
        return np.where(self.high > self.low, np.sqrt(squares / self.count), 0.0)

    def centred(self, rows: Floats) -> Floats:
        """Less the mean, in two steps, so that a huge offset costs no digits."""
        centred: Floats = rows - self.origin
        centred -= self.shift
        return centred

    def rescaled(self, offset: Floats, factor: Floats) -> "Moments":
        """The cross moments of (x − offset) × factor."""
        origin, low, high = ((point - offset) * factor for point in (self.origin, self.low, self.high))
        return Moments(self.count, origin, self.shift * factor, self.scatter * np.outer(factor, factor), low, high)


def _extremes(block: Floats) -> tuple[Floats, Floats]:
    """NumPy reduces short rows slowly, so they are first laid side by side."""
    rows, width = block.shape
    if rows < 512 or not 1 < width < 256:
        return block.min(axis=0), block.max(axis=0)
    long_rows = block[: rows - rows % 32].reshape(-1, 32 * width)
    rest = block[-32:]
    low = np.vstack([long_rows.min(axis=0).reshape(32, width), rest])
    high = np.vstack([long_rows.max(axis=0).reshape(32, width), rest])
    return low.min(axis=0), high.max(axis=0)


def origin_of(rows: Floats) -> Floats:
    """Each column's middle value among the first few rows: one wild row cannot be it."""
    first = np.sort(rows[:9], axis=0)
    middle: Floats = first[len(first) // 2]
    return middle


def block_moments(block: Callable[[slice], Floats], rows: int, origin: Floats, cross: bool) -> Moments:
    """The moments of a matrix that `block` hands out a slice of rows at a time."""
    least = 4 * len(origin) if cross else 64  # the blocks' m × m results must stay smaller than the data
    parts = share(lambda part: Moments.of(block(part), origin, cross), row_blocks(rows, len(origin), least=least))
    return reduce(Moments.__add__, parts)


def moments_of(matrix: Floats, cross: bool = False) -> Moments:
    """`cross` asks for the whole scatter matrix."""
    return block_moments(matrix.__getitem__, len(matrix), origin_of(matrix), cross)
