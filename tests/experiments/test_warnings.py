import numpy as np
import pytest

STREAM = np.random.default_rng(0)
NOISE = STREAM.normal(size=400)


@pytest.mark.parametrize(
    ("grid", "direction"), [("[2, 3, 4]", "upward"), ("[12, 40]", "downward"), ("[2, 8, 40]", None), ("7", None)]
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


@pytest.mark.parametrize(("trees", "warns"), [([1, 8], True), ([2, 100, 150], False)])
def test_more_trees_are_asked_for_only_while_they_help(cli, trees, warns):
    config = {"dataset": {"name": "sparse", "n": 300}, "learner": "forest", "grid": {"trees": trees}}
    record = cli.record("cv", config)
    assert record["candidates"][0]["chosen"] == {"trees": trees[-1]}
    assert ("grid-edge" in [warning["code"] for warning in record["warnings"]]) == warns


def test_a_constant_target_fails_a_strict_fit_that_runs_no_folds(cli):
    config = {"dataset": {"path": cli.table(x=NOISE[:30], y=[5] * 30), "target": "y"}, "learner": "linear"}
    assert cli("fit", config, "--strict").status == 3


def test_a_regression_takes_a_zero_padded_target_for_numbers(cli):
    months = np.arange(48) % 12 + 1
    path = cli.table(x=months / 2, y=[f"{month:02}" for month in months])
    record = cli.record("fit", {"dataset": {"path": path, "target": "y"}, "learner": "linear"})
    assert record["model"]["coefficients"]["x"] == pytest.approx(2)


@pytest.mark.parametrize(("code", "centre", "sd"), [(-999, 0, 150), (-200, 0, 40), (9999, 3000, 800)])
def test_a_heap_on_a_code_stops_a_run_even_near_the_other_values(cli, code, centre, sd):
    x = (centre + sd * np.random.default_rng(0).normal(size=400)).round(1)
    path = cli.table(x=np.where(np.arange(400) % 10, x, code), y=2 * x + np.arange(400) % 7)
    assert str(code) in cli.refused("fit", {"dataset": {"path": path, "target": "y"}, "learner": "linear"})


def test_a_threshold_may_cost_errors_without_a_warning(cli):
    assert "no-better-than-baseline" not in cli.warnings("nested-cv", "haberman-threshold", "--set", "loss=zero-one")


@pytest.mark.parametrize(("leaves", "warns"), [([1], True), ([2], True), ([1, 2, 4, 8, 16], False)])
def test_a_learned_threshold_that_the_final_model_misses(cli, leaves, warns):
    config = {"dataset": "haberman", "learner": "tree", "loss": "brier", "threshold": {"sensitivity": 0.8}}
    config["grid"] = {"leaves": leaves}
    assert ("missed-threshold" in cli.warnings("fit", config)) == warns


@pytest.mark.parametrize(("values", "warns"), [([2, 200], False), ([3, 200], True)])
def test_an_estimators_own_least_value_is_no_edge(cli, values, warns):
    learner = {"name": "sklearn", "estimator": "DecisionTreeRegressor"}
    config = {"dataset": {"name": "sin2", "n": 100}, "learner": learner, "grid": {"min_samples_split": values}}
    assert ("grid-edge" in cli.warnings("cv", config)) == warns


@pytest.mark.parametrize("command", ["select", "nested-cv"])
@pytest.mark.parametrize(("slope", "warns"), [(0.7, False), (0, True)])
def test_a_blend_is_set_against_the_baseline_as_a_whole(cli, command, slope, warns):
    x = NOISE[:60]
    config = {
        "dataset": {"path": cli.table(x=x, y=slope * x + NOISE[60:120]), "target": "y"},
        "candidates": [{"learner": "linear"}, {"learner": "knn", "grid": {"k": 1}}],
        "combine": "blend",
    }
    found = [each for each in cli.record(command, config)["warnings"] if each["code"] == "no-better-than-baseline"]
    assert len(found) == warns and not any("knn" in each["message"] for each in found)
