"""A forest's tree, on more rows and features than its twin can take."""

import os
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.tree import DecisionTreeRegressor

from predlearn_cli.learners.trees._random_tree import Limits, Rows, grow, packed
from predlearn_cli.learners.trees.ensemble import Ensemble, numbered_together


def table():
    stream = np.random.default_rng(0)
    binned = stream.integers(1, 251, size=(3000, 19), dtype=np.uint8)
    y = np.sin(binned[:, 2] / 30) + binned[:, 9] / 250 * (binned[:, 18] > 99) + stream.normal(size=3000) / 3
    return binned, y, stream.uniform(0.5, 2, size=3000)


def leaves_of(binned, y, weights, limits):
    rows = Rows(packed(binned), y.copy(), weights.copy())
    tree = grow(rows, np.zeros(binned.shape[1], dtype=bool), limits, np.random.default_rng(0))
    splits = np.array([len(tree.feature)])
    children = numbered_together(splits, tree.children)
    (leaves,) = Ensemble.of(splits, tree.feature, children, np.packbits(tree.goes_right, axis=1)).leaves(binned)
    return leaves[0]


@pytest.mark.parametrize("min_leaf", [5, 40])
def test_with_every_feature_drawn_it_is_scikit_learns_tree(min_leaf):
    binned, y, weights = table()
    leaves = leaves_of(binned, y, weights, Limits(4096, 19, min_leaf, 0.0))
    fitted = (np.bincount(leaves, weights * y) / np.bincount(leaves, weights))[leaves]
    peer = DecisionTreeRegressor(min_samples_leaf=min_leaf).fit(binned, y, weights)
    assert_allclose(fitted, peer.predict(binned))


def test_scarce_leaves_go_where_the_error_is():
    binned, y, weights = table()
    is_quiet = binned[:, 0] > 60
    leaves = leaves_of(binned, np.where(is_quiet, 50 + y / 1000, y), weights, Limits(30, 19, 1, 0.0))
    assert len(set(leaves)) == 30
    assert len(set(leaves[is_quiet])) == 1


def test_it_loads_where_compiled_code_cannot_be_kept():
    nowhere = os.environ | {"NUMBA_CACHE_LOCATOR_CLASSES": "IPythonCacheLocator"}
    script = "from predlearn_cli.learners.trees._random_tree import grow; print(grow.stats.cache_path)"
    assert subprocess.check_output([sys.executable, "-c", script], env=nowhere, text=True).strip() == "None"
