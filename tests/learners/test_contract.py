"""What every registered learner must do, on small tables with the faults of real ones."""

import io
from dataclasses import dataclass, field, replace
from itertools import product
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from predlearn_cli.core import archive
from predlearn_cli.core.candidate import Candidate
from predlearn_cli.core.dataset import Dataset, Feature
from predlearn_cli.core.errors import UserError
from predlearn_cli.core.losses import Loss
from predlearn_cli.core.preprocessing import Preprocess
from predlearn_cli.core.resampling.nested import Procedure
from predlearn_cli.core.resampling.splits import Folds, Splitter
from predlearn_cli.core.resampling.validation import Validation
from predlearn_cli.learners import LEARNERS
from tests.reference import classification, pipeline, regression, unsupervised

QUIRKS = frozenset({"ties", "duplicates", "constant", "offset", "wide", "categories", "gaps", "outlier", "dependent"})
ONE_INPUT = frozenset({"offset", "outlier", "gaps"})


@dataclass(frozen=True)
class Subject:
    learner: str
    task: str
    twin: object
    grid: dict
    options: dict = field(default_factory=dict)
    quirks: frozenset = QUIRKS  # less those under which the twin has no single right answer
    tolerance: float = 1e-8
    rows: int = 22
    numbers: int = 2

    def __str__(self):
        return "-".join(map(str, [self.learner, self.task, *self.options.values(), *self.grid]))


SUBJECTS = [
    Subject("linear", "regression", regression.polynomial, {}),
    Subject("polynomial", "regression", regression.polynomial, {"degree": [0, 1, 2]}, rows=34),
    Subject(
        "polynomial",
        "regression",
        regression.polynomial,
        {"degree": [1, 3, 4, 30]},
        quirks=ONE_INPUT | {"ties"},
        numbers=1,
    ),
    *(
        Subject("basis", "regression", regression.basis, {"terms": [1, 3]}, {"kind": kind}, QUIRKS - {"outlier"}, 1e-7)
        for kind in ("fourier", "rbf", "spline")
    ),
    Subject("ridge", "regression", regression.ridge, {"lambda": [0.0, 1e-3, 1.0, 100.0]}),
    Subject("ridge", "regression", regression.ridge, {"lambda": [0.1, 10.0]}),
    Subject(
        "ridge",
        "regression",
        regression.ridge,
        {"degree": [1, 2], "lambda": [0.1, 10.0]},
        quirks=QUIRKS - {"offset", "wide"},
    ),
    Subject(
        "ridge",
        "regression",
        regression.ridge,
        {"lambda": [0.01, 1.0]},
        {"kind": "spline", "terms": 3},
        QUIRKS - {"wide"},
    ),
    Subject("linear-gd", "regression", regression.linear_gd, {"steps": [0, 1, 7, 60]}),
    Subject(
        "piecewise", "regression", regression.piecewise, {"segments": [1, 2]}, quirks=ONE_INPUT, numbers=1, rows=16
    ),
    Subject(
        "piecewise",
        "regression",
        regression.piecewise,
        {"segments": [1, 2, 3]},
        {"continuous": False},
        ONE_INPUT,
        numbers=1,
        rows=13,
    ),
    *(
        Subject("knn", task, classification.knn, {"k": [1, 2, 5, 17]}, {"ties": ties})
        for task in ("regression", "classification")
        for ties in ("share", "first")
    ),
    Subject("knn", "ordinal", classification.knn, {"k": [1, 4]}),
    *(
        Subject(
            "logistic",
            task,
            classification.logistic,
            {"lambda": [0.3, 10.0]},
            quirks=QUIRKS - {"wide"},
            tolerance=1e-6,
            rows=16,
        )
        for task in ("classification", "ordinal")
    ),
    Subject(
        "logistic",
        "classification",
        classification.logistic,
        {"degree": [2], "lambda": [1.0]},
        quirks=frozenset({"ties", "constant"}),
        tolerance=1e-6,
        rows=16,
    ),
    Subject("logistic-gd", "classification", classification.logistic_gd, {"steps": [0, 3, 20]}, tolerance=1e-6),
    Subject("naive-bayes", "classification", classification.naive_bayes, {"smoothing": [0.5, 2.0]}, tolerance=1e-6),
    Subject(
        "gaussian-bayes",
        "classification",
        classification.gaussian_bayes,
        {"shrinkage": [0.0, 0.4, 1.0]},
        quirks=QUIRKS - {"ties", "categories"},
        tolerance=1e-6,
        rows=30,
    ),
    Subject(
        "sklearn",
        "classification",
        classification.tree,
        {"max_depth": [1, 3]},
        {"estimator": "DecisionTreeClassifier"},
        frozenset({"constant", "categories"}),
    ),
    Subject(
        "kmeans",
        "clustering",
        unsupervised.kmeans,
        {"clusters": [1, 2]},
        {"starts": 60},
        frozenset({"offset", "constant", "outlier"}),
        1e-6,
        10,
    ),
    Subject("mle", "density", unsupervised.mle, {}, tolerance=1e-6),
    Subject("kde", "density", unsupervised.kde, {"bandwidth": [0.05, 1.0]}, quirks=QUIRKS - {"categories"}),
]
each_subject = pytest.mark.parametrize("subject", SUBJECTS, ids=str)
SPLITTERS = [Splitter("loo"), Splitter(3), Splitter("loo"), Splitter(2, repeats=2), Splitter(holdout=0.3)]


