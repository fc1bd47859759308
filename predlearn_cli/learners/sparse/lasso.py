"""The lasso and the elastic net: linear and logistic models whose penalty sets weights to exactly 0."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from predlearn_cli.base.errors import UserError
from predlearn_cli.core.arrays import Floats, Ints
from predlearn_cli.core.dataset import Dataset, Task
from predlearn_cli.core.features.encoding import Encoding
from predlearn_cli.core.features.preprocess import Preprocess
from predlearn_cli.core.learner import Learner, MomentFitter, Option, Training, option
from predlearn_cli.core.moments import Moments, joint_moments
from predlearn_cli.core.notices import AT_LIMIT, Notice
from predlearn_cli.core.target import Target
from predlearn_cli.learners import grids
from predlearn_cli.learners.glm.log_linear import LogLinearPath, glm_path
from predlearn_cli.learners.glm.logistic import Logistic
from predlearn_cli.learners.linear.expansion import Inputs
from predlearn_cli.learners.linear.input_moments import InputMoments
from predlearn_cli.learners.linear.linear_path import LinearPath
from predlearn_cli.learners.linear.ridge import Ridge, ridge_from_moments
from predlearn_cli.learners.sparse.descent import Design, Optimum, from_moments, from_rows
from predlearn_cli.learners.sparse.path import SparsePath, dense, joined
from predlearn_cli.learners.sparse.ties import least_norm

GRID_SIZE = 100
MOST_GRAM_COLUMNS = 1000  # beyond this, the products of all pairs of columns cost more than they save
NOT_CONVERGED = "The lasso's solver did not reach the optimum. Use a larger lambda, or scale the inputs."


@dataclass(frozen=True)
class Lasso(Learner):
    name = "lasso"
    summary = "A linear or logistic model with a penalty λ‖w‖₁, which selects inputs; with `mix`, the elastic net."
    tasks = ("regression", "classification")
    takes_weights = True
    takes_log_link = True
    moments_take_levels = True
    axis = Option("lambda", float, "the penalty", low=0, simpler="high")

    mix: float = option(float, 1.0, "the share of the penalty on ‖w‖₁; the rest is on ‖w‖²/2", low=0, high=1)

    @classmethod
    def described(cls, task: Task) -> str:
        model = "linear" if task == "regression" else "logistic"
        return f"{model} regression with the lasso or elastic-net penalty λ(mix·‖w‖₁ + (1 − mix)‖w‖²/2)"

    def default_grid(self, training: Training) -> dict[str, list[Any]]:
        """Down from the least λ that keeps every weight at 0; further where more rows can bear more weights."""
        rows, inputs = training.z.shape
        if self.mix == 0:
            return {"lambda": grids.log_steps(*np.array(grids.penalties(training))[[0, -1]] / rows)}
        design = Design(training.z)
        target, divisor = _solved_for(training)
        gradients = divisor * design.null_gradients(training.family, target)
        if not gradients.any():
            return {"lambda": [1.0]}
        # An input in small units enters only at a λ that much smaller.
        sd = np.where(training.encoding.is_number, design.sd, design.sd.max())[design.varies]
        top = 1.25 * gradients.max() / self.mix  # a fold's own is a little higher, by chance
        depth = _depth(training) / 10 ** grids.collinear_decades(training)
        bottom = depth * gradients.max() * max(sd.min() / sd.max(), 1e-8)
        values = sorted({float(f"{value:.3g}") for value in np.geomspace(bottom, top, GRID_SIZE)})
        if training.family.is_quadratic and inputs < grids.affordable_terms(rows) / 2:
            values[0] = 0.0
        return {"lambda": values}

    def check(self, data: Dataset, values: Sequence[Any], inputs: int) -> None:
        if self.mix == 0 or 0 in values:
            try:
                _without_l1(data.task).check(data, values, inputs)
            except UserError as error:
                problem = f"With a lambda or mix of 0, lasso is {_without_l1(data.task).name}. {error.problem}"
                raise UserError(problem, "Keep both above 0.", "learner") from None

    def why_infeasible(self, value: Any, rows: int, encoding: Encoding) -> str | None:
        return Ridge().why_infeasible(value, rows, encoding)

    def fit_path(self, training: Training, values: Sequence[Any]) -> SparsePath:
        """Values with no penalty on ‖w‖₁ are those of ridge or logistic, whose λ stands beside a sum over rows."""
        smooth = [value for value in values if value * self.mix == 0]
        sparse = values[len(smooth) :]
        paths = []
        if smooth:
            penalties = [len(training.y) * value for value in smooth]
            paths.append(dense(_without_l1(training.task).fit_path(training, penalties)))
        if len(sparse):
            fit = _least_squares if training.family.is_quadratic else _by_rows
            paths.append(fit(training, sparse, self.mix))
        return joined(paths)

    def by_moments(self, data: Dataset, values: Sequence[Any], preprocess: Preprocess) -> MomentFitter | None:
        if data.task != "regression" or self.mix == 0 or len(data.features) > MOST_GRAM_COLUMNS:
            return None
        return _LassoByMoments(data.features, preprocess, values, self.mix)


@dataclass(frozen=True)
class _LassoByMoments(InputMoments):
    penalties: Sequence[float]
    mix: float

    def solve(self, scaled: Moments, encoding: Encoding) -> SparsePath | None:
        positive = [penalty for penalty in self.penalties if penalty > 0]
        paths = []
        if len(positive) < len(self.penalties):
            least_squares = ridge_from_moments(scaled, encoding, [0.0])
            if least_squares is None:
                return None
            paths.append(dense(least_squares))
        if positive:
            paths.append(_by_moments(scaled, positive, self.mix))
        return joined(paths)

    def squared_errors(self, encoding: Encoding, path: SparsePath, moments: Moments) -> Floats | None:
        return super().squared_errors(encoding, path.on(np.arange(len(encoding.source))), moments)


def _depth(training: Training) -> float:
    """The default grid's least λ, as a fraction of the one at which the first weight enters, for unrelated inputs."""
    rows, inputs = training.z.shape
    if inputs <= rows / 10:
        return 1e-4
    if inputs > rows and training.family.is_quadratic:  # by then it all but interpolates the rows
        return 1e-2
    return 1e-3


