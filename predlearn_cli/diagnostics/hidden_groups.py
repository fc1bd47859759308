"""Evidence that rows come in groups which the folds do not keep together."""

from dataclasses import dataclass

import numpy as np

from predlearn_cli.core.arrays import PIECE_CELLS, Floats, Ints, row_blocks
from predlearn_cli.core.dataset import Dataset
from predlearn_cli.data.formats.layout import named_like_id
from predlearn_cli.data.grouping import COPIED_ROWS
from predlearn_cli.data.identifiers import named_like_subject
from predlearn_cli.data.study import Study
from predlearn_cli.diagnostics.target_copy import follows_target
from predlearn_cli.diagnostics.twins import near_twins

MIN_GROUPS = 10
MIN_NAMED_GROUPS = 3  # in a column that is named like a subject
GLANCE = 500
MOST_COLUMNS = 200  # in which the rows of a group are compared


@dataclass(frozen=True)
class HiddenGroups:
    column: str | None  # the one that names them, if one does
    evidence: str


def hidden_groups(study: Study, copies: list[str]) -> HiddenGroups | None:
    """`copies` are the features that give the target away, and so are never offered as the group."""
    data = study.data
    if study.is_independent or study.is_generated or study.grouped_by not in (None, COPIED_ROWS):
        return None
    # A row's copies stay with it already, so they are no evidence.
    rows = np.arange(len(data)) if data.group is None else np.unique(data.group, return_index=True)[1]
    columns = _columns(study, copies)
    units = [name for name in columns if _names_a_unit(name)]
    columns = {name: columns[name] for name in units} | columns  # the likelier first
    cleared = _cleared_features(data, rows) - set(units)
    for name, column in columns.items():
        if name not in cleared and (evidence := _evidence(data, name, column, rows)):
            return HiddenGroups(name, evidence)
    twins = near_twins(data, rows, np.flatnonzero([feature.name in columns for feature in data.features]))
    if twins is None:
        return None
    fitting = (
        name
        for name, column in columns.items()
        if np.mean(column[twins.rows] == column[twins.twins]) > 0.9
        and _count_groups(column[rows]) >= MIN_GROUPS
        and not _leaks(data, name, column)
    )
    return HiddenGroups(next(fitting, None), "Many rows have near twins with the same target.")


def repeating_ids(study: Study, copies: list[str], least: int) -> list[str]:
    """Columns named like a subject or an id, with at least so many values that repeat."""
    data = study.data
    return [
        name
        for name, column in _columns(study, copies).items()
        if _names_a_unit(name) and least <= len(np.unique(column)) <= 0.9 * len(data) and not _leaks(data, name, column)
    ]


def _names_a_unit(name: str) -> bool:
    return named_like_subject(name) or named_like_id(name)


def _columns(study: Study, copies: list[str]) -> dict[str, Floats]:
    """Those that could name groups."""
    features = zip(study.data.features, study.data.x.T, strict=True)
    columns = study.other_columns | {feature.name: column for feature, column in features}
    for name in copies:
        del columns[name]
    return columns


def _cleared_features(data: Dataset, rows: Ints) -> set[str]:
    """Those in which a sample shows equal values with different targets, or too few equal values."""
    size = min(len(rows), max(GLANCE, 4 * int(np.sqrt(len(rows)))))  # enough to draw some pairs from groups of two
    sample = np.random.default_rng(0).choice(rows, size, replace=False)
    least_ties = len(rows) / 4 if size == len(rows) else 1
    is_cleared = np.empty(len(data.features), dtype=bool)
    for part in row_blocks(len(is_cleared), size, PIECE_CELLS):
        x = np.ascontiguousarray(data.x[sample, part].T)  # (features, rows)
        order = np.argsort(x, axis=1)
        is_tied = np.diff(np.take_along_axis(x, order, axis=1), axis=1) == 0
        varies = (is_tied & (np.diff(data.y[sample][order], axis=1) != 0)).any(axis=1)
        is_cleared[part] = varies | (is_tied.sum(axis=1) < least_ties)
    return {data.features[j].name for j in np.flatnonzero(is_cleared)}


def _evidence(data: Dataset, name: str, column: Floats, rows: Ints) -> str | None:
    """What shows that rows which share a value of the column belong together."""
    is_present = ~np.isnan(column[rows])
    rows = rows[is_present]
    count = _count_groups(column[rows])
    if count < (MIN_NAMED_GROUPS if named_like_subject(name) else MIN_GROUPS) or is_present.mean() < 0.5:
        return None
    group = np.unique(column[rows], return_inverse=True)[1]
    y = data.y[rows]
    shared = f"Rows that share one of the {count:,} values of '{name}'"
    some_target = np.empty(count)
    some_target[group] = y
    if (some_target[group] == y).all():
        is_evident = np.ptp(y) > 0 and not _leaks(data, name, column) and _share_features(data, name, rows, group)
        return f"{shared} have the same {'class' if data.classes else 'target'}." if is_evident else None
    if _names_a_unit(name) and not data.classes and _shifts(group, y) and not _leaks(data, name, column):
        return f"{shared} are alike in target."
    return None


def _count_groups(column: Floats) -> int:
    """The column's number of values, if they hold two rows each on average; else 0."""
    values = np.sort(column[~np.isnan(column)])
    count = np.count_nonzero(np.diff(values)) + 1
    return int(count) if 2 * count <= len(values) else 0


def _leaks(data: Dataset, name: str, column: Floats) -> bool:
    """Whether the column seems to be made from the target, or the target from it. Subjects may be numbered by class."""
    if named_like_subject(name):
        return False
    present = ~np.isnan(column)
    if data.classes and len(np.unique(column[present])) <= len(data.classes):
        return True
    return not (data.classes and named_like_id(name)) and follows_target(column, data)


def _shifts(group: Ints, y: Floats) -> bool:
    """An analysis of variance: F is near 1 if the groups do not matter."""
    sizes = np.bincount(group)
    within = ((y - (np.bincount(group, y) / sizes)[group]) ** 2).sum()
    between = len(y) * y.var() - within
    least = 3 if len(sizes) >= MIN_GROUPS else 6
    return bool(between / (len(sizes) - 1) > least * within / (len(y) - len(sizes)))


def _share_features(data: Dataset, name: str, rows: Ints, group: Ints) -> bool:
    """Whether some feature is more alike within a group than the target explains. If not, splitting is harmless."""
    if named_like_subject(name) or (named_like_id(name) and any(each.name == name for each in data.features)):
        return True
    order = np.lexsort((np.random.default_rng(0).permutation(group.max() + 1)[group], data.y[rows]))
    ordered = rows[order]
    is_same = np.diff(group[order]) == 0
    others = np.flatnonzero([feature.name != name for feature in data.features[:MOST_COLUMNS]])
    is_number = np.isin(others, data.numeric)
    spreads = []
    for pairs in (np.flatnonzero(is_same), np.flatnonzero(~is_same)):
        pairs = pairs[:: max(1, len(pairs) // GLANCE)]
        gaps = np.nan_to_num(data.x[np.ix_(ordered[pairs], others)] - data.x[np.ix_(ordered[pairs + 1], others)])
        spreads.append(np.where(is_number, np.abs(gaps), gaps != 0).mean(axis=0))
    within, between = spreads
    return bool((within < 0.6 * between).any())
