"""Looking into another library's estimator: its parameters and steps, and what that library expects of them."""

import copy
import inspect
import sys
from typing import Any

import numpy as np

from predlearn_cli.core.process_wide import without_warnings

_LIGHTGBM_VERBOSITY = {"verbose", "verbosity"}
_LIGHTGBM_LAYOUT = {"force_col_wise", "force_row_wise"}


def cloned(thing: Any) -> Any:
    """An unfitted copy, if scikit-learn knows how to make one; else a plain copy."""
    if "sklearn" not in sys.modules:
        return copy.deepcopy(thing)
    from sklearn.base import clone

    return clone(thing, safe=False)


def parameters(model: Any) -> dict[str, Any]:
    """With those of its steps, as `step__name`. Those of a plain object are its public attributes."""
    if hasattr(model, "get_params"):
        return dict(model.get_params(deep=True))
    return {name: value for name, value in getattr(model, "__dict__", {}).items() if not name.startswith("_")}


def parts(model: Any) -> list[Any]:
    """The model, and the estimators and transformers within it."""
    inner = [value for value in parameters(model).values() if hasattr(value, "fit") and not isinstance(value, type)]
    return [model, *inner]


def set_parameter(model: Any, key: str, value: Any) -> None:
    if hasattr(model, "set_params"):
        model.set_params(**{key: value})
    else:
        setattr(model, key, value)


def takes_any_parameter(model: Any, key: str) -> bool:
    """LightGBM's and XGBoost's estimators take more than they list."""
    path = key.rpartition("__")[0]
    owner = parameters(model).get(path) if path else model
    if not hasattr(owner, "set_params"):
        return False
    declared = inspect.signature(type(owner)).parameters.values()
    return any(each.kind is each.VAR_KEYWORD for each in declared)


def settle_lightgbm(model: Any) -> None:
    """By default it takes every core, prints, and picks its memory layout by a timing."""
    given = model.get_params()
    model.set_params(n_jobs=1)
    if not _LIGHTGBM_VERBOSITY & given.keys():
        model.set_params(verbosity=-1)
    if not _LIGHTGBM_LAYOUT & given.keys():
        model.set_params(force_col_wise=True)


def is_from_sklearn(part: Any) -> bool:
    return type(part).__module__.startswith("sklearn.")


def is_svm(part: Any) -> bool:
    from_svm = any(kind.__module__.startswith("sklearn.svm.") for kind in type(part).__mro__)
    return from_svm or getattr(part, "solver", None) == "liblinear"


def objection(model: Any) -> str | None:
    """scikit-learn's objection to a parameter's value.

    Its `fit` checks them before it looks at the data, and that error alone is both a ValueError and a TypeError.
    """
    for part in parts(model):
        if is_from_sklearn(part):
            try:
                with without_warnings():
                    cloned(part).fit(None, None)
            except Exception as error:
                if isinstance(error, ValueError) and isinstance(error, TypeError):
                    return str(error)
    return None


def ran_out_of_iterations(model: Any) -> bool:
    """Read from the model, since a warning cannot be caught safely on a thread."""
    limit = getattr(model, "max_iter", None)
    taken = getattr(model, "n_iter_", None)
    is_boosting = hasattr(model, "n_trees_per_iteration_")  # there, max_iter is the model's size
    if not isinstance(limit, int) or limit <= 0 or taken is None or is_boosting:
        return False
    return bool(np.max(taken, initial=0) >= limit)
