"""Drift: a feature that matters to the model is distributed far differently in new rows than in training.

A model keeps a coarse histogram of each feature, and no row. benchmarks/drift.py measures the rule on public tables.
"""

import math
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from predlearn_cli.base.archive import stored
from predlearn_cli.base.errors import listing
from predlearn_cli.core.arrays import Floats, Ints, without_gaps
from predlearn_cli.core.dataset import UNSEEN, Dataset, Feature
from predlearn_cli.core.inference.intervals import time_blocks
from predlearn_cli.core.model import FittedModel
from predlearn_cli.core.notices import Notice
from predlearn_cli.core.rounding import differ
from predlearn_cli.core.rows import Rows

FAR = 0.2  # a distance, which a normal feature reaches when it moves by half a standard deviation
FALSE_ALARMS = 0.01  # the chance that any feature passes for moved, in rows that are drawn as the training rows were
LEAST_EFFECT = 0.01  # the fraction of the predictions' variance that a feature must account for, to matter
FEWEST_ROWS = 20  # a handful of rows is seldom a sample: someone has picked them
MOST_ROWS = 5000  # a sample of so many tells a distance within 0.03
BINS = 10
MOST_LEVELS = 20  # the rarer ones share a bin
MOST_FEATURES = 1000  # so that a wide table's histograms take less time and room than its model
MOST_TRIED = 200  # moved features whose effect is worked out
TRIAL_ROWS = 200  # on which that is done
MOST_NAMED = 3


@stored("histogram")
@dataclass(frozen=True)
class Histogram:
    """Of one feature's training values, gaps aside."""

    place: int  # among the features
    edges: tuple[float, ...] | None  # between a number's bins; None for a category
    values: tuple[float, ...]  # each bin's mean; or its level, the last standing for all the others
    proportions: tuple[float, ...]
    sd: float
    cases: float  # how many independent rows it is worth
    rows_per_case: float  # above 1 where the rows of a group or period are alike

    def fits(self, features: Sequence[Feature]) -> bool:
        """A damaged file's may not."""
        levels = features[self.place].levels
        bins = len(self.values) if self.edges is None else len(self.edges) + 1
        is_of_its_kind = self.edges is not None if levels is None else max(self.values) < len(levels)
        is_whole = len(self.values) == len(self.proportions) == bins and math.isclose(sum(self.proportions), 1)
        return is_of_its_kind and is_whole and min(self.proportions) >= 0 and min(self.cases, self.rows_per_case) > 0

    def proportions_of(self, values: Floats) -> Floats:
        proportions: Floats = np.bincount(_bins(values, self.edges, self.values), minlength=len(self.values))
        return proportions / len(values)

    def distance(self, proportions: Floats) -> float:
        """The greatest change in the fraction of rows within a range of numbers (Kuiper's), or a set of levels."""
        changes = proportions - self.proportions
        return float(changes.clip(0).sum() if self.edges is None else np.ptp(changes.cumsum()))

    def by_chance(self, cases: float, probability: float) -> float:
        """The distance that so many cases of the training population exceed with at most this probability."""
        variance = 1 / cases + 1 / self.cases
        if self.edges is not None:  # Kuiper's tail is below 8λ²·exp(−2λ²), and 8λ² is about 40 where it counts
            return math.sqrt(variance * math.log(40 / probability) / 2)
        mean = sum(math.sqrt(each * (1 - each)) for each in self.proportions) / 2  # a bound on it
        return math.sqrt(variance) * (mean + math.sqrt(-math.log(probability) / 2))  # McDiarmid's inequality


@dataclass(frozen=True)
class Drift:
    feature: str
    distance: float  # from 0 to 1
    level: str | None  # of a category: the one whose proportion changed most; None for the rare and unseen ones
    trained: float  # the mean, or that level's proportion
    now: float
    trained_sd: float | None = None  # of a number
    now_sd: float | None = None


def histograms(data: Dataset, names: Collection[str]) -> tuple[Histogram, ...]:
    """Of the named features."""
    places = [j for j, feature in enumerate(data.features) if feature.name in names]
    places = places[:: math.ceil(len(places) / MOST_FEATURES) or 1]
    units = data.group if data.group is not None or data.time is None else time_blocks(data.time)
    sample = _sample(len(data), MOST_ROWS)
    found = (_histogram(j, data.features[j], data.x[:, j], sample, units) for j in places)
    return tuple(filter(None, found))


def _histogram(place: int, feature: Feature, column: Floats, sample: Ints, units: Ints | None) -> Histogram | None:
    values = without_gaps(column[sample])
    if len(values) < FEWEST_ROWS:
        return None
    edges = _edges(values) if feature.levels is None else None
    centres = _commonest(values) if edges is None else ()
    bins = _bins(values, edges, centres)
    counts = np.bincount(bins, minlength=len(centres))
    if edges is not None:
        centres = tuple((np.bincount(bins, values) / counts.clip(1)).tolist())
    rows_per_case, cases = 1.0, float(len(values))
    if units is not None:
        is_present = ~np.isnan(column)
        all_bins = _bins(column[is_present], edges, centres)
        rows_per_case = _design_effect(all_bins == 0 if edges is None else all_bins, units[is_present])
        cases = min(cases, len(all_bins) / rows_per_case)
    proportions = tuple((counts / len(values)).tolist())
    return Histogram(place, edges, centres, proportions, float(values.std()), cases, rows_per_case)


