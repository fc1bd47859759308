"""A sample of the rows, and what a simple model leaves of their target."""

from collections.abc import Collection, Sequence

import numpy as np

from predlearn_cli.base.caching import cached_property
from predlearn_cli.core.arrays import Floats, Ints
from predlearn_cli.data.grouping.variable import MIN_TIMES, Variable, count_distinct

LEAST_SAMPLE = 2000  # rows
STRETCH = 100  # consecutive rows that are sampled together
MOST_FEATURES = 40
MOST_LEVELS = 25  # of a category in the model, or of the classes
CLIP = 4  # standard deviations; a few wild rows must not decide
PENALTY = 1.0  # on standardised inputs, which only keeps collinear ones apart


class RowsWithTarget:
    """Those that have a target."""

    def __init__(self, target: Variable, variables: Sequence[Variable]) -> None:
        self.target = target
        self.variables = variables
        self.present = np.flatnonzero(~np.isnan(target.values))

    def __len__(self) -> int:
        return len(self.present)

    @cached_property
    def in_file(self) -> "Sample":
        return Sample(self, self.present)


class Sample:
    """Stretches of rows that follow each other in some order. A small table is taken whole."""

    def __init__(self, table: RowsWithTarget, order: Ints) -> None:
        # So many rows hold dozens of pairs even from units of two rows that are strewn over the table.
        size = max(LEAST_SAMPLE, 10 * int(np.sqrt(len(order))))
        if len(order) > size:
            starts = np.linspace(0, len(order) - STRETCH, size // STRETCH).astype(int)
            order = order[(starts[:, None] + np.arange(STRETCH)).ravel()]
        self.rows = order
        self.target = _terms(table.target, order, squares=False)
        features = [each for each in table.variables if each.is_feature]
        self._features = features[: min(MOST_FEATURES, len(order) // 10)]

    def residuals(self, without: Collection[Variable] = ()) -> Floats:
        """(rows, k), of an additive model with a parabola for each number. k is 1, or the number of classes."""
        if not self._features:
            return self.target
        design, gram, owners = self._model
        used = np.flatnonzero([each not in without for each in owners])
        weights = np.zeros((len(owners), self.target.shape[1]))
        weights[used] = np.linalg.solve(gram[np.ix_(used, used)], (design.T @ self.target)[used])
        residuals: Floats = self.target - design @ weights
        return residuals

    @cached_property
    def _model(self) -> tuple[Floats, Floats, list[Variable]]:
        """The design matrix, its penalised cross products, and the feature behind each of its columns."""
        blocks = {each: _terms(each, self.rows, squares=True) for each in self._features}
        design = np.hstack(list(blocks.values()))
        owners = [each for each, terms in blocks.items() for _ in terms.T]
        return design, design.T @ design + PENALTY * np.eye(len(owners)), owners


def standardised(values: Floats) -> Floats:
    """With gaps at the mean."""
    is_present = ~np.isnan(values)
    present = values[is_present]
    z = np.zeros(len(values))
    if len(present) and (spread := present.std()):
        z[is_present] = np.clip((present - present.mean()) / spread, -CLIP, CLIP)
    return z


def _terms(variable: Variable, rows: Ints, squares: bool) -> Floats:
    """Centred columns: a number and perhaps its square, or the indicators of a category's commonest levels."""
    values = variable.values[rows]
    are_visits = variable.is_named_like_time and count_distinct(values) < MIN_TIMES  # their course has any shape
    if (variable.is_number or variable.is_date) and not are_visits:
        z = standardised(values)
        terms = np.column_stack([z, z * z]) if squares else z[:, None]
    else:
        _, codes, counts = np.unique(values, return_inverse=True, return_counts=True)
        commonest = np.argsort(-counts, kind="stable")[:MOST_LEVELS]
        terms = (codes[:, None] == commonest).astype(float)
    centred: Floats = terms - terms.mean(axis=0)
    return centred
