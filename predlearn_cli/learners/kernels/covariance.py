"""A Gaussian process's covariance, and the search for the one that makes the training rows likeliest.

    cov(a, b) = (smooth² (1 + r) + rough²) exp(−r) + linear² a·b + 1,   and noise²/weight for a row with itself

r is the distance in units of each feature's width. The first two terms are Matérn's kernels of order 3/2 and 1/2.
"""

from dataclasses import dataclass

import numpy as np

from predlearn_cli.base.archive import stored
from predlearn_cli.core.arrays import PIECE_CELLS, Floats, Ints, row_blocks, squared_norms
from predlearn_cli.learners.adam import Adam

SOFTENING = 1e-4
"""Added to r². It hides the rounding of distances between equal rows, where the rough kernel has a corner."""

LEAST_NOISE = 1e-6  # of the target's variance; it keeps every matrix positive definite

STEPS = 40
RATE = 0.2  # in logarithms; it falls to 0 over the second half of the steps
STEP_ROWS = 200
"""A step costs their cube. Half are neighbours, which show fine detail and the noise; the rest show the trends."""

# The sds of normal priors on the logarithms.
SPREADS = (1, 2, 1, 2, 1)  # of the smooth, rough, linear and noise sds, and of the common width
WIDTH_SPREAD = 0.75  # of a feature's width about the common one: few rows cannot afford a free width each


@stored("matern")
@dataclass(frozen=True)
class Matern:
    inverse_widths: Floats  # (m,)
    smooth: float  # variances
    rough: float

    def between(self, rows: Floats, others: Floats) -> Floats:
        """(rows, others)"""
        left, right = _distance_factors(rows * self.inverse_widths, others * self.inverse_widths)
        kernel = np.empty((len(rows), len(others)))
        for part in row_blocks(len(rows), len(others), PIECE_CELLS):
            distances = _distances(left[part], right)
            np.exp(-distances, out=kernel[part])
            distances *= self.smooth
            distances += self.smooth + self.rough
            kernel[part] *= distances
        return kernel

    def slopes(self, rows: Floats, centres: Floats, weights: Floats) -> Floats:
        """(rows, m): the gradient of between(rows, centres) @ weights."""
        distances = _distances(*_distance_factors(rows * self.inverse_widths, centres * self.inverse_widths))
        pulls = np.exp(-distances) * (self.smooth + self.rough / distances) * weights
        slopes: Floats = (pulls @ centres - pulls.sum(axis=1)[:, None] * rows) * self.inverse_widths**2
        return slopes


@dataclass(frozen=True)
class Covariance:
    matern: Matern
    linear: float  # variances
    noise: float

    def linear_basis(self, straight: Floats) -> Floats:
        """Columns whose inner products are the linear and constant terms."""
        return np.column_stack([straight * np.sqrt(self.linear), np.ones(len(straight))])


@dataclass(frozen=True)
class Observations:
    unskewed: Floats  # (n, m): the Matérn kernel's inputs
    straight: Floats  # (n, m): the linear part's
    targets: Floats  # (n, outputs), centred and of mean variance 1. They share one covariance.
    weights: Floats  # (n,)

    def __len__(self) -> int:
        return len(self.targets)

    def take(self, rows: Ints | slice) -> "Observations":
        return Observations(self.unskewed[rows], self.straight[rows], self.targets[rows], self.weights[rows])


def likeliest_covariance(seen: Observations, feature: Ints, stream: np.random.Generator) -> Covariance:
    """Climbs the marginal likelihood, on a few of the rows at each step. Inputs of one `feature` share a width."""
    features = int(feature.max()) + 1
    usual = np.concatenate([np.log([1, 0.05, 0.2 / features, 0.2, 0.49 / features]) / 2, np.zeros(features)])
    spreads = np.concatenate([SPREADS, np.full(features, WIDTH_SPREAD)])
    logs = usual.copy()
    adam = Adam(logs, momentum=0.7, memory=0.9, least_gradient=1e-3)
    # Indicators of classes sum to 1, and are not independent evidence besides.
    evidence = max(len(seen) / STEP_ROWS, 1) / np.sqrt(max(seen.targets.shape[1] - 1, 1))
    for step in range(STEPS):
        covariance = _covariance(logs, feature)
        by_sd, by_input = likelihood_gradient(covariance, seen.take(_step_rows(seen, covariance.matern, stream)))
        gradient = evidence * np.concatenate([by_sd, [by_input.sum()], np.bincount(feature, by_input)])
        gradient -= (logs - usual) / spreads**2
        logs += adam.step(gradient, RATE * min(1, 2 * (1 - step / STEPS)))
    return _covariance(logs, feature)


