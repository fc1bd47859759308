"""A candidate's preprocessing: which rows it keeps, its steps, and the scales and levels that end them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

import numpy as np

from predlearn_cli.core.arrays import Bools, Floats, Ints
from predlearn_cli.core.dataset import Dataset, Feature
from predlearn_cli.core.features.calendar import Calendar
from predlearn_cli.core.features.encoding import Encoded, Encoding, unchanged
from predlearn_cli.core.features.medians import column_medians
from predlearn_cli.core.features.outliers import OutlierRule, outlying
from predlearn_cli.core.features.screening import Screening
from predlearn_cli.core.features.step import LearnStep, Step
from predlearn_cli.core.features.text import TextScores
from predlearn_cli.core.moments import Moments, moments_of
from predlearn_cli.core.rounding import without_rounding_noise

Scale = Literal["standard", "minmax", "none"]


@dataclass(frozen=True)
class Preprocess:
    scale: Scale = "standard"
    outliers: OutlierRule = "none"
    fixed: dict[str, tuple[float, float]] | None = None  # offsets and factors that were learned once on all rows
    screen: int | None = None  # how many features to keep
    calendar: tuple[str, ...] = ()  # the features that are dates to take apart
    text: tuple[str, ...] = ()

    @property
    def steps(self) -> list[LearnStep]:
        steps: list[LearnStep] = [partial(Calendar.learn, name=name) for name in self.calendar]
        if self.text:
            steps.append(partial(TextScores.learn, names=self.text))
        if self.screen:
            steps.append(partial(Screening.learn, count=self.screen))
        return steps

    @property
    def only_scales(self) -> bool:
        """Whether every row and every feature is kept as it is."""
        return self.outliers == "none" and not self.steps

    @property
    def looks_at_target(self) -> bool:
        """If so, the training error and the textbook's standard errors are too small."""
        return self.outliers != "none" or bool(self.screen or self.text)

    def scaled_once(self, data: Dataset) -> "Preprocess":
        encoding = replace(self, screen=None).learn(data).encoding
        inputs = np.flatnonzero(encoding.is_number)
        names = encoding.names
        return replace(self, fixed={names[j]: (float(encoding.offset[j]), float(encoding.factor[j])) for j in inputs})

    def learn_steps(self, data: Dataset) -> tuple[tuple[Step, ...], Dataset]:
        """The steps, and the rows that they make."""
        steps = []
        for learn in self.steps:
            step, data = learn(data)
            steps.append(step)
        return tuple(steps), data

    def learn(
        self, data: Dataset, medians: Floats | None = None, raw: bool = False, overwrite: bool = False
    ) -> Encoded:
        """The training rows as inputs, with the encoding that is learned from them.

        `medians` spare working them out; with steps, they may only be `gap_fillers`' placeholders. `raw` is as a
        learner's `raw_inputs`.
        """
        steps, data = self.learn_steps(without_rounding_noise(data))
        if steps and medians is not None:
            medians = gap_fillers(data)
        encoding = unchanged(data.features) if raw else self._scales_and_levels(data, medians)
        return replace(encoding, steps=steps).after_steps(data, overwrite)

    def _scales_and_levels(self, data: Dataset, medians: Floats | None) -> Encoding:
        numbers = data.numbers
        medians = column_medians(numbers) if medians is None else medians
        if np.isnan(numbers.sum()):
            numbers = np.where(np.isnan(numbers), medians, numbers)
        encoding = self.for_numbers(data.features, moments_of(numbers, weights=data.target.weights), medians)
        return with_indicators(encoding, _levels_seen(data))

    def for_numbers(self, features: tuple[Feature, ...], moments: Moments, medians: Floats) -> Encoding:
        """The encoding of numeric columns with these moments; further columns of `moments` are ignored."""
        m = len(medians)
        low, high = moments.low[:m], moments.high[:m]
        if self.scale == "none":
            offset, factor = np.zeros(m), np.ones(m)
        else:
            offset, spread = np.array(
                (moments.mean[:m], moments.sd[:m]) if self.scale == "standard" else (low, high - low)
            )
            factor = 1 / np.where(spread > 0, spread, np.inf)
        if self.fixed:
            names = [each.name for each in features if each.levels is None]
            for j, name in enumerate(names):
                offset[j], factor[j] = self.fixed.get(name, (offset[j], factor[j]))
        return Encoding(features, np.arange(m), np.full(m, -1), medians, offset, factor, high > low)

    def inliers(self, data: Dataset) -> Bools:
        keep = np.ones(len(data), dtype=bool)
        if self.outliers != "none":
            amounts = [j for j in data.numeric if data.features[j].name not in (*self.calendar, *self.text)]
            for column in [*data.x[:, amounts].T, *([data.y] if data.task == "regression" else [])]:
                keep &= ~outlying(column, self.outliers)
        return keep


def gap_fillers(data: Dataset) -> Floats | None:
    """None, for the medians; or placeholders where there is no gap to fill, which saves sorting every column."""
    return None if data.has_gaps else np.full(len(data.numeric), np.nan)


def _levels_seen(data: Dataset) -> dict[int, Ints]:
    gap_codes = {j: len(each.levels) for j, each in enumerate(data.features) if each.levels is not None}
    return {j: np.flatnonzero(np.bincount(np.fmin(data.x[:, j], gap).astype(int))) for j, gap in gap_codes.items()}


def with_indicators(numbers: Encoding, seen: Mapping[int, Ints]) -> Encoding:
    """`seen` holds each category's codes that have rows, by feature. The code after the last level is for gaps."""
    if not seen:
        return numbers
    own = iter(zip(numbers.fill, numbers.offset, numbers.factor, numbers.varies, strict=True))
    inputs = []
    for j, feature in enumerate(numbers.features):
        if feature.levels is None:
            inputs.append((j, -1, *next(own)))
        else:
            inputs += [(j, level, float(len(feature.levels)), 0.0, 1.0, len(seen[j]) > 1) for level in seen[j].tolist()]
    source, level, fill, offset, factor, varies = map(np.array, zip(*inputs, strict=True))
    return Encoding(numbers.features, source, level, fill, offset, factor, varies)
