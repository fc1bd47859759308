"""Dates and times in their usual spellings."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

import numpy as np
from numpy.typing import NDArray

from predlearn_cli.core.arrays import Floats, Ints, numbered

DAY = 86400  # seconds
LAST_SHORT_YEAR = 2049  # the latest that two digits stand for
_EPOCH = datetime(1970, 1, 1)
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = rf"(?P<month>{'|'.join(_MONTHS)})[a-z]*\.?"
_DAY = r"(?P<day>\d\d?)(st|nd|rd|th|\.)?"
_YEAR = r"(?P<year>\d{4}|\d\d)"
_CENTURY_YEAR = r"(?P<year>(?P<century>1[89]|20)\d\d)"
_WEEKDAY = r"((mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?"
_CLOCK = (
    r"(?P<hour>\d\d?)[:.](?P<minute>\d\d)([:.](?P<second>\d\d)([.,](?P<fraction>\d+))?)?( ?(?P<half>[ap])\.?m\b\.?)?"
)
_ZONE = r" ?(?P<zone>([-+−a-z][^,;]{0,48})?)"
_DATES = (
    r"(?P<year>\d{4})[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)",
    r"(?P<first>\d\d?)(?P<mark>[-/])(?P<middle>\d\d?)(?P=mark)" + _YEAR,
    r"(?=\d\d\.\d\d\.|.{3,5}\.\d{4})(?P<first>[0-3]?\d)(?P<mark>\.)(?P<middle>0?[1-9]|[1-3]\d)\." + _YEAR,
    rf"{_DAY}[-/ ]?{_MONTH}[-/, ]*{_YEAR}",
    rf"{_MONTH}[- ]({_DAY}(, |[- ]))?(?P<year>\d{{4}})",
    rf"(?P<year>\d{{4}})[-/ ]{_MONTH}([-/ ]{_DAY})?",
    rf"{_CENTURY_YEAR}[-/m](?P<month>0[1-9]|1[0-2])",
    rf"{_CENTURY_YEAR}[-/:. ]?q(?P<quarter>[1-4])",
    rf"q(?P<quarter>[1-4])[-/ ]?{_CENTURY_YEAR}",
)
_FORMS = [
    *(re.compile(rf"{_WEEKDAY}{date}((T|,? ){_CLOCK}{_ZONE})?", re.IGNORECASE) for date in _DATES),
    re.compile(rf"{_WEEKDAY}{_MONTH} {_DAY} {_CLOCK}{_ZONE} (?P<year>\d{{4}})", re.IGNORECASE),  # as Unix prints it
]
_ISO = re.compile(r"(?!0000)\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d+)?)?)?", re.ASCII)
_NAMES_BY_HOURS_EAST = {
    -10: "HST",
    -9: "AKST",
    -8: "PST AKDT",
    -7: "MST PDT",
    -6: "CST MDT",
    -5: "EST CDT",
    -4: "EDT",
    0: "Z UT UTC GMT WET",
    1: "CET MEZ BST WEST",
    2: "CEST MESZ EET",
    3: "EEST",
    10: "AEST",
    11: "AEDT",
    12: "NZST",
    13: "NZDT",
}
_HOURS_EAST = {name: hours for hours, names in _NAMES_BY_HOURS_EAST.items() for name in names.split()}
_OFFSET = re.compile(r"(?:UTC?|GMT)? ?([-+−])(\d\d?)(?::?([0-5]\d))?(?:[ (\[]\D*)?", re.IGNORECASE)
_DIGITS_AS_0 = str.maketrans("123456789", "0" * 9)
_NO_YEAR = 0
_FRACTION_DIGITS = 15  # that a float holds
_NUMBERS = ("year", "month", "day", "hour", "minute", "second")
_WRITTEN = np.dtype(
    [
        *((name, np.int32) for name in _NUMBERS),
        ("fraction", float),
        ("zone", object),
        ("has_short_year", bool),
        ("mark", "U1"),  # of a date such as 01/02/2024, whose day and month may yet change places
    ]
)
"""A date as one cell gives it. The rest of the column settles its order, its century and its zone."""
Written = NDArray[Any]  # of those


class DateError(ValueError):
    """What is wrong with the spelling at `index`, as the end of a sentence about it; and the remedy."""

    def __init__(self, index: int, fault: str, remedy: str) -> None:
        super().__init__(index, fault, remedy)
        self.index, self.fault, self.remedy = index, fault, remedy


@dataclass(frozen=True)
class Instants:
    """In two parts, as one float cannot tell nanoseconds apart."""

    seconds: Floats  # whole ones, since 1970 in UTC
    fractions: Floats
    offsets: Floats  # seconds by which each one's own clock is ahead of UTC

    @property
    def days(self) -> Floats:
        days: Floats = (self.seconds + self.fractions) / DAY
        return days

    @property
    def ranks(self) -> Floats:
        """Equal moments share one."""
        order = np.lexsort((self.fractions, self.seconds))
        is_later = (np.diff(self.seconds[order]) != 0) | (np.diff(self.fractions[order]) != 0)
        ranks = np.zeros(len(order))
        ranks[order[1:]] = np.cumsum(is_later)
        return ranks


def looks_like_date(text: str) -> bool:
    found = _match(text)
    if found and found.groupdict().get("mark") == ".":  # 18.00.00 and 18.30.00 are times of day
        return int(found["first"]) > 0 and min(int(found["first"]), int(found["middle"])) <= 12
    return bool(found)


def iso(days: float) -> str | None:
    return None if np.isnan(days) else (_EPOCH + timedelta(days=days, seconds=0.5)).date().isoformat()


def parse_all(texts: Sequence[str], date_format: str | None, near: float | None = None) -> Instants:
    """Raises DateError. Two-digit years fall within 50 years of the day `near`, if one is given."""
    if not date_format or (all(map(_ISO.fullmatch, texts)) and not date_format.startswith("%Y-%d")):
        written = _by_form(texts, np.arange(len(texts)))
    else:
        written = _by_format(texts, date_format)
    _settle_order(written)
    _place_short_years(written, near)
    offsets = _offsets(written["zone"].tolist())
    return Instants(_seconds(written) - offsets, written["fraction"].copy(), offsets)


def _no_date(index: int) -> DateError:
    return DateError(index, "is not a date", "Correct it, or give the spelling in `dataset.date_format`.")


def _match(text: str) -> re.Match[str] | None:
    return next(filter(None, (form.fullmatch(text) for form in _FORMS)), None)


def _by_form(texts: Sequence[str], places: Ints) -> Written:
    """Only the texts at those places are read. Those that differ only in digits are read together."""
    written = np.zeros(len(texts), _WRITTEN)
    cells = np.array(texts, dtype=object)
    for alike in _alike(cells, places):
        if not (found := _match(cells[alike[0]])):
            raise _no_date(int(alike[0]))
        for name, values in _parts(found, cells[alike].tolist()).items():
            written[name][alike] = values
    return written


def _alike(texts: NDArray[Any], places: Ints) -> Iterator[Ints]:
    """The places of each shape of text, such as 00/00/0000, in order of the first."""
    shapes = ";".join(texts[places].tolist()).translate(_DIGITS_AS_0).split(";")
    if len(shapes) > len(places) > 0:
        raise _no_date(next(place for place in places.tolist() if ";" in texts[place]))
    codes, _ = numbered(shapes[: len(places)])  # no texts still split into one
    order = np.argsort(codes, kind="stable")
    starts = np.flatnonzero(np.diff(codes[order], prepend=-1))
    yield from np.split(places[order], starts)[1:]


def _parts(found: re.Match[str], texts: list[str]) -> dict[str, Any]:
    """Some fields of `_WRITTEN`, for texts that have their parts where the first of them was `found` to."""
    characters = np.frombuffer("".join(texts).encode("utf-32-le", "replace"), "<i4")
    codes = characters.reshape(len(texts), -1)
    words = {name: part.lower() for name, part in found.groupdict().items() if part}

    def number(name: str, absent: int = 0) -> Ints:
        if name not in words:
            return np.full(len(texts), absent)
        digits = words[name][:_FRACTION_DIGITS]
        own = codes[:, found.start(name) :][:, : len(digits)]
        values: Ints = int(digits) + (own - own[0]) @ 10 ** np.arange(len(digits))[::-1]  # in any script's digits
        return values

    parts: dict[str, Any] = {name: number(name) for name in ("year", "hour", "minute", "second")}
    if "century" in words:  # the pattern has held only the first text to these
        parts["year"] = np.where(np.isin(number("century"), (18, 19, 20)), parts["year"], _NO_YEAR)
    parts["day"] = number("first" if "first" in words else "day", absent=1)
    if "quarter" in words:
        parts["month"] = 3 * number("quarter") - 2
    elif words.get("month") in _MONTHS:
        parts["month"] = _MONTHS.index(words["month"]) + 1
    else:
        parts["month"] = number("middle" if "middle" in words else "month")
    if "half" in words:
        hour = parts["hour"]
        parts["hour"] = np.where(hour <= 12, hour % 12 + (12 if words["half"] == "p" else 0), hour)
    parts["fraction"] = number("fraction") / 10 ** len(words.get("fraction", "")[:_FRACTION_DIGITS])
    parts["zone"] = found["zone"] or ""
    if re.search("[0-9]", parts["zone"]):
        parts["zone"] = [text[slice(*found.span("zone"))] for text in texts]
    return parts | {"has_short_year": len(words["year"]) == 2, "mark": words.get("mark", "")}


def _by_format(texts: Sequence[str], date_format: str) -> Written:
    """A text that does not fit may be ISO, as a workbook's own dates are whatever the format of the rest."""
    fitting = {place: parts for place, text in enumerate(texts) if (parts := _strptime(text, date_format))}
    others = [place for place in range(len(texts)) if place not in fitting]
    for place in others:
        if not _ISO.fullmatch(texts[place]):
            raise _no_date(place)
    written = _by_form(texts, np.array(others, dtype=int))
    written[list(fitting)] = np.array(list(fitting.values()), _WRITTEN)
    return written


