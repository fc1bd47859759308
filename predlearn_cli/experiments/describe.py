"""`describe`: what is in the data."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from predlearn_cli.base.errors import listing
from predlearn_cli.config.settings import Config
from predlearn_cli.core.arrays import Floats, effective_count, weights_at, without_gaps
from predlearn_cli.core.dataset import WITH_CLASSES
from predlearn_cli.core.features.calendar import learnable_parts
from predlearn_cli.core.features.outliers import outlying
from predlearn_cli.core.features.text import LEAST_ROWS
from predlearn_cli.core.record_fields import hidden
from predlearn_cli.core.target import Target
from predlearn_cli.data.columns.column import Column
from predlearn_cli.data.columns.dates import iso
from predlearn_cli.data.columns.values import stand_ins
from predlearn_cli.data.columns.words import documents_of
from predlearn_cli.data.roles import Roles
from predlearn_cli.data.study import build_study
from predlearn_cli.data.weights import weighted_rows
from predlearn_cli.experiments.follow_up import follow_up_of
from predlearn_cli.experiments.results import ConfiguredResult, DatasetSummary
from predlearn_cli.experiments.setup import asked_task, implied_task

MOST_LEVELS = 100  # counted one by one


@dataclass(frozen=True)
class ColumnSummary:
    """The figures are NaN unless it holds numbers."""

    type: str
    missing: int
    mean: float = math.nan
    sd: float = math.nan  # over n − 1
    min: float = math.nan
    q1: float = math.nan
    median: float = math.nan
    q3: float = math.nan
    max: float = math.nan
    range: float = math.nan
    outliers: Sequence[str | int] = ()  # the rows beyond 1.5 IQR
    whiskers: tuple[float, float] | None = None
    distinct: int | None = None
    levels: dict[str, int] | None = None
    first: str | None = None  # date
    last: str | None = None
    parts: Sequence[str] | None = None  # of a date in `calendar`, that vary enough to learn from
    words: int | None = None  # of a column in `text`, that recur
    weighted_mean: float | None = None


@dataclass(frozen=True, kw_only=True)
class DataDescription(ConfiguredResult):
    dataset: DatasetSummary
    columns: dict[str, ColumnSummary]
    roles: Roles = hidden()
    weighted_classes: dict[str, float] | None = None  # each one's proportion of the weight


def describe(config: Config, roles: Roles) -> DataDescription:
    row_names = np.array(roles.row_names(), dtype=object)
    weights = _weights(roles)
    columns = {column.name: _summary(roles, column, row_names, weights) for column in _described(roles)}
    target = roles.target
    task = asked_task(config) or (implied_task(roles) if target else None)
    counts = _level_counts(roles, target) if target and task in WITH_CLASSES else None
    dataset = DatasetSummary(
        source=roles.request.name or roles.table.context.source,
        task=task,
        rows=len(roles.table),
        features=[column.name for column in roles.features],
        categorical=[
            each.name for each in roles.features if roles.kind(each) in ("category", "text") and each not in roles.text
        ],
        calendar=[column.name for column in roles.calendar] or None,
        text=[column.name for column in roles.text] or None,
        missing_cells=sum(columns[column.name].missing for column in roles.features),
        target=target.name if target else None,
        target_logged=target in roles.logged,
        classes=list(counts) if counts else None,
        class_counts=counts,
        logged=[column.name for column in roles.logged],
        left_out=roles.left_out,
        notes=[*roles.notes, *_about_codes(roles)],
        hashes=roles.table.hashes,
        follow_up=follow_up_of(build_study(roles, "survival")) if target and roles.event else None,
        exposure=roles.exposure.name if roles.exposure else None,
        weighted_by=roles.weights.name if roles.weights else None,
        effective_rows=None if weights is None else effective_count(weights),
    )
    by_weight = (
        _level_counts(roles, target, weights / weights.sum()) if target and counts and weights is not None else None
    )
    return DataDescription(
        command="describe", config=config, dataset=dataset, columns=columns, roles=roles, weighted_classes=by_weight
    )


def _described(roles: Roles) -> list[Column]:
    """All but the ignored; or, where features are listed, those and the columns with a role."""
    ignored = {roles.table.find(name) for name in roles.request.ignore}
    used = {
        *roles.features,
        roles.target,
        roles.event,
        roles.id,
        roles.weights,
        roles.exposure,
        roles.group,
        roles.time,
    }
    columns = [each for each in roles.table.columns if each not in ignored]
    return columns if roles.request.features is None else [each for each in columns if each in used]


def _about_codes(roles: Roles) -> Iterator[str]:
    coded = [column for column in _described(roles) if roles.kind(column) == "number" and column.suspect_codes]
    if coded:
        found = listing(f"{', '.join(column.suspect_codes)} in {column.name}" for column in coded)
        yield f"these look like missing-value codes, and count as numbers here until `missing` settles them: {found}"


def _weights(roles: Roles) -> Floats | None:
    """Of every row. A missing weight shows in its column's summary, and counts as 0 here."""
    if roles.weights is None:
        return None
    rows, weights = weighted_rows(roles.weights, np.flatnonzero(~np.isnan(roles.weights.numbers)), [])
    return np.bincount(rows, Target(rows, weights).normalised().weights, len(roles.table))


