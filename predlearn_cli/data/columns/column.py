"""Typing a column of cells. A fault is raised only when the column is used, and names the cell and the remedy."""

import json
import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

from predlearn_cli.base.caching import cached_property
from predlearn_cli.base.errors import UserError, counted, listing
from predlearn_cli.core.arrays import Bools, Floats, Ints
from predlearn_cli.data.cells import Cells, Reading, Sheet, name_key, spell
from predlearn_cli.data.columns import codes, dates, durations, kinds, numbers, units
from predlearn_cli.data.columns.kinds import Kind

GLANCE = 100  # rows, and spellings: were half of either numbers, none would be drawn with chance 2⁻¹⁰⁰
INFINITIES = ("inf", "+inf", "-inf", "infinity", "+infinity", "-infinity")
MAX_MAGNITUDE = 1e100  # squares and their sums must neither overflow nor underflow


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
    spelled = (column for column in columns if column.cells.spellings is not None)
    proven = {column.proven_decimal for column in spelled if name_key(column.name) not in labels}
    context = replace(context, decimals=frozenset(sheet.decimals | proven - {""}))
    for column in columns:
        column.context = context
    return columns


class Column:
    """Cells, read on demand as numbers, dates or labels. Work is done once per spelling, not once per row."""

    def __init__(self, cells: Cells, context: Context, trained: tuple[float, float] | None = None) -> None:
        self.cells = cells
        self.context = context
        self.name = cells.name
        self._trained = trained

    def __len__(self) -> int:
        return len(self.cells.values)

    def count_present(self) -> int:
        return int(self.counts[self.present].sum())

    def texts(self) -> list[str]:
        return list(map(self.spellings.__getitem__, self.codes.tolist()))

    @cached_property
    def _distinct(self) -> tuple[list[str], Ints]:
        if self.cells.spellings is not None:
            return self.cells.spellings, self.cells.values
        values, codes = np.unique(self.cells.values, return_inverse=True)
        if values.dtype == np.float32:  # so that 0.1 is not spelled 0.10000000149
            values = values.astype(str).astype(float)
        return [str(value) if isinstance(value, int) else spell(value) for value in values.tolist()], codes

    @property
    def spellings(self) -> list[str]:
        return self._distinct[0]

    @property
    def codes(self) -> Ints:
        """Each row's index into the spellings."""
        return self._distinct[1]

    @cached_property
    def counts(self) -> Ints:
        return np.bincount(self.codes, minlength=len(self.spellings))

    @cached_property
    def present(self) -> Bools:
        """The spellings that some row has, and that do not mean a missing value."""
        missing = set(self._missing) | ({""} if self.cells.spellings is None else set())
        present: Bools = ~np.fromiter(map(missing.__contains__, self.spellings), bool) & (self.counts > 0)
        if self.cells.declared:
            present[0] = False
        if self._missing_numbers:
            present &= ~np.isin(list(self.readings.values()), self._missing_numbers).any(axis=0)
        return present

    @cached_property
    def present_spellings(self) -> list[str]:
        return list(compress(self.spellings, self.present.tolist()))

    def first_row(self, spellings: Bools) -> int:
        """The first that has one of the marked spellings."""
        return int(spellings[self.codes].argmax())

    def by_row(self, of_present: Floats) -> Floats:
        """From a value per present spelling to one per row."""
        of_spellings = np.full(len(self.spellings), np.nan)
        of_spellings[self.present] = of_present
        return of_spellings[self.codes]

    @property
    def _missing(self) -> Sequence[str]:
        """A format that declares its levels may well have one called NA."""
        return self.context.reading.missing_in(self.name, () if self.cells.declared else None)

    @cached_property
    def _missing_numbers(self) -> list[float]:
        """Codes such as -999 or inf, which count however they are spelled."""
        if self.context.reading.missing is None:
            return []
        texts = self.context.reading.missing_in(self.name, ())
        values = (float(text) if text.casefold() in INFINITIES else numbers.parse(text, ".") for text in texts)
        return [value for value in values if not math.isnan(value)]

    # The decimal mark

    @cached_property
    def proven_decimal(self) -> str:
        if self.cells.spellings is None or self.cells.declared or self.is_surely_worded or len(self.readings) == 1:
            return ""
        whole = [mark for mark, values in self.readings.items() if not np.isnan(values[self.present]).any()]
        return whole[0] if len(whole) == 1 else ""

    @cached_property
    def is_surely_worded(self) -> bool:
        """Whether a long column of ids, notes or timestamps shows, unparsed, that numbers are not half of it."""
        if self.cells.spellings is None or np.count_nonzero(self.present) < 10 * GLANCE:
            return False
        stream = np.random.default_rng(0)  # even steps might keep time with a pattern in the rows
        filled = self.codes[self.present[self.codes]]
        sample = np.append(stream.choice(filled, GLANCE), stream.choice(np.flatnonzero(self.present), GLANCE))
        return not any(numbers.is_number(self.spellings[code]) for code in sample)

    @cached_property
    def readings(self) -> dict[str, Floats]:
        """The spellings' values under each decimal mark that could matter."""
        if self.context.reading.decimal:
            return numbers.parse_all(self.spellings, self.context.reading.decimal)
        joined = "".join(self.spellings)
        marks = ".," if "," in joined or "." in joined else "."
        return numbers.parse_all(self.spellings, marks)

    @property
    def _is_number(self) -> Bools:
        """Spellings that are a number under either decimal mark."""
        return np.asarray(~np.isnan(list(self.readings.values())).all(axis=0))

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
        row = self.first_row(self._doubtful)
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
        if self.context.decimals or self.cells.spellings is None:
            return False
        return any("," in text for text in compress(self.spellings, self._doubtful))

    # Its kind, and copies of it

    @cached_property
    def kind(self) -> Kind:
        if self.cells.spellings is None:
            return "empty" if math.isnan(self.extremes[0]) else "number"
        if not self.present.any():
            return "empty"
        if self.cells.declared == "date":
            return "date"
        if self.cells.is_category:
            return "category"
        if self.cells.declared == "string" or self.is_surely_worded:
            return kinds.kind_of_strings(self.present_spellings, self.counts[self.present])
        return kinds.kind_of_cells(self.present_spellings, self.counts[self.present], self._is_number[self.present])

    def rows(self, kept: Ints, context: Context) -> "Column":
        return Column(replace(self.cells, values=self.cells.values[kept], extremes=None), context)

    def trained_on(self, low: float, high: float) -> "Column":
        """These cells as new rows, whose missing-value codes and two-digit years are judged by the training range."""
        return self if math.isnan(low) else Column(self.cells, self.context, (low, high))

    def as_durations(self) -> "Column":
        """As training showed them to be, though '45 min' alone would be an amount."""
        column = Column(self.cells, self.context, self._trained)
        column._holds_durations = self.cells.spellings is not None and not self._is_number[self.present].all()
        return column

    # As numbers

    @cached_property
    def numbers(self) -> Floats:
        """NaN where missing. Refused if they hold a code such as -999."""
        values = self.numbers_with_codes
        if self.suspect_codes:
            raise self._coded()
        return values

    @property
    def numbers_with_codes(self) -> Floats:
        """As `numbers`, for showing what the column holds."""
        values = self._unchecked_numbers
        largest = max(map(abs, self.extremes))
        if largest > MAX_MAGNITUDE or 0 < largest < 1 / MAX_MAGNITUDE:
            limits = f"{1 / MAX_MAGNITUDE:g} to {MAX_MAGNITUDE:g}"
            row = int(np.nanargmax(np.abs(values)))
            raise self.stray(row, f"is not within the limits for a column's largest number, {limits}")
        return values

    @cached_property
    def extremes(self) -> tuple[float, float]:
        """The least and greatest of its numbers; NaN if it has none."""
        if self.cells.extremes and not self._missing_numbers:
            return self.cells.extremes
        values = self._unchecked_numbers
        return (float(np.fmin.reduce(values)), float(np.fmax.reduce(values))) if len(values) else (np.nan, np.nan)

    @property
    def suspect_codes(self) -> list[str]:
        """Numbers such as -999 that seem to stand for a missing value, unless `missing` names this column."""
        if self.kind != "number" or self.context.reading.lists_missing_in(self.name):
            return []
        try:
            if codes.CUSTOMARY.keys().isdisjoint(self.extremes):
                return []
        except UserError:  # it is raised if the column is used
            return []
        return [spell(code) for code in codes.suspects(self._unchecked_numbers, self._trained)]

    def _coded(self) -> UserError:
        values = self._unchecked_numbers
        is_code = _among(values, [float(code) for code in self.suspect_codes])
        rows = counted(int(is_code.sum()), "row")
        found = f"Column '{self.name}' holds {listing(self.suspect_codes, last=' or ')} in {rows}"
        low, high = self._trained or (np.nanmin(values[~is_code]), np.nanmax(values[~is_code]))
        key = json.dumps(self.name, ensure_ascii=False)
        return UserError(
            f"{found}, far from its {'training' if self._trained else 'other'} values ({low:.6g} to {high:.6g}).",
            f"If that stands for a missing value, set `dataset.missing: {{{key}: [{', '.join(self.suspect_codes)}]}}`; "
            f"if it is real, `{{{key}: []}}`.",
            self.context.place(int(is_code.argmax())),
        )

    @cached_property
    def _unchecked_numbers(self) -> Floats:
        if self.cells.spellings is None:
            values = self.cells.values
            return np.where(_among(values, self._missing_numbers), np.nan, values) if self._missing_numbers else values
        if self._holds_durations:
            return self._durations()
        if self._unit:
            return self._amounts()
        parsed = self._parsed
        stray = self.present & ~np.isfinite(parsed)
        if stray.any():
            raise self.stray(self.first_row(stray), "is not a number")
        if (odd := (np.array(self._signs) != self.sign) & self.present & (parsed != 0)).any():
            raise self.stray(self.first_row(odd), "is not in the same unit as the rest")
        return np.where(self.present, parsed, np.nan)[self.codes]

    @cached_property
    def sign(self) -> str:
        """The unit, or the currency or percent sign, that its numbers carry, if any."""
        if self.cells.spellings is None:
            return ""
        if self._holds_durations:
            return durations.unit_of(self.present_spellings)
        if self._unit:
            return f"{self._without_unit.sign} {self._unit}".strip()
        signs = Counter(sign for sign, value in zip(self._signs, self._parsed, strict=True) if abs(value) > 0)
        return signs.most_common(1)[0][0] if signs else ""

    @cached_property
    def _signs(self) -> list[str]:
        return [numbers.unit_sign(text) if text.strip("0123456789.,-") else "" for text in self.spellings]

    @cached_property
    def _unit(self) -> str:
        """The one that most rows have; none if most are plain numbers."""
        if self._is_number[self.present].all():
            return ""
        rows: Counter[str] = Counter()
        for (number, unit), count in zip(self._split, (self.counts * self.present).tolist(), strict=True):
            rows[unit] += count if number != "0" else 0
        return rows.most_common(1)[0][0]

    @cached_property
    def _split(self) -> list[tuple[str, str]]:
        return list(map(units.split, self.spellings))

    @cached_property
    def _without_unit(self) -> "Column":
        """Cells in another unit stay as they are."""
        own = units.key(self._unit)
        split = zip(self._split, self.spellings, strict=True)
        spellings = [number if units.key(unit) == own else text for (number, unit), text in split]
        return Column(replace(self.cells, spellings=spellings), self.context)

    def _amounts(self) -> Floats:
        """Any cell but a 0 or a gap must name the unit."""
        own, bare = units.key(self._unit), self._without_unit
        is_odd = np.array([units.key(unit) != own and (bool(unit) or number != "0") for number, unit in self._split])
        is_odd &= self.present & bare.present
        if is_odd.any():
            raise self.stray(self.first_row(is_odd), f"is not a number in {self._unit}, as the rest are")
        return np.where(self.present[self.codes], bare._unchecked_numbers, np.nan)

    @cached_property
    def _holds_durations(self) -> bool:
        return durations.are_durations(self.present_spellings[: kinds.SAMPLE])

    def _durations(self) -> Floats:
        if self._trained is None and (doubtful := durations.in_doubt(self.present_spellings)):
            row = self.first_row(np.isin(self.spellings, doubtful))
            raise self.stray(row, "may be hours and minutes, or minutes and seconds")
        days = self.by_row(np.array([0 if text == "0" else durations.days(text) for text in self.present_spellings]))
        if (stray := np.isnan(days) & self.present[self.codes]).any():
            raise self.stray(int(stray.argmax()), "is not a duration, as the rest are")
        return days

    def has_rare_text(self) -> bool:
        """Whether what is not a number in it is rare enough to be a slip, rather than a label such as 'other'."""
        if self.cells.spellings is None or self._unit or self._holds_durations:
            return False
        stray = self.counts[~self._is_number & self.present]
        return bool(len(stray)) and stray.max() <= max(1, len(self) / 100)

    def stray(self, row: int, fault: str) -> UserError:
        """The refusal of one cell, with the ways to mend it or to read past it."""
        text, lines = self.spellings[self.codes[row]], self.context.lines
        given = self.context.reading.missing
        is_typed = lines is None  # as a DataFrame is, where the usual spellings are labels
        if isinstance(given, Mapping) or (given is None and is_typed):
            missing: object = {self.name: [*self.context.reading.missing_in(self.name, ()), text]}
        else:
            missing = [*self._missing, text]  # a list replaces the usual one
        keys = "`dataset.categorical` or `dataset.ignore`" if self.kind == "number" else "`dataset.ignore`"
        remedy = f"Correct it, list the column in {keys}, "
        remedy += f"or set `dataset.missing: {json.dumps(missing, ensure_ascii=False)}`."
        if lines is not None and row in (0, len(self) - 1):
            holds = "totals or a note" if row else "units or names"
            remedy += f" If this row holds {holds}, set `dataset.skip: [{lines[row]}]`."
            if row == 0 and self.name.isdecimal() and not self.context.reading.header:  # columns are numbered
                remedy += " If it is the header, set `dataset.header: true`."
        return UserError(f"'{text}' in column '{self.name}' {fault}.", remedy, self.context.place(row))

    # As dates

    @cached_property
    def days(self) -> Floats:
        """Since 1970; NaN where missing."""
        return self.by_row(self._instants.days)

    @property
    def local_days(self) -> Floats:
        """By each date's own clock, on which a rush hour stays put when summer time begins."""
        offsets = self._instants.offsets if self.cells.utc_offsets is None else self.cells.utc_offsets[self.present]
        return self.by_row(self._instants.days + offsets / dates.DAY)

    @cached_property
    def order(self) -> Floats:
        """Each date's or number's rank among the distinct ones, exact where floats would tie; NaN where missing."""
        if self.context.reading.date_format:
            return self.by_row(self._instants.ranks)
        if self.cells.spellings is not None and all(map(str.isdecimal, self.present_spellings)):
            whole = np.array([int(text) for text in self.present_spellings])
            return self.by_row(np.unique(whole, return_inverse=True)[1])
        if self.kind != "number":
            return self.by_row(self._instants.ranks)
        exact = self.cells.values if self.cells.spellings is None else self.numbers
        return np.where(np.isnan(self.numbers), np.nan, np.unique(exact, return_inverse=True)[1])

    @property
    def has_clear_dates(self) -> bool:
        try:
            return bool(len(self.days))
        except UserError:
            return False

    @cached_property
    def _instants(self) -> dates.Instants:
        """Of the spellings that are present."""
        date_format = self.cells.date_format if self.cells.declared == "date" else self.context.reading.date_format
        near = sum(self._trained) / 2 if self._trained else None
        try:
            return dates.parse_all(self.present_spellings, date_format, near)
        except dates.DateError as error:
            code = np.flatnonzero(self.present)[error.index]
            problem = f"'{self.spellings[code]}' in column '{self.name}' {error.fault}."
            raise UserError(problem, error.remedy, self.context.place(int((self.codes == code).argmax()))) from None


def _among(values: Floats, wanted: list[float]) -> Bools:
    """Compared in the values' own precision, as -999.9 is another number in single precision."""
    with np.errstate(over="ignore"):
        return np.isin(values, np.array(wanted, dtype=values.dtype if values.dtype.kind == "f" else float))
