"""Columns as DataFrames. pandas is imported only when one is made."""

import sys
from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING, Any

from predlearn_cli.experiments.held_out_rows import Columns

if TYPE_CHECKING:
    from pandas import DataFrame

LABEL_COLUMNS = ("actual", "predicted")


def is_frame(value: Any) -> bool:
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(value, pandas.DataFrame)


def as_frame(columns: Columns, index: Any = None, typed_classes: Collection[str] = ()) -> "DataFrame":
    """Among the answers, `typed_classes` become the numbers or truths that they spell."""
    import pandas as pd

    values = _spelled_values(typed_classes)

    def typed(name: str, cells: Sequence[Any]) -> Sequence[Any]:
        return [values[cell] for cell in cells] if values and name in LABEL_COLUMNS else cells

    frame = pd.DataFrame({position: typed(*column) for position, column in enumerate(columns)}, index=index)
    return frame.set_axis([name for name, _ in columns], axis="columns")


def _spelled_values(classes: Collection[str]) -> dict[str, Any]:
    """Empty unless all are spelled as Python spells values of one type."""
    if set(classes) <= {"True", "False"}:
        return {label: label == "True" for label in classes}
    try:
        values = {label: float(label) if "." in label else int(label) for label in classes}
    except ValueError:
        return {}
    return values if all(str(value) == label for label, value in values.items()) else {}
