"""What a paper's first table holds: each feature, over all rows and within each class."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from predlearn_cli.core.arrays import Floats, Ints
from predlearn_cli.data.study import Study

MOST_FEATURES = 30
MOST_LEVELS = 8
MOST_CLASSES = 5  # with more, only all rows together


@dataclass(frozen=True)
class Amount:
    """Arrays have a row for all the data, then one for each class."""

    name: str
    missing: Ints
    quartiles: Floats  # (groups, 3), in the data's units; NaN where there is no value
    is_date: bool


@dataclass(frozen=True)
class Category:
    name: str
    missing: Ints
    counts: dict[str, Ints]  # by level; of many, the commonest
    other_levels: int
    other_counts: Ints


@dataclass(frozen=True)
class Characteristics:
    classes: Sequence[str]
    sizes: Ints
    columns: Sequence[Amount | Category]  # the target first, unless it makes the groups
    left_out: int  # features


def characteristics(study: Study, leading: Sequence[str] = ()) -> Characteristics:
    """Of too many features, the `leading` ones and then the first."""
    data, schema = study.data, study.schema
    classes = data.classes if len(data.classes) <= MOST_CLASSES else ()
    groups = [np.arange(len(data)), *(np.flatnonzero(data.y == code) for code in range(len(classes)))]

    def summary(name: str, levels: Sequence[str] | None, column: Floats) -> Amount | Category:
        parts = [column[rows] for rows in groups]
        present = [part[~np.isnan(part)] for part in parts]
        missing = np.array([len(part) - len(each) for part, each in zip(parts, present, strict=True)])
        if levels:
            return _category(name, levels, missing, present)
        if name in schema.logged:
            present = [np.exp(each) for each in present]
        quartiles = np.array([np.percentile(each, [25, 50, 75]) if len(each) else [np.nan] * 3 for each in present])
        return Amount(name, missing, quartiles, name in schema.dated)

    places = {feature.name: j for j, feature in enumerate(data.features)}
    shown = sorted(places[name] for name in list(dict.fromkeys([*leading, *places]))[:MOST_FEATURES])
    columns = [summary(data.features[j].name, data.features[j].levels, data.x[:, j]) for j in shown]
    if schema.target and not classes:
        columns.insert(0, summary(schema.target, data.classes, data.y))
    return Characteristics(classes, np.array([len(rows) for rows in groups]), columns, len(places) - len(shown))


def _category(name: str, levels: Sequence[str], missing: Ints, codes: Sequence[Floats]) -> Category:
    counts = np.array([np.bincount(each.astype(int), minlength=len(levels)) for each in codes]).T  # (levels, groups)
    shown, others = np.split(np.argsort(-counts[:, 0], kind="stable"), [MOST_LEVELS])
    by_level = {levels[code]: counts[code] for code in np.sort(shown)}
    return Category(name, missing, by_level, len(others), counts[others].sum(axis=0))
