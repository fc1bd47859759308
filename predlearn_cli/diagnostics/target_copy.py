"""Features that give the target away on their own.

All features are screened together on a few rows. Those that remain are tried on some more, and then on all.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from predlearn_cli.core.arrays import PIECE_CELLS, Bools, Floats, Ints, row_blocks
from predlearn_cli.core.dataset import Dataset
from predlearn_cli.core.target import Target

COPY_ROWS = 30
COPY_MISSES = 0.005
LONG_RUN = 10
FEW_LEVELS = 9
GLANCE = 200


def target_copies(data: Dataset) -> list[str]:
    """The features that alone give the target on nearly every row."""
    if follow_up := data.target.follow_up:
        ending = replace(data, target=Target(follow_up.events.astype(int)), task="classification")
        length = replace(data, target=Target(follow_up.times), task="regression", classes=())
        return list(dict.fromkeys(name for half in (ending, length) if np.ptp(half.y) for name in target_copies(half)))
    if len(data) < COPY_ROWS:
        return []
    glance, allowed = _glance(data)
    parts = row_blocks(len(data.features), len(glance), PIECE_CELLS)
    suspects = np.flatnonzero(np.concatenate([_suspects(data, part, glance, allowed) for part in parts])).tolist()
    return [data.features[j].name for j in suspects if _gives_target(data, j, glance, allowed)]


def _glance(data: Dataset) -> tuple[Ints, float]:
    """A few rows, and the most that a copy of the target would miss among them."""
    n = len(data)
    if n < 2 * GLANCE:
        return np.arange(n), COPY_MISSES * n
    allowed = 10 * COPY_MISSES * GLANCE
    is_rare = data.strata != np.bincount(data.strata).argmax()
    if not 0 < is_rare.mean() < 0.2:
        return _spread(np.arange(n), GLANCE), allowed
    # Without enough rows of the rare classes, every feature would seem to fit. All its misses may be among them.
    rare = _spread(np.flatnonzero(is_rare), GLANCE // 2)
    allowed += len(rare) * min(COPY_MISSES / is_rare.mean(), 0.5)
    return np.concatenate([rare, _spread(np.flatnonzero(~is_rare), GLANCE // 2)]), allowed


def _spread(rows: Ints, most: int) -> Ints:
    return rows.take(np.linspace(0, len(rows) - 1, min(most, len(rows))).astype(int))


def _suspects(data: Dataset, part: slice, glance: Ints, allowed: float) -> Bools:
    """Those of these features that some rule could still fit, by how the target behaves along each of them."""
    y = data.y[glance]
    x = np.ascontiguousarray(data.x[glance, part].T)  # (d, rows)
    order = np.argsort(x, axis=1)
    x = np.take_along_axis(x, order, axis=1)
    steps = np.diff(y[order], axis=1)
    is_tied = x[:, 1:] == x[:, :-1]
    ties = is_tied.sum(axis=1)
    differs = np.abs(steps) > (0 if data.classes else 0.04 * y.std())
    # One stray row makes two neighbours differ.
    fits_levels = (differs & is_tied).sum(axis=1) <= 2 * allowed
    if data.classes:
        stretches = len(y) / LONG_RUN + len(data.classes)
        fits_order = differs.sum(axis=1) <= stretches + 2 * allowed
    else:
        turns = np.minimum(((steps < 0) & ~is_tied).sum(axis=1), ((steps > 0) & ~is_tied).sum(axis=1))
        fits_order = turns <= 2 * allowed
    is_category = np.array([feature.levels is not None for feature in data.features[part]])
    has_levels = is_category | (ties + np.isnan(x).sum(axis=1) >= 0.2 * len(y))
    if len(y) == len(data):
        values = len(y) - ties - np.isnan(x).sum(axis=1)
        has_levels &= values <= _most_levels(data, is_category)
    suspects: Bools = fits_levels & (fits_order | has_levels)
    return suspects


def _gives_target(data: Dataset, j: int, glance: Ints, allowed: float) -> bool:
    column = data.x[:, j]
    is_category = data.features[j].levels is not None
    rules: list[Callable[[Floats, Floats], int]] = []
    if not is_category:
        rules += [_cut_misses, _run_misses] if data.classes else [_rank_misses]
    if is_category or len(np.unique(column[glance])) <= 0.8 * len(glance):
        rules.append(_level_misses)
    for misses in rules:
        if misses(column[glance], data.y[glance]) > allowed:
            continue
        if misses is _level_misses and len(np.unique(column)) > _most_levels(data, np.array(is_category)):
            continue
        by_constant = len(data) - np.unique(data.y, return_counts=True)[1].max()
        if misses(column, data.y) <= min(COPY_MISSES * len(data), by_constant / 2):
            return bool(data.classes) or is_category or not _is_response_curve(column, data.y)
    return False


def _is_response_curve(column: Floats, y: Floats) -> bool:
    """Whether the column was set at regular steps, as a dose or a year is, and the target followed smoothly.

    A column made from the target would have the target's irregular steps and repeats.
    """
    values, codes, counts = np.unique(column, return_inverse=True, return_counts=True)
    if len(values) < 4 or np.ptp(counts):
        return False
    return _is_smooth(values) and _is_smooth(np.bincount(codes, y))


def _is_smooth(values: Floats) -> bool:
    """Whether nearly each step is within a factor of two of the one before. Among random values, a third are."""
    steps = np.abs(np.diff(values))
    return bool(np.mean((steps[1:] <= 2 * steps[:-1]) & (steps[:-1] <= 2 * steps[1:])) >= 0.8)


def _most_levels(data: Dataset, is_category: Bools) -> Floats:
    """Values must recur, as one that is seen in one case alone gives that case's target, and no other's."""
    most: Floats = np.maximum(data.unit_count / np.where(is_category, 2, 5), FEW_LEVELS if data.group is None else 0)
    return most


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
    gaps = len(y) - len(order)
    x, y = column[order], y[order]
    if len(x) < 2:
        return gaps + len(x)
    starts = np.flatnonzero(np.diff(x, prepend=-np.inf))
    sizes = np.diff(starts, append=len(x))
    middles = y[starts + sizes // 2]
    scattered = np.count_nonzero(np.abs(y - middles.repeat(sizes)) > 0.02 * y.std())
    steps = np.diff(middles)
    return int(gaps + scattered + min(np.count_nonzero(steps < 0), np.count_nonzero(steps > 0)))
