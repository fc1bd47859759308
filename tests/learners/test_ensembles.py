"""Forests and boosted trees, beyond the contract."""

import io
import sys
from dataclasses import replace

import lightgbm
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestRegressor

from predlearn_cli.base import archive
from predlearn_cli.base.errors import UserError
from predlearn_cli.core.dataset import UNSEEN, Dataset, Feature
from predlearn_cli.learners.trees.binning import binned_training
from predlearn_cli.learners.trees.bins import even_cuts
from predlearn_cli.learners.trees.booster import require_lightgbm
from predlearn_cli.learners.trees.boosting import Boosting
from predlearn_cli.learners.trees.forest import Forest
from predlearn_cli.learners.trees.grower import new_booster, read_trees
from tests.learners.raw_tables import NAN, training

both = pytest.mark.parametrize("learner", [Boosting(), Forest()], ids=lambda each: each.name)
FEATURES = (Feature("a"), Feature("b"), Feature("c"), Feature("shop", tuple(f"s{code}" for code in range(300))))


def mixed(n, classes=0):
    """Numbers with gaps, and a category with more levels than there are bins."""
    stream = np.random.default_rng(0)
    x = np.c_[stream.normal(size=(n, 3)), stream.integers(300, size=n)]
    y = np.sin(2 * x[:, 0]) + x[:, 1] * x[:, 2] + x[:, 3] % 2 + stream.normal(size=n) / 3
    x[::11, 1] = x[::13, 3] = NAN
    return training(x, y.argsort().argsort() * classes // n if classes else y, FEATURES, classes)


@pytest.mark.parametrize("leaves", [5, 32, 33, 64, 200])
@pytest.mark.parametrize("rows", [50, 2000])  # walked, and sieved
def test_rows_reach_the_leaves_that_lightgbm_says(leaves, rows):
    table = mixed(2000)
    table.z[:, 3] %= 240  # so that it is cut into sets too
    bins, binned = binned_training(table, 250)
    settings = {"num_leaves": leaves, "min_data_in_leaf": 2}
    booster = new_booster(bins, binned, settings, table.y)
    for _ in range(35):
        booster.grow()
    grown = read_trees(booster, binned)
    ours = grown.leaf_values[np.vstack(list(grown.ensemble.leaves(binned[:rows])))].sum(axis=0)
    theirs = lightgbm.Booster(model_str=booster.model_file())
    assert_allclose(ours, theirs.predict(np.where(binned == 0, NAN, binned - 1.0)[:rows], num_threads=1), atol=1e-12)


@both
@pytest.mark.parametrize("classes", [0, 2, 5])
def test_each_size_is_exactly_a_fit_of_that_size(learner, classes, capfd):
    table = mixed(700, classes)
    together = learner.fit_path(table, [3, 8, 12]).predict(table.z).values
    assert_array_equal(learner.fit_path(table, [8]).predict(table.z[:9]).values[..., 0], together[..., :9, 1])
    assert not np.array_equal(learner.fit_path(replace(table, seed=1), [3, 8, 12]).predict(table.z).values, together)
    assert capfd.readouterr() == ("", "")


@both
@pytest.mark.parametrize(("scale", "offset"), [(2.0**-300, 0), (2.0**300, 0), (1, 2.0**40)])
def test_units_do_not_matter(learner, scale, offset):
    stream = np.random.default_rng(0)
    x = stream.integers(500, size=(256, 2)) * 1.0
    y = x[:, 0] + stream.integers(100, size=256)
    plain = learner.fit_path(training(x, y), [5]).predict(x).values
    moved = learner.fit_path(training(x * scale + offset, y * scale + offset), [5]).predict(x * scale + offset).values
    assert_allclose(moved, plain * scale + offset, rtol=1e-14)


@both
@pytest.mark.parametrize("present", [[1], [0, 3], [0, 2, 3]])
def test_a_class_has_a_probability_just_if_it_has_rows(learner, present):
    y = np.repeat(present, 30)
    chances = learner.fit_path(training(y[:, None], y, classes=4), [60]).predict(y[:, None] * 1.0).values[..., 0]
    assert_allclose(chances.sum(axis=0), 1)
    assert_array_equal(chances.argmax(axis=0), y)
    assert chances[present].min() > 1e-4
    assert not np.delete(chances, present, axis=0).any()


@both
@pytest.mark.parametrize(
    ("x", "y", "expected"),
    [([1, 2, 3, 4, 5, 6], [0.1] * 6, 0.1), ([7] * 4, [1, 2, 3, 6], 3), ([NAN] * 4, [1, 2, 3, 6], 3), ([1], [5], 5)],
)
def test_with_nothing_to_learn_it_is_the_mean(learner, x, y, expected):
    table = training(np.array(x)[:, None], np.array(y, dtype=float))
    path = learner.fit_path(table, [1, 4])
    assert (path.predict(np.array([[2.0], [NAN]])).values == expected).all()
    assert "No split" in path.describe(table)[0]


@both
@pytest.mark.parametrize("values", [(0, 1), (0, 1, 2), (0, NAN), (0, 1, NAN)])
@pytest.mark.parametrize("levels", [None, ("p", "q", "r")])
def test_every_value_of_a_small_table_can_be_told_apart(learner, values, levels):
    x, y = np.repeat(values, 12)[:, None], np.repeat(np.arange(len(values)), 12) * 1.0
    fitted = learner.fit_path(training(x, y, (Feature("x", levels),)), [150]).predict(x).values
    assert_allclose(fitted[:, 0], y, atol=0.1)


@both
@pytest.mark.parametrize("common", [0, 1])
def test_what_training_never_met_follows_most_rows(learner, common):
    x = np.append(np.full(40, common), np.full(10, 1 - common))[:, None]
    for feature, new in [(Feature("x"), [NAN]), (Feature("x", ("p", "q", "r")), [NAN, UNSEEN, 2])]:
        path = learner.fit_path(training(x, 1.0 * x[:, 0], (feature,)), [10])
        assert len(set(path.predict(np.array([common, *new], dtype=float)[:, None]).values[:, 0])) == 1


def test_a_column_of_mostly_zeros_keeps_its_detail():
    column = np.append(np.zeros(9000), np.arange(1.0, 1001))
    assert 55 < len(even_cuts(column, 64)) < 64


@pytest.mark.parametrize(
    ("learner", "peer"), [(Boosting(), HistGradientBoostingRegressor()), (Forest(), RandomForestRegressor(40))]
)
def test_defaults_are_about_as_accurate_as_scikit_learns(learner, peer):
    stream = np.random.default_rng(0)
    x = stream.random((2400, 6))
    y = 10 * np.sin(np.pi * x[:, 0] * x[:, 1]) + 20 * (x[:, 2] - 0.5) ** 2 + 10 * x[:, 3] + stream.normal(size=2400)
    table = training(x[:400], y[:400])
    (sizes,) = learner.default_grid(table).values()
    ours = learner.fit_path(table, sizes).predict(x[400:]).values[:, -1]
    theirs = peer.set_params(random_state=0).fit(x[:400], y[:400]).predict(x[400:])
    assert np.std(ours - y[400:]) < 1.03 * np.std(theirs - y[400:])


@both
def test_the_features_that_matter_come_first(learner):
    x = np.random.default_rng(0).normal(size=(200, 3))
    table = training(x, x[:, 2] + x[:, 0] / 2)
    shares = learner.fit_path(table, [20, 30]).parameters(table.encoding, ())["gain_shares"]
    assert list(shares)[:2] == ["x2", "x0"]
    assert shares == learner.fit_path(table, [20]).parameters(table.encoding, ())["gain_shares"]
    assert sum(shares.values()) == pytest.approx(1)


@both
def test_a_stored_model_needs_no_lightgbm(learner, monkeypatch):
    table = mixed(100, 3)
    path = learner.fit_path(table, [4])
    monkeypatch.setitem(sys.modules, "lightgbm", None)
    restored = archive.unpack(io.BytesIO(archive.pack(path)), lambda header: None)
    assert_array_equal(restored.predict(table.z).values, path.predict(table.z).values)
    with pytest.raises(ValueError, match="never end"):
        replace(path.ensemble, children=0 * path.ensemble.children)


@both
def test_sizes_past_the_limits_are_refused_and_never_the_default(learner):
    n = 100_000
    table = training(np.zeros((n, 20)), np.zeros(n, dtype=int), classes=500)
    data = Dataset(table.z, table.target, table.encoding.features, table.task, np.arange(n), table.classes)
    with pytest.raises(UserError, match=r"500 classes would take too much time or memory\. Keep"):
        learner.check(data, [1000], 20)
    (sizes,) = learner.default_grid(table).values()
    learner.check(data, sizes, 20)


@pytest.mark.parametrize(("platform", "command"), [("linux", "install libgomp1"), ("darwin", "brew install libomp")])
def test_without_openmp_the_message_gives_the_command(cli, monkeypatch, tmp_path, platform, command):
    cli.write("raise OSError('libgomp.so.1: cannot open shared object file')", "broken/lightgbm/libpath.py")
    cli.write("", "broken/lightgbm/__init__.py")
    require_lightgbm.cache_clear()
    monkeypatch.syspath_prepend(tmp_path / "broken")
    monkeypatch.delitem(sys.modules, "lightgbm", raising=False)
    monkeypatch.setattr("platform.system", platform.capitalize)
    assert command in " ".join(cli.refused("cv", "mixture-boosting").split())
    cli.ok("cv", "mixture-forest")


@pytest.mark.parametrize("example", ["mixture-boosting", "mixture-forest"])
def test_jobs_change_nothing(cli, example):
    one, two = (cli.record("cv", example, "--set", "dataset.n=60", "--jobs", jobs)["candidates"] for jobs in (1, 2))
    assert one == two


@pytest.mark.parametrize("learner", [Forest(min_leaf=25), Boosting(leaves=2, rate=1e-5, random_cuts=0)])
def test_each_feature_is_drawn_as_often_whatever_its_place(learner):
    """Two of three are drawn for a root, which then splits on the useful one if it can."""
    x = np.random.default_rng(0).normal(size=(100, 3))
    for useful in range(3):
        ensemble = learner.fit_path(training(x, x[:, useful]), [300]).ensemble
        roots = ensemble.feature[(np.cumsum(ensemble.splits) - ensemble.splits)[ensemble.splits > 0]]
        assert np.mean(roots == useful) == pytest.approx(2 / 3, abs=0.12)
