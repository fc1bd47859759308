"""The subgroups that `--by` cuts a table's rows into."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from predlearn_cli.base.errors import UserError
from predlearn_cli.core.arrays import Floats, Ints, without_gaps
from predlearn_cli.data.columns.column import Column
from predlearn_cli.data.columns.dates import iso
from predlearn_cli.data.columns.labels import Labels
from predlearn_cli.data.grouping.identifiers import named_like_subject
from predlearn_cli.data.roles import Roles

MAX_SUBGROUPS = 100
MOST_CODES = 12  # so few distinct numbers are levels, as 0 and 1 or the months are
MISSING = "(missing)"


def subgroup_labels(roles: Roles, names: Sequence[str], rows: Ints) -> dict[str, Labels]:
    """By column, for these rows of the table. Every row gets a level."""
    columns = [roles.table.column(name, "--by") for name in names]
    return {column.name: _with_gaps_as_level(_labels(roles, column, rows)) for column in columns}


def _labels(roles: Roles, column: Column, rows: Ints) -> Labels:
    names_cases = column in (roles.id, roles.group) or named_like_subject(column.name)
    if roles.kind(column) in ("number", "date") and not names_cases:
        values = (column.days if roles.is_dated(column) else column.numbers)[rows]
        if len(np.unique(without_gaps(values))) > MOST_CODES:
            return _quartiles(values, roles.is_dated(column))
    labels = roles.labels(column)
    codes = labels.codes[rows]
    if (count := len(np.unique(codes[~np.isnan(codes)]))) > MAX_SUBGROUPS:
        problem = f"'{column.name}' has {count:,} values, and subgroups are limited to {MAX_SUBGROUPS}."
        raise UserError(problem, "Name a column with fewer, or an amount, which is cut into quartiles.", "--by")
    return Labels(codes, labels.levels, [])


def _quartiles(values: Floats, is_dated: bool) -> Labels:
    """Equal values stay together, so there may be fewer than four."""
    present = without_gaps(values)
    below_top = present[present < present.max()].max()  # or nothing would lie above the last cut
    cuts = np.unique(np.quantile(present, [0.25, 0.5, 0.75], method="lower").clip(max=below_top))
    names = list(map(iso, cuts.tolist())) if is_dated else _told_apart(cuts.tolist())
    over = "after" if is_dated else "over"
    between = (f"{over} {low} to {high}" for low, high in pairwise(names))
    codes = np.where(np.isnan(values), np.nan, np.searchsorted(cuts, values))
    return Labels(codes, (f"up to {names[0]}", *between, f"{over} {names[-1]}"), [])


def _told_apart(values: Sequence[float]) -> list[str]:
    """With as few digits as keep them distinct, and all of a whole number's."""
    for digits in range(4, 18):
        texts = [f"{each:.0f}" if 10**digits <= abs(each) < 1e15 else f"{each:z.{digits}g}" for each in values]
        if len(set(texts)) == len(texts):
            break
    return texts


def _with_gaps_as_level(labels: Labels) -> Labels:
    return Labels(np.nan_to_num(labels.codes, nan=len(labels.levels)), (*labels.levels, MISSING), [])
