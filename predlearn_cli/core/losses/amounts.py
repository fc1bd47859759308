"""The losses of amounts, clusters and densities."""

import math

import numpy as np

from predlearn_cli.core.arrays import Bools, Floats
from predlearn_cli.core.learner import Prediction
from predlearn_cli.core.losses.loss import Loss


class Squared(Loss):
    name = "squared"
    title = "mean squared error"

    def of(self, prediction: Prediction, decided: Floats, y: Floats) -> Floats:
        residuals: Floats = prediction.values - y[:, None]
        return np.square(residuals, out=residuals)

    def baseline(self, y: Floats) -> float:
        return float((y - y[0]).var())  # shifted, so that a constant gives exactly 0

    def rounding(self, y: Floats) -> float:
        return Absolute().rounding(y) ** 2

    def as_squared(self, error: float) -> float:
        return error

    def with_noise(self, losses: Floats, sd: float) -> Floats:
        return losses + sd**2


class Absolute(Loss):
    name = "absolute"
    title = "mean absolute error"

    def of(self, prediction: Prediction, decided: Floats, y: Floats) -> Floats:
        residuals: Floats = prediction.values - y[:, None]
        return np.abs(residuals, out=residuals)

    def baseline(self, y: Floats) -> float:
        shifted = y - y[0]
        return float(np.abs(shifted - np.median(shifted)).mean())

    def rounding(self, y: Floats) -> float:
        return 1e-13 * float(np.abs(y).max())

    def as_squared(self, error: float) -> float:
        return error**2

    def with_noise(self, losses: Floats, sd: float) -> Floats:
        """The mean of a folded normal."""
        t = losses / (sd * math.sqrt(2))
        expected: Floats = sd * math.sqrt(2 / math.pi) * np.exp(-t * t) + losses * np.vectorize(math.erf)(t)
        return expected


class Distortion(Loss):
    name = "distortion"
    title = "mean squared distance"

    def of(self, prediction: Prediction, decided: Floats, y: Floats) -> Floats:
        return prediction.values


class LogDensity(Loss):
    name = "log"
    title = "negative log-likelihood"
    bounds = (-math.inf, math.inf)

    def of(self, prediction: Prediction, decided: Floats, y: Floats) -> Floats:
        return -prediction.values

    def clipped(self, prediction: Prediction, y: Floats) -> Bools | None:
        return prediction.clipped
