"""Prediction intervals from residuals that depend on one another."""

import numpy as np
import pytest

from predlearn_cli.core.dataset import Dataset, Feature
from predlearn_cli.core.inference.prediction_intervals import PredictionIntervals
from predlearn_cli.core.resampling.scores import HeldOut

ROWS = np.arange(80)


@pytest.mark.parametrize("marks", [{"group": ROWS // 10}, {"time": ROWS // 10 * 1.0}], ids=["group", "time"])
def test_a_few_groups_or_periods_still_cover_new_ones(marks):
    stream = np.random.default_rng(0)
    zeros = np.zeros(80)
    held = []
    for _ in range(200):
        residuals = 0.9 * stream.normal(size=8).repeat(10) + 0.19**0.5 * stream.normal(size=80)
        data = Dataset(zeros[:, None], residuals, (Feature("x"),), "regression", ROWS + 1, **marks)
        intervals = PredictionIntervals.learn(data, HeldOut(ROWS, ROWS // 20, zeros, residuals**2, np.zeros((80, 0))))
        low, high = intervals.around(np.zeros((1, 1)), zeros[:1], 0.9)
        new = stream.normal(size=200)
        held.append(np.mean((low <= new) & (new <= high)))
    assert 0.88 < np.mean(held) < 0.92
