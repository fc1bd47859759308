import csv
import json
import re
from pathlib import Path

import numpy as np
import pytest

from predlearn_cli.config.load import examples


@pytest.mark.parametrize("name", examples())
def test_every_example_runs_within_80_columns(cli, name):
    for command in ("select", "fit"):
        shown = cli.ok(command, name)
        assert max(map(len, shown.splitlines())) <= 80 and "…" not in shown


def test_the_cv_table(cli):
    shown = cli.ok("cv", "haberman-published")
    assert re.search(r"^47 +6\.5 +21\.90% +22\.55% +2\.39% +█ +← chosen", shown, re.M) and re.search(
        r"^45 .* tie", shown, re.M
    )
    assert all(
        words in " ".join(shown.split()) for words in ("fit_on: all", "Baseline", "26.47%", "optimistic", "nested-cv")
    )


def test_a_narrow_terminal_splits_a_table_rather_than_cut_a_number(cli, monkeypatch):
    numbers = lambda: set(re.findall(r"\d+\.\d+", cli.ok("select", "sin2-polynomial")))  # noqa: E731
    wide = numbers()
    monkeypatch.setenv("COLUMNS", "40")
    assert numbers() == wide and max(map(len, cli.ok("select", "sin2-polynomial").splitlines())) <= 40


@pytest.mark.parametrize(
    "arguments",
    [
        ("cv", "sin2-compare"),
        ("select", "sin2-ridge"),
        ("select", "x2-knn", "--trials", 3),
        ("nested-cv", "haberman-compare"),
        ("nested-cv", "x2-knn", "--trials", 3),
        ("fit", "blobs-kmeans"),
        ("describe", "haberman"),
        ("list",),
        ("predict", "m.npz", "haberman"),
        ("verify", "r.json"),
    ],
    ids=lambda arguments: "-".join(map(str, arguments)),
)
def test_every_command_in_every_format(cli, arguments):
    cli.ok("fit", "haberman-costs", "--save", "m.npz", "--out", "r.json")
    for ending in ("json", "csv", "md", "tex", "html", "txt"):
        assert cli.ok(*arguments, "--out", f"out.{ending}") == ""
    text = {file.suffix[1:]: file.read_text("utf-8") for file in Path().glob("out.*")}
    header, *rows = csv.reader(text["csv"].splitlines())
    assert rows and all(len(row) == len(header) for row in rows)
    assert json.loads(text["json"])["command"] == arguments[0] and text["html"].startswith("<!doctype html>")
    assert (
        text["tex"].count(r"\begin{tabular}")
        == text["md"].count("\n| :--") + text["md"].count("\n| --:")
        == text["html"].count("<table>")
    )


def test_csv_holds_the_numbers_of_the_record(cli):
    rows = csv.DictReader(cli.ok("cv", "sin2-knn", "--format", "csv").splitlines())
    assert [float(row["cv_error"]) for row in rows] == [
        row["cv_error"] for row in cli.record("cv", "sin2-knn")["candidates"][0]["curve"]
    ]


def test_long_class_names_wrap_and_close_numbers_stay_apart(cli):
    path = cli.table(latitude=48.137 + np.arange(12) / 1e4, y=["a" * 60, "b"] * 6)
    shown = cli.ok("cv", {"dataset": {"path": path, "target": "y"}, "learner": "knn", "grid": {"k": 1}})
    assert max(map(len, shown.splitlines())) <= 80 and "48.1381" in cli.ok("describe", path)


def test_latex_spells_what_pdflatex_cannot_read(cli):
    path = cli.table(**{"Δx--2": [1, 2, 3, 5], "y": [4, 3, 2, 0]})
    text = cli.ok("fit", {"dataset": {"path": path, "target": "y"}, "learner": "linear"}, "--format", "latex")
    assert r"$\Delta$x-{}-{}2 & $-$1 & " in text and r"\texttt{nested-cv}" in text and text.isascii()


def test_users_text_stays_text(cli, odd_names):
    names = Path(odd_names["dataset"]["path"]).read_text().splitlines()[0].split(",")[:-1]
    assert all(name in cli.ok("fit", odd_names) for name in names)
    assert "\n'=cmd," in cli.ok("describe", odd_names, "--format", "csv")
    assert r"&lt;b&gt;x&lt;/b&gt;\|&amp;" in cli.ok("fit", odd_names, "--format", "markdown")
    assert r"\textbackslash{}input\{a\}\%" in cli.ok("fit", odd_names, "--format", "latex")


def test_a_table_with_long_names_is_squeezed_before_it_is_split(cli):
    path = cli.table(x=range(12), y=["a long class name that goes on and on", "and another that is just as long"] * 6)
    shown = cli.ok("cv", {"dataset": {"path": path, "target": "y"}, "learner": "knn", "grid": {"k": 1}})
    assert shown.count("actual") == 1 and max(map(len, shown.splitlines())) <= 80
