"""How far a nested estimate may be from the truth. docs/intervals.md has the study behind the method."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from predlearn_cli.core.arrays import Ints
from predlearn_cli.core.dataset import Dataset
from predlearn_cli.core.inference.intervals import Estimate, Interval, by_units, corrected_t, t_quantile
from predlearn_cli.core.losses import Loss
from predlearn_cli.core.resampling.nested import OuterFold

BATCHES = 50
UNSEEN_TAIL = 8
"""n cases show nothing of what happens once in n, and that is where an unbounded loss hides: the upper end grows by
exp(UNSEEN_TAIL / n). The value is empirical."""


def estimate(data: Dataset, folds: Sequence[OuterFold], less: Sequence[OuterFold] = ()) -> Estimate:
    """The test error; or, paired row by row, how far it exceeds that of `less`."""
    losses = [fold.held_out.losses[:, 0] for fold in folds]
    if less:
        losses = [own - other.held_out.losses[:, 0] for own, other in zip(losses, less, strict=True)]
    test, train = np.array([(len(fold.held_out.rows), fold.train_rows) for fold in folds]).T
    by_folds = corrected_t(np.array([each.mean() for each in losses]), test, train, folds[-1].fold + 1)
    by_rows = by_units(np.concatenate(losses), _units(data, _scored(folds)))
    if not by_folds.freedom:
        return by_rows
    # A few folds can agree by luck, most of all on a difference of counts.
    return replace(by_folds, standard_error=max(by_folds.standard_error, by_rows.standard_error)) if less else by_folds


def error_interval(data: Dataset, folds: Sequence[OuterFold], loss: Loss) -> tuple[Interval, str]:
    """A t interval, reshaped to the loss's range and skew; and the method's name."""
    error, (low, high) = estimate(data, folds), loss.bounds
    method = "corrected-t" if len(folds) > 1 else "holdout-t"
    if low == -np.inf or low == high or not error.freedom:
        return error.symmetric(), method
    rows = np.unique(_scored(folds))
    weights = loss.over(data.y[rows]).class_weights
    shares = np.bincount(_units(data, rows), None if weights is None else weights[data.y[rows]])
    cases = shares.sum() ** 2 / (shares @ shares)  # how many equal, independent cases the scored rows are worth
    reach = t_quantile(error.freedom) * error.standard_error
    if high < np.inf and (loss.name in ("zero-one", "balanced", "costs") or error.mean == low):
        start, end = _wilson((error.mean - low) / (high - low), reach / (high - low), cases)
        return (low + start * (high - low), low + end * (high - low)), f"{method}+score"
    growth = math.exp(min(reach / (error.mean or 1) + UNSEEN_TAIL / cases, 50))
    return (max(error.mean - reach, low), min(error.mean * growth, high)), f"{method}+log"


def batches(data: Dataset, fold: OuterFold) -> list[tuple[int, float]]:
    """A single holdout's rows and error in fixed batches of whole groups, which pair it with a later run."""
    order = np.argsort(fold.held_out.rows)
    batch = np.unique(_units(data, fold.held_out.rows[order]), return_inverse=True)[1] % BATCHES
    sizes = np.bincount(batch)
    return list(zip(sizes, np.bincount(batch, fold.held_out.losses[order, 0]) / sizes, strict=True))


def _wilson(share: float, reach: float, cases: float) -> Interval:
    """The score interval for as many trials as would give this reach, and no more than there are cases."""
    z, variance = t_quantile(max(round(cases) - 1, 1)), share * (1 - share)
    pull = max(z * z / cases, reach**2 / variance if variance > 0 else 0)  # z² / trials
    centre, half = (share + pull / 2) / (1 + pull), math.sqrt(pull * max(variance, 0) + pull**2 / 4) / (1 + pull)
    return max(min(centre - half, share), 0), min(max(centre + half, share), 1)


def _scored(folds: Sequence[OuterFold]) -> Ints:
    return np.concatenate([fold.held_out.rows for fold in folds])


def _units(data: Dataset, rows: Ints) -> Ints:
    return rows if data.group is None else data.group[rows]
