"""What a paper's first table holds: each feature, over all rows, by outcome, and in the test file."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from predlearn_cli.core.arrays import Bools, Floats, Ints, without_gaps
from predlearn_cli.core.dataset import Dataset
from predlearn_cli.core.survival import FollowUp
from predlearn_cli.data.schema import Schema
from predlearn_cli.data.study import Study

MOST_FEATURES = 30  # about a page
MOST_LEVELS = 8
MOST_CLASSES = 5  # with more, only all rows together
ENDINGS = ("censoring", "the event")


@dataclass(frozen=True)
class Amount:
    """Arrays have a row for all the training rows, one for each outcome, and one for any test rows."""

    name: str
    missing: Ints
    quartiles: Floats  # (groups, 3), in the data's units; NaN where there is no value
    is_date: bool
    totals: Floats | None = None  # of a rate's counts and exposure, whose quartiles say little


@dataclass(frozen=True)
class Category:
    name: str
    missing: Ints
    counts: dict[str, Ints]  # by level; of many, the commonest
    others: Ints  # the rows of any other level


@dataclass(frozen=True)
class Characteristics:
    outcomes: Sequence[str]  # what the training rows are split by
    has_test: bool
    sizes: Ints
    columns: Sequence[Amount | Category]  # what is known of the outcome comes first
    left_out: int  # features


def characteristics(study: Study, leading: Sequence[str] = ()) -> Characteristics:
    """Of too many features, the `leading` ones and then the first. Free text has no summary."""
    data, schema = study.data, study.schema
    outcomes = _by_outcome(data, schema.target)
    groups: list[tuple[Dataset, Bools | slice]] = [(data, slice(None)), *((data, rows) for rows in outcomes.values())]
    if study.test is not None:
        groups.append((study.test, slice(None)))

    def parts(column_of: Callable[[Dataset], Floats]) -> list[Floats]:
        return [column_of(cohort)[rows].astype(float) for cohort, rows in groups]

    def feature(j: int) -> Amount | Category:
        name, levels = data.features[j].name, data.features[j].levels
        values = parts(lambda cohort: cohort.x[:, j])
        return _category(name, levels, values) if levels else _numbers(name, values, schema)

    columns: list[Amount | Category] = []
    if schema.event:
        columns.append(_amount(f"follow-up ({schema.target})", parts(lambda cohort: _follow_up(cohort).times)))
        columns.append(_category("follow-up ended in", ENDINGS, parts(lambda cohort: _follow_up(cohort).events)))
    elif schema.target and schema.exposure:
        columns.append(_with_totals(schema.target, parts(lambda cohort: cohort.y)))
        columns.append(_with_totals(f"exposure ({schema.exposure})", parts(lambda cohort: cohort.target.exposure)))
    elif schema.target and not data.classes:
        columns.append(_numbers(schema.target, parts(lambda cohort: cohort.y), schema))
    elif schema.target and (study.test is not None or not outcomes):
        columns.append(_category(schema.target, data.classes, parts(lambda cohort: cohort.y)))

    places = {each.name: j for j, each in enumerate(data.features) if each.name not in schema.opaque}
    preferred = [name for name in dict.fromkeys([*leading, *places]) if name in places]
    shown = sorted(places[name] for name in preferred[:MOST_FEATURES])
    sizes = np.array([len(part) for part in parts(lambda cohort: cohort.y)])
    columns += map(feature, shown)
    return Characteristics(list(outcomes), study.test is not None, sizes, columns, len(data.features) - len(shown))


def _by_outcome(data: Dataset, target: str | None) -> dict[str, Bools]:
    if follow_up := data.target.follow_up:
        outcomes = {
            f"event by {follow_up.horizon:g}": follow_up.has_event_by_horizon,
            "event-free then": follow_up.is_free_at_horizon,
            "censored earlier": follow_up.is_censored_early,
        }
        return {name: rows for name, rows in outcomes.items() if rows.any()}
    classes = data.classes if len(data.classes) <= MOST_CLASSES else ()
    return {f"{target} = {name}": data.y == code for code, name in enumerate(classes)}


def _follow_up(data: Dataset) -> FollowUp:
    assert data.target.follow_up is not None
    return data.target.follow_up


def _numbers(name: str, parts: Sequence[Floats], schema: Schema) -> Amount | Category:
    """Quartiles say nothing of a number with two values, such as 0 and 1, so those are counted."""
    if name in schema.logged:
        parts = [np.exp(part) for part in parts]
    values = np.unique(without_gaps(np.concatenate([parts[0], parts[-1]])))
    if len(values) != 2 or name in schema.dated:
        return _amount(name, parts, name in schema.dated)
    codes = [np.where(np.isnan(part), np.nan, part == values[1]) for part in parts]
    return _category(name, [f"{value:.12g}" for value in values], codes)


def _amount(name: str, parts: Sequence[Floats], is_date: bool = False) -> Amount:
    quartiles = [np.percentile(each, [25, 50, 75]) if len(each) else [np.nan] * 3 for each in map(without_gaps, parts)]
    return Amount(name, _gaps(parts), np.array(quartiles), is_date)


def _with_totals(name: str, parts: Sequence[Floats]) -> Amount:
    return replace(_amount(name, parts), totals=np.array([part.sum() for part in parts]))


def _category(name: str, levels: Sequence[str], parts: Sequence[Floats]) -> Category:
    """A test row's level may be none of the training rows'."""
    known = [part[(part >= 0) & (part < len(levels))].astype(int) for part in parts]
    counts = np.array([np.bincount(each, minlength=len(levels)) for each in known]).T  # (levels, groups)
    shown = np.sort(np.argsort(-counts[:, 0], kind="stable")[:MOST_LEVELS])
    others = np.array([len(without_gaps(part)) for part in parts]) - counts[shown].sum(axis=0)
    return Category(name, _gaps(parts), {levels[code]: counts[code] for code in shown}, others)


def _gaps(parts: Sequence[Floats]) -> Ints:
    return np.array([np.count_nonzero(np.isnan(part)) for part in parts])
