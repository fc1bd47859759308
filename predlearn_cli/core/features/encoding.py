"""Scaled numbers and indicators of levels: the last step before a learner."""

from collections import Counter
from dataclasses import InitVar, dataclass, replace

import numpy as np

from predlearn_cli.base.archive import stored
from predlearn_cli.base.caching import cached_property
from predlearn_cli.core.arrays import PIECE_CELLS, Bools, Floats, Ints, row_blocks
from predlearn_cli.core.dataset import UNSEEN, Feature
from predlearn_cli.core.features.screening import Screening
from predlearn_cli.core.features.step import Step
from predlearn_cli.core.rows import Rows, UserFrame

MISSING_LEVEL = "(missing)"


@stored("encoding")
@dataclass(frozen=True)
class Encoding:
    """Turns rows of features into a learner's inputs (n, m): scaled numbers, and a 0/1 column per level."""

    features: tuple[Feature, ...]
    source: Ints  # (m,): the feature behind each input
    level: Ints  # (m,): the level code that an indicator marks; -1 for a number
    fill: Floats  # (m,): what a missing cell becomes: the median, or the code after the last level
    offset: Floats  # (m,): a number becomes (x − offset) × factor
    factor: Floats
    varies: Bools  # (m,): on the training rows
    steps: tuple[Step, ...] = ()  # which make `features` of the data's own
    screened: InitVar[Ints | None] = None  # how a model file that has no `steps` holds its screen

    def __post_init__(self, screened: Ints | None) -> None:
        if screened is not None:
            object.__setattr__(self, "steps", (Screening(screened),))

    def apply(self, rows: Rows, overwrite: bool = False) -> "Encoded":
        """`overwrite` says that their x is a copy, which may be overwritten."""
        for step in self.steps:
            rows = step.apply(rows)
        return self.after_steps(rows, overwrite)

    def after_steps(self, rows: Rows, overwrite: bool = False) -> "Encoded":
        if self._changes_nothing:
            return Encoded(self, np.ascontiguousarray(rows.x), frame=rows.frame)
        if self.is_number.all():
            return Encoded(self, self._scaled(rows.x, slice(None), overwrite))
        inputs = np.flatnonzero(self.is_number)
        numbers = self._scaled(rows.x[:, self.source[inputs]], inputs, overwrite=True)
        return Encoded(self, numbers, self._indicators.set_by(rows.x))

    @cached_property
    def _changes_nothing(self) -> bool:
        return bool((self.is_number & np.isnan(self.fill) & (self.offset == 0) & (self.factor == 1)).all())

    def _scaled(self, numbers: Floats, inputs: Ints | slice, overwrite: bool) -> Floats:
        if np.isnan(numbers.sum()):
            numbers = np.where(np.isnan(numbers), self.fill[inputs], numbers)
        z: Floats = np.subtract(numbers, self.offset[inputs], order="C", out=numbers if overwrite else None)
        z *= self.factor[inputs]
        return z

    @cached_property
    def _indicators(self) -> "_Indicators":
        return _Indicators(self)

    @cached_property
    def is_number(self) -> Bools:
        return self.level < 0

    @cached_property
    def spans(self) -> Ints:
        """(categories, 2): where each category's indicators start and stop among the inputs."""
        _, starts, widths = np.unique(self.source, return_index=True, return_counts=True)
        spans: Ints = np.column_stack([starts, starts + widths])[~self.is_number[starts]]
        return spans

    def inputs_outside(self, spans: Ints) -> Bools:
        return ~np.isin(self.source, self.source[spans[:, 0]])

    @cached_property
    def free_inputs(self) -> tuple[int, list[int]]:
        """The numbers that vary, and each category's levels beyond its first."""
        levels = Counter(self.source[~self.is_number].tolist())
        return int(np.count_nonzero(self.is_number & self.varies)), [count - 1 for count in levels.values()]

    @property
    def names(self) -> list[str]:
        features = [self.features[j] for j in self.source]
        return [
            feature.name if feature.levels is None else f"{feature.name}={(*feature.levels, MISSING_LEVEL)[level]}"
            for feature, level in zip(features, self.level, strict=True)
        ]

    def restore(self, z: Floats) -> Floats:
        """Inputs back in the data's units."""
        raw: Floats = self.offset + z / np.where(self.factor > 0, self.factor, np.inf)
        return raw


