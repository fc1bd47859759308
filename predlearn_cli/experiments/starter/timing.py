"""Roughly how long a learner takes on a table, from its shape alone, so that `init` writes the same on any machine.

The rates are of one ordinary core. They need only be right within a factor of two or so.
"""

import math
from dataclasses import dataclass

from predlearn_cli.core.dataset import Dataset, Task
from predlearn_cli.core.learner import Learner
from predlearn_cli.learners.glm.newton import MAX_PARAMETERS
from predlearn_cli.learners.kernels.covariance import STEP_ROWS, STEPS
from predlearn_cli.learners.kernels.gaussian_process import GaussianProcess
from predlearn_cli.learners.linear.many_levels import MANY_LEVELS
from predlearn_cli.learners.networks.network import Network, default_epochs
from predlearn_cli.learners.trees.boosting import BINS, Boosting
from predlearn_cli.learners.trees.ensemble_path import WIDE, drawn_fraction
from predlearn_cli.learners.trees.forest import TREES, Forest
from predlearn_cli.learners.unskewing import can_hold

PRODUCT = 5e-11  # seconds for a term of a matrix product
CELL = 1e-8  # for a pass over one cell of an array


@dataclass(frozen=True)
class Shape:
    task: Task
    rows: int
    features: int
    inputs: int  # after encoding
    most_levels: int
    classes: int

    @staticmethod
    def of(data: Dataset) -> "Shape":
        most_levels = max(len(feature.levels or ()) for feature in data.features)
        return Shape(data.task, len(data), len(data.features), data.inputs, most_levels, len(data.classes))

    @property
    def scores(self) -> int:
        """That a linear model gives each row."""
        return self.classes - 1 if self.task == "classification" else 1


def fit_seconds(learner: Learner, shape: Shape) -> float:
    """For one fit of its default grid on all rows, with a fold's predictions. Infinite past the learner's limits."""
    rows, inputs, classes = shape.rows, shape.inputs, shape.classes
    if isinstance(learner, GaussianProcess | Network) and not can_hold(rows, inputs):
        return math.inf
    if isinstance(learner, GaussianProcess):
        return _gaussian_process(shape, learner.centres)
    if isinstance(learner, Network):
        return 1.5 * PRODUCT * learner.work(rows, inputs, max(shape.scores, 1), default_epochs(rows))
    if isinstance(learner, Boosting):
        step = learner.step(rows, classes)
        return learner.default_rounds(rows) * step.trees * _boosted_tree(shape, step.leaves)
    match learner.name:
        case "ridge" if shape.most_levels >= max(MANY_LEVELS, inputs / 2):
            return _decomposition(rows, inputs - shape.most_levels) + CELL * rows * inputs / 4
        case "ridge":
            return _decomposition(rows, inputs)
        case "lasso":
            return 4 * _decomposition(rows, inputs) * shape.scores + 600 * CELL * rows * classes
        case "additive":
            return 20 * _decomposition(rows, inputs + 10 * shape.features)
        case "logistic" | "cox":
            weights = (min(rows, inputs) + 1) * shape.scores
            steps = 20 * (PRODUCT * weights**2 * (rows + weights) + 5 * CELL * rows * classes)
            return _decomposition(rows, inputs) + steps if weights <= MAX_PARAMETERS else math.inf
        case "logistic-gd":
            steps = min(max(1e9 / (rows * inputs), 100), 1000)
            return steps * rows * (CELL * classes + 4 * PRODUCT * inputs * (classes + 10))
        case "gaussian-bayes":
            return rows * classes * (PRODUCT * inputs**2 + CELL * (inputs + 10))
        case "naive-bayes":
            return CELL * rows * classes * shape.features
        case "knn":
            return rows**2 / 4 * (CELL + PRODUCT * inputs) + 50 * CELL * rows * classes
        case "forest":
            leaves = Forest().step(rows, classes).leaves
            drawn = shape.features * drawn_fraction(None, 0.7, shape.features)
            return TREES[-1] * CELL * (rows * (20 + 2 * drawn) + leaves * (20 * drawn + classes))
    raise KeyError(learner.name)


def _decomposition(rows: int, columns: int) -> float:
    rank = min(rows, columns)
    return PRODUCT * rank * (rows * columns + 5 * rank**2) + CELL * rows * columns


def _gaussian_process(shape: Shape, centres: int) -> float:
    """The search for its widths, then its kernel and the equations for its bumps."""
    rows, inputs = shape.rows, shape.inputs
    search = STEPS * min(rows, STEP_ROWS) * (STEP_ROWS + 5 * inputs) * 3 * CELL
    if rows <= 2 * centres:
        return search + rows**2 * (CELL + PRODUCT * (rows / 3 + 2 * inputs))
    return search + rows * (CELL * centres + PRODUCT * (centres + inputs) ** 2 / 2)


def _boosted_tree(shape: Shape, leaves: int) -> float:
    """Histograms of the features that are drawn, and a search of them in each leaf."""
    drawn = min(shape.features, 1.4 * math.sqrt(WIDE * shape.features))
    return CELL * (shape.rows * (7 + 0.3 * drawn) + leaves * drawn * min(shape.rows, BINS) * 0.7)
