"""`dataset`: how the file is to be read, and what its columns seem to be for."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from predlearn_cli.base.errors import UserError, listing
from predlearn_cli.config.settings import Config
from predlearn_cli.core.arrays import MAX_CELLS, Floats, without_gaps
from predlearn_cli.core.dataset import Dataset, Task
from predlearn_cli.data.cells import Missing
from predlearn_cli.data.columns.column import Column
from predlearn_cli.data.roles import MAX_LEVELS, Roles
from predlearn_cli.data.study import Study, build_study
from predlearn_cli.data.weight_names import possible_weights
from predlearn_cli.diagnostics.target_copy import target_copies
from predlearn_cli.experiments.positive import affirmative_class, rarer_class
from predlearn_cli.experiments.setup import asked_task, implied_task, read_roles
from predlearn_cli.experiments.starter.counts import are_counts, exposure_lines
from predlearn_cli.experiments.starter.dates_and_text import date_and_text_lines
from predlearn_cli.experiments.starter.lines import Line, flow, offer
from predlearn_cli.experiments.starter.survival import survival_lines
from predlearn_cli.learners.unskewing import skewness

SKEWED = 1.0
RARE = 1 / 3
FEW_LEVELS = 100


@dataclass(frozen=True)
class DatasetSection:
    lines: list[Line]
    study: Study  # as those lines read it
    possible_time: Floats | None  # of each row, if `time` is offered


def dataset_section(config: Config, folder: Path) -> DatasetSection:
    """For a config file in `folder`."""
    roles = read_roles(config)
    if roles.target is None:
        names = ", ".join(column.name for column in roles.table.columns[:20])
        raise UserError("There is no target.", f"Give --target, one of: {names}.")
    given: dict[str, Any] = config.resolved(folder)["dataset"] | {"target": roles.target.name}
    lines = [Line(key, value) for key, value in given.items()]
    if missing := _missing_with_codes(roles):
        roles = _with_missing(roles, missing)
        note = f"Wrote `missing: {flow(missing)}`, as those codes seem to mean no value."
        lines.append(Line("missing", missing, "codes that seem to mean no value; [] if they are real", note=note))
    survival = list(survival_lines(roles, config.keys.dataset.task))
    if survival:
        roles = _changed(roles, **{line.key: line.value for line in survival})
    lines += survival
    task = Line("task", "survival") if roles.event else _task(config, roles)
    has_classes = task.value != "regression" and not task.note  # a guess gives way to an exposure
    may_be_rate = config.request.power or (config.loss is None and not config.candidates)
    for line in exposure_lines(roles) if may_be_rate and not has_classes else ():
        if not line.is_offer:
            roles = _changed(roles, exposure=line.value, power=roles.request.power or 1)
            task = Line("task", "regression")
        lines.append(line)
    lines.append(task)
    if roles.id:
        lines.append(Line("id", roles.id.name, "names the rows; not a feature"))
    found = [*_weights_lines(roles), *date_and_text_lines(roles)]
    if keys := {line.key: line.value for line in found if not line.is_offer}:
        roles = _changed(roles, **keys)
    lines += found
    if unwieldy := _with_too_many_levels(roles):
        roles = _changed(roles, ignore=[*roles.request.ignore, *unwieldy])
        note = f"Ignored {listing(unwieldy)}, for having too many levels."
        lines.append(Line("ignore", roles.request.ignore, "too many levels to learn from", note=note))

    study = build_study(roles, task.value)
    if (event := study.schema.event) and roles.request.horizon is None:
        roles = _changed(roles, horizon=event.horizon)
        study = build_study(roles, task.value)
        horizon = int(event.horizon) if event.horizon.is_integer() else event.horizon
        note = f"Chose `horizon: {horizon}`, which the follow-up supports; change it to the time that matters to you."
        remark = f"the risk is of the event by then, in the unit of {study.schema.target}"
        lines.insert(lines.index(task), Line("horizon", horizon, remark, note=note))
    copies = target_copies(study.data)
    if 0 < len(copies) < len(roles.features) and roles.request.features is None:
        roles = _changed(roles, ignore=[*roles.request.ignore, *copies])
        study = build_study(roles, task.value)
        verb = "gives" if len(copies) == 1 else "each give"
        note = f"Ignored {listing(copies)}, which {verb} the target away."
        lines.append(Line("ignore", roles.request.ignore, f"{listing(copies, 1)} gives the target away", note=note))
    lines += _dependence_lines(roles)

    time = None if roles.time or roles.in_blocks else _possible_time(roles)
    settings = {line.key: line for line in lines}  # a key that is written again keeps its place
    offers = [each for each in _offers(roles, study, time) if each.key not in settings]
    return DatasetSection([*settings.values(), *offers], study, _times(time, roles, study.data) if time else None)


def _weights_lines(roles: Roles) -> Iterator[Line]:
    """A survey's weights are written out, and any further ones are no features either. Doubtful ones are offered."""
    found = possible_weights(roles) if len(roles.usable) > 1 else []
    evident = [each.column.name for each in found if each.is_evident]
    if not evident:
        remark = "if it says how much each row counts, as in a survey"
        yield from (offer("weights", each.column.name, remark) for each in found[:1])
        return
    name, *others = evident
    note = f"Weighted the rows by {name}, which looks like a survey's weights."
    yield Line("weights", name, "how much each row counts; not a feature", note=note)
    if others:
        note = f"Ignored {listing(others)}, which may be the weights that you want instead."
        yield Line("ignore", [*roles.request.ignore, *others], "other weights", note=note)


