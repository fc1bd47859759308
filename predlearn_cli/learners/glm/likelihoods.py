"""Negative log-likelihoods of linear scores, with the gradients and Hessians that Newton's method needs."""

from abc import ABC, abstractmethod

import numpy as np

from predlearn_cli.base.caching import cached_property
from predlearn_cli.core.arrays import Floats, Ints, row_blocks, summed
from predlearn_cli.core.families import ClassFamily, Family, sigmoid
from predlearn_cli.core.target import Target
from predlearn_cli.runtime.threads import in_parallel

MOST_COPIED_CELLS = 1 << 23


class Likelihood(ABC):
    """Of one flat vector of parameters: unpenalised intercepts or thresholds, then weights (scores, x's columns)."""

    intercepts = 1
    scores = 1

    def __init__(self, x: Floats, target: Target) -> None:
        self.x = x
        self.target = target

    @abstractmethod
    def null_intercepts(self) -> Floats:
        """The best where every weight is 0."""

    @abstractmethod
    def value_and_gradient(self, params: Floats) -> tuple[float, Floats]: ...

    @abstractmethod
    def hessian(self, params: Floats) -> Floats: ...

    def row_gradients(self, params: Floats) -> Floats | None:
        """(n, size): each row's part of the gradient, which sandwich standard errors need. None if it is not known."""
        return None

    @property
    def size(self) -> int:
        return int(self.intercepts + self.scores * self.x.shape[1])

    def null_params(self) -> Floats:
        return np.append(self.null_intercepts(), np.zeros(self.size - self.intercepts))

    def split(self, params: Floats) -> tuple[Floats, Floats]:
        """From params (size, G): the intercepts (·, G), and the weights (·, columns, G)."""
        intercepts, weights = np.split(params, [self.intercepts])
        return intercepts, weights.reshape(self.scores, self.x.shape[1], params.shape[1])


class RowLikelihood(Likelihood):
    """A sum over the rows, which is taken in blocks."""

    @abstractmethod
    def _value_and_gradient(self, params: Floats, x: Floats, target: Target) -> tuple[float, Floats]: ...

    @abstractmethod
    def _hessian(self, params: Floats, x: Floats, target: Target) -> Floats: ...

    def value_and_gradient(self, params: Floats) -> tuple[float, Floats]:
        parts = in_parallel(lambda block: self._value_and_gradient(params, *block), self._blocks)
        return sum(value for value, _ in parts), np.sum([gradient for _, gradient in parts], axis=0)

    def hessian(self, params: Floats) -> Floats:
        blocks = row_blocks(len(self.x), len(params), least=2 * len(params))
        parts = in_parallel(lambda part: self._hessian(params, self.x[part], self.target.take(part)), blocks)
        hessian: Floats = np.sum(parts, axis=0)
        return hessian

    @cached_property
    def _blocks(self) -> list[tuple[Floats, Target]]:
        """Products with a vector are twice as fast along long columns as along short rows, which is worth a copy."""
        rows, width = self.x.shape
        parts = row_blocks(rows, max(width, 4 * (1 + self.intercepts)))
        laid_out = np.asfortranarray if width < 200 and self.x.size <= MOST_COPIED_CELLS else np.asarray
        return [(laid_out(self.x[part]), self.target.take(part)) for part in parts]


class Glm(RowLikelihood):
    """A family whose scores are linear in x.

    A softmax's scores are orthonormal contrasts of one fewer: they sum to 0, as the penalty makes them anyway.
    """

    def __init__(self, x: Floats, target: Target, family: Family) -> None:
        super().__init__(x, target)
        self.family = family
        count = family.scores
        self.contrasts = np.eye(1) if count == 1 else np.linalg.qr((np.eye(count) - 1 / count)[:, :-1])[0]
        self.intercepts = self.scores = self.contrasts.shape[1]

    def null_intercepts(self) -> Floats:
        intercepts: Floats = self.family.null_scores(self.target) @ self.contrasts
        return intercepts

    def split(self, params: Floats) -> tuple[Floats, Floats]:
        """For each of the family's scores."""
        intercepts, weights = super().split(params)
        return self.contrasts @ intercepts, np.tensordot(self.contrasts, weights, 1)

    def row_gradients(self, params: Floats) -> Floats:
        _, by_score = self.family.value_and_gradient(self._scores(params, self.x), self.target)
        by_intercept = by_score.T @ self.contrasts
        by_weight = by_intercept[:, :, None] * self.x[:, None, :]
        return np.column_stack([by_intercept, by_weight.reshape(len(self.x), -1)])

    def joined(self, intercepts: Floats, weights: Floats) -> Floats:
        """The parameters of one model that `split` gave."""
        return np.append(intercepts @ self.contrasts, self.contrasts.T @ weights)

    def chi_squared(self, params: Floats) -> float | None:
        return self.family.chi_squared(self._scores(params, self.x), self.target)

    def _scores(self, params: Floats, x: Floats) -> Floats:
        weights = self.contrasts @ params[self.scores :].reshape(self.scores, x.shape[1])
        scores: Floats = weights @ x.T + (self.contrasts @ params[: self.scores])[:, None]
        return scores

    def _value_and_gradient(self, params: Floats, x: Floats, target: Target) -> tuple[float, Floats]:
        value, by_score = self.family.value_and_gradient(self._scores(params, x), target)
        return value, np.append(by_score.sum(axis=1) @ self.contrasts, self.contrasts.T @ summed(by_score, x))

    def _hessian(self, params: Floats, x: Floats, target: Target) -> Floats:
        """Each row adds its curvature ⊗ x xᵀ, seen through the contrasts."""
        curvature = self.family.curvature(self._scores(params, x), target)
        squares = np.array([_bordered_products(x, np.sqrt(each)) for each in curvature.diagonal])
        if curvature.coupling is None:
            return np.asarray(squares[0])
        x = np.column_stack([np.ones(len(x)), x])
        size = self.scores * x.shape[1]
        hessian = np.einsum("ca,cb,cij->aibj", self.contrasts, self.contrasts, squares, optimize=True)
        coupled = np.sqrt(curvature.diagonal * curvature.coupling).T @ self.contrasts
        outer = (coupled[:, :, None] * x[:, None, :]).reshape(len(x), size)
        # From score by score, to all the intercepts first.
        places = np.arange(size).reshape(self.scores, -1)
        order = np.append(places[:, 0], places[:, 1:])
        ordered: Floats = (hessian.reshape(size, size) - outer.T @ outer)[np.ix_(order, order)]
        return ordered


