"""Gradient-boosted trees. One fit serves every number of rounds, and nothing stops it early."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from predlearn_cli.core.archive import stored
from predlearn_cli.core.arrays import Floats, Ints, softmax
from predlearn_cli.core.learner import Option, Prediction, Training, option
from predlearn_cli.learners.parts.bins import MOST_BINS, Bins
from predlearn_cli.learners.parts.ensemble import running_sums
from predlearn_cli.learners.parts.ensemble_path import EnsembleLearner, EnsemblePath, Step, library_seed, standardised
from predlearn_cli.learners.parts.grower import new_booster, read_trees

ROUNDS = (5, 10, 15, 20, 30, 40, 50, 70, 100, 140, 200, 280, 400)
MANY_ROWS = 5_000


@stored("boosting-path")
@dataclass(frozen=True, kw_only=True)
class BoostingPath(EnsemblePath):
    """Each round adds a tree to every score: the target, the log-odds of two classes, or one for each of more."""

    start: Floats  # (scores,)
    leaf_values: Floats  # (leaves,)
    classes: int  # 0 in regression
    present: Ints  # the classes that have training rows

    def predict(self, z: Floats) -> Prediction:
        shape = (len(self.start), len(z))
        blocks = self.ensemble.leaves(self.bins.apply(z), together=len(self.start))
        rounds = (each for leaves in blocks for each in self.leaf_values.take(leaves).reshape(-1, *shape))
        scores = self.start[:, None, None] + running_sums(rounds, self.trees // len(self.start), shape)
        if not self.classes:
            return Prediction(scores[0])
        if len(self.present) == 2:
            scores = np.concatenate([np.zeros_like(scores), scores])
        probabilities = np.zeros((self.classes, *scores.shape[1:]))
        probabilities[self.present] = softmax(scores)
        return Prediction(probabilities)


@dataclass(frozen=True)
class Objective:
    """The loss, as LightGBM is told of it."""

    settings: dict[str, Any]
    targets: Floats  # (n,)
    start: Floats  # (scores,): the best constant
    offset: float = 0.0  # a score is offset + unit × LightGBM's
    unit: float = 1.0

    @staticmethod
    def of(training: Training) -> "Objective":
        if not training.classes:
            targets, mean, sd = standardised(training.y)
            return Objective({"objective": "l2"}, targets, np.zeros(1), mean, sd)
        _, targets, counts = np.unique(training.y, return_inverse=True, return_counts=True)
        if len(counts) == 1:  # nothing to learn
            return Objective({"objective": "l2"}, targets, np.zeros(1))
        if len(counts) == 2:
            return Objective({"objective": "binary"}, targets, np.log(counts[1:] / counts[0]))
        return Objective({"objective": "multiclass", "num_class": len(counts)}, targets, np.log(counts / counts.sum()))


@dataclass(frozen=True)
class Boosting(EnsembleLearner):
    name = "boosting"
    summary = "Gradient-boosted trees: each small tree corrects those before it."
    axis = Option("rounds", int, "trees added in turn", low=1, high=100_000, simpler="low")

    leaves: int | None = option(
        int, None, "of each tree, at most; by default, more with more rows", low=2, high=4096, simpler="low"
    )
    rate: float = option(float, 0.08, "how far each tree is followed", low=0, high=1, above_low=True, simpler="low")
    min_leaf: int | None = option(
        int, None, "the fewest rows in a leaf; by default, more with more rows", low=1, high=10**9, simpler="high"
    )
    feature_share: float = option(
        float, 0.7, "of the features, drawn for each split", low=0, high=1, above_low=True, simpler="low"
    )
    cuts: str | None = option(
        Literal["random", "best"], None, f"the cut that each feature offers; by default, best from {MANY_ROWS:,} rows"
    )

    def default_grid(self, training: Training) -> dict[str, list[Any]]:
        return {"rounds": self.affordable(ROUNDS, training)}

    def step(self, rows: int, classes: int) -> Step:
        return Step(trees=classes if classes > 2 else 1, leaves=self._leaves(rows), leaf_values=1)

    def fit_path(self, training: Training, values: Sequence[Any]) -> BoostingPath:
        rows = len(training.y)
        bins = Bins.learn(training.z, training.encoding.features, MOST_BINS)
        binned = bins.apply(training.z)
        objective = Objective.of(training)
        settings = self.library_settings(rows, training.seed) | objective.settings
        booster = new_booster(bins, binned, settings, objective.targets, np.repeat(objective.start, rows))
        trees = []  # after each round: one that finds no split adds none
        for _ in range(values[-1]):
            booster.update()
            trees.append(booster.num_trees())
        grown = read_trees(booster, binned)
        return BoostingPath(
            bins=bins,
            ensemble=grown.ensemble,
            trees=np.array([trees[rounds - 1] for rounds in values]),
            gains=grown.gains,
            start=objective.offset + objective.start,
            leaf_values=objective.unit * grown.leaf_values,
            classes=len(training.classes),
            present=np.unique(training.y) if training.classes else np.arange(0),
            dof=np.full(len(values), np.nan),
        )

    def library_settings(self, rows: int, seed: int) -> dict[str, Any]:
        """LightGBM's parameters for so many training rows."""
        return {
            "seed": library_seed(seed),
            "learning_rate": self.rate,
            "num_leaves": self._leaves(rows),
            "min_data_in_leaf": self._min_leaf(rows),
            "feature_fraction_bynode": self.feature_share,
            "extra_trees": self.cuts == "random" if self.cuts else rows < MANY_ROWS,
            "lambda_l2": 1,
            "min_data_per_group": 5,  # its default of 100 leaves a small table's categories unused
        }

    def _min_leaf(self, rows: int) -> int:
        return self.min_leaf or min(2 + rows // 1000, 20)

    def _leaves(self, rows: int) -> int:
        wanted = self.leaves or min(8 + math.isqrt(rows) // 4, 63)
        return max(2, min(wanted, rows // self._min_leaf(rows)))
