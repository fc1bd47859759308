"""`--against` and `verify`, with records of today and of earlier methods."""

import json
from pathlib import Path

import numpy as np
import pytest

STORED = Path(__file__).parent.parent / "stored" / "format-1"


def config(cli, features, **roles):
    stream = np.random.default_rng(3)
    strong, weak, noise = stream.normal(size=(3, 600))
    path = cli.table(strong=strong, weak=weak, visit=np.arange(600) // 3, y=strong + 0.4 * weak + noise)
    return {"dataset": {"path": path, "target": "y", "features": features, **roles}, "learner": "linear"}


def gate(cli, settings):
    (found,) = json.loads(cli("nested-cv", settings, "--against", "old.json", "--format", "json").out)["gates"]
    return found


@pytest.mark.parametrize("roles", [{}, {"group": "visit"}, {"time": "visit"}], ids=str)
def test_the_loss_of_a_weak_feature_is_caught(cli, roles):
    cli.ok("nested-cv", config(cli, ["strong", "weak"], **roles), "--out", "old.json")
    assert gate(cli, config(cli, ["strong", "weak"], **roles))["passed"]
    found = gate(cli, config(cli, ["strong"], **roles))
    assert found["paired"] and not found["passed"]


def test_a_record_without_batches_is_paired_by_its_folds(cli):
    old = cli.record("nested-cv", config(cli, ["strong", "weak"]))
    del old["candidates"][0]["batches"]
    cli.write(json.dumps(old), "old.json")
    same, worse = (gate(cli, config(cli, features)) for features in (["strong", "weak"], ["weak"]))
    assert same["paired"] and same["passed"]
    assert worse["paired"] and not worse["passed"]


def test_verify_says_that_it_passed_over_intervals_of_an_earlier_method(cli):
    record = cli.record("verify", STORED / "nested-cv.json")
    assert record["reproduced"] and "intervals" in record["passed_over"]
    assert "method has changed" in " ".join(cli.ok("verify", STORED / "nested-cv.json").split())
