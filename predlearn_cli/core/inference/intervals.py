"""95% intervals for a test error and for a difference of two. docs/intervals.md has the study behind them."""

import math
from dataclasses import dataclass
from functools import cache

import numpy as np

from predlearn_cli.core.arrays import Floats, Ints

Interval = tuple[float, float]


@dataclass(frozen=True)
class Estimate:
    mean: float
    standard_error: float
    freedom: int  # of the standard error; 0 if there is none

    def symmetric(self) -> Interval:
        reach = t_quantile(self.freedom) * self.standard_error
        return self.mean - reach, self.mean + reach

    def minus(self, other: "Estimate") -> "Estimate":
        """The difference of independent estimates, with Welch's degrees of freedom."""
        a, b = self.standard_error**2, other.standard_error**2
        freedom = min(self.freedom, other.freedom)
        if freedom and a + b > 0:
            freedom = int(1 / ((a / (a + b)) ** 2 / self.freedom + (b / (a + b)) ** 2 / other.freedom) + 1e-9)
        return Estimate(self.mean - other.mean, math.sqrt(a + b), freedom)


def corrected_t(errors: Floats, test_rows: Ints, train_rows: Ints, folds: int) -> Estimate:
    """Nadeau and Bengio's sd·√(1/K + n_test/n_train): folds share training rows, so they vary less than data sets do.

    The arrays cover every repeat; repeats steady the sd but do not shrink the interval.
    """
    mean = float(np.average(errors, weights=test_rows))
    folds = folds if folds > 1 else len(errors)  # repeated holdouts
    if folds < 2:
        return Estimate(mean, math.nan, 0)
    variance = np.average((errors - mean) ** 2, weights=test_rows) * folds / (folds - 1)
    return Estimate(mean, math.sqrt(variance * (1 / folds + test_rows.sum() / train_rows.sum())), folds - 1)


def by_units(losses: Floats, units: Ints) -> Estimate:
    """The mean of row losses, with the standard error that it has if the units (rows, or groups) are independent."""
    mean = float(losses.mean())
    totals = np.bincount(np.unique(units, return_inverse=True)[1], losses - mean)
    if len(totals) < 2:
        return Estimate(mean, math.nan, 0)
    return Estimate(mean, math.sqrt(totals @ totals * len(totals) / (len(totals) - 1)) / len(losses), len(totals) - 1)


@cache
def t_quantile(freedom: int) -> float:
    """Student's 97.5% point, here because importing SciPy for it would double a small run's time."""
    if freedom < 1:
        return math.nan
    # With t = √ν·tan θ, the density of θ is proportional to cos^(ν−1) θ.
    scale = 2 * math.exp(math.lgamma((freedom + 1) / 2) - math.lgamma(freedom / 2)) / math.sqrt(math.pi)
    angle = math.atan(1.96 / math.sqrt(freedom))
    for _ in range(12):  # Newton's steps rise steadily to the root
        covered = scale * angle / 2 * float(_WEIGHTS @ np.cos(angle * (_NODES + 1) / 2) ** (freedom - 1))
        angle += (0.95 - covered) / (scale * math.cos(angle) ** (freedom - 1))
    return math.sqrt(freedom) * math.tan(angle)


_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(24)
