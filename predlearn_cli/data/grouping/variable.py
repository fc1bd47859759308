"""Columns as the search for dependence sees them."""

import re

import numpy as np

from predlearn_cli.base.caching import cached_property
from predlearn_cli.core.arrays import Floats, sorted_distinct, without_gaps
from predlearn_cli.data.columns.column import Column
from predlearn_cli.data.columns.values import is_readable

GLANCE = 1000  # rows that show what kind of values a column holds
MIN_TIMES = 12  # of a series; fewer leave five outer and five inner folds nothing to train on
YEARS = (1500, 2200)

_CALENDAR = r"date|datetime|timestamp|(year|yr|period|quarter|month|week|day|hour|visit|wave)s?|season|weekday|time|t"
_NAMES_TIME = re.compile(rf"(.*[\W_])?({_CALENDAR})([\W_].*)?", re.IGNORECASE)
_NAMES_RATE = re.compile(r"(^|[\W_])per([\W_]|$)|/", re.IGNORECASE)
_NAMES_BIRTH = re.compile(r"(^|[\W_])(dob|born)([\W_]|$)|birth", re.IGNORECASE)


class Variable:
    """Nothing in it is refused, as the column may not be in use."""

    def __init__(self, column: Column, is_feature: bool, is_label: bool = False, may_group: bool = True) -> None:
        self.column = column
        self.name = column.name
        self.is_feature = is_feature
        self.may_group = may_group
        self._is_label = is_label

    @cached_property
    def is_number(self) -> bool:
        """Not if it has cells such as 207a, as the numbers of subjects and families do."""
        return not self._is_label and self.column.kind == "number" and is_readable(self.column, dated=False)

    @cached_property
    def is_date(self) -> bool:
        return not self._is_label and self.column.kind == "date" and self.column.has_clear_dates

    @cached_property
    def values(self) -> Floats:
        """Numbers, days or the codes of labels; NaN where missing."""
        column = self.column
        if self.is_date:
            return column.days
        if self.is_number:
            return column.numbers_with_codes
        return np.where(column.present[column.codes], column.codes, np.nan)

    @cached_property
    def glance(self) -> Floats:
        """Some values from all over the column, without its gaps."""
        values = self.values[:: max(1, len(self.values) // GLANCE)]
        return without_gaps(values)

    @cached_property
    def levels(self) -> int:
        return count_distinct(self.values)

    @property
    def is_distinct(self) -> bool:
        """Whether nearly each row has a value of its own."""
        return self.levels >= 0.9 * len(self.values)

    @cached_property
    def is_sorted(self) -> bool:
        """Whether it rises or falls through the whole file."""
        return all(len(each) > 1 and _is_monotonic(each) for each in (self.glance, self.values))

    @property
    def is_named_like_time(self) -> bool:
        return bool(_NAMES_TIME.fullmatch(self.name))

    @property
    def is_named_like_birth(self) -> bool:
        return bool(_NAMES_BIRTH.search(self.name))

    @cached_property
    def tells_when(self) -> bool:
        """Whether it dates the rows: by dates, by years, or by a clock that steps evenly from row to row."""
        if _NAMES_RATE.search(self.name) or self.is_named_like_birth:
            return False
        if not (self.is_date or (self.is_named_like_time and self.is_number)):
            return False
        if np.isnan(self.values).any() or not np.ptp(self.values):
            return False
        if self.is_date or (YEARS[0] <= self.values.min() and self.values.max() <= YEARS[1]):
            return True
        steps = np.diff(np.unique(self.values))
        return self.is_distinct and (self.values.min() > 1e7 or bool(np.mean(steps < 1.2 * steps.min()) > 0.7))


class Excess(Variable):
    """Counts as Pearson's residuals from one common rate, since rows of like exposure have like counts anyway."""

    def __init__(self, counts: Column, exposure: Column) -> None:
        super().__init__(counts, is_feature=False)
        self._exposure = exposure

    @cached_property
    def values(self) -> Floats:
        counts, exposure = (Variable(each, is_feature=False).values for each in (self.column, self._exposure))
        exposure = np.where((exposure > 0) & ~np.isnan(counts), exposure, np.nan)
        rate = counts[exposure > 0].sum() / (np.nansum(exposure) or 1)
        excess: Floats = (counts - rate * exposure) / np.sqrt(exposure)
        return excess


def count_distinct(values: Floats) -> int:
    """Gaps aside."""
    return len(sorted_distinct(without_gaps(values)))


def _is_monotonic(values: Floats) -> bool:
    steps = np.diff(values)
    return not (steps < 0).any() or not (steps > 0).any()
