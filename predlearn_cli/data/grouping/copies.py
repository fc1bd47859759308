"""Rows that are copies of each other, as against rows that coarse columns make equal by chance.

Where rows are equal by chance, rows that differ in just one column are common too. So those rows tell how many
repeats to expect, and the repeats are copies if there are far more. Each class is judged apart, since oversampling
copies one class alone.
"""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from predlearn_cli.core.arrays import Bools, Floats, Ints, row_blocks, without_gaps
from predlearn_cli.core.dataset import Dataset
from predlearn_cli.data.grouping.fingerprints import fingerprints, occurrences, repeats

FIRST_COLUMNS = 3
MIN_COPIES = 5
MIN_COPIED_FRACTION = 0.03  # of a class's rows; fewer cannot move its error by more than that
MIN_ORIGINALS = 3  # one or two rows that repeat are more often a default, such as all zeros
EXCESS = 3  # times as many repeated rows as chance explains
MOST_POOLED = 3  # columns
MAX_TALLY = 50  # distinct rows; fewer may be too few to have near neighbours
MIN_RESAMPLED = 10  # distinct rows of a class
RESAMPLED_FRACTION = 0.7  # of a class's distinct rows repeat once it is drawn to a little over twice its size
MIN_MULTIPLIED = 16  # so many rows all repeat an even number of times by a chance of 2^-16