def _dependence_lines(roles: Roles) -> Iterator[Line]:
    """What was found about the rows: written out where the folds follow it, and else offered."""
    found = roles.dependence
    if found is None:
        return
    column = found.column.column if found.column else None
    key, remark = {
        "units": ("group", "its rows stay together, so the error is for a new one"),
        "time": ("time", "the folds train on earlier rows, so the error is for later ones"),
        "blocks": ("blocks", "a series in file order, so the folds are consecutive blocks"),
    }[found.kind]
    has_gaps = column is not None and column.count_present() < len(column)  # which only a found group may have
    yield Line(key, column.name if column else True, remark, is_offer=has_gaps or not found.is_strong)
    if not found.is_strong or has_gaps:
        return
    if column in roles.features and column not in (*roles.calendar, *roles.text):
        yield Line("features", [each.name for each in roles.features], "so that the time stays one of them")
    if nested := [each.name for each in found.nested if each.name in roles.left_out]:
        yield Line("ignore", [*roles.request.ignore, *nested], "of no use for new rows")


def _offers(roles: Roles, study: Study, time: Column | None) -> Iterator[Line]:
    """What only the user can know."""
    data = study.data
    if time:
        instead = "in place of `group`, " if roles.group else ""
        yield offer("time", time.name, f"{instead}to predict later rows from earlier ones")
    if data.task == "regression" and not data.power and _is_skewed_amount(data.y):
        yield offer("log_columns", [study.schema.target], "it is skewed: if errors count in percent, not in its units")
    is_unclear = data.task != "survival" and affirmative_class(data.classes) is None
    if len(data.classes) == 2 and not has_rare_class(data) and is_unclear:
        rarer = rarer_class(data)
        yield offer("positive", data.classes[1 - rarer], f"if the class of interest is not {data.classes[rarer]}")


def has_rare_class(data: Dataset) -> bool:
    """Of two."""
    return len(data.classes) == 2 and bool(data.class_totals.min() < RARE * data.class_totals.sum())


def _task(config: Config, roles: Roles) -> Line:
    known = asked_task(config) or implied_task(roles)
    if known:
        return Line("task", known)
    guess = _likelier_task(roles)
    other = "regression" if guess == "classification" else "classification"
    note = f"Guessed `task: {guess}` from the target's few whole numbers; it could be ordinal or {other}."
    return Line("task", guess, f"a guess from its few whole numbers; or ordinal, or {other}", note=note)


def _changed(roles: Roles, **keys: Any) -> Roles:
    return Roles(replace(roles.request, drop_rows=(), **keys), roles.table)  # those rows are gone already


def _with_too_many_levels(roles: Roles) -> list[str]:
    """The categories, largest first, without which the table is within the limits."""
    levels = {each.name: len(roles.labels(each).levels) for each in roles.features if roles.kind(each) == "category"}
    inputs = len(roles.features) - len(levels) + sum(levels.values())
    names = []
    for name in sorted(levels, key=levels.__getitem__, reverse=True):
        if levels[name] <= MAX_LEVELS and (levels[name] <= FEW_LEVELS or inputs * len(roles.table) <= MAX_CELLS):
            break
        names.append(name)
        inputs -= levels[name]
    return names


def _is_skewed_amount(y: Floats) -> bool:
    """Positive, with a long tail that a logarithm would take away."""
    if not 0 < y.min() < y.max():
        return False
    own = skewness(y)
    return own > SKEWED and abs(skewness(np.log(y))) < own / 2


def _times(column: Column, roles: Roles, data: Dataset) -> Floats:
    """Where the column needs mending first, the rows' order stands in for it."""
    if column.count_present() < len(column) or (column.kind == "date" and not column.has_clear_dates):
        return np.arange(len(data), dtype=float)
    return column.order[np.isin(roles.table.row_numbers, data.row_numbers)]


def _missing_with_codes(roles: Roles) -> Missing | None:
    """The value of `missing` that adds the codes, such as -999, which would stop a run; None if there are none."""
    used = [*roles.features, *filter(None, [roles.target, roles.time])]
    codes = {each.name: each.suspect_codes for each in used if roles.kind(each) == "number" and each.suspect_codes}
    given = roles.request.overrides.missing
    if not codes:
        return None
    if given is None or isinstance(given, Mapping):
        return {**(given or {}), **codes}
    return list(dict.fromkeys([*given, *(code for each in codes.values() for code in each)]))


def _with_missing(roles: Roles, missing: Missing) -> Roles:
    """The same cells typed again, as standard input cannot be read twice."""
    request = replace(roles.request, overrides=replace(roles.request.overrides, missing=missing), drop_rows=())
    context = replace(roles.table.context, reading=request.reading)
    return Roles(request, replace(roles.table, columns=[Column(each.cells, context) for each in roles.table.columns]))


def _possible_time(roles: Roles) -> Column | None:
    """A column that tells when each row arose."""
    visits = roles.dependence.visits if roles.dependence else None
    found = visits or next((each for each in roles.variables() if each.tells_when), None)
    return found.column if found else None


def _likelier_task(roles: Roles) -> Task:
    """Small consecutive codes are most often classes, unless they thin out as counts do; anything else, amounts."""
    assert roles.target is not None
    values = roles.target.numbers
    distinct = np.unique(without_gaps(values))
    codes = distinct[0] in (0, 1) and (np.diff(distinct) == 1).all() and len(values) >= 5 * len(distinct)
    return "classification" if codes and not are_counts(values) else "regression"