def _strptime(text: str, date_format: str) -> tuple[object, ...] | None:
    # Left to itself, strptime's %Z takes the names of the machine's zone, and ignores what they mean.
    for zone in re.findall(r"[A-Z]+", text) if "%Z" in date_format else [""]:
        with suppress(ValueError, re.error):
            moment = datetime.strptime(text, date_format.replace("%Z", zone))
            own_zone = moment.strftime("%z") if moment.tzinfo else zone
            return *moment.timetuple()[: len(_NUMBERS)], moment.microsecond / 1e6, own_zone, "%y" in date_format, ""
    return None


def _settle_order(written: Written) -> None:
    """Whether 01/02/2024 starts with the day or the month, as the column's other dates show."""
    places = np.flatnonzero(written["mark"] != "")
    if not len(places):
        return
    first, middle, last = (written[name][places] for name in ("day", "month", "year"))
    if 28 <= last.max() <= 31 and last.min() > 0 and middle.max() <= 12 and len(set(last)) > len(set(first)):
        remedy = 'Set `dataset.date_format`, such as "%y-%m-%d" or "%d/%m/%y".'
        raise DateError(int(places[0]), "may put the day or the year first", remedy)
    day_leads = first.max() > 12 or (written["mark"] == ".").any()
    month_leads = middle.max() > 12
    if day_leads == month_leads and (first != middle).any():
        remedy = 'Set `dataset.date_format`, such as "%d/%m/%Y" or "%m/%d/%Y".'
        raise DateError(int(places[0]), "may put the day or the month first", remedy)
    if not day_leads:
        written["day"][places], written["month"][places] = middle, first


