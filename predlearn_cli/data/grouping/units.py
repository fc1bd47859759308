"""Units: a column whose rows share their errors, and are laid out as repeated measures are.

An ordinary category shifts the target too, so it is the layout that tells the two apart.
"""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from predlearn_cli.base.caching import cached_property
from predlearn_cli.core.arrays import Floats, Ints, without_gaps
from predlearn_cli.data.grouping.finding import Dependence
from predlearn_cli.data.grouping.fingerprints import fingerprints
from predlearn_cli.data.grouping.identifiers import (
    MIN_SUBJECTS,
    MIN_WORDED_SUBJECTS,
    count_subjects,
    holds_codes,
    named_like_unit,
)
from predlearn_cli.data.grouping.sample import RowsWithTarget, Sample, standardised
from predlearn_cli.data.grouping.variable import Variable, count_distinct

# The intraclass correlation that is strong evidence, by how clearly the layout is that of units.
STRONG_IN_PANEL, STRONG_IN_RUNS, STRONG_IF_STREWN = 0.1, 0.25, 0.5
WEAK = 0.1
STANDARD_ERRORS = 2.7  # by which it must exceed 0
ALIKE = 0.7  # the intraclass correlation of a feature by which a model can recognise a unit
MIN_UNITS = 5
MANY_UNITS = 30  # more than a treatment or a region usually has
NEARLY_ALL = 0.9
MOST_SCHEDULES = 20  # columns that are tried as the occasions of a panel
LAYOUT_ROWS = 3000  # of whole units, in which the layout is examined

# No numbers tell eight treatments, each at eight doses, from eight animals, each on eight days.
_ORDINARY = re.compile(r"region|treat(ment)?s?|trt|arm|dose|condition|type|category|species|variety", re.IGNORECASE)


def named_subjects(variables: Sequence[Variable]) -> Dependence | None:
    """A column such as `patient_id` needs no other evidence. Of several the widest, as households hold persons."""
    counts = {each: count_subjects(each.column) for each in variables if each.may_group}
    subjects = sorted((each for each in counts if counts[each]), key=counts.__getitem__)
    if not subjects:
        return None
    widest, *nested = subjects
    evidence = f"the rows are repeated measures of {counts[widest]:,} subjects, by {widest.name}"
    return Dependence("units", widest, evidence, True, _Arrangement(widest, variables).visits, tuple(nested))


def in_units(rows: RowsWithTarget) -> Dependence | None:
    """Of several such columns the widest, as schools hold classes."""
    sample = rows.in_file
    candidates = [each for each in rows.variables if _may_name_units(each, sample)]
    categories = [each for each in candidates if not each.is_number]
    findings = {}
    for unit in candidates:
        residuals = sample.residuals(without=[unit, *categories])
        correlation = _intraclass_correlation(unit.values[sample.rows], residuals, unit.is_number)
        if correlation > WEAK and (finding := _judged(unit, correlation, rows)):
            findings[unit] = finding
    if not findings:
        return None
    widest = min(findings, key=lambda unit: (not findings[unit].is_strong, unit.levels))
    nested = [each for each in categories if each is not widest and _fixes(each.values, widest.values)]
    return replace(findings[widest], nested=tuple(nested))


def _may_name_units(variable: Variable, sample: Sample) -> bool:
    if not variable.may_group or variable.is_named_like_time or _ORDINARY.fullmatch(variable.name):
        return False
    if variable.is_date or (variable.is_number and (variable.glance % 1).any()):
        return False
    values = variable.values[sample.rows]
    present = int(np.count_nonzero(~np.isnan(values)))
    return present >= NEARLY_ALL * len(values) and MIN_UNITS <= count_distinct(values) <= present - MIN_UNITS


def _intraclass_correlation(labels: Floats, values: Floats, are_numbers: bool = False) -> float:
    """The part of the variance of (n, k) centred values that lies between the labels, or 0 if chance explains it.

    The effect of an amount changes smoothly with it, and that of a numbered unit does not. So for labels that are
    numbers, the variance between them is taken from the steps from each one's mean to the next.
    """
    is_present = ~np.isnan(labels)
    values = values[is_present]
    _, codes, sizes = np.unique(labels[is_present], return_inverse=True, return_counts=True)
    freedom_between, freedom_within = len(sizes) - 1, len(codes) - len(sizes)
    if not freedom_between or not freedom_within:
        return 0.0
    means = np.column_stack([np.bincount(codes, each) for each in values.T]) / sizes[:, None]
    within = np.sum((values - means[codes]) ** 2) / freedom_within
    gaps, noise = means, 1 / sizes  # each squared gap estimates between + noise × within
    if are_numbers:
        gaps, noise = np.diff(gaps, axis=0) / np.sqrt(2), (noise[1:] + noise[:-1]) / 2
    mean_square = np.sum(gaps.T**2 / noise) / freedom_between
    if not _is_significant(mean_square, within, freedom_between, freedom_within):
        return 0.0
    between = (mean_square - within) / np.mean(1 / noise)
    return float(between / max(between + within, values.var(axis=0).sum()))


def _is_significant(between: float, within: float, freedom_between: int, freedom_within: int) -> bool:
    """The F test of two mean squares, by Paulson's approximation: their cube roots are nearly normal."""
    top, bottom = np.cbrt([between, within])
    a, b = 2 / (9 * freedom_between), 2 / (9 * freedom_within)
    return bool(top * (1 - b) - bottom * (1 - a) > STANDARD_ERRORS * np.sqrt(bottom**2 * a + top**2 * b))


