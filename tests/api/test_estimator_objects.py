"""Estimators and Pipelines that are passed in Python."""

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier, LGBMRegressor
from pandas.testing import assert_frame_equal
from sklearn.compose import make_column_transformer
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import MinMaxScaler, OneHotEncoder, StandardScaler

from predlearn_cli.api.estimators import as_learner
from predlearn_cli.api.originals import frame_of, originals_of
from predlearn_cli.core.dataset import UNSEEN, Feature
from predlearn_cli.core.errors import UserError
from predlearn_cli.core.learner import Training
from predlearn_cli.core.preprocessing import unchanged
from predlearn_cli.data.cells import Reading
from predlearn_cli.data.columns.labels import labels_of
from predlearn_cli.data.formats.frame import read_frame


def read(frame):
    """The raw rows and features that the data layer makes of a frame."""
    cells, features = [], []
    for column in read_frame(frame, Reading()).columns:
        labels = labels_of(column) if column.kind == "category" else None
        cells.append(labels.codes if labels else column.days if column.kind == "date" else column.numbers)
        features.append(Feature(column.name, labels.levels if labels else None))
    return np.column_stack(cells).astype(float), tuple(features)


def training_of(frame, target):
    x, features = read(frame.drop(columns=target))
    labels = labels_of(read_frame(frame[[target]], Reading()).columns[0])
    return Training(x, labels.codes.astype(int), unchanged(features), "classification", labels.levels, seed=7)


@pytest.fixture
def frame():
    random = np.random.default_rng(0)
    age = random.integers(20, 70, 60)
    ill = np.where(age + random.normal(0, 10, 60) > 50, "yes", "no")
    return pd.DataFrame({"age": age, "ward": random.choice(["b", "a", "c"], 60), "ill": ill})


def test_a_pipeline_s_columns_are_the_user_s_own():
    moments = pd.to_datetime(["2020-01-01 10:30:01", None, "1960-05-06 00:00:00", "2024-02-29 23:59:59"])
    frame = pd.DataFrame(
        {
            "count": [1, 2, 3, 4],
            " two  words": [0.1, np.nan, 2.5, 3],
            7: np.array([0.1, 2, 3, 4], dtype=np.float32),
            "nullable": pd.array([1, None, 3, 4], dtype="Int64"),
            "truth": [True, False, True, True],
            "maybe": pd.array([True, None, False, True], dtype="boolean"),
            "objects": [True, np.nan, False, True],
            "text": ["NA", " b", None, "NA"],
            "digits": ["1", "01", "1", "01"],
            "grade": pd.Categorical(["low", "high", None, "low"], ["low", "unused", "high"], ordered=True),
            "ward": pd.Categorical([10, 2, 2, 10]),
            "band": pd.cut([1, 5, 6, 2], [0, 3, 9]),
            "when": moments,
            "local": moments.tz_localize("Asia/Tokyo"),
            "month": moments.to_period("M"),
            "wait": pd.to_timedelta(["1h", "2 days", None, "3s"]),
        }
    )
    assert_frame_equal(frame_of(*read(frame), originals_of(frame)), frame)


def test_a_file_s_columns_come_from_their_levels():
    features = (Feature("x"), Feature("kind", ("a", "b")))
    rebuilt = frame_of(np.array([[0.5, 1], [np.nan, np.nan], [2, UNSEEN]]), features, {})
    assert_frame_equal(rebuilt, pd.DataFrame({"x": [0.5, np.nan, 2], "kind": ["b", None, "(unseen)"]}))


@pytest.mark.parametrize("labels", [("no", "yes"), (10, 2), (False, True), (0.0, 1.0)])
def test_parameters_may_name_the_user_s_labels(frame, labels):
    frame["ill"] = frame.ill.map(dict(zip(["no", "yes"], labels, strict=True)))
    columns = make_column_transformer((OneHotEncoder(), ["ward"]), (StandardScaler(), ["age"]))
    pipeline = make_pipeline(columns, LogisticRegression(class_weight={labels[1]: 3}))
    training = training_of(frame, "ill")
    ours = as_learner(pipeline, frame).fit_path(training, [None]).predict(training.z).values
    assert not hasattr(pipeline[-1], "coef_") and pipeline[-1].random_state is None
    theirs = pipeline.fit(frame, frame.ill).predict_proba(frame)[:, list(pipeline.classes_).index(labels[1])]
    code = training.y[frame.ill == labels[1]][0]
    assert ours[code, :, 0] == pytest.approx(theirs)


