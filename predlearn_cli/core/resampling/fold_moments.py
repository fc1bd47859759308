"""K folds for the price of one pass: each fold's training moments are the other folds' moments, merged."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate

import numpy as np

from predlearn_cli.core.arrays import Floats, Ints
from predlearn_cli.core.candidate import Candidate, GridFit
from predlearn_cli.core.dataset import Dataset
from predlearn_cli.core.learner import MomentFitter
from predlearn_cli.core.losses import Loss
from predlearn_cli.core.moments import Moments, block_moments, origin_of
from predlearn_cli.core.resampling.splits import NEVER, Folds
from predlearn_cli.core.threads import share

MAX_MOMENT_CELLS = 20_000_000


@dataclass(frozen=True)
class Summary:
    """A training set and the rows to score, as all that a learner needs of them."""

    fitter: MomentFitter
    train: Moments
    scored: Moments

    def fit(self, loss: Loss) -> tuple[GridFit | None, Floats | None]:
        """The fit, and its errors on the scored rows; each None if it takes the rows themselves."""
        if (found := self.fitter.fit(self.train)) is None:
            return None, None
        encoding, path = found
        errors = self.fitter.squared_errors(encoding, path, self.scored) if loss.name == "squared" else None
        return GridFit(encoding, [(range(len(path.dof)), path)], len(path.dof), ()), errors


def summaries(candidate: Candidate, data: Dataset, folds: Folds) -> list[Summary] | None:
    """Of each split, then of the fit on all rows; None where moments do not suffice."""
    plain_numbers = len(data.numeric) == len(data.features) and candidate.preprocess.outliers == "none"
    if not plain_numbers or len(candidate.strands) > 1 or data.time is not None or (folds.assignment == NEVER).any():
        return None
    (strand,) = candidate.strands
    fitter = strand.learner.by_moments(data, strand.values, candidate.preprocess)
    if fitter is None or data.has_gaps:
        return None

    def block(rows: Ints) -> Floats:
        return np.column_stack([fitter.columns(data.x.take(rows, axis=0)), data.y[rows]])

    def of_rows(rows: Ints) -> Moments:
        return block_moments(lambda part: block(rows[part]), len(rows), origin, cross=True)

    origin = origin_of(block(np.arange(min(len(data), 9))))
    if len(origin) >= len(data) or len(folds.splits) * len(origin) ** 2 > MAX_MOMENT_CELLS:
        return None
    splits = []
    for repeat in range(len(folds.assignment)):
        parts = share(of_rows, [folds.test_rows(repeat, fold) for fold in range(folds.count)])
        splits += [Summary(fitter, *pair) for pair in zip(_all_but_each(parts), parts, strict=True)]
    everything = splits[-1].train + splits[-1].scored
    return [*splits, Summary(fitter, everything, everything)]


def _all_but_each(parts: Sequence[Moments]) -> list[Moments]:
    """By merging alone: subtracting a fold from the total would cancel when it holds an outlier."""
    before, after = list(accumulate(parts[:-1])), list(accumulate(parts[:0:-1]))[::-1]
    return [after[0], *(left + right for left, right in zip(before[:-1], after[1:], strict=True)), before[-1]]
