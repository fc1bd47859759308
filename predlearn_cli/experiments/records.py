"""The JSON record: the one thing that tables, files, gates and `verify` are all made from."""

import json
import math
import platform
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from predlearn_cli import __version__
from predlearn_cli.core.errors import UserError
from predlearn_cli.core.notices import Notice
from predlearn_cli.core.runner import IN_PLACE, Runner
from predlearn_cli.data.formats.source import encoding_of
from predlearn_cli.data.study import Study
from predlearn_cli.experiments.setup import Experiment

FORMAT = 1
MAX_RECORD_BYTES = 200_000_000
Record = dict[str, Any]


@dataclass(frozen=True)
class Run:
    """How a command is run, which never changes its numbers."""

    runner: Runner = IN_PLACE
    record_folder: Path = field(default_factory=Path)


@dataclass(frozen=True)
class Result:
    record: Record
    predictions: Record | None = None  # columns of row-by-row results, if asked for


def record(command: str, config: Record, notices: Iterable[Notice], **body: Any) -> Record:
    warnings = [{"code": code, "message": text} for code, text in dict.fromkeys((n.code, n.message) for n in notices)]
    versions = {"predlearn": __version__, "python": platform.python_version(), "numpy": np.__version__}
    head = {"format": FORMAT, "command": command, "config": config, "versions": versions, "warnings": warnings}
    finished: Record = plain(head | body)
    return finished


def dataset_entry(study: Study) -> Record:
    data = study.data
    return {
        "source": study.source,
        "task": data.task,
        "rows": len(data),
        "features": [feature.name for feature in data.features],
        "categorical": [feature.name for feature in data.features if feature.levels is not None],
        "missing_cells": np.count_nonzero(np.isnan(data.x)) if data.has_gaps else 0,
        "target": study.schema.target,
        "target_logged": study.schema.target in study.schema.logged,
        "classes": data.classes or None,
        "left_out": study.left_out,
        "notes": study.notes,
        **study.hashes,
    }


def experiment_record(command: str, experiment: Experiment, run: Run, notices: Iterable[Notice], **body: Any) -> Record:
    procedure, dataset = experiment.procedure, dataset_entry(experiment.study)
    config = experiment.resolved_config(run.record_folder)
    result = record(
        command, config, notices, dataset=dataset, loss=procedure.loss.name, criterion=procedure.criterion, **body
    )
    if any(candidate.learner.any_grid_key for candidate in procedure.candidates):
        from importlib.metadata import version

        result["versions"]["scikit-learn"] = version("scikit-learn")
    return result


def best_candidate(record: Record) -> Record:
    """Of `cv` or `select`."""
    best: Record = next(each for each in record["candidates"] if each["name"] == record["best"])
    return best


def chosen_row(candidate: Record) -> Record:
    chosen: Record = next(row for row in candidate["curve"] if row["params"] == candidate["chosen"])
    return chosen


def headline_entry(record: Record) -> Record:
    """Of `nested-cv`: the whole procedure, which is the one candidate if there are no others."""
    entry: Record = record.get("overall") or record["candidates"][0]
    return entry


def plain(value: Any) -> Any:
    """As strict JSON holds it: lists, and null for what is not finite."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, float):
        return value + 0.0 if math.isfinite(value) else None
    if isinstance(value, dict):
        return {key: plain(entry) for key, entry in value.items()}
    return [plain(entry) for entry in value] if isinstance(value, list | tuple) else value


def same_content(old: Record, new: Record, key: str = "sha256") -> bool:
    """A file whose line ends alone differ, as after a checkout on another system, is the same file."""
    return old.get(f"{key}_lf", old.get(key)) == new.get(f"{key}_lf", new.get(key))


def read_record(path: Path) -> Record:
    remedy = "Write one with `--out record.json`."
    if path.stat().st_size > MAX_RECORD_BYTES:
        raise UserError(f"A record is limited to {MAX_RECORD_BYTES:,} bytes.", remedy, path.name)
    content = path.read_bytes()
    try:
        found = json.loads(content.decode(encoding_of(content)).removeprefix("\ufeff"))
    except (ValueError, RecursionError) as error:
        raise UserError(f"This is not a record, or it is damaged: {error}.", remedy, path.name) from None
    if not isinstance(found, dict) or type(found.get("format")) is not int or found["format"] < 1:
        raise UserError("This is not a predlearn record.", remedy, path.name)
    if found["format"] > FORMAT:
        raise UserError(
            f"The record has format {found['format']}, newer than this version's {FORMAT}.",
            "Upgrade predlearn.",
            path.name,
        )
    shapes = {"command": str, "config": dict, "versions": dict, "warnings": list}
    if found.get("command") != "predict":
        shapes["dataset"] = dict
    for key, shape in shapes.items():
        if not isinstance(found.get(key), shape):
            raise UserError(f"The record is damaged: it has no proper '{key}'.", remedy, path.name)
    return found
