"""k nearest neighbours: one search for the largest k, then cumulative sums."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from predlearn_cli.base.archive import stored
from predlearn_cli.base.caching import cached_property
from predlearn_cli.base.errors import UserError, counted
from predlearn_cli.core.arrays import Bools, Floats, Ints
from predlearn_cli.core.dataset import Dataset, Task
from predlearn_cli.core.description import Description
from predlearn_cli.core.features.encoding import Encoded, Encoding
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
from predlearn_cli.core.neighbours import TREE_DIMENSIONS, NeighbourIndex, Neighbours
from predlearn_cli.learners.grids import counts_up_to
from predlearn_cli.learners.neighbours.matching import Matcher, distinct_rows

Ties = Literal["share", "first"]

CODED_LEVELS = 100  # from here on, comparing a category's codes is quicker than multiplying its indicators
PAIR_COST = 100  # of ranking one pair of rows, in columns multiplied
MAX_SEARCH_WORK = 5e13  # rows² × (columns + PAIR_COST)


@dataclass(frozen=True)
class Voters:
    """The training rows. Copies of one point beyond any k's reach are folded into one, so ties cost no more than k."""

    index: NeighbourIndex
    votes: Floats  # (channels, voters): the sum of y, or a count per class
    weights: Floats  # (voters,): the rows that each stands for
    of_row: Ints  # (n,): the voter that stands for each row

    @staticmethod
    def of(z: Floats, ballots: Floats, reach: int, coded: int) -> "Voters":
        """The first `reach` copies of a point vote for themselves, and the next for all the rest."""
        n = len(z)
        if not _has_many_copies(z, 4 * reach):
            return Voters(NeighbourIndex(z, coded), ballots, np.ones(n), np.arange(n))
        _, point = distinct_rows(z + 0.0)  # adding 0 turns −0 into 0
        by_point = np.argsort(point, kind="stable")
        first_copy = np.searchsorted(point[by_point], point[by_point])
        proxy = np.empty(n, dtype=int)
        proxy[by_point] = by_point[np.minimum(np.arange(n), first_copy + reach)]
        rows, of_row = np.unique(proxy, return_inverse=True)
        votes = np.array([np.bincount(of_row, channel) for channel in ballots])
        return Voters(NeighbourIndex(z[rows], coded), votes, np.bincount(of_row).astype(float), of_row)


def _has_many_copies(z: Floats, many: int) -> bool:
    """A cheap look: equal rows have equal keys."""
    keys = np.sort(z @ np.sin(np.arange(1, z.shape[1] + 1)))
    return bool((keys[many:] == keys[:-many]).any())


