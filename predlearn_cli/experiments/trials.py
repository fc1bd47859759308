"""`--trials`: the same experiment on fresh samples from a generator, judged by the truth that it knows."""

from collections.abc import Callable
from functools import partial

import numpy as np

from predlearn_cli.config.settings import Config
from predlearn_cli.core.arrays import Floats
from predlearn_cli.core.candidate import Candidate
from predlearn_cli.core.dataset import Dataset
from predlearn_cli.core.errors import UserError
from predlearn_cli.core.inference.uncertainty import error_interval
from predlearn_cli.core.resampling.criteria import choose
from predlearn_cli.core.resampling.nested import overall
from predlearn_cli.core.runner import IN_PLACE, Runner
from predlearn_cli.experiments.cv import Selection, applicable_criteria, true_risks
from predlearn_cli.experiments.nested import pooled
from predlearn_cli.experiments.records import Record, plain
from predlearn_cli.experiments.setup import Experiment, prepare

MAX_TRIALS = 100_000
BATCH = 5
QUANTILES = {"p5": 5, "q1": 25, "median": 50, "q3": 75, "p95": 95}


def run_trials(experiment: Experiment, command: str, count: int, runner: Runner) -> Record:
    if experiment.study.population is None:
        raise UserError(
            "Trials redraw the data, so they need a generator with its columns as drawn.",
            "Use sin2, x2, mixture or blobs; for a file, `cv: {repeats: N}` redraws the folds.",
            "--trials",
        )
    trial, summarise = (_select_trial, _select_summary) if command == "select" else (_nested_trial, _nested_summary)
    batches = [range(start, min(start + BATCH, count)) for start in range(0, count, BATCH)]
    results = runner.run([partial(_batch, trial, experiment.config, batch) for batch in batches], experiment.study.data)
    return {"count": count, "candidates": plain(summarise(experiment, np.concatenate(results)))}


def _batch(trial: Callable[[Experiment], Floats], config: Config, numbers: range, _: Dataset) -> Floats:
    return np.array([trial(prepare(config, trial=number)) for number in numbers])


def _select_trial(experiment: Experiment) -> Floats:
    """(candidate and criterion, 3): the chosen index, its true risk, and the least on the grid."""
    data, procedure = experiment.study.data, experiment.procedure
    folds, rows = procedure.splitter.make(data, procedure.seed), []
    for candidate in procedure.candidates:
        curve = procedure.validation(candidate, folds).curve(data)
        risks = np.where(np.isnan(curve.cv_error), np.nan, _risks(experiment, candidate))
        for criterion in applicable_criteria(experiment, candidate):
            index = choose(curve, criterion)
            rows.append([np.nan] * 3 if index is None else [index, risks[index], np.nanmin(risks)])
    return np.array(rows)


def _select_summary(experiment: Experiment, results: Floats) -> list[Record]:
    each_criterion, summaries = iter(results.transpose(1, 0, 2)), []
    for candidate in experiment.procedure.candidates:
        criteria = {}
        for criterion in applicable_criteria(experiment, candidate):
            found = next(each_criterion)
            indices, risks, best = found[~np.isnan(found[:, 0])].T
            if len(indices):
                chosen = {key: np.array([candidate.grid[int(i)][key] for i in indices]) for key in candidate.axes}
                # A log-likelihood has no natural zero, so only its excess means anything.
                excess = {"risk_excess": _spread(risks - best)}
                ratio = (
                    {}
                    if experiment.study.data.task == "density" or not (best > 0).all()
                    else {"risk_ratio": _spread(risks / best)}
                )
                numeric = {key: _spread(values) for key, values in chosen.items() if values.dtype.kind in "if"}
                criteria[criterion] = {
                    "trials": len(indices),
                    "chosen": numeric,
                    "true_risk": _spread(risks),
                    **excess,
                    **ratio,
                }
        summaries.append({"name": candidate.name, "criteria": criteria})
    return summaries


def _nested_trial(experiment: Experiment) -> Floats:
    """(candidates and overall, 5): inner and test error, the interval, and the true risk of what `fit` delivers."""
    data, procedure = experiment.study.data, experiment.procedure
    by_candidate = procedure.nested(data, experiment.config.outer.make(data, procedure.seed))
    selection = Selection.make(experiment, IN_PLACE, whole=False)
    risks = [
        _risks(experiment, each.only(index))[0]
        for each, index in zip(procedure.candidates, selection.chosen, strict=True)
    ]
    if len(risks) > 1:
        by_candidate, risks = [*by_candidate, overall(by_candidate)], [*risks, risks[selection.best]]
    return np.array(
        [
            [
                pooled(folds, "inner_error"),
                pooled(folds, "test_error"),
                *error_interval(data, folds, procedure.loss)[0],
                risk,
            ]
            for folds, risk in zip(by_candidate, risks, strict=True)
        ]
    )


def _nested_summary(experiment: Experiment, results: Floats) -> list[Record]:
    names = [*(candidate.name for candidate in experiment.procedure.candidates), "overall"]
    return [
        {
            "name": name,
            "true_risk": _spread(risk),
            "inner_bias": _spread(inner - risk),
            "test_bias": _spread(test - risk),
            "coverage": ((low <= risk) & (risk <= high)).mean(),
            "width": _spread(high - low),
        }
        for name, (inner, test, low, high, risk) in zip(names, results.transpose(1, 2, 0), strict=False)
    ]


def _risks(experiment: Experiment, candidate: Candidate) -> Floats:
    risks = true_risks(experiment, candidate)
    assert risks is not None
    return risks


def _spread(values: Floats) -> Record:
    quantiles = np.percentile(values, list(QUANTILES.values()), method="inverted_cdf")
    return {"mean": values.mean(), **dict(zip(QUANTILES, quantiles, strict=True))}