def _edges(values: Floats) -> tuple[float, ...]:
    """Near the quantiles, but midway between values, so that rounding moves no row. A common value is a bin."""
    distinct, counts = np.unique(values, return_counts=True)
    bins = min(BINS, len(values) // 5)
    quantiles = np.searchsorted(counts.cumsum(), np.arange(1, bins) * len(values) / bins)
    common = np.flatnonzero(counts * bins > len(values))
    before = np.unique(np.concatenate([quantiles, common - 1, common]))
    before = before[(before >= 0) & (before < len(distinct) - 1)]
    before = before[differ(distinct[before], distinct[before + 1])]
    return tuple((distinct[before] / 2 + distinct[before + 1] / 2).tolist())


def _commonest(codes: Floats) -> tuple[float, ...]:
    levels, counts = np.unique(codes, return_counts=True)
    return (*levels[np.argsort(-counts, kind="stable")].tolist(), UNSEEN)[: MOST_LEVELS + 1]


def _bins(values: Floats, edges: Sequence[float] | None, levels: Sequence[float]) -> Ints:
    bins: Ints
    if edges is None:
        is_level = values[:, None] == levels
        is_level[:, -1] = True
        bins = is_level.argmax(axis=1)
    else:
        bins = np.searchsorted(edges, values)
    return bins


def _design_effect(values: Floats, units: Ints) -> float:
    """The variance of their mean if only the units are independent, over that if the rows are."""
    deviations = values - values.mean()
    totals = np.bincount(units, deviations)
    return max(1.0, float(totals @ totals / (deviations @ deviations or 1)))


def drifts(trained: Sequence[Histogram], features: Sequence[Feature], model: FittedModel, rows: Rows) -> list[Drift]:
    """The farthest first."""
    sample = _sample(len(rows), MOST_ROWS)
    moved = []
    for each in trained:
        values = without_gaps(rows.x[sample, each.place])
        if len(values) < FEWEST_ROWS:
            continue
        proportions = each.proportions_of(values)
        cases = len(values) * min(1, len(rows) / len(sample) / each.rows_per_case)
        chance = each.by_chance(cases, FALSE_ALARMS / len(trained))
        if each.distance(proportions) > max(FAR, chance):
            moved.append((each, proportions, _described(each, features[each.place], values, proportions)))
    if not moved:
        return []
    moved.sort(key=lambda entry: -entry[2].distance)
    effects = _effects(model, rows, [(each, proportions) for each, proportions, _ in moved])
    least = min(LEAST_EFFECT, 0.25 / len(model.selected or features))  # among many features, none accounts for much
    return [drift for (_, _, drift), effect in zip(moved[:MOST_TRIED], effects, strict=False) if effect >= least]


def _effects(model: FittedModel, rows: Rows, moved: Sequence[tuple[Histogram, Floats]]) -> Iterator[float]:
    """The fraction of the predictions' variance that each moved feature accounts for: Jansen's total Sobol index.

    Its values are drawn from the training bins, as often as training and the new rows together fill them. So a feature
    that has moved far does not matter for that alone, and a rare level that has become common can.
    """
    stream = np.random.default_rng(0)
    rows = rows.take(stream.integers(len(rows), size=TRIAL_ROWS))

    def drawn(histogram: Histogram, proportions: Floats) -> Floats:
        return stream.choice(histogram.values, len(rows), p=(proportions + histogram.proportions) / 2)

    for histogram, proportions in moved:
        rows.x[:, histogram.place] = drawn(histogram, proportions)
    _, before = model.predict(rows)
    variance = before.var(axis=0).sum()
    for histogram, proportions in moved:
        x = rows.x.copy()
        x[:, histogram.place] = drawn(histogram, proportions)
        _, after = model.predict(rows.with_x(x))
        change = ((after - before) ** 2).mean(axis=0).sum() / 2
        yield float(change / variance) if change else 0.0


def _described(histogram: Histogram, feature: Feature, values: Floats, proportions: Floats) -> Drift:
    distance = histogram.distance(proportions)
    if feature.levels is None:
        name = f"ln {feature.name}" if feature.held_as == "log" else feature.name
        mean = float(np.dot(histogram.values, histogram.proportions))
        return Drift(name, distance, None, mean, float(values.mean()), histogram.sd, float(values.std()))
    most = int(np.abs(proportions - histogram.proportions).round(9).argmax())
    level = None if most == len(proportions) - 1 else feature.levels[int(histogram.values[most])]
    return Drift(feature.name, distance, level, histogram.proportions[most], float(proportions[most]))


def drift_warning(found: Sequence[Drift]) -> Iterator[Notice]:
    if not found:
        return
    changes = "; ".join(map(_in_words, found[:MOST_NAMED]))
    others = [f"'{each.feature}'" for each in found[MOST_NAMED:]]
    more = f" The same goes for {listing(others, 4, ' and ')}." if others else ""
    yield Notice("drift", f"These rows differ from training in what the model relies on: {changes}.{more}")


def _in_words(drift: Drift) -> str:
    if drift.trained_sd is None or drift.now_sd is None:
        level = "a rare or new level" if drift.level is None else drift.level
        return f"'{drift.feature}' is {level} in {drift.now:.0%} of the rows, against {drift.trained:.0%} in training"
    decimals = max(0, 1 - math.floor(math.log10(min(drift.trained_sd or 1, 10))))
    now, trained = (
        f"{mean:z.{decimals}f} (SD {sd:.{decimals}f})"
        for mean, sd in ((drift.now, drift.now_sd), (drift.trained, drift.trained_sd))
    )
    return f"'{drift.feature}' has a mean of {now}, against {trained} in training"


def _sample(rows: int, most: int) -> Ints:
    return np.arange(rows) if rows <= most else np.sort(np.random.default_rng(0).choice(rows, most, replace=False))
