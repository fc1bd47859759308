import numpy as np
import pytest

STREAM = np.random.default_rng(0)
NOISE, OTHER, AMOUNT = STREAM.normal(size=(3, 400))
CLASS = np.where(AMOUNT > 0.3, "up", "down")


def warnings(cli, dataset=None, **columns):
    config = {
        "dataset": {"path": cli.table(**columns), "target": "y", **(dataset or {})},
        "learner": "knn",
        "grid": {"k": 5},
    }
    return cli.warnings("cv", config)


@pytest.mark.parametrize(
    ("copy", "y"),
    [
        (AMOUNT, CLASS),
        ((CLASS == "up") + 2 * (NOISE > 0), CLASS),
        (np.where(CLASS == "up", "p", "q"), CLASS),
        (np.where(CLASS == "up", NOISE.astype(str), ""), CLASS),
        (np.append(99, 3 - 2 * AMOUNT[1:]), AMOUNT),
        (np.exp(AMOUNT), AMOUNT),
        (AMOUNT.round(2), AMOUNT),
        (AMOUNT, np.where(np.abs(AMOUNT) > 0.7, "out", "in")),
        (np.arange(400) % 24, np.array(["a", "b"] * 200)),
        (np.arange(400) % 12, NOISE[np.arange(400) % 12]),
    ],
)
def test_a_copy_of_the_target_is_named(cli, copy, y):
    assert "'copy'" in warnings(cli, a=NOISE, copy=copy, y=y)["target-copy"]


@pytest.mark.parametrize(
    "y", [AMOUNT + 0.2 * NOISE, np.where(AMOUNT + 0.2 * NOISE > 0, "a", "b"), ["rare", *["usual"] * 399]]
)
def test_a_good_feature_or_a_lopsided_target_is_no_copy(cli, y):
    assert not {"target-copy", "possible-groups"} & set(warnings(cli, a=AMOUNT, b=OTHER.round(), y=y))


@pytest.mark.parametrize("y", [CLASS[:100].repeat(4), AMOUNT[:100].repeat(4) + 0.01 * NOISE])
def test_clumps_are_noticed_with_or_without_a_column(cli, y):
    visits = {"a": NOISE[:100].repeat(4) + 0.005 * OTHER, "b": OTHER[:100].repeat(4) + 0.005 * AMOUNT, "y": y}
    who = [f"P{i // 4}" for i in range(400)]
    assert "near twins" in warnings(cli, **visits)["possible-groups"]
    assert "'who'" in warnings(cli, {"ignore": "who"}, who=who, **visits)["possible-groups"]
    assert "possible-groups" not in warnings(cli, {"group": "who"}, who=who, **visits)


@pytest.mark.parametrize(
    ("grid", "direction"), [("[3, 4, 5]", "upward"), ("[12, 40]", "downward"), ("[2, 8, 40]", None), ("7", None)]
)
def test_the_edge_of_the_grid(cli, grid, direction):
    found = cli.warnings("cv", "sin2-polynomial", "--set", "dataset.n=300", "--set", f"grid.degree={grid}")
    assert direction in found["grid-edge"] if direction else "grid-edge" not in found


def test_an_edge_that_ties_is_still_an_edge(cli):
    assert "upward" in cli.warnings("cv", "haberman-published", "--set", "grid.k=[1, 45, 47]")["grid-edge"]


@pytest.mark.parametrize("level", [5, 0.1, 1234.56])
def test_nothing_beats_the_baseline_of_a_constant(cli, level):
    config = {"dataset": {"path": cli.table(x=NOISE[:30], y=[level] * 30), "target": "y"}, "learner": "linear"}
    assert "no-better-than-baseline" in cli.warnings("cv", config)
    assert cli.record("cv", config)["candidates"][0]["metrics"]["r2"] is None


def test_a_negative_baseline_is_not_beaten_by_itself(cli):
    costs = ("--set", "loss={costs: {survived: {survived: -5}}}", "--set", "grid.k=300")
    assert "no-better-than-baseline" in cli.warnings("cv", "haberman", *costs)


def test_a_limit_in_percent_is_no_gate(cli):
    assert "0.25 for 25%" in cli.refused("cv", "haberman", "--max-error", "25")


def test_an_end_that_cannot_go_further_is_no_edge(cli):
    line = {
        "dataset": {"path": cli.table(x=range(30), y=np.arange(30) ** 2), "target": "y"},
        "learner": "ridge",
        "grid": {"degree": 2, "lambda": [0, 1]},
    }
    assert "grid-edge" not in cli.warnings("cv", line)
    noise = {
        "dataset": {"path": cli.table(x=range(6), y=[0.5, 9, 1, 8, 0, 9]), "target": "y"},
        "learner": "knn",
        "grid": {"k": [1, 5]},
        "cv": {"folds": "loo"},
    }
    assert set(cli.warnings("cv", noise)) == {"no-better-than-baseline"}


@pytest.mark.parametrize(
    ("values", "start", "overlap"), [(NOISE, 200, False), (NOISE, 150, True), (NOISE.round(), 200, False)]
)
def test_training_rows_in_the_test_file(cli, values, start, overlap):
    files = {
        "path": cli.table(x=values[:200], y=CLASS[:200]),
        "test": cli.table("t.csv", x=values[start:], y=CLASS[start:]),
    }
    found = cli.warnings("fit", {"dataset": files | {"target": "y"}, "learner": "knn", "grid": {"k": 5}})
    assert ("test-overlap" in found) == overlap