def _judged(unit: Variable, correlation: float, rows: RowsWithTarget) -> Dependence | None:
    layout = _Arrangement(unit, rows.variables)
    if layout.size < 1.5 or layout.relabels(rows.target):
        return None
    is_named = named_like_unit(unit.name)
    if layout.is_panel:
        strong = STRONG_IN_PANEL
    elif layout.is_in_runs and (layout.are_many or is_named):
        strong = STRONG_IN_RUNS
    elif layout.are_small and layout.are_recognisable:
        strong = STRONG_IF_STREWN
    elif is_named or (layout.are_small and layout.is_coded and correlation > STRONG_IF_STREWN):
        strong = np.inf  # as like as not a product or a postcode, whose known values recur in new rows
    else:
        return None
    evidence = f"rows that share one of the {unit.levels:,} values of {unit.name} are alike"
    return Dependence("units", unit, f"{evidence} (correlation {correlation:.2f})", correlation > strong, layout.visits)


class _Arrangement:
    """How a column's rows lie in the table, and how the other columns behave within them."""

    def __init__(self, unit: Variable, variables: Sequence[Variable]) -> None:
        self.unit = unit
        self.others = [each for each in variables if each is not unit]
        self.size = len(unit.values) / unit.levels  # rows a unit
        self.is_coded = unit.is_number or holds_codes(unit.column)

    @property
    def are_many(self) -> bool:
        """Whether there are more values than an ordinary category of so many rows would have."""
        levels, least = self.unit.levels, MIN_SUBJECTS if self.is_coded else MIN_WORDED_SUBJECTS
        return levels >= MANY_UNITS or levels >= max(least, self.size / 3)

    @property
    def are_small(self) -> bool:
        """Whether there are many, of a few rows each. Numbers must fill their range, as an amount's seldom do."""
        is_dense = not self.unit.is_number or np.ptp(self.unit.glance) < self.unit.levels / NEARLY_ALL
        return bool(self.are_many and 2 <= self.size <= self.unit.levels and is_dense)

    @cached_property
    def is_in_runs(self) -> bool:
        """Whether nearly each value has all its rows side by side."""
        values = self.unit.values
        runs = 1 + np.count_nonzero(np.diff(without_gaps(values)))
        return bool(NEARLY_ALL * runs <= self.unit.levels)

    @property
    def is_panel(self) -> bool:
        """Whether each is observed at the same occasions. Where those are times, fewer units will do."""
        if self.visits is None:
            return self.are_many and self._schedule is not None
        return self.is_coded or self.unit.levels >= MIN_SUBJECTS

    @property
    def visits(self) -> Variable | None:
        return self._schedule if self._schedule and _is_time(self._schedule) else None

    @property
    def are_recognisable(self) -> bool:
        """Whether some measured feature hardly changes within a unit."""
        labels = self.unit.values[self._rows]
        numbers = (each.values[self._rows] for each in self.others if each.is_feature and each.is_number)
        measured = (standardised(values)[:, None] for values in numbers if count_distinct(values) >= MIN_UNITS)
        return any(_intraclass_correlation(labels, each, self.unit.is_number) > ALIKE for each in measured)

    def relabels(self, target: Variable) -> bool:
        """Whether it is the target by another name. Runs show that it is a unit with an amount of its own instead."""
        labels, values = self.unit.values[self._rows], target.values[self._rows]
        if not (_fixes(labels, values) and _fixes(values, labels)):
            return False
        return not (target.is_number and self.is_in_runs and not target.is_sorted)

    @cached_property
    def _rows(self) -> Ints:
        """All those of some units."""
        values = self.unit.values
        stream = np.random.default_rng(0)
        chosen = stream.choice(values, max(int(LAYOUT_ROWS / self.size), MIN_UNITS))
        return np.flatnonzero(~np.isnan(values) if len(values) <= LAYOUT_ROWS else np.isin(values, chosen))

    @cached_property
    def _schedule(self) -> Variable | None:
        """A number or date whose values the units share, and each has equally often, as chance would not arrange."""
        labels = self.unit.values[self._rows]
        shuffled = np.random.default_rng(0).permutation(labels)
        units = count_distinct(labels)
        for variable in sorted(self.others, key=_is_time, reverse=True)[:MOST_SCHEDULES]:
            if not (variable.is_number or variable.is_date):
                continue
            values = variable.values[self._rows]
            sizes = _cell_sizes(labels, values)
            if len(sizes) < 2 * max(units, count_distinct(values)):  # they are not crossed
                continue
            by_chance = _irregular(_cell_sizes(shuffled, values))
            if by_chance >= 10 and _irregular(sizes) <= by_chance / 5:
                return variable
        return None


def _is_time(variable: Variable) -> bool:
    return variable.is_named_like_time or variable.is_date


def _cell_sizes(one: Floats, other: Floats) -> Ints:
    """How many rows have each pair of values that occurs."""
    pairs = fingerprints(np.column_stack([one, other]))
    return np.unique(pairs[~np.isnan(one + other)], return_counts=True)[1]


def _irregular(sizes: Ints) -> int:
    """The rows in cells of another size than the commonest."""
    return int(sizes.sum() - np.bincount(sizes, sizes, minlength=1).max())


def _fixes(one: Floats, other: Floats) -> bool:
    """Whether rows that agree in the one always do in the other."""
    return len(_cell_sizes(one[:LAYOUT_ROWS], other[:LAYOUT_ROWS])) <= count_distinct(one[:LAYOUT_ROWS])
