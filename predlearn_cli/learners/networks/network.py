"""A neural network. One fit serves every number of epochs, and nothing stops it early."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np

from predlearn_cli.base.archive import stored
from predlearn_cli.base.errors import UserError, counted
from predlearn_cli.core.arrays import Floats, Ints, row_blocks
from predlearn_cli.core.dataset import Dataset, Task
from predlearn_cli.core.description import Description
from predlearn_cli.core.families import ClassFamily, Gaussian
from predlearn_cli.core.features.encoding import Encoding
from predlearn_cli.core.learner import Learner, ModelPath, Option, Prediction, Training, option
from predlearn_cli.learners.networks.perceptron import Perceptron, Trainer, count_weights
from predlearn_cli.learners.unskewing import Unskewing, check_inputs

MAX_NETWORK_WORK = 5e12  # weights × rows × epochs × networks, for one fit: some ten minutes
MAX_KEPT_WEIGHTS = 250_000_000  # along the whole path: 1 GB
STEP_WORK = 5e6  # what a step costs however small it is, in the same unit

SELECTION = 1  # over √rows, as the noise in an input's apparent effect is

# The default grid.
LEAST_STEPS, MOST_STEPS = 300, 4000
ROWS_A_STEP = 4
LEAST_EPOCHS = 8
LADDER = (0.03, 0.06, 0.12, 0.18, 0.25, 0.35, 0.5, 0.75, 1)


@stored("network-path")
@dataclass(frozen=True, kw_only=True)
class NetworkPath(ModelPath):
    unskewing: Unskewing
    sizes: tuple[int, ...]  # of the inputs, each hidden layer and the scores
    weights: Floats  # (G, networks, all layers' weights)
    offset: float  # the target is offset + unit × the score
    unit: float
    classes: int  # 0 in regression
    present: Ints  # the classes that have training rows

    def predict(self, z: Floats) -> Prediction:
        means = np.stack([self._mean(networks, self.unskewing.apply(z)) for networks in self.weights], axis=-1)
        if not self.classes:
            return Prediction(self.offset + self.unit * means)
        probabilities = np.zeros((self.classes, *means.shape[1:]))
        probabilities[self.present] = means
        return Prediction(probabilities)

    def _mean(self, networks: Floats, inputs: Floats) -> Floats:
        """Over the networks. In double precision, so that a row's answer does not depend on the rows beside it."""
        family = ClassFamily.among(self.present) if self.classes else Gaussian()
        scores = np.empty((self.sizes[-1], len(networks), len(inputs)))
        for index, weights in enumerate(networks):
            network = Perceptron(self.sizes, weights.astype(float))
            for part in row_blocks(len(inputs), max(self.sizes)):
                scores[:, index, part] = network.activations(inputs[part])[-1].T
        mean: Floats = family.mean(scores).mean(axis=-2)
        return mean

    def parameters(self, encoding: Encoding, classes: tuple[str, ...]) -> dict[str, Any]:
        _, networks, weights = self.weights.shape
        return {"networks": networks, "hidden_units": list(self.sizes[1:-1]), "weights": weights}

    def describe(self, training: Training) -> Description:
        _, networks, weights = self.weights.shape
        subject = "A network" if networks == 1 else f"The mean of {networks} networks, each"
        return [
            f"{subject} with {counted(len(self.sizes) - 2, 'hidden layer')} of {counted(self.sizes[1], 'unit')} and "
            f"{weights:,} weights. `nested-cv --importance` shows which features it relies on."
        ]


@dataclass(frozen=True)
class Network(Learner):
    name = "network"
    summary = "A neural network: layers of simple units, which gain most from many rows."
    tasks = ("regression", "classification")
    axis = Option("epochs", int, "passes over the rows", low=1, high=100_000, simpler="low")
    takes_weights = True
    compiled_from_cells = np.inf  # its batches are small at any size

    units: int | None = option(
        int, None, "in each hidden layer; by default 64 to 192, more with more rows", low=1, high=4096, simpler="low"
    )
    layers: int = option(int, 2, "hidden layers", low=1, high=16, simpler="low")
    rate: float | None = option(
        float, None, "the step size; by default 0.03 over the layers", low=0, high=1, above_low=True, simpler="low"
    )
    decay: float = option(float, 0.05, "weight decay", low=0, high=1, simpler="high")
    networks: int = option(int, 1, "averaged, each from its own start", low=1, high=100, never_overfits=True)

    @classmethod
    def described(cls, task: Task) -> str:
        return "a multilayer perceptron with ReLU units, trained by AdamW"

    def default_grid(self, training: Training) -> dict[str, list[Any]]:
        most = default_epochs(len(training.y))
        return {"epochs": sorted({math.ceil(most * fraction) for fraction in LADDER})}

    def check(self, data: Dataset, values: Sequence[Any], inputs: int) -> None:
        check_inputs(self.name, len(data), inputs)
        scores = max(len(data.classes), 1)
        weights = self.networks * count_weights(self._sizes(len(data), inputs, scores))
        work = self.work(len(data), inputs, scores, values[-1] or 1)
        if work > MAX_NETWORK_WORK or weights * len(values) > MAX_KEPT_WEIGHTS:
            raise UserError(
                f"network with {weights:,} weights would take too much time or memory on {len(data):,} rows.",
                "Use fewer `epochs`, `units`, `layers` or `networks`.",
                "grid",
            )

    def work(self, rows: int, inputs: int, scores: int, epochs: int) -> float:
        """Of one fit, in uses of a weight on a row."""
        weights = count_weights(self._sizes(rows, inputs, scores))
        return self.networks * epochs * (rows * weights + _batches(rows) * STEP_WORK)

    def fit_path(self, training: Training, values: Sequence[Any]) -> NetworkPath:
        unskewing = Unskewing.learn(training, indicator=1)
        inputs, target = unskewing.apply(training.z), training.target
        offset, unit = 0.0, 1.0
        if not training.classes:
            offset = target.mean(training.y)
            unit = math.sqrt(target.mean((training.y - offset) ** 2))
            target = target.with_values((training.y - offset) / (unit or 1))

        rows = len(inputs)
        sizes = self._sizes(rows, inputs.shape[1], training.family.scores)
        rate = self.rate or 0.03 / self.layers
        trainer = Trainer(sizes, _batches(rows), rate, self.decay, SELECTION / math.sqrt(rows))
        weights = []
        for start in range(self.networks):
            epochs = trainer.epochs(inputs, target, training.family, np.random.default_rng([training.seed, start]))
            weights.append([each for done, each in enumerate(islice(epochs, values[-1]), 1) if done in values])
        return NetworkPath(
            unskewing=unskewing,
            sizes=sizes,
            weights=np.stack(weights, axis=1),
            offset=offset,
            unit=unit,
            classes=len(training.classes),
            present=np.unique(training.y) if training.classes else np.arange(0),
            dof=np.full(len(values), np.nan),
        )

    def _sizes(self, rows: int, inputs: int, scores: int) -> tuple[int, ...]:
        units = self.units or max(16 * min(math.isqrt(rows) // 11, 12), 64, 128 // self.layers)
        return (inputs, *[units] * self.layers, scores)


def default_epochs(rows: int) -> int:
    """The end of the default grid."""
    steps = min(max(rows / ROWS_A_STEP, LEAST_STEPS), MOST_STEPS)
    return max(math.ceil(steps / _batches(rows)), LEAST_EPOCHS)


def _batches(rows: int) -> int:
    """In an epoch: of up to 128 rows on small tables, and 256 on large ones."""
    return min(math.ceil(rows / 128), max(32, math.ceil(rows / 256)))
