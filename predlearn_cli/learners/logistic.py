"""Penalised logistic regression: binary, softmax, or proportional odds."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from predlearn_cli.core.dataset import Dataset, Task
from predlearn_cli.core.errors import UserError
from predlearn_cli.core.learner import Learner, Option, Training, option
from predlearn_cli.core.notices import Notice
from predlearn_cli.core.preprocessing import Encoding
from predlearn_cli.learners.parts import grids
from predlearn_cli.learners.parts.expansion import (
    more_coefficients_than_rows,
    polynomial_width,
    refuse_large_matrix,
    to_degree,
)
from predlearn_cli.learners.parts.factoring import Whitening
from predlearn_cli.learners.parts.logistic_path import ClassModel, LogisticPath
from predlearn_cli.learners.parts.newton import Newton, Objective
from predlearn_cli.learners.parts.polynomials import count_terms

MAX_PARAMETERS = 3000
MESSAGES = {
    "separation": "The inputs separate the classes, at least in part, so without a penalty the weights grow without "
    "bound and those shown are arbitrary. Use a lambda above 0.",
    "not-converged": "Newton's method did not reach the optimum. Use a larger lambda, or scale the inputs.",
}


@dataclass(frozen=True)
class Logistic(Learner):
    name = "logistic"
    summary = "Logistic regression with a penalty λ‖w‖²/2: softmax above two classes, proportional odds for ranks."
    tasks = ("classification", "ordinal")
    axis = Option("lambda", float, "the penalty", low=0, simpler="high")

    degree: int = option(int, 1, "expand the inputs to polynomials, for a curved boundary", low=1, simpler="low")

    @classmethod
    def described(cls, task: Task) -> str:
        return f"{'proportional-odds ' * (task == 'ordinal')}logistic regression with the penalty λ‖w‖²/2"

    def default_grid(self, training: Training) -> dict[str, list[Any]]:
        return {"lambda": grids.penalties(training, self.degree)}

    def check(self, data: Dataset, values: Sequence[Any], inputs: int) -> None:
        width = polynomial_width(data, self.degree)
        refuse_large_matrix(len(data), width)
        parameters = (min(width, len(data)) + 1) * (1 if data.task == "ordinal" else len(data.classes) - 1)
        if parameters > MAX_PARAMETERS:
            raise UserError(
                f"logistic would have {parameters:,} parameters; Newton's method is limited to {MAX_PARAMETERS:,}.",
                "Use logistic-gd, which has no such limit, or fewer features.",
                "learner",
            )

    def why_infeasible(self, value: Any, rows: int, encoding: Encoding) -> str | None:
        return None if value else more_coefficients_than_rows(count_terms(self.degree, *encoding.free_inputs), rows)

    def fit_path(self, training: Training, values: Sequence[Any]) -> LogisticPath:
        """Fitted on whitened columns, so that units, offsets and dependent columns cannot hinder Newton's method."""
        expansion, model = to_degree(self.degree, training.encoding), ClassModel.of(training)
        columns, likelihood = expansion.expand(training.z), model.likelihood
        whitening = Whitening.of(columns)
        if whitening.is_needless:  # which spares a copy of the data
            whitening = Whitening(0 * whitening.centre, *[np.eye(whitening.rank)] * 2)
        else:
            columns = whitening.apply(columns)
        transform, objective = whitening.shortest(), Objective(likelihood, columns, model.y)
        start = np.append(
            likelihood.start(np.bincount(model.y) / len(model.y)), np.zeros(likelihood.scores * whitening.rank)
        )
        penalty = np.pad(np.kron(np.eye(likelihood.scores), transform.T @ transform), (likelihood.offsets, 0))

        params, dof, notices = np.zeros((len(start), len(values))), np.full(len(values), np.nan), []
        newton = None
        for index, strength in reversed(list(enumerate(values))) if len(model.present) > 1 else ():
            # Without a penalty there may be no optimum, and where a run stops must not depend on the grid.
            newton = newton if newton and strength else Newton(objective, start, penalty)
            outcome = newton.solve(strength)
            params[:, index] = newton.params
            if training.needs_dof:
                dof[index] = newton.effective_dof(strength)
            if outcome != "converged":
                notices.append(Notice(outcome, MESSAGES[outcome], index))
        path = model.path(expansion, whitening.centre, transform, params, dof, notices)
        if values[0] == 0:  # of equally good weights, the least norm on standardised columns
            unpenalised = model.path(expansion, whitening.centre, whitening.transform, params[:, :1], dof[:1], [])
            path.weights[..., 0] = unpenalised.weights[..., 0]
        return path