class _Indicators:
    """Looks up each cell's indicator, so that the work does not grow with the number of levels."""

    def __init__(self, encoding: Encoding) -> None:
        inputs = np.flatnonzero(~encoding.is_number)
        self.columns, first, category = np.unique(encoding.source[inputs], return_index=True, return_inverse=True)
        self.missing = encoding.fill[inputs[first]]
        # Each category has a stretch of the table: for an unseen level, for its levels, and for a gap.
        sizes = self.missing.astype(int) + 2
        self.first_level = np.cumsum(sizes) - sizes - UNSEEN
        self.table = np.full(sizes.sum(), UNSEEN)
        self.table[self.first_level[category] + encoding.level[inputs]] = inputs

    def set_by(self, x: Floats) -> Ints:
        """(n, categories): the input that is 1; UNSEEN for a level that has none."""
        codes = np.fmin(x[:, self.columns], self.missing).astype(int)
        inputs: Ints = self.table.take(codes + self.first_level)
        return inputs


@dataclass(frozen=True)
class Encoded:
    """Rows as a learner's inputs, in the form that it asks for: a matrix, level codes, or the user's frame."""

    encoding: Encoding
    numbers: Floats  # (n, the inputs that are numbers)
    indicators: Ints | None = None  # (n, categories): the input that is 1, or UNSEEN
    frame: UserFrame | None = None

    def __len__(self) -> int:
        return len(self.numbers)

    def take(self, rows: Ints | slice) -> "Encoded":
        indicators = None if self.indicators is None else self.indicators[rows]
        return replace(
            self, numbers=self.numbers[rows], indicators=indicators, frame=self.frame and self.frame.take(rows)
        )

    @cached_property
    def matrix(self) -> Floats:
        """(n, m), built when it is first asked for, as many levels make it huge."""
        if self.indicators is None:
            return self.numbers
        return self._columns(np.ones(len(self.encoding.source), dtype=bool))

    def with_codes(self, spans: Ints) -> Floats:
        """The inputs outside these of the encoding's `spans`, and then a level code for each of them.

        A level that training did not have gets the code after the last.
        """
        assert self.indicators is not None
        starts, stops = spans.T
        inputs = self.indicators[:, np.searchsorted(self.encoding.spans[:, 0], starts)]
        codes = np.where(inputs == UNSEEN, stops, inputs) - starts
        return np.column_stack([self._columns(self.encoding.inputs_outside(spans)), codes])

    def _columns(self, is_kept: Bools) -> Floats:
        """These inputs, among which are all the numbers."""
        assert self.indicators is not None
        places = np.cumsum(is_kept) - 1
        z = np.zeros((len(self), np.count_nonzero(is_kept)))
        is_set = (self.indicators != UNSEEN) & is_kept[self.indicators]
        cells = places.take(self.indicators) + z.shape[1] * np.arange(len(z))[:, None]
        z.put(cells[is_set], 1)
        for part in row_blocks(len(z), z.shape[1], PIECE_CELLS):  # a column at a time, so best within the cache
            z[part, places[self.encoding.is_number]] = self.numbers[part]
        return z


def unchanged(features: tuple[Feature, ...]) -> Encoding:
    """For learners that take level codes and missing cells as they are."""
    d = len(features)
    return Encoding(features, np.arange(d), np.full(d, -1), np.full(d, np.nan), np.zeros(d), np.ones(d), np.ones(d) > 0)
