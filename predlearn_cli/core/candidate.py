"""A learner with its grid and preprocessing, and its fit to one set of rows."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import numpy as np

from predlearn_cli.base.caching import cached_property
from predlearn_cli.base.errors import UserError
from predlearn_cli.core.arrays import Floats, Ints
from predlearn_cli.core.dataset import Dataset
from predlearn_cli.core.features.encoding import Encoding
from predlearn_cli.core.features.preprocess import Preprocess, gap_fillers
from predlearn_cli.core.learner import Learner, ModelPath, Prediction, Training
from predlearn_cli.core.notices import Notice, Remarks
from predlearn_cli.core.rows import Rows

Params = dict[str, Any]
Predictions = Iterable[tuple[Sequence[int], Prediction]]
"""Each path's places in the grid, and what it predicts."""


def value_key(value: Any) -> Hashable:
    """What tells grid values apart: to scikit-learn 1 and 1.0 differ, and two objects may print alike."""
    if isinstance(value, dict):
        return tuple((key, value_key(entry)) for key, entry in value.items())
    if isinstance(value, list | tuple):
        return tuple(map(value_key, value))
    if value is None or isinstance(value, str | int | float):
        typed: tuple[Any, ...] = (type(value), value)
        return typed
    return id(value)


def distinct(values: Iterable[Any]) -> list[Any]:
    return list({value_key(value): value for value in values}.values())


def grid_points(axes: dict[str, list[Any]]) -> list[Params]:
    return [dict(zip(axes, values, strict=True)) for values in product(*axes.values())]


@dataclass(frozen=True)
class PathGrid:
    """The part of a grid that one path covers."""

    learner: Learner
    values: Sequence[Any]  # of the learner's axis
    indices: Sequence[int]  # into the grid


@dataclass(frozen=True)
class GridFit:
    """Fitted preprocessing, and the paths that cover a grid."""

    encoding: Encoding
    paths: Sequence[tuple[Sequence[int], ModelPath]]
    size: int  # of the grid
    class_sizes: Floats  # (classes,) training rows, or their weight
    remarks: Remarks
    kept: Ints | None = None  # the training rows left by outlier removal, if it dropped any

    def predictions(self, rows: Rows, overwrite: bool = False) -> Predictions:
        inputs = self.encoding.apply(rows, overwrite)
        return ((indices, path.predict(path.form(inputs))) for indices, path in self.paths)

    @property
    def takes_frame(self) -> bool:
        return any(path.takes_frame for _, path in self.paths)

    @property
    def dof(self) -> Floats:
        dof = np.full(self.size, np.nan)
        for indices, path in self.paths:
            dof[indices] = path.dof
        return dof


