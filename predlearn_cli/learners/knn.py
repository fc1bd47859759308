"""k nearest neighbours: one search for the largest k, then cumulative sums."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np

from predlearn_cli.core.archive import stored
from predlearn_cli.core.arrays import Bools, Floats, Ints
from predlearn_cli.core.dataset import Task
from predlearn_cli.core.description import Description
from predlearn_cli.core.errors import counted
from predlearn_cli.core.learner import (
    Learner,
    LeftOut,
    ModelPath,
    Option,
    Prediction,
    Restandardising,
    Training,
    option,
)
from predlearn_cli.core.neighbours import NeighbourIndex, Neighbours
from predlearn_cli.core.preprocessing import Encoding
from predlearn_cli.learners.parts.grids import counts_up_to

Ties = Literal["share", "first"]


@dataclass(frozen=True)
class Voters:
    """The training rows. Copies of one point beyond any k's reach are folded into one, so ties cost no more than k."""

    index: NeighbourIndex
    votes: Floats  # (channels, voters): the sum of y, or a count per class
    weights: Floats  # (voters,): the rows that each stands for
    of_row: Ints  # (n,)


@stored("knn-path")
@dataclass(frozen=True)
class KnnPath(ModelPath):
    z: Floats
    y: Floats
    ks: Ints
    ties: Ties
    class_count: int  # 0 for regression
    nearer_wins: bool  # whether a tied vote is settled by distance
    holds_rows = True

    def predict(self, z: Floats) -> Prediction:
        return self.vote(z)

    def vote(self, z: Floats, left_out: Ints | None = None, weights: Floats | None = None) -> Prediction:
        """With `left_out`, query i is that training row, which then has no say."""
        voters = self._voters
        own = None if left_out is None else voters.of_row[left_out]
        alone = None if own is None else np.where(voters.weights[own] > 1, -1, own)
        means = np.empty((len(voters.votes), len(z), len(self.ks)))
        tie_order = np.empty((self.class_count, len(z))) if self.nearer_wins else None
        for near in voters.index.nearest(z, int(self.ks[-1]), alone, weights):
            points = near.points
            tie_ranks = np.zeros(points.shape, dtype=np.int32)
            np.cumsum(near.farther, axis=1, out=tie_ranks[:, 1:])
            if self.ties == "first":
                points = np.take_along_axis(
                    points, np.argsort(tie_ranks * np.int64(len(self.y)) + points, axis=1), axis=1
                )
            votes, sizes = voters.votes.take(points, axis=1), voters.weights.take(points)
            mine = None if left_out is None else self._ballots(left_out[near.queries])
            if own is not None and mine is not None:
                rows, places = np.nonzero(points == own[near.queries, None])
                votes[:, rows, places] -= mine[:, rows]
                sizes[rows, places] -= 1
            if tie_order is not None:  # the class with the nearer row, then the commoner one
                nearest = np.take_along_axis(tie_ranks, (votes > 0).argmax(axis=2).T, axis=1).T
                commonness = self._class_sizes[:, None] - (0 if mine is None else mine)
                tie_order[:, near.queries] = nearest * (len(self.y) + 1.0) - commonness
            means[:, near.queries] = self._means(near, votes, sizes)
        return Prediction(means if self.class_count else means[0], tie_order)

    def _means(self, near: Neighbours, votes: Floats, sizes: Floats) -> Floats:
        """(channels, b, G). Rows as far as the k-th share the weight that the nearer ones leave."""
        totals = np.cumsum(votes, axis=2, dtype=float)
        means: Floats = totals[:, :, self.ks - 1]
        if self.ties == "share":
            edge = np.ones((len(sizes), 1), dtype=bool)
            bounds = np.hstack([edge, near.farther, edge])  # (b, count + 1): where a run of ties starts or ends
            rows = np.flatnonzero(~bounds[:, self.ks].all(axis=1))
            places = np.arange(bounds.shape[1])
            start = np.maximum.accumulate(np.where(bounds[rows], places, 0), axis=1)[:, self.ks - 1]
            stop = np.minimum.accumulate(np.where(bounds[rows], places, places[-1])[:, ::-1], axis=1)[:, ::-1][
                :, self.ks
            ]
            nearer = np.where(start > 0, totals[:, rows[:, None], start - 1], 0)
            tied_rows = np.take_along_axis(sizes[rows].cumsum(axis=1), stop - 1, axis=1) - start
            means[:, rows] = nearer + (totals[:, rows[:, None], stop - 1] - nearer) * ((self.ks - start) / tied_rows)
        means /= self.ks
        return means

    def _ballots(self, rows: Ints | slice) -> Floats:
        """(channels, rows)"""
        y = self.y[rows]
        return (y == np.arange(self.class_count)[:, None]).astype(np.float32) if self.class_count else y[None]

    @cached_property
    def _class_sizes(self) -> Ints:
        return np.bincount(self.y, minlength=self.class_count)

    @cached_property
    def _voters(self) -> Voters:
        n, ballots = len(self.y), self._ballots(slice(None))
        speaker = _speakers(self.z, int(self.ks[-1]) + 1)
        if speaker is None:
            return Voters(NeighbourIndex(self.z), ballots, np.ones(n), np.arange(n))
        rows, of_row = np.unique(speaker, return_inverse=True)
        votes = np.array([np.bincount(of_row, channel) for channel in ballots])
        return Voters(NeighbourIndex(self.z[rows]), votes, np.bincount(of_row).astype(float), of_row)

    def parameters(self, encoding: Encoding, classes: tuple[str, ...]) -> dict[str, Any]:
        return {"training_rows": len(self.y)}

    def describe(self, training: Training) -> Description:
        return [f"The model is its {counted(len(self.y), 'training row')}."]