def _summary(roles: Roles, column: Column, row_names: Floats, weights: Floats | None) -> ColumnSummary:
    kind = roles.kind(column)
    if kind in ("number", "empty"):
        values = column.numbers_with_codes if column.suspect_codes else roles.values(column)
        summary = _of_numbers(values.astype(float, copy=False), row_names)
        present = ~np.isnan(values)
        if weights is None or column is roles.weights or not weights[present].any():
            return summary
        return replace(summary, weighted_mean=float(np.average(values[present], weights=weights[present])))
    missing = len(column) - column.count_present()
    if kind == "date":
        days = column.days if column.has_clear_dates else np.array([np.nan])
        parts = learnable_parts(column.local_days) if column in roles.calendar else None
        return ColumnSummary(
            kind, missing, first=iso(np.fmin.reduce(days)), last=iso(np.fmax.reduce(days)), parts=parts
        )
    if column in roles.text:
        recurring = np.count_nonzero(documents_of(column).rows_with_each_word(stand_ins(column)) >= LEAST_ROWS)
        return ColumnSummary(kind, missing, distinct=len(column.present_spellings), words=int(recurring))
    counts = _level_counts(roles, column)
    commonest = set(sorted(counts, key=lambda level: -counts[level])[:MOST_LEVELS])
    levels = {level: count for level, count in counts.items() if level in commonest}
    return ColumnSummary(kind, missing, distinct=len(counts), levels=levels if kind == "category" else None)


def _of_numbers(values: Floats, row_names: Floats) -> ColumnSummary:
    present = without_gaps(values)
    if not len(present):
        return ColumnSummary("number", len(values))
    least, q1, median, q3, greatest = np.percentile(present, [0, 25, 50, 75, 100]).tolist()
    beyond = outlying(values, "iqr")
    inside = values[~beyond]
    return ColumnSummary(
        "number",
        missing=len(values) - len(present),
        mean=float(present.mean()),
        sd=float(present.std(ddof=1)) if len(present) > 1 else math.nan,
        min=least,
        q1=q1,
        median=median,
        q3=q3,
        max=greatest,
        range=greatest - least,
        outliers=row_names[beyond].tolist(),
        whiskers=(float(np.fmin.reduce(inside)), float(np.fmax.reduce(inside))),
    )


def _level_counts(roles: Roles, column: Column, weights: Floats | None = None) -> dict[str, Any]:
    labels = roles.labels(column)
    present = ~np.isnan(labels.codes)
    counts = np.bincount(labels.codes[present].astype(int), weights_at(weights, present), len(labels.levels))
    return dict(zip(labels.levels, counts.tolist(), strict=True))
