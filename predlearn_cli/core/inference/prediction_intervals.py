"""Intervals for a new row's target, from held-out residuals: normalised conformal prediction.

A small model says how large errors are at each row. Residuals divided by it are alike everywhere, so their quantiles,
multiplied back, give intervals that cover as stated and widen where the errors do.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from predlearn_cli.base.archive import stored
from predlearn_cli.base.errors import UserError
from predlearn_cli.core.arrays import EQUAL, Bools, Floats, Ints, effective_count, sorted_distinct
from predlearn_cli.core.dataset import Dataset
from predlearn_cli.core.features.screening import most_associated
from predlearn_cli.core.inference.intervals import by_units, time_blocks
from predlearn_cli.core.resampling.scores import HeldOut

# Of a point mass.
LEAST_FRACTION, LEAST_ROWS = 0.1, 10  # at one value; fewer cannot move the coverage far
STRAYS = 0.005  # the fraction of rows that may take the value where it is called implausible
MARGIN_ROWS = 10  # the delivered model's predictions differ a little from the folds'
LEAST_CLEAR_ROWS = 30  # to place two ends by
MOST_MISSED = 0.75  # of the other rows, whose intervals would otherwise vanish once the value alone reaches the level
PREDICTION = -1  # in place of a feature's position
MOST_ROWS = 20_000
MOST_FEATURES = 50
MOST_FACTORS = 6
PRIOR_ROWS = 5  # of average error, added to each bin
LEAST_SPREAD = 0.15  # of the predictions, over the average error. With less, they mostly tell the folds apart
LEAST_SCALE = 0.05  # of the average error. Where a model is exact, its rare miss would otherwise count without limit


@stored("point-mass")
@dataclass(frozen=True)
class PointMass:
    """One exact value that the target often takes, as spending is often 0.

    Residuals cannot place an end there: a bound a hair above 0 loses every such row at once. So wherever that value is
    plausible the interval holds it outright, and the misses that the level allows fall evenly on the other rows.
    """

    value: float
    share: float  # of the rows
    plausible: tuple[float, float]  # the predictions at which rows take the value
    limits: tuple[float, float]  # of the target: the value, on any side that no row passes
    largest_error: float  # held out. No end lies further from its prediction, but to hold the value
    # Normalised residuals, sorted so that they tell nothing of any row:
    below: Floats  # of the rows under the value, where it is plausible
    above: Floats  # of those over it
    clear: Floats  # of all rows, where it is not

    @staticmethod
    def find(y: Floats, predicted: Floats, residuals: Floats) -> "PointMass | None":
        """At zero, or at a floor or ceiling; None unless many held-out rows lie there."""
        value = max((0.0, float(y.min()), float(y.max())), key=lambda each: np.count_nonzero(y == each))
        at_value = y == value
        if at_value.sum() < max(LEAST_ROWS, LEAST_FRACTION * len(y)):
            return None
        plausible = -_highest_plausible(-predicted, at_value), _highest_plausible(predicted, at_value)
        is_near = _within(predicted, plausible)
        return PointMass(
            value,
            share=float(at_value.mean()),
            plausible=plausible,
            limits=(value if value == y.min() else -math.inf, value if value == y.max() else math.inf),
            largest_error=float(np.abs(y - predicted).max()),
            below=np.sort(residuals[is_near & (y < value)]),
            above=np.sort(residuals[is_near & (y > value)]),
            clear=np.sort(residuals[~is_near]),
        )

    def around(self, predicted: Floats, scale: Floats, coverage: float) -> tuple[Floats, Floats]:
        missed = min((1 - coverage) / max(1 - self.share, EQUAL), MOST_MISSED)

        def reach(residuals: Floats, fraction: float) -> Floats:
            return np.minimum(_exceeded_by(residuals, fraction) * scale, self.largest_error)

        is_near = _within(predicted, self.plausible)
        near_lower = np.minimum(predicted - reach(-self.below, missed), self.value)
        near_upper = np.maximum(predicted + reach(self.above, missed), self.value)
        lower = np.where(is_near, near_lower, predicted - reach(-self.clear, missed / 2))
        upper = np.where(is_near, near_upper, predicted + reach(self.clear, missed / 2))
        return lower.clip(*self.limits), upper.clip(*self.limits)


def _highest_plausible(predicted: Floats, at_value: Bools) -> float:
    """A little above the predictions of the rows at the value; infinite if few rows lie beyond those."""
    strays = int(STRAYS * len(predicted))
    highest = np.sort(predicted[at_value])[-1 - strays]
    beyond = np.sort(predicted[predicted > highest])[strays + MARGIN_ROWS :]
    return float(highest + beyond[0]) / 2 if len(beyond) >= LEAST_CLEAR_ROWS else math.inf


def _within(predicted: Floats, ends: tuple[float, float]) -> Bools:
    return (ends[0] <= predicted) & (predicted <= ends[1])


def _exceeded_by(residuals: Floats, fraction: float) -> float:
    """What that fraction of further residuals exceeds, as far as these can show."""
    return float(np.quantile(residuals, 1 - fraction, method="weibull")) if len(residuals) else -math.inf


@stored("error-factor")
@dataclass(frozen=True)
class ErrorFactor:
    """How the size of errors goes with one feature, or with the prediction: straight between the knots."""

    column: int
    knots: Floats
    factors: Floats
    if_missing: float

    def at(self, x: Floats, predicted: Floats) -> Floats:
        values = predicted if self.column == PREDICTION else x[:, self.column]
        return np.where(np.isnan(values), self.if_missing, np.interp(values, self.knots, self.factors))


@stored("prediction-intervals")
@dataclass(frozen=True)
class PredictionIntervals:
    factors: tuple[ErrorFactor, ...]
    residuals: Floats  # ascending, each divided by its row's factors
    cases: int  # the distinct rows behind them, or as many equal ones as their weights are worth
    split_by: str  # rows, groups or time
    scale_range: tuple[float, float] = (0.0, math.inf)  # factors may multiply to what no held-out row had
    point_mass: PointMass | None = None
    power: float = 0  # under a log link, residuals are first divided by the sd of its likelihood: mean^(power/2)

    @staticmethod
    def learn(data: Dataset, held_out: HeldOut) -> "PredictionIntervals":
        """Each half of the rows is normalised by the other half's factors, which have not seen its errors."""
        stream = np.random.default_rng(0)
        held_out = held_out.take(stream.permutation(len(held_out.rows))[:MOST_ROWS])
        rows = data.take(held_out.rows)
        residuals = (rows.y - held_out.predicted) / held_out.predicted ** (data.power / 2)
        sizes = replace(rows, target=rows.target.with_values(np.abs(residuals)))
        units = np.unique(held_out.rows if rows.group is None else rows.group, return_inverse=True)[1]
        normalised = residuals.copy()
        in_first = stream.permutation(units.max() + 1)[units] % 2 == 0
        for half in (in_first, ~in_first):
            factors = _error_factors(sizes.take(np.flatnonzero(~half)), held_out.predicted[~half])
            normalised[half] /= _scale(factors, rows.x[half], held_out.predicted[half]).clip(LEAST_SCALE)
        normalised *= _stretch(rows, normalised)
        by_unit = "rows" if data.group is None else "groups"
        split_by = by_unit if data.time is None else "time"
        factors = _error_factors(sizes, held_out.predicted)
        drawn = _drawn_by_weight(normalised, rows.target.row_weights)
        cases = effective_count(data.target.row_weights[sorted_distinct(held_out.rows)])
        return PredictionIntervals(
            factors,
            normalised[drawn],
            round(cases),
            split_by,
            scale_range=(LEAST_SCALE, float(_scale(factors, rows.x, held_out.predicted).max())),
            point_mass=PointMass.find(rows.y[drawn], held_out.predicted[drawn], normalised[drawn]),
            power=data.power,
        )

    def around(self, x: Floats, predicted: Floats, coverage: float) -> tuple[Floats, Floats]:
        """The lower and upper ends. Each tail gets half of the misses, if there are rows enough to place both."""
        low = -_quantile(-self.residuals, self.cases, (1 + coverage) / 2)
        high = _quantile(self.residuals, self.cases, (1 + coverage) / 2)
        if high == math.inf:
            high = _quantile(np.abs(self.residuals), self.cases, coverage)
            low = -high
        if high == math.inf:
            raise UserError(
                f"{self.cases:,} held-out rows cannot support intervals that cover {coverage:g}.",
                f"Ask for at most {math.floor(1000 * self.cases / (self.cases + 1)) / 1000:g}.",
                "--interval",
            )
        scale = _scale(self.factors, x, predicted).clip(*self.scale_range) * predicted ** (self.power / 2)
        lower, upper = predicted + low * scale, predicted + high * scale
        if self.point_mass:
            lower, upper = self.point_mass.around(predicted, scale, coverage)
        return (lower.clip(0), upper.clip(0)) if self.power else (lower, upper)


