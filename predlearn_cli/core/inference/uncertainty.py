"""How far a test error may be from the truth. docs/intervals.md has the study behind the method."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from predlearn_cli.core.arrays import Bools, Ints
from predlearn_cli.core.dataset import Dataset
from predlearn_cli.core.inference.intervals import Estimate, Interval, by_units, corrected_t, t_quantile
from predlearn_cli.core.losses import Auc, Balanced, Costs, Loss, ZeroOne
from predlearn_cli.core.resampling.nested import OuterFold
from predlearn_cli.core.resampling.scores import HeldOut

BATCHES = 50
UNSEEN_TAIL = 8
"""n cases show nothing of what happens once in n, and that is where an unbounded loss hides: the upper end grows by
exp(UNSEEN_TAIL / n). The value is empirical."""

_PHRASES = {
    "corrected-t": "the corrected resampled t interval (Nadeau and Bengio, 2003)",
    "holdout-t": "a t interval on the held-out losses",
    "log": "its upper end taken on the log scale and multiplied by exp(8/n) for n cases",
    "score": "reshaped as a Wilson score interval",
}


def describe_method(interval_method: str) -> str:
    """A sentence for a paper's methods paragraph."""
    return f"The 95% interval is {', '.join(_PHRASES[part] for part in interval_method.split('+'))}."


@dataclass(frozen=True)
class Tested:
    """Held-out rows with their losses, and how they came to be held out."""

    data: Dataset
    held_out: HeldOut
    loss: Loss
    train_rows: Ints  # by split
    folds: int = 1  # per repeat

    @staticmethod
    def of(data: Dataset, folds: Sequence[OuterFold], loss: Loss) -> "Tested":
        held_out = HeldOut.join([fold.held_out for fold in folds])
        return Tested(data, held_out, loss, np.array([fold.train_rows for fold in folds]), folds[-1].fold + 1)

    def under(self, loss: Loss) -> "Tested":
        return replace(self, held_out=self.held_out.scored(loss, self.data.y), loss=loss)

    def where(self, entries: Bools) -> "Tested":
        return replace(self, held_out=self.held_out.take(entries))

    def estimate(self) -> Estimate:
        """The test error."""
        by_folds = self._by_folds()
        return by_folds if by_folds.freedom else self._by_rows()

    def minus(self, other: "Tested") -> Estimate:
        """How far its error exceeds the other's, paired row by row."""
        gaps = replace(self, held_out=replace(self.held_out, losses=self.held_out.losses - other.held_out.losses))
        estimate = gaps.estimate()
        # A few folds can agree by luck, most of all on a difference of counts.
        return replace(estimate, standard_error=max(estimate.standard_error, gaps._by_rows().standard_error))

    @property
    def interval_method(self) -> str:
        method = "corrected-t" if len(self.train_rows) > 1 else "holdout-t"
        low, high = self.loss.bounds
        if low in (-np.inf, high) or not self.estimate().freedom:
            return method
        counts_errors = isinstance(self.loss, ZeroOne | Balanced | Costs | Auc)
        return (
            f"{method}+score" if high < np.inf and (counts_errors or self.estimate().mean == low) else f"{method}+log"
        )

    def interval(self) -> Interval:
        """A 95% t interval, reshaped to the loss's range and skew."""
        error = self.estimate()
        shape = self.interval_method.partition("+")[2]
        if not shape:
            return error.symmetric()
        low, high = self.loss.bounds
        reach = t_quantile(error.freedom) * error.standard_error
        if shape == "score":
            start, end = _wilson((error.mean - low) / (high - low), reach / (high - low), self._cases())
            return low + start * (high - low), low + end * (high - low)
        growth = math.exp(min(reach / (error.mean or 1) + UNSEEN_TAIL / self._cases(), 50))
        return max(error.mean - reach, low), min(error.mean * growth, high)

    def batches(self) -> list[tuple[int, float]]:
        """A single holdout's rows and error in fixed batches of whole groups, which pair it with a later run."""
        batch = np.unique(self._units(self.held_out.rows), return_inverse=True)[1] % BATCHES
        sizes = np.bincount(batch)
        return list(zip(sizes.tolist(), (np.bincount(batch, self.held_out.losses) / sizes).tolist(), strict=True))

    def _by_folds(self) -> Estimate:
        splits, place, sizes = np.unique(self.held_out.splits, return_inverse=True, return_counts=True)
        errors = np.bincount(place, self.held_out.losses) / sizes
        return corrected_t(errors, sizes, self.train_rows[splits], min(self.folds, len(splits)))

    def _by_rows(self) -> Estimate:
        return by_units(self.held_out.losses, self._units(self.held_out.rows))

    def _cases(self) -> float:
        """How many equal, independent cases the scored rows are worth."""
        rows = np.unique(self.held_out.rows)
        y = self.data.y[rows]
        weights = 1 / np.bincount(y)[y] if isinstance(self.loss, Balanced) else None
        shares = np.bincount(self._units(rows), weights)
        return float(shares.sum() ** 2 / (shares @ shares))

    def _units(self, rows: Ints) -> Ints:
        return rows if self.data.group is None else self.data.group[rows]


def _wilson(share: float, reach: float, cases: float) -> Interval:
    """The score interval for as many trials as would give this reach, and no more than there are cases."""
    z = t_quantile(max(round(cases) - 1, 1))
    variance = max(share * (1 - share), 0)
    pull = max(z * z / cases, reach**2 / variance if variance else 0)  # z² / trials
    centre = (share + pull / 2) / (1 + pull)
    half = math.sqrt(pull * variance + pull**2 / 4) / (1 + pull)
    return max(min(centre - half, share), 0), min(max(centre + half, share), 1)
