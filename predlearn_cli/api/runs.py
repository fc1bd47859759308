"""A function for each command.

`cv`, `select`, `nested_cv`, `fit` and `describe` are public. Each takes a DataFrame, or the name of a config, an
example or a data file. Further keywords are a config's top-level keys, its `dataset` keys, and the options `set`,
`jobs`, `scheduler` and `resume`. A failed gate raises nothing: see the result's `passed`.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from predlearn_cli.api.call import Call, File, Source, as_columns, as_path
from predlearn_cli.api.model import Model, load
from predlearn_cli.api.results import (
    CvResult,
    DescribeResult,
    EvaluateResult,
    FitResult,
    NestedCvResult,
    write,
    write_predictions,
)
from predlearn_cli.base.errors import UserError
from predlearn_cli.base.files import check_outputs
from predlearn_cli.experiments import catalogue as cataloguing
from predlearn_cli.experiments import describe as describing
from predlearn_cli.experiments import fit as fitting
from predlearn_cli.experiments import verify as verifying
from predlearn_cli.experiments.cv import cross_validate
from predlearn_cli.experiments.gates import Gates
from predlearn_cli.experiments.nested import assess
from predlearn_cli.experiments.predict import Answers
from predlearn_cli.experiments.results import Result
from predlearn_cli.experiments.scoring import prepare_scoring, score
from predlearn_cli.experiments.setup import read_roles
from predlearn_cli.report.formats import format_for


def cv(source: Source, /, **keywords: Any) -> CvResult:
    """How does error change with complexity? Its keywords are those of `select`, but for `trials`."""
    if "trials" in keywords:
        raise UserError("`cv` runs no trials.", "Use `select` or `nested_cv`.", "trials")
    return _cross_validate("cv", source, None, **keywords)


def select(source: Source, /, *, trials: int | None = None, **keywords: Any) -> CvResult:
    """Which complexity, by which rule? Also takes `out`, `format`, `predictions`, `max_error` and `strict`."""
    return _cross_validate("select", source, trials, **keywords)


def _cross_validate(
    command: str,
    source: Source,
    trials: int | None,
    out: File | None = None,
    format: str | None = None,
    predictions: File | None = None,
    max_error: float | None = None,
    strict: bool = False,
    **keywords: Any,
) -> CvResult:
    call = Call.of(source, keywords)
    call.check_outputs(out=out, predictions=predictions)
    format = format_for(as_path(out), format)
    with call.running(command, trials) as (experiment, runner):
        gates = Gates.checked(experiment, strict, max_error)
        result = CvResult.of(gates.apply(cross_validate(experiment, runner, command, trials)))
    if predictions:
        write_predictions(result.held_out, predictions)
    _write(call, result, out, format)
    return result


def nested_cv(
    source: Source,
    /,
    *,
    save: File | None = None,
    final: bool = False,
    importance: bool = False,
    by: Sequence[str] | None = None,
    trials: int | None = None,
    out: File | None = None,
    format: str | None = None,
    predictions: File | None = None,
    max_error: float | None = None,
    against: File | None = None,
    strict: bool = False,
    **keywords: Any,
) -> NestedCvResult:
    """What error will new data see? `final` also fits the result's `model`, as `fit` would; `save` saves it too."""
    final = final or save is not None
    if final and trials:
        raise UserError("Trials redraw the data, so they give no one model.", "Run them apart.", "--save")
    call = Call.of(source, keywords)
    call.check_outputs(against, out=out, predictions=predictions, save=save)
    format = format_for(as_path(out), format)
    with call.running("nested-cv", trials, importance, final, with_test=final, by=as_columns(by)) as (
        experiment,
        runner,
    ):
        gates = Gates.checked(experiment, strict, max_error, as_path(against))
        if save:
            fitting.refuse_unsavable(experiment.procedure.candidates)
        assessed = assess(experiment, runner, importance, trials, delivers=final)
        result = NestedCvResult.of(gates.apply(assessed))
    if save:
        result.model.save(save)
    if predictions:
        write_predictions(result.held_out, predictions)
    _write(call, result, out, format)
    return result


def fit(
    source: Source,
    /,
    *,
    save: File | None = None,
    intervals: bool = True,
    out: File | None = None,
    format: str | None = None,
    max_error: float | None = None,
    strict: bool = False,
    **keywords: Any,
) -> FitResult:
    """What is the model? Without `intervals`, a regression skips the folds that only prediction intervals need."""
    call = Call.of(source, keywords)
    call.check_outputs(out=out, save=save)
    format = format_for(as_path(out), format)
    with call.running("fit", intervals, max_error is None, with_test=True) as (experiment, runner):
        gates = Gates.checked(experiment, strict, max_error)
        if save:
            fitting.refuse_unsavable(experiment.procedure.candidates)
        gate_needs_cv = max_error is not None and experiment.study.test is None
        result = FitResult.of(gates.apply(fitting.fit(experiment, runner, gate_needs_cv, intervals)))
    if save:
        result.model.save(Path(save))
    _write(call, result, out, format)
    return result


def describe(
    source: Source, /, *, out: File | None = None, format: str | None = None, **keywords: Any
) -> DescribeResult:
    """What is in the data?"""
    call = Call.of(source, keywords, data_only=True)
    call.check_outputs(out=out)
    format = format_for(as_path(out), format)
    with call.reading():
        result = DescribeResult.of(describing.describe(call.config, read_roles(call.config)))
    _write(call, result, out, format)
    return result


def predict(
    source: Source,
    /,
    *,
    model: Path,
    interval: float | None,
    out: Path | None,
    format: str | None,
    strict: bool,
    **keywords: Any,
) -> Answers:
    call = Call.of(source, keywords, data_only=True)
    call.check_outputs(model, out=out)
    format = format_for(out, format, default="csv")
    result = Gates(strict).apply(load(model).answers(call, interval))
    _write(call, result, out, format)
    return result


def evaluate(
    source: Source,
    /,
    *,
    model: Model | Path,
    by: Sequence[str] | None = None,
    out: File | None = None,
    format: str | None = None,
    max_error: float | None = None,
    against: File | None = None,
    strict: bool = False,
    **keywords: Any,
) -> EvaluateResult:
    model = model if isinstance(model, Model) else load(model)
    predictor = model.predictor
    call = Call.of(source, {"loss": predictor.evident_loss} | keywords, data_only=True)
    call.check_outputs(model.file, against, out=out)
    format = format_for(as_path(out), format)
    with call.reading():
        experiment = prepare_scoring(predictor, call.config, as_columns(by), model.file)
        gates = Gates.checked(experiment, strict, max_error, as_path(against))
        result = EvaluateResult.of(gates.apply(score(predictor, experiment, model.file)))
    _write(call, result, out, format)
    return result


def verify(record: Path, /, *, out: Path | None, format: str | None, strict: bool, **keywords: Any) -> Result:
    old, config = verifying.recorded_config(record)
    call = Call.of(config, keywords)
    call.check_outputs(out=out)
    format = format_for(out, format)
    with config.placing_errors(), call.execution.runner() as runner:
        result = Gates(strict).apply(verifying.verify(record, old, config, runner))
    _write(call, result, out, format)
    return result


def catalogue(out: Path | None, format: str | None) -> Result:
    check_outputs({"--out": out}, ())
    result = cataloguing.catalogue()
    if out:
        write(result, out, format_for(out, format))
    return result


def _write(call: Call, result: Result, out: File | None, format: str) -> None:
    if out:
        call.execution.progress.stage(f"writing {Path(out).name}")
        write(result, out, format, call.execution.jobs)