def _without_l1(task: Task) -> Ridge | Logistic:
    return Ridge() if task == "regression" else Logistic()


def _solved_for(training: Training) -> tuple[Target, float]:
    """The target as the solver takes it, and what λ is then divided by. Least squares has it centred."""
    if not training.family.is_quadratic:
        return training.family.rescaled(training.target)
    y = training.y - training.y[0]  # so that a constant target is exactly 0
    return training.target.with_values(y - training.target.mean(y)), 1.0


def _least_squares(training: Training, penalties: Sequence[float], mix: float) -> SparsePath:
    rows, inputs = training.z.shape
    if inputs < min(rows, MOST_GRAM_COLUMNS):
        return _by_moments(joint_moments(training.z, training.y, training.weights), penalties, mix)
    return _by_rows(training, penalties, mix)


def _by_moments(moments: Moments, penalties: Sequence[float], mix: float) -> SparsePath:
    optima = from_moments(moments, penalties[::-1], mix)[::-1]
    columns, weights = _gathered(optima, lambda chosen: moments.scatter[np.ix_(chosen, chosen)] / moments.total)
    dof = np.array([optimum.dof for optimum in optima], dtype=float)
    linear = LinearPath(Inputs(), moments.mean[columns], np.full(len(dof), moments.mean[-1]), weights[0], dof=dof)
    return SparsePath(columns, linear, dof=dof, notices=_notices(optima))


def _by_rows(training: Training, penalties: Sequence[float], mix: float) -> SparsePath:
    design = Design(training.z)
    target, divisor = _solved_for(training)
    descending = [penalty / divisor for penalty in penalties[::-1]]
    optima = from_rows(design, training.family, target, descending, mix, training.needs_dof)[::-1]
    columns, weights = _gathered(optima, design.covariance)
    intercepts = np.column_stack([optimum.intercepts for optimum in optima])
    if training.family.is_quadratic:
        intercepts += training.target.mean(training.y)
    elif len(intercepts) > 1:
        intercepts -= intercepts.mean(axis=0)
    dof = np.array([optimum.dof for optimum in optima], dtype=float)
    linear = glm_path(training, Inputs(), design.centre[columns], intercepts, weights, dof)
    if isinstance(linear, LogLinearPath):
        linear = linear.capped(training.z.take(columns, axis=1))
    return SparsePath(columns, linear, dof=dof, notices=_notices(optima))


def _gathered(optima: list[Optimum], covariance: Callable[[Ints], Floats]) -> tuple[Ints, Floats]:
    """The columns that some optimum uses, and their weights (scores, columns, G) with ties settled."""
    columns = np.unique(np.concatenate([optimum.columns for optimum in optima]))
    weights = np.zeros((len(optima[0].weights), len(columns), len(optima)))
    signs = np.zeros(weights.shape, dtype=np.int8)
    for index, optimum in enumerate(optima):
        places = np.searchsorted(columns, optimum.columns)
        weights[:, places, index] = optimum.weights
        if not optimum.is_unique:
            signs[:, places, index] = optimum.signs
    tied = np.flatnonzero(signs.any(axis=(0, 2)))
    if len(tied):
        cells = np.ix_(np.arange(len(weights)), tied, np.flatnonzero(signs.any(axis=(0, 1))))
        weights[cells] = least_norm(covariance(columns[tied]), weights[cells], signs[cells])
    return columns, weights


def _notices(optima: list[Optimum]) -> tuple[Notice, ...]:
    notices = [Notice("not-converged", NOT_CONVERGED, i) for i, optimum in enumerate(optima) if not optimum.converged]
    if not optima[-1].weights.any():  # a greater λ would give the same model
        notices.append(Notice(AT_LIMIT, "", len(optima) - 1))
    return tuple(notices)
