"""From our numbers and level codes back to the user's columns and labels, for estimators that refer to them."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from predlearn_cli.core.arrays import Floats
from predlearn_cli.core.dataset import UNSEEN, Feature
from predlearn_cli.data.cells import spell
from predlearn_cli.data.formats.frame import SOURCE, sheet_of

UNSEEN_LABEL = "(unseen)"  # stands for any label that the training data did not have
MOST_CLASSES = 1_000  # a column with more strings is no target
MICROSECONDS_A_DAY = 86_400e6


@dataclass(frozen=True)
class Original:
    """What reading forgot about a column. It holds none of the rows, so it is light to send to a worker."""

    name: Any
    dtype: Any = None  # None for a file's column
    values: Mapping[str, Any] = field(default_factory=dict)  # by the level that each became

    def numbers(self, numbers: Floats) -> pd.Series:
        """Dates and durations were read as days."""
        column = pd.Series(numbers, copy=True)
        if self.dtype is None:
            return column
        if isinstance(self.dtype, pd.PeriodDtype):
            return _dates(column).dt.tz_localize(None).dt.to_period(self.dtype.freq)
        if self.dtype.kind == "M":
            return _dates(column).dt.tz_convert(getattr(self.dtype, "tz", None)).astype(self.dtype)
        if self.dtype.kind == "m":
            return _durations(column).astype(self.dtype)
        return _cast(column, self.dtype) if self.dtype.kind in "iuf" else column

    def labels(self, codes: Floats, levels: Sequence[str]) -> pd.Series:
        values = [self._value(level) for level in levels]
        dtype = self.dtype
        positions = np.nan_to_num(codes, nan=-1).astype(int)
        # Among numbers, nothing can stand for an unseen label but a gap.
        if (codes == UNSEEN).any() and all(isinstance(value, str) for value in values):
            positions[codes == UNSEEN] = len(values)
            values.append(UNSEEN_LABEL)
            if isinstance(dtype, pd.CategoricalDtype):
                dtype = pd.CategoricalDtype([*dtype.categories, UNSEEN_LABEL], dtype.ordered)
        return pd.Series(values, dtype=dtype).reindex(positions).reset_index(drop=True)

    def _value(self, level: str) -> Any:
        if self.dtype is not None and self.dtype.kind in "iuf":
            return int(level) if _is_whole(level) else float(level)
        return self.values.get(level, level)


def originals_of(frame: pd.DataFrame) -> dict[str, Original]:
    """By the name that each column has as a feature."""
    read = sheet_of(frame.iloc[:0].reset_index(drop=True), SOURCE).columns
    return {
        cells.name: Original(name, column.dtype, _values(column))
        for cells, (name, column) in zip(read, frame.items(), strict=True)
    }


def frame_of(x: Floats, features: Sequence[Feature], originals: Mapping[str, Original]) -> pd.DataFrame:
    """Raw rows (n, d) as the user had them."""
    columns = {}
    for feature, cells in zip(features, x.T, strict=True):
        original = originals.get(feature.name, Original(feature.name))
        is_number = feature.levels is None
        columns[original.name] = original.numbers(cells) if is_number else original.labels(cells, feature.levels or ())
    return pd.DataFrame(columns)


def class_labels(classes: Sequence[str], features: Sequence[Feature], originals: Mapping[str, Original]) -> Any:
    """(classes,): the target's own values if they are truths or whole numbers, or else its text."""
    labels: list[Any] = [int(name) for name in classes] if all(map(_is_whole, classes)) else list(classes)
    feature_names = {feature.name for feature in features}
    for name, original in originals.items():
        if name not in feature_names and all(each in original.values for each in classes):
            labels = [original.values[each] for each in classes]
            break
    if all(isinstance(label, int | float) and label % 1 == 0 for label in labels):
        return np.array(labels)
    return np.array(classes, dtype=object)


def _values(column: pd.Series) -> dict[str, Any]:
    if isinstance(column.dtype, pd.CategoricalDtype):
        distinct = column.dtype.categories.tolist()
    elif column.dtype.kind in "iufmM":
        return {}
    else:
        try:
            distinct = column.dropna().drop_duplicates().tolist()
        except TypeError:  # lists and the like, which are no labels
            return {}
        if len(distinct) > MOST_CLASSES:  # a string is its own level, so a feature needs none of them kept
            distinct = [value for value in distinct if not isinstance(value, str)]
    return {spell(value) if isinstance(value, float) else str(value): value for value in distinct}


def _is_whole(text: str) -> bool:
    return bool(re.fullmatch("0|-?[1-9][0-9]{0,17}", text))


def _cast(column: pd.Series, dtype: Any) -> pd.Series:
    """Unless logarithms, or a new file's gaps and values, do not fit it."""
    try:
        cast = column.astype(dtype)
    except (TypeError, ValueError):
        return column
    return cast if dtype.kind == "f" or cast.astype(float).equals(column) else column


def _durations(days: pd.Series) -> pd.Series:
    return pd.Series((days.to_numpy() * MICROSECONDS_A_DAY).round().astype("m8[us]"))


def _dates(days: pd.Series) -> pd.Series:
    return pd.Timestamp(0, unit="s", tz="UTC") + _durations(days)
