"""Folds from moments, on a table with categories that is large enough for them."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import predlearn
from predlearn_cli.core.candidate import Candidate
from predlearn_cli.core.resampling import fold_moments

ROWS = 10_000
NEW = pd.DataFrame({"x": [0.5, 0.5], "shop": ["a", "never seen"], "colour": ["red", None], "year": 2020.0})


@pytest.fixture(scope="module")
def frame():
    """One shop has a single row, so that one fold never trains on it."""
    stream = np.random.default_rng(0)
    shop = stream.choice(list("abcde"), ROWS, p=[0.5, 0.3, 0.1, 0.09, 0.01])
    shop[7] = "z"
    colour = stream.choice(["red", "green", None], ROWS)
    x, year = stream.normal(size=ROWS), stream.normal(2020, 3, ROWS)
    y = x + 3 * (shop == "b") + (colour == "red") + 20 * (shop == "z") + year / 9 + stream.normal(size=ROWS)
    columns = {"x": x, "shop": shop, "colour": colour, "year": year}
    return pd.DataFrame(columns | {"y": y, "w": stream.uniform(0.5, 2, ROWS)})


@pytest.mark.parametrize(
    "keys", [{"ignore": ["w"]}, {"weights": "w"}, {"ignore": ["w"], "preprocess": {"scale": "none"}}]
)
@pytest.mark.parametrize(("learner", "penalties"), [("ridge", [0, 0.1, 100]), ("lasso", [0, 0.001, 0.1])])
def test_they_equal_refits_and_need_none(frame, learner, penalties, keys, monkeypatch):
    def curve():
        (candidate,) = predlearn.cv(frame, target="y", learner=learner, grid={"lambda": penalties}, **keys).candidates
        return np.array([[point.cv_error, point.train_error, point.dof] for point in candidate.curve])

    def unseen():
        model = predlearn.fit(frame, target="y", learner=learner, grid={"lambda": 0}, intervals=False, **keys).model
        return model.predict(NEW)["predicted"].to_numpy()

    predictions = unseen()
    with monkeypatch.context() as patched:
        patched.delattr(Candidate, "fit")
        quick = curve()
    monkeypatch.setattr(fold_moments, "LEAST_ROWS_WITH_LEVELS", np.inf)
    assert quick == approx(curve(), rel=1e-9)
    assert predictions == approx(unseen(), rel=1e-9)
