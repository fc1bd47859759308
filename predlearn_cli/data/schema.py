"""How a model's features were read, so that another file's rows can be read the same way."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from predlearn_cli.base.archive import stored
from predlearn_cli.base.caching import cached_property
from predlearn_cli.base.errors import UserError, counted, listing, suggest
from predlearn_cli.core.arrays import Floats
from predlearn_cli.core.dataset import UNSEEN, Feature
from predlearn_cli.core.notices import Notice
from predlearn_cli.core.rows import Documents
from predlearn_cli.data.cells import FIRST_MISSING, Missing, Reading
from predlearn_cli.data.columns import durations, flags, numbers, units
from predlearn_cli.data.columns.column import Column
from predlearn_cli.data.columns.labels import codes_among
from predlearn_cli.data.columns.values import is_readable, measure, stand_ins
from predlearn_cli.data.columns.words import documents_of
from predlearn_cli.data.events import Event
from predlearn_cli.data.matrix import stack
from predlearn_cli.data.table import Table

FAR = 3  # training ranges beyond either end
MOST_LOST = 1 / 3  # of the cells that would be filled at the training rate; a few more gaps are ordinary


@stored("schema")
@dataclass(frozen=True)
class Schema:
    features: tuple[Feature, ...]
    ranges: Floats  # (d, 2): each feature's least and greatest training value
    target: str | None
    classes: tuple[str, ...]
    id: str | None
    logged: tuple[str, ...]
    dated: tuple[str, ...]
    headerless_width: int  # 0 if the file had a header
    missing: Missing | None
    date_format: str | None
    match_case: bool | None
    decimal: str | None
    signs: tuple[str, ...]  # each feature's unit, or its currency or percent sign
    shape: tuple[int, ...]  # of one picture, or one row of an array
    opaque: tuple[str, ...] = ()  # features that are text, or that only Pipelines read; x holds stand-ins for them
    takes_any_cells: bool = False  # whether only Pipelines read the rows, and get a DataFrame's own cells
    usual_missing: tuple[str, ...] = FIRST_MISSING  # so that a model with a level NULL goes on reading it as one
    target_sign: str = ""
    gap_shares: tuple[float, ...] = ()  # of each feature's training cells; a stored model may not know them
    has_own_dtypes: bool = False  # whether a Pipeline gets a DataFrame's own cells, rather than our reading of a file
    calendar: tuple[str, ...] = ()
    text: tuple[str, ...] = ()
    weights: str | None = None  # the column that weighted the training rows
    power: float = 0  # of the Tweedie likelihood, under a log link
    exposure: str | None = None  # the column that multiplies the mean
    exposure_sign: str = ""
    event: Event | None = None  # if the target is a follow-up time

    def class_name(self, label: str) -> str:
        """As a figure names a class of the target."""
        return f"the event by {self.target} {self.event.horizon:g}" if self.event else f"{self.target} = {label}"

    def reading(self, overrides: Reading) -> Reading:
        """What cells mean carries over from the training file; how the file is laid out does not."""
        return replace(
            overrides,
            missing=self.missing if overrides.missing is None else overrides.missing,
            date_format=overrides.date_format or self.date_format,
            match_case=self.match_case if overrides.match_case is None else overrides.match_case,
            usual_decimal=self.decimal,
            usual_missing=self.usual_missing,
            header=overrides.header if overrides.header is not None or self.headerless_width else True,
            expected=[feature.name for feature in self.features],
            labels=[feature.name for feature in self.features if feature.levels]
            + [*filter(None, [self.id])]
            + [*self.opaque, *overrides.labels],
        )

    def places_in(self, table: Table, needed: Collection[str]) -> list[int]:
        """The features to read from the table: those that are needed, and any other that it has by name."""
        is_read = [
            name in needed or not table.has_header or self._find(table, name) is not None for name in self._names
        ]
        return np.flatnonzero(is_read).tolist()

    @property
    def rate_name(self) -> str | None:
        """What the model itself predicts."""
        return f"{self.target} / {self.exposure}" if self.exposure else self.target

    def exposure_in(self, table: Table) -> Column | None:
        """None if the model has no exposure. One in another unit is refused."""
        if self.exposure is None:
            return None
        column = table.find(self.exposure)
        if column is None:
            problem = f"There is no column '{self.exposure}', the exposure that the model's rate is multiplied by."
            raise UserError(problem, "Add it; a value of 1 gives the rate itself.", table.context.source)
        self.amounts(self.exposure, self.exposure_sign, column)
        return column

    def of(self, places: Sequence[int]) -> "Schema":
        """With only these features."""
        features = tuple(self.features[j] for j in places)
        signs = tuple(self.signs[j] for j in places)
        gap_shares = tuple(self.gap_shares[j] for j in places) if self.gap_shares else ()
        return replace(self, features=features, ranges=self.ranges[list(places)], signs=signs, gap_shares=gap_shares)

    @cached_property
    def _names(self) -> Collection[str]:
        return dict.fromkeys(feature.name for feature in self.features)

    def _find(self, table: Table, name: str) -> Column | None:
        """Case aside; but `A` cannot stand in for `a` if training had both."""
        found = table.find(name)
        if found is not None and found.name != name and (found.name in self._names or found.name == self.target):
            return None
        return found

    def columns(self, table: Table) -> list[Column]:
        """The table's column for each feature."""
        names = list(self._names)
        width = len(table.columns)
        if self.shape and table.shape and self.shape != table.shape:
            here, there = (" × ".join(map(str, shape)) for shape in (table.shape, self.shape))
            raise UserError(
                f"Each row or picture has the shape {here}, but the model was trained on {there}.",
                "Make them match; a last 3 means colour.",
                table.context.source,
            )
        if self.headerless_width and not table.has_header and width != self.headerless_width:
            if width != self.headerless_width - 1 or self.target is None:
                raise UserError(
                    f"Neither file has a header, and this one has {width} columns against {self.headerless_width}.",
                    "Give it the same columns, with or without the target.",
                    table.context.source,
                )
            names = [str(int(name) - (int(name) > int(self.target))) for name in names]
        if absent := [name for name in names if self._find(table, name) is None]:
            wanted = set(names)
            nearest = suggest(absent[0], [column.name for column in table.columns if column.name not in wanted])
            addition = "them under those names" if len(absent) > 1 else "it under that name"
            remedy = f"Add {addition}; an empty cell counts as missing."
            if nearest.startswith("Did"):
                remedy = nearest.replace("Did you mean", "Is it")
            noun = "columns" if len(absent) > 1 else "column"
            raise UserError(
                f"The model needs the {noun} {listing(map(repr, absent), 20)}.", remedy, table.context.source
            )
        return [table.column(name, "") for name in names]

    def matrix(self, table: Table) -> Floats:
        """The table's rows as the model's inputs. Numbers in another unit are refused."""
        return stack(list(map(self._values, self.features, self.signs, self.ranges, self.columns(table))))

    def documents(self, table: Table) -> dict[str, Documents]:
        """The words of its text features."""
        pairs = zip(self._names, self.columns(table), strict=True) if self.text else ()
        return {name: documents_of(column) for name, column in pairs if name in self.text}

    def surprises(self, table: Table, x: Floats) -> Iterator[Notice]:
        """Signs that the table, read as `x`, is coded otherwise than the training file."""
        columns = self.columns(table)
        low, high = self.ranges.T
        least, greatest = np.fmin.reduce(x), np.fmax.reduce(x)
        is_category = np.array([feature.levels is not None for feature in self.features])
        is_opaque = np.array(list(map(self._is_opaque, self.features, columns)))
        if len(empty := np.flatnonzero(np.isnan(least) & ~np.isnan(low))):
            names = listing((f"'{columns[j].name}'" for j in empty), last=" and ")
            yield Notice(
                "empty-column",
                f"No row has a value for {names}, as training did, so all count as missing. Check the export.",
            )
        if self.gap_shares:
            gaps = np.count_nonzero(np.isnan(x), axis=0)
            for j in np.flatnonzero((gaps > 0) & (gaps < len(x))):
                yield from _new_gaps(columns[j].name, is_category[j], int(gaps[j]), len(x), self.gap_shares[j])
        is_untrained = np.isnan(low) & ~np.isnan(least)  # no training row had any of its levels
        for j in np.flatnonzero(is_category & ((least == UNSEEN) | is_untrained)):
            rows = np.flatnonzero(~np.isnan(x[:, j]) if is_untrained[j] else x[:, j] == UNSEEN)
            levels = listing(sorted({columns[j].spellings[code] for code in columns[j].codes[rows]}), 4)
            known = "" if is_untrained[j] else listing(self.features[j].levels or (), 4)
            yield Notice(
                "unseen-level",
                f"In {counted(len(rows), 'row')}, '{columns[j].name}' has a level that training did not: "
                f"{levels}. It counts as none of the known ones{f' ({known})' if known else ''}.",
            )
        reach = np.where(~is_category & ~is_opaque & (high > low), FAR * (high - low), np.inf)
        for j in np.flatnonzero(np.maximum(low - least, greatest - high) > reach):
            rows = np.flatnonzero(np.maximum(low[j] - x[:, j], x[:, j] - high[j]) > reach[j])
            yield Notice(
                "far-outside",
                f"In {counted(len(rows), 'row')}, first at {table.context.place(int(rows[0]))}, '{columns[j].name}' "
                f"lies far outside its training range of {low[j]:.5g} to {high[j]:.5g}. Check its unit.",
            )

    def _is_opaque(self, feature: Feature, column: Column) -> bool:
        """Whether it was in training, or has cells now that only a Pipeline can make sense of."""
        if feature.name in self.opaque:
            return True
        is_lenient = self.takes_any_cells and feature.levels is None and feature.name not in self.logged
        return is_lenient and not is_readable(column, feature.name in self.dated)

    def _values(self, feature: Feature, sign: str, trained_range: Floats, column: Column) -> Floats:
        if feature.levels is not None:
            return _level_codes(column, feature.levels)
        if self._is_opaque(feature, column):
            return stand_ins(column)
        is_logged = feature.name in self.logged
        if not is_logged and set(trained_range) <= {0, 1} and _is_worded_flag(column):
            return column.by_row(flags.truths(column.present_spellings))
        column = column.trained_on(*(np.exp(trained_range) if is_logged else trained_range).tolist())
        if feature.name in self.calendar:
            return column.local_days
        return self.amounts(feature.name, sign, column)

    def amounts(self, name: str, sign: str, column: Column) -> Floats:
        """The column as the numeric feature or target of that name, whose unit was `sign`."""
        if sign in (durations.LONG, durations.SHORT):
            column = column.as_durations()
        values = measure(column, name in self.dated, name in self.logged)
        if name not in self.dated and not _is_in_unit(column.sign, sign):
            trained = f"in {sign}" if sign else "plain numbers"
            raise UserError(
                f"'{column.name}' is in {column.sign} here, but was {trained} in training.",
                "Convert it to the training file's unit.",
                column.context.source,
            )
        return values


