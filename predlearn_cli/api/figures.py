"""`plot`, and the figures of an HTML page."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from predlearn_cli.api.call import Call, File, Source
from predlearn_cli.core.errors import UserError, suggest, system_errors
from predlearn_cli.execution.files import write_atomically
from predlearn_cli.execution.settings import Execution
from predlearn_cli.experiments.cv import CrossValidation, cross_validate
from predlearn_cli.experiments.describe import DataDescription, describe
from predlearn_cli.experiments.fit import Fitted, fit
from predlearn_cli.experiments.learning import LearningCurves, learning_curves
from predlearn_cli.experiments.nested import Assessment, assess
from predlearn_cli.experiments.results import Result
from predlearn_cli.experiments.scenes.data import data_scene
from predlearn_cli.experiments.scenes.fit import fit_scene
from predlearn_cli.experiments.setup import read_roles
from predlearn_cli.report.figures import data, errors, fits, style

KINDS = ("curve", "fit", "data", "nested", "learning", "trials")
IMAGE_FORMATS = ("png", "svg", "pdf")
DEFAULT_TRIALS = 100


@dataclass(frozen=True)
class Drawing:
    about: str
    draw: Callable[[], Figure]


def plot(source: Source, /, **keywords: Any) -> Figure:
    """What does it look like? Takes `kind`, `at`, `trials` and `out`, and the keywords of `cv`."""
    return plot_with_result(source, **keywords)[0]


def plot_with_result(
    source: Source,
    /,
    *,
    kind: str = "curve",
    at: Sequence[str] = (),
    trials: int | None = None,
    out: File | None = None,
    **keywords: Any,
) -> tuple[Figure, Result]:
    if kind not in KINDS:
        raise UserError(f"There is no figure '{kind}'.", suggest(kind, KINDS), "--kind")
    if out and Path(out).suffix[1:].casefold() not in IMAGE_FORMATS:
        raise UserError(f"{Path(out).name} is not an image's name.", "End it in .png, .svg or .pdf.", "--out")
    for option, given, owner in (("--at", at, "fit"), ("--trials", trials, "trials")):
        if given and kind != owner:
            raise UserError(f"This option is for --kind {owner}.", "Add that, or leave it out.", option)
    call = Call.of(source, keywords, data_only=kind == "data")
    call.check_outputs(out=out)
    result = _run(call, kind, trials)
    with call.reading():
        drawings = _drawings(result, [str(value) for value in at])
    if not drawings:
        raise UserError("No column is left to draw.", "List some in `dataset.features`.")
    with style.house_style():
        figure = drawings[0].draw()
    if out:
        with system_errors():
            write_atomically(Path(out), style.image(figure, Path(out).suffix[1:].casefold()))
    return figure, result


def page_pictures(result: Result) -> list[tuple[str, bytes]]:
    with Execution().cores(), style.house_style():
        return [(each.about, style.image(each.draw(), "svg")) for each in _drawings(result)]


def _run(call: Call, kind: str, trials: int | None) -> Result:
    if kind == "data":
        with call.reading():
            return describe(call.config, read_roles(call.config))
    with call.running("plot", kind, trials, with_test=kind == "fit") as (experiment, runner):
        if kind == "fit":
            return fit(experiment, runner)
        if kind == "learning":
            return learning_curves(experiment, runner)
        if kind == "nested":
            return assess(experiment, runner)
        if kind == "trials":
            return cross_validate(experiment, runner, "select", trials or DEFAULT_TRIALS)
        return cross_validate(experiment, runner)


def _drawings(result: Result, at: Sequence[str] = ()) -> list[Drawing]:
    if isinstance(result, DataDescription) and result.roles.features:
        scene = data_scene(result.config, result.roles)
        return [Drawing("Box plots and scatter plots of the columns", partial(data.data, scene))]
    if isinstance(result, Fitted):
        panels = fit_scene(result.experiment, result.chosen, at)
        return [Drawing("The fitted model over the data", partial(fits.fit, panels))]
    if isinstance(result, CrossValidation | Assessment) and result.trials:
        return [Drawing("Box plots over fresh samples", partial(errors.trials, result))]
    if isinstance(result, Assessment):
        return [Drawing("Inner and test error in each outer fold", partial(errors.nested, result))]
    if isinstance(result, LearningCurves):
        return [Drawing("Error against the number of training rows", partial(errors.learning, result))]
    if isinstance(result, CrossValidation):
        return [Drawing("Training and CV error against complexity", partial(errors.curve, result))]
    return []
