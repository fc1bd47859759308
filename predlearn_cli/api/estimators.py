"""The user's own estimator or Pipeline, as a learner."""

import re
import sys
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from importlib import metadata
from typing import TYPE_CHECKING, Any

from predlearn_cli.core.arrays import Floats
from predlearn_cli.core.dataset import Feature, Task
from predlearn_cli.core.errors import UserError
from predlearn_cli.core.learner import Learner, Training
from predlearn_cli.core.process_wide import without_warnings
from predlearn_cli.learners.parts.foreign import Foreign, cloned, parameters, parts

if TYPE_CHECKING:
    from pandas import DataFrame

    from predlearn_cli.api.originals import Original

TASKS: dict[str | None, Task] = {"classifier": "classification", "regressor": "regression"}


def as_learner(estimator: Any, frame: "DataFrame | None") -> Learner:
    """Any object with `fit` and `predict`. `frame` is the data, if it is one: a Pipeline gets its columns' types."""
    from predlearn_cli.api.originals import originals_of

    if isinstance(estimator, Learner):
        return estimator
    if isinstance(estimator, type):
        name = estimator.__name__
        raise UserError(f"{name} is a class, not an object.", f"Pass {name}().", "learner")
    name = type(estimator).__name__
    if not (hasattr(estimator, "fit") and hasattr(estimator, "predict")):
        remedy = "Pass a learner's name, or an object with both, such as a Pipeline that ends in a model."
        raise UserError(f"This {name} lacks `fit` or `predict`.", remedy, "learner")
    try:
        template = cloned(estimator)
    except Exception as error:  # a user's object may raise anything
        problem = f"This {name} cannot be copied for each fit: {error}"
        raise UserError(problem, "Let its __init__ do no more than keep its arguments.", "learner") from error
    originals = {} if frame is None else originals_of(frame)
    return EstimatorObject(name=name, raw_inputs=_is_pipeline(estimator), template=template, originals=originals)


@dataclass(frozen=True, eq=False, kw_only=True)
class EstimatorObject(Foreign):
    summary = "An estimator that was passed in Python."
    unsavable = "an estimator object can be stored only as a pickle, which runs code when it is opened"
    rerunnable = False

    name: str
    raw_inputs: bool
    template: Any  # our copy, which is never fitted
    originals: Mapping[str, "Original"] = field(repr=False)
    params: Any = None

    def new_model(self) -> Any:
        return cloned(self.template)

    def inputs(self, z: Floats, features: tuple[Feature, ...]) -> Any:
        from predlearn_cli.api.originals import frame_of

        return frame_of(z, features, self.originals) if self.raw_inputs else z.copy()

    def labels(self, training: Training) -> Any:
        from predlearn_cli.api.originals import class_labels

        return class_labels(training.classes, training.encoding.features, self.originals)

    def settings(self) -> dict[str, Any]:
        """For a reader. Checkpoints go by the object's state and code, since a repr leaves much out."""
        has_repr = repr(self.template) != object.__repr__(self.template)
        if has_repr:
            text = " ".join(repr(self.template).split())
        else:
            arguments = [f"{key}={value!r}" for key, value in parameters(self.template).items()]
            text = f"{self.name}({', '.join(arguments)})"
        return {"estimator": re.sub(" at 0x[0-9a-fA-F]+", "", text)}

    @property
    def supported_tasks(self) -> tuple[Task, ...]:
        task = TASKS.get(_estimator_type(self.template))
        return (task,) if task else self.tasks

    @property
    def libraries(self) -> tuple[str, ...]:
        kinds = [kind for part in parts(self.build(0)) for kind in type(part).__mro__]
        packages = {kind.__module__.partition(".")[0] for kind in kinds}
        names = {name for package in packages for name in _distributions(package)}
        if "scikit-learn" in names:
            names.add("scipy")
        if self.raw_inputs:
            names.add("pandas")
        return tuple(sorted(names))

    def _identity(self) -> Any:
        return [id(self.template), super()._identity()]


def _is_pipeline(estimator: Any) -> bool:
    pipelines = sys.modules.get("sklearn.pipeline")
    return pipelines is not None and isinstance(estimator, pipelines.Pipeline)


def _estimator_type(estimator: Any) -> str | None:
    """As scikit-learn's tags have it; None if the object does not say."""
    if "sklearn" in sys.modules:
        from sklearn.utils import get_tags

        with suppress(AttributeError), without_warnings():
            if declared := get_tags(estimator).estimator_type:
                return str(declared)
    return getattr(estimator, "_estimator_type", None)


@cache
def _distributions(package: str) -> list[str]:
    if package == "sklearn":  # the usual case is spared a search through every installed file
        return ["scikit-learn"]
    if package == "__main__" or package in sys.stdlib_module_names:
        return []
    return metadata.packages_distributions().get(package, [])
