"""Cross-validation: folds → a path per fold → losses → a curve."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby
from typing import Any

import numpy as np

from predlearn_cli.base.errors import UserError
from predlearn_cli.core.arrays import Floats
from predlearn_cli.core.candidate import Candidate, GridFit
from predlearn_cli.core.dataset import Dataset
from predlearn_cli.core.losses.amounts import Deviance
from predlearn_cli.core.losses.loss import Loss
from predlearn_cli.core.notices import Notice, Remarks
from predlearn_cli.core.resampling.fold_moments import from_fold_moments, moment_fitter
from predlearn_cli.core.resampling.leave_one_out import without_each_row
from predlearn_cli.core.resampling.scores import HeldOut, Scorer, Scores
from predlearn_cli.core.resampling.shortcut import HeadStart, Job, Shortcut, WholeFit
from predlearn_cli.core.resampling.splits import Folds, Split
from predlearn_cli.core.rounding import without_rounding_noise
from predlearn_cli.core.workload import Fitting
from predlearn_cli.runtime.runner import IN_PLACE, Runner

MAX_REFITS = 20_000
MAX_TASKS = 64  # more folds than this are batched
MAX_KEPT_CELLS = 4_000_000
SHORTCUTS: tuple[Shortcut, ...] = (without_each_row, from_fold_moments)

FoldScore = Callable[[Candidate, GridFit, Dataset, int], Floats]
"""(G,) figures that only a whole fold has: from the candidate, its fit, the held-out rows and the seed."""


@dataclass(frozen=True)
class Curve:
    """One entry per grid value; NaN where there is no number."""

    candidate: Candidate
    rows: int
    dof: Floats
    train_error: Floats
    cv_error: Floats
    cv_se: Floats
    fold_score: Floats  # the mean over folds
    baseline: float  # the best constant's error
    rounding: float  # errors below this are an exact fit
    skipped: dict[int, str]
    at_limit: Sequence[int]
    warnings: Sequence[Notice]
    scores: Scores  # of all folds
    shortcut: Shortcut | None  # holds work that a second pass can reuse


@dataclass(frozen=True)
class Validation:
    candidate: Candidate
    folds: Folds
    loss: Loss
    seed: int
    fold_score: FoldScore | None = None
    shortcuts: Sequence[Shortcut] = SHORTCUTS
    known: Sequence[Scores] = ()  # of every split, if fits made for another purpose have given them

    def curve(self, data: Dataset, runner: Runner = IN_PLACE, whole: bool = True, keep: bool = False) -> Curve:
        """`whole` adds the fit on all rows, for DoF and training error; `keep`, row-by-row results if they are few."""
        scorer = self._scorer(data, keep)
        start = self._head_start(Job(self.candidate, self.folds, scorer, self.seed, whole), data, runner)
        batches = _batches(start.left)
        tasks: list[Callable[[Dataset], Any]] = [partial(self._refit, scorer, batch) for batch in batches]
        fitting = Fitting([self.candidate], data)
        if whole and start.whole is None:  # the longest task, so it starts first
            tasks.insert(0, partial(self._fit_whole, scorer))
            whole_fit, *refitted = runner.run(tasks, fitting)
        else:
            whole_fit, refitted = start.whole, runner.run(tasks, fitting)
        by_repeat: list[list[Scores]] = [[] for _ in range(self.folds.repeats)]
        for repeat, scores in start.scores:
            by_repeat[repeat].append(scores)
        for batch, scores in zip(batches, refitted, strict=True):
            by_repeat[batch[0].repeat].append(scores)
        return self._assemble(data, whole_fit, [Scores.merge(parts) for parts in by_repeat], start.again)

    def held_out(self, data: Dataset, curve: Curve, index: int, runner: Runner = IN_PLACE) -> HeldOut:
        """Row-by-row results at one grid value. No value depends on the rest, so it can be rerun alone."""
        if curve.scores.held_out:
            return curve.scores.rows_at(index)
        shortcuts = [curve.shortcut] if curve.shortcut else self.shortcuts
        alone = replace(self, candidate=self.candidate.only(index), shortcuts=shortcuts, known=())
        return alone.curve(data, runner, whole=False, keep=True).scores.rows_at(0)

    def refits(self, data: Dataset) -> bool:
        """False if all the folds together cost about one fit, so that nothing is gained by sharing theirs."""
        return self._has_no_shortcuts(data) or moment_fitter(self.candidate, self.folds, data) is None

    def score(self, fit: GridFit, data: Dataset, split: Split, keep: bool) -> Scores:
        """A fit on that split's training rows."""
        return self._score(self._scorer(data, keep), fit, data, split)

    def _refit(self, scorer: Scorer, splits: Sequence[Split], data: Dataset) -> Scores:
        """The plain way, which every shortcut must equal."""
        parts = []
        for split in splits:
            fit = self.candidate.fit(data, self.seed, self.folds.train_rows(data, *split))
            parts.append(self._score(scorer, fit, data, split))
        return Scores.merge(parts)

    def _score(self, scorer: Scorer, fit: GridFit, data: Dataset, split: Split) -> Scores:
        test = self.folds.test_rows(*split)
        scores = scorer.fold(fit, data, test, self.folds.number(*split))
        if self.fold_score:
            return replace(scores, fold_scores=(self.fold_score(self.candidate, fit, data.take(test), self.seed),))
        return scores

    def _fit_whole(self, scorer: Scorer, data: Dataset) -> WholeFit:
        fit = self.candidate.fit(data, self.seed, for_new_rows=False)
        return WholeFit(fit.dof, scorer.training_error(fit, data, fit.kept), fit.remarks)

    def _scorer(self, data: Dataset, keep: bool) -> Scorer:
        size = len(self.candidate.grid)
        scored = self.folds.scored
        cells = size * len(scored) * max(1, len(data.classes) / 4)
        # What is not kept takes a second pass, which is dear where every fold is refitted.
        has_room = size == 1 or cells <= MAX_KEPT_CELLS or (cells <= 4 * MAX_KEPT_CELLS and self.refits(data))
        return Scorer(self.loss.over(data.target.take(scored)), size, keep and has_room)

    def _has_no_shortcuts(self, data: Dataset) -> bool:
        """No shortcut sees a whole fold at once, fits by a log link, or learns censoring weights anew."""
        needs_whole_fold = bool(self.fold_score or self.loss.whole_fold)
        return needs_whole_fold or isinstance(self.loss, Deviance) or data.task == "survival"

    def _head_start(self, job: Job, data: Dataset, runner: Runner) -> HeadStart:
        """That of the first shortcut that applies."""
        if self.known:
            repeats = (split.repeat for split in self.folds.splits)
            return HeadStart([], list(zip(repeats, self.known, strict=True)))
        shortcuts = () if self._has_no_shortcuts(data) else self.shortcuts
        data = without_rounding_noise(data)  # as `prepare` would leave each fold
        offers = (shortcut(job, data, runner) for shortcut in shortcuts)
        start = next(filter(None, offers), None) or HeadStart(self.folds.splits)
        if len(start.left) > MAX_REFITS:
            raise UserError(
                f"{self.candidate.name} would be refitted {len(start.left):,} times; the limit is {MAX_REFITS:,}.",
                "Use `folds: 10`, which is as accurate on so many rows.",
                "cv",
            )
        return start

    def _assemble(
        self, data: Dataset, whole: WholeFit | None, repeats: list[Scores], shortcut: Shortcut | None
    ) -> Curve:
        total = Scores.merge(repeats)
        unknown = np.full(len(total.mean), np.nan)
        whole = whole or WholeFit(unknown, unknown, Remarks())
        if self.folds.count > 1:
            standard_error = np.mean([each.standard_error for each in repeats], axis=0)
        else:  # repeated holdouts: the spread of one, not shrunk by their number
            standard_error = total.standard_error * np.sqrt(total.folds)
        overflows = dict.fromkeys(np.flatnonzero(~np.isfinite(total.mean)).tolist(), "its error is not finite")
        remarks = Remarks.merge([total.remarks, whole.remarks, Remarks(skipped=overflows)])
        usable = np.ones(len(total.mean))
        usable[list(remarks.skipped)] = np.nan
        return Curve(
            candidate=self.candidate,
            rows=len(data),
            dof=whole.dof,
            train_error=whole.train_error * usable,
            cv_error=total.mean * usable,
            cv_se=standard_error * usable,
            fold_score=np.mean(total.fold_scores, axis=0) * usable if total.fold_scores else unknown,
            baseline=self.loss.baseline(data.target),
            rounding=self.loss.rounding(data.target),
            skipped=remarks.skipped,
            at_limit=remarks.at_limit,
            warnings=[each for each in remarks.warnings if each.index not in remarks.skipped],
            scores=total,
            shortcut=shortcut,
        )


def _batches(splits: Sequence[Split]) -> list[list[Split]]:
    """Runs of splits within one repeat."""
    step = -(-len(splits) // MAX_TASKS)
    repeats = [list(members) for _, members in groupby(splits, lambda split: split.repeat)]
    return [members[start : start + step] for members in repeats for start in range(0, len(members), step)]
