import re
from pathlib import Path

import pytest


def test_users_text_stays_text(cli, odd_names):
    cli.ok("plot", odd_names, "--kind", "data", "--out", "f.svg")
    assert all(f"<!-- {label} -->" in Path("f.svg").read_text() for label in ("cost_$_per_$", "$b$", "_a"))


@pytest.mark.parametrize(
    ("name", "more", "labels"),
    [
        ("sin2-polynomial", [], ["degree", "mean squared error", "chosen"]),
        ("sin2-ridge", [], ["degree", "lambda"]),
        ("haberman-costs", [], ["mean cost", "0"]),
        ("blobs-kmeans", [], ["prediction strength"]),
        ("mixture-sklearn", [], ["null"]),
        ("sin2-knn", ["--kind", "fit", "--at", "1", "--at", "k=4"], ["k = 1", "k = 4", "truth", "its validation rows"]),
        ("sin2-piecewise", ["--kind", "fit"], ["knots"]),
        ("haberman", ["--kind", "fit"], ["age", "nodes", "died"]),
        ("haberman", ["--kind", "fit", "--set", "dataset.features=age"], ["probability"]),
        ("haberman-costs", ["--kind", "fit"], ["actual survival"]),
        (
            "sin2-ridge",
            ["--kind", "fit", "--set", "dataset={name: haberman, target: age}", "--set", "grid.degree=1"],
            ["actual age"],
        ),
        ("blobs-kmeans", ["--kind", "fit", "--set", "dataset=haberman"], ["centres", "first principal component"]),
        ("haberman-mle", ["--kind", "fit"], ["density", "probability"]),
        ("animals-logs", ["--kind", "data"], ["ln body", "ln brain"]),
        ("animals-scaled", ["--kind", "data"], ["scaled to [0, 1]", "Human"]),
        ("sin2-compare", ["--kind", "nested"], ["polynomial", "knn", "inner error"]),
        ("sin2-knn", ["--kind", "learning"], ["training rows"]),
        ("x2-knn", ["--kind", "trials", "--trials", "5"], ["chosen k"]),
    ],
)
def test_figures_are_labelled(cli, name, more, labels):
    cli.ok("plot", name, *more, "--out", "f.svg")
    drawn = re.findall(r"<!-- (.*?) -->", Path("f.svg").read_text("utf-8"))
    assert set(labels) <= set(drawn)


@pytest.mark.parametrize(("ending", "start"), [("png", b"\x89PNG"), ("pdf", b"%PDF")])
def test_image_formats(cli, ending, start):
    cli.ok("plot", "sin2-knn", "--out", f"f.{ending}")
    assert Path(f"f.{ending}").read_bytes().startswith(start)
    assert ".svg" in cli.refused("plot", "sin2-knn", "--out", "f.gif")
