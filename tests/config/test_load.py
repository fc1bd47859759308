import json
import ntpath
from pathlib import Path

import jsonschema
import pytest
import yaml

from predlearn_cli.config.load import examples, load_config

KNN = "dataset: sin2\nlearner: knn\n"


def grid(cli, learner, written):
    return next(
        iter(
            load_config(cli.write(f"dataset: sin2\nlearner: {learner}\ngrid: {written}\n", "c.yaml"))
            .candidates[0]
            .axes.values()
        )
    )


@pytest.mark.parametrize(
    ("learner", "written", "values"),
    [
        ("knn", "{k: [010, 008, 1e1]}", [8, 10]),
        ("knn", "{k: {from: 1, to: 8, step: 3}}", [1, 4, 7]),
        ("knn", "{k: {from: 1, to: 10, count: 8, log: true}}", [1, 2, 3, 4, 5, 7, 10]),
        ("ridge", "{lambda: {from: 1e-2, to: 1e2, count: 5, log: yes}}", [0.01, 0.1, 1, 10, 100]),
        ("ridge", "{lambda: {from: 0, to: 0.3, step: 0.1}}", [0, 0.1, 0.2, 0.3]),
        ("{name: sklearn, estimator: SVC}", "{a: [null, 3, 0.5]}", [0.5, 3, None]),
        ("{name: sklearn, estimator: SVC}", "{a: [rbf, '1', linear]}", ["rbf", "1", "linear"]),
    ],
)
def test_grids(cli, learner, written, values):
    assert grid(cli, learner, written) == values


def test_names_stay_text(cli):
    path = cli.table(no=range(4), **{"2020": [1, 2, 2, 5.5], "1e3": [3, 1, 2, 2]})
    config = cli.write(f"dataset: {{path: {path}, target: 2020, features: [no, 1e3]}}\nlearner: linear\n", "c.yaml")
    assert cli.record("fit", config)["dataset"]["features"] == ["no", "1e3"]


BOMB = "a: &a [x, x, x, x, x, x, x, x, x]\n" + "".join(
    f"{b}: &{b} [{', '.join([f'*{a}'] * 9)}]\n" for a, b in zip("abcdefgh", "bcdefghi", strict=True)
)


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("dataset: sin2\nlearner: polynomal\n", ["line 2", "'polynomial'"]),
        ("dataset: sin3\nlearner: linear\n", ["line 1", "'sin2'"]),
        (KNN + "grid: {k: 2}\ncv: {fods: 3}\n", ["line 4", "fods", "'folds'"]),
        (KNN + "grid: {k: 2}\nfolds: 3\n", ["line 4", "under `cv`"]),
        (KNN + "grid: {k: 2}\nseed: 1\nseed: 2\n", ["line 5", "repeated", "line 4"]),
        (KNN + "grid: {k: [1:5]}\n", ["line 3", "1:5", "from: 1"]),
        (KNN + "grid: {k: 2.5}\n", ["whole number"]),
        (KNN + "grid: {k: 0}\n", ["at least 1"]),
        (KNN + "grid: {k: []}\n", ["empty"]),
        (KNN + "grid: {K: 2}\n", ["'k'"]),
        (KNN + "grid: {k: {from: 5, to: 1}}\n", ["backwards"]),
        (KNN + "grid: {k: {from: 1, to: 1e15}}\n", ["10,000"]),
        (KNN + "grid: {k: {from: 1, to: 5, step: 1e-300}}\n", ["10,000"]),
        (KNN + "grid: {k: 2, ties: first}\n", ["candidates"]),
        (KNN + "threshold: 90\n", ["line 3", "0.9 for 90%"]),
        (KNN + "threshold: {recall: 0.9}\n", ["line 3", "sensitivity"]),
        (KNN + "threshold: 0.3\n", ["line 3", "two classes"]),
        (KNN + "cv: {gap: 2}\n", ["line 3", "dataset.time"]),
        (KNN + "grid: {k: 2}\ncv: {folds: 1}\n", ["line 4", "from 2 up"]),
        (KNN + "grid: {k: 2}\ncv: {folds: 99}\n", ["line 4", "99 rows"]),
        (KNN + "grid: {k: 2}\ncv: {holdout: 30}\n", ["line 4", "less than 1"]),
        (KNN + "grid: {k: 2}\ncv: {folds: 3, holdout: 0.3}\n", ["only one"]),
        (KNN + "grid: {k: 2}\nloss: zero-one\n", ["line 4", "squared"]),
        (KNN + "grid: {k: 2}\npreprocess: standard\n", ["line 4", "mapping"]),
        ("dataset: sin2\nlearner: ridge\ngrid: {degree: {from: 1, to: 200}, lambda: {from: 1, to: 200}}\n", ["40,000"]),
        ("dataset: sin2\nlearner: ridge\ngrid: {lambda: {from: 0, to: 1, count: 3, log: true}}\n", ["above 0"]),
        ("dataset: {name: haberman, n: 5}\nlearner: linear\n", ["no setting 'n'"]),
        ("dataset:\n  name: haberman\n  features: [nods]\nlearner: mle\n", ["line 3", "'nodes'"]),
        (
            "dataset: haberman\nlearner: naive-bayes\ngrid: {smoothing: 1}\nloss: {costs: {dead: {died: 2}}}\n",
            ["'dead'"],
        ),
        ("dataset: sin2\ncandidates: [{learner: linear}, {learner: linear}]\n", ["'linear' is taken"]),
        ("dataset: sin2\ncandidates:\n- learner: linear\n  gird: 1\n", ["line 4", "'grid'"]),
        ("dataset: sin2\ncandidates: [{learner: linear}, {learner: mle}]\n", ["no task"]),
        ("dataset: missing.csv\nlearner: linear\n", ["line 1", "missing.csv"]),
        ("dataset: !!python/name:builtins.print x\n", ["tag"]),
        ("dataset: [unclosed\nlearner: knn\n", ["line 2", "YAML"]),
        ("learner: knn\n", ["no `dataset`"]),
        ("x,y\n1,2\n", ["init"]),
        ("a: " + "[" * 5000, ["nested"]),
        ("a: &a [*a]\n", ["nested"]),
        (BOMB, ["aliases"]),
        ("#" * 2_000_000, ["1,000,000 bytes"]),
    ],
    ids=lambda value: str(value)[-30:],
)
def test_mistakes_are_placed_and_explained(cli, text, named):
    message = cli.refused("cv", cli.write(text, "c.yaml"))
    assert all(word in message for word in named), message


