"""A column's cells as labels: which spellings are one level, and in what order the levels stand."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from predlearn_cli.core.arrays import Floats
from predlearn_cli.core.errors import UserError, listing
from predlearn_cli.data.cells import name_key
from predlearn_cli.data.columns import numbers
from predlearn_cli.data.columns.column import Column


@dataclass(frozen=True)
class Labels:
    codes: Floats  # NaN where missing
    levels: tuple[str, ...]  # sorted, as numbers if all are
    merged: list[str]  # spellings that were taken for another


def label_key(text: str) -> str:
    """What two spellings of one label share: case and a closing full stop aside."""
    return name_key(text).removesuffix(".") or text


def labels_of(column: Column, as_spelled: bool = False) -> Labels:
    """Each level is shown in its commonest spelling. Unless `as_spelled`, 1 and 1.0 are one level."""
    present, match_case = np.flatnonzero(column.present), column.context.reading.match_case
    texts = [column.spellings[index] for index in present]
    values = next((each[present] for each in column.readings.values() if not np.isnan(each[present]).any()), None)
    keys: Sequence[object] = texts if match_case or values is not None else [label_key(text) for text in texts]
    if column.cells.declared:
        keys = texts
    elif values is not None and not as_spelled and np.abs(values).max(initial=0) < 2**53:
        keys = values.tolist()
    elif match_case is None and len(set(keys)) == 1 and len(set(texts)) > 2:
        raise UserError(
            f"The values of '{column.name}' differ only in letter case: {listing(sorted(set(texts)))}.",
            "Set `dataset.match_case` to true if they are different levels, or to false if they are one.",
            column.context.source,
        )
    commonest: dict[object, int] = {}
    counts = column.counts[present].tolist()
    for i in sorted(range(len(texts)), key=lambda i: (-counts[i], texts[i])):
        commonest.setdefault(keys[i], i)
    order = sorted(commonest.values(), key=lambda i: texts[i] if values is None else (values[i], texts[i]))
    if column.cells.declared == "ordered":
        order.sort()
    code_of_key = {keys[i]: code for code, i in enumerate(order)}
    codes = np.full(len(column.spellings), np.nan)
    codes[present] = [code_of_key[key] for key in keys]
    levels = tuple(texts[i] for i in order)
    return Labels(codes[column.codes], levels, sorted(set(texts) - set(levels)) if values is None else [])


def codes_among(column: Column, levels: Sequence[str], unseen: float) -> Floats:
    """Against levels from elsewhere: by spelling, else case aside, else by value. NaN where missing."""
    found: dict[object, int] = {}
    loose = label_key if not column.context.reading.match_case else str
    for code, level in reversed(list(enumerate(levels))):
        found |= {("spelling", level): code, ("key", loose(level)): code, numbers.parse(level, "."): code}
    codes = [
        found.get(("spelling", text), found.get(("key", loose(text)), found.get(float(value), unseen)))
        for text, value in zip(column.spellings, next(iter(column.readings.values())), strict=True)
    ]
    return np.where(column.present, codes, np.nan)[column.codes]
