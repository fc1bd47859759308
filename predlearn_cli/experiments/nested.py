"""`nested-cv`: the error that new data will see, and whether candidates differ."""

import hashlib
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import combinations, groupby

import numpy as np

from predlearn_cli.core.arrays import Floats
from predlearn_cli.core.inference.metrics import metrics
from predlearn_cli.core.inference.uncertainty import batches, error_interval, estimate
from predlearn_cli.core.notices import Notice
from predlearn_cli.core.resampling.nested import OuterFold, overall
from predlearn_cli.core.resampling.scores import HeldOut
from predlearn_cli.diagnostics import cautions
from predlearn_cli.diagnostics.leaks import leaks
from predlearn_cli.experiments.cv import dropped_outliers, prediction_columns
from predlearn_cli.experiments.records import Record, Result, Run, experiment_record
from predlearn_cli.experiments.setup import Experiment


def nested_cross_validate(experiment: Experiment, run: Run, predictions: bool = False) -> Result:
    data, procedure = experiment.study.data, experiment.procedure
    outer = experiment.config.outer.make(data, procedure.seed)
    by_name = dict(
        zip((each.name for each in procedure.candidates), procedure.nested(data, outer, run.runner), strict=True)
    )
    baseline = cautions.baseline(experiment, outer.scored)
    notices = list(leaks(experiment.study))
    entries: list[Record] = []
    for candidate, folds in zip(procedure.candidates, by_name.values(), strict=True):
        entries.append(
            _summary(experiment, candidate.name, folds) | {"outliers": dropped_outliers(experiment, candidate)}
        )
        notices += cautions.named(
            experiment, candidate, _notices(experiment, folds, entries[-1]["test_error"], baseline)
        )
    body: Record = {
        "baseline": baseline,
        "folds_sha256": hashlib.sha256(
            np.vstack([data.row_numbers, outer.assignment]).astype("<i8").tobytes()
        ).hexdigest(),
        "candidates": entries,
    }
    if len(by_name) > 1:
        gaps = {(a, b): estimate(data, by_name[a], less=by_name[b]) for a, b in combinations(by_name, 2)}
        body["differences"] = [
            {"a": a, "b": b, "difference": gap.mean, "interval": gap.symmetric()} for (a, b), gap in gaps.items()
        ]
        by_name["overall"] = overall(list(by_name.values()))
        body["overall"] = _summary(experiment, "overall", by_name["overall"])
        if data.task != "clustering":
            useless = cautions.against_baseline(body["overall"]["test_error"], baseline)
            notices += [Notice(each.code, f"overall: {each.message}") for each in useless]
    record = experiment_record("nested-cv", experiment, run, notices, **body)
    if not predictions:
        return Result(record)
    held_out = {
        name: [HeldOut.join([fold.held_out for fold in each]) for _, each in groupby(folds, lambda fold: fold.repeat)]
        for name, folds in by_name.items()
    }
    return Result(record, prediction_columns(experiment, experiment.config.outer.column, outer, held_out))


def pooled(folds: Sequence[OuterFold], key: str) -> float:
    values: Floats = np.array([getattr(fold, key) for fold in folds])
    return float(
        np.average(values, weights=[len(fold.held_out.rows) for fold in folds] if key == "test_error" else None)
    )


def _summary(experiment: Experiment, name: str, folds: Sequence[OuterFold]) -> Record:
    data, candidates = experiment.study.data, experiment.procedure.candidates
    interval, method = error_interval(data, folds, experiment.procedure.loss)
    error = estimate(data, folds)
    rows = [
        {
            "repeat": fold.repeat + 1,
            "fold": fold.fold + 1,
            **({"candidate": candidates[fold.candidate].name} if name == "overall" else {}),
            "chosen": candidates[fold.candidate].grid[fold.chosen],
            "rows": len(fold.held_out.rows),
            "train_rows": fold.train_rows,
            "inner_error": fold.inner_error,
            "test_error": fold.test_error,
        }
        for fold in folds
    ]
    probabilities = all(candidates[position].learner.gives_probabilities for position in {f.candidate for f in folds})
    return {
        "name": name,
        "inner_error": pooled(folds, "inner_error"),
        "test_error": pooled(folds, "test_error"),
        "interval": interval,
        "interval_method": method,
        "standard_error": error.standard_error,
        "degrees_of_freedom": error.freedom,
        "metrics": metrics(data, [fold.held_out for fold in folds], probabilities),
        "folds": rows,
        **({"batches": batches(data, folds[0])} if len(folds) == 1 else {}),
    }


def _notices(experiment: Experiment, folds: Sequence[OuterFold], error: float, baseline: float) -> Iterator[Notice]:
    yield from (notice for fold in folds for notice in fold.notices if notice.code != "grid-edge")
    # One fold at an edge is noise; most of them mean that the grid is too short.
    edges = Counter(notice for fold in folds for notice in fold.notices if notice.code == "grid-edge")
    yield from (notice for notice, count in edges.items() if 2 * count > len(folds))
    yield from cautions.clipped(sum(fold.clipped for fold in folds))
    if experiment.study.data.task != "clustering":
        yield from cautions.against_baseline(error, baseline)
