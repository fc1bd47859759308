"""Python values that a config file never holds."""

import numpy as np
import pytest
from sklearn.linear_model import Ridge

import predlearn


@pytest.mark.parametrize(
    ("function", "keywords", "named"),
    [
        (predlearn.cv, {"trials": 3}, "Use `select`"),
        (predlearn.cv, {"max_error": "1"}, "Give a number"),
        (predlearn.nested_cv, {"against": {"format": 1}}, "file's name"),
    ],
)
def test_a_value_of_the_wrong_kind_is_a_mistake_like_any_other(function, keywords, named):
    with pytest.raises(predlearn.Error, match=named):
        function("sin2-knn", **keywords)


def test_objects_of_one_class_are_numbered():
    result = predlearn.cv("sin2", candidates=[Ridge(1), "linear", Ridge(100)], jobs=np.int64(1))
    assert [each.name for each in result.candidates] == ["Ridge 1", "linear", "Ridge 2"]


def test_a_strict_plot_raises_its_warning():
    assert predlearn.plot("sin2-knn", kind="fit", at=np.int64(3), strict=True).axes
    with pytest.raises(predlearn.Error, match="highest on the grid"):
        predlearn.plot("sin2-polynomial", grid={"degree": [1, 4]}, strict=True)
