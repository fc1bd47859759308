"""Choosing the bins of a training set with its target in view.

Every bin costs time in every leaf, so a number gets many only if the target varies within its few. Trees learn small
levels slowly, and a byte holds few, so such a category gains a number: its levels' effects on the target.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from predlearn_cli.base.caching import cached_property
from predlearn_cli.core.arrays import Floats, Ints
from predlearn_cli.core.learner import Training
from predlearn_cli.learners.trees.bins import MOST_BINS, Bins, even_cuts, level_bins, level_codes, number_bins

PASSES = 3  # of backfitting; only closely related columns would need more
CHANCE_ERRORS = 2  # an F ratio within so many standard errors of 1 shows no effect
FEW_LEVELS = 8  # a few splits tell so many apart
AMPLE_ROWS = 50  # a level, on average: with so many, trees learn its effect well enough alone
SCANT_ROWS = 10  # with fewer, and no sign of an effect, splits among the levels only fit noise
ENCODING_FOLDS = 10
MOST_TARGETS = 10  # each gives an encoded category a column

LEAST_DETAIL = 0.05  # of the residual variance: what finer bins must stand to gain
DETAIL_ERRORS = 4  # and in standard errors, as every number is tested
MOST_DETAIL_COLUMNS = 7  # that numbers with over `MOST_BINS` bins may add, in all
PROBED_ROWS = 20_000  # enough to see that much detail


@dataclass(frozen=True)
class Codes:
    """A column of levels or bins."""

    codes: Ints  # (n,), each below `size`
    size: int

    def take(self, rows: Ints) -> "Codes":
        return Codes(self.codes[rows], self.size)

    @cached_property
    def counts(self) -> Ints:
        return np.bincount(self.codes, minlength=self.size)

    @cached_property
    def seen(self) -> int:
        """How many codes have rows."""
        return int(np.count_nonzero(self.counts))


@dataclass(frozen=True)
class AdditiveFit:
    effects: list[Floats]  # by column, of each code; 0 for one without rows
    residuals: Floats  # (n,)

    @staticmethod
    def of(columns: Sequence[Codes], y: Floats) -> "AdditiveFit":
        effects = [np.zeros(column.size) for column in columns]
        residuals = y - y.mean()
        for _ in range(PASSES):
            for j, column in enumerate(columns):
                residuals += effects[j].take(column.codes)
                effects[j] = _shrunk_means(column, residuals)
                residuals -= effects[j].take(column.codes)
        return AdditiveFit(effects, residuals)


def _shrunk_means(column: Codes, y: Floats) -> Floats:
    """As random effects, with the variances between and within codes from a one-way analysis of variance."""
    rows, seen, counts = len(y), column.seen, column.counts
    if not 1 < seen < rows:
        return np.zeros(column.size)
    y = y - y.mean()
    means = np.bincount(column.codes, y, column.size) / np.maximum(counts, 1)
    explained = counts @ means**2
    within = max(y @ y - explained, 0) / (rows - seen)
    excess = explained / (seen - 1) - within  # within × (F − 1)
    if excess <= within * CHANCE_ERRORS * np.sqrt(2 / (seen - 1) + 2 / (rows - seen)):
        return np.zeros(column.size)
    between = excess * (seen - 1) / (rows - counts @ counts / rows)
    shrunk: Floats = means * between / (between + within / np.maximum(counts, 1))
    return shrunk


def binned_training(training: Training, usual: int) -> tuple[Bins, Ints]:
    """The bins, with `usual` for a number that needs no more; and the training rows in them."""
    x, features = training.z, training.encoding.features
    stream = np.random.default_rng([training.seed, 2])
    targets = _targets(training, stream)
    shuffled = stream.permutation(len(x))
    cuts = {j: even_cuts(x[:, j], usual) for j, feature in enumerate(features) if feature.levels is None}
    columns = [
        Codes(number_bins(x[:, j], cuts[j]), len(cuts[j]) + 2)
        if feature.levels is None
        else Codes(level_codes(x[:, j], len(feature.levels)), len(feature.levels) + 2)
        for j, feature in enumerate(features)
    ]
    cuts |= _finer_cuts(x, cuts, usual, columns, targets, shuffled[:PROBED_ROWS])

    categories = [j for j in range(len(features)) if j not in cuts]
    encoded = [j for j in categories if _needs_effects(columns[j])]
    effects = [effect for y in targets for effect in _effects(columns, y, encoded, shuffled, usual)]
    idle = set(encoded) - {effect.feature for effect in effects}
    in_sets = [j for j in categories if _is_cut_into_sets(columns[j], j in idle)]
    levels = {j: level_bins(columns[j].counts) for j in in_sets}
    if not (cuts or levels or effects):  # LightGBM needs a column, though it has nothing to learn from it
        levels[0] = np.ones(columns[0].size, dtype=np.uint8)

    bins = Bins(cuts, levels, tuple((effect.feature, effect.by_level) for effect in effects))
    binned = bins.apply(x)
    for place, effect in enumerate(effects, binned.shape[1] - len(effects)):
        binned[:, place] = effect.by_row
    return bins, binned


def _targets(training: Training, stream: np.random.Generator) -> Floats:
    """(k, n): the target, or its classes' indicators; of very many classes, random scores that tell them apart."""
    if not training.classes:
        y = training.y - training.y[0]
        scaled: Floats = y[None] / (np.abs(y).max() or 1)
        return scaled
    present, y = np.unique(training.y, return_inverse=True)
    if len(present) > MOST_TARGETS:
        return stream.normal(size=(MOST_TARGETS, len(present)))[:, y]
    return np.eye(len(present))[: len(present) if len(present) > 2 else 1, y]