def copied_rows(data: Dataset, compared: Ints) -> Ints | None:
    """For each row, the first row that it is a copy of, or itself; None if there are no copies.

    Rows are equal if the target and the `compared` features are.
    """
    first = _first_equal(data, compared)
    if first is None:
        return None
    rows = np.arange(len(data))
    distinct = np.flatnonzero(first == rows)
    counts = np.bincount(first)[distinct]
    classes = np.unique(data.strata[distinct], return_inverse=True)[1]
    is_repeated = (counts > 1) & ~_is_default(counts)
    is_copied = np.zeros(len(distinct), dtype=bool)
    if not _is_tally(counts) or _are_measurements(data, distinct, compared):
        has_copies = _beyond_chance(data, compared, distinct, counts, is_repeated, classes)
        for suspect in np.flatnonzero(_repeat_throughout(counts, classes) & ~has_copies):
            has_copies[suspect] = _are_scattered(_cells(data, distinct[classes == suspect], compared))
        is_copied = is_repeated & has_copies[classes]
    originals = np.zeros(len(data), dtype=int)  # how many rows each set of equal rows was before it was copied
    originals[distinct] = np.where(is_copied, 1, counts // _multiples(counts, classes)[classes])
    source = _dealt_among(first, originals)
    return None if (source == rows).all() else source


def _first_equal(data: Dataset, compared: Ints) -> Ints | None:
    """The first row that equals each; None if hardly any repeat. Most tables are cleared by a few columns."""
    few = compared[np.linspace(0, len(compared) - 1, FIRST_COLUMNS + 2).astype(int)[1:-1]]
    rows = np.flatnonzero(repeats(_keys(data, np.arange(len(data)), few)))
    if len(rows) <= MIN_COPIES:
        return None
    sets = np.unique(_keys(data, rows, compared), return_inverse=True)[1]
    if len(rows) - (sets.max() + 1) < MIN_COPIES:
        return None
    firsts = np.full(sets.max() + 1, len(data))
    np.minimum.at(firsts, sets, rows)
    first = np.arange(len(data))
    first[rows] = firsts[sets]
    return first


def _keys(data: Dataset, rows: Ints, columns: Ints) -> Ints:
    keys = fingerprints(data.y[rows, None])
    for part in row_blocks(len(rows), len(columns), least=1):
        keys[part] += fingerprints(data.x[np.ix_(rows[part], columns)], first_column=1)
    return keys


def _is_tally(counts: Ints) -> bool:
    """Whether a few kinds of row, some commoner than others, make up the table: its columns are coarse indeed."""
    is_few = len(counts) < min(MAX_TALLY, counts.sum() / 4) and np.median(counts) > 1
    return len(counts) < MIN_COPIES or bool(is_few and np.ptp(counts))


def _are_measurements(data: Dataset, distinct: Ints, compared: Ints) -> bool:
    """Whether several columns each tell nearly all of these few rows apart, as no tally's do."""
    if len(distinct) < MIN_RESAMPLED:
        return False
    ordered = np.sort(data.x[np.ix_(distinct, compared)], axis=0)
    values = 1 + (np.diff(ordered, axis=0) > 0).sum(axis=0)
    return int(np.count_nonzero(values >= 0.8 * len(distinct))) >= 2


def _multiples(counts: Ints, classes: Ints) -> Ints:
    """How many times each class was repeated as a whole. Chance does not make every count a multiple of one number."""
    multiples = np.zeros(classes.max() + 1, dtype=int)
    np.gcd.at(multiples, classes, counts)
    overall = np.gcd.reduce(multiples) if len(counts) >= MIN_MULTIPLIED else 1
    return np.where(np.bincount(classes) >= MIN_MULTIPLIED, multiples, overall)


def _is_default(counts: Ints) -> Bools:
    """Rows, such as all zeros, that fill much of the table and repeat far more often than the others that do."""
    return counts > float(max(10 * np.median(counts[counts > 1]), counts.sum() / 20))


def _beyond_chance(
    data: Dataset, compared: Ints, distinct: Ints, counts: Ints, is_repeated: Bools, classes: Ints
) -> Bools:
    """For each class, whether its repeats are copies. The arrays have an element per distinct row."""
    rows = np.bincount(classes, counts)
    repeated = np.bincount(classes, is_repeated)
    copies = np.bincount(classes, (counts - 1) * is_repeated)

    def judged(expected: Floats) -> Bools:
        unexplained: Bools = repeated > EXCESS * expected
        # The classes one by one, and then together, in case each is small.
        n, seen, surplus, chance = (np.append(each, each @ unexplained) for each in (rows, repeated, copies, expected))
        is_clear = seen >= EXCESS * chance + MIN_ORIGINALS
        is_material = surplus >= np.maximum(MIN_COPIES, MIN_COPIED_FRACTION * n)
        if not (is_clear & is_material).any():
            return np.zeros_like(unexplained)
        is_likely: Bools = repeated > EXCESS / 2 * expected  # once some rows are known to be copied, less will do
        return is_likely

    verdict = judged(np.zeros(len(rows)))
    if not verdict.any():
        return verdict
    cells = _cells(data, distinct, compared)
    chances = np.zeros(len(distinct))
    by_one_column = np.zeros(len(rows))
    for j, near, keys in _near_rows(cells):
        # Rows that differ in the target alone show that the design repeats its cases.
        is_target = j == cells.shape[1] - 1
        own = np.full(len(near), 0.5) if is_target else _chance_of_repeat(cells[:, j], near, keys)
        chances[near] = np.maximum(chances[near], own)
        by_one_column = np.maximum(by_one_column, np.bincount(classes[near], own, len(rows)))
        # Each column estimates the same repeats, so taking every row's best column overstates them if there are many.
        verdict = judged(np.minimum(np.bincount(classes, chances), MOST_POOLED * by_one_column))
        if not verdict.any():
            break
    return verdict


def _repeat_throughout(counts: Ints, classes: Ints) -> Bools:
    """For each class, whether most of its rows repeat, and far more often than those of the most varied class."""
    sizes = np.bincount(classes)
    fraction_repeated = np.bincount(classes, counts > 1) / sizes
    copies_per_row = np.bincount(classes, counts - 1) / sizes
    is_frequent = copies_per_row > EXCESS * copies_per_row[sizes.argmax()]
    verdict: Bools = (sizes >= MIN_RESAMPLED) & (fraction_repeated >= RESAMPLED_FRACTION) & is_frequent
    return verdict


def _are_scattered(cells: Floats) -> bool:
    """Whether, in every column, most of these distinct rows lack a row that differs from them in it alone.

    Chance repeats nearly all of a class's rows only once they fill their region, and then they have such neighbours.
    """
    return all(2 * len(near) <= len(cells) for _, near, _ in _near_rows(cells))


def _cells(data: Dataset, rows: Ints, compared: Ints) -> Floats:
    """The compared features, and then the target."""
    return _joined_indicators(np.column_stack([data.x[np.ix_(rows, compared)], data.y[rows]]))


def _joined_indicators(cells: Floats) -> Floats:
    """With each run of one-hot columns as one column of codes: two of them change at once, so one alone never does."""
    is_indicator = ((cells == 0) | (cells == 1)).all(axis=0)
    is_indicator[-1] = False  # the target
    is_kept = np.ones(cells.shape[1], dtype=bool)
    head = 0
    for before, j in pairwise(np.flatnonzero(is_indicator).tolist()):
        head = before if is_kept[before] else head
        if j == before + 1 and not cells[:, head] @ cells[:, j]:
            cells[:, head] += (j - head + 1) * cells[:, j]
            is_kept[j] = False
    return cells if is_kept.all() else cells[:, is_kept]


def _near_rows(cells: Floats) -> Iterator[tuple[int, Ints, Ints]]:
    """For each column: the rows that some other row equals in all the rest, and the fingerprints of that rest."""
    return _equal_but_for_one(cells, np.arange(len(cells)), 0, cells.shape[1], np.zeros(len(cells), np.uint64))


def _equal_but_for_one(
    cells: Floats, rows: Ints, start: int, stop: int, keys: Ints
) -> Iterator[tuple[int, Ints, Ints]]:
    """The near rows for the columns start:stop. `keys` covers the columns outside them.

    Such rows agree wholly on one half of the columns within, which few rows do.
    """
    if stop - start == 1:
        yield start, rows, keys
        return
    middle = (start + stop) // 2
    for free, fixed in (((middle, stop), (start, middle)), ((start, middle), (middle, stop))):
        longer = keys + fingerprints(cells[rows, slice(*fixed)], first_column=fixed[0])
        near = repeats(longer)
        if near.any():
            yield from _equal_but_for_one(cells, rows[near], *free, longer[near])


def _chance_of_repeat(column: Floats, near: Ints, keys: Ints) -> Floats:
    """For the `near` rows, the chance that one of the rows which equal it elsewhere would also do so in this column."""
    values, ranks, counts = np.unique(column, return_inverse=True, return_counts=True)
    ranks = ranks[near]
    others = counts[ranks] - 1  # with this value
    odds = others / (len(column) - counts[ranks])
    by_frequency = -np.expm1(-(occurrences(keys) - 1) * odds)
    # Where columns are correlated, a value is likelier than its share, and rows with nearby values show it.
    order = np.lexsort((ranks, keys))
    lower, upper = order[:-1], order[1:]
    steps = np.diff(without_gaps(values))
    resolution = np.quantile(steps, 0.02, method="lower") if len(steps) else 0
    is_pair = (keys[lower] == keys[upper]) & ~np.isnan(values[ranks[upper]])
    lower, upper = lower[is_pair], upper[is_pair]
    nearness = np.minimum(resolution / (values[ranks[upper]] - values[ranks[lower]]), 1)
    nearness[(ranks[upper] == ranks[lower] + 1) & (others[lower] > 0)] = 1  # as after a logarithm
    by_nearness = np.zeros(len(near))
    by_nearness[lower] = nearness
    by_nearness[upper] = np.maximum(by_nearness[upper], nearness)
    chances: Floats = np.maximum(by_frequency, by_nearness / 2)
    return chances


def _dealt_among(first: Ints, originals: Ints) -> Ints:
    """Each row's source, when a set of equal rows is dealt in turn among its first few. `originals` is by first row."""
    order = np.argsort(first, kind="stable")
    ordered = first[order]
    starts = np.searchsorted(ordered, ordered)
    source = np.empty_like(first)
    source[order] = order[starts + (np.arange(len(first)) - starts) % originals[ordered]]
    return source
