import re
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from predlearn_cli.base.errors import UserError
from predlearn_cli.commands.explore import init
from predlearn_cli.core.dataset import Dataset, Feature
from predlearn_cli.core.target import Target
from predlearn_cli.experiments.starter.candidates import shortlist
from predlearn_cli.experiments.starter.folds import fold_lines


def test_from_a_messy_export_to_predictions(cli):
    stream = np.random.default_rng(0)
    lines = ["Clinic export", "Record ID;Patient;Visit date;Dose: mg;Site;no"]
    for row in range(120):
        dose = stream.normal()
        cell = "?" if row == 5 else f"{dose:.2f}".replace(".", ",")
        site, state = "Süd" if row % 2 else "Nord", "ill" if dose + stream.normal() / 3 > 0 else "well"
        lines.append(f"{row};P{row // 3};{1 + row % 28:02}.03.2024;{cell};{site};{state}")
    cli.write("\r\n".join(lines).encode("cp1252"), "in/export #1.csv")
    Path("out").mkdir()
    cli.ok("init", "in/export #1.csv", "--target", "NO", "--out", "out/c.yaml")
    text = Path("out/c.yaml").read_text("utf-8")
    assert all(line in text for line in ("  id: Record ID", "  group: Patient", "  # time: Visit date"))
    record = cli.record("nested-cv", "out/c.yaml", "--set", "cv.folds=2", "--set", "outer.folds=2")
    assert (
        record["dataset"]["features"] == ["Visit date", "Dose: mg", "Site"] and record["overall"]["test_error"] < 0.25
    )
    cli.ok("fit", "out/c.yaml", "--save", "m.npz")
    assert cli.ok("predict", "m.npz", "in/export #1.csv").startswith("Record ID,predicted,p(ill),p(well)\n0,")
    assert "exists" in cli.refused("init", "in/export #1.csv", "--target", "no", "--out", "out/c.yaml")


@pytest.mark.parametrize("y", [[1, 2, 3] * 10, [0.5, 2, 3, 1, 7], list("ababab"), [10, 20, 40] * 10])
def test_the_config_runs_as_it_is(cli, y):
    path = cli.table(x=np.random.default_rng(0).normal(size=len(y)), y=y)
    config = cli.write(cli.ok("init", path, "--target", "y"), "c.yaml")
    assert len(cli.record("nested-cv", config)["candidates"]) >= 2


def test_reading_overrides_go_into_the_config(cli):
    path = cli.write("x;y\n" + "".join(f"{i},125;{i * i}\n" for i in range(1, 13)))
    assert "dataset.decimal" in cli.refused("init", path, "--target", "y")
    config = cli.write(cli.ok("init", path, "--target", "y", "--set", "dataset.decimal=,"), "c.yaml")
    assert cli.record("describe", config)["columns"]["x"]["min"] == 1.125


X, Y = np.random.default_rng(1).normal(size=(2, 60)).round(3)


def test_missing_value_codes_go_into_the_config(cli):
    path = cli.table(**{"dose: mg": [-999] * 4 + [*X[4:]]}, y=[*Y[:-3], -200, -200, -200])
    text = cli.ok("init", path, "--target", "y")
    assert 'missing: {"dose: mg": [-999], y: [-200]}' in text
    assert cli.record("cv", cli.write(text, "c.yaml"))["dataset"]["rows"] == 57


@pytest.mark.parametrize(
    ("name", "values", "proposed"),
    [
        ("hours-per-week", sorted(np.arange(60) % 40), False),
        ("reaction time", np.abs(X), False),
        ("birth_date", [f"19{40 + i}-01-15" for i in range(60)], False),
        ("time", np.arange(60) / 2, True),
        ("year", 2000 + np.arange(60) % 7, True),
    ],
)
def test_only_a_time_is_proposed_as_one(cli, name, values, proposed):
    assert ("# time:" in cli.ok("init", cli.table(x=X, y=Y, **{name: values}), "--target", "y")) == proposed


