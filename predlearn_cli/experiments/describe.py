"""`describe`: what is in the data."""

import numpy as np

from predlearn_cli.config.settings import Config
from predlearn_cli.core.arrays import Floats
from predlearn_cli.core.preprocessing import outlying
from predlearn_cli.data.columns.column import Column
from predlearn_cli.data.columns.dates import iso
from predlearn_cli.data.roles import Roles
from predlearn_cli.experiments.records import Record, Run, record
from predlearn_cli.experiments.setup import implied_task

MOST_LEVELS = 100  # counted one by one


def described_columns(roles: Roles) -> list[Column]:
    """All but the ignored; or, where features are listed, those and the columns with a role."""
    ignored = [roles.table.find(name) for name in roles.request.ignore]
    used = {*roles.features, roles.target, roles.id, roles.group, roles.time}
    return [
        each for each in roles.table.columns if each not in ignored and (roles.request.features is None or each in used)
    ]


def describe(config: Config, roles: Roles, run: Run) -> Record:
    names, target = np.array(roles.row_names(), dtype=object), roles.target
    task = config.keys.dataset.task or (implied_task(roles) if target else None)
    columns = {column.name: _column(roles, column, names) for column in described_columns(roles)}
    counts = _level_counts(roles, target) if target and task in ("classification", "ordinal") else None
    dataset = {
        "source": roles.request.name or roles.table.context.source,
        "task": task,
        "rows": len(roles.table),
        "features": [column.name for column in roles.features],
        "categorical": [column.name for column in roles.features if roles.kind(column) in ("category", "text")],
        "target": target.name if target else None,
        "classes": counts and list(counts),
        "class_counts": counts,
        "logged": [column.name for column in roles.logged],
        "left_out": roles.left_out,
        "notes": roles.notes,
        **roles.table.hashes,
    }
    return record("describe", config.resolved(run.record_folder), [], dataset=dataset, columns=columns)


def _column(roles: Roles, column: Column, names: Floats) -> Record:
    kind = roles.kind(column)
    entry: Record = {"type": "number" if kind == "empty" else kind, "missing": None, "mean": None, "sd": None}
    entry |= dict.fromkeys(("min", "q1", "median", "q3", "max", "range")) | {"outliers": []}
    if kind in ("category", "text"):
        counts = _level_counts(roles, column)
        commonest = sorted(counts, key=lambda level: -counts[level])[:MOST_LEVELS]
        levels = {level: count for level, count in counts.items() if level in commonest} if kind == "category" else None
        return entry | {"missing": len(column) - column.count_present(), "distinct": len(counts), "levels": levels}
    if kind == "date":
        days = column.days if column.has_clear_dates else np.array([np.nan])
        span = {"first": iso(np.fmin.reduce(days)), "last": iso(np.fmax.reduce(days))}
        return entry | {"missing": len(column) - column.count_present(), **span}
    values = roles.values(column).astype(float, copy=False)
    present = values[~np.isnan(values)]
    entry["missing"] = len(values) - len(present)
    if len(present):
        quartiles = np.percentile(present, [0, 25, 50, 75, 100])
        beyond = outlying(values, "iqr")
        inside = values[~beyond]
        entry |= dict(zip(("min", "q1", "median", "q3", "max"), quartiles, strict=True))
        entry |= {
            "mean": present.mean(),
            "sd": present.std(ddof=1) if len(present) > 1 else None,
            "range": np.ptp(present),
        }
        entry |= {"outliers": names[beyond], "whiskers": [np.fmin.reduce(inside), np.fmax.reduce(inside)]}
    return entry


def _level_counts(roles: Roles, column: Column) -> dict[str, int]:
    labels = roles.labels(column)
    counts = np.bincount(labels.codes[~np.isnan(labels.codes)].astype(int), minlength=len(labels.levels))
    return dict(zip(labels.levels, counts.tolist(), strict=True))
