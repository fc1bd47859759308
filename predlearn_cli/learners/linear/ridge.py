"""Ridge regression: one decomposition serves every λ."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from predlearn_cli.base.errors import UserError
from predlearn_cli.core.arrays import Bools, Floats, Ints
from predlearn_cli.core.dataset import Dataset
from predlearn_cli.core.description import CoefficientErrors
from predlearn_cli.core.features.encoding import Encoding
from predlearn_cli.core.features.preprocess import Preprocess
from predlearn_cli.core.learner import (
    Learner,
    LeftOut,
    MomentFitter,
    Option,
    Prediction,
    Restandardising,
    Training,
    option,
)
from predlearn_cli.core.moments import Moments, joint_moments
from predlearn_cli.core.resampling.fold_moments import suits_levels
from predlearn_cli.core.resampling.leave_one_out import sole_extremes
from predlearn_cli.learners import grids
from predlearn_cli.learners.glm.log_linear import check_log_linear, log_linear_errors, log_linear_path
from predlearn_cli.learners.linear.basis import Basis
from predlearn_cli.learners.linear.expansion import (
    Expansion,
    Functions,
    Inputs,
    Kind,
    count_terms,
    function_width,
    more_coefficients_than_rows,
    polynomial_width,
    refuse_large_matrix,
    to_degree,
)
from predlearn_cli.learners.linear.factoring import Whitening
from predlearn_cli.learners.linear.input_moments import InputMoments
from predlearn_cli.learners.linear.linear_path import LinearPath, left_out
from predlearn_cli.learners.linear.many_levels import LevelFits, has_many_levels
from predlearn_cli.learners.linear.polynomial import Polynomial, least_norm_monomials
from predlearn_cli.learners.linear.spectrum import Spectrum

MOST_SHRINK = 0.5  # of a penalty, when one row is left out. Beyond it the series is slow, and the row is refitted
MOST_STRETCH = 1e5  # one over the sd of the least principal component of standardised numbers


@dataclass(frozen=True)
class Ridge(Learner):
    name = "ridge"
    summary = "Least squares with a penalty λ‖w‖² on the scaled inputs' weights."
    tasks = ("regression",)
    takes_weights = True
    takes_log_link = True
    moments_take_levels = True
    axis = Option("lambda", float, "the penalty", low=0, simpler="high")

    degree: int = option(int, 1, "expand the inputs to polynomials first", low=1, simpler="low")
    kind: Kind | None = option(Kind, None, "or expand them to these functions")
    terms: int | None = option(int, None, "functions per numeric input, with `kind`", low=1, simpler="low")

    def default_grid(self, training: Training) -> dict[str, list[Any]]:
        """With 0 where least squares is cheap and well determined, since it is then often the best."""
        rows = len(training.y)
        inputs = len(training.encoding.source)
        if self.kind:  # the functions are of size 1, whatever the inputs' scale
            _, curvature = training.family.rescaled(training.target)
            return {"lambda": grids.log_steps(1e-6 * curvature, 10 * rows * curvature)}
        is_cheap = self.degree == 1 and inputs < grids.affordable_terms(rows) / 2
        is_sound = is_cheap and training.family.is_quadratic and not _nearly_dependent(training.inputs.numbers)
        least_squares = [0.0] if is_sound else []
        return {"lambda": least_squares + grids.penalties(training, self.degree)}

    def check(self, data: Dataset, values: Sequence[Any], inputs: int) -> None:
        if (self.kind is None) != (self.terms is None) or (self.kind and self.degree > 1):
            raise UserError(
                "ridge expands by `degree`, or by `kind` and `terms` together.", "Give one of the two.", "learner"
            )
        width = function_width(data, self.terms, inputs) if self.terms else polynomial_width(data, self.degree)
        refuse_large_matrix(len(data), width)
        if data.power:
            check_log_linear(data, width)

    def why_infeasible(self, value: Any, rows: int, encoding: Encoding) -> str | None:
        if value > 0:
            return None
        numbers, levels = encoding.free_inputs
        return more_coefficients_than_rows(count_terms(self.degree, numbers * (self.terms or 1), levels), rows)

    def fit_path(self, training: Training, values: Sequence[Any]) -> LinearPath:
        if training.power:
            return log_linear_path(training, self._expansion(training), values)
        if self._is_plain and has_many_levels(training.encoding):
            return LevelFits(training).path(values)
        if self._is_plain and len(training.encoding.spans) and suits_levels(*training.z.shape):
            moments = joint_moments(training.z, training.y, training.weights)
            if path := ridge_from_moments(moments, training.encoding, values):
                return path
        expansion = self._expansion(training)
        columns = expansion.expand(training.z)
        penalties = np.array(values, dtype=float)
        least_penalty = penalties[penalties > 0].min(initial=np.inf)
        spectrum = Spectrum.of(columns, training.y, least_penalty, training.weights)
        path = spectrum.path(expansion, 1 / (spectrum.squares[:, None] + penalties))
        if penalties[0] == 0:  # least squares, which settles a deficient rank on standardised columns
            whitening = Whitening.of(columns, row_weights=training.weights)
            intercept, weights = whitening.least_squares(columns, training.y, training.weights)
            if self.degree > 1 and whitening.rank < len(weights):
                weights = least_norm_monomials(training, self.degree, training.y)
            path.weights[:, 0] = weights
            centre = 0 if path.centre is None else path.centre
            path.intercept[0] = intercept + (centre - whitening.centre) @ weights
            path.dof[0] = 1 + whitening.rank
        return path

    def coefficient_errors(self, training: Training, value: Any) -> CoefficientErrors | None:
        if value > 0:
            return None
        if training.power:
            return log_linear_errors(training, self._expansion(training))
        if self.kind:
            return Basis(self.kind).coefficient_errors(training, self.terms)
        return Polynomial().coefficient_errors(training, self.degree)

    def by_moments(self, data: Dataset, values: Sequence[Any], preprocess: Preprocess) -> MomentFitter | None:
        return _RidgeByMoments(data.features, preprocess, values) if self._is_plain else None

    def leave_one_out(
        self, training: Training, values: Sequence[Any], rescaling: Restandardising | None
    ) -> LeftOut | None:
        """Scaling anew without a row only reweights the penalty, so residual/(1 − leverage) holds under that penalty.

        Row i's system is A − E, with A = FᵀF + λ·common and E = λ·common·shrink_i, both in all-row units. So
        u = (A − E)⁻¹f_i is the limit of u ← A⁻¹(f_i + E u), whose error falls by max(shrink_i) at every step.
        """
        n = len(training.y)
        penalties = np.array(values, dtype=float)
        moves_range = np.zeros(n, dtype=bool)
        if self.kind:  # the functions see an input's range and nothing else of its scaling
            rescaling = None
            moves_range = sole_extremes(training.z)
        columns = self._expansion(training).expand(training.z)
        change = _PenaltyChange(training, rescaling) if rescaling or training.weights is not None else None
        if (rescaling and self.degree > 1) or (change and columns.shape[1] >= n):
            return None
        columns = columns / np.sqrt(change.common) if change else columns
        spectrum = Spectrum.of(columns, training.y, penalties[0], training.weights)
        gains = 1 / (spectrum.squares[:, None] + penalties)
        if penalties[0] == 0:  # what least squares makes of a deficient rank does not show in these predictions
            smallest = np.argsort(spectrum.squares)[: len(gains) - Whitening.of(columns).rank]
            gains[smallest, 0] = 0

        def predict(rows: Ints) -> tuple[Prediction, Bools]:
            centred = (columns[rows] - spectrum.origin) - spectrum.shift
            along = centred @ spectrum.axes
            fitted = along @ (gains * spectrum.projection[:, None])
            leverage = along**2 @ gains
            declined = moves_range[rows]
            if change:
                shrink = change.shrink(rows)
                declined |= shrink.max(axis=1) > MOST_SHRINK
                _reweight(spectrum, gains, penalties, along, shrink.clip(max=MOST_SHRINK), fitted, leverage)
            prediction, exact = left_out(training.target.take(rows), spectrum.level + fitted, 1 / n + leverage)
            return prediction, exact & ~declined

        return predict

    @property
    def _is_plain(self) -> bool:
        return self.degree == 1 and self.kind is None

    def _expansion(self, training: Training) -> Expansion:
        if self.kind and self.terms:
            return Functions.over(training.z, training.encoding, self.kind, self.terms)
        return to_degree(self.degree, training.encoding)


def _nearly_dependent(numbers: Floats) -> bool:
    """Whether a column follows from others but for rounding, as a difference that was stored in single precision does.

    Least squares gives that rounding huge weights, and a new row with a gap in one of those columns an absurd answer.
    """
    whitening = Whitening.of(numbers)
    stretches = np.sum(whitening.transform * whitening.span, axis=0)  # the columns' sds cancel
    return bool((stretches > MOST_STRETCH).any())


@dataclass(frozen=True)
class _RidgeByMoments(InputMoments):
    penalties: Sequence[float]

    def solve(self, scaled: Moments, encoding: Encoding) -> LinearPath | None:
        return ridge_from_moments(scaled, encoding, self.penalties)


def ridge_from_moments(moments: Moments, encoding: Encoding, penalties: Sequence[float]) -> LinearPath | None:
    """From the cross moments of [z, y]; None unless they determine every model to full accuracy."""
    spectrum = Spectrum.of_moments(moments, penalties[0], encoding.spans)
    if spectrum is None or (penalties[0] == 0 and not encoding.varies.all()):
        return None
    path = spectrum.path(Inputs(), 1 / np.add.outer(spectrum.squares, penalties))
    if penalties[0] > 0:
        return path
    # A category's weights can all move together. Least squares takes the least norm on standardised columns.
    for start, stop in encoding.spans:
        shift = np.average(path.weights[start:stop, 0], weights=moments.sd[start:stop] ** 2)
        path.weights[start:stop, 0] -= shift
        path.intercept[0] += shift * (1 if path.centre is None else 1 - path.centre[start:stop].sum())
    return path


@dataclass(frozen=True)
class _PenaltyChange:
    """Without row i, a column's penalty is λ × common × (1 − shrink), in the units of all the rows.

    Scaling anew changes it. So does bringing the other rows' weights back to a mean of 1, by (n − wᵢ)/(n − 1). For a
    scaled input, that cancels the row's own part in the variance's divisor.
    """

    training: Training
    rescaling: Restandardising | None

    @property
    def common(self) -> Floats | float:
        n = len(self.training.y)
        is_moved = self.rescaling.scaled if self.rescaling and self.training.weights is None else True
        return np.where(is_moved, n / (n - 1), 1.0)

    def shrink(self, rows: Ints) -> Floats:
        """(rows, columns), or (rows, 1) if it is the same for all."""
        weights = self.training.weights
        by_weight = np.zeros((len(rows), 1)) if weights is None else weights[rows, None] / len(weights)
        return np.where(self.rescaling.scaled, self.rescaling.shrink(rows), by_weight) if self.rescaling else by_weight


def _reweight(
    spectrum: Spectrum,
    gains: Floats,
    penalties: Floats,
    along: Floats,
    shrink: Floats,
    fitted: Floats,
    leverage: Floats,
) -> None:
    """Adds the terms of the series (A − E)⁻¹ = Σ (A⁻¹E)ᵏ A⁻¹ to `fitted` and `leverage`, until they vanish."""
    worst = shrink.max()
    for index, penalty in enumerate(penalties):
        rate = worst * penalty * gains[:, index].max()
        if rate < 1e-13:
            continue
        steps = int(np.ceil(np.log(1e-13) / np.log(rate))) - 1
        half = spectrum.axes * gains[:, index]
        inverse = penalty * half @ spectrum.axes.T
        weights = half @ spectrum.projection
        first = along @ half.T
        total = term = shrink * first
        for _ in range(steps - 1):
            term = shrink * (term @ inverse)
            total = total + term
        fitted[:, index] += penalty * (total @ weights)
        leverage[:, index] += penalty * np.einsum("ij,ij->i", total, first)
