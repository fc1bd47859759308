"""What a learner declares, and the path of models that it fits."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any, ClassVar, Literal, Self, get_args, get_origin

import numpy as np

from predlearn_cli.base.caching import cached_property
from predlearn_cli.core.arrays import Bools, Floats, Ints
from predlearn_cli.core.dataset import Dataset, Task
from predlearn_cli.core.description import CoefficientErrors, CoefficientPath, Description, Node, TermCurve
from predlearn_cli.core.families import ClassFamily, Family, Gaussian, Tweedie
from predlearn_cli.core.features.encoding import Encoded, Encoding
from predlearn_cli.core.features.preprocess import Preprocess
from predlearn_cli.core.moments import Moments
from predlearn_cli.core.notices import Notice
from predlearn_cli.core.target import Target

End = Literal["low", "high"]
Scalar = bool | int | float | str | None


@dataclass(frozen=True)
class Option:
    """A learner's setting, or its complexity axis."""

    name: str
    kind: Any  # int, float, bool, a Literal of words, or any other type that a config can spell
    help: str
    low: float | None = None
    high: float | None = None
    above_low: bool = False  # whether `low` itself is out of bounds
    simpler: End | None = None
    default: Any = None
    never_overfits: bool = False  # if so, the end of its grid matters only while the error still falls
    whole_range: bool = False  # for a key of undeclared type: whether a range with a `count` is rounded

    @property
    def choices(self) -> tuple[str, ...] | None:
        return get_args(self.kind) if get_origin(self.kind) is Literal else None


def option(kind: Any, default: Any, help: str, **more: Any) -> Any:
    """Declares a field of a learner as one of its options."""
    return field(default=default, metadata={"option": Option("", kind, help, default=default, **more)})


@dataclass(frozen=True)
class Training:
    """One training set, preprocessed."""

    inputs: Encoded
    target: Target  # any weights are positive, and their mean is 1
    task: Task
    classes: tuple[str, ...]
    seed: int
    needs_dof: bool = True  # False in a fold, where a costly DoF may be left NaN
    text_labels: bool = False  # as in `Dataset`
    power: float = 0  # as in `Dataset`

    def __post_init__(self) -> None:
        object.__setattr__(self, "target", self.target.normalised())

    @property
    def weights(self) -> Floats | None:
        """(n,), for a learner that `takes_weights`."""
        return self.target.weights

    @property
    def z(self) -> Floats:
        """(n, m): the inputs as a matrix."""
        return self.inputs.matrix

    @property
    def encoding(self) -> Encoding:
        return self.inputs.encoding

    @property
    def y(self) -> Floats:
        """(n,): numbers, or codes into `classes`."""
        return self.target.values

    @property
    def family(self) -> Family:
        """The likelihood that a fit to these rows maximises."""
        if self.classes:
            return self.class_family
        return Tweedie(self.power) if self.power else Gaussian()

    @cached_property
    def class_family(self) -> ClassFamily:
        return ClassFamily.among(np.flatnonzero(np.bincount(self.y)))


@dataclass(frozen=True)
class Prediction:
    """A path's answers for n rows at its G values."""

    values: Floats  # (n, G) means, log densities or squared distances; or (classes, n, G) probabilities
    tie_order: Floats | None = None  # (classes, n): the lowest wins a tied vote
    clusters: Ints | None = None  # (n, G)
    clipped: Bools | None = None  # (n, G): where a density's factor was raised to the least allowed

    def at_exposure(self, target: Target) -> "Prediction":
        """A path answers for one unit of exposure. These are its answers for the rows' own."""
        return self if target.offset is None else Prediction(self.values * target.exposure[:, None])


@dataclass(frozen=True, kw_only=True)
class ModelPath(ABC):
    """The models at each of G values of the axis."""

    dof: Floats  # (G,), NaN where undefined
    notices: tuple[Notice, ...] = ()  # indexed along the path; the code SKIPPED marks a value that has no model
    holds_rows: ClassVar[bool] = False  # whether the model contains its training rows

    @abstractmethod
    def predict(self, z: Floats) -> Prediction: ...

    def form(self, inputs: Encoded) -> Any:
        """The inputs as `predict` takes them."""
        return inputs.matrix

    @property
    def takes_frame(self) -> bool:
        return False

    @property
    def gives_probabilities(self) -> bool:
        """False if its values only mark the class that it answers."""
        return True

    def toward(self, code: int) -> Self:
        """The same models. Any that are stated as the log-odds of one of two classes are restated for this one."""
        return self

    def parameters(self, encoding: Encoding, classes: tuple[str, ...]) -> dict[str, Any]:
        """The model at the path's first value, in the data's own units, as the record's `model` holds it."""
        return {}

    def describe(self, training: Training) -> Description:
        """The model at the path's first value, for a reader."""
        return []

    def selected(self, encoding: Encoding) -> list[str] | None:
        """The features in use at the path's first value; None unless the learner selects among them."""
        return None

    def coefficient_path(self, training: Training) -> CoefficientPath | None:
        """None unless the model is linear in its terms."""
        return None

    def term_curves(self) -> Sequence[TermCurve]:
        """The model at the path's first value, if it is a sum of one curve for each feature."""
        return ()

    def diagram(self, training: Training) -> Node | None:
        """The model at the path's first value, if it is a tree."""
        return None


