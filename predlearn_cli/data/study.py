"""From a table and its roles to the numbers that an experiment runs on."""

from collections import Counter
from dataclasses import dataclass, replace

import numpy as np

from predlearn_cli.core.arrays import MAX_CELLS, Floats, Ints
from predlearn_cli.core.dataset import UNSEEN, UNSUPERVISED, WITH_CLASSES, Dataset, Feature, Task
from predlearn_cli.core.errors import UserError, counted, listing
from predlearn_cli.core.inference.risk import Population
from predlearn_cli.core.notices import Notice
from predlearn_cli.data.cells import Reading
from predlearn_cli.data.columns import numbers
from predlearn_cli.data.columns.column import Column
from predlearn_cli.data.columns.labels import codes_among, labels_of
from predlearn_cli.data.formats.reader import read_table
from predlearn_cli.data.generators import GENERATORS
from predlearn_cli.data.roles import Roles, measure
from predlearn_cli.data.schema import Schema, stack
from predlearn_cli.data.table import Table

MAX_CLASSES = 1000
MAX_LEVELS = 5000


@dataclass(frozen=True)
class Study:
    """A data set, with what is known about it beyond its numbers."""

    data: Dataset
    schema: Schema
    source: str
    hashes: dict[str, str]
    left_out: dict[str, str]
    notes: list[str]
    bystanders: dict[str, Ints]  # codes of the columns that are not features, for spotting groups
    fold_labels: dict[str, tuple[str, ...]]
    row_names: list[str] | None
    grouped_by: str | None = None  # what the folds keep together: a column's name, or "copied rows"
    dropped_rows: int = 0  # for having no target, or by name
    is_generated: bool = False
    test: Dataset | None = None
    test_notices: tuple[Notice, ...] = ()
    population: Population | None = None

    @property
    def inputs(self) -> int:
        """Columns after encoding."""
        return sum(1 if feature.levels is None else len(feature.levels) for feature in self.data.features)


def build_study(roles: Roles, task: Task, with_test: bool = False) -> Study:
    table, request, notes = roles.table, roles.request, list(roles.notes)
    target = None if task in UNSUPERVISED else roles.target
    y, classes = (np.zeros(len(table)), ()) if target is None else _target(roles, target, task, notes)
    rows = np.flatnonzero(~np.isnan(y))
    kept: Ints | slice = slice(None) if len(rows) == len(y) else rows
    if len(rows) < len(y):
        notes.append(f"dropped {counted(len(y) - len(rows), 'row')} with no target")
    if not roles.features:
        taken = {column.name: role for column, role in ((roles.group, "group"), (roles.time, "time")) if column}
        reasons = listing(f"{name} ({reason})" for name, reason in (taken | roles.left_out).items())
        raise UserError(
            "No column is left to be a feature." + (f" Left out: {reasons}." if reasons else ""),
            "List the ones to use in `dataset.features`.",
            table.context.source,
        )
    features, columns = zip(*(_feature(roles, column, notes) for column in roles.features), strict=True)
    folds = {name: roles.labels(column) for name, column in roles.folds.items()}
    data = Dataset(
        x=stack([column[kept] for column in columns]),
        y=y[kept].astype(int if classes else float),
        features=features,
        task=task,
        row_numbers=table.row_numbers[kept],
        classes=classes,
        group=_complete(roles.group, roles.labels(roles.group).codes, rows).astype(int) if roles.group else None,
        time=_complete(roles.time, _times(roles, roles.time), rows) if roles.time else None,
        given_folds={name: _complete(roles.folds[name], each.codes, rows).astype(int) for name, each in folds.items()},
    )
    overrides = request.overrides
    schema = Schema(
        features=features,
        ranges=np.array(
            [(np.fmin.reduce(column[kept]), np.fmax.reduce(column[kept])) for column in columns], dtype=float
        ),
        target=target.name if target else None,
        classes=classes,
        id=roles.id.name if roles.id else None,
        logged=tuple(column.name for column in roles.logged),
        dated=tuple(column.name for column in roles.features if roles.is_dated(column)),
        headerless_width=0 if table.has_header else len(table.columns),
        missing=overrides.missing,
        date_format=overrides.date_format,
        match_case=overrides.match_case,
        decimal=table.context.decimal,
        signs=tuple(column.sign if roles.kind(column) == "number" else "" for column in roles.features),
        shape=table.shape,
    )
    used = {*roles.features, roles.target, roles.time, *roles.folds.values()}
    study = Study(
        data=data,
        schema=schema,
        source=request.name or table.context.source,
        hashes=table.hashes,
        left_out=roles.left_out,
        notes=notes,
        bystanders={column.name: np.array(column.cells.values[kept]) for column in table.columns if column not in used},
        fold_labels={name: each.levels for name, each in folds.items()},
        row_names=np.array(roles.id.texts(), dtype=object)[kept].tolist() if roles.id else None,
        grouped_by=roles.group.name if roles.group else None,
        dropped_rows=roles.dropped_rows + len(y) - len(rows),
        is_generated=request.name in GENERATORS,
        population=_population(roles, data),
    )
    _refuse_unusable(study)
    if (request.test or request.test_frame is not None) and not with_test:
        notes.append("left the test file aside, as only `fit` uses it")
    elif request.test_frame is not None:
        from predlearn_cli.data.formats.frame import read_frame

        study = _with_test(study, read_frame(request.test_frame, request.reading))
    elif request.test:
        study = _with_test_file(study, request.test, request.reading)
    return study


