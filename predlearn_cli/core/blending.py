"""The weights of a blend."""

import numpy as np

from predlearn_cli.core.arrays import Floats
from predlearn_cli.core.families import Tweedie
from predlearn_cli.core.target import Target

LEAST_WEIGHT = 1e-6  # a candidate with less is so far off that it only fits the others' noise
REWEIGHTINGS = 8  # by then the deviance has all but settled
STEPS = (1, 1 / 2, 1 / 4, 1 / 16, 0)  # toward each reweighted solution, which may overshoot


def blend_weights(residuals: Floats) -> Floats:
    """Given (candidates, n) held-out residuals: weights ≥ 0 that sum to 1 and give the least squared error.

    That is the point of the residuals' convex hull nearest to 0, which Wolfe's algorithm finds exactly.
    """
    products = residuals @ residuals.T
    weights = np.zeros(len(products))
    weights[products.diagonal().argmin()] = 1
    products /= products.diagonal().min() or 1
    for _ in range(10 * len(products)):
        slopes = products @ weights
        if slopes.min() >= weights @ slopes - 1e-10:
            break
        weights = _best_within(products, weights, entering=int(slopes.argmin()))
    is_slight = (weights > 0) & (weights < LEAST_WEIGHT)
    if is_slight.any():
        weights[is_slight] = 0
        weights[~is_slight] = blend_weights(residuals[~is_slight])
    return weights


def deviance_blend_weights(means: Floats, target: Target, power: float) -> Floats:
    """Given (candidates, n) held-out means: likewise for Tweedie's deviance, by reweighted least squares."""
    family = Tweedie(power)

    def deviance(weights: Floats) -> float:
        return target.mean(family.deviance(target.values, weights @ means))

    weights = min(np.eye(len(means)), key=deviance)
    for _ in range(REWEIGHTINGS):
        goal = blend_weights((means - target.values) * np.sqrt(target.row_weights / (weights @ means) ** power))
        weights = min((weights + step * (goal - weights) for step in STEPS), key=deviance)
    return weights


def _best_within(products: Floats, weights: Floats, entering: int) -> Floats:
    """Moves toward the best mix of the candidates in use, and drops any whose weight reaches 0 on the way."""
    in_use = weights > 0
    in_use[entering] = True
    while True:
        block = products[np.ix_(in_use, in_use)] + 1  # the 1 stands for Σw = 1
        scales = block.diagonal() ** -0.5  # or a far better candidate would be lost in the others' rounding
        solution = scales * np.linalg.lstsq(block * np.outer(scales, scales), scales, rcond=1e-14)[0]
        goal = np.zeros(len(weights))
        goal[in_use] = solution / solution.sum()
        if (goal >= 0).all():
            return goal
        room = np.where(goal < 0, weights / (weights - goal), np.inf)
        weights = weights + room.min() * (goal - weights)
        in_use[room.argmin()] = False