@st.composite
def cases(draw, subject):
    quirks = draw(st.sets(st.sampled_from(sorted(subject.quirks)), max_size=3))
    stream, n = np.random.default_rng(draw(st.integers(0, 10**6))), subject.rows
    x = stream.normal(size=(n, n + 3 if "wide" in quirks else subject.numbers))
    signal = x[:, 0] + np.sin(2 * x[:, -1]) + stream.normal(size=n)
    if subject.task == "clustering":  # on shapeless rows, random starts may all miss the optimum that the twin finds
        x[::2] += 6
    if "ties" in quirks:
        x = (1.5 * x).round() / 8
    if "duplicates" in quirks:
        x[n // 3 :] = x[stream.integers(3, size=n - n // 3)]
    if "outlier" in quirks:
        x[0, 0] = 25
    if "dependent" in quirks:
        x = np.c_[x, 2 * x[:, 0]]
    if "constant" in quirks:
        x = np.c_[x, np.full(n, 0.3), np.arange(n) == 1]
    if "offset" in quirks:
        x[:, -1] = (x[:, -1] * 1024).round() + 1.7e9
    numbers = x.shape[1]
    if "categories" in quirks:  # the last level has a single row
        x = np.c_[x, np.append(stream.integers(2, size=n - 1), 2)]
    if "gaps" in quirks:
        x[stream.integers(n, size=3), stream.integers(x.shape[1], size=3)] = np.nan
    classes = draw(st.sampled_from([2, 3])) if subject.task in ("classification", "ordinal") else 0
    return SimpleNamespace(
        x=x,
        y=signal.argsort().argsort() * classes // n if classes else signal,
        task=subject.task,
        classes=classes,
        is_category=np.arange(x.shape[1]) >= numbers,
        scale=draw(
            st.sampled_from(
                ["standard", "minmax", "none"][: 2 if "offset" in quirks and subject.tolerance > 1e-7 else 3]
            )
        ),
        outliers=draw(st.sampled_from(["none"] * 5 + ["iqr", "zscore"]))
        if not quirks & {"wide", "duplicates"}
        else "none",
        fit_on_all=draw(st.sampled_from([False, False, False, True])),
        splitter=draw(st.sampled_from(SPLITTERS)),
    )


def dataset(case):
    features = tuple(Feature(f"c{j}", ("a", "b", "c") if kind else None) for j, kind in enumerate(case.is_category))
    return Dataset(case.x, case.y, features, case.task, np.arange(len(case.y)) + 1, tuple("pqr"[: case.classes]))


def candidate(subject, case):
    grid = [dict(zip(subject.grid, values, strict=True)) for values in product(*subject.grid.values())]
    preprocess = Preprocess(case.scale, case.outliers)
    preprocess = preprocess.scaled_once(dataset(case)) if case.fit_on_all else preprocess
    return Candidate(subject.learner, LEARNERS[subject.learner](**subject.options), grid, preprocess)


def loss(case):
    name = (
        "brier" if case.classes else {"regression": "squared", "clustering": "distortion", "density": "log"}[case.task]
    )
    return Loss.named(name, case.task, case.classes)


def curve(candidate, case, folds, data=None):
    return Validation(candidate, folds, loss(case), 0).curve(dataset(case) if data is None else data)


@pytest.fixture(autouse=True)
def shortcuts_for_small_tables_too(monkeypatch):
    monkeypatch.setattr("predlearn_cli.learners.polynomial.MANY_ROWS", 0)


def test_every_learner_and_task_is_a_subject():
    covered = {(subject.learner, subject.task) for subject in SUBJECTS} | {("sklearn", "regression")}
    assert covered == {(name, task) for name, learner in LEARNERS.items() for task in learner.tasks}


@each_subject
@given(st.data())
def test_the_path_equals_refitting_from_scratch(subject, source):
    case = source.draw(cases(subject))
    data, ours = dataset(case), candidate(subject, case)
    folds = case.splitter.make(data, 0)
    splits = [(folds.train_rows(data, *split), folds.test_rows(*split)) for split in folds.splits]
    found = curve(ours, case, folds)
    for index, params in enumerate(ours.grid):
        expected = pipeline.cv_error(subject.twin, case, splits, subject.options | params)
        assert_allclose(found.cv_error[index], expected, rtol=subject.tolerance, atol=1e-12)
        if not np.isnan(expected):
            fitted = pipeline.train_error(subject.twin, case, subject.options | params)
            assert_allclose(found.train_error[index], fitted, rtol=subject.tolerance, atol=1e-12)


@each_subject
@given(st.data())
def test_a_value_depends_on_neither_the_grid_nor_the_order_of_rows_and_columns(subject, source):
    case = source.draw(cases(subject))
    data, ours = dataset(case), candidate(subject, case)
    folds = case.splitter.make(data, 0)
    index = source.draw(st.integers(0, len(ours.grid) - 1))
    together = curve(ours, case, folds).cv_error[index]
    if subject.options.get("ties") != "first" and subject.learner != "sklearn":
        rows = np.random.default_rng(1).permutation(len(data))
        case = SimpleNamespace(
            **vars(case) | {"x": case.x[rows, ::-1], "y": case.y[rows], "is_category": case.is_category[::-1]}
        )
        folds = Folds(folds.assignment[:, rows])
    alone = curve(candidate(subject, case).only(index), case, folds).cv_error[0]
    assert_allclose(alone, together, rtol=subject.tolerance, atol=1e-12)


@each_subject
@given(st.data())
def test_an_outer_test_fold_reaches_no_step_of_its_selection(subject, source):
    case = source.draw(cases(subject))
    case.fit_on_all = False
    data = dataset(case)
    criterion = "strength" if case.task == "clustering" else "cv"
    procedure = Procedure(
        [candidate(subject, case)], Splitter(2) if criterion != "cv" else case.splitter, loss(case), criterion, 0
    )
    outer = Splitter(5).make(data, 0)
    x, y, test = data.x.copy(), data.y.copy(), outer.test_rows(0, 0)
    x[test], y[test] = np.where(case.is_category, 2, 1e4), y[test][::-1] + (0 if case.classes else 1e3)

    def selected(data):
        try:
            fold = procedure.outer_fold(0, outer, procedure.loss, 0, 0, data)
        except UserError as error:
            return str(error)
        return fold.chosen, fold.inner_error

    assert selected(replace(data, x=x, y=y)) == selected(data)


@pytest.mark.parametrize("subject", [each for each in SUBJECTS if not LEARNERS[each.learner].unsavable], ids=str)
@given(st.data())
def test_a_stored_path_predicts_exactly_the_same(subject, source):
    case = source.draw(cases(subject))
    fit = candidate(subject, case).fit(dataset(case), 0)
    for _, path in fit.paths:
        encoding, restored = archive.unpack(io.BytesIO(archive.pack((fit.encoding, path))), lambda header: None)
        np.testing.assert_array_equal(
            restored.predict(encoding.apply(case.x)).values, path.predict(fit.encoding.apply(case.x)).values
        )


@pytest.mark.parametrize("ties", ["share", "first"])
@given(st.data())
def test_knn_votes_as_its_twin_does(ties, source):
    subject = Subject("knn", "classification", classification.knn_vote, {"k": [1, 2, 4, 6]}, {"ties": ties}, rows=40)
    case = source.draw(cases(subject))
    data, ours = dataset(case), candidate(subject, case)
    folds = case.splitter.make(data, 0)
    found = (
        Validation(ours, folds, Loss.named("zero-one", case.task, case.classes), 0).curve(data, keep=True).held_out[0]
    )
    votes = dict(zip(found.rows, found.predicted, strict=True))
    for fold, (index, params) in product(range(folds.count), enumerate(ours.grid)):
        train, test = folds.train_rows(data, 0, fold), folds.test_rows(0, fold)
        expected = pipeline.predict(subject.twin, case, train, test, subject.options | params)[0]
        assert [votes[row][index] for row in test] == list(expected)