@stored("knn-path")
@dataclass(frozen=True)
class KnnPath(ModelPath):
    z: Floats  # with codes, if there are `spans`
    y: Floats
    ks: Ints
    ties: Ties
    class_count: int  # 0 for regression
    nearer_wins: bool  # whether a tied vote is settled by distance
    spans: Ints | None = None  # (categories, 2): the indicators that z holds as codes
    row_weights: Floats | None = None  # by which the neighbours' votes count
    holds_rows = True

    def form(self, inputs: Encoded) -> Floats:
        return _form(inputs, self.spans)

    def predict(self, z: Floats) -> Prediction:
        return self.vote(z)

    def vote(self, z: Floats, left_out: Ints | None = None, weights: Floats | None = None) -> Prediction:
        """With `left_out`, query i is that training row, which then has no say. `weights` are on squared gaps."""
        if self._coded == z.shape[1] and self.ties == "share":
            means, nearest = self._by_matching(z, left_out)
        else:
            means, nearest = self._by_distance(z, left_out, weights)
        if self.row_weights is not None:
            means, nearest = means[:-1] / means[-1], nearest[:-1]
            means = means.clip(0, 1) if self.class_count else means  # taking a row's own vote away leaves rounding
        if not self.nearer_wins:
            return Prediction(means if self.class_count else means[0])
        class_sizes = np.bincount(self.y, minlength=self.class_count)[:, None]
        if left_out is not None:
            class_sizes = class_sizes - self._outcomes(left_out)
        # The class with the nearer row, then the commoner one.
        return Prediction(means, tie_order=nearest * (len(self.y) + 1.0) - class_sizes)

    def _by_distance(self, z: Floats, left_out: Ints | None, weights: Floats | None) -> tuple[Floats, Ints]:
        """The mean votes (channels, n, G), and the rank of the distance to each class's nearest row (channels, n)."""
        voters = self._voters
        means = np.empty((len(voters.votes), len(z), len(self.ks)))
        nearest = np.empty(means.shape[:2], dtype=int)
        barred = None
        if left_out is not None:  # a voter that stands for other rows too stays, less one ballot
            own = voters.of_row[left_out]
            barred = np.where(voters.weights[own] > 1, -1, own)
        for near in voters.index.nearest(z, int(self.ks[-1]), barred, weights):
            points = near.points
            ranks = np.zeros(points.shape, dtype=np.int32)
            np.cumsum(near.farther, axis=1, out=ranks[:, 1:])
            if self.ties == "first":
                in_file_order = np.argsort(ranks * np.int64(len(self.y)) + points, axis=1)
                points = np.take_along_axis(points, in_file_order, axis=1)
            votes = voters.votes.take(points, axis=1)
            sizes = voters.weights.take(points)
            if left_out is not None:
                rows, places = np.nonzero(points == own[near.queries, None])
                votes[:, rows, places] -= self._ballots(left_out[near.queries[rows]])
                sizes[rows, places] -= 1
            if self.nearer_wins:
                nearest[:, near.queries] = np.take_along_axis(ranks, (votes > 0).argmax(axis=2).T, axis=1).T
            means[:, near.queries] = self._means(near, votes, sizes)
        return means, nearest

    def _means(self, near: Neighbours, votes: Floats, sizes: Floats) -> Floats:
        """(channels, b, G). Rows as far as the k-th share the weight that the nearer ones leave."""
        totals = np.cumsum(votes, axis=2, dtype=float)
        means: Floats = totals[:, :, self.ks - 1]
        if self.ties == "share":
            edge = np.ones((len(sizes), 1), dtype=bool)
            bounds = np.hstack([edge, near.farther, edge])  # (b, count + 1): where a run of ties starts or ends
            rows = np.flatnonzero(~bounds[:, self.ks].all(axis=1))  # those with a tie across some k
            start, stop = _runs_around(bounds[rows], self.ks)
            nearer = np.where(start > 0, totals[:, rows[:, None], start - 1], 0)
            tied = totals[:, rows[:, None], stop - 1] - nearer
            tied_rows = np.take_along_axis(sizes[rows].cumsum(axis=1), stop - 1, axis=1) - start
            means[:, rows] = nearer + tied * ((self.ks - start) / tied_rows)
        means /= self.ks
        return means

    def _by_matching(self, codes: Floats, left_out: Ints | None) -> tuple[Floats, Ints]:
        """As `_by_distance`, from the votes at each distance."""
        tallies = self._matcher.tally(codes, int(self.ks[-1]) + (left_out is not None))
        sizes, votes = tallies[0], tallies[1:]
        if left_out is not None:
            sizes[:, 0] -= 1
            votes[:, :, 0] -= self._ballots(left_out)
        nearer = sizes.cumsum(axis=1) - sizes
        means = np.empty((len(votes), len(codes), len(self.ks)))
        for index, k in enumerate(self.ks):
            tie_weights = np.clip(k - nearer, 0, sizes) / np.maximum(sizes, 1)
            means[..., index] = np.einsum("cij,ij->ci", votes, tie_weights) / k
        return means, (votes > 0).argmax(axis=2)

    def _ballots(self, rows: Ints | slice = slice(None)) -> Floats:
        """(channels, rows): the outcomes; or those times the rows' weights, and then the weights."""
        if self.row_weights is None:
            return self._outcomes(rows)
        return np.vstack([self._outcomes(rows) * self.row_weights[rows], self.row_weights[rows]])

    def _outcomes(self, rows: Ints | slice) -> Floats:
        """(channels, rows): y, or an indicator per class."""
        y = self.y[rows]
        return (y == np.arange(self.class_count)[:, None]).astype(np.float32) if self.class_count else y[None]

    @property
    def _coded(self) -> int:
        return 0 if self.spans is None else len(self.spans)

    @cached_property
    def _voters(self) -> Voters:
        return Voters.of(self.z, self._ballots(), reach=int(self.ks[-1]) + 1, coded=self._coded)

    @cached_property
    def _matcher(self) -> Matcher:
        """Its first channel counts rows."""
        return Matcher(self.z, np.vstack([np.ones(len(self.y)), self._ballots()]))

    def parameters(self, encoding: Encoding, classes: tuple[str, ...]) -> dict[str, Any]:
        return {"training_rows": len(self.y)}

    def describe(self, training: Training) -> Description:
        return [f"The model is its {counted(len(self.y), 'training row')}."]


