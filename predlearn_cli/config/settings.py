"""A config, checked as far as it can be without its data."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from predlearn_cli.config.schema import ConfigKeys, DatasetKeys, PreprocessKeys, SplitKeys
from predlearn_cli.config.tree import Tree
from predlearn_cli.core.candidate import Params
from predlearn_cli.core.errors import UserError
from predlearn_cli.core.learner import Learner
from predlearn_cli.core.resampling.splits import Splitter
from predlearn_cli.data.builtin import shipped
from predlearn_cli.data.cells import Reading
from predlearn_cli.data.formats.reader import files_behind
from predlearn_cli.data.formats.source import STANDARD_INPUT
from predlearn_cli.data.roles import Request

Costs = dict[str, dict[str, float]]
_INNER_KEYS = {*DatasetKeys.model_fields, *PreprocessKeys.model_fields, *SplitKeys.model_fields, "estimator"}


@dataclass(frozen=True)
class CandidateSettings:
    name: str
    learner: Learner
    axes: dict[str, list[Any]]
    grid: list[Params]
    preprocess: PreprocessKeys

    def resolved(self) -> dict[str, Any]:
        options = {key: getattr(self.learner, key) for key in self.learner.options() if key not in self.axes}
        learner = {"name": self.learner.name} | {key: value for key, value in options.items() if value is not None}
        return {"learner": learner, "grid": self.axes, "preprocess": self.preprocess.model_dump()}


@dataclass(frozen=True)
class Config:
    keys: ConfigKeys
    request: Request
    candidates: list[CandidateSettings]
    cv: Splitter
    outer: Splitter
    loss: str | Costs | None
    tree: Tree
    file: Path | None

    @property
    def inputs(self) -> list[Path]:
        """The files that a run reads, which no output may replace."""
        paths = [path for path in (self.request.path, self.request.test) if path]
        bundled = [shipped("datasets") / f"{self.request.name}.csv"] if self.request.name else []
        return [*filter(None, [self.file]), *bundled, *(file for path in paths for file in files_behind(path))]

    def resolved(self, record_folder: Path) -> dict[str, Any]:
        """As a config with every default spelled out, and its paths relative to the record."""
        dataset = self.keys.dataset.model_dump(exclude_defaults=True) | self.request.settings
        for key in ("path", "test"):
            if path := getattr(self.request, key):
                dataset[key] = relative_path(path, record_folder)
        methods: dict[str, Any] = {"preprocess": self.keys.preprocess.model_dump()}
        if self.keys.candidates:
            methods["candidates"] = [{"name": each.name, **each.resolved()} for each in self.candidates]
        elif self.candidates:
            methods = self.candidates[0].resolved()
        splits = {splitter.key: _split_keys(splitter) for splitter in (self.cv, self.outer)}
        return {"dataset": dataset, **methods, **splits, "seed": self.keys.seed}

    @contextmanager
    def placing_errors(self) -> Iterator[None]:
        """Adds the file and line to an error that names a config key."""
        try:
            yield
        except UserError as error:
            key, comma, rest = error.place.partition(",")
            parts = tuple(key.split("."))
            if parts[0] not in ConfigKeys.model_fields or not set(parts[1:]) <= _INNER_KEYS:  # a file's name
                raise
            raise UserError(error.problem, error.remedy, self.tree.place(parts) + comma + rest) from None


def relative_path(path: str, folder: Path) -> str:
    return path if path == STANDARD_INPUT else Path(os.path.relpath(Path(path).resolve(), folder.resolve())).as_posix()


def reading_of(keys: DatasetKeys) -> Reading:
    return Reading(
        **{each.name: getattr(keys, each.name) for each in fields(Reading) if each.name in DatasetKeys.model_fields}
    )


def _split_keys(splitter: Splitter) -> dict[str, Any]:
    if splitter.column:
        return {"column": splitter.column}
    return (
        {"holdout": splitter.holdout, "repeats": splitter.repeats}
        if splitter.holdout
        else {"folds": splitter.folds, "repeats": splitter.repeats}
    )
