"""True risk: the expected loss over a known distribution."""

import math
from dataclasses import dataclass

import numpy as np

from predlearn_cli.core.arrays import Floats, row_blocks
from predlearn_cli.core.candidate import GridFit
from predlearn_cli.core.losses import Loss


@dataclass(frozen=True)
class Population:
    """Weighted points that stand for the distribution."""

    x: Floats
    y: Floats  # a class code, or the target's mean at x
    weights: Floats  # sum to 1
    noise: float = 0.0  # the sd of normal noise about y


def true_risk(fit: GridFit, population: Population, loss: Loss) -> Floats:
    """(G,), noise included."""
    risk, noise = np.full(fit.size, np.nan), population.noise
    z = fit.encoding.apply(population.x)
    for indices, path in fit.paths:
        risk[indices] = 0
        for part in row_blocks(len(z), len(indices)):
            prediction = path.predict(z[part])
            losses = loss.of(prediction, loss.decide(prediction), population.y[part])[0]
            if noise and loss.name == "squared":
                losses = losses + noise**2
            elif noise:  # the mean of a folded normal
                t = losses / (noise * math.sqrt(2))
                losses = noise * math.sqrt(2 / math.pi) * np.exp(-t * t) + losses * np.vectorize(math.erf)(t)
            risk[indices] += population.weights[part] @ losses
    return risk
