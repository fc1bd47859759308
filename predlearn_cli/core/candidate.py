"""A learner with its grid and preprocessing, and its fit to one set of rows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from predlearn_cli.core.arrays import Floats, Ints
from predlearn_cli.core.dataset import Dataset
from predlearn_cli.core.errors import UserError
from predlearn_cli.core.learner import Learner, ModelPath, Training
from predlearn_cli.core.notices import AT_LIMIT, SKIPPED, Notice
from predlearn_cli.core.preprocessing import Encoding, Preprocess, unchanged

Params = dict[str, Any]


@dataclass(frozen=True)
class Strand:
    """The grid values that one path covers."""

    learner: Learner
    values: Sequence[Any]
    indices: Sequence[int]  # into the grid


@dataclass(frozen=True)
class GridFit:
    """Fitted preprocessing, and the paths that cover a grid."""

    encoding: Encoding
    paths: list[tuple[Sequence[int], ModelPath]]
    size: int
    notices: tuple[Notice, ...]
    kept: Ints | None = None  # the training rows left by outlier removal, if it dropped any

    @property
    def skipped(self) -> list[str]:
        return [notice.message for notice in self.notices if notice.code == SKIPPED]

    @property
    def warnings(self) -> list[Notice]:
        return [notice for notice in self.notices if notice.code not in (SKIPPED, AT_LIMIT)]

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
    grid: Sequence[Params]  # ascending, the last key fastest
    preprocess: Preprocess

    def only(self, index: int) -> "Candidate":
        return replace(self, grid=[self.grid[index]])

    @cached_property
    def axes(self) -> dict[str, list[Any]]:
        """The values of each grid key that has several."""
        values = {key: list(dict.fromkeys(params[key] for params in self.grid)) for key in self.grid[0]}
        return {key: each for key, each in values.items() if len(each) > 1}

    @cached_property
    def strands(self) -> list[Strand]:
        members: dict[Learner, list[tuple[Any, int]]] = {}
        for index, params in enumerate(self.grid):
            learner, value = self.learner.at(params)
            members.setdefault(learner, []).append((value, index))
        return [Strand(learner, [v for v, _ in pairs], [i for _, i in pairs]) for learner, pairs in members.items()]

    def feasible(self, rows: int, encoding: Encoding) -> tuple[list[Strand], list[Notice]]:
        """The strands cut down to what so many rows can fit, and notices of where they were cut."""
        strands, notices = [], []
        for strand in self.strands:
            values, indices = [], []
            for value, index in zip(strand.values, strand.indices, strict=True):
                if reason := strand.learner.why_infeasible(value, rows, encoding):
                    notices.append(Notice(SKIPPED, reason, index))
                else:
                    values.append(value)
                    indices.append(index)
            if values:
                strands.append(Strand(strand.learner, values, indices))
                if isinstance(values[-1], int) and strand.learner.why_infeasible(values[-1] + 1, rows, encoding):
                    notices.append(Notice(AT_LIMIT, "", indices[-1]))
        return strands, notices

    def prepare(
        self, data: Dataset, seed: int, needs_dof: bool, medians: Floats | None = None, overwrite: bool = False
    ) -> Training:
        raw = self.learner.raw_inputs
        encoding = unchanged(data.features) if raw else self.preprocess.learn(data, medians)
        z = data.x if raw else encoding.apply(data.x, overwrite)
        return Training(z, data.y, encoding, data.task, data.classes, seed, needs_dof)

    def fit(self, data: Dataset, seed: int, rows: Ints | None = None) -> GridFit:
        """Preprocessing and every path, from scratch: on all rows, or on a fold's `rows` (then without DoF)."""
        # A fold of data without gaps will never need its medians.
        medians = None if rows is None or data.has_gaps else np.full(len(data.numeric), np.nan)
        own = data if rows is None else data.take(rows)
        inliers = self.preprocess.inliers(own)
        if not inliers.any():
            problem = "Every training row is an outlier in some column."
            raise UserError(problem, "Set it to none.", "preprocess.outliers")
        kept = None if inliers.all() else np.flatnonzero(inliers)
        own = own if kept is None else own.take(kept)
        training = self.prepare(own, seed, rows is None, medians, overwrite=own is not data)
        strands, notices = self.feasible(len(training.y), training.encoding)
        paths = [(strand.indices, strand.learner.fit_path(training, strand.values)) for strand in strands]
        notices += [replace(each, index=indices[each.index]) for indices, path in paths for each in path.notices]
        return GridFit(training.encoding, paths, len(self.grid), (*notices, *_absent_classes(training)), kept)


def _absent_classes(training: Training) -> Iterator[Notice]:
    if training.classes:
        for code in np.flatnonzero(np.bincount(training.y, minlength=len(training.classes)) == 0):
            yield Notice(
                "rare-class",
                f"Some training set has no row of the class '{training.classes[code]}', so it cannot be predicted "
                "there. Merge it with another class, or collect more of it.",
            )
