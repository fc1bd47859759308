"""Typing a column of cells. A fault is raised only when the column is used, and names the cell and the remedy."""

import json
import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np

from predlearn_cli.core.arrays import Bools, Floats, Ints
from predlearn_cli.core.errors import UserError
from predlearn_cli.data.cells import MISSING, Cells, Reading, Sheet, name_key, spell
from predlearn_cli.data.columns import codes, dates, numbers

MAX_MAGNITUDE = 1e100  # squares and their sums must neither overflow nor underflow
Kind = Literal["number", "category", "date", "text", "empty"]


@dataclass(frozen=True)
class Context:
    """What a column needs to know of its file."""

    source: str
    reading: Reading
    lines: Ints | None
    separator: str | None
    decimals: frozenset[str]  # the marks that the file's numbers prove

    @property
    def decimal(self) -> str | None:
        """The mark that a text file was told or shown to use."""
        known = {self.reading.decimal} if self.reading.decimal else self.decimals
        return next(iter(known)) if len(known) == 1 and self.separator else None

    def place(self, row: int) -> str:
        return f"{self.source}, " + (f"row {row + 1}" if self.lines is None else f"line {self.lines[row]}")


def type_columns(source: str, sheet: Sheet, reading: Reading) -> list["Column"]:
    context = Context(source, reading, sheet.lines, sheet.separator, frozenset())
    columns = [Column(cells, context) for cells in sheet.columns]
    labels = {name_key(name) for name in reading.labels}
    proven = {column.proven_decimal for column in columns if name_key(column.name) not in labels}
    context = replace(context, decimals=frozenset(sheet.decimals | proven - {""}))
    for column in columns:
        column.context = context
    return columns


