"""Array types, and the row blocks that keep memory bounded."""

from collections.abc import Iterable
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

# The names tell the reader the element type; NumPy's own typing loses it in most arithmetic.
Floats = NDArray[Any]
Ints = NDArray[Any]
Bools = NDArray[Any]
T = TypeVar("T")

EQUAL = 1e-9
"""Errors, distances and probabilities this close, relatively, count as equal."""

MAX_CELLS = 250_000_000
"""The largest matrix that is built whole: 2 GB."""

BLOCK_CELLS = 1 << 18
PIECE_CELLS = 1 << 16  # copies this small stay in the cache, and the allocator reuses their memory


def row_blocks(rows: int, width: int, cells: int = BLOCK_CELLS, least: int = 64) -> list[slice]:
    """Slices of about `cells` cells. They depend on the shape alone, so sums over them repeat exactly."""
    step = max(least, cells // max(width, 1))
    return [slice(start, min(start + step, rows)) for start in range(0, rows, step)]


def squared_norms(rows: Floats) -> Floats:
    norms: Floats = np.einsum("...j,...j->...", rows, rows)
    return norms


def numbered(items: Iterable[T]) -> tuple[Ints, list[T]]:
    """Each one's index into the distinct items, and those as they come."""
    seen: dict[T, int] = {}
    codes = np.array([seen.setdefault(item, len(seen)) for item in items], dtype=np.int32)
    return codes, list(seen)


def sorted_distinct(values: Ints) -> Ints:
    """As np.unique, which hashes whole numbers unless asked for counts. If most differ, sorting is 50 times as fast."""
    return np.unique(values, return_counts=True)[0]


def without_gaps(values: Floats) -> Floats:
    present: Floats = values[~np.isnan(values)]
    return present


def root_weighted(rows: Floats, weights: Floats | None) -> Floats:
    """Each row times the root of its weight, which turns a weighted sum of squares into a plain one."""
    return rows if weights is None else (rows.T * np.sqrt(weights)).T


def weights_at(weights: Floats | None, rows: Ints | Bools | slice) -> Floats | None:
    return None if weights is None else weights[rows]


def effective_count(weights: Floats) -> float:
    """Kish's: so many equal weights would give a mean as steady."""
    return float(weights.sum() ** 2 / (weights @ weights))


def cross_table(
    down: Ints, across: Ints, shape: tuple[int, int] | None = None, weights: Floats | None = None
) -> Floats:
    """How often each pair of codes occurs, or with what weight; by default, up to the greatest of each."""
    height, width = shape or (down.max() + 1, across.max() + 1)
    return np.bincount(down * width + across, weights, minlength=height * width).reshape(height, width)


def softmax(scores: Floats) -> Floats:
    """Probabilities along the first axis."""
    weights: Floats = np.exp(scores - scores.max(axis=0))
    weights /= weights.sum(axis=0)
    return weights


def summed(left: Floats, right: Floats) -> Floats:
    """left @ right, for a long sum with a small result: there `@` keeps other threads waiting, and `dot` does not."""
    product: Floats = np.dot(left, right)
    return product