def _target(roles: Roles, column: Column, task: Task, notes: list[str]) -> tuple[Floats, tuple[str, ...]]:
    levels, place = roles.request.levels, "dataset.target"
    if roles.kind(column) == "empty":
        raise UserError(f"The target '{column.name}' has no values.", "Name another column.", place)
    if task not in WITH_CLASSES:
        return roles.values(column).astype(float), ()
    if column in roles.logged:
        raise UserError(f"The target '{column.name}' holds classes.", "Take it off the list.", "dataset.log_columns")
    if levels is not None:
        return _among(column, tuple(levels), "`dataset.levels`", "Add it to the list, in its place."), tuple(levels)
    if task == "ordinal" and not all(map(numbers.is_number, labels_of(column).levels)):
        example = listing(labels_of(column).levels)
        raise UserError(
            f"The order of '{column.name}' is not known.", f"List {example} in `dataset.levels`, lowest first.", place
        )
    if roles.kind(column) == "number" and column.has_rare_text():
        roles.values(column)  # refuses a typo among numbered classes, which must not become a class
    codes, classes = _labels(roles, column, notes)
    if not 2 <= len(classes) <= MAX_CLASSES or len(classes) > max(20, 0.75 * len(column)):
        raise UserError(
            f"The target '{column.name}' has {counted(len(classes), 'class', 'classes')} in {len(column):,} rows.",
            f"Classification needs 2 to {MAX_CLASSES:,} classes that repeat. Name another target, or use regression.",
            place,
        )
    return codes, classes


def _feature(roles: Roles, column: Column, notes: list[str]) -> tuple[Feature, Floats]:
    if roles.kind(column) in ("number", "date", "empty"):
        values = roles.values(column)
        if column.has_thousands_commas:
            notes.append(f"took the commas in {column.name} for thousands marks")
        return Feature(column.name), values
    codes, levels = _labels(roles, column, notes)
    if len(levels) > MAX_LEVELS:
        raise UserError(
            f"'{column.name}' has {len(levels):,} levels; the limit is {MAX_LEVELS:,}.",
            "List it in `dataset.ignore`, or make it the `group`.",
            column.context.source,
        )
    return Feature(column.name, levels), codes


def _labels(roles: Roles, column: Column, notes: list[str]) -> tuple[Floats, tuple[str, ...]]:
    labels = roles.labels(column)
    if labels.merged:
        notes.append(f"merged other spellings in {column.name}: {listing(labels.merged, 4)}")
    return labels.codes, labels.levels


def _among(column: Column, levels: tuple[str, ...], name: str, remedy: str) -> Floats:
    if repeated := [level for level, count in Counter(levels).items() if count > 1]:
        raise UserError(f"'{repeated[0]}' is listed twice.", "List each level once.", "dataset.levels")
    codes = codes_among(column, levels, UNSEEN)
    if (codes == UNSEEN).any():
        row = int((codes == UNSEEN).argmax())
        raise UserError(
            f"'{column.texts()[row]}' is not among {name}: {listing(levels, 12)}.", remedy, column.context.place(row)
        )
    return codes


def _times(roles: Roles, column: Column) -> Floats:
    return column.days if column.kind in ("category", "text") else roles.values(column)