@dataclass(frozen=True)
class Restandardising:
    """How standard scaling changes when one row is left out: each input's variance, in all-row units."""

    training: Training

    @property
    def scaled(self) -> Bools:
        return self.training.encoding.is_number & self.training.encoding.varies

    def shrink(self, rows: Ints) -> Floats:
        """(rows, m): the fraction of each input's scatter that goes with the row."""
        weights = self.training.target.take(rows).row_weights[:, None]
        shrink: Floats = self.scaled * self.training.z[rows] ** 2 * weights / (len(self.training.y) - weights)
        return shrink

    def variances(self, rows: Ints) -> Floats:
        """(rows, m): without each row."""
        n = len(self.training.y)
        weights = self.training.target.take(rows).row_weights[:, None]
        return np.where(self.scaled, (1 - self.shrink(rows)) * n / (n - weights), 1.0)


class MomentFitter(ABC):
    """Fits a path from the cross moments of some columns and y, which folds can share."""

    @abstractmethod
    def columns(self, x: Floats) -> Floats: ...

    @abstractmethod
    def fit(self, moments: Moments) -> tuple[Encoding, ModelPath] | None:
        """None unless the moments determine every value's model to full accuracy."""

    @abstractmethod
    def squared_errors(self, encoding: Encoding, path: Any, moments: Moments) -> Floats | None:
        """(G,): what `fit` returned, scored on the rows with these moments; None if that would lose digits."""


LeftOut = Callable[[Ints], tuple[Prediction, Bools]]
"""For some rows: what the models trained without each would predict for it, and where that is exact."""


@dataclass(frozen=True)
class Learner(ABC):
    """Frozen settings. A subclass in `learners/` with a `name` is found by the config, `list`, docs and tests."""

    name = ""
    summary: ClassVar[str]
    tasks: ClassVar[tuple[Task, ...]]
    axis: ClassVar[Option | None] = None
    raw_inputs = False  # True: unscaled numbers, level codes, and NaN where missing
    takes_weights = False  # True: its fits and shortcuts follow `Training.weights`
    takes_log_link = False  # True: it fits any `Training.family`, and predicts for one unit of exposure
    takes_frame = False  # True: the user's own cells too, as `training.inputs.frame`
    moments_take_levels = False  # True: `by_moments` is asked of tables with categories too
    # From this many cells, its time goes to compiled code, so that threads serve as well as processes.
    compiled_from_cells: ClassVar[float] = 200_000
    any_grid_key: ClassVar[bool] = False  # True: `grid_option` accepts keys that are not declared
    rerunnable: ClassVar[bool] = True  # False: no config can name it, so `verify` cannot rebuild it
    unsavable: ClassVar[str] = ""  # why its models cannot be saved, if so

    @abstractmethod
    def fit_path(self, training: Training, values: Sequence[Any]) -> ModelPath:
        """The models at ascending `values` of the axis (at [None], without one)."""

    def default_grid(self, training: Training) -> dict[str, list[Any]]:
        """Ascending values of the axis, and of any option that is best chosen with it and has not been set.

        `training` is all the rows that the selection sees; a fold has about four fifths of them.
        """
        return {}

    def coefficient_errors(self, training: Training, value: Any) -> CoefficientErrors | None:
        """None unless the fit at this value is plain least squares or maximum likelihood."""
        return None

    def check(self, data: Dataset, values: Sequence[Any], inputs: int) -> None:  # noqa: B027
        """Raises UserError, before any work, for data that cannot be handled. `inputs` counts encoded columns."""

    def working_bytes(self, rows: int) -> int:
        """What a fit holds besides its rows, if that can be large. Fewer folds then run side by side."""
        return 0

    def why_infeasible(self, value: Any, rows: int, encoding: Encoding) -> str | None:
        """Why this value cannot be fitted on so many rows."""
        return None

    def remedy_for_failure(self) -> str | None:
        """What to try when no value could be fitted, if simpler values or more rows are not the cure."""
        return None

    # Exact shortcuts. Each may decline by returning None, and validation then refits.

    def leave_one_out(
        self, training: Training, values: Sequence[Any], rescaling: Restandardising | None
    ) -> LeftOut | None:
        return None

    def by_moments(self, data: Dataset, values: Sequence[Any], preprocess: Preprocess) -> MomentFitter | None:
        """Asked only of numeric data, unless `moments_take_levels`. It is used only if no number is missing."""
        return None

    # What configs and grids need to know.

    @classmethod
    def options(cls) -> dict[str, Option]:
        declared = [each for each in fields(cls) if "option" in each.metadata]
        return {each.name: replace(each.metadata["option"], name=each.name) for each in declared}

    def settings(self) -> dict[str, Any]:
        """The options that are set, as a record's config holds them."""
        values = {key: getattr(self, key) for key in self.options()}
        return {key: value for key, value in values.items() if value is not None}

    def grid_option(self, key: str) -> Option | None:
        """The declaration of a key that may stand in a grid."""
        declared = self.axis if self.axis and key == self.axis.name else self.options().get(key)
        return declared if declared and declared.kind in (int, float) else None

    def allows(self, params: dict[str, Any]) -> bool:
        """For a key whose bounds are not declared: False if this grid point is known to be out of them."""
        return True

    def at(self, params: dict[str, Any]) -> tuple[Self, Any]:
        """A grid point as the settings that a path shares, and the value along that path."""
        others = dict(params)
        value = others.pop(self.axis.name) if self.axis else None
        return replace(self, **others) if others else self, value

    @classmethod
    def described(cls, task: Task) -> str:
        """What it fits for this task, as a phrase for a paper."""
        return cls.summary[0].lower() + cls.summary[1:].rstrip(".")

    @property
    def supported_tasks(self) -> tuple[Task, ...]:
        return self.tasks

    @property
    def gives_probabilities(self) -> bool:
        return True

    @property
    def libraries(self) -> tuple[str, ...]:
        """The distributions, besides predlearn and NumPy, whose versions its results depend on."""
        return ()
