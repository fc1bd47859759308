"""`cv` and `select`: error against complexity, and what each rule would choose."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from predlearn_cli.core.arrays import Floats
from predlearn_cli.core.candidate import Candidate
from predlearn_cli.core.inference.metrics import metrics
from predlearn_cli.core.inference.risk import true_risk
from predlearn_cli.core.notices import Notice
from predlearn_cli.core.resampling.criteria import (
    CRITERIA,
    PENALTIES,
    best_values,
    choose,
    criterion_values,
    must_choose,
    why_not,
)
from predlearn_cli.core.resampling.nested import winner
from predlearn_cli.core.resampling.scores import HeldOut
from predlearn_cli.core.resampling.splits import Folds
from predlearn_cli.core.resampling.validation import Curve
from predlearn_cli.core.runner import Runner
from predlearn_cli.diagnostics import cautions
from predlearn_cli.diagnostics.leaks import leaks
from predlearn_cli.experiments.records import Record, Result, Run, experiment_record
from predlearn_cli.experiments.setup import Experiment


@dataclass(frozen=True)
class Selection:
    """Every candidate's curve on the same folds, and the choices made from them."""

    experiment: Experiment
    folds: Folds
    curves: list[Curve]
    chosen: list[int]

    @staticmethod
    def make(experiment: Experiment, runner: Runner, whole: bool = True) -> "Selection":
        """Without `whole`, only what the choice needs is worked out."""
        data, procedure = experiment.study.data, experiment.procedure
        folds = procedure.splitter.make(data, procedure.seed)
        curves = [
            procedure.validation(each, folds).curve(data, runner, whole=True, keep=True)
            if whole
            else procedure.select(each, data, runner)[0]
            for each in procedure.candidates
        ]
        return Selection(experiment, folds, curves, [must_choose(curve, procedure.criterion) for curve in curves])

    @property
    def best(self) -> int:
        return winner([self.experiment.procedure.merit(*pair) for pair in zip(self.curves, self.chosen, strict=True)])

    def notices(self) -> list[Notice]:
        return [
            notice
            for curve, index in zip(self.curves, self.chosen, strict=True)
            for notice in cautions.named(
                self.experiment, curve.candidate, cautions.about_choice(self.experiment, self.folds, curve, index)
            )
        ]

    def held_out(self, position: int, runner: Runner) -> list[HeldOut]:
        """Per repeat, at the candidate's chosen value."""
        curve = self.curves[position]
        validation = self.experiment.procedure.validation(curve.candidate, self.folds)
        return validation.held_out(self.experiment.study.data, curve, self.chosen[position], runner)


def cross_validate(experiment: Experiment, run: Run, command: str = "cv", predictions: bool = False) -> Result:
    selection = Selection.make(experiment, run.runner)
    held_out = [selection.held_out(position, run.runner) for position in range(len(selection.curves))]
    candidates = []
    for curve, index, repeats in zip(selection.curves, selection.chosen, held_out, strict=True):
        entry = _candidate(experiment, curve, index)
        folds = [fold for repeat, each in enumerate(repeats) for fold in _by_fold(each, selection.folds, repeat)]
        entry["metrics"] = metrics(experiment.study.data, folds, curve.candidate.learner.gives_probabilities)
        candidates.append(_with_criteria(experiment, curve, entry) if command == "select" else entry)
    record = experiment_record(
        command,
        experiment,
        run,
        [*leaks(experiment.study), *selection.notices()],
        baseline=cautions.baseline(experiment, selection.folds.scored),
        best=candidates[selection.best]["name"],
        candidates=candidates,
    )
    names = [entry["name"] for entry in candidates]
    rows = (
        prediction_columns(
            experiment, experiment.config.cv.column, selection.folds, dict(zip(names, held_out, strict=True))
        )
        if predictions
        else None
    )
    return Result(record, rows)


def applicable_criteria(experiment: Experiment, candidate: Candidate) -> list[str]:
    return [name for name in CRITERIA if not why_not(name, candidate, experiment.study.data, experiment.procedure.loss)]


def true_risks(experiment: Experiment, candidate: Candidate) -> Floats | None:
    """Of each grid value's fit on all rows, where a generator knows the truth."""
    study, procedure = experiment.study, experiment.procedure
    if study.population is None:
        return None
    return true_risk(candidate.fit(study.data, procedure.seed), study.population, procedure.loss)