def _speakers(z: Floats, reach: int) -> Ints | None:
    """For each row, itself; or, past the first `reach` copies of its point, the next copy. None if no row is past."""
    key = np.sort(z @ np.sin(np.arange(1, z.shape[1] + 1)))  # a cheap look first: equal rows have equal keys
    if not (key[4 * reach :] == key[: max(len(key) - 4 * reach, 0)]).any():
        return None
    as_bytes = np.ascontiguousarray(z + 0.0).view(f"V{8 * z.shape[1]}").ravel()
    _, point, copies = np.unique(as_bytes, return_inverse=True, return_counts=True)
    order = np.argsort(point, kind="stable")
    speaker = np.empty(len(z), dtype=int)
    speaker[order] = order[np.minimum(np.arange(len(z)), (copies.cumsum() - copies)[point[order]] + reach)]
    return speaker


@dataclass(frozen=True)
class Knn(Learner):
    name = "knn"
    summary = "The mean, vote or median of the k nearest training rows."
    tasks = ("regression", "classification", "ordinal")
    axis = Option("k", int, "neighbours", low=1, simpler="high")

    ties: Ties = option(Ties, "share", "rows as far as the k-th share its weight, or are taken in file order")

    @classmethod
    def described(cls, task: Task) -> str:
        answer = {"regression": "mean", "classification": "vote"}.get(task, "median")
        return f"the {answer} of the k nearest training rows by Euclidean distance"

    def default_grid(self, training: Training) -> dict[str, list[Any]]:
        return {"k": counts_up_to(min(len(training.y) / 2, 200))}

    def why_infeasible(self, value: Any, rows: int, encoding: Encoding) -> str | None:
        return f"k = {value:,} exceeds the {rows:,} training rows" if value > rows else None

    def fit_path(self, training: Training, values: Sequence[Any]) -> KnnPath:
        ks, nearer_wins = np.array(values), training.task == "classification"
        return KnnPath(
            training.z, training.y, ks, self.ties, len(training.classes), nearer_wins, dof=len(training.y) / ks
        )

    def leave_one_out(self, training: Training, values: Sequence[Any], rescaling: Restandardising | None) -> LeftOut:
        """Standardising anew without a row only reweights the squared differences in its own distances."""
        path = self.fit_path(training, values)

        def predict(rows: Ints) -> tuple[Prediction, Bools]:
            weights = 1 / (rescaling.common * (1 - rescaling.shrink(rows))) if rescaling else None
            return path.vote(training.z[rows], rows, weights), np.ones(len(rows), dtype=bool)

        return predict
