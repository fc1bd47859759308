"""A typed table, and the checks that need all of its columns."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from predlearn_cli.core.arrays import Ints
from predlearn_cli.core.errors import UserError, suggest
from predlearn_cli.data.cells import Reading, Sheet, name_key
from predlearn_cli.data.columns.column import Column, Context, type_columns
from predlearn_cli.data.columns.totals import totals_rows


@dataclass(frozen=True)
class Table:
    columns: list[Column]
    row_numbers: Ints  # from 1
    notes: list[str]
    has_header: bool
    target: str | None  # the format's own
    shape: tuple[int, ...]
    hashes: dict[str, str] = field(default_factory=dict)

    @staticmethod
    def of(source: str, sheet: Sheet, reading: Reading, hashes: dict[str, str]) -> "Table":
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
        return Table(columns, numbers, sheet.notes, sheet.has_header, sheet.target, sheet.shape, hashes)

    def __len__(self) -> int:
        return len(self.row_numbers)

    @property
    def context(self) -> Context:
        return self.columns[0].context

    @cached_property
    def _by_key(self) -> dict[str, Column]:
        return {name_key(column.name): column for column in self.columns}

    def find(self, name: str) -> Column | None:
        return self._by_key.get(name_key(name))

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
