"""The figures that people quote, from held-out predictions at one grid value."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from predlearn_cli.core.arrays import Bools, Floats, cross_table
from predlearn_cli.core.dataset import Dataset
from predlearn_cli.core.resampling.scores import HeldOut


def metrics(data: Dataset, folds: Sequence[HeldOut], probabilities: bool = True) -> dict[str, Any]:
    """Pooled over the folds' rows, but for AUC: each fold's model has its own scale of probabilities."""
    pooled = HeldOut.join(folds)
    actual, predicted = data.y[pooled.rows], pooled.predicted[:, 0]
    if data.task == "regression":
        residuals = actual - predicted
        squared, spread = residuals @ residuals / len(actual), (actual - actual[0]).var()
        return {"rmse": squared**0.5, "mae": np.abs(residuals).mean(), "r2": 1 - squared / spread if spread else None}
    if not data.classes:
        return {}
    count = len(data.classes)
    confusion = cross_table(actual, predicted.astype(int), (count, count))
    sizes = confusion.sum(axis=1)
    found: dict[str, Any] = {
        "confusion": confusion,
        "error_rate": 1 - confusion.trace() / sizes.sum(),
        "balanced_error": 1 - (confusion.diagonal()[sizes > 0] / sizes[sizes > 0]).mean(),
    }
    if count == 2:
        areas = [
            auc(fold.second_class[:, 0], second)
            for fold in folds
            if probabilities
            and fold.second_class is not None
            and 0 < (second := data.y[fold.rows] == 1).sum() < len(second)
        ]
        found["auc"] = np.mean(areas) if areas else None
    return found


def auc(scores: Floats, positive: Bools) -> float:
    """The chance that a positive row outscores a negative one; a tie counts half."""
    odds = (np.log(scores) - np.log1p(-scores)).astype(np.float32)  # single precision, so that rounding breaks no tie
    negatives, positives = np.sort(odds[~positive]), odds[positive]
    below = np.searchsorted(negatives, positives, "left") + np.searchsorted(negatives, positives, "right")
    return float(below.mean() / 2 / len(negatives))
