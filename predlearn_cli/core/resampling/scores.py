"""Losses reduced over rows and folds, in bounded blocks."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from predlearn_cli.core.archive import stored
from predlearn_cli.core.arrays import Floats, Ints, row_blocks, summed
from predlearn_cli.core.candidate import GridFit
from predlearn_cli.core.dataset import Dataset
from predlearn_cli.core.learner import Prediction
from predlearn_cli.core.losses import Loss
from predlearn_cli.core.notices import Notice
from predlearn_cli.core.threads import share


@stored("held-out")
@dataclass(frozen=True)
class HeldOut:
    """Row-by-row results at G grid values."""

    rows: Ints  # (n,) into the data set
    predicted: Floats  # (n, G)
    losses: Floats  # (n, G)
    second_class: Floats | None  # (n, G): its probability, where there are two

    @staticmethod
    def join(parts: Sequence["HeldOut"]) -> "HeldOut":
        chances = [part.second_class for part in parts if part.second_class is not None]
        return HeldOut(
            np.concatenate([part.rows for part in parts]),
            np.concatenate([part.predicted for part in parts]),
            np.concatenate([part.losses for part in parts]),
            np.concatenate(chances) if chances else None,
        )

    def at(self, index: int) -> "HeldOut":
        chance = None if self.second_class is None else self.second_class[:, [index]]
        return HeldOut(self.rows, self.predicted[:, [index]], self.losses[:, [index]], chance)


@stored("scores")
@dataclass(frozen=True)
class Scores:
    """The errors of one or more folds at G grid values; NaN at a value that some fold could not fit."""

    rows: int
    folds: int
    mean: Floats  # (G,)
    scatter: Floats  # (G,): Σ over folds of rows × (the fold's error − mean)²
    clipped: Floats  # (G,): probabilities raised to the least allowed
    notices: tuple[Notice, ...] = ()
    held_out: tuple[HeldOut, ...] = ()
    strength: Floats | None = None  # (G,), summed over folds

    @staticmethod
    def merge(parts: Sequence["Scores"]) -> "Scores":
        if len(parts) == 1:
            return parts[0]
        sizes, means = np.array([part.rows for part in parts]), np.array([part.mean for part in parts])
        mean = sizes @ means / sizes.sum()
        strengths = [part.strength for part in parts if part.strength is not None]
        return Scores(
            rows=int(sizes.sum()),
            folds=sum(part.folds for part in parts),
            mean=mean,
            scatter=sum(part.scatter for part in parts) + sizes @ (means - mean) ** 2,
            clipped=np.sum([part.clipped for part in parts], axis=0),
            notices=tuple(dict.fromkeys(notice for part in parts for notice in part.notices)),
            held_out=tuple(each for part in parts for each in part.held_out),
            strength=np.sum(strengths, axis=0) if strengths else None,
        )

    @property
    def standard_error(self) -> Floats:
        """The folds' sample sd over √folds, weighted by their sizes."""
        error: Floats = np.sqrt(self.scatter / self.rows / (self.folds - 1 or np.nan))
        return error


@dataclass(frozen=True)
class Scorer:
    loss: Loss
    size: int  # of the grid
    keep: bool = False  # whether row-by-row results are kept

    def rows(
        self, data: Dataset, rows: Ints, predictions: Iterable[tuple[Sequence[int], Prediction]], as_folds: bool
    ) -> Scores:
        """Scores one block of rows, given each path's grid indices and prediction."""
        mean, scatter, clipped = np.full(self.size, np.nan), np.zeros(self.size), np.zeros(self.size)
        kept = np.full((3, len(rows) if self.keep else 0, self.size), np.nan)
        for indices, prediction in predictions:
            decided = self.loss.decide(prediction)
            losses, was_clipped = self.loss.of(prediction, decided, data.y[rows])
            mean[indices] = summed(np.ones(len(rows)), losses) / len(rows)
            if as_folds:
                scatter[indices] = ((losses - mean[indices]) ** 2).sum(axis=0)
            if was_clipped is not None:
                clipped[indices] = was_clipped.sum(axis=0)
            if self.keep:
                kept[0][:, indices], kept[1][:, indices] = decided, losses
                if len(data.classes) == 2:
                    kept[2][:, indices] = prediction.values[1]
        held_out = HeldOut(rows, kept[0], kept[1], kept[2] if len(data.classes) == 2 else None)
        return Scores(len(rows), len(rows), mean, scatter, clipped, held_out=(held_out,) if self.keep else ())

    def blocks(self, data: Dataset, rows: Ints) -> list[Ints]:
        width = max(data.x.shape[1], self.size * max(1, len(data.classes)), 16)
        return [rows[part] for part in row_blocks(len(rows), width)]

    def fold(self, fit: GridFit, data: Dataset, rows: Ints) -> Scores:
        """Scores a fit on these rows, as one fold."""

        def block(rows: Ints) -> Scores:
            z = fit.encoding.apply(data.x.take(rows, axis=0), overwrite=True)
            return self.rows(data, rows, ((indices, path.predict(z)) for indices, path in fit.paths), as_folds=False)

        merged = Scores.merge(share(block, self.blocks(data, rows)))
        return replace(merged, folds=1, scatter=np.zeros(self.size), notices=fit.notices)

    def training_error(self, fit: GridFit, data: Dataset) -> Floats:
        """On the rows that `fit` was trained on."""
        rows = np.arange(len(data)) if fit.kept is None else fit.kept
        return Scorer(self.loss.over(data.y[rows]), self.size).fold(fit, data, rows).mean
