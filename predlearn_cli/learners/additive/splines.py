"""Natural cubic splines, and the columns of an additive model: in a basis whose penalty is diagonal."""

from dataclasses import dataclass

import numpy as np

from predlearn_cli.base.archive import stored
from predlearn_cli.base.caching import cached_property
from predlearn_cli.core.arrays import Bools, Floats, Ints, row_blocks
from predlearn_cli.core.features.encoding import Encoding
from predlearn_cli.runtime.threads import in_parallel

ROUNDING = 1e-12  # of the range: values this close are one, as 0.1 + 0.2 and 0.3 are
LEAST_GAP = 1e-3  # between knots, over the median gap; closer ones would cost digits and add nothing
SPACING_POWER = 1.5
"""Roughness is ∫f″² × (the gap between knots)^this, so a curve bends most readily where its rows are dense."""


@stored("spline")
@dataclass(frozen=True)
class Spline:
    """Of one input. Its columns are a straight line and then ever rougher bends, orthonormal over the knots."""

    input: int
    knots: Floats  # (K,) ascending
    at_knots: Floats  # (2K, K − 1): the columns' values, then their second derivatives if the knots spanned 1
    roughness: Floats  # (K − 2,): of each bend, over that of the first

    @staticmethod
    def through(input: int, knots: Floats) -> "Spline":
        count = len(knots)
        places = (knots - knots[0]) / np.ptp(knots)
        gaps = np.diff(places)
        # Green and Silverman (1994): the inner second derivatives solve hats @ f″ = the changes of slope.
        slope_changes = np.diff(np.diff(np.eye(count), axis=0) / gaps[:, None], axis=0)
        second_derivatives = np.linalg.solve(_hat_products(gaps), slope_changes)
        root = np.linalg.cholesky(_hat_products(gaps ** (1 + SPACING_POWER))).T @ second_derivatives
        _, sizes, bends = np.linalg.svd(root, full_matrices=False)
        values = np.column_stack([(places - places.mean()) / places.std(), np.sqrt(count) * bends[::-1].T])
        at_knots = np.vstack([values, np.pad(second_derivatives @ values, ((1, 1), (0, 0)))])
        return Spline(input, knots, at_knots, (sizes[::-1] / sizes[-1:]) ** 2)

    def columns(self, x: Floats) -> Floats:
        """(n, K − 1). Beyond the knots, each goes on in a straight line."""
        count = len(self.knots)
        gaps = np.diff(self.knots)
        piece = np.searchsorted(self.knots[1:-1], x)
        along = (x - self.knots.take(piece)) / gaps.take(piece)
        bend = ((gaps / gaps.sum()) ** 2 / 6).take(piece)
        local = np.zeros(len(x) * 2 * count)  # each row's weights on `at_knots`
        cells = 2 * count * np.arange(len(x)) + piece
        for side, near in enumerate((1 - along, along)):
            inside = near.clip(0, 1)
            local[cells + side] = near
            local[cells + side + count] = (inside * inside * inside - near) * bend
        columns: Floats = np.dot(local.reshape(len(x), 2 * count), self.at_knots)
        return columns


def _hat_products(gaps: Floats) -> Floats:
    """The integrals of the products of the inner knots' hat functions."""
    size = len(gaps) - 1
    beside = np.diag(gaps[1:], 1)[:size, :size] / 6
    products: Floats = np.diag(gaps[:-1] + gaps[1:]) / 3 + beside + beside.T
    return products


def knots_among(x: Floats, most: int) -> Floats:
    """At quantiles of the distinct values, which leaves none to a value that repeats."""
    distinct = np.unique(x)
    distinct = distinct[np.append(True, np.diff(distinct) > ROUNDING * np.ptp(distinct))]
    knots: Floats = np.interp(
        np.linspace(0, len(distinct) - 1, min(most, len(distinct))), range(len(distinct)), distinct
    )
    gaps = np.diff(knots)
    return knots[np.append(True, gaps > LEAST_GAP * np.median(gaps))] if len(gaps) else knots


@stored("additive-basis")
@dataclass(frozen=True)
class AdditiveBasis:
    """Each spline's columns, and then the categories' indicators."""

    splines: tuple[Spline, ...]
    indicators: Ints

    @staticmethod
    def learn(z: Floats, encoding: Encoding, most_knots: int) -> "AdditiveBasis":
        knots = {j: knots_among(z[:, j], most_knots) for j in np.flatnonzero(encoding.is_number).tolist()}
        splines = tuple(Spline.through(j, each) for j, each in knots.items() if len(each) > 1)
        return AdditiveBasis(splines, np.flatnonzero(~encoding.is_number))

    @cached_property
    def inputs(self) -> Ints:
        """(p,): behind each column."""
        return np.concatenate([*(np.full(len(each.knots) - 1, each.input) for each in self.splines), self.indicators])

    @cached_property
    def roughness(self) -> Floats:
        """(p,): 0 for a straight line or an indicator."""
        return np.concatenate([*(np.append(0, each.roughness) for each in self.splines), 0.0 * self.indicators])

    @property
    def is_bend(self) -> Bools:
        return self.roughness > 0

    def expand(self, z: Floats) -> Floats:
        columns = np.empty((len(z), len(self.inputs)))

        def fill(part: slice) -> None:
            terms = [each.columns(z[part, each.input]) for each in self.splines]
            np.concatenate([*terms, z[part][:, self.indicators]], axis=1, out=columns[part])

        in_parallel(fill, row_blocks(*columns.shape, least=1024))
        return columns
