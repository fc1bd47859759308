"""`plot`, and the figures of an HTML page."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from predlearn_cli.api.call import Call, File, Source, as_columns, as_path, execution_of
from predlearn_cli.base.errors import UserError, suggest, system_errors
from predlearn_cli.base.files import check_outputs, write_atomically
from predlearn_cli.core.dataset import UNSUPERVISED
from predlearn_cli.core.losses.amounts import Squared
from predlearn_cli.experiments.cv import CrossValidation, cross_validate
from predlearn_cli.experiments.describe import DataDescription, describe
from predlearn_cli.experiments.fit import Fitted, fit
from predlearn_cli.experiments.learning import LearningCurves, learning_curves
from predlearn_cli.experiments.nested import Assessment, assess
from predlearn_cli.experiments.results import ConfiguredResult, ExperimentResult, Result
from predlearn_cli.experiments.scenes.data import data_scene
from predlearn_cli.experiments.scenes.effects import effects_scene
from predlearn_cli.experiments.scenes.evidence import class_forecasts, final_forecast, forecasts, why_no_forecasts
from predlearn_cli.experiments.scenes.fit import fit_scene
from predlearn_cli.experiments.scenes.path import path_scene, with_paths_only
from predlearn_cli.experiments.scenes.rates import totals_of
from predlearn_cli.experiments.scoring import Scored
from predlearn_cli.experiments.setup import Experiment, read_roles
from predlearn_cli.report.document import Picture
from predlearn_cli.report.figures import (
    curves,
    data,
    errors,
    evidence,
    fits,
    page,
    rates,
    style,
    subgroups,
    survival,
    text,
)
from predlearn_cli.runtime.settings import Execution

OF_PROBABILITIES = {
    "roc": evidence.roc,
    "calibration": evidence.calibration,
    "decision": evidence.decision,
    "survival": survival.kaplan_meier,
}
OF_TRIALS = {"trials": errors.trials, "bias-variance": curves.bias_variance}
KINDS = (
    "curve",
    "path",
    "fit",
    "effects",
    "words",
    "data",
    "nested",
    *OF_PROBABILITIES,
    "importance",
    "subgroups",
    "learning",
    *OF_TRIALS,
)
USUAL_KIND = {"nested-cv": "nested", "fit": "fit", "evaluate": "fit", "describe": "data"}  # otherwise `curve`
MADE_BY = {
    **dict.fromkeys(["curve", "path"], "cv(…)"),
    **dict.fromkeys(["fit", "effects", "words"], "fit(…) or nested_cv(…, final=True)"),
    **dict.fromkeys(["nested", *OF_PROBABILITIES], "nested_cv(…)"),
    **dict.fromkeys(OF_TRIALS, "select(…, trials=N)"),
    "importance": "nested_cv(…, importance=True)",
    "subgroups": "nested_cv(…, by=COLUMN) or evaluate(…, by=COLUMN)",
    "data": "describe(…)",
}
IMAGE_FORMATS = ("png", "svg", "pdf")
DEFAULT_TRIALS = 100

Drawing = Callable[[], Figure]


def plot(source: "Source | Result", /, *, strict: bool = False, **keywords: Any) -> Figure:
    """What does it look like? Takes `kind`, `at`, `by`, `trials`, `out` and a config's keys.

    Given a result, it draws from that, and runs no validation again. `strict` raises any warning.
    """
    figure, result = plot_with_result(source, **keywords)
    if strict and result.warnings:
        raise UserError(result.warnings[0].message, place="strict")
    return figure


def plot_with_result(
    source: "Source | Result",
    /,
    *,
    kind: str | None = None,
    at: Sequence[str | float] | str | float = (),
    by: Sequence[str] | None = None,
    trials: int | None = None,
    out: File | None = None,
    **keywords: Any,
) -> tuple[Figure, Result]:
    """The figure, and the result that it is drawn from."""
    kind = kind or USUAL_KIND.get(source.command if isinstance(source, Result) else "", "curve")
    values = [str(value) for value in np.atleast_1d(np.array(at, dtype=object))]
    ending = Path(out or "").suffix[1:].casefold()
    if kind not in KINDS:
        raise UserError(f"There is no figure '{kind}'.", suggest(kind, KINDS), "--kind")
    if out and ending not in IMAGE_FORMATS:
        raise UserError(f"{Path(out).name} is not an image's name.", "End it in .png, .svg or .pdf.", "--out")
    if values and kind != "fit":
        raise UserError("This option is for --kind fit.", "Add that, or leave it out.", "--at")
    if trials is not None and kind not in OF_TRIALS:
        raise UserError("This option is for --kind trials or bias-variance.", "Add one, or leave it out.", "--trials")
    if bool(by) != (kind == "subgroups" and not isinstance(source, Result)):
        raise UserError("To draw subgroups from data, --kind subgroups and --by go together.", "Give both.", "--by")
    if isinstance(source, Result):
        result, execution = source, execution_of(keywords)
        _check_given(result, kind, out, [*keywords, *["trials"] * (trials is not None)])
    else:
        call = Call.of(source, keywords, data_only=kind == "data")
        call.check_outputs(out=out)
        result, execution = _computed(call, kind, trials, as_columns(by)), call.execution
    with system_errors(), execution.cores():
        drawing = _drawing(kind, result, values)
        if drawing is None:
            remedy = f"Give it the result of {MADE_BY[kind]}, or the data." if kind in MADE_BY else "Give it the data."
            raise UserError(f"This result does not hold what the figure '{kind}' needs.", remedy, "kind")
        figure = style.drawn(drawing)
    if out:
        with system_errors():
            write_atomically(Path(out), style.image(figure, ending))
    return figure, result


def page_pictures(result: Result, jobs: int | None = None) -> list[Picture]:
    with Execution(jobs).cores():
        return [
            Picture(caption, style.image(style.drawn(drawing), "svg"), section)
            for section, drawings in page.by_section(result).items()
            for caption, drawing in drawings
        ]


def _refuse_unsuited(kind: str, experiment: Experiment) -> None:
    task, loss = experiment.study.data.task, experiment.procedure.loss
    if kind == "survival" and task != "survival":
        raise UserError(f"This figure is for a time to an event, and the task is {task}.", "Try --kind fit.", "--kind")
    is_of_rates = kind == "calibration" and experiment.study.data.power
    if kind in OF_PROBABILITIES and not is_of_rates and (error := why_no_forecasts(experiment)):
        raise error
    if kind in ("effects", "words", "importance") and task in UNSUPERVISED:
        raise UserError(f"This figure needs a target, which {task} has not.", "Try --kind fit.", "--kind")
    if kind == "words" and not any(each.preprocess.text for each in experiment.procedure.candidates):
        raise UserError("There is no text for predlearn to score.", "List it in `dataset.text`.", "--kind")
    if kind == "bias-variance" and not (task == "regression" and isinstance(loss, Squared)):
        problem = f"Bias² and variance add up to a regression's squared error, not to the {loss.title}."
        remedy = "Use `loss: squared`." if task == "regression" else "Try --kind trials."
        raise UserError(problem, remedy, "--kind")
    if kind in OF_TRIALS and experiment.study.population is None:
        problem = "This figure redraws the data, so it needs a generator with its columns as drawn."
        raise UserError(problem, "Use one that `predlearn list` shows, or try --kind curve.", "--kind")


def _check_given(result: Result, kind: str, out: File | None, further_keywords: Sequence[str]) -> None:
    if further_keywords:
        problem = "A result is drawn as it was computed."
        raise UserError(problem, "Leave this out, or give the data in its place.", further_keywords[0])
    if isinstance(result, ExperimentResult):
        _refuse_unsuited(kind, result.experiment)
    with system_errors():
        check_outputs({"--out": as_path(out)}, result.config.inputs if isinstance(result, ConfiguredResult) else ())


def _computed(call: Call, kind: str, trials: int | None, by: Sequence[str]) -> Result:
    """The result that a figure of this kind is drawn from."""
    if kind == "data":
        with call.reading():
            roles = read_roles(call.config)
            if not roles.features:
                raise UserError("No column is left to draw.", "List some in `dataset.features`.")
            return describe(call.config, roles)
    with call.running("plot", kind, trials, with_test=kind == "fit", by=by) as (experiment, runner):
        _refuse_unsuited(kind, experiment)
        if kind in ("curve", "path"):
            return cross_validate(with_paths_only(experiment) if kind == "path" else experiment, runner)
        if kind in OF_TRIALS:
            return cross_validate(experiment, runner, "select", trials or DEFAULT_TRIALS)
        if kind in ("fit", "effects", "words"):
            return fit(experiment, runner)
        if kind == "learning":
            return learning_curves(experiment, runner)
        return assess(experiment, runner, importance=kind == "importance")


def _drawing(kind: str, result: Result, at: Sequence[str]) -> Drawing | None:
    """None if the result does not hold what that kind needs."""
    match kind, result:
        case "data", DataDescription() if result.roles.features:
            return partial(data.data, data_scene(result.config, result.roles))
        case "curve", CrossValidation():
            return partial(curves.curve, result)
        case "path", CrossValidation():
            return partial(curves.path, path_scene(result))
        case "trials", CrossValidation() | Assessment() if result.trials:
            return partial(errors.trials, result)
        case "bias-variance", CrossValidation() if result.trials:
            return partial(curves.bias_variance, result)
        case "learning", LearningCurves():
            return partial(errors.learning, result)
        case "fit", Fitted():
            return partial(fits.fit, fit_scene(result, at))
        case "effects", Fitted():
            return partial(fits.effects, effects_scene(result))
        case "words", Fitted():
            if not result.words:
                raise UserError("The chosen model uses no word.", "Try --kind effects.", "--kind")
            return partial(text.words, result.words)
        case "fit" | "effects" | "words", Assessment() if result.final:
            return _drawing(kind, result.final, at)
        case "nested", Assessment():
            return partial(errors.nested, result, result.entries)
        case "importance", Assessment() if result.delivered.importance is not None:
            return partial(errors.importance, result, result.entries)
        case "calibration", Assessment() | Fitted() | Scored() if totals := totals_of(result):
            return partial(rates.observed_against_expected, totals)
        case _, Assessment() if kind in OF_PROBABILITIES:
            if not (found := forecasts(result)):
                raise UserError("The held-out rows are all of one class.", "Hold out more of them.", "outer")
            return partial(OF_PROBABILITIES[kind], found)
        case "subgroups", Assessment() | Scored() if result.subgroups:
            return partial(subgroups.by_level, result, result.subgroups)
        case "fit", Scored():
            return page.predicted_against_actual(result)
        case _, Scored() if kind in OF_PROBABILITIES and (found := class_forecasts(result)):
            return partial(OF_PROBABILITIES[kind], found)
        case _, Fitted() | Scored() if kind in OF_PROBABILITIES and (forecast := final_forecast(result)):
            return partial(OF_PROBABILITIES[kind], [forecast])
    return None