def test_digits_that_are_text_stay_text(frame):
    frame["ill"] = frame.ill.map({"no": "0", "yes": "1"})
    path = as_learner(DummyClassifier(), frame).fit_path(training_of(frame, "ill"), [None])
    assert path.model.classes_.tolist() == ["0", "1"]


def test_a_class_that_a_fold_lacks_has_no_probability():
    training = Training(
        np.zeros((4, 1)), np.array([0, 2, 2, 2]), unchanged((Feature("x"),)), "classification", tuple("cba"), 0
    )
    path = as_learner(DummyClassifier(), None).fit_path(training, [None])
    assert path.predict(training.z).values[:, 0, 0].tolist() == [0.25, 0, 0.75]


def test_the_grid_may_hold_objects_which_stay_unfitted(frame):
    learner = as_learner(Pipeline([("scale", StandardScaler()), ("model", Ridge())]), frame)
    scaler, classifier = MinMaxScaler(), LogisticRegression()
    point, _ = learner.at({"model__C": 0.5, "scale": scaler, "model": classifier})
    model = point.fit_path(training_of(frame.drop(columns="ward"), "ill"), [None]).model
    assert isinstance(model[0], MinMaxScaler) and model[1].C == 0.5 and model[1].random_state == 7
    assert not hasattr(scaler, "scale_") and classifier.C == 1
    assert point != learner.at({"scale": MinMaxScaler()})[0] and len({point, learner}) == 2
    with pytest.raises(UserError, match="model__alpha"):
        learner.at({"model__alfa": 1})[0].build(0)
    with pytest.raises(UserError, match="'alpha'"):
        learner.at({"model__alpha": -1})[0].check(None, [None], 1)


def test_a_seed_that_is_set_stays():
    seeds = [as_learner(RandomForestRegressor(random_state=seed), None).build(7).random_state for seed in (None, 0)]
    assert seeds == [7, 0]


class Shrunk:
    def __init__(self, weight=1.0):
        self.weight = weight

    def fit(self, x, y):
        self.mean_ = self.weight * np.mean(y)

    def predict(self, x):
        return [self.mean_] * len(x)


def test_an_object_with_only_fit_and_predict():
    mine = Shrunk()
    learner = as_learner(mine, None)
    assert (learner.name, learner.settings()) == ("Shrunk", {"estimator": "Shrunk(weight=1.0)"})
    assert learner.supported_tasks == ("regression", "classification")
    training = Training(np.zeros((2, 1)), np.array([2.0, 6]), unchanged((Feature("x"),)), "regression", (), 0)
    path = learner.at({"weight": 0.5})[0].fit_path(training, [None])
    assert path.predict(training.z).values.tolist() == [[2], [2]] and vars(mine) == {"weight": 1.0}


def test_lightgbm(capfd):
    learner = as_learner(LGBMClassifier(n_estimators=3, min_child_samples=3), None)
    assert learner.supported_tasks == ("classification",) and "lightgbm" in learner.libraries
    assert [learner.grid_option(key).whole_range for key in ("num_leaves", "reg_alpha")] == [True, False]
    assert as_learner(LGBMRegressor(), None).at({"max_bin": 15})[0].build(0).get_params()["max_bin"] == 15
    training = training_of(pd.DataFrame({"x": [0] * 20 + [1] * 20, "y": ["a"] * 20 + ["b"] * 20}), "y")
    chances = learner.fit_path(training, [None]).predict(training.z).values[1, :, 0]
    assert ((chances > 0.5) == training.y).all() and capfd.readouterr() == ("", "")


@pytest.mark.parametrize(("mistake", "named"), [(Ridge, r"Ridge\(\)"), (StandardScaler(), "`predict`")])
def test_what_is_no_estimator(mistake, named):
    with pytest.raises(UserError, match=named):
        as_learner(mistake, None)
