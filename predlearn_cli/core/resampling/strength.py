"""Prediction strength (Tibshirani and Walther, 2005): do training centres keep held-out clusters together?"""

from dataclasses import replace

import numpy as np

from predlearn_cli.core.arrays import Floats, Ints, cross_table
from predlearn_cli.core.candidate import Candidate, GridFit
from predlearn_cli.core.dataset import Dataset
from predlearn_cli.core.learner import Training
from predlearn_cli.core.notices import SKIPPED

STRONG = 0.8


def prediction_strength(candidate: Candidate, fit: GridFit, test: Dataset, seed: int) -> Floats:
    """(G,): NaN where the held-out rows are too few to be clustered alone."""
    z = fit.encoding.apply(test.x)
    held_out = Training(z, test.y, fit.encoding, test.task, (), seed)
    by_training = _clusters(fit, z)
    strands, _ = candidate.feasible(len(z), fit.encoding)
    paths = [(strand.indices, strand.learner.fit_path(held_out, strand.values)) for strand in strands]
    strength = np.full(fit.size, np.nan)
    for index, own in _clusters(replace(fit, paths=paths), z).items():
        if index in by_training:
            strength[index] = _least_share_of_pairs(own, by_training[index])
    return strength


def _clusters(fit: GridFit, z: Floats) -> dict[int, Ints]:
    found: dict[int, Ints] = {}
    for indices, path in fit.paths:
        skipped = {notice.index for notice in path.notices if notice.code == SKIPPED}
        if (clusters := path.predict(z).clusters) is not None:
            found |= {index: clusters[:, i] for i, index in enumerate(indices) if i not in skipped}
    return found


def _least_share_of_pairs(own: Ints, predicted: Ints) -> float:
    """A cluster of one row has no pairs and is passed over.

    Where several such make up half of the clusters, the share is 0: the few pairs left are the fold's closest rows,
    which any centres keep together, so too many clusters would look strongest.
    """
    together = cross_table(own, predicted)
    sizes = together.sum(axis=1)
    if np.count_nonzero(sizes == 1) >= max(2, len(sizes) / 2) and sizes.max() > 1:
        return 0.0
    shares = (together * (together - 1)).sum(axis=1)[sizes > 1] / (sizes * (sizes - 1))[sizes > 1]
    return float(shares.min()) if len(shares) else np.nan