def _seconds(written: Written) -> Floats:
    """Whole ones since 1970, by each date's own clock."""
    year, month, day, hour, minute, second = (written[name].astype(int) for name in _NUMBERS)
    months = (12 * (year - _EPOCH.year) + month - 1).astype("datetime64[M]")
    start, end = (each.astype("datetime64[D]").astype(int) for each in (months, months + np.timedelta64(1, "M")))
    is_day = (year != _NO_YEAR) & (month >= 1) & (month <= 12) & (day >= 1) & (day <= end - start)
    is_real = is_day & (hour < 24) & (minute < 60) & (second < 60)
    if not is_real.all():
        raise _no_date(int(is_real.argmin()))
    seconds: Floats = float(DAY) * (start + day - 1) + 3600 * hour + 60 * minute + second
    return seconds


def _place_short_years(written: Written, near: float | None) -> None:
    short = np.flatnonzero(written["has_short_year"])
    if not len(short):
        return
    years = written["year"][short] % 100
    written["year"][short] = 2000 + years
    _seconds(written)  # refuses what is no date in any century
    last = _last_year(np.unique(years)) if near is None else (_EPOCH + timedelta(days=near)).year + 49
    if last is None:
        raise DateError(int(short[0]), "has a two-digit year that may lie in either century", "Write years in full.")
    written["year"][short] = last - (last - years) % 100


def _last_year(years: Floats) -> int | None:
    """The end of the shortest span that holds these sorted two-digit years; None if they leave it in doubt."""
    gaps = np.diff(years, append=years[0] + 100)  # after each year, round the century
    in_full = LAST_SHORT_YEAR - (LAST_SHORT_YEAR - years) % 100
    if gaps[in_full.argmax()] == gaps.max() >= 5:
        return LAST_SHORT_YEAR
    return int(in_full[gaps.argmax()]) if gaps.max() > 2 * np.sort(gaps)[-2] else None


def _offsets(zones: list[str]) -> Floats:
    """Seconds east of UTC. A zone that the whole column shares need not be known, as it changes no order."""
    known = {zone: seconds_east(zone) for zone in dict.fromkeys(zones)}
    unknown = [zone for zone, offset in known.items() if offset is None]
    if unknown and len(known) > 1:
        fault = f"is in the time zone '{unknown[0]}', whose offset is not known"
        raise DateError(zones.index(unknown[0]), fault, "Write zones as offsets, such as +05:30.")
    offsets = {zone: offset or 0 for zone, offset in known.items()}
    return np.fromiter(map(offsets.__getitem__, zones), float)


def seconds_east(zone: str) -> float | None:
    """How far the zone is ahead of UTC; None if that is not known. No zone counts as UTC."""
    if offset := _OFFSET.fullmatch(zone):
        seconds = 3600 * int(offset[2]) + 60 * int(offset[3] or 0)
        return seconds if offset[1] == "+" else -seconds
    hours = _HOURS_EAST.get(zone.upper() or "UTC")
    return None if hours is None else 3600 * hours
