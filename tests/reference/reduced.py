"""Twins of kernel ridge, subset selection and regression on components."""

import numpy as np
from scipy.spatial.distance import cdist


def kernel_ridge(fold, penalty, width=None, centres=500):
    width = width or np.sqrt(cdist(fold.z, fold.z, "sqeuclidean").mean()) or 1
    kernel = lambda a, b: np.exp(-cdist(a, b, "sqeuclidean") / (2 * width**2))  # noqa: E731
    y = fold.y - fold.y.mean()
    if len(y) <= centres:
        weights = np.linalg.solve(kernel(fold.z, fold.z) + penalty * np.eye(len(y)), y)
        return fold.y.mean() + kernel(fold.new, fold.z) @ weights
    shuffled = np.random.default_rng(0).permutation(fold.z)
    basis = np.array(list(dict.fromkeys(map(tuple, shuffled)))[:centres])
    sizes, directions = np.linalg.eigh(kernel(basis, basis))
    root = (directions * np.sqrt(np.maximum(sizes, 0))).T
    stacked = np.vstack([kernel(fold.z, basis), np.sqrt(penalty) * root])
    weights = np.linalg.lstsq(stacked, np.append(y, np.zeros(len(basis))))[0]
    return fold.y.mean() + kernel(fold.new, basis) @ weights
