"""Which column does what: the target, the features, and those that name, group or order the rows."""

import hashlib
from collections.abc import KeysView, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from predlearn_cli.base.errors import UserError, counted, listing, suggest
from predlearn_cli.core.arrays import MAX_CELLS, Floats
from predlearn_cli.data.builtin import BUNDLED, shipped
from predlearn_cli.data.cells import Cells, Reading, Sheet, name_key
from predlearn_cli.data.columns.column import Column
from predlearn_cli.data.columns.kinds import Kind
from predlearn_cli.data.columns.labels import Labels, labels_of
from predlearn_cli.data.columns.values import is_readable, measure
from predlearn_cli.data.formats.frame import columns_of, read_frame
from predlearn_cli.data.formats.reader import read_table
from predlearn_cli.data.generators import GENERATORS
from predlearn_cli.data.grouping.dependence import find_dependence
from predlearn_cli.data.grouping.finding import Dependence
from predlearn_cli.data.grouping.identifiers import names_rows, row_ids
from predlearn_cli.data.grouping.variable import Excess, Variable
from predlearn_cli.data.table import Table

MAX_LEVELS = 5000
SAMPLE_STREAM = 1 << 30  # keeps a generator's draws apart from the folds'
_UNFIT = {"date": "dates", "text": "free text", "empty": "empty"}


@dataclass(frozen=True)
class Request:
    """What a config says of its rows."""

    name: str | None = None
    path: str | None = None
    test: str | None = None
    frame: Any = field(default=None, compare=False, repr=False)  # a DataFrame, in place of `path`
    test_frame: Any = field(default=None, compare=False, repr=False)  # in place of `test`
    settings: dict[str, float] = field(default_factory=dict)  # of a generator
    target: str | None = None
    features: Sequence[str] | None = None
    ignore: Sequence[str] = ()
    categorical: Sequence[str] = ()
    calendar: Sequence[str] = ()
    text: Sequence[str] = ()
    levels: Sequence[str] | None = None
    weights: str | None = None
    exposure: str | None = None
    power: float = 0  # of the Tweedie likelihood that the loss sets
    event: str | None = None
    positive: str | None = None
    horizon: float | None = None
    group: str | None = None
    time: str | None = None
    blocks: bool = False
    independent: bool = False
    id: str | None = None
    fold_columns: dict[str, str] = field(default_factory=dict)  # by config key
    drop_rows: Sequence[str] = ()
    log_columns: Sequence[str] = ()
    overrides: Reading = field(default_factory=Reading)
    has_pipeline: bool = False  # whether some learner takes the user's own cells
    only_pipelines: bool = False  # whether nothing else reads the features, which then need no encoding

    @property
    def reading(self) -> Reading:
        labels = [*self.categorical, *self.text, *filter(None, [self.group, self.id]), *self.fold_columns.values()]
        return replace(self.overrides, expected=[self.target] if self.target else self.features or (), labels=labels)

    def table(self, seed: Sequence[int], reading: Reading | None = None) -> Table:
        """Reads the rows, or draws them."""
        reading = reading or self.reading
        if self.frame is not None:
            return read_frame(self.frame, reading)
        if self.name in GENERATORS:
            generator = GENERATORS[self.name]
            columns = generator.draw(np.random.default_rng([*seed, SAMPLE_STREAM]), **self.settings)
            # In single precision, as the last digit of a sine differs between machines.
            digest = hashlib.sha256(np.array([*columns.values()], dtype="<f4").tobytes()).hexdigest()
            sheet = Sheet([Cells(*item) for item in columns.items()], target=generator.target)
            return Table.of(self.name, sheet, reading, {"sha256": digest})
        if self.name:
            table = read_table(str(shipped("datasets") / f"{self.name}.csv"), replace(reading, encoding="utf-8"))
            return replace(table, target=BUNDLED[self.name].target)
        return read_table(self.path or "", reading)


