"""The calendar step: a date becomes the time elapsed, and its place in the day, the week, the month and the year."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from predlearn_cli.base.archive import stored
from predlearn_cli.core.arrays import Floats, Ints, sorted_distinct
from predlearn_cli.core.dataset import Dataset, Feature
from predlearn_cli.core.features.step import Step
from predlearn_cli.core.rows import Rows

WEEKDAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")
MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
LEVELS = {"hour": tuple(f"{hour:02}" for hour in range(24)), "weekday": WEEKDAYS, "month": MONTHS}
SHORTEST_MONTH = 28  # days; dates so far apart fall on weekdays by accident
YEAR = 365.25
WHOLE_YEAR = 360  # days; over less than a year, the season cannot be told from a trend
CYCLES = 2  # days or weeks; with fewer, an hour or a weekday is seen only once
HALF_YEAR = YEAR / 2  # gives each day of the month six sightings
HARMONICS = 3  # waves a year, which draw a smooth season for a linear model; trees find holidays by the day of year
SECONDS_A_DAY = 86_400


@stored("calendar")
@dataclass(frozen=True)
class Calendar(Step):
    """The date stays where it is, as the time elapsed, and its parts come after the last feature."""

    column: int  # of days since 1970, by the local clock
    parts: tuple[str, ...]

    @staticmethod
    def learn(data: Dataset, name: str) -> tuple["Calendar", Dataset]:
        column = data.place_of(name)
        step = Calendar(column, learnable_parts(data.x[:, column]))
        parts = (Feature(f"{name}: {part}", LEVELS.get(part), part_of=name) for part in step.parts)
        return step, replace(data, x=step.apply(data).x, features=(*data.features, *parts))

    def apply(self, rows: Rows) -> Rows:
        days = rows.x[:, self.column]
        is_gap = np.isnan(days)
        parts = [np.where(is_gap, np.nan, values) for values in _parts_of(_seconds(np.nan_to_num(days)), self.parts)]
        return rows.with_x(np.column_stack([rows.x, *parts]))


def learnable_parts(days: Floats) -> tuple[str, ...]:
    """Those that vary, and whose cycle these dates go through often enough."""
    seconds = sorted_distinct(_seconds(days[~np.isnan(days)]))
    if len(seconds) < 2:
        return ()
    span = (seconds[-1] - seconds[0]) / SECONDS_A_DAY
    step = np.median(np.diff(seconds)) / SECONDS_A_DAY
    is_monthly = step >= SHORTEST_MONTH
    waves = [f"year {wave} {harmonic}" for harmonic in range(1, HARMONICS + 1) for wave in ("sin", "cos")]
    is_learnable = {
        ("hour", "time of day"): span + step >= CYCLES,
        ("weekday",): span + step >= CYCLES * len(WEEKDAYS) and not is_monthly,
        ("day of month",): span >= HALF_YEAR and not is_monthly,
        ("day of year", *waves): span + step >= WHOLE_YEAR and not is_monthly,
        ("month",): span >= WHOLE_YEAR and is_monthly,
    }
    seen = [part for parts, holds in is_learnable.items() if holds for part in parts]
    return tuple(part for part, values in zip(seen, _parts_of(seconds, seen), strict=True) if np.ptp(values))


def _seconds(days: Floats) -> Ints:
    """Rounded, as 9:00 may come out of a fraction of a day as 8:59:59.9999."""
    return np.round(days * SECONDS_A_DAY).astype(np.int64)


def _parts_of(seconds: Ints, wanted: Iterable[str]) -> Iterator[Floats]:
    """What depends on the day alone is worked out once for each day."""
    day, second = np.divmod(seconds, SECONDS_A_DAY)
    distinct, places = np.unique(day, return_inverse=True)
    of_days = _parts_of_days(distinct)
    for part in wanted:
        if part in of_days:
            yield of_days[part].take(places)
        else:
            yield second // 3600 if part == "hour" else second / 3600


def _parts_of_days(day: Ints) -> dict[str, Floats]:
    dates = day.astype("M8[D]")
    months = dates.astype("M8[M]")
    day_of_year = (dates - dates.astype("M8[Y]")).astype(int)
    parts = {
        "weekday": (day + WEEKDAYS.index("Thu")) % 7,  # as 1970 began on one
        "day of month": (dates - months).astype(int) + 1,
        "month": months.astype(int) % 12,
        "day of year": day_of_year + 1,
    }
    for harmonic in range(1, HARMONICS + 1):
        angles = 2 * np.pi * harmonic / YEAR * day_of_year
        parts[f"year sin {harmonic}"] = np.sin(angles)
        parts[f"year cos {harmonic}"] = np.cos(angles)
    return parts
