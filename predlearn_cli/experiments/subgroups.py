"""`--by`: the delivered model's error within each level of a column."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from predlearn_cli.core.arrays import Ints, sorted_distinct
from predlearn_cli.core.inference.intervals import Interval
from predlearn_cli.core.inference.metrics import NO_INTERVAL, Metrics, NoMetrics, tested_metrics
from predlearn_cli.core.inference.uncertainty import Tested
from predlearn_cli.data.columns.labels import Labels

# With fewer, an interval is too wide to tell anything, or too unsure of its own width.
# With fewer, a subgroup is marked as too small to judge: its interval rests on a normal approximation.
FEWEST_ROWS = 30
FEWEST_OF_A_CLASS = 10  # where there are two
FEWEST_GROUPS = 5


@dataclass(frozen=True)
class Subgroup:
    level: str
    rows: int
    error: float
    interval: Interval
    baseline: float  # the error of the best constant for its own rows
    too_small: bool
    metrics: Metrics


Subgroups = dict[str, Sequence[Subgroup]]
"""By column."""


def subgroups_of(tested: Tested, by: Mapping[str, Labels]) -> Subgroups | None:
    """A level with no held-out row is left out."""
    found: Subgroups = {}
    for name, labels in by.items():
        codes = labels.codes[tested.held_out.rows].astype(int)
        found[name] = [_subgroup(labels.levels[code], tested.where(codes == code)) for code in np.unique(codes)]
    return found or None


def _subgroup(level: str, tested: Tested) -> Subgroup:
    rows = sorted_distinct(tested.held_out.rows)
    tested = _with_own_censoring_weights(tested, rows)
    target = tested.data.target.take(rows)
    scored = tested.under(tested.loss.over(target))  # a balanced error or an AUC is that of the subgroup's own classes
    has_error = scored.weights.any()
    return Subgroup(
        level,
        rows=len(rows),
        error=scored.estimate().mean if has_error else math.nan,
        interval=scored.interval() if has_error else NO_INTERVAL,
        baseline=tested.loss.baseline(target) if has_error else math.nan,
        too_small=_is_too_small(tested),
        metrics=tested_metrics(tested) if tested.weights.any() else NoMetrics(),  # as when all are censored
    )


def _with_own_censoring_weights(tested: Tested, rows: Ints) -> Tested:
    """One site may follow its patients for longer than another, which the weights of all rows would not correct."""
    target = tested.data.target
    if target.follow_up is None:
        return tested
    weights = np.zeros(len(target))
    weights[rows] = target.take(rows).with_own_censoring_weights().row_weights
    return replace(tested, data=replace(tested.data, target=replace(target, weights=weights)))


def _is_too_small(tested: Tested) -> bool:
    data, rows = tested.data, sorted_distinct(tested.held_out.rows[tested.weights > 0])
    if len(data.classes) == 2 and np.bincount(data.y[rows], minlength=2).min() < FEWEST_OF_A_CLASS:
        return True
    return len(rows) < FEWEST_ROWS or (data.group is not None and len(np.unique(data.group[rows])) < FEWEST_GROUPS)
