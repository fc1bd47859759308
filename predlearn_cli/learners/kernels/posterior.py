"""A Gaussian process's posterior mean: a kernel's bump at each centre, and a linear part."""

from dataclasses import dataclass

import numpy as np

from predlearn_cli.core.arrays import Floats, Ints, row_blocks, squared_norms
from predlearn_cli.learners.kernels.covariance import Covariance, Observations, cholesky, inverse_root

JITTER = 1e-6  # of the kernel's variance, for centres that nearly coincide
LEFT_OUT_ROWS = 3000  # enough to turn scores into probabilities


@dataclass(frozen=True)
class Posterior:
    """kernel(rows, centres) @ bumps + linear_basis(rows) @ line"""

    bumps: Floats  # (centres, outputs)
    line: Floats  # (m + 1, outputs)
    left_out: Floats | None = None  # (the first rows, outputs): the mean at each, had it been left out
    dof: float = np.nan  # the smoother's trace


def on_every_row(covariance: Covariance, seen: Observations, with_left_out: bool) -> Posterior:
    """The exact posterior, with every row a centre. `with_left_out`, which also gives the DoF, doubles the work."""
    from scipy.linalg import cho_solve

    basis = covariance.linear_basis(seen.straight)
    noise = covariance.noise / seen.weights
    matrix = np.zeros((len(seen), len(seen)))
    for part in row_blocks(len(seen), len(seen), least=128):  # only the upper triangle
        onward = slice(part.start, None)
        kernel = covariance.matern.between(seen.unskewed[part], seen.unskewed[onward])
        np.add(kernel, basis[part] @ basis[onward].T, out=matrix[part, onward])
    matrix[np.diag_indices(len(seen))] += noise
    if not with_left_out:
        bumps = cho_solve((cholesky(matrix), True), seen.targets, check_finite=False)
        return Posterior(bumps, basis.T @ bumps)
    root = inverse_root(matrix)
    bumps = root.T @ (root @ seen.targets)
    precision = squared_norms(root.T)  # the inverse's diagonal
    dof = len(seen) - float(noise @ precision)
    return Posterior(bumps, basis.T @ bumps, seen.targets - bumps / precision[:, None], dof)


def on_inducing_rows(covariance: Covariance, seen: Observations, centres: Ints, with_left_out: bool) -> Posterior:
    """The subset of regressors: all rows fit the bumps of a few, by least squares with the prior as a penalty."""
    from scipy.linalg import cho_solve

    matern, count = covariance.matern, len(centres)
    inducing = seen.unskewed[centres]

    def design(rows: Observations) -> Floats:
        return np.hstack([matern.between(rows.unskewed, inducing), covariance.linear_basis(rows.straight)])

    size = count + seen.straight.shape[1] + 1
    penalty = np.eye(size)
    penalty[:count, :count] = matern.between(inducing, inducing) + JITTER * matern.smooth * np.eye(count)
    penalty *= covariance.noise
    matrix, right = penalty.copy(), np.zeros((size, seen.targets.shape[1]))
    for part in row_blocks(len(seen), size, least=2000):
        roots = np.sqrt(seen.weights[part, None])
        columns = design(seen.take(part))
        columns *= roots
        matrix += columns.T @ columns
        right += columns.T @ (roots * seen.targets[part])
    matrix[np.diag_indices(size)] *= 1 + 1e-12  # more than the sums' rounding
    if not with_left_out:
        coefficients = cho_solve((cholesky(matrix), True), right, check_finite=False)
        return Posterior(coefficients[:count], coefficients[count:])

    root = inverse_root(matrix)
    coefficients = root.T @ (root @ right)
    first = seen.take(slice(LEFT_OUT_ROWS))
    columns = design(first)
    leverage = first.weights * squared_norms(columns @ root.T)
    left_out = first.targets - (first.targets - columns @ coefficients) / np.maximum(1 - leverage, 1e-9)[:, None]
    dof = size - np.vdot(root.T @ root, penalty)
    return Posterior(coefficients[:count], coefficients[count:], left_out, float(dof))
