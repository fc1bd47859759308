"""Whether a better value may lie beyond the grid."""

from collections.abc import Iterator

import numpy as np

from predlearn_cli.core.learner import Option
from predlearn_cli.core.notices import Notice
from predlearn_cli.core.resampling.criteria import Criterion
from predlearn_cli.core.resampling.validation import Curve

GRID_EDGE = "grid-edge"


def grid_edge(curve: Curve, index: int, criterion: Criterion) -> Iterator[Notice]:
    """The choice is at an end of a grid that could go further, and is no exact fit."""
    candidate = curve.candidate
    if not criterion.fold_score and abs(criterion.values(curve)[index]) <= curve.rounding:
        return
    for key, axis in candidate.axes.items():
        option = candidate.learner.grid_option(key)
        value = candidate.grid[index][key]
        if option is None or type(value) not in (int, float) or value not in (axis[0], axis[-1]):
            continue
        is_lowest = value == axis[0]
        if _is_least(option, value) if is_lowest else (value == option.high or index in curve.at_limit):
            continue
        if not candidate.learner.allows(candidate.grid[index] | {key: _just_beyond(value, is_lowest)}):
            continue
        end, direction = ("lowest", "downward") if is_lowest else ("highest", "upward")
        from_the_end = axis if is_lowest else axis[::-1]
        if option.never_overfits and not _still_falls(curve, index, key, from_the_end):
            continue
        if key not in candidate.default_keys:
            proviso = "" if option.kind in (int, float) else ", if the estimator allows that"
            yield Notice(
                GRID_EDGE,
                f"The chosen {key} = {value:g} is the {end} on the grid, and a better value may lie beyond it. "
                f"Extend `grid.{key}` {direction}{proviso}.",
            )
        elif option.simpler == ("low" if is_lowest else "high"):
            continue  # a default grid starts from the simplest model there is
        elif criterion.fold_score or _still_falls(curve, index, key, from_the_end):
            yield Notice(
                GRID_EDGE,
                f"The chosen {key} is the {end} on the default grid, and a better value may lie beyond it. "
                f"Give a `grid.{key}` that reaches further {direction}.",
            )


def _is_least(option: Option, value: float) -> bool:
    """Where an estimator declares no bound, a count stops at 1 and anything else at 0."""
    if option.kind in (int, float):
        return value == option.low
    return value == 0 or (type(value) is int and value == 1)


def _just_beyond(value: float, downward: bool) -> float:
    step = 1 if type(value) is int else 1e-6 * abs(value)
    return value - step if downward else value + step


def _still_falls(curve: Curve, index: int, key: str, from_the_end: list[float]) -> bool:
    """Whether the curve is yet to flatten: did the grid's last tenth gain anything that matters?"""
    last_tenth = from_the_end[: max(1, len(from_the_end) // 10)]
    further_in = [params[key] not in last_tenth for params in curve.candidate.grid]
    gain = np.fmin.reduce(curve.cv_error[further_in]) - curve.cv_error[index]
    return bool(
        gain > np.fmax.reduce([0.01 * abs(curve.cv_error[index]), 0.01 * curve.baseline, 0.5 * curve.cv_se[index]])
    )
