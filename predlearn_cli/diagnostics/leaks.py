"""Warnings about the data: a column that gives the target away, and rows that come in undeclared groups.

Each check looks at a few rows first, and at all of them only if those leave a suspicion.
"""

import re
from collections import Counter
from collections.abc import Iterator

import numpy as np

from predlearn_cli.core.arrays import Floats, Ints
from predlearn_cli.core.dataset import UNSUPERVISED, Dataset
from predlearn_cli.core.neighbours import NeighbourIndex
from predlearn_cli.core.notices import Notice
from predlearn_cli.core.preprocessing import column_medians
from predlearn_cli.data.formats.layout import named_like_id
from predlearn_cli.data.study import Study

COPY_ROWS = 30
COPY_MISSES = 0.005
LONG_RUN = 10
LEAST_GROUPS = 10
GLANCE = 200
CLUMP_ROWS = 2000
_UNIT = re.compile(
    r"(subject|patient|participant|person|user|customer|speaker|household|animal)([\W_]?(no|nr|number|code))?"
)


def leaks(study: Study) -> Iterator[Notice]:
    if study.data.task in UNSUPERVISED or study.data.y.min() == study.data.y.max():
        return
    copies = target_copies(study.data)
    for name in copies[:5]:
        yield Notice(
            "target-copy",
            f"'{name}' alone gives the target on nearly every row. If it will not be known when a prediction is "
            "needed, list it in `dataset.ignore`.",
        )
    if study.data.group is None and (found := undeclared_groups(study)):
        column, evidence = found
        yield Notice(
            "possible-groups",
            f"{evidence} If they are repeated measures, the folds split them and the error is too low: set "
            + (
                f"`dataset.group` to '{column}'."
                if column
                else "`dataset.group` to a column that tells which belong together."
            ),
        )


def too_good(study: Study, held_out_mse: float) -> Iterator[Notice]:
    """A regression on real data whose held-out error is essentially 0."""
    data = study.data
    if data.task == "regression" and not study.is_generated and held_out_mse < 1e-6 * data.y.var():
        yield Notice(
            "too-good",
            "The held-out error is essentially 0, so the target seems to be computed from the features. List those "
            "that will not be known when a prediction is needed in `dataset.ignore`.",
        )


def shared_rows(train: Dataset, test: Dataset) -> Iterator[Notice]:
    """More test rows repeat a training row than the training rows' own repeats would explain."""
    own, new = ([hash(row.tobytes()) for row in np.c_[each.x, each.y] + 0.0] for each in (train, test))
    counts = Counter(own)
    repeated, by_chance = sum(key in counts for key in new), np.mean([counts[key] > 1 for key in own])
    if repeated / len(new) > by_chance + 0.02 + 3 * np.sqrt(by_chance * (1 - by_chance) / len(new)) or own == new:
        yield Notice(
            "test-overlap",
            f"{repeated:,} of the {len(new):,} test rows are also training rows, so the test error is too low. "
            "Take them out of one of the two files.",
        )


def target_copies(data: Dataset) -> list[str]:
    return [feature.name for j, feature in enumerate(data.features) if _gives_target(data, j)]


def undeclared_groups(study: Study) -> tuple[str | None, str] | None:
    """The column that fits them, if one does, and the evidence."""
    data, columns = study.data, _columns(study)
    for name, column in columns.items():
        if count := _constant_within(column, data.y, loosely=names_a_unit(name) and not data.classes):
            what = "class" if data.classes else "target, or nearly"
            return name, f"Rows that share one of the {count:,} values of '{name}' have the same {what}."
    if (twins := _clumps(data)) is None:
        return None
    shared = (name for name, column in columns.items() if (column[twins[0]] == column[twins[1]]).mean() > 0.9)
    return next(
        (name for name in shared if _count_groups(columns[name])), None
    ), "Most rows have near twins with the same target."


def repeating_units(study: Study, least: int = 5) -> list[str]:
    """Columns named like a patient or an id, whose values repeat."""
    repeats = {name: len(np.unique(column)) for name, column in _columns(study).items() if names_a_unit(name)}
    return [name for name, count in repeats.items() if least <= count <= 0.9 * len(study.data)]


def names_a_unit(name: str) -> bool:
    return named_like_id(name) or bool(_UNIT.fullmatch(name.casefold()))


def _columns(study: Study) -> dict[str, Floats]:
    """Likelier groups first."""
    columns = study.bystanders | {feature.name: study.data.x[:, j] for j, feature in enumerate(study.data.features)}
    return dict(sorted(columns.items(), key=lambda item: not names_a_unit(item[0])))


