"""How a column is named and scaled along an axis, and which rows are drawn."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from predlearn_cli.core.arrays import Ints
from predlearn_cli.data.schema import Schema

MOST_POINTS = 4000


@dataclass(frozen=True)
class Axis:
    label: str
    scale: Literal["linear", "log", "date"] = "linear"  # dates are days since 1970

    @staticmethod
    def of(name: str | None, schema: Schema) -> "Axis":
        """For a column as the learners get it."""
        if name in schema.logged:
            return Axis(f"ln {name}")
        return Axis(name or "", "date" if name in schema.dated else "linear")


def sample(count: int, most: int = MOST_POINTS) -> Ints:
    """At most so many of `count` positions, ascending, and the same on every run."""
    return np.sort(np.random.default_rng(0).permutation(count)[:most])
