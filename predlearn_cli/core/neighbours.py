"""Exact nearest neighbours, ties included: a k-d tree in few dimensions, blocked matrix products in many."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from predlearn_cli.core.arrays import EQUAL, Bools, Floats, Ints, row_blocks, squared_norms

TREE_DIMENSIONS = 8
TREE_POINTS = 3000  # below this, importing SciPy costs more than the tree saves
PRODUCT_CELLS = 1 << 21
SIEVE = 16


@dataclass(frozen=True)
class Neighbours:
    """For some queries, points in order of distance: at least the k nearest and all that tie with the k-th."""

    queries: Ints  # (b,)
    points: Ints  # (b, count)
    distances: Floats  # (b, count), squared; exact wherever the order or a tie depends on it
    farther: Bools  # (b, count − 1): whether the next point is farther than this one, rather than tied


class NeighbourIndex:
    """Searches among `points`, roughly at first, and again more widely for each query that is left in doubt.

    The last `coded` columns are level codes. Each adds 2 to a squared distance where it differs, as indicators would.
    """

    def __init__(self, points: Floats, coded: int = 0) -> None:
        self.points = points
        self.axes = points.shape[1] - coded  # the columns before the codes
        self.codes = np.ascontiguousarray(points[:, self.axes :].T, dtype=np.int32)  # (coded, points)
        self.tree = None
        if not coded and self.axes <= TREE_DIMENSIONS and len(points) >= TREE_POINTS:
            from scipy.spatial import cKDTree

            self.tree = cKDTree(points, leafsize=32, balanced_tree=False)
        else:
            # Products cancel, so they use centred points, scaled to suit single precision.
            self.centre = points[:, : self.axes].mean(axis=0)
            self.unit = float(np.ptp(points[:, : self.axes], axis=0).max(initial=1 if coded else 1e-150))
            self.tables: dict[Any, Floats] = {}

    def nearest(
        self, queries: Floats, k: int, own: Ints | None = None, weights: Floats | None = None
    ) -> Iterator[Neighbours]:
        """Covers each query once. Query i may not have point own[i], and weighs its squared gaps by weights[i]."""
        size = len(self.points)
        pending = np.arange(len(queries))
        count = k + 1 if own is None else k + 2  # one more than is needed shows whether the k-th is tied
        if weights is not None or not self.tree:  # the first order is rough
            count += 4
        precision: Any = np.float32 if size >= TREE_POINTS else np.float64
        while len(pending):
            count = size if 1.5 * count > size else count
            unsettled = []
            width = count * 8 if self.tree else max(size, count * 8)
            for part in row_blocks(len(pending), width, PRODUCT_CELLS, least=16 if count > 1000 else 128):
                rows = pending[part]
                points, distances, floor = self._candidates(queries[rows], count, precision, weights is None)
                if weights is not None:
                    owners = np.arange(len(rows)).repeat(count)
                    distances = self._exact(queries[rows], owners, points.ravel(), weights[rows]).reshape(points.shape)
                    floor = floor * weights[rows].min(axis=1)
                if own is not None:
                    distances[points == own[rows, None]] = np.inf
                _sort(points, distances)
                # Settled once nothing left out could be nearer than the k-th, or tie with it.
                done = (floor > distances[:, k - 1] * (1 + 100 * EQUAL)) | (count == size)
                if done.any():
                    near = distances[done]
                    yield Neighbours(rows[done], points[done], near, near[:, 1:] > near[:, :-1] * (1 + 2 * EQUAL))
                unsettled.append(rows[~done])
            pending = np.concatenate(unsettled)
            count *= 2
            precision = np.float64

    def _candidates(self, queries: Floats, count: int, precision: Any, settle: bool) -> tuple[Ints, Floats, Floats]:
        """The `count` nearest points or so, their squared distances, and a floor under every other point's.

        With `settle`, distances that rounding may have put out of order are worked out exactly.
        """
        if self.tree:
            distances, points = self.tree.query(queries, np.arange(1, count + 1))
            distances **= 2
            return points, distances, distances[:, -1].copy()
        centred = (queries[:, : self.axes] - self.centre) / self.unit
        norms = squared_norms(centred)
        # One product gives |p|² − 2 q·p, which orders the points as the distance does.
        scores = np.column_stack([centred, np.ones(len(centred))]).astype(precision) @ self._table(precision).T
        # Codes are taken to differ, and the few that match are put right.
        mismatch = 2 / self.unit**2 if len(self.codes) else 0
        for own, theirs in zip(queries[:, self.axes :].T.astype(np.int32), self.codes, strict=True):
            scores[np.divmod(np.flatnonzero(own[:, None] == theirs), len(theirs))] -= mismatch
        points = _smallest(scores, count, len(self.points))
        distances = np.take_along_axis(scores, points, axis=1) + (norms + mismatch * len(self.codes))[:, None]
        _sort(points, distances)
        # Rounding is at most (d + 4)·u·(|q| + |p|)², with u half of eps, and |p| ≤ |q| + distance.
        reach = 2 * np.sqrt(norms) + np.sqrt(np.abs(distances[:, -1]) + mismatch * len(self.codes))
        slack = (queries.shape[1] + 6) * np.finfo(precision).eps / 2 * reach**2 + 1e4 * np.finfo(precision).tiny
        floor = (distances[:, -1] - 2 * slack) * self.unit**2
        close = ~(np.diff(distances, axis=1) > 2 * slack[:, None] + 4 * EQUAL * distances[:, 1:])
        distances *= self.unit**2
        if settle:
            doubtful = np.zeros(points.shape, dtype=bool)
            doubtful[:, 1:] = close
            doubtful[:, :-1] |= close
            rows, places = np.nonzero(doubtful)
            distances[rows, places] = self._exact(queries, rows, points[rows, places], None)
        return points, np.maximum(distances, 0), floor

    def _table(self, precision: Any) -> Floats:
        """Rows of [−2p, |p|²], padded to a multiple of SIEVE with points that are never near."""
        if precision not in self.tables:
            size = len(self.points)
            table = np.zeros((size + -size % SIEVE, self.axes + 1), dtype=precision)
            table[size:, -1] = np.finfo(precision).max
            for part in row_blocks(size, self.axes):
                centred = (self.points[part, : self.axes] - self.centre) / self.unit
                table[part, :-1] = -2 * centred
                table[part, -1] = squared_norms(centred)
            self.tables[precision] = table
        return self.tables[precision]

    def _exact(self, queries: Floats, rows: Ints, points: Ints, weights: Floats | None) -> Floats:
        """The squared distance from queries[rows[i]] to point points[i], from their differences."""
        distances = np.empty(len(rows))
        for part in row_blocks(len(rows), 4 * queries.shape[1], least=1):
            gaps = self.points.take(points[part], axis=0)
            gaps -= queries.take(rows[part], axis=0)
            gaps[:, self.axes :] = np.sqrt(2) * (gaps[:, self.axes :] != 0)
            weighted = gaps if weights is None else gaps * weights.take(rows[part], axis=0)
            distances[part] = np.einsum("ij,ij->i", gaps, weighted)
        return distances


def _smallest(scores: Floats, count: int, size: int) -> Ints:
    """The columns, among the first `size`, of each row's `count` smallest scores."""
    rows, width = scores.shape
    if count == size:
        return np.tile(np.arange(size), (rows, 1))
    stride = width // SIEVE
    if stride < 3 * count:
        return np.argpartition(scores[:, :size], count - 1, axis=1)[:, :count].copy()
    # They all lie in the `count` groups of columns with the smallest minima, and minima are cheap.
    groups = np.argpartition(scores.reshape(rows, SIEVE, stride).min(axis=1), count - 1, axis=1)[:, :count]
    starts = np.arange(rows)[:, None] * width
    cells = ((groups + starts)[:, None, :] + stride * np.arange(SIEVE)[:, None]).reshape(rows, -1)
    best = np.argpartition(scores.ravel().take(cells), count - 1, axis=1)[:, :count]
    columns: Ints = np.minimum(np.take_along_axis(cells, best, axis=1) - starts, size - 1)
    return columns


def _sort(points: Ints, distances: Floats) -> None:
    """In place, and only the rows that need it."""
    rows = np.flatnonzero((distances[:, 1:] < distances[:, :-1]).any(axis=1))
    order = np.argsort(distances[rows], axis=1) + rows[:, None] * points.shape[1]
    points[rows] = points.take(order)
    distances[rows] = distances.take(order)
