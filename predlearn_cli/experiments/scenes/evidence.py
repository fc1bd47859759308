"""The evidence on a classifier's probabilities, from the outer folds: ROC, calibration and decision curves."""

import math
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from predlearn_cli.base.errors import UserError
from predlearn_cli.core.arrays import Bools, Floats, Ints, effective_count, sorted_distinct
from predlearn_cli.core.dataset import Dataset
from predlearn_cli.core.inference.intervals import Interval, score_interval
from predlearn_cli.core.inference.metrics import BinaryMetrics
from predlearn_cli.core.resampling.scores import HeldOut
from predlearn_cli.core.survival import FollowUp
from predlearn_cli.data.schema import Schema
from predlearn_cli.experiments.coefficients import NORMAL_QUANTILE
from predlearn_cli.experiments.fit import Fitted
from predlearn_cli.experiments.nested import Assessed, Assessment
from predlearn_cli.experiments.scoring import Scored
from predlearn_cli.experiments.setup import Experiment

MOST_CLASSES = 12
FALSE_POSITIVE_RATES = np.linspace(0, 1, 501)
MOST_BINS = 10
LEAST_BIN = 20  # rows
WIDEST_BIN = 0.2  # in probability; a wider one is halved if it has the rows


@dataclass(frozen=True)
class Forecast:
    """One model's held-out probabilities of one class, against the rest."""

    name: str
    target: str | None
    event: str  # the class
    outcome: str  # those two in one phrase
    probabilities: Floats  # (n,): a row comes once per repeat
    happened: Bools
    weights: Floats
    rows: Ints
    units: Ints  # what is independent: each row's group, or the row
    by_split: list[Ints]
    follow_up: FollowUp | None = None
    metrics: BinaryMetrics | None = None  # of two classes
    threshold: float | None = None  # the mean, if each fold learned its own


@dataclass(frozen=True)
class Roc:
    sensitivities: Floats  # at FALSE_POSITIVE_RATES
    auc: float
    by_fold: list[Floats]  # what they are the mean of; empty if the rows were pooled


@dataclass(frozen=True)
class Bin:
    predicted: float
    observed: float
    interval: Interval
    rows: int


@dataclass(frozen=True)
class Reliability:
    bins: list[Bin]
    smoothed: Floats  # (points, 2): predicted and observed
    top: float  # of both axes
    edges: Floats  # of the histograms
    of_events: Floats  # the histogram of the predictions for the rows of the class
    of_others: Floats


@dataclass(frozen=True)
class NetBenefit:
    thresholds: Floats
    by_forecast: list[Floats]
    treat_all: Floats
    prevalence: float


def why_no_forecasts(experiment: Experiment) -> UserError | None:
    data = experiment.study.data
    if not data.classes:
        return UserError(f"This figure is for classes, and the task is {data.task}.", "Try --kind fit.", "--kind")
    if len(data.classes) > MOST_CLASSES:
        problem = f"This figure sets each class against the rest, for at most {MOST_CLASSES}, not {len(data.classes)}."
        return UserError(problem, "--kind fit shows which classes are confused.", "--kind")
    if 0 < len(experiment.without_probabilities) == len(experiment.procedure.candidates):
        problem = f"This figure needs probabilities, and {experiment.without_probabilities[0]} gives none."
        return UserError(problem, "Use a learner that does, such as logistic.", "--kind")
    return None


def forecasts(result: Assessment) -> list[Forecast]:
    """Of two classes, each candidate's for the positive one, and last the whole procedure's; of more, its for each."""
    data = result.experiment.study.data
    silent = set(result.experiment.without_probabilities)
    entries = [each for each in result.entries if not silent & {each.name, *(fold.candidate for fold in each.folds)}]
    if len(data.classes) == 2:
        found = [_of_entry(result, each, data.positive) for each in entries]
    else:
        found = [_of_entry(result, entries[-1], code) for code in range(len(data.classes))]
    return [each for each in found if each.happened.any() and not each.happened.all()]