def _form(inputs: Encoded, spans: Ints | None) -> Floats:
    return inputs.matrix if spans is None else inputs.with_codes(spans)


def _runs_around(bounds: Bools, ks: Ints) -> tuple[Ints, Ints]:
    """(b, G) each: where the run of ties that holds the k-th neighbour starts, and where it stops."""
    places = np.arange(bounds.shape[1])
    previous_bound = np.maximum.accumulate(np.where(bounds, places, 0), axis=1)
    next_bound = np.minimum.accumulate(np.where(bounds, places, places[-1])[:, ::-1], axis=1)[:, ::-1]
    return previous_bound[:, ks - 1], next_bound[:, ks]


@dataclass(frozen=True)
class Knn(Learner):
    name = "knn"
    summary = "The mean, vote or median of the k nearest training rows."
    tasks = ("regression", "classification", "ordinal")
    takes_weights = True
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

    def check(self, data: Dataset, values: Sequence[Any], inputs: int) -> None:
        """Copies of a row are searched once, and a few categories can have only so many distinct rows."""
        levels = [len(feature.levels) for feature in data.features if feature.levels is not None]
        rows = len(data) if len(data.numeric) else min(len(data), math.prod(levels))
        columns = inputs - sum(count - 1 for count in levels if count >= CODED_LEVELS)
        if inputs > TREE_DIMENSIONS and rows**2 * (columns + PAIR_COST) > MAX_SEARCH_WORK:
            most = round(math.sqrt(MAX_SEARCH_WORK / (columns + PAIR_COST)), -3)
            raise UserError(
                f"With {inputs:,} inputs, knn compares all pairs of rows, so it is limited to about {most:,.0f}; "
                f"the data has {len(data):,}.",
                f"Use a sample of the rows, at most {TREE_DIMENSIONS} inputs (see `preprocess.screen`), or boosting.",
                "learner",
            )

    def _spans(self, encoding: Encoding) -> Ints | None:
        """Of the categories to compare by their codes; None if there is none."""
        is_matched = self.ties == "share" and not encoding.is_number.any()
        starts, stops = encoding.spans.T
        spans = encoding.spans[stops - starts >= (1 if is_matched else CODED_LEVELS)]
        return spans if len(spans) else None

    def fit_path(self, training: Training, values: Sequence[Any]) -> KnnPath:
        ks = np.array(values)
        spans = self._spans(training.encoding)
        return KnnPath(
            _form(training.inputs, spans),
            training.y,
            ks,
            self.ties,
            class_count=len(training.classes),
            nearer_wins=training.task == "classification",
            spans=spans,
            row_weights=training.weights,
            dof=len(training.y) / ks,
        )

    def leave_one_out(self, training: Training, values: Sequence[Any], rescaling: Restandardising | None) -> LeftOut:
        """Standardising anew without a row only reweights the squared differences in its own distances."""
        path = self.fit_path(training, values)

        def predict(rows: Ints) -> tuple[Prediction, Bools]:
            weights = 1 / rescaling.variances(rows) if rescaling else None
            if weights is not None and path.spans is not None:  # a code counts as its indicators would
                others = weights[:, training.encoding.inputs_outside(path.spans)]
                weights = np.column_stack([others, np.ones((len(rows), len(path.spans)))])
            return path.vote(path.z[rows], rows, weights), np.ones(len(rows), dtype=bool)

        return predict