def test_a_column_that_leaks_is_not_made_the_group(cli):
    path = cli.table(x=X, grade_id=np.arange(60) % 10, y=[f"grade {i % 10}" for i in range(60)])
    text = cli.ok("init", path, "--target", "y")
    assert "group:" not in text and "  ignore: [grade_id]" in text


def test_a_guessed_task_and_missing_codes_are_told_on_the_terminal(cli):
    path = cli.table(x=[-999] * 4 + [*X[4:]], y=[1, 2, 3] * 20)
    told = cli("init", path, "--target", "y").err
    assert "Guessed `task: classification`" in told and "Wrote `missing: {x: [-999]}`" in told


def test_every_offer_can_be_taken_up(cli):
    outcome = np.where(np.quantile(X, 0.8) < X, "yes", "no")
    tables = {"threshold": outcome[:45], "log_columns": np.exp(2 * X[:45]), "positive": (X[:45] > 0) + 1}
    for key, y in tables.items():
        text = cli.ok("init", cli.table(year=np.arange(45), x=X[:45] + Y[:45], y=y), "--target", "y")
        assert f"# {key}:" in text and max(map(len, text.splitlines())) <= 100
        taken = re.sub(r"^( *)# ([a-z_]+: )", r"\1\2", text, flags=re.MULTILINE)
        config = cli.record("fit", cli.write(taken, "c.yaml"))["config"]
        assert (config["combine"], config["dataset"]["time"], config["outer"]["start"]) == ("blend", "year", 0.5)


def test_the_page_says_what_the_blend_gains_over_a_simple_model(cli):
    path = cli.table(x=X, y=np.sin(3 * X) + Y / 10)
    record = cli.record("nested-cv", path, "--target", "y")
    gain, ridge = record["blend_gain"], record["candidates"][0]
    assert (gain["a"], gain["b"], gain["better"]) == ("ridge", "overall", "overall")
    assert gain["difference"] == pytest.approx(ridge["test_error"] - record["overall"]["test_error"])
    page = " ".join(cli.ok("nested-cv", path, "--target", "y").split())
    in_rmse = 1 - np.sqrt(record["overall"]["test_error"] / ridge["test_error"])
    assert f"{in_rmse:.0%} below that of ridge" in page and "--set learner=ridge" in page
    alone = cli.record("nested-cv", path, "--target", "y", "--set", "learner=ridge")
    assert alone["candidates"][0]["test_error"] == pytest.approx(ridge["test_error"]) and "blend_gain" not in alone


def test_classes_are_scored_by_brier_unless_the_user_says_otherwise(cli):
    path = cli.table(x=X, y=np.where(X + Y > 0, "a", "b"))
    assert "\nloss: brier " in cli.ok("init", path, "--target", "y")
    text = cli.ok("init", path, "--target", "y", "--set", "loss=auc", "--set", "cv.folds=3")
    assert "brier" not in text and "\nloss: auc\n" in text and "\ncv: {folds: 3}\n" in text


def test_without_openmp_it_writes_a_forest_and_says_how_to_get_more(cli, monkeypatch):
    def fail():
        raise UserError("boosting needs OpenMP.", "Run: brew install libomp")

    monkeypatch.setattr("predlearn_cli.experiments.starter.candidates.require_lightgbm", fail)
    done = cli("init", cli.table(x=X, y=Y), "--target", "y")
    assert "brew install libomp" in done.err
    candidates = cli.record("cv", cli.write(done.out, "c.yaml"))["candidates"]
    assert [each["name"] for each in candidates] == ["ridge", "gaussian-process", "network", "forest"]


