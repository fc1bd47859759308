"""Cross-validation: folds → a path per fold → losses → a curve."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from predlearn_cli.core.archive import stored
from predlearn_cli.core.arrays import Floats
from predlearn_cli.core.candidate import Candidate
from predlearn_cli.core.dataset import Dataset
from predlearn_cli.core.errors import UserError
from predlearn_cli.core.losses import Loss
from predlearn_cli.core.notices import AT_LIMIT, SKIPPED, Notice
from predlearn_cli.core.resampling import leave_one_out
from predlearn_cli.core.resampling.fold_moments import Summary, summaries
from predlearn_cli.core.resampling.scores import HeldOut, Scorer, Scores
from predlearn_cli.core.resampling.splits import Folds
from predlearn_cli.core.resampling.strength import prediction_strength
from predlearn_cli.core.runner import IN_PLACE, Runner

MAX_REFITS = 20_000
MAX_TASKS = 64  # more folds than this are batched
MAX_KEPT_CELLS = 4_000_000


@dataclass(frozen=True)
class Curve:
    """One entry per grid value; NaN where there is no number."""

    candidate: Candidate
    rows: int
    dof: Floats
    train_error: Floats
    cv_error: Floats
    cv_se: Floats
    strength: Floats
    clipped: Floats
    rounding: float  # errors below this are an exact fit, blurred by rounding
    skipped: dict[int, str]
    at_limit: set[int]
    notices: tuple[Notice, ...]
    held_out: tuple[HeldOut, ...]  # one per repeat, if kept


@stored("whole-fit")
@dataclass(frozen=True)
class WholeFit:
    dof: Floats
    error: Floats
    notices: tuple[Notice, ...] = ()


@dataclass(frozen=True)
class Split:
    repeat: int
    fold: int
    summary: Summary | None = None


@dataclass(frozen=True)
class Validation:
    candidate: Candidate
    folds: Folds
    loss: Loss
    seed: int

    def curve(self, data: Dataset, runner: Runner = IN_PLACE, whole: bool = True, keep: bool = False) -> Curve:
        """`whole` adds the fit on all rows, for DoF and training error; `keep`, row-by-row results if they are few."""
        size, scored = len(self.candidate.grid), self.folds.scored
        keep = keep and (size == 1 or size * len(scored) <= MAX_KEPT_CELLS)
        scorer = Scorer(self.loss.over(data.y[scored]), size, keep)
        shortcuts, splits, everything = self._plan(scorer, data, runner)
        batches = _batches(splits)
        # The fit on all rows is the longest task, so it starts first.
        tasks: list[Callable[[Dataset], Any]] = [partial(self._whole, scorer, everything)] if whole else []
        results = runner.run(tasks + [partial(self._score, scorer, batch) for batch in batches], data)
        on_all = results.pop(0) if whole else WholeFit(np.full(size, np.nan), np.full(size, np.nan))
        by_repeat = [shortcuts, *([] for _ in self.folds.assignment[1:])]
        for batch, scores in zip(batches, results, strict=True):
            by_repeat[batch[0].repeat].append(scores)
        return self._assemble(data, on_all, [Scores.merge(parts) for parts in by_repeat])

    def held_out(self, data: Dataset, curve: Curve, index: int, runner: Runner) -> list[HeldOut]:
        """Row-by-row results at one grid value, per repeat. No value depends on the rest, so it can be rerun alone."""
        if curve.held_out:
            return [each.at(index) for each in curve.held_out]
        alone = replace(self, candidate=self.candidate.only(index))
        return list(alone.curve(data, runner, whole=False, keep=True).held_out)

    def _plan(self, scorer: Scorer, data: Dataset, runner: Runner) -> tuple[list[Scores], list[Split], Summary | None]:
        """What shortcuts have scored already, the splits left to fit, and a summary of all rows if it serves."""
        assignment = self.folds.assignment
        scores: list[Scores] = []
        if self.folds.count == len(data) and len(assignment) == 1:
            ((done, rows),) = runner.run([partial(leave_one_out.shortcut, self.candidate, scorer, self.seed)], data)
            scores, pairs, known = list(done), [(0, int(fold)) for fold in assignment[0, rows]], None
        else:
            pairs, known = self.folds.splits, summaries(self.candidate, data, self.folds)
        if len(pairs) > MAX_REFITS:
            raise UserError(
                f"{self.candidate.name} would be refitted {len(pairs):,} times; the limit is {MAX_REFITS:,}.",
                "Use `folds: 10`, which is as accurate on so many rows.",
                "cv",
            )
        splits = [Split(*pair, known[i] if known else None) for i, pair in enumerate(pairs)]
        return scores, splits, known[-1] if known else None

    def _whole(self, scorer: Scorer, summary: Summary | None, data: Dataset) -> WholeFit:
        fit, errors = summary.fit(self.loss) if summary else (None, None)
        fit = fit or self.candidate.fit(data, self.seed)
        return WholeFit(fit.dof, scorer.training_error(fit, data) if errors is None else errors, fit.notices)

    def _score(self, scorer: Scorer, splits: list[Split], data: Dataset) -> Scores:
        parts = []
        for split in splits:
            fit, errors = split.summary.fit(self.loss) if split.summary else (None, None)
            test = self.folds.test_rows(split.repeat, split.fold)
            if errors is not None and not scorer.keep:
                parts.append(Scores(len(test), 1, errors, *np.zeros((2, len(errors)))))
                continue
            fit = fit or self.candidate.fit(data, self.seed, self.folds.train_rows(data, split.repeat, split.fold))
            scores = scorer.fold(fit, data, test)
            if data.task == "clustering":
                scores = replace(scores, strength=prediction_strength(self.candidate, fit, data.take(test), self.seed))
            parts.append(scores)
        return Scores.merge(parts)

    def _assemble(self, data: Dataset, whole: WholeFit, repeats: list[Scores]) -> Curve:
        total = Scores.merge(repeats)
        if self.folds.count > 1:
            standard_error = np.mean([each.standard_error for each in repeats], axis=0)
        else:  # repeated holdouts: the spread of one, not shrunk by their number
            standard_error = total.standard_error * np.sqrt(total.folds)
        notices = tuple(dict.fromkeys((*total.notices, *whole.notices)))
        skipped = {notice.index: notice.message for notice in reversed(notices) if notice.code == SKIPPED}
        for index in np.flatnonzero(~np.isfinite(total.mean)):
            skipped.setdefault(int(index), "its error overflows")
        usable = np.ones(len(total.mean))
        usable[list(skipped)] = np.nan
        return Curve(
            candidate=self.candidate,
            rows=len(data),
            dof=whole.dof,
            train_error=whole.error * usable,
            cv_error=total.mean * usable,
            cv_se=standard_error * usable,
            strength=usable * (np.nan if total.strength is None else total.strength / total.folds),
            clipped=total.clipped,
            rounding=self.loss.rounding(data.y),
            skipped=skipped,
            at_limit={notice.index for notice in notices if notice.code == AT_LIMIT},
            notices=tuple(notice for notice in notices if notice.code != AT_LIMIT and notice.index not in skipped),
            held_out=tuple(HeldOut.join(each.held_out) for each in repeats if each.held_out),
        )


def _batches(splits: list[Split]) -> list[list[Split]]:
    """Runs of splits within one repeat."""
    step = -(-len(splits) // MAX_TASKS)
    batches: list[list[Split]] = []
    for split in splits:
        if batches and len(batches[-1]) < step and batches[-1][0].repeat == split.repeat:
            batches[-1].append(split)
        else:
            batches.append([split])
    return batches
