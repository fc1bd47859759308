"""`cv.folds: outer` makes each fit once, and equals refitting."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import predlearn
from predlearn_cli.core.candidate import Candidate
from predlearn_cli.core.resampling import nested
from predlearn_cli.experiments.nested import assess
from predlearn_cli.runtime.runner import IN_PLACE

SHARED = {"target": "y", "cv": {"folds": "outer"}, "jobs": 1}
SITES = ["oak", "elm", "ash", "yew", "fir", "box", "bay", "may"]
CASES = {
    "tree": {"learner": "tree"},
    "grids that differ by fold": {"learner": "lasso"},
    "values that are skipped": {"learner": "knn", "grid": {"k": [1, 5, 40, 55]}},
    "two axes": {"learner": "kernel-ridge", "grid": {"lambda": [0.1, 1], "width": [1, 3]}},
    "blend": {"candidates": ["ridge", "knn"], "combine": "blend"},
    "pick": {"candidates": ["ridge", "knn"], "outer": {"folds": 3, "repeats": 2}},
    "threshold": {"learner": "logistic", "target": "sick", "ignore": ["y"], "threshold": {"sensitivity": 0.8}},
    "balanced": {"learner": "tree", "target": "sick", "ignore": ["y"], "loss": "balanced"},
    "groups": {"learner": "tree", "group": "site"},
    "blocks": {"learner": "tree", "blocks": True},
    "weights": {"learner": "additive", "weights": "years", "features": ["a", "b"]},
    "counts": {"learner": "ridge", "target": "visits", "exposure": "years", "features": ["a", "b"]},
    "survival": {
        "candidates": ["cox", "logistic"],
        "combine": "blend",
        "target": "years",
        "event": "sick",
        "features": ["a", "c"],
    },
    "text": {"learner": "ridge", "text": ["site"], "features": ["a", "site"]},
}


@pytest.fixture
def frame():
    stream = np.random.default_rng(0)
    frame = pd.DataFrame(stream.normal(size=(63, 4)), columns=list("abcd"))
    frame["y"] = frame.a + frame.b**2 + stream.normal(size=63)
    frame.loc[3, "c"] = np.nan
    frame["years"], frame["visits"] = stream.uniform(1, 3, 63), stream.poisson(np.exp(frame.a))
    return frame.assign(
        sick=stream.normal(frame.a) > 0.5,
        site=stream.choice(["oak", "elm", "ash", "yew", "fir", "box", "bay", "may"], 63),
    )


@pytest.mark.parametrize("case", CASES)
def test_sharing_equals_refitting(frame, case, monkeypatch):
    experiment = predlearn.nested_cv(frame, **SHARED | CASES[case]).experiment

    def whole_job():
        assessed = assess(experiment, IN_PLACE, delivers=True)
        fitted = assessed.final
        errors = [[fold.inner_error, fold.test_error] for fold in assessed.delivered.folds]
        figures = [*np.ravel(errors), *assessed.delivered.interval, fitted.cv_error, fitted.train_error]
        return figures, [assessed.delivered.selected, assessed.warnings, fitted.params, fitted.warnings]

    figures, others = whole_job()
    monkeypatch.setattr(nested, "MOST_SHARED_FOLDS", 0)
    assert whole_job() == (approx(figures, rel=1e-6), others)


def test_the_inner_folds_are_the_other_outer_folds(frame):
    result = predlearn.nested_cv(frame, learner="tree", **SHARED)
    frame["part"] = result.predictions()["fold"]
    for fold in result.candidates[0].folds:
        alone = predlearn.fit(frame[frame.part != fold.fold], target="y", learner="tree", cv={"column": "part"})
        assert (alone.params, alone.cv_error) == (fold.chosen, approx(fold.inner_error))


def test_the_whole_job_takes_sixteen_fits(frame, monkeypatch):
    experiment = predlearn.fit(frame, learner="tree", **SHARED).experiment
    fits, plain = [], Candidate.fit
    monkeypatch.setattr(Candidate, "fit", lambda *given, **named: fits.append(1) or plain(*given, **named))
    assess(experiment, IN_PLACE, delivers=True)
    assert len(fits) == 16


@pytest.mark.parametrize(
    "keys", [{"outer": {"holdout": 0.3}}, {"outer": {"folds": 2}}, {"outer": {"folds": 3}, "time": "d"}]
)
def test_outer_folds_that_cannot_be_reused_are_imitated(frame, keys):
    result = predlearn.nested_cv(frame, learner="tree", **SHARED, **keys)
    alike = predlearn.nested_cv(frame, learner="tree", **SHARED | {"cv": keys["outer"]}, **keys)
    assert not result.reuses_folds and result.candidates[0].folds == alike.candidates[0].folds


def test_a_record_verifies_and_a_run_resumes(cli):
    arguments = ("nested-cv", "sin2-compare", "--set", "cv={folds: outer}", "--resume", "kept")
    cli.ok(*arguments, "--out", "record.json")
    cli.ok("verify", "record.json")
    assert cli.ok(*arguments) == cli.ok(*arguments[:-2])


@pytest.mark.parametrize("setting", ["outer={folds: outer}", "cv={folds: outer, repeats: 2}"])
def test_it_stands_alone_in_cv(cli, setting):
    assert "Give it alone" in " ".join(cli.refused("nested-cv", "haberman", "--set", setting).split())
