"""Choosing a grid value: a pure function of a curve."""

from collections.abc import Callable, Iterator

import numpy as np

from predlearn_cli.core.arrays import EQUAL, Bools, Floats
from predlearn_cli.core.candidate import Candidate
from predlearn_cli.core.dataset import Dataset
from predlearn_cli.core.errors import UserError
from predlearn_cli.core.losses import Loss
from predlearn_cli.core.notices import Notice
from predlearn_cli.core.resampling.strength import STRONG
from predlearn_cli.core.resampling.validation import Curve


def _vc(p: Floats, n: int) -> Floats:
    root = np.sqrt(p - p * np.log(p) + np.log(n) / (2 * n))
    return np.where(root < 1, 1 / (1 - root), np.nan)


PENALTIES: dict[str, Callable[[Floats, int], Floats]] = {  # factors on the training error, with p = DoF / n
    "fpe": lambda p, n: (1 + p) / (1 - p),
    "schwarz": lambda p, n: 1 + p * np.log(n) / (1 - p),
    "gcv": lambda p, n: 1 / (1 - p) ** 2,
    "vc": _vc,
}
CRITERIA = ("cv", "one-se", *PENALTIES, "strength")


def why_not(criterion: str, candidate: Candidate, data: Dataset, loss: Loss) -> str | None:
    """Why the criterion does not apply."""
    if data.task == "clustering":
        return None if criterion == "strength" else "held-out distortion always falls with more clusters"
    if criterion == "strength":
        return "it is for clustering"
    if criterion == "one-se" and not all(_directions(candidate).values()):
        return "the simpler end of the grid is not declared"
    if criterion in PENALTIES:
        if data.task != "regression" or loss.name != "squared":
            return "it is for regression with the squared loss"
        if data.group is not None or data.time is not None:
            return "it takes rows to be independent, which `group` and `time` deny"
        if candidate.preprocess.outliers != "none":
            return "removing outliers makes the training error too small"
    return None


def criterion_values(curve: Curve, criterion: str) -> Floats:
    if criterion not in PENALTIES:
        return curve.strength if criterion == "strength" else curve.cv_error
    p = curve.dof / curve.rows
    return np.where(p < 1 - EQUAL, curve.train_error * PENALTIES[criterion](p, curve.rows), np.nan)


def ties_with_least(errors: Floats, rounding: float = 0.0) -> Bools:
    least = np.nanmin(errors)
    limit = least + EQUAL * abs(least)
    tied: Bools = errors <= (max(limit, rounding) if rounding else limit)
    return tied


def best_values(curve: Curve, criterion: str) -> Bools:
    """The grid values that the criterion holds equally good; none if it has no number for any."""
    values = criterion_values(curve, criterion)
    if np.isnan(values).all():
        return np.zeros(len(values), dtype=bool)
    if criterion == "strength":
        strong = values >= STRONG - EQUAL
        return ties_with_least(np.where(strong, -_complexity(curve), np.nan) if strong.any() else -values)
    tied = ties_with_least(values, curve.rounding)
    if criterion != "one-se":
        return tied
    least = _simplest(curve, tied)
    within: Bools = values <= values[tied].max() + curve.cv_se[least] * (1 + EQUAL)
    return within


def choose(curve: Curve, criterion: str) -> int | None:
    best = best_values(curve, criterion)
    return _simplest(curve, best) if best.any() else None


def must_choose(curve: Curve, criterion: str) -> int:
    name = curve.candidate.name
    if len(curve.skipped) == len(curve.cv_error):
        raise UserError(
            f"No grid value of {name} can be fitted on every fold: "
            f"{curve.skipped[_simplest(curve, np.isnan(curve.cv_error))]}.",
            "Add simpler values, or give each fold more training rows.",
            "grid",
        )
    if len(curve.cv_error) == 1:
        return 0
    if (index := choose(curve, criterion)) is None:
        reason, remedy = {
            "one-se": ("one split has no standard error", "Use several folds, or `criterion: cv`."),
            "strength": ("the folds hold too few rows to be clustered alone", "Use fewer folds, such as `folds: 2`."),
        }.get(criterion, ("each has too many degrees of freedom for these rows, or none", "Use `criterion: cv`."))
        raise UserError(f"{criterion} has no value for any grid value of {name}: {reason}.", remedy, "criterion")
    return index


def grid_edge(curve: Curve, index: int, criterion: str) -> Iterator[Notice]:
    """The choice is at an end of a grid that could go further, and is no exact fit."""
    candidate, values = curve.candidate, criterion_values(curve, criterion)
    params = candidate.grid[index]
    if criterion != "strength" and abs(values[index]) <= curve.rounding:
        return
    for key, axis in candidate.axes.items():
        option, value = candidate.learner.grid_option(key), params[key]
        if option is None or type(value) not in (int, float) or value not in (axis[0], axis[-1]):
            continue
        lowest = value == axis[0]
        blocked = not lowest and index in curve.at_limit
        if not blocked and value != (option.low if lowest else option.high):
            yield Notice(
                "grid-edge",
                f"The chosen {key} = {value:g} is the {'lowest' if lowest else 'highest'} on the grid, and a better "
                f"value may lie beyond it. Extend `grid.{key}` {'downward' if lowest else 'upward'}.",
            )


def needs_whole_fit(candidate: Candidate, criterion: str) -> bool:
    return criterion in PENALTIES or len(candidate.axes) > 1


def _directions(candidate: Candidate) -> dict[str, int]:
    """For each grid key that varies: +1 if complexity grows along it, −1 if it falls, 0 if that is unknown."""
    ends = {
        key: declared.simpler if (declared := candidate.learner.grid_option(key)) else None for key in candidate.axes
    }
    return {key: {"low": 1, "high": -1, None: 0}[end] for key, end in ends.items()}


def _complexity(curve: Curve) -> Floats:
    """Each grid value's rank, the simplest first: along the one key that varies, else by degrees of freedom."""
    candidate = curve.candidate
    keys = []
    for key, direction in _directions(candidate).items():
        rank = {value: position for position, value in enumerate(candidate.axes[key])}
        keys.append([(direction or 1) * rank[params[key]] for params in candidate.grid])
    if len(keys) != 1:
        keys.insert(0, np.nan_to_num(curve.dof, nan=np.inf).round(9).tolist())
    return np.lexsort(keys[::-1]).argsort().astype(float)


def _simplest(curve: Curve, among: Bools) -> int:
    return int(np.where(among, _complexity(curve), np.inf).argmin())
