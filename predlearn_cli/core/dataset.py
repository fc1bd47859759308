"""The rows that an experiment runs on."""

from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from predlearn_cli.base.archive import stored
from predlearn_cli.base.caching import cached_property
from predlearn_cli.base.errors import UserError
from predlearn_cli.core.arrays import Floats, Ints, sorted_distinct
from predlearn_cli.core.rows import Rows
from predlearn_cli.core.target import Target

Task = Literal["regression", "classification", "ordinal", "survival", "clustering", "density"]
WITH_CLASSES: tuple[Task, ...] = ("classification", "ordinal")
UNSUPERVISED: tuple[Task, ...] = ("clustering", "density")
HeldAs = Literal["number", "log", "days"]  # the natural log of the data's number, or a date's days since 1970
UNSEEN = -1
"""The code of a level that the training file did not have."""


@stored("feature")
@dataclass(frozen=True, slots=True)
class Feature:
    name: str
    levels: tuple[str, ...] | None = None  # None for a number
    held_as: HeldAs = "number"
    part_of: str | None = None  # the date or text that a step made it from


def count_inputs(features: tuple[Feature, ...]) -> int:
    """Columns after encoding."""
    return sum(1 if feature.levels is None else len(feature.levels) for feature in features)


@dataclass(frozen=True)
class Dataset(Rows):
    """Rows to learn from."""

    target: Target
    features: tuple[Feature, ...]
    task: Task
    row_numbers: Ints  # (n,): each row's place among the file's data rows, from 1
    classes: tuple[str, ...] = ()
    group: Ints | None = None
    time: Floats | None = None
    in_blocks: bool = False  # whether `time` is only the order of a series, in which folds may train on later rows too
    given_folds: dict[str, Ints] = field(default_factory=dict)  # by column name
    positive: int = 1  # of two classes, the one of interest
    text_labels: bool = False  # whether the classes came from Python as text, even if they look like numbers
    power: float = 0  # of the Tweedie likelihood that the loss sets, with a log link; 0 for least squares

    @property
    def y(self) -> Floats:
        return self.target.values

    def take(self, rows: Ints) -> "Dataset":
        """As if the other rows had never been. To score rows as part of the whole, use `target.take`."""
        return replace(
            super().take(rows),
            target=self.target.take(rows).with_own_censoring_weights(),
            row_numbers=self.row_numbers[rows],
            group=None if self.group is None else self.group[rows],
            time=None if self.time is None else self.time[rows],
            given_folds={name: folds[rows] for name, folds in self.given_folds.items()},
        )

    def place_of(self, name: str) -> int:
        return [feature.name for feature in self.features].index(name)

    def as_classification(self) -> "Dataset":
        """A time to an event as any classifier can take it: the rows whose class is known, with their weights."""
        target = replace(self.target.with_own_censoring_weights(), follow_up=None)
        return replace(self, target=target, task="classification").take(np.flatnonzero(target.row_weights))

    def scored_on(self, rows: Ints) -> "Dataset":
        """Folds in time score only the later rows, which are censored sooner, and so need weights of their own."""
        if self.target.follow_up is None or not self.is_forecast:
            return self
        rows = sorted_distinct(rows)
        later = self.target.follow_up[rows]
        if later.is_censored_early.any() and not later.is_free_at_horizon.any():
            raise UserError(
                "The horizon is beyond the follow-up of the later rows, which the folds in time hold out.",
                f"Use one below {later.times.max():g}.",
                "dataset.horizon",
            )
        weights = self.target.row_weights.copy()
        weights[rows] = later.censoring_weights()
        return replace(self, target=replace(self.target, weights=weights))

    def with_features(self, columns: Ints) -> "Dataset":
        return replace(self, x=self.x[:, columns], features=tuple(self.features[j] for j in columns))

    @property
    def is_forecast(self) -> bool:
        """Whether every fold trains on earlier times alone."""
        return self.time is not None and not self.in_blocks

    @cached_property
    def unit_count(self) -> int:
        """Of groups; without groups, of rows."""
        return len(self if self.group is None else sorted_distinct(self.group))

    @cached_property
    def has_gaps(self) -> bool:
        return bool(np.isnan(self.x.sum()))

    @cached_property
    def numeric(self) -> Ints:
        return np.array([j for j, feature in enumerate(self.features) if feature.levels is None], dtype=int)

    @cached_property
    def inputs(self) -> int:
        return count_inputs(self.features)

    @property
    def class_sizes(self) -> Ints:
        return np.bincount(self.y, minlength=len(self.classes)) if self.classes else np.zeros(0, dtype=int)

    @property
    def class_totals(self) -> Floats:
        """The weight of each class; without weights, its rows."""
        return self.target.class_totals(len(self.classes)) if self.classes else np.zeros(0)

    @property
    def numbers(self) -> Floats:
        """The numeric columns; not a copy if all are."""
        numeric = self.numeric
        return self.x if len(numeric) == len(self.features) else self.x[:, numeric]

    @property
    def strata(self) -> Ints:
        return self.y if self.classes else np.zeros(len(self), dtype=int)