class Roles:
    """A table's columns by their jobs: those that the request names, and those that are evident."""

    def __init__(self, request: Request, table: Table) -> None:
        self.request = request
        self.table = table
        self.notes = list(table.notes)
        self._refuse_unknown_missing()
        self._row_ids = row_ids(table.columns)
        self.id = self._id()
        if request.drop_rows:
            self.table = self._without(request.drop_rows)
            self._row_ids = [self.table.column(column.name, "") for column in self._row_ids]
            self.id = self.table.find(self.id.name) if self.id else None
        self.dropped_rows = len(table) - len(self.table)
        self.target = self._named(request.target or table.target, "target")
        self.weights = self._named(request.weights, "weights")
        self.exposure = self._named(request.exposure, "exposure")
        self.event = self._named(request.event, "event")
        self._beside_target = {"weights": self.weights, "exposure": self.exposure, "event": self.event}
        self._of_target = (self.target, *self._beside_target.values())
        self.group = self._named(request.group, "group")
        self.time = self._named(request.time, "time")
        self.folds = {name: self.table.column(name, key) for key, name in request.fold_columns.items()}
        self.categorical = self._each("categorical")
        self.logged = self._each("log_columns")
        self.calendar, self.text = self._calendar_and_text()
        self.opaque = set(self.text)  # features that are neither numbers nor levels: text, and what only Pipelines read
        self.features, self.left_out = self._features()
        self.usable = self.features  # also those that are then found to name units, and may yet have another job
        self.in_blocks = request.blocks
        self.dependence = self._dependence()
        if self.dependence and self.dependence.is_strong:
            self._follow(self.dependence)
        if request.only_pipelines:
            self.opaque |= {column for column in self.features if not self._has_encoding(column)}
        if self.weights and self.weights in self.logged:
            raise UserError(f"'{self.weights.name}' holds the weights.", "Take it off the list.", "dataset.log_columns")
        for column in self.logged:
            if self.kind(column) != "number":
                raise UserError(
                    f"'{column.name}' does not hold numbers.", "Take it off the list.", "dataset.log_columns"
                )

    def row_names(self) -> list[str] | list[int]:
        """From the id, or else the rows' numbers."""
        return self.id.texts() if self.id else self.table.row_numbers.tolist()

    def kind(self, column: Column) -> Kind:
        if column in self.opaque:
            return "text"
        if column in self.calendar:
            return "date"
        return "category" if column in self.categorical else column.kind

    def labels(self, column: Column) -> Labels:
        return labels_of(column, as_spelled=column in self.categorical)

    def values(self, column: Column) -> Floats:
        """Of a numeric or date column."""
        if column in self.calendar:
            return column.local_days
        return measure(column, self.is_dated(column), column in self.logged)

    def withheld(self) -> dict[str, str]:
        """Why each column, the target aside, is no feature."""
        used = {self.target, *self.features}
        reasons = {column.name: "not among the features" for column in self.table.columns if column not in used}
        by_job = {"group": self.group, "time": self.time, "weights": self.weights, "exposure": self.exposure}
        jobs = {column.name: f"the {job}" for job, column in by_job.items() if column}
        return {name: jobs.get(name) or self.left_out.get(name, reason) for name, reason in reasons.items()}

    def has_text_labels(self) -> bool:
        """Whether the target is a DataFrame's strings."""
        if self.request.frame is None or self.target is None:
            return False
        present = columns_of(self.request.frame, [self.target.name]).iloc[:, 0].dropna()
        return any(isinstance(label, str) for label in present.head(1))

    def is_dated(self, column: Column) -> bool:
        if column in self.opaque:
            return False
        return (
            column in self.calendar
            or column.kind == "date"
            or (column is self.time and self.request.overrides.date_format is not None)
        )

    def _named(self, name: str | None, key: str) -> Column | None:
        return None if name is None else self.table.column(name, f"dataset.{key}")

    def _each(self, key: str) -> KeysView[Column]:
        """The columns that a key lists, in order. Wide tables need the quick look-up of a dict."""
        names = getattr(self.request, key) or ()
        return dict.fromkeys(self.table.column(name, f"dataset.{key}") for name in names).keys()

    def _calendar_and_text(self) -> tuple[list[Column], list[Column]]:
        """Features, whatever other job they have, unless they are ignored."""
        calendar, text, ignored = self._each("calendar"), self._each("text"), self._each("ignore")
        for key, columns in (("calendar", calendar), ("text", text)):
            if self.target and self.target in columns:
                raise UserError(f"'{self.target.name}' is the target.", "Name another column here.", f"dataset.{key}")
        if both := [column.name for column in text if column in calendar]:
            raise UserError(f"'{both[0]}' is in `calendar` too.", "List it in one of the two.", "dataset.text")
        return [each for each in calendar if each not in ignored], [each for each in text if each not in ignored]

    def _refuse_unknown_missing(self) -> None:
        if isinstance(missing := self.request.overrides.missing, Mapping):
            for name in missing:
                self.table.column(name, "dataset.missing")
                alike = [column.name for column in self.table.columns if name_key(column.name) == name_key(name)]
                if len(alike) > 1:
                    problem = f"`missing` cannot tell the columns {listing(map(repr, alike), last=' and ')} apart."
                    raise UserError(problem, "Rename one.", "dataset.missing")

    def _id(self) -> Column | None:
        """The column that names rows: the one given, or else an evident one."""
        request = self.request
        if name := request.id or (BUNDLED[request.name].id if request.name in BUNDLED else None):
            return self._named(name, "id")
        named = [*(request.features or ()), *request.calendar, *request.text]
        used = {name_key(each or "") for each in [*named, request.target, request.weights, request.exposure]}
        unused = (column for column in self._row_ids if name_key(column.name) not in used)
        return next((column for column in unused if column.cells.is_index or names_rows(column)), None)

    def _without(self, names: Sequence[str]) -> Table:
        """Case aside, unless that very name is there. A DataFrame with no id goes by its index, which counts from 0."""
        is_by_index = self.request.frame is not None and self.id is None
        own = [str(name) for name in (range(len(self.table)) if is_by_index else self.row_names())]
        keys = [name_key(name) for name in own]
        known = set(keys)
        for name in names:
            if name_key(name) not in known:
                remedy = suggest(name, own) if self.id else "Without `dataset.id`, rows are numbered from 1."
                if is_by_index:
                    remedy = f"The index runs from 0 to {own[-1]}."
                raise UserError(f"No row is named '{name}'.", remedy, "dataset.drop_rows")
        exact = set(names).intersection(own)
        loose = {name_key(name) for name in names if name not in exact}
        kept = np.flatnonzero([name not in exact and key not in loose for name, key in zip(own, keys, strict=True)])
        if not len(kept):
            raise UserError("No row is left.", "Drop fewer.", "dataset.drop_rows")
        self.notes.append(f"dropped {counted(len(keys) - len(kept), 'row')} by name")
        return self.table.rows(kept)

    def _features(self) -> tuple[list[Column], dict[str, str]]:
        """The features, and the reason for each column that is left out unasked."""
        ignored = self._each("ignore")
        listed = self._each("features")
        for key, columns in (("features", listed), ("group", [self.group]), ("time", [self.time])):
            if self.target and self.target in columns:
                raise UserError(f"'{self.target.name}' is the target.", "Name another column here.", f"dataset.{key}")
        for key, column in self._beside_target.items():
            if column and (column is self.target or column in listed):
                role = "the target" if column is self.target else "listed in `features`"
                raise UserError(f"'{column.name}' is {role}.", "Give it one role.", f"dataset.{key}")
        prepared = [*self.calendar, *self.text]
        if self.request.features is not None:
            return [column for column in dict.fromkeys([*listed, *prepared]) if column not in ignored], {}
        taken = {*self._of_target, self.group, self.time, *self.folds.values(), *ignored}
        features, left_out = [], {}
        for column in self.table.columns:
            if column in prepared:
                features.append(column)
            elif column not in taken:
                if reason := self._why_unfit(column):
                    left_out[column.name] = reason
                else:
                    features.append(column)
        return features, left_out

    def _why_unfit(self, column: Column) -> str | None:
        if column is self.id or (column in self._row_ids and column not in self.categorical):
            return "row id"
        if column.cells.unnamed and 2 * column.count_present() < len(column):
            return "unnamed and mostly empty"
        return None if self.request.only_pipelines else _UNFIT.get(self.kind(column))

    def _has_encoding(self, column: Column) -> bool:
        """Whether it can be read as numbers, dates or levels, within the limits. A file's numbers have to be."""
        kind = self.kind(column)
        if kind == "text":
            return False
        if kind == "category":
            most_levels = min(MAX_LEVELS, MAX_CELLS // (len(column) * len(self.features)))
            return len(column.present_spellings) <= most_levels
        if column in self.logged or (kind == "number" and self.request.frame is None):
            return True
        return is_readable(column, self.is_dated(column))

    def variables(self) -> list[Variable]:
        """All columns but the target. One that `features` lists, or that is the only feature, names no units."""
        features = set(self.features) - {*self.calendar, *self.text}  # so that listing them does not change the folds
        kept = self._each("features") or (features if len(features) == 1 else ())
        others = (column for column in self.table.columns if column not in self._of_target)
        return [Variable(each, each in features, each in self.categorical, each not in kept) for each in others]

    def _dependence(self) -> Dependence | None:
        """What the data shows, unless the request settles the folds itself."""
        is_settled = self.request.independent or self.group or self.time or self.in_blocks or self.folds
        if is_settled or self.request.name in GENERATORS:
            return None
        target = Variable(self.target, False, self.target in self.categorical) if self.target else None
        if self.target and self.exposure:
            target = Excess(self.target, self.exposure)
        # Later entrants are followed for less time, which would pass for a series.
        return find_dependence(target, self.variables(), seeks_series=self.event is None)

    def _follow(self, dependence: Dependence) -> None:
        """A number that gives the time stays a feature, since later rows will have it too."""
        self.notes.append(dependence.note)
        if dependence.column is None:
            self.in_blocks = True
            return
        column = dependence.column.column
        self.left_out.pop(column.name, None)
        if dependence.kind == "time":
            self.time = column
            return
        self.group = column
        features = [each for each in self.features if each is not column or each in self.calendar or each in self.text]
        nested = [each.column for each in dependence.nested if each.column in features]
        if len(nested) < len(features):
            features = [each for each in features if each not in nested]
            self.left_out |= {each.name: "unit id" for each in nested}
        self.features = features
