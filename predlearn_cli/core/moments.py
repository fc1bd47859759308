"""Centred first and second moments of columns, which merge exactly across row blocks and folds."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np

from predlearn_cli.core.arrays import PIECE_CELLS, Floats, Ints, row_blocks, summed, weights_at
from predlearn_cli.runtime.threads import in_parallel


@dataclass(frozen=True)
class Moments:
    count: int
    total: float  # of the rows' weights; without any, their count
    origin: Floats  # (m,): a value amid the data, so that a huge offset costs no digits
    shift: Floats  # (m,): mean − origin
    scatter: Floats  # (m, m) centred cross-products, or (m,) their diagonal alone
    low: Floats
    high: Floats

    @staticmethod
    def of(block: Floats, origin: Floats, cross: bool, weights: Floats | None = None) -> "Moments":
        """`cross` asks for the whole scatter matrix."""
        centred = block - origin
        total = len(block) if weights is None else float(weights.sum())
        shift = summed(np.ones(len(block)) if weights is None else weights, centred) / total
        centred -= shift
        if weights is not None:
            centred *= np.sqrt(weights)[:, None]
        scatter = summed(centred.T, centred) if cross else np.einsum("ij,ij->j", centred, centred)
        return Moments(len(block), total, origin, shift, scatter, *_extremes(block))

    def __add__(self, other: "Moments") -> "Moments":
        """The moments of both sets of rows, which must share an origin."""
        total = self.total + other.total
        gap = other.shift - self.shift
        between = np.outer(gap, gap) if self.scatter.ndim == 2 else gap * gap
        return Moments(
            self.count + other.count,
            total,
            self.origin,
            self.shift + gap * (other.total / total),
            self.scatter + other.scatter + between * (self.total * other.total / total),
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
        return np.where(self.high > self.low, np.sqrt(squares / self.total), 0.0)

    def centred(self, rows: Floats) -> Floats:
        """Less the mean, in two steps, so that a huge offset costs no digits."""
        centred: Floats = rows - self.origin
        centred -= self.shift
        return centred

    def rescaled(self, offset: Floats, factor: Floats) -> "Moments":
        """The cross moments of (x − offset) × factor."""
        origin, low, high = ((point - offset) * factor for point in (self.origin, self.low, self.high))
        scatter = self.scatter * np.outer(factor, factor)
        return Moments(self.count, self.total, origin, self.shift * factor, scatter, low, high)

    def take(self, columns: Ints) -> "Moments":
        """The cross moments of those columns."""
        origin, shift, low, high = (each[columns] for each in (self.origin, self.shift, self.low, self.high))
        return Moments(self.count, self.total, origin, shift, self.scatter[np.ix_(columns, columns)], low, high)

    def normalised(self) -> "Moments":
        """As if the weights' mean were 1."""
        return replace(self, total=self.count, scatter=self.scatter * (self.count / self.total))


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


def block_moments(
    block: Callable[[slice], Floats], rows: int, origin: Floats, cross: bool, weights: Floats | None = None
) -> Moments:
    """The moments of a matrix that `block` hands out a slice of rows at a time."""
    width = len(origin)
    least_span = 4 * width if cross else 64  # the spans' results must stay smaller than the data
    least_piece = min(least_span, 2048) if cross else 16  # merging must cost less than the pieces do

    def of_span(span: slice) -> Moments:
        pieces = row_blocks(span.stop - span.start, width, PIECE_CELLS, least_piece)
        parts = (slice(span.start + piece.start, span.start + piece.stop) for piece in pieces)
        moments = (Moments.of(block(part), origin, cross, weights_at(weights, part)) for part in parts)
        return reduce(Moments.__add__, moments)

    return reduce(Moments.__add__, in_parallel(of_span, row_blocks(rows, width, least=least_span)))


def moments_of(matrix: Floats, cross: bool = False, weights: Floats | None = None) -> Moments:
    """`cross` asks for the whole scatter matrix."""
    return block_moments(matrix.__getitem__, len(matrix), origin_of(matrix), cross, weights)


def joint_moments(columns: Floats, y: Floats, weights: Floats | None = None) -> Moments:
    """The cross moments of [columns, y]."""

    def block(part: slice) -> Floats:
        return np.column_stack([columns[part], y[part]])

    return block_moments(block, len(y), origin_of(block(slice(9))), cross=True, weights=weights)
