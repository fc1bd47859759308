"""Gradient-boosted trees. One fit serves every number of rounds, and nothing stops it early."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from predlearn_cli.base.archive import stored
from predlearn_cli.core.arrays import Floats, Ints
from predlearn_cli.core.dataset import Dataset
from predlearn_cli.core.families import ClassFamily, Gaussian, Tweedie
from predlearn_cli.core.learner import Option, Prediction, Training, option
from predlearn_cli.learners.trees.binning import binned_training
from predlearn_cli.learners.trees.booster import require_lightgbm
from predlearn_cli.learners.trees.ensemble import running_sums
from predlearn_cli.learners.trees.ensemble_path import (
    EnsembleLearner,
    EnsemblePath,
    Growth,
    drawn_fraction,
    standardised,
)
from predlearn_cli.learners.trees.grower import new_booster, read_trees

BINS = 128  # of a number that needs no more; twice as many take a third longer

MOST_LOG_STEP = 3  # of a leaf under a log link, where Newton's step overshoots if the mean is far off

NARROW = 10  # features; two draws in a row among so few are not independent
ROUNDS_A_DRAW = 5  # between restarts of the features' draws; on a small table, each costs as much as a round

# The default grid.
REACH = 40  # rounds × rate
MOST_DEFAULT_ROUNDS = 4000
LADDER = (0.01, 0.02, 0.03, 0.04, 0.06, 0.08, 0.1, 0.14, 0.2, 0.28, 0.4, 0.56, 0.76, 1)


@stored("boosting-path")
@dataclass(frozen=True, kw_only=True)
class BoostingPath(EnsemblePath):
    """Each round adds a tree to every score: the target, the log-odds of two classes, or one for each of more."""

    start: Floats  # (scores,)
    leaf_values: Floats  # (leaves,)
    classes: int  # 0 in regression
    present: Ints  # the classes that have training rows
    power: float = 0  # of a Tweedie likelihood, whose score is the log of the mean

    def predict(self, z: Floats) -> Prediction:
        shape = (len(self.start), len(z))
        blocks = self.ensemble.leaves(self.bins.apply(z), together=len(self.start))
        rounds = (each for leaves in blocks for each in self.leaf_values.take(leaves).reshape(-1, *shape))
        scores = self.start[:, None, None] + running_sums(rounds, self.trees // len(self.start), shape)
        if not self.classes:
            return Prediction((Tweedie(self.power) if self.power else Gaussian()).mean(scores))
        probabilities = np.zeros((self.classes, *scores.shape[1:]))
        probabilities[self.present] = ClassFamily.among(self.present).mean(scores)
        return Prediction(probabilities)


@dataclass(frozen=True)
class BoostingObjective:
    """The loss, as LightGBM is told of it."""

    settings: dict[str, Any]
    targets: Floats  # (n,)
    start: Floats  # (scores,): the best constant
    offset: float = 0.0  # a score is offset + unit × LightGBM's
    unit: float = 1.0
    row_offsets: Floats | float = 0.0  # what LightGBM adds to each row's score

    @staticmethod
    def of(training: Training) -> "BoostingObjective":
        family = training.family
        if family.is_quadratic:
            targets, mean, sd = standardised(training.target)
            return BoostingObjective(family.lightgbm, targets, np.zeros(1), mean, sd)
        start = family.null_scores(training.target)
        if training.classes:
            return BoostingObjective(family.lightgbm, family.response(training.y), start)
        if not training.y.any():  # there is nothing to learn, and LightGBM refuses such counts
            return BoostingObjective(Gaussian().lightgbm, training.y, np.zeros(1), offset=start[0])
        # A typical amount becomes 1, so that the penalty on leaves means the same in any unit.
        typical = training.y[training.y > 0].mean()
        settings = family.lightgbm | {"max_delta_step": MOST_LOG_STEP}
        row_offsets = np.log(training.target.exposure / typical)
        return BoostingObjective(settings, training.y / typical, start, row_offsets=row_offsets)


@dataclass(frozen=True)
class Boosting(EnsembleLearner):
    name = "boosting"
    summary = "Gradient-boosted trees: each small tree corrects those before it."
    takes_log_link = True
    axis = Option("rounds", int, "trees added in turn", low=1, high=100_000, simpler="low")

    leaves: int | None = option(
        int, None, "of each tree, at most; by default, more with more rows", low=2, high=4096, simpler="low"
    )
    rate: float | None = option(
        float,
        None,
        "how far each tree is followed; by default 0.08, and more above 10,000 rows",
        low=0,
        high=1,
        above_low=True,
        simpler="low",
    )
    min_leaf: int | None = option(
        int,
        None,
        "the fewest rows in a leaf, roughly so with classes; by default, more with more rows",
        low=1,
        high=10**9,
        simpler="high",
    )
    feature_share: float | None = option(
        float,
        None,
        "of the features, drawn for each split; by default 0.7, and less of very many",
        low=0,
        high=1,
        above_low=True,
        simpler="low",
    )
    random_cuts: float | None = option(
        float,
        None,
        "the share of rounds in which each feature offers a random cut, not its best; by default, less with more rows",
        low=0,
        high=1,
        simpler="high",
    )

    @property
    def libraries(self) -> tuple[str, ...]:
        return ("lightgbm",)

    def check(self, data: Dataset, values: Sequence[Any], inputs: int) -> None:
        super().check(data, values, inputs)
        require_lightgbm()

    def default_grid(self, training: Training) -> dict[str, list[Any]]:
        most = self.default_rounds(len(training.y))
        return {"rounds": self.affordable([round(most * fraction) for fraction in LADDER], training)}

    def default_rounds(self, rows: int) -> int:
        """The end of the default grid, where the limits allow it."""
        return min(round(REACH / self._rate(rows)), MOST_DEFAULT_ROUNDS)

    def step(self, rows: int, classes: int) -> Growth:
        return Growth(trees=classes if classes > 2 else 1, leaves=self._leaves(rows), leaf_values=1)

    def fit_path(self, training: Training, values: Sequence[Any]) -> BoostingPath:
        bins, binned = binned_training(training, BINS)
        rows, features = binned.shape
        objective = BoostingObjective.of(training)
        settings = self.library_settings(rows, features, training.seed) | objective.settings
        start = np.repeat(objective.start, rows) + objective.row_offsets
        booster = new_booster(bins, binned, settings, objective.targets, start, training.weights)
        trees = []  # after each round: one that finds no split adds none
        for change in self.library_changes(rows, training.seed, values[-1]):
            if change:
                booster.change(change)
            trees.append(booster.grow())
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
            power=training.power,
            dof=np.full(len(values), np.nan),
        )

    def library_settings(self, rows: int, features: int, seed: int) -> dict[str, Any]:
        """LightGBM's parameters for a training set of that shape."""
        return _sampling(drawn_fraction(self.feature_share, 0.7, features), features, seed) | {
            "learning_rate": self._rate(rows),
            "num_leaves": self._leaves(rows),
            "min_data_in_leaf": self._min_leaf(rows),
            # A leaf of few rows stays near its parent. Large tables have few such leaves, and it slows every split.
            "path_smooth": max(0, 10 - rows / 1000),
            "lambda_l2": 1,
        }

    def library_changes(self, rows: int, seed: int, rounds: int) -> Iterator[dict[str, Any]]:
        """What changes before each round. Those with random cuts are spread evenly among the others.

        Random cuts make a smoother model, which few rows need; the best cuts find sharp edges sooner.
        """
        fraction = 1 / (1 + rows / 5000) if self.random_cuts is None else self.random_cuts
        stream = np.random.default_rng(seed)
        draws = _fresh_draws(seed)
        was_random = False
        for done in range(rounds):
            is_random = math.ceil(fraction * (done + 1)) > math.ceil(fraction * done)
            if is_random == was_random and done % ROUNDS_A_DRAW:
                yield {}
            else:  # any change restarts LightGBM's random cuts from their seed
                yield next(draws) | {"extra_trees": is_random, "extra_seed": int(stream.integers(2**30))}
            was_random = is_random

    # Defaults move gradually with the rows, so that the rounds chosen on folds suit the fit on all rows too.

    def _rate(self, rows: int) -> float:
        return self.rate or min(0.08 * math.cbrt(max(rows / 10_000, 1)), 0.25)

    def _min_leaf(self, rows: int) -> int:
        return self.min_leaf or min(2 + rows // 2000, 20)

    def _leaves(self, rows: int) -> int:
        wanted = self.leaves or min(8 + math.isqrt(rows) // 4, 63)
        return max(2, min(wanted, rows // self._min_leaf(rows)))


def _sampling(fraction: float, features: int, seed: int) -> dict[str, Any]:
    """LightGBM's settings for drawing that fraction of the features for each split.

    It searches all of a tree's features at every split, drawn or not, so a tree gets only twice the share.
    """
    of_tree = min(1, 2 * fraction) if features > NARROW else 1
    return {
        "seed": int(np.random.default_rng(seed).integers(2**31)),
        "feature_fraction": of_tree,
        "feature_fraction_bynode": fraction / of_tree,
    }


def _fresh_draws(seed: int) -> Iterator[dict[str, Any]]:
    """Changes of setting that each restart LightGBM's draws of features.

    It draws few features from the low bits of a congruential generator. Those repeat, so that left alone it
    favours the same features in every tree.
    """
    stream = np.random.default_rng([seed, 1])
    while True:
        yield {"feature_fraction_seed": int(stream.integers(2**30)), "verbosity": -1}