def _bordered_products(x: Floats, roots: Floats) -> Floats:
    """[1, x]ᵀ diag(roots²) [1, x]"""
    weighted = x * roots[:, None]
    edge = summed(roots, weighted)
    return np.block([[roots @ roots, edge], [edge[:, None], summed(weighted.T, weighted)]])


class ProportionalOdds(RowLikelihood):
    """P(class ≤ j) = σ(θ_j − w·x), for the present classes in their order."""

    def __init__(self, x: Floats, target: Target, family: ClassFamily) -> None:
        super().__init__(x, target.with_values(family.response(target.values)))
        self.sizes = family.class_sizes(target)
        self.classes = len(self.sizes)
        self.intercepts = self.classes - 1

    def null_intercepts(self) -> Floats:
        below = self.sizes.cumsum()[:-1]
        thresholds: Floats = np.log(below / (self.sizes.sum() - below))
        return thresholds

    def _ends(self, params: Floats, x: Floats, y: Ints) -> tuple[Floats, Floats, Floats]:
        """Each row's upper and lower threshold less its score, and the gaps between thresholds."""
        cuts = np.concatenate([[-np.inf], params[: self.intercepts], [np.inf]])
        scores = x @ params[self.intercepts :]
        return cuts[y + 1] - scores, cuts[y] - scores, np.diff(cuts)

    def row_gradients(self, params: Floats) -> Floats:
        _, by_upper, by_lower = self._derivatives(params, self.x, self.target)
        members = np.eye(self.classes)[self.target.values]
        by_threshold = by_upper[:, None] * members[:, :-1] + by_lower[:, None] * members[:, 1:]
        return np.column_stack([by_threshold, -(by_upper + by_lower)[:, None] * self.x])

    def _derivatives(self, params: Floats, x: Floats, target: Target) -> Floats:
        """(3, n): each row's value, and its derivatives by the row's upper and lower threshold."""
        # σ(u) − σ(l) = σ(u)·σ(−l)·(1 − e^(l−u)), which does not cancel.
        y = target.values
        upper, lower, gaps = self._ends(params, x, y)
        values = np.logaddexp(0, -upper) + np.logaddexp(0, lower) - np.log(-np.expm1(-gaps))[y]
        narrow = 1 / np.expm1(gaps)[y]
        rows = np.array([values, -sigmoid(-upper) - narrow, sigmoid(lower) + narrow])
        return rows if target.weights is None else rows * target.weights

    def _value_and_gradient(self, params: Floats, x: Floats, target: Target) -> tuple[float, Floats]:
        if not (np.diff(params[: self.intercepts]) > 0).all():
            return np.inf, np.zeros_like(params)
        values, by_upper, by_lower = self._derivatives(params, x, target)
        y = target.values
        by_threshold = np.bincount(y, by_upper, self.classes)[:-1] + np.bincount(y, by_lower, self.classes)[1:]
        return float(values.sum()), np.append(by_threshold, -summed(by_upper + by_lower, x))

    def _hessian(self, params: Floats, x: Floats, target: Target) -> Floats:
        upper, lower, gaps = self._ends(params, x, target.values)
        members = np.eye(self.classes)[target.values]
        weights = 1 if target.weights is None else target.weights
        hessian = np.zeros((len(params),) * 2)
        for end, cuts in ((upper, members[:, :-1]), (lower, members[:, 1:])):
            weighted = np.column_stack([cuts, -x]) * np.sqrt(weights * sigmoid(end) * sigmoid(-end))[:, None]
            hessian += summed(weighted.T, weighted)
        differences = np.diff(np.eye(self.intercepts), axis=0)
        stiffness = target.class_totals(self.classes)[1:-1] / (2 * np.sinh(gaps[1:-1] / 2)) ** 2
        hessian[: self.intercepts, : self.intercepts] += differences.T * stiffness @ differences
        return hessian
