"""K folds for the price of one pass: each fold's training moments are the other folds' moments, merged."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import accumulate
from typing import Any

import numpy as np

from predlearn_cli.core.arrays import Floats, Ints
from predlearn_cli.core.candidate import Candidate, GridFit
from predlearn_cli.core.dataset import Dataset
from predlearn_cli.core.learner import MomentFitter
from predlearn_cli.core.losses.amounts import Squared
from predlearn_cli.core.moments import Moments, block_moments, origin_of
from predlearn_cli.core.notices import Remarks
from predlearn_cli.core.resampling.scores import Scores
from predlearn_cli.core.resampling.shortcut import HeadStart, Job, WholeFit
from predlearn_cli.core.resampling.splits import NEVER, Folds, Split
from predlearn_cli.core.workload import Fitting
from predlearn_cli.runtime.runner import Runner
from predlearn_cli.runtime.threads import in_parallel

MAX_MOMENT_CELLS = 20_000_000
FEW_COLUMNS = 200  # such fits spend their time in the interpreter, where threads only hinder each other
LEAST_ROWS_WITH_LEVELS = 10_000  # in fewer, rare levels often leave the moments short of digits, and refits are quick


def from_fold_moments(job: Job, data: Dataset, runner: Runner, known: Sequence[Moments] = ()) -> HeadStart | None:
    """For a learner that needs no more of its training rows than their cross moments.

    `known` are the splits' own moments from an earlier call, which serve if they are of the same columns.
    """
    fitter = moment_fitter(job.candidate, job.folds, data)
    if fitter is None:
        return None

    def block(rows: Ints) -> Floats:
        return np.column_stack([fitter.columns(data.x.take(rows, axis=0)), data.y[rows]])

    def of_rows(rows: Ints) -> Moments:
        weights = data.target.take(rows).weights
        return block_moments(lambda part: block(rows[part]), len(rows), origin, cross=True, weights=weights)

    folds = job.folds
    origin = origin_of(block(np.arange(min(len(data), 9))))
    if len(origin) >= len(data) or folds.repeats * folds.count * len(origin) ** 2 > MAX_MOMENT_CELLS:
        return None
    if not (known and np.array_equal(known[0].origin, origin)):
        known = in_parallel(of_rows, [folds.test_rows(*split) for split in folds.splits])
    fits = []
    for start in range(0, len(known), folds.count):
        parts = known[start : start + folds.count]
        fits += [_MomentFit(job, fitter, *pair) for pair in zip(_all_but_each(parts), parts, strict=True)]
    tasks: list[Callable[[Dataset], Any]] = [
        partial(fit.score, split) for fit, split in zip(fits, folds.splits, strict=True)
    ]
    if job.needs_whole_fit:
        everything = fits[-1].train + fits[-1].scored
        tasks.append(_MomentFit(job, fitter, everything, everything).whole)
    fitting = Fitting([job.candidate], data)
    if len(origin) <= FEW_COLUMNS and not job.scorer.keep:
        (results,) = runner.run([partial(_in_turn, tasks)], fitting)
    else:
        results = runner.run(tasks, fitting)
    by_split = dict(zip(folds.splits, results, strict=False))
    return HeadStart(
        left=[split for split, scores in by_split.items() if scores is None],
        scores=[(split.repeat, scores) for split, scores in by_split.items() if scores is not None],
        whole=results[-1] if job.needs_whole_fit else None,
        again=partial(from_fold_moments, known=known),
    )


def _in_turn(tasks: Sequence[Callable[[Dataset], Any]], data: Dataset) -> list[Any]:
    return [task(data) for task in tasks]


def suits_levels(rows: int, inputs: int) -> bool:
    """Whether moments are worth trying on a table with categories."""
    return rows >= LEAST_ROWS_WITH_LEVELS and inputs <= FEW_COLUMNS


def moment_fitter(candidate: Candidate, folds: Folds, data: Dataset) -> MomentFitter | None:
    leaves_rows_out = data.is_forecast or (data.in_blocks and data.group is not None)
    trains_on_other_folds = not leaves_rows_out and 1 < folds.count < len(data)
    if not trains_on_other_folds or (folds.assignment == NEVER).any():
        return None
    if not candidate.preprocess.only_scales or len(candidate.path_grids) > 1:
        return None
    (grid,) = candidate.path_grids
    has_levels = len(data.numeric) < len(data.features)
    if has_levels and not (grid.learner.moments_take_levels and suits_levels(len(data), data.inputs)):
        return None
    fitter = grid.learner.by_moments(data, grid.values, candidate.preprocess)
    return None if fitter is None or (data.has_gaps and np.isnan(data.numbers.sum())) else fitter


@dataclass(frozen=True)
class _MomentFit:
    """A training set and the rows to score, as their moments. Each method gives None if those do not suffice."""

    job: Job
    fitter: MomentFitter
    train: Moments
    scored: Moments

    def score(self, split: Split, data: Dataset) -> Scores | None:
        if (fit := self._fit()) is None:
            return None
        errors = None if self.job.scorer.keep else self._errors(fit)
        if errors is None:
            return self.job.scorer.fold(fit, data, self.job.folds.test_rows(*split), self.job.folds.number(*split))
        return Scores(self.scored.total, 1, errors, np.zeros(fit.size), np.zeros(fit.size), fit.remarks)

    def whole(self, data: Dataset) -> WholeFit | None:
        if (fit := self._fit()) is None:
            return None
        errors = self._errors(fit)
        if errors is None:
            errors = self.job.scorer.training_error(fit, data, kept=None)
        return WholeFit(fit.dof, errors, fit.remarks)

    def _fit(self) -> GridFit | None:
        if (found := self.fitter.fit(self.train.normalised())) is None:
            return None
        encoding, path = found
        indices = range(len(path.dof))
        remarks = Remarks.merge(
            [self.job.candidate.feasible(self.train.count, encoding)[1], Remarks.of(path.notices, indices)]
        )
        return GridFit(encoding, [(indices, path)], len(indices), np.zeros(0, dtype=int), remarks)

    def _errors(self, fit: GridFit) -> Floats | None:
        if not isinstance(self.job.scorer.loss, Squared):
            return None
        return self.fitter.squared_errors(fit.encoding, fit.paths[0][1], self.scored)


def _all_but_each(parts: Sequence[Moments]) -> list[Moments]:
    """By merging alone: subtracting a fold from the total would cancel when it holds an outlier."""
    before = list(accumulate(parts[:-1]))
    after = list(accumulate(parts[:0:-1]))[::-1]
    return [after[0], *(left + right for left, right in zip(before[:-1], after[1:], strict=True)), before[-1]]