def _complete(column: Column, values: Floats, rows: Ints) -> Floats:
    gaps = rows[np.isnan(values[rows])]
    if len(gaps):
        raise UserError(
            f"'{column.name}' decides the folds, but is missing in {counted(len(gaps), 'row')}, first here.",
            "Fill it in, or delete those rows.",
            column.context.place(int(gaps[0])),
        )
    return values[rows]


def _refuse_unusable(study: Study) -> None:
    if len(study.data) * study.inputs > MAX_CELLS:
        raise UserError(
            f"With a column per level, {len(study.data):,} rows have {study.inputs:,} inputs, over the limit of "
            f"{MAX_CELLS:,} cells.",
            "List the categories with most levels in `dataset.ignore`.",
            study.source,
        )


def _population(roles: Roles, data: Dataset) -> Population | None:
    """A generator's distribution, while the config leaves its columns as they were drawn."""
    request = roles.request
    if request.name not in GENERATORS or request.log_columns or request.categorical or request.levels:
        return None
    generator = GENERATORS[request.name]
    population = generator.population(**{key: value for key, value in request.settings.items() if key != "n"})
    inputs = [column for column in roles.table.columns if column.name != generator.target]
    own_target = roles.target is None or roles.target.name == generator.target
    if roles.features != inputs or not own_target:
        return None
    return replace(population, noise=0.0) if data.task in UNSUPERVISED else population


def _with_test_file(study: Study, path: str, reading: Reading) -> Study:
    """The test file may be saved as the training file was, or cleanly. Lines are skipped only if it fails with them."""
    as_trained = replace(reading, decimal=None, usual_decimal=reading.decimal or study.schema.decimal)
    unskipped = replace(as_trained, skip=0)
    clean = replace(unskipped, header=None, separator=None, encoding=None, sheet=None)
    attempts = [unskipped, *(each for each in (as_trained, clean) if each != unskipped)]
    faults = []
    for attempt in attempts:
        try:
            found = _with_test(study, read_table(path, attempt, "dataset.test"))
        except UserError as fault:
            faults.append(fault)
        else:
            return replace(found, notes=found.notes + ["applied `skip` to the test file too"] * bool(attempt.skip))
    raise faults[1 if "dataset.skip" in faults[0].remedy and reading.skip else 0]


def _with_test(study: Study, table: Table) -> Study:
    schema, data, y = study.schema, study.data, np.zeros(len(table))
    if schema.target is not None:
        column = table.column(schema.target, "dataset.test")
        if data.task == "classification":  # a class that only the test file has is simply never predicted
            new = set(np.array(column.texts())[codes_among(column, data.classes, UNSEEN) == UNSEEN].tolist())
            if new and not (codes_among(column, data.classes, UNSEEN) >= 0).any():
                raise UserError(
                    f"Its classes, {listing(sorted(new))}, are none of the training file's: {listing(data.classes)}.",
                    "Spell them alike in both files.",
                    table.context.source,
                )
            all_numbers = all(map(numbers.is_number, (*data.classes, *new)))
            classes = (
                tuple(sorted({*data.classes, *new}, key=lambda text: numbers.parse(text, ".") if all_numbers else text))
                if new
                else data.classes
            )
            data = replace(data, classes=classes, y=np.array([classes.index(name) for name in data.classes])[data.y])
        if data.classes:
            y = _among(column, data.classes, "the levels", "Add it to `dataset.levels`.")
        else:
            y = measure(column, False, schema.target in schema.logged).astype(float)
    rows = np.flatnonzero(~np.isnan(y))
    if not len(rows):
        raise UserError("No test row has a target.", "Use `predict` for rows without one.", table.context.source)
    notes = [f"dropped {counted(len(y) - len(rows), 'test row')} with no target"] if len(rows) < len(y) else []
    x = schema.matrix(table)
    test = Dataset(x[rows], y[rows].astype(data.y.dtype), data.features, data.task, rows + 1, data.classes)
    hashes = study.hashes | {f"test_{key}": digest for key, digest in table.hashes.items()}
    return replace(
        study,
        data=data,
        schema=replace(schema, classes=data.classes),
        test=test,
        test_notices=tuple(replace(each, message=f"Test file: {each.message}") for each in schema.surprises(table, x)),
        hashes=hashes,
        notes=study.notes + notes,
    )