def _level_codes(column: Column, levels: Sequence[str]) -> Floats:
    """Numbers in place of labels, as 18 for '<=20' or 2 for 'female', are another coding, and not new levels."""
    codes = codes_among(column, levels, UNSEEN)
    if not levels or (codes >= 0).any() or column.kind != "number":
        return codes
    if all(np.isnan(numbers.parse(level, ".")) for level in levels):
        raise UserError(
            f"'{column.name}' holds numbers here, but held labels in training: {listing(levels)}.",
            "Recode it with those labels, or empty its cells if none of them applies.",
            column.context.source,
        )
    return codes


def _new_gaps(name: str, is_category: bool, gaps: int, rows: int, trained_rate: float) -> Iterator[Notice]:
    """A gap in a category that had none is a level that the model has not met. Other gaps matter in bulk."""
    found = f"'{name}' is missing in {gaps:,} of {rows:,} rows"
    if is_category and trained_rate == 0:
        yield Notice("new-gaps", f"{found}, but never was in training. A gap counts as none of the known levels.")
        return
    lost = gaps - rows * trained_rate
    by_chance = 2 + 3 * np.sqrt(rows * trained_rate * (1 - trained_rate))  # a slip or two, and 3 binomial SDs
    if lost > max(by_chance, MOST_LOST * rows * (1 - trained_rate)):
        yield Notice("new-gaps", f"{found}, against {trained_rate:.0%} of them in training. Check the export.")


def _is_in_unit(sign: str, trained: str) -> bool:
    """Plain numbers are taken to be in the training unit, and a currency to be the one that training left unsaid."""
    if not sign or units.key(sign) == units.key(trained):
        return True
    if not trained:
        return numbers.is_currency(sign)
    return (sign, trained) == (durations.LONG, durations.SHORT)


def _is_worded_flag(column: Column) -> bool:
    return column.cells.spellings is not None and flags.is_flag(column.present_spellings)


def listed_codes(column: Column, levels: Sequence[str], name: str, remedy: str) -> Floats:
    """The column's codes among levels that must hold all of its values. `name` is what the user calls that list."""
    codes = codes_among(column, levels, UNSEEN)
    if (codes == UNSEEN).any():
        row = int((codes == UNSEEN).argmax())
        raise UserError(
            f"'{column.texts()[row]}' is not among {name}: {listing(levels, 12)}.", remedy, column.context.place(row)
        )
    return codes
