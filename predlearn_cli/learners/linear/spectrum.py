"""The principal axes of centred columns, from which ridge and gradient descent follow in closed form."""

from dataclasses import dataclass

import numpy as np

from predlearn_cli.core.arrays import Floats, Ints, root_weighted, weights_at
from predlearn_cli.core.moments import Moments, joint_moments, moments_of
from predlearn_cli.learners.linear.expansion import Expansion
from predlearn_cli.learners.linear.factoring import SAFE_CONDITION, triangular_factor, wide_axes
from predlearn_cli.learners.linear.linear_path import LinearPath


@dataclass(frozen=True)
class Spectrum:
    """With F and y centred: FᵀF = axes · diag(squares) · axesᵀ, and projection = axesᵀ Fᵀ y."""

    rows: int
    origin: Floats  # (p,): the columns' mean is origin + shift
    shift: Floats
    level: float  # the mean of y
    axes: Floats  # (p, r)
    squares: Floats  # (r,)
    projection: Floats  # (r,)

    @staticmethod
    def of_moments(moments: Moments, floor: float, spans: Ints | None = None) -> "Spectrum | None":
        """From the cross moments of [F, y]; None if they have lost digits that matter beside `floor`.

        The columns in each of the `spans` add up to 1. That sum is given no axis, so that it does not pass for a loss.
        """
        scatter = moments.scatter[:-1, :-1]
        if spans is None or not len(spans):
            squares, axes = np.linalg.eigh(scatter)
        else:
            places = np.arange(len(scatter))[:, None]
            sums = (spans[:, 0] <= places) & (places < spans[:, 1])  # (p, categories)
            contrasts = np.linalg.qr(sums.astype(float), mode="complete")[0][:, len(spans) :]
            squares, axes = np.linalg.eigh(contrasts.T @ scatter @ contrasts)
            axes = contrasts @ axes
        if len(squares) and (squares[0] + floor) * 10 * SAFE_CONDITION < squares[-1]:
            return None
        projection = moments.scatter[-1, :-1] @ axes
        return Spectrum(
            moments.count,
            moments.origin[:-1],
            moments.shift[:-1],
            moments.mean[-1],
            axes,
            np.maximum(squares, 0),
            projection,
        )

    @staticmethod
    def of(columns: Floats, y: Floats, floor: float, weights: Floats | None = None) -> "Spectrum":
        """`floor` is the least that is added to the squares before dividing by them. `weights` have a mean of 1."""
        n, p = columns.shape
        if p < n and (spectrum := Spectrum.of_moments(joint_moments(columns, y, weights), floor)):
            return spectrum
        moments = moments_of(columns, weights=weights)
        level = float(np.average(y, weights=weights))
        centred_y = y - level
        if p >= n and (found := wide_axes(root_weighted(moments.centred(columns), weights))):
            axes, sizes, mixes = found
            projection = sizes * (mixes @ root_weighted(centred_y, weights))
        else:
            axes, sizes, projection = _by_svd(columns, moments, centred_y, weights)
        return Spectrum(n, moments.origin, moments.shift, level, axes, sizes**2, projection)

    def path(self, expansion: Expansion, gains: Floats) -> LinearPath:
        """The models whose weights along each axis are gains × projection; gains is (r, G)."""
        weights = self.axes @ (gains * self.projection[:, None])
        scatter = np.einsum("ij,ij,j->i", self.axes, self.axes, self.squares)
        # Unless a mean is over 100 sd from 0, centring each new row is wasted work.
        far = bool((self.rows * self.origin**2 > 1e4 * scatter).any())
        intercept = self.level - (self.shift if far else self.origin + self.shift) @ weights
        return LinearPath(expansion, self.origin if far else None, intercept, weights, dof=1 + self.squares @ gains)


def _by_svd(
    columns: Floats, moments: Moments, centred_y: Floats, weights: Floats | None
) -> tuple[Floats, Floats, Floats]:
    """The axes, singular values and projection, without forming cross-products."""
    n, p = columns.shape
    order = np.argsort(-moments.sd, kind="stable")  # the SVD keeps small columns' digits if large ones lead

    def block(part: slice) -> Floats:
        rows = np.column_stack([moments.centred(columns[part])[:, order], centred_y[part]])
        return root_weighted(rows, weights_at(weights, part))

    factor = triangular_factor(block, n, p + 1) if p < n else block(slice(None))
    axes, sizes, mixes = np.linalg.svd(factor[:, :-1].T, full_matrices=False)
    return axes[np.argsort(order)], sizes, sizes * (mixes @ factor[:, -1])