def dropped_outliers(experiment: Experiment, candidate: Candidate) -> Record | None:
    """From all rows. Each fold finds its own, from its training rows."""
    if candidate.preprocess.outliers == "none":
        return None
    study = experiment.study
    rows = np.flatnonzero(~candidate.preprocess.inliers(study.data))
    counts = np.bincount(study.data.strata[rows], minlength=len(study.data.classes))
    names = [study.row_names[row] for row in rows] if study.row_names else study.data.row_numbers[rows]
    return {"count": len(rows), "rows": names, "by_class": dict(zip(study.data.classes, counts, strict=False)) or None}


def prediction_columns(
    experiment: Experiment, fold_column: str | None, folds: Folds, by_candidate: dict[str, list[HeldOut]]
) -> Record:
    """A line per held-out row, repeat and candidate."""
    study, data = experiment.study, experiment.study.data
    columns: dict[str, list[Any]] = {}
    for name, repeats in by_candidate.items():
        for repeat, held_out in enumerate(repeats):
            order = np.argsort(held_out.rows)
            rows, predicted = held_out.rows[order], held_out.predicted[order, 0]
            actual, fold = data.y[rows], folds.assignment[repeat, rows] + 1
            if data.classes:
                actual, predicted = (np.array(data.classes)[codes.astype(int)] for codes in (actual, predicted))
            elif data.task != "regression":
                actual, predicted = (
                    np.full(len(rows), ""),
                    predicted.astype(int) + 1 if data.task == "clustering" else predicted,
                )
            if fold_column:
                fold = np.array(study.fold_labels[fold_column])[data.given_folds[fold_column][rows]]
            part = {
                "row": data.row_numbers[rows],
                "repeat": np.full(len(rows), repeat + 1),
                "fold": fold,
                "actual": actual,
                "predicted": predicted,
            }
            if len(by_candidate) > 1:
                part["candidate"] = np.full(len(rows), name)
            if study.row_names:
                part["id"] = np.array(study.row_names)[rows]
            for key, values in part.items():
                columns.setdefault(key, []).extend(values.tolist())
    return columns


def _candidate(experiment: Experiment, curve: Curve, index: int) -> Record:
    grid, criterion = curve.candidate.grid, experiment.procedure.criterion
    rows = [
        {
            "params": params,
            "dof": curve.dof[i],
            "train_error": curve.train_error[i],
            "cv_error": curve.cv_error[i],
            "cv_se": curve.cv_se[i],
            "skipped": curve.skipped.get(i),
        }
        | ({"strength": curve.strength[i]} if criterion == "strength" else {})
        for i, params in enumerate(grid)
    ]
    tied = [grid[i] for i in np.flatnonzero(best_values(curve, criterion)).tolist() if i != index]
    outliers = dropped_outliers(experiment, curve.candidate)
    return {"name": curve.candidate.name, "chosen": grid[index], "tied": tied, "outliers": outliers, "curve": rows}


def _with_criteria(experiment: Experiment, curve: Curve, entry: Record) -> Record:
    """A criterion that does not apply has null values and no choice."""
    usable = applicable_criteria(experiment, curve.candidate)
    shown = ["strength"] if "strength" in usable else PENALTIES
    values = {name: criterion_values(curve, name) if name in usable else np.nan * curve.dof for name in shown}
    risks = true_risks(experiment, curve.candidate)
    for i, row in enumerate(entry["curve"]):
        row["criteria"] = {name: each[i] for name, each in values.items()}
        if risks is not None:
            row["true_risk"] = None if row["skipped"] else risks[i]
    choices = {name: choose(curve, name) for name in usable}
    return entry | {"choices": {name: None if i is None else curve.candidate.grid[i] for name, i in choices.items()}}


def _by_fold(held_out: HeldOut, folds: Folds, repeat: int) -> list[HeldOut]:
    """Cut into folds where that matters, which is for AUC; a fold of one row has none."""
    if held_out.second_class is None:
        return [held_out]
    if folds.count == len(held_out.rows):
        return [HeldOut(held_out.rows, held_out.predicted, held_out.losses, None)]
    assignment = folds.assignment[repeat, held_out.rows]
    parts = np.split(np.argsort(assignment, kind="stable"), np.bincount(assignment).cumsum()[:-1])
    return [
        HeldOut(held_out.rows[p], held_out.predicted[p], held_out.losses[p], held_out.second_class[p]) for p in parts
    ]
