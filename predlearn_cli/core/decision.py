"""From what a model predicts to what it answers."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from predlearn_cli.core.archive import stored
from predlearn_cli.core.arrays import EQUAL, Bools, Floats, Ints
from predlearn_cli.core.errors import UserError
from predlearn_cli.core.learner import Prediction


@stored("threshold")
@dataclass(frozen=True)
class Threshold:
    """Of two classes, the positive one is answered from this probability up."""

    positive: int
    probability: float

    def decide(self, probabilities: Floats) -> Ints:
        """(2, …) to (…)"""
        reached = probabilities[self.positive] >= self.probability * (1 - EQUAL)
        return np.where(reached, self.positive, 1 - self.positive)


@dataclass(frozen=True)
class ThresholdGoal:
    """A sensitivity or specificity that a threshold is to reach on held-out rows."""

    measure: Literal["sensitivity", "specificity"]
    least: float

    def counts(self, y: Ints, positive: int) -> Bools:
        """The rows among which its measure is the share of right answers."""
        is_counted: Bools = (y == positive) == (self.measure == "sensitivity")
        return is_counted

    def threshold(self, probabilities: Floats, y: Ints, positive: int) -> Threshold:
        """The one that just reaches it, given (n, 2) probabilities."""
        scores = probabilities[:, positive]
        is_counted = self.counts(y, positive)
        if not is_counted.any():
            raise UserError(
                f"The held-out rows lack a class, so have no {self.measure}.", "Use more rows.", "threshold"
            )
        ordered = np.sort(scores[is_counted])
        needed = int(np.ceil(self.least * len(ordered) - EQUAL))
        if self.measure == "sensitivity":
            return Threshold(positive, float(ordered[-needed]))
        highest_cleared = ordered[needed - 1] * (1 + 4 * EQUAL)
        next_above = scores[scores > highest_cleared].min(initial=1 + 4 * EQUAL)
        return Threshold(positive, float(max(highest_cleared, (highest_cleared + next_above) / 2)))


@stored("decision")
@dataclass(frozen=True)
class Decision:
    """Among classes, the likeliest is answered unless a field says otherwise."""

    costs: Floats | None = None  # (true, predicted): the class of least expected cost
    class_sizes: Floats | None = None  # (classes,) or (classes, n): the greatest probability per training row
    threshold: Threshold | None = None

    def apply(self, prediction: Prediction) -> Floats:
        """(n, G): values, clusters, log densities or class codes."""
        if prediction.values.ndim == 2:
            return prediction.values if prediction.clusters is None else prediction.clusters
        if self.threshold:
            return self.threshold.decide(prediction.values)
        return _first_or_nearest(self._best_classes(prediction.values), prediction)

    def _best_classes(self, probabilities: Floats) -> Bools:
        """(classes, n, G): those that are equally good answers."""
        gains = probabilities
        tolerance = EQUAL
        if self.costs is not None:
            gains = np.tensordot(-self.costs.T, probabilities, 1)
            tolerance *= np.abs(self.costs).max()
        elif self.class_sizes is not None:
            sizes = self.class_sizes.reshape(len(probabilities), -1, 1)
            gains = probabilities * (sizes.sum(axis=0) / np.maximum(sizes, 1))
        best: Bools = gains >= gains.max(axis=0) - tolerance
        return best


def _first_or_nearest(best: Bools, prediction: Prediction) -> Ints:
    """Of equally good classes, the first; or the first in the prediction's own order, if it has one."""
    decided = np.zeros(best.shape[1:], dtype=np.int16)
    for code in reversed(range(len(best))):
        np.copyto(decided, code, where=best[code])
    if prediction.tie_order is not None:
        rows, values = np.nonzero(best.sum(axis=0, dtype=np.int16) > 1)
        # Under costs, a class without a vote may tie. It comes last, however far the search for rows went.
        order = np.where(prediction.values[:, rows, values] > 0, prediction.tie_order[:, rows], np.finfo(float).max)
        decided[rows, values] = np.where(best[:, rows, values], order, np.inf).argmin(0)
    return decided