def _gives_target(data: Dataset, j: int) -> bool:
    n, column = len(data), data.x[:, j]
    if n < COPY_ROWS:
        return False
    glance, levels = slice(None, None, max(1, n // GLANCE)), data.features[j].levels
    allowed = 10 * COPY_MISSES * len(data.y[glance])
    if data.classes and _level_misses(column[glance], data.y[glance]) > allowed:  # no rule can miss fewer
        return False
    rules = [] if levels else [_cut_misses, _run_misses] if data.classes else [_rank_misses]
    if levels or len(np.unique(column[glance])) < 0.8 * len(column[glance]):
        rules.append(_level_misses)
    for misses in rules:
        if misses(column[glance], data.y[glance]) <= allowed:
            if misses is _level_misses and not _levels_recur(data, column, 2 if levels else 5):
                continue
            by_constant = n - np.unique(data.y, return_counts=True)[1].max()
            if misses(column, data.y) <= min(COPY_MISSES * n, by_constant / 2):
                return True
    return False


def _levels_recur(data: Dataset, column: Floats, times: int) -> bool:
    """A value seen in one case alone gives that case's target, and no other's."""
    cases = len(data) if data.group is None else len(np.unique(data.group))
    return len(np.unique(column)) <= max(cases / times, LEAST_GROUPS - 1 if data.group is None else 0)


def _level_misses(column: Floats, y: Floats) -> int:
    """Rows that differ from their level's commonest target."""
    levels, targets = np.unique(column, return_inverse=True)[1], np.unique(y, return_inverse=True)[1]
    pairs, counts = np.unique(levels * len(y) + targets, return_counts=True)
    commonest = np.maximum.reduceat(counts, np.flatnonzero(np.diff(pairs // len(y), prepend=-1)))
    return int(len(y) - commonest.sum())


def _cut_misses(column: Floats, y: Ints) -> int:
    """The fewest rows missed when each class gets one stretch of the column, and the gaps a class of their own."""
    present = ~np.isnan(column)
    hits = np.bincount(y[~present], minlength=1).max()
    if present.any():
        place, classes = np.unique(column[present], return_inverse=True)[1], y[present]
        best = np.zeros(place.max() + 2)  # by how many of the lowest values are given out
        for code in sorted(np.flatnonzero(np.bincount(classes)), key=lambda code: np.median(place[classes == code])):
            own = np.bincount(place[classes == code] + 1, minlength=len(best)).cumsum()
            best = own + np.maximum.accumulate(best - own)
        hits += best[-1]
    return int(len(y) - hits)


def _run_misses(column: Floats, y: Ints) -> int:
    """Rows outside long stretches of one class, of which a class may have several."""
    ordered = y[np.lexsort((y, column))]
    runs = np.diff(np.flatnonzero(np.diff(ordered, prepend=-1, append=-1)))
    return int(runs[runs < LONG_RUN].sum()) + _level_misses(column, y)


def _rank_misses(column: Floats, y: Floats) -> int:
    """Rows that keep the target from rising, or falling, steadily with the column."""
    order = np.lexsort((y, column))[: np.count_nonzero(~np.isnan(column))]
    x, y, gaps = column[order], y[order], len(y) - len(order)
    if len(x) < 2:
        return gaps + len(x)
    starts = np.flatnonzero(np.diff(x, prepend=-np.inf))
    sizes = np.diff(starts, append=len(x))
    middles = y[starts + sizes // 2]
    scattered = np.count_nonzero(np.abs(y - middles.repeat(sizes)) > 0.02 * y.std())
    steps = np.diff(middles)
    return int(gaps + scattered + min(np.count_nonzero(steps < 0), np.count_nonzero(steps > 0)))


def _count_groups(column: Floats) -> int:
    count = len(np.unique(column[~np.isnan(column)]))
    return count if LEAST_GROUPS <= count <= len(column) / 2 else 0


def _constant_within(column: Floats, y: Floats, loosely: bool) -> int:
    """The column's number of values, if the target never varies within one; or, `loosely`, clearly depends on it."""
    for rows in (slice(10 * GLANCE), slice(None)):
        order = np.argsort(column[rows], kind="stable")
        same = column[rows][order][1:] == column[rows][order][:-1]
        if not loosely and (np.diff(y[rows][order])[same] != 0).any():
            return 0
        if not same.any() and not _count_groups(column):
            return 0
    count = _count_groups(column)
    if count and loosely:  # an analysis of variance: F is near 1 if the groups do not matter
        group = np.unique(column, return_inverse=True)[1]
        within = ((y - (np.bincount(group, y) / np.bincount(group))[group]) ** 2).sum()
        return count if (len(y) * y.var() - within) / (count - 1) > 3 * within / (len(y) - count) else 0
    return count


def _clumps(data: Dataset) -> tuple[Ints, Ints] | None:
    """Rows and their twins, if most rows have a few neighbours far nearer than the rest, and more alike in target."""
    x, y = data.numbers[:CLUMP_ROWS], data.y[:CLUMP_ROWS]
    if x.shape[1] < 2 or len(x) < 4 * LEAST_GROUPS:
        return None
    x = np.where(np.isnan(x), column_medians(x), x)
    x = np.nan_to_num((x - x[0]) / x.std(axis=0))
    rows, reach = np.arange(0, len(x), max(1, len(x) // GLANCE)), min(25, len(x) // 4)
    found = []
    for near in NeighbourIndex(x).nearest(x[rows], reach, own=rows):
        jumps = near.distances[:, 1:reach] > 16 * near.distances[:, : reach - 1] + 1e-18  # four times as far
        clumped = np.flatnonzero(jumps.any(axis=1))
        found.append(
            [
                rows[near.queries[clumped]],
                near.points[clumped, 0],
                near.points[clumped, jumps[clumped].argmax(axis=1) + 1],
            ]
        )
    own, twin, outsider = np.hstack(found)
    if len(own) < 0.6 * len(rows):
        return None
    near_gap, far_gap = (
        (y[own] != y[other] if data.classes else (y[own] - y[other]) ** 2).mean() for other in (twin, outsider)
    )
    return (own, twin) if near_gap < 0.2 * far_gap and far_gap > 0.05 * (1 if data.classes else y.var()) else None
