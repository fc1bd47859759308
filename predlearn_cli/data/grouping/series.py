"""Series: rows whose errors follow those of the row before, in time or in the file."""

import numpy as np

from predlearn_cli.core.arrays import Floats, Ints, squared_norms
from predlearn_cli.data.grouping.finding import Dependence
from predlearn_cli.data.grouping.sample import RowsWithTarget, Sample, standardised
from predlearn_cli.data.grouping.variable import MIN_TIMES, Variable, count_distinct

# The autocorrelations that are weak and strong evidence. Rows that carry a date need less to be a series.
WEAK_IN_TIME, STRONG_IN_TIME = 0.15, 0.22
WEAK_IN_FILE, STRONG_IN_FILE = 0.3, 0.42
STANDARD_ERRORS = 3  # by which an autocorrelation must exceed 0
MOST_CLOCKS = 3  # columns that are tried as the time
FLATTERY = 1.8  # how many times lower the error of nearest neighbours is when shuffled
NEIGHBOURS = 3
MOST_PROBED = 500  # rows
FINE = 12  # a number with no more values may be a factor of a design


def in_time(rows: RowsWithTarget) -> Dependence | None:
    """By the column that dates the rows most finely."""
    findings = []
    for clock in _clocks(rows):
        # A single series' trend is evidence. A year that many rows share may be an ordinary feature, as a car's is.
        residuals = Sample(rows, _order_by(clock, rows)).residuals(without=[clock] if clock.is_distinct else [])
        if (correlation := _autocorrelation(residuals)) > WEAK_IN_TIME:
            evidence = _evidence(clock.name, correlation)
            findings.append(Dependence("time", clock, evidence, correlation > STRONG_IN_TIME))
    return max(findings, key=lambda each: each.is_strong, default=None)


def in_file_order(rows: RowsWithTarget) -> Dependence | None:
    """Sorting alone also makes neighbours alike, so the features must drift too, and enough to flatter a model."""
    sample = rows.in_file
    if not _autocorrelation(sample.target) or _is_sorted(sample.target):
        return None
    correlation = _autocorrelation(sample.residuals())
    if correlation <= WEAK_IN_FILE or _flattery(rows) < FLATTERY:
        return None
    clock = next((each for each in _clocks(rows) if each.is_sorted), None)
    evidence = _evidence("the file", correlation)
    return Dependence("time" if clock else "blocks", clock, evidence, correlation > STRONG_IN_FILE)


def _clocks(rows: RowsWithTarget) -> list[Variable]:
    """The finest first."""
    clocks = [each for each in rows.variables if each.tells_when and each.levels >= MIN_TIMES]
    return sorted(clocks, key=lambda each: -each.levels)[:MOST_CLOCKS]


def _evidence(order: str, correlation: float) -> str:
    return f"rows that follow each other in {order} are alike (autocorrelation {correlation:.2f})"


def _order_by(clock: Variable, rows: RowsWithTarget) -> Ints:
    """Rows of one time come in random order, since the file may have them sorted by anything."""
    times = clock.values[rows.present]
    if (np.diff(times) > 0).all():
        return rows.present
    shuffled = np.random.default_rng(0).permutation(len(times))
    return rows.present[shuffled[np.argsort(times[shuffled])]]


def _autocorrelation(residuals: Floats) -> float:
    """At lag 1, or 0 if chance explains it. A row's exact copy is no evidence, and is passed over."""
    residuals = residuals[np.diff(residuals, axis=0, prepend=np.inf).any(axis=1)]
    correlation = np.sum(residuals[1:] * residuals[:-1]) / (np.sum(residuals**2) or 1)
    return float(correlation) if correlation * np.sqrt(len(residuals)) > STANDARD_ERRORS else 0.0


def _is_sorted(target: Floats) -> bool:
    """Whether each class comes in a run or two, or an amount nearly always steps the same way."""
    steps = np.diff(target, axis=0)
    changes = np.count_nonzero(steps.any(axis=1))
    if changes < 3 * target.shape[1] + 3:
        return True
    rises = np.count_nonzero(steps[:, 0] > 0)
    return bool(target.shape[1] == 1 and min(rises, changes - rises) <= 0.1 * changes)


def _flattery(rows: RowsWithTarget) -> float:
    """The error of nearest neighbours from other blocks of the file, over that of those from anywhere."""
    sample = rows.in_file
    numbers = [each for each in rows.variables if each.is_feature and each.is_number]
    drifting = [each for each in numbers if count_distinct(each.glance) > FINE and not each.is_sorted]
    if not drifting:
        return 1.0
    points = np.column_stack([standardised(each.values[sample.rows]) for each in drifting])
    probes = np.arange(0, len(points), 1 + len(points) // MOST_PROBED)
    distances = squared_norms(points) - 2 * points[probes] @ points.T  # squared, less the probe's own norm
    place = np.arange(len(points))

    def error(fold: Ints) -> float:
        allowed = np.where(fold[probes, None] == fold, np.inf, distances)
        nearest = np.argpartition(allowed, NEIGHBOURS, axis=1)[:, :NEIGHBOURS]
        return float(np.sum((sample.target[probes] - sample.target[nearest].mean(axis=1)) ** 2))

    shuffled = np.random.default_rng(0).permutation(place % 5)
    return error(5 * place // len(place)) / (error(shuffled) or np.inf)