@dataclass(frozen=True)
class Candidate:
    name: str
    learner: Learner
    grid: Sequence[Params]  # ascending, the last key fastest; without the learner's axis until it is `completed`
    preprocess: Preprocess
    default_keys: tuple[str, ...] = ()  # those whose values the learner proposed

    def at(self, params: Params) -> "Candidate":
        return replace(self, grid=[params])

    def only(self, index: int) -> "Candidate":
        return self.at(self.grid[index])

    def placed(self, notices: Iterable[Notice]) -> list[tuple[Notice, Params]]:
        """Each with the grid value that it concerns, if it concerns one."""
        return [(notice, self.grid[notice.index] if notice.index >= 0 else {}) for notice in notices]

    @property
    def is_complete(self) -> bool:
        return self.learner.axis is None or self.learner.axis.name in self.grid[0]

    def completed(self, data: Dataset, seed: int) -> "Candidate":
        """With the learner's default grid for these rows, unless its axis has values already."""
        if self.learner.axis is None or self.is_complete:
            return self
        learner, _ = self.learner.at(self.grid[0] | {self.learner.axis.name: None})
        proposed = learner.default_grid(self.prepare(data, seed, needs_dof=False, medians=gap_fillers(data)))
        if self.learner.axis.name not in proposed:
            name = self.learner.axis.name
            raise UserError(f"{self.name} has no default values for {name}.", f"Add `grid: {{{name}: […]}}`.", "grid")
        defaults = {key: np.asarray(values).tolist() for key, values in proposed.items() if key not in self.grid[0]}
        grid = [given | default for given in self.grid for default in grid_points(defaults)]
        completed = replace(self, grid=grid, default_keys=tuple(defaults))
        completed.check(data)
        return completed

    def check(self, data: Dataset) -> None:
        """Raises UserError, before any work, for data that the learner cannot handle."""
        _, prepared = self.preprocess.learn_steps(self._as_taken(data))
        for each in self.path_grids:
            each.learner.check(prepared, each.values, prepared.inputs)

    @cached_property
    def axes(self) -> dict[str, list[Any]]:
        """The values of each grid key that has several."""
        values = {key: distinct(params[key] for params in self.grid) for key in self.grid[0]}
        return {key: each for key, each in values.items() if len(each) > 1}

    @cached_property
    def path_grids(self) -> list[PathGrid]:
        axis = self.learner.axis.name if self.learner.axis else None
        by_settings: dict[Hashable, list[int]] = {}
        for index, params in enumerate(self.grid):
            settings = [value for key, value in params.items() if key != axis]
            by_settings.setdefault(value_key(settings), []).append(index)
        grids = []
        for indices in by_settings.values():
            learner, _ = self.learner.at(self.grid[indices[0]])
            grids.append(PathGrid(learner, [self.grid[i][axis] if axis else None for i in indices], indices))
        return grids

    @property
    def gives_probabilities(self) -> bool:
        learners = [each.learner for each in self.path_grids] if self.is_complete else [self.learner]
        return all(learner.gives_probabilities for learner in learners)

    def feasible(self, rows: int, encoding: Encoding) -> tuple[list[PathGrid], Remarks]:
        """The path grids cut down to what so many rows can fit, and where they were cut."""
        grids = []
        skipped: dict[int, str] = {}
        at_limit = []
        for each in self.path_grids:
            reasons = [each.learner.why_infeasible(value, rows, encoding) for value in each.values]
            skipped |= {index: reason for index, reason in zip(each.indices, reasons, strict=True) if reason}
            kept = [i for i, reason in enumerate(reasons) if not reason]
            if not kept:
                continue
            grids.append(PathGrid(each.learner, [each.values[i] for i in kept], [each.indices[i] for i in kept]))
            last = each.values[kept[-1]]
            if isinstance(last, int) and each.learner.why_infeasible(last + 1, rows, encoding):
                at_limit.append(each.indices[kept[-1]])
        return grids, Remarks(skipped=skipped, at_limit=tuple(at_limit))

    def prepare(
        self, data: Dataset, seed: int, needs_dof: bool, medians: Floats | None = None, overwrite: bool = False
    ) -> Training:
        """Learns the preprocessing from these rows, and applies it to them."""
        data = self._as_taken(data)
        inputs = self.preprocess.learn(data, medians, self.learner.raw_inputs, overwrite)
        return Training(inputs, data.target, data.task, data.classes, seed, needs_dof, data.text_labels, data.power)

    def _as_taken(self, data: Dataset) -> Dataset:
        """A learner for survival deals with censoring itself, and a classifier needs it turned into weights."""
        if data.task != "survival":
            return data
        if "survival" in self.learner.supported_tasks:
            return replace(data, target=data.target.without_censoring_weights())
        return data.as_classification()

    def _learners(self) -> Iterator[Learner]:
        """With the settings of each grid point, which need not have a value of the axis yet."""
        no_value = {self.learner.axis.name: None} if self.learner.axis else {}
        return (self.learner.at(params | no_value)[0] for params in self.grid)

    @property
    def takes_weights(self) -> bool:
        """At every grid point, as one may replace a Pipeline's last step."""
        return all(learner.takes_weights for learner in self._learners())

    def working_bytes(self, rows: int) -> int:
        return max(learner.working_bytes(rows) for learner in self._learners())

    def fit(self, data: Dataset, seed: int, rows: Ints | None = None, for_new_rows: bool = True) -> GridFit:
        """Preprocessing and every path, from scratch: on all rows, or on a fold's `rows` (then without DoF).

        A fold's fit, and one that is not `for_new_rows`, may predict only rows of `data`.
        """
        own = data if rows is None else data.take(rows)
        kept = self._inliers(own)
        if kept is not None:
            own = own.take(kept)
        medians = None if rows is None and for_new_rows else gap_fillers(data)
        training = self.prepare(own, seed, rows is None, medians, overwrite=own is not data)
        grids, remarks = self.feasible(len(training.y), training.encoding)
        paths = [(each.indices, each.learner.fit_path(training, each.values)) for each in grids]
        class_sizes = own.class_totals
        of_paths = [Remarks.of(path.notices, indices) for indices, path in paths]
        remarks = Remarks.merge([remarks, *of_paths, Remarks(tuple(_absent_classes(data.classes, class_sizes)))])
        return GridFit(training.encoding, paths, len(self.grid), class_sizes, remarks, kept)

    def _inliers(self, data: Dataset) -> Ints | None:
        """None if all rows are."""
        inliers = self.preprocess.inliers(data)
        if not inliers.any():
            raise UserError(
                "Every training row is an outlier in some column.", "Set it to none.", "preprocess.outliers"
            )
        return None if inliers.all() else np.flatnonzero(inliers)


def _absent_classes(classes: Sequence[str], sizes: Ints) -> Iterator[Notice]:
    for code in np.flatnonzero(sizes == 0).tolist():
        yield Notice(
            "rare-class",
            f"Some training set has no row of the class '{classes[code]}', so it cannot be predicted there. "
            "Merge it with another class, or collect more of it.",
        )
