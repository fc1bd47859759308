"""Likelihoods: how a row's outcome depends on its scores. Newton's method, the lasso and boosting fit any of them."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from predlearn_cli.base.caching import cached_property
from predlearn_cli.core.arrays import Floats, Ints, softmax, summed
from predlearn_cli.core.target import Target

MOST_EXPONENT = 700  # exp overflows soon after
MOST_LOG_MEAN = 300  # either way, so that a mean's square and its inverse are finite
LEAST_RATE = 1e-10  # stands for 0, which has no logarithm, where every target is 0


def sigmoid(scores: Floats) -> Floats:
    probability: Floats = 1 / (1 + np.exp(-scores))
    return probability


@dataclass(frozen=True)
class Curvature:
    """Each row's second derivatives by its scores: diag(diagonal) − diagonal · couplingᵀ."""

    diagonal: Floats  # (scores, n)
    coupling: Floats | None = None  # (scores, n): a softmax's probabilities; None for one score

    def between(self, score: int, others: Ints) -> Floats:
        """(others, n), or (1, n) for one score."""
        if self.coupling is None:
            return self.diagonal
        entries: Floats = self.diagonal[score] * ((others == score)[:, None] - self.coupling[others])
        return entries

    def root(self) -> Floats:
        """(scores, scores, n): L, where L Lᵀ is a row's matrix."""
        root: Floats = np.sqrt(self.diagonal)[None]
        return (
            root if self.coupling is None else root * (np.eye(len(self.coupling))[..., None] - self.coupling[:, None])
        )


class Family(ABC):
    """Scores, the linear predictors, are (scores, n)."""

    scores = 1
    is_quadratic = False

    @abstractmethod
    def mean(self, scores: Floats) -> Floats:
        """The inverse link: means (…), or the probabilities of the family's classes (classes, …)."""

    @abstractmethod
    def null_scores(self, target: Target) -> Floats:
        """(scores,): the best model without inputs."""

    @abstractmethod
    def _derivatives(self, scores: Floats, y: Floats) -> tuple[Floats, Floats]:
        """Half of each row's deviance (n,), up to a constant, and its gradient by the row's scores."""

    @abstractmethod
    def _curvature(self, scores: Floats, y: Floats) -> Curvature: ...

    @property
    @abstractmethod
    def lightgbm(self) -> dict[str, Any]:
        """The parameters that name it to LightGBM."""

    def response(self, y: Floats) -> Floats:
        """The target as the likelihood takes it."""
        return y

    def chi_squared(self, scores: Floats, target: Target) -> float | None:
        """Pearson's, from which the dispersion is estimated. None for classes, which have none."""
        return None

    def rescaled(self, target: Target) -> tuple[Target, float]:
        """The same problem with curvatures near 1, as the solvers' tolerances assume, and what divides its deviance."""
        return target, 1.0

    def value_and_gradient(self, scores: Floats, target: Target) -> tuple[float, Floats]:
        """Half the weighted deviance of these rows, up to a constant, and its gradient by each score."""
        values, gradient = self._derivatives(_with_offset(scores, target), self.response(target.values))
        if target.weights is None:
            return float(values.sum()), gradient
        gradient *= target.weights
        return float(summed(values, target.weights)), gradient

    def curvature(self, scores: Floats, target: Target) -> Curvature:
        curvature = self._curvature(_with_offset(scores, target), self.response(target.values))
        return curvature if target.weights is None else replace(curvature, diagonal=curvature.diagonal * target.weights)


def _with_offset(scores: Floats, target: Target) -> Floats:
    return scores if target.offset is None else scores + target.offset


@dataclass(frozen=True)
class Gaussian(Family):
    """Least squares: the score is the mean."""

    is_quadratic = True

    def mean(self, scores: Floats) -> Floats:
        means: Floats = scores[0]
        return means

    def null_scores(self, target: Target) -> Floats:
        return np.array([target.mean(target.values if target.offset is None else target.values - target.offset)])

    def chi_squared(self, scores: Floats, target: Target) -> float:
        return 2 * self.value_and_gradient(scores, target)[0]

    def _derivatives(self, scores: Floats, y: Floats) -> tuple[Floats, Floats]:
        residuals = scores - y
        return residuals[0] ** 2 / 2, residuals

    def _curvature(self, scores: Floats, y: Floats) -> Curvature:
        return Curvature(np.ones_like(scores))

    @property
    def lightgbm(self) -> dict[str, Any]:
        return {"objective": "l2"}