def _drawn_by_weight(residuals: Floats, weights: Floats) -> Ints:
    """As many entries, ascending, at even steps of weight. Their plain quantiles are the weighted ones."""
    order = np.argsort(residuals)
    passed = np.cumsum(weights[order])
    steps = (np.arange(len(order)) + 0.5) * passed[-1] / len(order)
    drawn: Ints = order[np.searchsorted(passed, steps)]
    return drawn


def _stretch(rows: Dataset, residuals: Floats) -> float:
    """1 + 2/k − 2/n, for n dependent rows that are worth k independent ones.

    Quantiles of k cases lie too close in: a normal case's 90% range is wider by t(k − 1)/z · √((k + 1)/(k − 1)).
    """
    blocks = None if rows.time is None else time_blocks(rows.time)
    dependent = [units for units in (rows.group, blocks) if units is not None and np.ptp(units)]
    if not dependent or not residuals.std():
        return 1.0
    standardised = residuals / residuals.std()
    as_independent = by_units(standardised, rows.row_numbers).standard_error
    largest = max(as_independent, *(by_units(standardised, units).standard_error for units in dependent))
    return 1 + 2 * (largest**2 - as_independent**2)


def _quantile(values: Floats, cases: int, probability: float) -> float:
    """What a further case stays below with that probability: the ⌈probability·(n + 1)⌉-th of n."""
    rank = math.ceil(probability * (cases + 1) - EQUAL)
    return math.inf if rank > cases else float(np.sort(values)[-(-rank * len(values) // cases) - 1])


def _scale(factors: tuple[ErrorFactor, ...], x: Floats, predicted: Floats) -> Floats:
    scale: Floats = np.prod([np.ones(len(x)), *(factor.at(x, predicted) for factor in factors)], axis=0)
    return scale


def _error_factors(sizes: Dataset, predicted: Floats) -> tuple[ErrorFactor, ...]:
    """Added one at a time, while some column explains more than chance would. The targets are the errors' sizes."""
    if not sizes.y.any():
        return ()
    columns = most_associated(sizes, MOST_FEATURES).tolist()
    if predicted.std() > LEAST_SPREAD * sizes.y.mean() or not columns:
        columns.insert(0, PREDICTION)
    factors: tuple[ErrorFactor, ...] = ()
    for _ in range(MOST_FACTORS):
        left = sizes.y / _scale(factors, sizes.x, predicted).clip(LEAST_SCALE)
        left = np.minimum(left, 8 * left.mean())  # one wild error is no pattern
        left /= left.mean()
        trials = [_factor(sizes, predicted, column, left) for column in columns]
        gain, best = max(trials, key=lambda trial: trial[0])
        if gain < (1 + math.log(len(columns))) * max(left.var(), 1):  # sizes that vary more gain more by chance
            break
        factors = (*factors, best)
    return factors


def _factor(sizes: Dataset, predicted: Floats, column: int, left: Floats) -> tuple[float, ErrorFactor]:
    """From the mean error in bins of the column; and its gain in Laplace log-likelihood, less 1 per further bin."""
    values = predicted if column == PREDICTION else sizes.x[:, column]
    present = ~np.isnan(values)
    if not present.any():
        return 0.0, ErrorFactor(column, np.zeros(1), np.ones(1), 1.0)
    edges = np.unique(values[present])
    if column == PREDICTION or sizes.features[column].levels is None:
        count = int(np.clip(len(values) ** (1 / 3), 2, 16))
        edges = np.unique(np.quantile(values[present], np.arange(1, count + 1) / count, method="lower"))
    bins = np.searchsorted(edges, values)  # missing cells come last
    counts = np.bincount(bins, minlength=len(edges) + 1)
    sums = np.bincount(bins, left, len(counts))
    means = (sums + PRIOR_ROWS) / (counts + PRIOR_ROWS)
    gain = (sums - sums / means - counts * np.log(means)).sum() - np.count_nonzero(counts) + 1
    knots = np.bincount(bins[present], values[present]) / counts[:-1]
    return float(gain), ErrorFactor(column, knots, means[:-1], float(means[-1]))
