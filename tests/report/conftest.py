import numpy as np
import pytest

NAMES = ["mass [/kg]", "cost_$_per_$", "<b>x</b>|&", "=cmd", r"\input{a}%"]


@pytest.fixture
def odd_names(cli):
    stream = np.random.default_rng(0)
    path = cli.table(**{name: stream.normal(size=20) for name in NAMES}, y=["_a", "$b$"] * 10)
    return {"dataset": {"path": path, "target": "y"}, "learner": "logistic", "grid": {"lambda": 1}}