@dataclass(frozen=True)
class Tweedie(Family):
    """The score is the log of the mean, and the variance goes as mean^power: 1 is Poisson, and 2 is gamma."""

    power: float

    def mean(self, scores: Floats) -> Floats:
        means: Floats = np.exp(scores[0].clip(-MOST_LOG_MEAN, MOST_LOG_MEAN))
        return means

    def null_scores(self, target: Target) -> Floats:
        exposure = target.exposure
        rate = target.mean(target.values * exposure ** (1 - self.power)) / target.mean(exposure ** (2 - self.power))
        return np.log([rate or LEAST_RATE])

    def rescaled(self, target: Target) -> tuple[Target, float]:
        """The offset takes up the change of unit, so that scores mean what they did."""
        unit = target.mean(target.values) or 1.0
        offset = np.log(target.exposure / unit)
        return replace(target, values=target.values / unit, offset=offset), unit ** (2 - self.power)

    def chi_squared(self, scores: Floats, target: Target) -> float:
        means = self.mean(scores) * target.exposure
        return float(target.row_weights @ ((target.values - means) ** 2 / means**self.power))

    def deviance(self, y: Floats, means: Floats) -> Floats:
        """Each row's: twice the log-likelihood that its mean loses against y itself."""
        log_ratios = np.log(np.where(y > 0, y, 1) / means)
        if self.power == 1:
            halves = y * log_ratios - y + means
        elif self.power == 2:
            halves = y / means - 1 - log_ratios
        else:
            low, high = 1 - self.power, 2 - self.power
            halves = (y * means**low * np.expm1(low * log_ratios) / low - (y * means**low - means**high)) / high
        deviances: Floats = 2 * np.maximum(halves, 0)
        return deviances

    def _terms(self, scores: Floats, y: Floats) -> tuple[Floats, Floats]:
        """mean^(2 − power) and y·mean^(1 − power), whose difference is the gradient."""
        means = self.mean(scores)
        if self.power == 1:
            return means, y
        relative = means ** (1 - self.power)
        return means * relative, y * relative

    def _derivatives(self, scores: Floats, y: Floats) -> tuple[Floats, Floats]:
        expected, observed = self._terms(scores, y)
        of_expected = scores[0] if self.power == 2 else expected / (2 - self.power)
        of_observed = y * scores[0] if self.power == 1 else observed / (1 - self.power)
        return of_expected - of_observed, (expected - observed)[None]

    def _curvature(self, scores: Floats, y: Floats) -> Curvature:
        expected, observed = self._terms(scores, y)
        return Curvature(((2 - self.power) * expected + (self.power - 1) * observed)[None])

    @property
    def lightgbm(self) -> dict[str, Any]:
        objective = {1.0: "poisson", 2.0: "gamma"}.get(self.power)
        return {"objective": objective} if objective else {"objective": "tweedie", "tweedie_variance_power": self.power}


@dataclass(frozen=True)
class ClassFamily(Family):
    present: Ints  # the codes of the classes that have training rows

    @staticmethod
    def among(present: Ints) -> "ClassFamily":
        return Binomial(present) if len(present) == 2 else Multinomial(present)

    def response(self, y: Ints) -> Ints:
        """Each row's place among the present classes."""
        return y if self._are_all_present else np.searchsorted(self.present, y)

    def class_sizes(self, target: Target) -> Floats:
        return np.bincount(self.response(target.values), target.weights, len(self.present))

    def per_class(self, coefficients: Floats) -> Floats:
        """From (scores, …) to (classes, …), whose softmax gives the probabilities."""
        return coefficients

    @cached_property
    def _are_all_present(self) -> bool:
        return bool(self.present[-1] == len(self.present) - 1)


class Binomial(ClassFamily):
    """The one score is the log-odds of the second class."""

    def mean(self, scores: Floats) -> Floats:
        return sigmoid(np.concatenate([-scores, scores]))

    def null_scores(self, target: Target) -> Floats:
        sizes = self.class_sizes(target)
        log_odds: Floats = np.log(sizes[1:] / sizes[0])
        return log_odds

    def _derivatives(self, scores: Floats, y: Ints) -> tuple[Floats, Floats]:
        signs = 1 - 2.0 * y
        against = signs * scores[0]  # the log-odds of the wrong class
        odds = np.exp(np.minimum(against, MOST_EXPONENT))
        total = 1 + odds
        # Beyond the cap, the deviance goes on rising in a straight line.
        return np.maximum(np.log(total), against), (signs * odds / total)[None]

    def _curvature(self, scores: Floats, y: Ints) -> Curvature:
        odds = np.exp(-np.abs(scores))
        return Curvature(odds / (1 + odds) ** 2)

    def per_class(self, coefficients: Floats) -> Floats:
        return np.concatenate([np.zeros_like(coefficients), coefficients])

    @property
    def lightgbm(self) -> dict[str, Any]:
        return {"objective": "binary"}


class Multinomial(ClassFamily):
    """A score for each class, whose softmax gives the probabilities. Only their differences matter."""

    @property
    def scores(self) -> int:  # type: ignore[override]
        return len(self.present)

    def mean(self, scores: Floats) -> Floats:
        return softmax(scores)

    def null_scores(self, target: Target) -> Floats:
        sizes = self.class_sizes(target)
        logs: Floats = np.log(sizes / sizes.sum())
        return logs

    def _derivatives(self, scores: Floats, y: Ints) -> tuple[Floats, Floats]:
        own = (y, np.arange(len(y)))
        scores = scores - scores.max(axis=0)
        gradient = np.exp(scores)
        totals = gradient.sum(axis=0)
        gradient /= totals
        gradient[own] -= 1
        return np.log(totals) - scores[own], gradient

    def _curvature(self, scores: Floats, y: Ints) -> Curvature:
        probabilities = softmax(scores)
        return Curvature(probabilities, probabilities)

    @property
    def lightgbm(self) -> dict[str, Any]:
        if self.scores == 1:  # there is nothing to learn, and LightGBM wants two classes
            return Gaussian().lightgbm
        return {"objective": "multiclass", "num_class": self.scores}
