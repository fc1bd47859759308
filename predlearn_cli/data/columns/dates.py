"""Dates in their usual spellings, as days since 1970."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta

import numpy as np

from predlearn_cli.core.arrays import Floats

_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DAY_AND_MONTH = re.compile(r"(\d\d?)([-/.])(\d\d?)\2(\d{4}|\d\d)\b")
_DATE = re.compile(
    rf"""((mon|tue|wed|thu|fri|sat|sun)[a-z]*,?\ )?
    (\d{{4}}[-/.]\d\d?[-/.]\d\d? | (1[89]|20)\d\d[-/](0[1-9]|1[0-2]) | \d\d?[-/]\d\d?[-/](\d{{4}}|\d\d)
    | \d\d?\.\d\d?\.\d{{4}} | \d\d\.\d\d\.\d\d
    | \d\d?(st|nd|rd|th|\.)?[-/\ ]?{_MONTH}[-/,\ ]*(\d{{4}}|\d\d) | {_MONTH}[-\ ](\d\d?(st|nd|rd|th)?,?\ )?\d{{4}})
    ((T|,?\ )\d\d?:\d\d.{{0,24}})?""",
    re.IGNORECASE | re.VERBOSE,
)
_ISO = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d[\d:.]*)?")
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def looks_like_date(text: str) -> bool:
    return bool(_DATE.fullmatch(text))


def iso(days: float) -> str | None:
    return None if np.isnan(days) else (_EPOCH + timedelta(days=days, seconds=0.5)).date().isoformat()


def day_first(spellings: Sequence[str]) -> bool | None:
    """Whether 01/02/2024 starts with the day; None if the column does not show, or shows both."""
    found = [match for text in spellings if (match := _DAY_AND_MONTH.search(text)) and not text[:4].isdigit()]
    day_leads = any(int(match[1]) > 12 or match[2] == "." for match in found)
    month_leads = any(int(match[3]) > 12 for match in found)
    if day_leads != month_leads:
        return day_leads
    return False if all(int(match[1]) == int(match[3]) for match in found) else None


def parse_all(spellings: Sequence[str], date_format: str | None, day_leads: bool) -> Floats:
    """NaN where there is no date. Times without a zone are taken as UTC, so the machine's zone never matters."""
    from dateutil import parser

    def parse(text: str) -> datetime:
        if date_format:
            with suppress(ValueError):
                return datetime.strptime(text, date_format)
        if _ISO.fullmatch(text):  # as a workbook's own dates come, whatever the format of the rest
            return datetime.fromisoformat(text)
        if date_format or not looks_like_date(text):
            raise ValueError(text)
        moment: datetime = parser.parse(
            text, default=datetime(1970, 1, 1), dayfirst=day_leads and not text[:4].isdigit()
        )
        return moment

    days = np.full(len(spellings), np.nan)
    for index, text in enumerate(spellings):
        try:
            moment = parse(text)
        except (ValueError, OverflowError):
            continue
        days[index] = (moment.replace(tzinfo=moment.tzinfo or UTC) - _EPOCH).total_seconds() / 86400
    return days
