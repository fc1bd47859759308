"""`cv` and `outer`: the most thorough splits that the rows allow, and that a run can afford."""

from dataclasses import dataclass, replace

import numpy as np

from predlearn_cli.base.errors import UserError
from predlearn_cli.core.arrays import Floats
from predlearn_cli.core.dataset import Dataset
from predlearn_cli.core.resampling.splits import Splitter
from predlearn_cli.experiments.starter.lines import Line, offer

RUN_SECONDS = 60  # of one core, for `nested-cv`
START = 0.5  # so the first inner fold in time trains on a quarter of the rows
LEAST_HELD_OUT = 1000  # rows or groups, for a holdout to stand in for folds
LEAST_HELD_OUT_OF_A_CLASS = 20

FIVE, THREE, TWO = Splitter(5), Splitter(3), Splitter(2)
HOLDOUT = Splitter(holdout=0.2)


@dataclass(frozen=True)
class Plan:
    cv: Splitter
    outer: Splitter
    most_rows: float = np.inf  # with more, further folds add nothing that shows

    @property
    def fits(self) -> float:
        """The work of `nested-cv`, in fits on all rows."""
        if self.cv.is_outer:  # a fit without each fold, and one without each pair
            return _rows_trained_on(self.outer) * int(self.outer.folds) / 2
        return _rows_trained_on(self.outer) * (_rows_trained_on(self.cv) + 1)

    def in_time(self) -> "Plan":
        cv, outer = (each if each.holdout else replace(each, start=START) for each in (self.cv, self.outer))
        return replace(self, cv=cv, outer=outer)

    def can_split(self, data: Dataset) -> bool:
        """Whether every fold, inner ones too, has rows to train on."""
        rows = data.with_features(np.arange(0))
        try:
            outer = self.outer.make(rows, seed=0)
            for outer_split in outer.splits:
                training = rows.take(outer.train_rows(rows, *outer_split))
                inner = self.cv.make(training, seed=0)
                for inner_split in inner.splits:
                    inner.train_rows(training, *inner_split)
        except UserError:
            return False
        return True


SHARED = Plan(FIVE.as_inner(), FIVE, most_rows=50_000)
USUAL = Plan(FIVE, FIVE, most_rows=30_000)  # in time, where no two folds train on the same rows
QUICKER = (
    Plan(THREE, FIVE, most_rows=50_000),
    Plan(HOLDOUT, FIVE, most_rows=100_000),
    Plan(THREE, THREE, most_rows=100_000),
    Plan(HOLDOUT, THREE, most_rows=150_000),
    Plan(HOLDOUT, HOLDOUT),
)
SMALLER = (Plan(THREE, THREE), Plan(TWO, TWO), Plan(HOLDOUT, HOLDOUT))


def fold_lines(data: Dataset, fit_seconds: float, possible_time: Floats | None) -> list[Line]:
    """`fit_seconds` is what fitting every candidate once takes. `possible_time` holds an offered `time`."""
    affordable = _affordable(data, fit_seconds)
    plan = _feasible(affordable, data) or SMALLER[-1]
    remark = note = ""
    if plan not in (affordable, affordable.in_time()):
        remark = f"too few {_units(data)} for more folds"
    elif affordable not in (SHARED, USUAL):
        remark = "quicker than the usual 5 folds, as the table is large"
    if remark:
        note = f"Wrote {_in_words(plan.cv)} for `cv` and {_in_words(plan.outer)} for `outer`: {remark}."
    elif plan.cv.start:
        remark = "the first fold trains on the earlier half of the rows"
    elif plan.cv.is_outer:
        remark = "reuses the outer folds, which halves the work"
    lines = [Line("cv", _keys(plan.cv), remark, note=note), Line("outer", _keys(plan.outer))]
    lines = [line for line in lines if line.value]

    timed = None if possible_time is None else _feasible(affordable, replace(data, time=possible_time))
    if timed and timed.cv.is_outer and plan.cv.is_outer:
        lines.append(offer("outer", _keys(timed.outer), "with `time`: first train on the earlier half"))
    elif timed and timed != plan:
        remark = "with `time`, in place of those above"
        lines += [offer("cv", _keys(timed.cv), remark), offer("outer", _keys(timed.outer), "")]
    return lines


def _affordable(data: Dataset, fit_seconds: float) -> Plan:
    plans = [USUAL if data.is_forecast else SHARED, *QUICKER]
    if not _can_spare_a_holdout(data):
        plans = [plan for plan in plans if not plan.cv.holdout]
    within = (plan for plan in plans if len(data) <= plan.most_rows and plan.fits * fit_seconds <= RUN_SECONDS)
    return next(within, plans[-1])


def _feasible(wanted: Plan, data: Dataset) -> Plan | None:
    """With fewer folds, if need be; each has at least two rows or groups where that is possible."""
    most_folds = max(2, data.unit_count // 2)
    plans = [plan for plan in (wanted, *SMALLER) if plan.outer.holdout or int(plan.outer.folds) <= most_folds]
    if data.is_forecast:
        plans = [plan.in_time() for plan in plans]
    return next((plan for plan in plans if plan.can_split(data)), None)


def _can_spare_a_holdout(data: Dataset) -> bool:
    """Of many classes, the score rests on the common ones; of two, on the rarer."""
    fraction = 1 - _rows_trained_on(HOLDOUT)
    has_events = not data.classes or fraction * np.sort(data.class_sizes)[-2] >= LEAST_HELD_OUT_OF_A_CLASS
    return bool(fraction * data.unit_count >= LEAST_HELD_OUT and has_events)


def _rows_trained_on(splitter: Splitter) -> float:
    """Over all its folds, as a multiple of the rows."""
    return 1 - splitter.holdout if splitter.holdout else int(splitter.folds) - 1


def _units(data: Dataset) -> str:
    if data.is_forecast:
        return "times"
    return "rows" if data.group is None else "groups"


def _keys(splitter: Splitter) -> dict[str, float | str]:
    """Those that differ from the defaults."""
    if splitter.is_outer:
        return {"folds": "outer"}
    if splitter.holdout:
        return {"holdout": splitter.holdout}
    keys: dict[str, float | str] = {} if splitter.folds == FIVE.folds else {"folds": int(splitter.folds)}
    return keys | ({"start": splitter.start} if splitter.start else {})


def _in_words(splitter: Splitter) -> str:
    return f"a {splitter.holdout:.0%} holdout" if splitter.holdout else f"{splitter.folds} folds"