def final_forecast(result: Fitted | Scored) -> Forecast | None:
    """The final model's, for the test rows of two classes."""
    metrics, tested = result.metrics, result.tested
    if tested is None or not isinstance(metrics, BinaryMetrics) or math.isnan(metrics.auc):
        return None
    forecast = _forecast(
        result.name, result.experiment.study.schema, tested.data, tested.held_out, tested.data.positive
    )
    return replace(forecast, metrics=metrics, threshold=result.threshold)


def class_forecasts(result: Scored) -> list[Forecast]:
    """Of more than two classes, a saved model's for each that the rows have."""
    data, held_out = result.tested.data, result.tested.held_out
    if not (result.tested.has_probabilities and 2 < len(data.classes) <= MOST_CLASSES):
        return []
    codes = np.flatnonzero((data.class_sizes > 0) & (data.class_sizes < len(data))).tolist()
    return [_forecast(result.name, result.experiment.study.schema, data, held_out, code) for code in codes]


def _of_entry(result: Assessment, entry: Assessed, code: int) -> Forecast:
    data, held_out = result.experiment.study.data, result.held_out.by_candidate[entry.name]
    learned = [fold.threshold for fold in entry.folds if fold.threshold is not None]
    fixed = result.config.threshold if isinstance(result.config.threshold, float) else None
    forecast = _forecast(entry.name, result.experiment.study.schema, data, held_out, code)
    metrics = entry.metrics if isinstance(entry.metrics, BinaryMetrics) else None
    return replace(forecast, metrics=metrics, threshold=float(np.mean(learned)) if learned else fixed)


def _forecast(name: str, schema: Schema, data: Dataset, held_out: HeldOut, code: int) -> Forecast:
    rows = held_out.rows
    units = rows if data.group is None else data.group[rows]
    probabilities, happened = held_out.probabilities[:, code], data.y[rows] == code
    target, label = data.target.take(rows), data.classes[code]
    return Forecast(
        name,
        schema.target,
        label,
        schema.class_name(label),
        probabilities,
        happened,
        target.row_weights,
        rows,
        units,
        held_out.by_split(),
        target.follow_up,
    )


def roc(forecast: Forecast) -> Roc:
    """The mean of the folds' curves, so that its area is the AUC that is reported.

    Only if no fold holds both classes, as under leave-one-out, are the rows pooled.
    """
    by_outcome = [forecast.weights * among for among in (~forecast.happened, forecast.happened)]
    mixed = [fold for fold in forecast.by_split if all(each[fold].any() for each in by_outcome)]
    curves, areas = [], []
    for fold in mixed or [np.arange(len(forecast.rows))]:
        _, rank = np.unique(-forecast.probabilities[fold], return_inverse=True)  # ties move together
        false, true = (np.append(0, np.bincount(rank, each[fold]).cumsum()) / each[fold].sum() for each in by_outcome)
        curves.append(np.interp(FALSE_POSITIVE_RATES, false, true))
        areas.append(np.trapezoid(true, false))
    return Roc(np.mean(curves, axis=0), float(np.mean(areas)), curves if mixed else [])