def _covariance(logs: Floats, feature: Ints) -> Covariance:
    """From the logarithms of four sds, of the common inverse width, and of each feature's multiple of it."""
    smooth, rough, linear, noise = np.exp(2 * logs[:4]).tolist()
    return Covariance(Matern(np.exp(logs[4] + logs[5:])[feature], smooth, rough), linear, noise + LEAST_NOISE)


def _step_rows(seen: Observations, matern: Matern, stream: np.random.Generator) -> Ints:
    if len(seen) <= STEP_ROWS:
        return np.arange(len(seen))
    pool = stream.permutation(len(seen))[: 25 * STEP_ROWS]  # searching more would outweigh the step itself
    drawn, others = np.split(pool, [STEP_ROWS // 2])
    gaps = seen.unskewed[others]
    gaps -= seen.unskewed[drawn[0]]
    distances = np.square(gaps, out=gaps) @ matern.inverse_widths**2
    nearest = np.argsort(distances.astype(np.float32), kind="stable")  # so that rounding does not settle ties
    return np.concatenate([drawn, others[nearest[: STEP_ROWS // 2]]])


def likelihood_gradient(covariance: Covariance, seen: Observations) -> tuple[Floats, Floats]:
    """Of the log marginal likelihood: by the four log sds, and by each input's log inverse width.

    With K the covariance matrix and α = K⁻¹y, a change dK adds ½ Σ (ααᵀ − K⁻¹) ∘ dK.
    """
    matern = covariance.matern
    scaled = seen.unskewed * matern.inverse_widths
    distances = _distances(*_distance_factors(scaled, scaled))
    decay = np.exp(-distances)
    products = seen.straight @ seen.straight.T
    matrix = (matern.smooth + matern.rough + matern.smooth * distances) * decay + covariance.linear * products + 1
    matrix[np.diag_indices(len(seen))] += covariance.noise / seen.weights

    root = inverse_root(matrix)
    inverse = root.T @ root
    alpha = inverse @ seen.targets
    excess = np.dot(alpha, alpha.T) - alpha.shape[1] * inverse
    by_linear = covariance.linear * np.vdot(excess, products)
    by_noise = (covariance.noise - LEAST_NOISE) * (excess.diagonal() / seen.weights).sum()
    excess *= decay
    total = excess.sum()
    by_sd = [matern.smooth * (total + np.vdot(excess, distances)), matern.rough * total, by_linear, by_noise]
    excess *= matern.smooth + matern.rough / distances
    by_input = ((excess @ scaled) * scaled).sum(axis=0) - excess.sum(axis=1) @ scaled**2
    return np.array(by_sd), by_input


def cholesky(matrix: Floats) -> Floats:
    """The lower factor. It overwrites the symmetric matrix, of which only the upper triangle is read."""
    from scipy.linalg.lapack import dpotrf

    factor, failure = dpotrf(matrix.T, lower=True, overwrite_a=True)
    if failure:
        raise np.linalg.LinAlgError("The covariance is not positive definite.")
    return np.asarray(factor)


def inverse_root(matrix: Floats) -> Floats:
    """The triangular R with RᵀR = matrix⁻¹, which overwrites the matrix."""
    from scipy.linalg.lapack import dtrtri

    root: Floats = dtrtri(cholesky(matrix), lower=True, overwrite_c=True)[0]
    return root


def _distance_factors(rows: Floats, others: Floats) -> tuple[Floats, Floats]:
    """Two matrices whose product is ‖a‖² − 2a·b + ‖b‖², softened."""
    left = np.column_stack([rows, squared_norms(rows) + SOFTENING, np.ones(len(rows))])
    right = np.vstack([-2 * others.T, np.ones(len(others)), squared_norms(others)])
    return left, right


def _distances(left: Floats, right: Floats) -> Floats:
    squares: Floats = left @ right
    np.clip(squares, SOFTENING, 100**2, out=squares)  # further off, products turn subnormal and many times slower
    return np.sqrt(squares, out=squares)
