"""What a procedure learns besides weights: default grids, screens and blends."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from sklearn.feature_selection import SelectKBest, f_classif, f_regression
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.pipeline import make_pipeline

import predlearn
from predlearn_cli.core.blending import blend_weights


@pytest.fixture(scope="module")
def frame():
    stream = np.random.default_rng(0)
    frame = pd.DataFrame(stream.normal(size=(120, 12)) * np.arange(1, 13)).add_prefix("x")
    return frame.assign(y=frame.x0 + np.sign(frame.x1) + stream.normal(size=120))


@pytest.mark.parametrize(
    "keywords",
    [
        {"learner": "lasso"},
        {"learner": "lasso", "grid": {"mix": [0.5, 1]}},
        {"learner": "knn", "preprocess": {"screen": 3}},
        {"candidates": ["ridge", "knn"]},
        {"candidates": ["ridge", "knn", "subset"], "combine": "blend"},
    ],
    ids=str,
)
def test_an_outer_fold_is_fit_on_its_training_rows_alone(frame, keywords):
    nested = predlearn.nested_cv(frame, target="y", outer={"folds": 2}, **keywords)
    held_out = nested.predictions().fold[: len(frame)] == 2
    alone = predlearn.fit(frame[~held_out], test=frame[held_out], target="y", **keywords)
    fold = nested.delivered.folds[1]
    assert fold.chosen == alone.params
    assert (fold.inner_error, fold.test_error) == approx((alone.cv_error, alone.test_error), rel=1e-12)


def test_a_long_default_grid_is_thinned_and_warns_of_no_flat_edge(frame):
    result = predlearn.cv(frame, target="y", learner="lasso")
    assert len(result.table()) > 60 > len(str(result).splitlines()) and "← chosen" in str(result)
    nearly_exact = predlearn.cv(frame.assign(y=frame.x0 + frame.x1 + frame.y / 30), target="y", learner="kernel-ridge")
    assert nearly_exact.winner.chosen["width"] == nearly_exact.winner.curve[-1].params["width"]
    assert not nearly_exact.warnings


@pytest.mark.parametrize("cv", [{"column": "part"}, {"folds": "loo"}])
def test_a_screen_is_learned_in_each_fold(frame, cv):
    part = np.arange(120) % 4 if "column" in cv else np.arange(120)
    table = frame.assign(part=part) if "column" in cv else frame
    ours = predlearn.cv(table, target="y", learner="linear", preprocess={"screen": 4}, cv=cv).predictions()
    pipeline = make_pipeline(SelectKBest(f_regression, k=4), LinearRegression())
    theirs = cross_val_predict(pipeline, frame.drop(columns="y").to_numpy(), frame.y, cv=PredefinedSplit(part))
    assert list(ours.predicted) == approx(theirs)


@pytest.mark.parametrize("learner", ["knn", "naive-bayes"])
def test_a_screen_ranks_numbers_as_the_f_test_does_and_is_saved(frame, learner, tmp_path):
    classes = frame.assign(y=pd.qcut(frame.y, 3, labels=list("abc")))
    x = classes.drop(columns="y")
    fitted = predlearn.fit(classes, target="y", learner=learner, preprocess={"screen": 5}, save=tmp_path / "m.npz")
    assert fitted.parameters["selected"] == list(SelectKBest(f_classif, k=5).fit(x, classes.y).get_feature_names_out())
    answers = predlearn.load(tmp_path / "m.npz").predict(x)
    assert (answers.predicted != classes.y).mean() == approx(fitted.train_error)


def test_a_screen_is_not_fooled_by_many_levels_and_takes_a_category_whole(frame):
    idle = pd.Categorical(np.arange(120) % 40)
    telling = np.where(frame.y > 0, "up", None)
    table = frame[["x1", "y"]].assign(idle=idle, telling=telling, flat=1.0)
    result = predlearn.nested_cv(table, target="y", learner="ridge", preprocess={"screen": 2})
    assert result.delivered.selected == {"x1": 1, "telling": 1}


def test_screening_noise_finds_nothing():
    assert 0.35 < predlearn.nested_cv("noise-screen").delivered.test_error < 0.65
    assert predlearn.fit("noise-screen").train_error < 0.1


@given(st.integers(0, 10**6), st.integers(1, 8), st.integers(1, 30))
def test_blend_weights_are_optimal(seed, candidates, rows):
    stream = np.random.default_rng(seed)
    residuals = stream.normal(size=(candidates, rows)) + stream.normal(size=rows)
    residuals[-1] = residuals[0]
    with np.errstate(all="ignore"):
        weights = blend_weights(residuals)
    slopes = residuals @ (weights @ residuals)
    assert weights.min() >= 0 and weights.sum() == approx(1) and slopes.min() >= weights @ slopes - 1e-7


@given(st.integers(0, 10**6), st.lists(st.integers(-16, 12), min_size=2, max_size=6))
def test_a_blend_is_no_worse_than_its_best_candidate_however_far_apart_they_are(seed, decades):
    residuals = np.random.default_rng(seed).normal(size=(len(decades), 40)) * 10.0 ** np.array(decades)[:, None]
    with np.errstate(all="ignore"):
        weights = blend_weights(residuals)
    errors = (residuals**2).sum(axis=1)
    assert ((weights @ residuals) ** 2).sum() <= errors.min() * (1 + 1e-9)
    assert weights.sum() == approx(1) and not weights[errors > 1e13 * errors.min()].any()


def test_a_blend_rests_on_a_candidate_that_is_exact():
    table = pd.DataFrame(np.random.default_rng(1).normal(size=(80, 2)), columns=["a", "b"]).eval("y = a - b")
    result = predlearn.nested_cv(table, target="y", candidates=["ridge", "knn", "tree"], combine="blend")
    assert result.delivered.test_error < 1e-20
    assert "RMSE is about that of ridge, the best simple model." in " ".join(repr(result).split())


def test_ridge_s_default_grid_does_not_fit_the_rounding_of_a_derived_column():
    a, b, noise = np.random.default_rng(0).normal(size=(3, 60)).astype(np.float32)
    table = pd.DataFrame({"a": a, "b": b, "change": a - b, "y": a + noise}).astype(float)

    def least_penalty(rows):
        return predlearn.cv(rows, target="y", learner="ridge").table()["lambda"].min()

    assert least_penalty(table) > 0
    assert least_penalty(table.drop(columns="change")) == least_penalty(table.eval("change = a - b")) == 0


@pytest.mark.parametrize("classes", [False, True])
def test_a_blend_is_the_weighted_mean_of_its_members_and_is_saved(frame, classes, tmp_path):
    table = frame.assign(y=frame.y > 0) if classes else frame
    column, candidates = ("p(True)", ["logistic", "tree"]) if classes else ("predicted", ["ridge", "tree"])
    blend = predlearn.fit(table, target="y", candidates=candidates, combine="blend", save=tmp_path / "m.npz")
    weights = blend.parameters["weights"]
    alone = {name: predlearn.fit(table, target="y", learner=name).model.predict(table)[column] for name in candidates}
    assert blend.learner == "blend" and min(weights.values()) > 0.05
    expected = sum(weight * alone[name] for name, weight in weights.items())
    assert list(predlearn.load(tmp_path / "m.npz").predict(table)[column]) == approx(list(expected))


def test_a_blend_needs_a_target():
    with pytest.raises(predlearn.Error, match="needs a target"):
        predlearn.cv("blobs", candidates=["kde", "mle"], combine="blend")
