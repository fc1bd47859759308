"""Random forests. One fit serves every number of trees.

Each tree's splits are found on a random sample of the rows. A leaf then holds the mean target, or the classes'
proportions, of all training rows that reach it.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from predlearn_cli.base.archive import stored
from predlearn_cli.core.arrays import Floats, Ints, cross_table
from predlearn_cli.core.learner import Option, Prediction, Training, option
from predlearn_cli.core.target import Target
from predlearn_cli.learners.trees.binning import binned_training
from predlearn_cli.learners.trees.bins import Bins
from predlearn_cli.learners.trees.ensemble import Ensemble, numbered_together, running_sums
from predlearn_cli.learners.trees.ensemble_path import (
    EnsembleLearner,
    EnsemblePath,
    Growth,
    drawn_fraction,
    standardised,
)
from predlearn_cli.learners.trees.splitting import least_leaf_weight
from predlearn_cli.runtime.threads import in_parallel

TREES = (60, 80, 100, 125, 150)
BINS = 128  # of a number that needs no more
ROW_FRACTION = 0.632  # as many distinct rows as a bootstrap sample has
MOST_LEAVES = 4096  # of a tree, which keeps a model file to some tens of MB


@stored("forest-path")
@dataclass(frozen=True, kw_only=True)
class ForestPath(EnsemblePath):
    leaf_values: Floats  # (leaves, classes) shares, or (leaves, 1) means less `offset`
    offset: float | None  # the mean target; None with classes

    def predict(self, z: Floats) -> Prediction:
        blocks = self.ensemble.leaves(self.bins.apply(z))
        trees = (self.leaf_values.take(leaves, axis=0) for block in blocks for leaves in block)
        means = running_sums(trees, self.trees, (len(z), self.leaf_values.shape[1])) / self.trees
        return Prediction(means.swapaxes(0, 1) if self.offset is None else self.offset + means[:, 0])


@dataclass(frozen=True)
class Forest(EnsembleLearner):
    name = "forest"
    summary = "A random forest: the mean of deep trees, each grown on random rows and features."
    axis = Option("trees", int, "trees averaged", low=1, high=100_000, simpler="low", never_overfits=True)

    min_leaf: int | None = option(
        int, None, "the fewest rows in a leaf; by default, more with more rows", low=1, high=10**9, simpler="high"
    )
    feature_share: float | None = option(
        float,
        None,
        "of the features, drawn for each split; by default 0.7, or 0.4 with classes, and less of very many",
        low=0,
        high=1,
        above_low=True,
        simpler="low",
    )

    @property
    def libraries(self) -> tuple[str, ...]:
        return ("numba",)

    def default_grid(self, training: Training) -> dict[str, list[Any]]:
        return {"trees": self.affordable(TREES, training)}

    def step(self, rows: int, classes: int) -> Growth:
        return Growth(trees=1, leaves=self._leaves(rows), leaf_values=max(classes, 1))

    def fit_path(self, training: Training, values: Sequence[Any]) -> ForestPath:
        bins, binned = binned_training(training, BINS)
        ensemble, gains = self._grown(training, bins, binned, values[-1])
        if training.classes:
            offset = None
            leaf_values = _class_proportions(ensemble, binned, training)
        else:
            _, offset, _ = standardised(training.target)
            leaf_values = _means(ensemble, binned, training.target.with_values(training.y - offset))
        return ForestPath(
            bins=bins,
            ensemble=ensemble,
            trees=np.array(values),
            gains=gains,
            leaf_values=leaf_values,
            offset=offset,
            dof=np.full(len(values), np.nan),
        )

    def _grown(self, training: Training, bins: Bins, binned: Ints, count: int) -> tuple[Ensemble, Floats]:
        """With its splits' gains. Each tree has a random stream of its own, and so depends on no other."""
        from predlearn_cli.learners.trees import _random_tree as random_tree

        rows, features = binned.shape
        words = random_tree.packed(binned)
        is_category = np.isin(np.arange(features), bins.unordered)
        weights = training.target.row_weights
        y = standardised(training.target)[0]
        fraction = drawn_fraction(self.feature_share, 0.4 if training.classes else 0.7, features)
        drawn = max(1, round(fraction * features))
        limits = random_tree.Limits(self._leaves(rows), drawn, self._min_leaf(rows), least_leaf_weight(weights))

        def grow(number: int) -> random_tree.RandomTree:
            stream = np.random.default_rng([training.seed, 1, number])
            sample = stream.choice(rows, math.ceil(ROW_FRACTION * rows), replace=False, shuffle=False)
            # The squared error of two classes is Gini's impurity. With more, that of random scores is, on average.
            targets = stream.normal(size=len(training.classes))[training.y] if len(training.classes) > 2 else y
            sampled = random_tree.Rows(words.take(sample, axis=1), targets[sample], weights[sample])
            tree = random_tree.grow(sampled, is_category, limits, stream)
            return tree._replace(goes_right=np.packbits(tree.goes_right, axis=1))  # an eighth of the memory

        trees = in_parallel(grow, range(count))
        splits = np.array([len(tree.feature) for tree in trees])
        feature, bins_right, children, gains = map(np.concatenate, zip(*trees, strict=True))
        return Ensemble.of(splits, feature, numbered_together(splits, children), bins_right), gains

    def _min_leaf(self, rows: int) -> int:
        return self.min_leaf or math.ceil(math.sqrt(rows / 1000))

    def _leaves(self, rows: int) -> int:
        return max(2, min(math.ceil(ROW_FRACTION * rows / self._min_leaf(rows)), MOST_LEAVES))


def _leaves_by_tree(ensemble: Ensemble, binned: Ints) -> Iterator[Ints]:
    """Each row's leaf, counted from the tree's own first. Every leaf has a row."""
    for block in ensemble.leaves(binned):
        yield from block - block.min(axis=1, keepdims=True)


def _means(ensemble: Ensemble, binned: Ints, target: Target) -> Floats:
    weighted = target.values * target.row_weights
    by_tree = _leaves_by_tree(ensemble, binned)
    means = [np.bincount(leaves, weighted) / np.bincount(leaves, target.weights) for leaves in by_tree]
    return np.concatenate(means)[:, None]


def _class_proportions(ensemble: Ensemble, binned: Ints, training: Training) -> Floats:
    """One part in n + 1 is spread evenly over the classes that have rows, so that no log loss is infinite."""
    y, classes = training.y, len(training.classes)
    by_tree = _leaves_by_tree(ensemble, binned)
    tables = [cross_table(leaves, y, (leaves.max() + 1, classes), training.weights) for leaves in by_tree]
    proportions: Floats = np.concatenate(tables, dtype=float)
    proportions *= len(y) / proportions.sum(axis=1, keepdims=True)
    present = np.unique(y)
    proportions[:, present] += 1 / len(present)
    proportions /= len(y) + 1
    return proportions
