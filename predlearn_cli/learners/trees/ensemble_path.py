"""What forests and boosted trees have in common: a path of prefixes, and limits on their size."""

import math
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from predlearn_cli.base.errors import UserError, counted
from predlearn_cli.core.arrays import Floats, Ints
from predlearn_cli.core.dataset import Dataset
from predlearn_cli.core.description import Description, ParameterTable
from predlearn_cli.core.features.encoding import Encoding
from predlearn_cli.core.learner import Learner, ModelPath, Training
from predlearn_cli.core.target import Target
from predlearn_cli.learners.trees.bins import BYTE, Bins
from predlearn_cli.learners.trees.ensemble import Ensemble

MAX_ENSEMBLE_WORK = 5e11  # trees × features × (rows + bins × leaves), for one fit: some ten minutes
MAX_ENSEMBLE_BYTES = 2_000_000_000
WIDE = 64  # features
_LEAF_BYTES = 400  # in LightGBM, in its text and in our arrays


@dataclass(frozen=True, kw_only=True)
class EnsemblePath(ModelPath):
    bins: Bins
    ensemble: Ensemble
    trees: Ints  # (G,): how many of the first trees make each model
    gains: Floats  # (splits,): the fall in training loss

    def parameters(self, encoding: Encoding, classes: tuple[str, ...]) -> dict[str, Any]:
        return {"trees": int(self.trees[0]), "leaves": self._leaves(), "gain_shares": self._gain_importances(encoding)}

    def describe(self, training: Training) -> Description:
        size = f"{counted(int(self.trees[0]), 'tree')} with {counted(self._leaves(), 'leaf', 'leaves')} in all."
        importances = self._gain_importances(training.encoding)
        if not importances:
            return [f"{size} No split was found, so every row gets the same prediction."]
        return [
            ParameterTable(["feature", "share of gain"], list(importances.items())),
            f"{size} A feature's gain is what its splits took off the training loss, which flatters features with "
            "many values; `nested-cv --importance` measures on held-out rows.",
        ]

    def _splits(self) -> int:
        return int(self.ensemble.splits[: self.trees[0]].sum())

    def _leaves(self) -> int:
        return self._splits() + int(self.trees[0])

    def _gain_importances(self, encoding: Encoding) -> dict[str, float]:
        """Of the features that are split on, the greatest first."""
        splits = self._splits()
        gains = np.bincount(self.bins.source[self.ensemble.feature[:splits]], self.gains[:splits])
        order = np.argsort(-gains, kind="stable")
        return {encoding.features[j].name: float(gains[j] / gains.sum()) for j in order if gains[j] > 0}


@dataclass(frozen=True)
class Growth:
    """What one more value of the axis adds to a fit."""

    trees: int
    leaves: int  # of each tree, at most
    leaf_values: int  # of each leaf


@dataclass(frozen=True)
class EnsembleLearner(Learner):
    tasks = ("regression", "classification")
    raw_inputs = True
    takes_weights = True
    compiled_from_cells = 0

    @abstractmethod
    def step(self, rows: int, classes: int) -> Growth: ...

    def most_steps(self, rows: int, features: int, classes: int) -> int:
        """The greatest value of the axis that keeps to the limits on time and memory."""
        step = self.step(rows, classes)
        work = step.trees * features * (rows + BYTE * step.leaves)
        memory = step.trees * step.leaves * (_LEAF_BYTES + 8 * step.leaf_values)
        scores = 32 * rows * step.trees  # with their start, gradients and curvatures
        return int(max(0, min(MAX_ENSEMBLE_WORK / work, (MAX_ENSEMBLE_BYTES - scores) / memory)))

    def affordable(self, sizes: Sequence[int], training: Training) -> list[int]:
        """`sizes`, shrunk in proportion if the last is past the limits."""
        rows, features = training.z.shape
        shrink = min(1, self.most_steps(rows, features, len(training.classes)) / sizes[-1])
        return sorted({max(1, int(size * shrink)) for size in sizes})

    def check(self, data: Dataset, values: Sequence[Any], inputs: int) -> None:
        assert self.axis
        most = self.most_steps(len(data), len(data.features), len(data.classes))
        if values[-1] > most:
            classes = f" and {len(data.classes):,} classes" if len(data.classes) > 2 else ""
            fewer = f"Keep `{self.axis.name}` to {most:,}, raise `min_leaf`, or use" if most else "Use"
            raise UserError(
                f"{self.name} with {values[-1]:,} {self.axis.name} on {len(data):,} rows × "
                f"{counted(len(data.features), 'feature')}{classes} would take too much time or memory.",
                f"{fewer} fewer rows, features or classes.",
                "grid",
            )


def standardised(target: Target) -> tuple[Floats, float, float]:
    """With its mean and sd, for LightGBM holds targets in single precision. A constant becomes exactly 0."""
    y = target.values
    mean = y[0] + target.mean(y - y[0])
    sd = math.sqrt(target.mean((y - mean) ** 2)) or 1.0
    return (y - mean) / sd, float(mean), float(sd)


def drawn_fraction(given: float | None, usual: float, features: int) -> float:
    """Of the features, for each split; by default, less of very many."""
    return given or usual * min(1, math.sqrt(WIDE / features))