def test_set(cli):
    config = cli.write(KNN + "grid: {k: 2}\ncv: {folds: 3}\n", "c.yaml")
    changes = ["dataset.n=50", "learner.ties=first", "grid.k=[3, 4]", "cv.holdout=0.2"]
    resolved = cli.record("cv", config, *(word for change in changes for word in ("--set", change)))["config"]
    assert (resolved["dataset"]["n"], resolved["learner"]["ties"], resolved["grid"], resolved["cv"]["holdout"]) == (
        50,
        "first",
        {"k": [3, 4]},
        0.2,
    )
    assert cli.record("cv", "sin2-compare", "--set", "candidates.knn.grid.k=3")["candidates"][1]["chosen"] == {"k": 3}
    assert "--set cv.fold: Unknown key" in cli.refused("cv", config, "--set", "cv.fold=3")
    assert "KEY=VALUE" in cli.refused("cv", config, "--set", "seed")


@pytest.mark.parametrize(
    ("written", "changes", "names"),
    [
        ("candidates: [ridge, {learner: knn, name: near}]", [], ["ridge", "near"]),
        ("candidates: [ridge, knn]", ["candidates.knn.grid.k=3", "candidates.0=tree"], ["tree", "knn"]),
        ("candidates: [ridge, knn]\ncombine: blend", ["grid.leaves=2", "learner=tree"], ["tree"]),
        ("candidates: [ridge, knn]", ["learner.name=tree"], ["tree"]),
        ("candidates: [ridge, knn]", ["learner=null"], ["ridge", "knn"]),
        ("learner: knn\ngrid: {k: 3}", ["candidates=[ridge, tree]", "candidates.tree.name=oak"], ["ridge", "oak"]),
    ],
)
def test_candidates_by_bare_names_and_set_in_a_learners_place(cli, written, changes, names):
    config = load_config(cli.write(f"dataset: sin2\n{written}\n", "c.yaml"), changes)
    assert [each.name for each in config.candidates] == names


def test_paths_are_relative_to_the_config(cli):
    cli.table("study/data.csv", x=range(4), y=[1, 3, 2, 5])
    config = cli.write("dataset: {path: data.csv, target: y}\nlearner: linear\n", "study/c.yaml")
    assert cli.record("fit", config)["config"]["dataset"]["path"] == "study/data.csv"


def test_the_json_schema_accepts_the_examples_and_rejects_a_slip(cli):
    validator = jsonschema.Draft202012Validator(json.loads(cli.ok("init", "--schema")))
    for file in examples().values():
        validator.validate(yaml.safe_load(file.read_text("utf-8")))
    validator.validate({"dataset": "sin2", "candidates": ["ridge", {"learner": "tree"}]})
    for slip in (
        {"candidates": ["rigde"]},
        {"cv": {"fods": 3}},
        {"learner": "polynomal"},
        {"learner": {"name": "knn", "ties": "last"}},
        {"grid": {"k": "many"}},
    ):
        assert not validator.is_valid({"dataset": "sin2", **slip})


def test_a_merge_key_takes_a_list_of_mappings(cli):
    text = "dataset: sin2\nlearner: knn\ncv: &a {folds: 3}\nouter: {<<: [*a, {folds: 4, repeats: 2}]}\n"
    outer = load_config(cli.write(text, "c.yaml")).outer
    assert (outer.folds, outer.repeats) == (3, 2)


def test_data_on_another_drive_keeps_its_whole_path(cli, monkeypatch):
    monkeypatch.setattr("os.path.relpath", lambda *_: ntpath.relpath("D:/data.csv", "C:/work"))
    path = cli.table(x=[1, 2, 3])
    assert cli.record("describe", path)["config"]["dataset"]["path"] == Path(path).resolve().as_posix()


def test_a_file_given_as_a_name_is_pointed_to_path(cli):
    assert "`path: rows.csv`" in cli.refused("cv", {"dataset": {"name": "rows.csv"}, "learner": "ridge"})
