"""Double resampling: the whole selection inside each outer training set, scored on rows that it never saw."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from predlearn_cli.core.archive import stored
from predlearn_cli.core.candidate import Candidate
from predlearn_cli.core.dataset import Dataset
from predlearn_cli.core.errors import UserError
from predlearn_cli.core.losses import Loss
from predlearn_cli.core.notices import Notice
from predlearn_cli.core.resampling.criteria import grid_edge, must_choose, needs_whole_fit, ties_with_least
from predlearn_cli.core.resampling.scores import HeldOut, Scorer
from predlearn_cli.core.resampling.splits import Folds, Splitter
from predlearn_cli.core.resampling.validation import MAX_REFITS, Curve, Validation
from predlearn_cli.core.runner import IN_PLACE, Runner


@stored("outer-fold")
@dataclass(frozen=True)
class OuterFold:
    repeat: int
    fold: int
    candidate: int
    chosen: int  # into the candidate's grid
    inner_error: float
    merit: float  # what candidates are compared by; lower is better
    test_error: float
    train_rows: int
    clipped: int
    held_out: HeldOut
    notices: tuple[Notice, ...]


@dataclass(frozen=True)
class Procedure:
    """Everything that turns rows into a model."""

    candidates: Sequence[Candidate]
    splitter: Splitter
    loss: Loss
    criterion: str
    seed: int

    def validation(self, candidate: Candidate, folds: Folds) -> Validation:
        return Validation(candidate, folds, self.loss, self.seed)

    def select(self, candidate: Candidate, data: Dataset, runner: Runner = IN_PLACE) -> tuple[Curve, int]:
        """The least work that chooses a grid value."""
        validation = self.validation(candidate, self.splitter.make(data, self.seed))
        curve = validation.curve(data, runner, whole=needs_whole_fit(candidate, self.criterion))
        return curve, must_choose(curve, self.criterion)

    def merit(self, curve: Curve, index: int) -> float:
        return float(np.nan_to_num(-curve.strength[index]) if self.criterion == "strength" else curve.cv_error[index])

    def nested(self, data: Dataset, outer: Folds, runner: Runner = IN_PLACE) -> list[list[OuterFold]]:
        """Each candidate's outer folds."""
        splits = outer.splits
        if len(splits) > MAX_REFITS:
            raise UserError(
                f"The selection would run {len(splits):,} times; the limit is {MAX_REFITS:,}.",
                "Use `folds: 10`.",
                "outer",
            )
        loss = self.loss.over(data.y[outer.scored])
        tasks = [
            partial(self.outer_fold, position, outer, loss, *split)
            for position in range(len(self.candidates))
            for split in splits
        ]
        results = runner.run(tasks, data)
        return [results[start : start + len(splits)] for start in range(0, len(results), len(splits))]

    def outer_fold(self, position: int, outer: Folds, loss: Loss, repeat: int, fold: int, data: Dataset) -> OuterFold:
        candidate, rows = self.candidates[position], outer.train_rows(data, repeat, fold)
        try:
            curve, index = self.select(candidate, data.take(rows))
        except UserError as error:
            raise UserError(error.problem, error.remedy, f"{error.place}, inside outer fold {fold + 1}") from None
        fit = candidate.only(index).fit(data, self.seed, rows)
        scores = Scorer(loss, 1, keep=True).fold(fit, data, outer.test_rows(repeat, fold))
        if fit.skipped or not np.isfinite(scores.mean[0]):
            raise UserError(
                f"The value that {candidate.name} chose fails on outer fold {fold + 1}: "
                f"{fit.skipped[0] if fit.skipped else 'its error overflows'}.",
                "Take the most complex values out of the grid.",
                "grid",
            )
        refit = [replace(notice, index=index) if notice.index == 0 else notice for notice in fit.warnings]
        return OuterFold(
            repeat=repeat,
            fold=fold,
            candidate=position,
            chosen=index,
            inner_error=float(curve.cv_error[index]),
            merit=self.merit(curve, index),
            test_error=float(scores.mean[0]),
            train_rows=len(rows),
            clipped=int(scores.clipped[0]),
            held_out=HeldOut.join(scores.held_out),
            notices=(*curve.notices, *refit, *grid_edge(curve, index, self.criterion)),
        )


def winner(merits: Sequence[float]) -> int:
    """The best candidate; the earlier of equals."""
    return int(ties_with_least(np.array(merits)).argmax())


def overall(by_candidate: Sequence[Sequence[OuterFold]]) -> list[OuterFold]:
    """The outer folds of the procedure that also picks the best candidate inside each."""
    return [rivals[winner([each.merit for each in rivals])] for rivals in zip(*by_candidate, strict=True)]
