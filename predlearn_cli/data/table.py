"""A typed table, and the checks that need all of its columns."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from predlearn_cli.base.caching import cached_property
from predlearn_cli.base.errors import UserError, counted, suggest
from predlearn_cli.core.arrays import Bools, Ints, sorted_distinct
from predlearn_cli.data.cells import Cells, Reading, Sheet, name_key
from predlearn_cli.data.columns.column import Column, Context, type_columns
from predlearn_cli.data.columns.totals import totals_rows


@dataclass(frozen=True)
class Table:
    columns: list[Column]
    row_numbers: Ints  # from 1; a number that is passed over belongs to a row of empty cells
    notes: list[str]
    has_header: bool
    target: str | None  # the format's own
    shape: tuple[int, ...]
    hashes: dict[str, str] = field(default_factory=dict)
    empty_lines: Sequence[int] = ()  # of the rows of empty cells

    @staticmethod
    def of(source: str, sheet: Sheet, reading: Reading, hashes: dict[str, str]) -> "Table":
        """The sheet, typed. A row of totals is refused."""
        columns = type_columns(source, sheet, reading)
        columns = [column for column in columns if not (column.cells.unnamed and column.kind == "empty")]
        if not columns or not len(columns[0]):
            raise UserError("There are no rows.", "Check the export that made it.", source)
        if sheet.lines is not None and (rows := totals_rows(columns)):
            lines = sheet.lines[rows].tolist()
            raise UserError(
                "This row looks like totals, not like a case.",
                f"Delete such rows, or set `dataset.skip: {lines[:200]}`. If it is a case, rename or move it.",
                f"{source}, line {lines[0]}",
            )
        numbers = np.arange(len(columns[0])) + 1
        notes = list(sheet.notes)
        if sheet.empty_lines and sheet.lines is not None:
            numbers += np.searchsorted(sheet.empty_lines, sheet.lines)
            if among := int(numbers[-1]) - len(numbers):
                notes.append(_passed_over(among))
        return Table(columns, numbers, notes, sheet.has_header, sheet.target, sheet.shape, hashes, sheet.empty_lines)

    def __len__(self) -> int:
        return len(self.row_numbers)

    @property
    def context(self) -> Context:
        return self.columns[0].context

    @cached_property
    def _by_key(self) -> dict[str, Column]:
        """Without the keys that several columns share."""
        keys = [name_key(column.name) for column in self.columns]
        counts = Counter(keys)
        return {key: column for key, column in zip(keys, self.columns, strict=True) if counts[key] == 1}

    @cached_property
    def _by_name(self) -> dict[str, Column]:
        return {column.name: column for column in self.columns}

    def find(self, name: str) -> Column | None:
        """Case aside, unless that very name is there: a table may have both `a` and `A`."""
        return self._by_name[name] if name in self._by_name else self._by_key.get(name_key(name))

    def column(self, name: str, key: str) -> Column:
        """`key` is the config key that names it."""
        if (found := self.find(name)) is None:
            remedy = suggest(name, [column.name for column in self.columns])
            if not self.has_header:
                remedy = "No header was found, so the columns are 1, 2, …; if there is one, set `dataset.header: true`."
            raise UserError(f"{self.context.source} has no column '{name}'.", remedy, key)
        return found

    def rows(self, kept: Ints) -> "Table":
        lines = self.context.lines
        context = replace(self.context, lines=None if lines is None else lines[kept])
        return replace(
            self, columns=[column.rows(kept, context) for column in self.columns], row_numbers=self.row_numbers[kept]
        )

    def with_empty_rows(self) -> "Table":
        """With its rows of empty cells back in their places: they are no cases to learn from, but need an answer."""
        if not self.empty_lines or self.context.lines is None:
            return self
        lines = sorted_distinct(np.append(self.context.lines, self.empty_lines))
        is_empty = np.isin(lines, self.empty_lines)
        rows = np.cumsum(~is_empty) - 1  # a filled row's place among the filled ones
        context = replace(self.context, lines=lines)
        return replace(
            self,
            columns=[Column(_emptied(column.cells, rows, is_empty), context) for column in self.columns],
            row_numbers=np.arange(len(lines)) + 1,
            notes=[note for note in self.notes if note != _passed_over(int(self.row_numbers[-1]) - len(self))],
            empty_lines=(),
        )


def _passed_over(count: int) -> str:
    return f"passed over {counted(count, 'empty row')}"


def _emptied(cells: Cells, rows: Ints, is_empty: Bools) -> Cells:
    if cells.spellings is None:
        return replace(cells, values=np.where(is_empty, np.nan, cells.values[rows]))
    spellings = cells.spellings if "" in cells.spellings else [*cells.spellings, ""]
    return replace(cells, values=np.where(is_empty, spellings.index(""), cells.values[rows]), spellings=spellings)