class Column:
    def __init__(self, cells: Cells, context: Context) -> None:
        self.cells, self.context, self.name = cells, context, cells.name

    def __len__(self) -> int:
        return len(self.cells.values)

    @cached_property
    def kind(self) -> Kind:
        if self.cells.spellings is None:
            return "empty" if math.isnan(self.extremes[0]) else "number"
        rows, distinct, declared = self.count_present(), int(self.present.sum()), self.cells.declared
        if not rows:
            return "empty"
        if declared == "date":
            return "date"
        if self.cells.is_category:
            return "category"
        parsed = ~np.isnan(list(self.readings.values())).all(axis=0) & self.present
        if not declared and (2 * self.counts[parsed].sum() >= rows or 2 * np.count_nonzero(parsed) > max(distinct, 5)):
            return "number"
        sample = [self.spellings[index] for index in np.flatnonzero(self.present)[:200]]
        if 2 * sum(map(dates.looks_like_date, sample)) > len(sample):
            return "date"
        units = len({text.lstrip("0123456789.,-+ ") for text in sample})
        if (
            not declared
            and units <= 3
            and distinct > 4 * units
            and 10 * sum(map(numbers.has_unit, sample)) > 9 * len(sample)
        ):
            return "number"  # so that it is refused, where a few doses or seats are labels
        return "text" if distinct > max(20, rows / 2) or 8 <= distinct == rows else "category"

    def count_present(self) -> int:
        return int(self.counts[self.present].sum())

    # As numbers

    @cached_property
    def numbers(self) -> Floats:
        """NaN where missing."""
        values = self._unchecked_numbers
        if values.dtype.kind != "f" or MAX_MAGNITUDE**-2 < float(np.dot(values, values)) < MAX_MAGNITUDE**2:
            return values
        sizes = np.nan_to_num(np.abs(values, dtype=float))
        if sizes.max() > MAX_MAGNITUDE or 0 < sizes.max() < 1 / MAX_MAGNITUDE:
            limits = f"{1 / MAX_MAGNITUDE:g} to {MAX_MAGNITUDE:g}"
            raise self._stray(int(sizes.argmax()), f"within the limits for a column's largest number, {limits}")
        return values

    @cached_property
    def extremes(self) -> tuple[float, float]:
        """The least and greatest of its numbers; NaN if it has none."""
        if self.cells.extremes and not self._missing_numbers:
            return self.cells.extremes
        values = self._unchecked_numbers
        return (float(np.fmin.reduce(values)), float(np.fmax.reduce(values))) if len(values) else (np.nan, np.nan)

    @cached_property
    def suspect_codes(self) -> list[str]:
        """Numbers such as -999 that seem to stand for a missing value, unless `missing` names this column."""
        if self.kind != "number" or not any(map(codes.is_customary, self.extremes)):
            return []
        if self.context.reading.lists_missing_in(self.name):
            return []
        return [spell(code) for code in codes.suspects(self._unchecked_numbers)]

    @cached_property
    def order(self) -> Floats:
        """The rank of each date, time or number among the distinct ones; NaN where missing."""
        values = self.numbers if self.kind == "number" and not self.context.reading.date_format else self.days
        return np.where(np.isnan(values), np.nan, np.unique(values, return_inverse=True)[1])

    @cached_property
    def _unchecked_numbers(self) -> Floats:
        if self.cells.spellings is None:
            return self._own_numbers
        parsed = self._parsed
        stray = self.present & ~np.isfinite(parsed)
        if stray.any():
            raise self._stray(self._first_row(stray), "a number")
        if (odd := (np.array(self._signs) != self.sign) & self.present & (parsed != 0)).any():
            raise self._stray(self._first_row(odd), "in the same unit as the rest")
        return np.where(self.present, parsed, np.nan)[self.codes]

    @cached_property
    def sign(self) -> str:
        """The currency or percent sign that its numbers carry, if any."""
        if self.cells.spellings is None:
            return ""
        signs = Counter(sign for sign, value in zip(self._signs, self._parsed, strict=True) if abs(value) > 0)
        return signs.most_common(1)[0][0] if signs else ""

    @cached_property
    def _signs(self) -> list[str]:
        return [numbers.unit_sign(text) if text.strip("0123456789.,-") else "" for text in self.spellings]

    def has_rare_text(self) -> bool:
        """Whether what is not a number in it is rare enough to be a slip, rather than a label such as '5+'."""
        if self.cells.spellings is None:
            return False
        stray = self.counts[np.isnan(list(self.readings.values())).all(axis=0) & self.present]
        return bool(len(stray)) and stray.max() <= max(1, len(self) / 100)

    def is_plain_number(self, decimal: str) -> bool:
        """Whether any parser would read these cells as this one does. Padded or very long ones may be ids."""
        plain = re.compile(rf"(?!0\d+$|\d{{16,}}$)[-+]?\d*{re.escape(decimal)}?\d*([eE][-+]?\d+)?")
        settled = not self._doubtful.any() or self.context.decimals == {decimal} or self.context.separator != ";"
        return settled and all(
            plain.fullmatch(text) for text, here in zip(self.spellings, self.present, strict=True) if here
        )

    @cached_property
    def proven_decimal(self) -> str:
        if self.cells.spellings is None or len(self.readings) == 1:
            return ""
        whole = [mark for mark, values in self.readings.items() if not np.isnan(values[self.present]).any()]
        return whole[0] if len(whole) == 1 else ""

    @cached_property
    def readings(self) -> dict[str, Floats]:
        """The spellings' values under each decimal mark that could matter."""
        if self.context.reading.decimal:
            return {self.context.reading.decimal: numbers.parse_all(self.spellings, self.context.reading.decimal)}
        marks = ".," if any("," in text or "." in text for text in self.spellings) else "."
        return {mark: numbers.parse_all(self.spellings, mark) for mark in marks}

    @cached_property
    def _doubtful(self) -> Bools:
        """Spellings such as 1,234, which are different numbers under the two marks."""
        first, second = self.readings.get("."), self.readings.get(",")
        if first is None or second is None:
            return np.zeros(len(self.spellings), dtype=bool)
        doubtful: Bools = (np.abs(first - second) > 0) & self.present
        return doubtful

    @cached_property
    def _parsed(self) -> Floats:
        readings, context = self.readings, self.context
        counts = {mark: self.counts[~np.isnan(values)].sum() for mark, values in readings.items()}
        best = [mark for mark in readings if counts[mark] == max(counts.values())]
        if not self._doubtful.any() or (len(best) == 1 and context.decimals <= set(best)):
            return readings[best[0]]
        if len(context.decimals) == 1 and context.decimals <= set(best):
            return readings[next(iter(context.decimals))]
        # With no evidence, the training file's mark holds, unless commas now separate the cells. Else a point is
        # a decimal point, unless semicolons hint at a locale where it is not; and a comma in a comma-separated file
        # marks thousands.
        row = self._first_row(self._doubtful)
        text = self.spellings[self.codes[row]]
        if not context.decimals:
            if usual := context.reading.usual_decimal:
                if usual == "." or context.separator != "," or "," in text:
                    return readings[usual]
            elif context.separator != ";" and ("," not in text or context.separator == ","):
                return readings["."]
        raise UserError(
            f"'{text}' in column '{self.name}' may hold a decimal mark or a thousands mark.",
            'Set `dataset.decimal` to "." or ",".',
            context.place(row),
        )

    @property
    def has_thousands_commas(self) -> bool:
        """Whether commas were taken for thousands marks on the strength of the separator alone."""
        return not self.context.decimals and any("," in text for text in self.doubtful_spellings)

    @property
    def doubtful_spellings(self) -> list[str]:
        return [] if self.cells.spellings is None else [self.spellings[i] for i in np.flatnonzero(self._doubtful)]

    @cached_property
    def _own_numbers(self) -> Floats:
        codes = self._missing_numbers
        return np.where(np.isin(self.cells.values, codes), np.nan, self.cells.values) if codes else self.cells.values

    def _stray(self, row: int, wanted: str) -> UserError:
        text, lines = self.spellings[self.codes[row]], self.context.lines
        missing = json.dumps([*self._missing, text], ensure_ascii=False)  # the key replaces the usual list
        remedy = "Correct it, list the column in `dataset.categorical` or `dataset.ignore`, "
        remedy += f"or set `dataset.missing: {missing}`."
        if lines is not None and row in (0, len(self) - 1):
            holds = "totals or a note" if row else "units or names"
            remedy += f" If this row holds {holds}, set `dataset.skip: [{lines[row]}]`."
        return UserError(f"'{text}' in column '{self.name}' is not {wanted}.", remedy, self.context.place(row))

    # As dates

    @cached_property
    def days(self) -> Floats:
        """Since 1970; NaN where missing."""
        date_format = self.context.reading.date_format
        day_leads = None if date_format else dates.day_first(self.spellings)
        if day_leads is None and not date_format:
            row = self._first_row(self.present)
            raise UserError(
                f"In column '{self.name}', dates such as '{self.spellings[self.codes[row]]}' may put the day or the "
                "month first.",
                'Set `dataset.date_format`, such as "%d/%m/%Y" or "%m/%d/%Y".',
                self.context.place(row),
            )
        days = dates.parse_all(self.spellings, date_format, bool(day_leads))
        if (stray := self.present & np.isnan(days)).any():
            row = self._first_row(stray)
            raise UserError(
                f"'{self.spellings[self.codes[row]]}' in column '{self.name}' is not a date.",
                "Correct it, or give the spelling in `dataset.date_format`.",
                self.context.place(row),
            )
        return np.where(self.present, days, np.nan)[self.codes]

    @property
    def has_clear_dates(self) -> bool:
        try:
            return bool(len(self.days))
        except UserError:
            return False

    def texts(self) -> list[str]:
        return [self.spellings[code] for code in self.codes]

    def rows(self, kept: Ints, context: Context) -> "Column":
        return Column(replace(self.cells, values=self.cells.values[kept], extremes=None), context)

    # The distinct spellings, which all the above work on

    @cached_property
    def _distinct(self) -> tuple[list[str], Ints]:
        if self.cells.spellings is not None:
            return self.cells.spellings, self.cells.values
        values, codes = np.unique(self._own_numbers, return_inverse=True)
        return [str(value) if isinstance(value, int) else spell(value) for value in values.tolist()], codes

    @property
    def spellings(self) -> list[str]:
        return self._distinct[0]

    @property
    def codes(self) -> Ints:
        return self._distinct[1]

    @cached_property
    def counts(self) -> Ints:
        return np.bincount(self.codes, minlength=len(self.spellings))

    @property
    def _missing(self) -> Sequence[str]:
        """A format that declares its levels may well have one called NA."""
        return self.context.reading.missing_in(self.name, () if self.cells.declared else MISSING)

    @property
    def _missing_numbers(self) -> list[float]:
        """Codes such as -999, which count however they are spelled."""
        return [
            value
            for text in self.context.reading.missing_in(self.name, ())
            if (value := numbers.parse(text, ".")) == value
        ]

    @cached_property
    def present(self) -> Bools:
        missing = set(self._missing) | ({""} if self.cells.spellings is None else set())
        present: Bools = np.array([text not in missing for text in self.spellings], dtype=bool) & (self.counts > 0)
        if self.cells.declared:
            present[0] = False
        if codes := self._missing_numbers:
            present &= ~np.isin(list(self.readings.values()), codes).any(axis=0)
        return present

    def _first_row(self, spellings: Bools) -> int:
        return int(spellings[self.codes].argmax())
