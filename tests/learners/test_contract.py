"""What every registered learner must do, on small tables with the faults of real ones."""

import io
from dataclasses import replace
from itertools import product
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, reject
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from predlearn_cli.base import archive
from predlearn_cli.base.errors import UserError
from predlearn_cli.core.arrays import weights_at
from predlearn_cli.core.losses import loss_named
from predlearn_cli.core.resampling.nested import Nesting
from predlearn_cli.core.resampling.procedure import CRITERIA, Procedure
from predlearn_cli.core.resampling.splits import Folds, Split, Splitter
from predlearn_cli.core.resampling.validation import Validation
from predlearn_cli.learners import LEARNERS
from tests.learners.cases import candidate, cases, curve, dataset, loss, target
from tests.learners.subjects import SUBJECTS
from tests.learners.subjects.subject import Subject
from tests.reference import classification, pipeline

each_subject = pytest.mark.parametrize("subject", SUBJECTS, ids=str)
each_learner = pytest.mark.parametrize("subject", {each.learner: each for each in SUBJECTS[::-1]}.values(), ids=str)


@pytest.fixture(autouse=True)
def shortcuts_for_small_tables_too(monkeypatch):
    monkeypatch.setattr("predlearn_cli.learners.linear.polynomial.MANY_ROWS", 0)
    monkeypatch.setattr("predlearn_cli.core.resampling.fold_moments.LEAST_ROWS_WITH_LEVELS", 0)


def test_every_learner_and_task_is_a_subject():
    covered = {(subject.learner, subject.task) for subject in SUBJECTS} | {("sklearn", "regression")}
    covered -= {("logistic", "survival")}  # which stands for every classifier under censoring weights
    assert covered == {(name, task) for name, learner in LEARNERS.items() for task in learner.tasks}


@each_subject
@given(st.data())
def test_the_path_equals_refitting_from_scratch(subject, source):
    case = source.draw(cases(subject))
    data, ours = dataset(case), candidate(subject, case)
    units = np.random.default_rng(0).permutation(len(data)) // 2
    together = source.draw(st.sampled_from([None, None, None, "group", "time"]))
    data = replace(data, **{together: units}) if together else data
    folds = (Splitter(2, start=0.75) if together == "time" else case.splitter).make(data, 0)
    splits = [(folds.train_rows(data, *split), folds.test_rows(*split)) for split in folds.splits]
    for train, test in splits if together else ():
        assert not set(units[train]) & set(units[test])
        assert together == "group" or units[train].max() < units[test].min()
    found = curve(ours, case, folds, data)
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
    if subject.options.get("ties") != "first" and subject.learner != "sklearn" and not subject.order_matters:
        rows = np.random.default_rng(1).permutation(len(data))
        case = SimpleNamespace(
            **vars(case)
            | {
                "x": case.x[rows, ::-1],
                "w": weights_at(case.w, rows),
                "is_category": case.is_category[::-1],
                "names": range(case.x.shape[1])[::-1],  # which settle ties between equal columns
            }
            | {key: vars(case)[key][rows] for key in ("y", "times", "events", "exposure") if key in vars(case)}
        )
        folds = Folds(folds.assignment[:, rows])
    alone = curve(candidate(subject, case).only(index), case, folds).cv_error[0]
    assert_allclose(alone, together, rtol=subject.tolerance, atol=1e-12)


@each_learner
@given(st.data())
def test_an_outer_test_fold_reaches_no_step_of_its_selection(subject, source):
    case = source.draw(cases(subject))
    case.fit_on_all = False
    data, ours = dataset(case), candidate(subject, case)
    if case.task == "clustering":
        ours = replace(ours, learner=replace(ours.learner, starts=2))  # no optimum is needed here
        procedure = Procedure([ours], Splitter(2), loss(case), CRITERIA["strength"], 0)
    else:
        procedure = Procedure([ours], case.splitter, loss(case), CRITERIA["cv"], 0)
    outer = Splitter(5).make(data, 0)
    x, y, test = data.x.copy(), data.y.copy(), outer.test_rows(0, 0)
    x[test] = np.where(case.is_category, 2, x[test] + 9)
    y[test] = y[test][::-1] + (0 if case.classes else 1e3)

    def selected(data):
        (fold,) = Nesting(procedure, outer).outer_fold(Split(0, 0), data).values()
        return fold.chosen, fold.inner_error

    try:
        expected = selected(data)
    except UserError:  # such a table shows nothing, so another is drawn
        reject()
    case.y = y
    if case.task == "survival":
        case.events = case.events ^ np.isin(np.arange(len(y)), test)
    assert selected(replace(data, x=x, target=target(case))) == expected


@pytest.mark.parametrize("subject", [each for each in SUBJECTS if not LEARNERS[each.learner].unsavable], ids=str)
@given(st.data())
def test_a_stored_path_predicts_exactly_the_same(subject, source):
    case = source.draw(cases(subject))
    fit = candidate(subject, case).fit(dataset(case), 0)
    for _, path in fit.paths:
        encoding, restored = archive.unpack(io.BytesIO(archive.pack((fit.encoding, path))), lambda header: None)
        np.testing.assert_array_equal(
            restored.predict(restored.form(encoding.apply(dataset(case)))).values,
            path.predict(path.form(fit.encoding.apply(dataset(case)))).values,
        )


@pytest.mark.parametrize("ties", ["share", "first"])
@given(st.data())
def test_knn_votes_as_its_twin_does(ties, source):
    subject = Subject("knn", "classification", classification.knn_vote, {"k": [1, 2, 4, 6]}, {"ties": ties}, rows=24)
    case = source.draw(cases(subject))
    data, ours = dataset(case), candidate(subject, case)
    folds = case.splitter.make(data, 0)
    found = Validation(ours, folds, loss_named("zero-one", case.task, case.classes), 0).curve(data, keep=True).scores
    votes = [found.rows_at(index) for index in range(len(ours.grid))]
    for fold, (index, params) in product(range(folds.count), enumerate(ours.grid)):
        train, test = folds.train_rows(data, 0, fold), folds.test_rows(0, fold)
        expected = pipeline.predict(subject.twin, case, train, test, subject.options | params)[0]
        assert list(votes[index].predicted[votes[index].splits == fold]) == list(expected)
