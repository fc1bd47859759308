"""`predict --interval 0.9`: the share of new rows that it holds, in all and where the noise is least and greatest."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from benchmarks.intervals.problems import Groups, Independent, Series, dataset
from benchmarks.intervals.scenarios import INDEPENDENT, Scenario
from predlearn_cli.core.inference.prediction_intervals import PredictionIntervals
from predlearn_cli.core.resampling.scores import Scorer

HEADING = ("noise", "data", "covers", "in 9 samples of 10", "quietest fifth", "noisiest fifth", "width")
SHARE = 0.9
NEW_ROWS = 2000


def _even(x):
    return np.ones(len(x))


def _with_mean(x):
    return np.exp(x[:, 0] / 2)


def _with_idle_feature(x):
    return np.exp(x[:, 2] / 2)


def _normal(chance):
    return chance


def _skewed(chance):
    return np.exp(chance) - np.exp(0.5)


@dataclass(frozen=True)
class Noise:
    """About a plane in two of five inputs, which ridge fits."""

    name: str
    spread: Callable = _even
    shape: Callable = _normal

    def draw(self, stream, rows, design):
        normals = design.normals(stream, rows, 6)
        x = normals[:, 1:]
        y = 2 * x[:, 0] + x[:, 1] + self.spread(x) * self.shape(normals[:, 0])
        return design.marked(dataset(x, y, has_classes=False))

    def ideal_width(self, x):
        return self.spread(x) * (self.shape(1.645) - self.shape(-1.645))


@dataclass(frozen=True)
class Case:
    noise: Noise
    rows: int
    design: Independent | Groups | Series = INDEPENDENT


EVEN = Noise("even")
IDLE = Noise("grows with an idle feature", _with_idle_feature)
CASES = [
    *(Case(EVEN, rows) for rows in (25, 100, 1000)),
    *(Case(Noise("skewed", shape=_skewed), rows) for rows in (25, 1000)),
    *(Case(Noise("grows with the mean", _with_mean), rows) for rows in (100, 1000)),
    *(Case(IDLE, rows) for rows in (25, 100, 300, 1000)),
    *(Case(EVEN, rows, Groups(10)) for rows in (100, 400)),
    *(Case(EVEN, rows, Series(0.8)) for rows in (100, 500)),
]


def table_row(case, samples):
    found = np.array([_trial(case, np.random.default_rng([2, seed])) for seed in range(samples)])
    covers, quietest, noisiest, width = found.T
    low, high = np.percentile(covers, [5, 95])
    fifths = ["", ""] if case.noise.spread is _even else [f"{each.mean():.1%}" for each in (quietest, noisiest)]
    overall = f"{covers.mean():.1%}", f"{low:.0%} to {high:.0%}"
    return case.noise.name, case.design.size(case.rows), *overall, *fifths, f"{np.median(width):.2f}"


def _trial(case, stream):
    """New rows are independent of the sample: they are of new groups, or of a distant time."""
    data = case.noise.draw(stream, case.rows, case.design)
    procedure = Scenario(case.noise, case.rows, ("ridge",)).procedure(data)
    fit = procedure.fit(data, keep=True)
    new = case.noise.draw(stream, NEW_ROWS, INDEPENDENT)
    predicted = Scorer(procedure.loss, keep=True).fold(fit.model, new, np.arange(NEW_ROWS)).rows_at(0).predicted
    low, high = PredictionIntervals.learn(data, fit.selection.held_out).around(new.x, predicted, SHARE)
    held = (low <= new.y) & (new.y <= high)
    quietest, *_, noisiest = np.split(held[np.argsort(case.noise.spread(new.x))], 5)
    return held.mean(), quietest.mean(), noisiest.mean(), (high - low).mean() / case.noise.ideal_width(new.x).mean()