def _needs_effects(category: Codes) -> bool:
    has_small_levels = category.seen > FEW_LEVELS and len(category.codes) < AMPLE_ROWS * category.seen
    return has_small_levels or category.seen > MOST_BINS


def _is_cut_into_sets(category: Codes, is_idle: bool) -> bool:
    is_noise = is_idle and len(category.codes) < SCANT_ROWS * category.seen
    return category.seen <= MOST_BINS and not is_noise


@dataclass(frozen=True)
class _TargetEncoding:
    """Of a category on one target, as bins."""

    feature: int
    by_level: Ints  # for new rows
    by_row: Ints  # for the training rows, each fitted without it: trees would trust an effect that held its own target


def _effects(
    columns: list[Codes], y: Floats, categories: list[int], shuffled: Ints, most: int
) -> list[_TargetEncoding]:
    """Of those `categories` that show one, in at most `most` bins."""
    if not categories:
        return []
    whole = AdditiveFit.of(columns, y)
    held_out = {j: np.empty(len(y)) for j in categories if whole.effects[j].any()}
    for rows in np.array_split(shuffled, ENCODING_FOLDS):
        others = np.delete(np.arange(len(y)), rows)
        fit = AdditiveFit.of([column.take(others) for column in columns], y[others])
        for j, values in held_out.items():
            values[rows] = fit.effects[j][columns[j].codes[rows]]
    effects = []
    for j, values in held_out.items():
        cuts = even_cuts(values, most)
        effects.append(_TargetEncoding(j, number_bins(whole.effects[j], cuts), number_bins(values, cuts)))
    return effects


def _finer_cuts(
    x: Floats, cuts: dict[int, Floats], usual: int, columns: list[Codes], targets: Floats, rows: Ints
) -> dict[int, Floats]:
    """For the numbers that need them. The one that hides the most detail has its bins doubled, until none hides any.

    Only `rows` are probed. They are shuffled, so that the file's order does not pass for detail.
    """
    coarse = [j for j in cuts if len(cuts[j]) >= usual // 2]  # the others have a bin for each value
    if not coarse or len(rows) < 2 * usual:
        return {}
    probed = [column.take(rows) for column in columns]
    fits = [AdditiveFit.of(probed, y[rows]) for y in targets]

    def detail(j: int, its_cuts: Floats) -> float:
        values, codes = x[rows, j], probed[j].codes
        order = np.argsort(values, kind="stable")[: np.count_nonzero(codes)]  # without the gaps, which are last
        partial_residuals = [(fit.residuals + fit.effects[j][codes])[order] for fit in fits]
        return _hidden_detail(np.searchsorted(its_cuts, values[order]), partial_residuals)

    hidden = {j: detail(j, cuts[j]) for j in coarse}
    wanted = dict.fromkeys(coarse, usual)
    finer: dict[int, Floats] = {}
    while any(hidden.values()):
        j = max(hidden, key=hidden.__getitem__)
        doubled = 2 * wanted[j] if wanted[j] >= MOST_BINS else min(2 * wanted[j], MOST_BINS)
        added_columns = sum((bins - 1) // MOST_BINS for bins in (wanted | {j: doubled}).values())
        if added_columns > MOST_DETAIL_COLUMNS:
            del hidden[j]
            continue
        wanted[j] = doubled
        finer[j] = even_cuts(x[:, j], doubled)
        hidden[j] = detail(j, finer[j]) if len(finer[j]) >= doubled // 2 else 0
    return finer


def _hidden_detail(bins: Ints, targets: list[Floats]) -> float:
    """The fraction of the variance within ascending bins that neighbouring rows have in common; 0 if it is slight.

    Half the squared difference of two rows of a bin is that variance, on average. For neighbours, it is the noise.
    """
    counts = np.maximum(np.bincount(bins), 1)
    is_pair = np.diff(bins) == 0
    pairs = max(int(is_pair.sum()), 1)
    variance = noise = 0.0
    for y in targets:
        centred = y - (np.bincount(bins, y) / counts)[bins]
        variance += float(centred @ centred) / pairs
        steps = np.diff(y)[is_pair]
        steps = steps[steps != 0]  # a repeated row says nothing of the noise
        noise += steps @ steps / max(2 * len(steps), 1)
    if not variance or not is_pair.any():
        return 0.0
    fraction = 1 - noise / variance
    return fraction if fraction > max(LEAST_DETAIL, DETAIL_ERRORS / np.sqrt(pairs)) else 0.0
