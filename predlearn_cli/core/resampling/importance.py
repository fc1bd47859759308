"""Permutation importance: how much the error on held-out rows rises when one feature is shuffled among them."""

from dataclasses import dataclass

import numpy as np

from predlearn_cli.base.archive import stored
from predlearn_cli.base.errors import UserError
from predlearn_cli.core.arrays import Floats
from predlearn_cli.core.dataset import Dataset
from predlearn_cli.core.losses.loss import Loss
from predlearn_cli.core.model import FittedModel
from predlearn_cli.core.resampling.scores import Scorer

MAX_SHUFFLED_FEATURES = 2000
MOST_SHUFFLES = 10
ENOUGH_ROWS = 500  # a smaller fold is shuffled several times
MOST_ROWS = 10_000  # a larger one is sampled


@stored("fold-importance")
@dataclass(frozen=True)
class FoldImportance:
    increase: Floats  # (features,)
    variance: Floats  # (features,): of that mean, if rows or groups are independent


def shuffle_each(model: FittedModel, loss: Loss, test: Dataset, seed: int) -> FoldImportance:
    """A feature that the model does not use scores exactly 0."""
    used = _used_features(model, test)
    stream = np.random.default_rng([seed, int(test.row_numbers[0])])
    test = test.take(np.sort(stream.permutation(len(test))[:MOST_ROWS]))  # a copy, which is shuffled in place
    rows = np.arange(len(test))
    donors = [_derangement(len(test), stream) for _ in range(min(MOST_SHUFFLES, -(-ENOUGH_ROWS // len(test))))]
    units = rows if test.group is None else np.unique(test.group, return_inverse=True)[1]

    def losses() -> Floats:
        return Scorer(loss, keep=True).fold(model, test, rows).rows_at(0).losses

    weights = test.target.row_weights
    unshuffled = losses()
    increase, variance = np.zeros((2, len(test.features)))
    for j in used:
        column = test.x[:, j].copy()
        rises = np.zeros(len(test))
        for donor in donors:
            test.x[:, j] = column[donor]
            rises += (losses() - unshuffled) / len(donors)
        test.x[:, j] = column
        increase[j] = test.target.mean(rises)
        variance[j] = (np.bincount(units, weights * (rises - increase[j])) ** 2).sum() / weights.sum() ** 2
    return FoldImportance(increase, variance)


def _used_features(model: FittedModel, test: Dataset) -> list[int]:
    selected = model.selected
    names = {feature.name for feature in test.features} if selected is None else set(selected)
    if len(names) > MAX_SHUFFLED_FEATURES:
        raise UserError(
            f"The model uses {len(names):,} features; shuffling each is limited to {MAX_SHUFFLED_FEATURES:,}.",
            "Use lasso, or `preprocess.screen`.",
            "--importance",
        )
    if test.unit_count < 2:
        problem = "Some fold holds one row or one group, among which shuffling shows nothing."
        raise UserError(problem, "Use fewer `outer` folds.", "--importance")
    return [j for j, feature in enumerate(test.features) if feature.name in names]


def _derangement(count: int, stream: np.random.Generator) -> Floats:
    """A permutation that leaves no row its own value, which would shrink the rise in a small fold."""
    order = stream.permutation(count)
    donors = np.empty(count, dtype=int)
    donors[order] = np.roll(order, 1)
    return donors