def reliability(forecast: Forecast) -> Reliability:
    probabilities, happened = forecast.probabilities, forecast.happened
    order = np.argsort(probabilities, kind="stable")
    order = order[forecast.weights[order] > 0]  # a row that was censored early has no outcome
    distinct_rows = len(sorted_distinct(forecast.rows[order]))
    count = int(np.clip(distinct_rows // LEAST_BIN, 2, MOST_BINS))
    least = LEAST_BIN * len(order) / distinct_rows  # entries, which repeats multiply
    parts = [
        half for part in equal_parts(probabilities, order, count) for half in _narrowed(probabilities, part, least)
    ]
    bins = [_bin(forecast, part) for part in parts]
    top = min(1.0, 1.05 * max(float(probabilities.max()), *(each.interval[1] for each in bins)))
    edges = np.linspace(0, top, 51)
    of_events, of_others = (
        np.histogram(probabilities[among].clip(0, top), edges, weights=forecast.weights[among])[0]
        for among in (happened, ~happened)
    )
    return Reliability(bins, _smoothed(forecast, order, distinct_rows), top, edges, of_events, of_others)


def equal_parts(probabilities: Floats, order: Ints, count: int) -> list[Ints]:
    """Entries in rising order, in up to so many equal parts. Equal probabilities stay together."""
    ordered = probabilities[order]
    last_of_each = ordered[np.arange(1, count) * len(order) // count - 1]
    ends = np.unique([0, *np.searchsorted(ordered, last_of_each, side="right"), len(order)])
    return [order[start:end] for start, end in pairwise(ends)]


def _narrowed(probabilities: Floats, part: Ints, least: float) -> list[Ints]:
    """With a rare outcome, the top tenth of the rows spans nearly all the probabilities that matter."""
    halves = equal_parts(probabilities, part, 2)
    if np.ptp(probabilities[part]) <= WIDEST_BIN or len(halves) < 2 or min(map(len, halves)) < least:
        return [part]
    return [each for half in halves for each in _narrowed(probabilities, half, least)]


def _bin(forecast: Forecast, entries: Ints) -> Bin:
    """With Wilson's interval, for as many independent rows as its weights, repeats and groups are worth."""
    happened, weights = forecast.happened[entries], forecast.weights[entries]
    observed = float(np.average(happened, weights=weights))
    rows, first_entries = np.unique(forecast.rows[entries], return_index=True)
    units = np.unique(forecast.units[entries], return_inverse=True)[1]
    totals = np.bincount(units, weights * (happened - observed))
    variance = float(totals @ totals) / weights.sum() ** 2
    if variance > 1e-20:
        cases = min(effective_count(weights[first_entries]), observed * (1 - observed) / variance)
    else:
        cases = effective_count(np.bincount(units, weights))
    interval = score_interval(observed, NORMAL_QUANTILE**2 / cases)
    return Bin(float(np.average(forecast.probabilities[entries], weights=weights)), observed, interval, len(rows))


def _smoothed(forecast: Forecast, order: Ints, distinct_rows: int) -> Floats:
    """A bin that slides: predictions and outcomes averaged under one Gaussian kernel on the log-odds.

    As both get the same weights, true probabilities give the diagonal whatever the kernel's width.
    """
    pairs = np.column_stack([forecast.probabilities, forecast.happened])[order]
    clipped = pairs[:, 0].clip(1e-3, 1 - 1e-3)
    if len(np.unique(clipped)) <= MOST_BINS or distinct_rows < 5 * LEAST_BIN:
        return np.zeros((0, 2))
    log_odds = np.log(clipped / (1 - clipped))
    width = 1.3 * log_odds.std() * distinct_rows**-0.2
    centres = np.linspace(log_odds[LEAST_BIN // 2], log_odds[-LEAST_BIN // 2], 40)
    kernels = (np.exp(-0.5 * ((log_odds - centre) / width) ** 2) for centre in centres)
    weights = forecast.weights[order]
    return np.array([np.average(pairs, axis=0, weights=kernel * weights) for kernel in kernels if kernel.sum() > 1])


def net_benefit(of_one_class: list[Forecast]) -> NetBenefit:
    """At threshold t, (true positives − false positives × t/(1 − t)) / rows, up to where few are still treated."""
    last = of_one_class[-1]
    prevalence = float(np.average(last.happened, weights=last.weights))
    reach = max(np.quantile(last.probabilities[last.happened], 0.9), 2 * prevalence, 1.2 * (last.threshold or 0))
    thresholds = np.linspace(0, min(reach, 0.95), 101)
    odds = thresholds / (1 - thresholds)

    def treated(forecast: Forecast, among: Bools) -> Floats:
        """Those of these rows that reach each threshold, as a fraction of all rows."""
        order = np.argsort(forecast.probabilities[among])
        passed = np.append(0, np.cumsum(forecast.weights[among][order])) / forecast.weights.sum()
        reached: Floats = passed[-1] - passed[np.searchsorted(forecast.probabilities[among][order], thresholds)]
        return reached

    by_forecast = [treated(each, each.happened) - odds * treated(each, ~each.happened) for each in of_one_class]
    return NetBenefit(thresholds, by_forecast, prevalence - (1 - prevalence) * odds, prevalence)
