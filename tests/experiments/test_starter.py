from pathlib import Path

import numpy as np
import pytest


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
    record = cli.record("nested-cv", "out/c.yaml")
    assert record["dataset"]["features"] == ["Dose: mg", "Site"] and record["overall"]["test_error"] < 0.25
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
    assert "group:" not in text and "# ignore: [grade_id]" in text