def test_a_category_past_the_limit_is_ignored(cli):
    rows = np.arange(12_000)
    towns = ["".join("abcdefghij"[int(digit)] for digit in str(row // 2)) for row in rows]
    done = cli("init", cli.table(town=towns, x=np.sin(rows), y=np.cos(3 * rows)), "--target", "y")
    assert "  ignore: [town]" in done.out and "Ignored town" in done.err


def shaped(rows, features, classes=0, task=None, levels=0, name="x", **more):
    """Only its shape and its classes are real."""
    columns = [Feature(f"{name}{j + 1}") for j in range(features)]
    if levels:
        columns[0] = Feature("kind", tuple(map(str, range(levels))))
    task = task or ("classification" if classes else "regression")
    y = np.arange(rows) % (classes or rows)
    x = np.broadcast_to(0.0, (rows, features))
    return Dataset(x, Target(y), tuple(columns), task, np.arange(rows), tuple(map(str, range(classes))), **more)


@pytest.mark.parametrize(
    ("data", "learners"),
    [
        (shaped(20, 3), "ridge gaussian-process"),
        (shaped(20, 3, 2), "logistic gaussian-process"),
        (shaped(300, 8), "ridge gaussian-process network boosting"),
        (shaped(300, 8, 2), "logistic gaussian-process network boosting"),
        (shaped(300, 100), "ridge lasso gaussian-process network boosting"),
        (
            replace(shaped(300, 8), target=Target(np.geomspace(1, 100, 300))),
            "ridge gaussian-process gaussian-process-log network boosting",
        ),
        (shaped(300, 8, power=1), "ridge additive boosting"),
        (shaped(300, 8, 2, "survival"), "cox gaussian-process network boosting"),
        (shaped(63, 2308, 4), "lasso"),
        (shaped(300, 8, 5, "ordinal"), "logistic knn"),
        (shaped(200_000, 11), "ridge network boosting"),
        (shaped(200_000, 11, 2), "logistic network boosting"),
        (shaped(9000, 10, 300), "gaussian-bayes knn gaussian-process network forest"),
        (shaped(40_000, 5, 2, levels=4000), "naive-bayes boosting"),
        (shaped(10_000, 784, 10, name="pixel_1_"), "logistic-gd knn gaussian-process network forest"),
    ],
)
def test_the_learners_suit_the_table(data, learners):
    assert shortlist(data).learners == learners.split()


@pytest.mark.parametrize(
    ("data", "cv", "outer"),
    [
        (shaped(1000, 10), {"folds": "outer"}, None),
        (shaped(6, 1), {"folds": 3}, {"folds": 3}),
        (shaped(100, 1, group=np.arange(100) % 4), {"folds": 2}, {"folds": 2}),
        (shaped(100, 1, time=np.arange(100)), {"start": 0.5}, {"start": 0.5}),
        (shaped(120, 1, time=np.arange(120) // 20), {"folds": 2, "start": 0.5}, {"folds": 2, "start": 0.5}),
        (shaped(120, 1, time=np.arange(120) // 40), {"holdout": 0.2}, {"holdout": 0.2}),
        (shaped(4000, 5), {"folds": "outer"}, None),
        (shaped(40_000, 5), {"folds": 3}, {"folds": 3}),
        (shaped(60_000, 5), {"holdout": 0.2}, None),
        (shaped(200_000, 11), {"holdout": 0.2}, {"holdout": 0.2}),
        (shaped(200_000, 11, group=np.arange(200_000) % 50), {"folds": 3}, {"folds": 3}),
        (replace(shaped(200_000, 11, 2), target=Target((np.arange(200_000) < 50) * 1)), {"folds": 3}, {"folds": 3}),
    ],
)
def test_the_folds_suit_the_table_and_a_change_is_told(data, cv, outer):
    lines = fold_lines(data, shortlist(data).seconds, None)
    written = {line.key: line.value for line in lines}
    assert (written.get("cv"), written.get("outer")) == (cv, outer)
    assert any(line.note for line in lines) == (cv not in ({"folds": "outer"}, {"start": 0.5}))


@pytest.mark.skipif(sys.platform != "linux", reason="other systems allow no such name")
def test_a_name_that_no_config_can_hold_is_refused(cli):
    name = cli.table("caf\udce9.csv", x=range(30), y=np.sin(range(30)))
    with pytest.raises(UserError, match="Rename"):
        init(name, "y")
