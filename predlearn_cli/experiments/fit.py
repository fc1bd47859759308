"""`fit`: the model itself, after selection if there is anything to select."""

from dataclasses import dataclass

import numpy as np

from predlearn_cli.core.candidate import Candidate, GridFit
from predlearn_cli.core.errors import UserError
from predlearn_cli.core.inference.metrics import metrics
from predlearn_cli.core.resampling.scores import HeldOut, Scorer
from predlearn_cli.diagnostics import cautions
from predlearn_cli.diagnostics.leaks import leaks, shared_rows
from predlearn_cli.experiments.cv import Selection, dropped_outliers
from predlearn_cli.experiments.predictor import Model
from predlearn_cli.experiments.records import Record, Run, experiment_record
from predlearn_cli.experiments.setup import Experiment


@dataclass(frozen=True)
class Fitted:
    record: Record
    model: Model
    chosen: list[Candidate]  # each candidate at its chosen value


def fit(experiment: Experiment, run: Run, saving: bool = False) -> Fitted:
    study, procedure = experiment.study, experiment.procedure
    for candidate in procedure.candidates:
        if saving and candidate.learner.unsavable:
            raise UserError(
                f"{candidate.name} cannot be saved: {candidate.learner.unsavable}.",
                "Leave it out, or run without it.",
                "--save",
            )
    notices, chosen, best, cv_error = list(leaks(study)), list(procedure.candidates), 0, None
    if sum(len(candidate.grid) for candidate in chosen) > 1:
        selection = Selection.make(experiment, run.runner, whole=False)
        chosen, best = [each.only(index) for each, index in zip(chosen, selection.chosen, strict=True)], selection.best
        notices += selection.notices()
        cv_error = selection.curves[best].cv_error[selection.chosen[best]]
    candidate = chosen[best]
    fitted = fit_one(experiment, candidate)
    notices += cautions.named(experiment, candidate, fitted.warnings)
    model = as_model(experiment, candidate, fitted)
    test: Record = {"test_error": None}
    if study.test is not None:
        scores = Scorer(procedure.loss.over(study.test.y), 1, keep=True).fold(
            fitted, study.test, np.arange(len(study.test))
        )
        notices += [
            *study.test_notices,
            *shared_rows(study.data, study.test),
            *cautions.clipped(int(scores.clipped[0])),
        ]
        quoted = metrics(study.test, [HeldOut.join(scores.held_out)], candidate.learner.gives_probabilities)
        test = {"test_error": scores.mean[0], "test_rows": len(study.test), "metrics": quoted}
    record = experiment_record(
        "fit",
        experiment,
        run,
        notices,
        name=candidate.name,
        learner=model.learner,
        params=model.params,
        dof=fitted.dof[0],
        train_error=Scorer(procedure.loss, 1).training_error(fitted, study.data)[0],
        cv_error=cv_error,
        **test,
        outliers=dropped_outliers(experiment, candidate),
        model=model.path.parameters(model.encoding, study.data.classes),
    )
    return Fitted(record, model, chosen)


def fit_one(experiment: Experiment, candidate: Candidate) -> GridFit:
    """A candidate with one grid value, on all rows."""
    fitted = candidate.fit(experiment.study.data, experiment.procedure.seed)
    if fitted.skipped:
        remedy = "Use a simpler grid value or a penalised learner, or more rows."
        raise UserError(f"{candidate.name} cannot be fitted: {fitted.skipped[0]}.", remedy, "grid")
    return fitted


def as_model(experiment: Experiment, candidate: Candidate, fitted: GridFit) -> Model:
    schema, loss = experiment.study.schema, experiment.procedure.loss
    return Model(candidate.learner.name, candidate.grid[0], schema, fitted.encoding, fitted.paths[0][1], loss)
