"""A file cut into columns of cells, not yet typed; and the user's overrides for reading it."""

import re
import unicodedata
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from predlearn_cli.base.caching import cached_property
from predlearn_cli.core.arrays import Floats, Ints, numbered

FIRST_MISSING = ("", "?", "NA", "N/A", "NaN", "n/a", "nan", "NAN")  # of a stored model that lists no others
MISSING = (*FIRST_MISSING, "NULL", "null", "(null)", "\\N", ".", "..", "<NA>", "NaT")
Missing = Sequence[str] | Mapping[str, Sequence[str]]
"""Spellings in place of the usual ones; or, by column, in addition to them."""
Declared = Literal["category", "ordered", "string", "date"]
"""What a typed format says that a column holds. Ordered levels are spelled in their order."""
_INVISIBLE = re.compile(r"\x1b\[[0-9;]*m|[\x00-\x08\x0e-\x1f\x7f-\x9f\u200b\ufeff]")


@dataclass(frozen=True)
class Reading:
    header: bool | None = None
    skip: int | Sequence[int] = 0  # so many leading lines, or these lines
    comments: bool | None = None  # whether a row that starts with # is commented out
    separator: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    sheet: str | None = None
    missing: Missing | None = None
    date_format: str | None = None
    match_case: bool | None = None
    usual_decimal: str | None = None  # the training file's, for numbers that this file leaves in doubt
    usual_missing: Sequence[str] = MISSING  # as when the model was trained
    expected: Sequence[str] = ()  # names that mark a row as the header
    labels: Sequence[str] = ()  # columns whose spelling matters even if they hold numbers

    def missing_in(self, column: str, usual: Sequence[str] | None = None) -> Sequence[str]:
        """The spellings of a missing cell in that column."""
        usual = self.usual_missing if usual is None else usual
        if not isinstance(self.missing, Mapping):
            return usual if self.missing is None else self.missing
        return [*usual, *self._missing_by_key.get(name_key(column), ())]

    def lists_missing_in(self, column: str) -> bool:
        """Whether `missing` is a mapping that names the column, if only to say that its values are real."""
        return bool(self._missing_by_key) and name_key(column) in self._missing_by_key

    @cached_property
    def _missing_by_key(self) -> dict[str, Sequence[str]]:
        by_name = self.missing if isinstance(self.missing, Mapping) else {}
        return {name_key(name): texts for name, texts in by_name.items()}

    def skips(self, line: int) -> bool:
        return line <= self.skip if isinstance(self.skip, int) else line in self.skip


@dataclass(frozen=True, slots=True)
class Cells:
    """One column: numbers as such, or each row's index into the distinct spellings."""

    name: str
    values: Floats | Ints
    spellings: list[str] | None = None
    declared: Declared | None = None  # if so, the spellings are exact, and the first stands for a null
    unnamed: bool = False
    is_index: bool = False  # it names the rows, and is no feature
    extremes: tuple[float, float] | None = None  # the least and greatest number, if the reader knows them
    date_format: str | None = None  # of declared dates, unless they are ISO
    utc_offsets: Floats | None = None  # seconds, for each spelling of dates that had a zone and are spelled in UTC

    @property
    def is_category(self) -> bool:
        """Whether the format says so."""
        return self.declared in ("category", "ordered")

    @staticmethod
    def of_text(name: str, texts: Iterable[str], unnamed: bool = False) -> "Cells":
        """Cells as a text file holds them, whose type is yet to be found."""
        codes, distinct = numbered(texts)
        return Cells(name, codes, tidy_all(distinct), unnamed=unnamed)

    @staticmethod
    def of_labels(name: str, labels: Iterable[str | None], declared: Declared = "category") -> "Cells":
        """Labels to be taken exactly as they are. Only None is missing."""
        codes, distinct = numbered([None, *labels])
        return Cells(name, codes[1:], [label or "" for label in distinct], declared)

    @staticmethod
    def of_matrix(names: Iterable[str], matrix: Floats) -> list["Cells"]:
        """Views of its columns. Their extremes are found together, as a pass down one column of many is slow."""
        if not len(matrix):
            return [Cells(name, values) for name, values in zip(names, matrix.T, strict=True)]
        extremes = zip(np.fmin.reduce(matrix).tolist(), np.fmax.reduce(matrix).tolist(), strict=True)
        return [
            Cells(name, values, extremes=ends) for name, values, ends in zip(names, matrix.T, extremes, strict=True)
        ]


@dataclass(frozen=True)
class Sheet:
    columns: list[Cells]
    lines: Ints | None = None  # each row's line in the file, if it has lines
    notes: list[str] = field(default_factory=list)
    separator: str | None = None
    decimals: frozenset[str] = frozenset()  # decimal marks known to be in use
    has_header: bool = True
    target: str | None = None  # the format's own
    shape: tuple[int, ...] = ()  # of one row, where columns are named by their place in an array
    empty_lines: Sequence[int] = ()  # of the rows of empty cells, which are left out but count when rows are numbered


def tidy(text: str) -> str:
    """Composed accents, single spaces, and no control characters."""
    if not (text.isascii() and text.isprintable()):
        text = unicodedata.normalize("NFC", _INVISIBLE.sub("", text))
    return " ".join(text.split())


def tidy_all(texts: Collection[str]) -> list[str]:
    """As `tidy` of each. Most columns are tidy already, which one look at them all shows."""
    joined = " ".join(["", *filter(None, texts), ""])
    is_tidy = joined.isprintable() and "  " not in joined and unicodedata.is_normalized("NFC", joined)
    return list(texts if is_tidy else map(tidy, texts))


def name_key(name: str) -> str:
    """What two spellings of one name share."""
    return unicodedata.normalize("NFKC", tidy(name)).casefold()


def spell(number: float) -> str:
    """A number as text that reads back the same under any guess at the decimal mark."""
    if abs(number) < 1e16 and number == int(number):
        return str(int(number))
    text = repr(float(number))
    if text == "nan":
        return ""
    return text + "0" if re.fullmatch(r"-?[1-9]\d{0,2}\.\d{3}", text) else text
