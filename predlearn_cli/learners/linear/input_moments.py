"""Fitting from the cross moments of the inputs themselves, from which a fold's scaling follows too."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np

from predlearn_cli.base.caching import cached_property
from predlearn_cli.core.arrays import Floats
from predlearn_cli.core.dataset import Feature
from predlearn_cli.core.features.encoding import Encoding, unchanged
from predlearn_cli.core.features.preprocess import Preprocess, with_indicators
from predlearn_cli.core.learner import ModelPath, MomentFitter
from predlearn_cli.core.moments import Moments
from predlearn_cli.core.rounding import is_rounding
from predlearn_cli.core.rows import Rows


@dataclass(frozen=True)
class InputMoments(MomentFitter):
    features: tuple[Feature, ...]
    preprocess: Preprocess

    @abstractmethod
    def solve(self, scaled: Moments, encoding: Encoding) -> ModelPath | None:
        """From the cross moments of [z, y]; None unless they determine every model to full accuracy."""

    def columns(self, x: Floats) -> Floats:
        return self._every_input.after_steps(Rows(x)).matrix

    def fit(self, moments: Moments) -> tuple[Encoding, ModelPath] | None:
        every = self._every_input
        numbers = moments.take(np.flatnonzero(every.is_number))
        if is_rounding(numbers.low, numbers.high).any():
            return None
        scaling = self.preprocess.for_numbers(self.features, numbers, np.full(len(numbers.mean), np.nan))
        seen = {int(every.source[start]): np.flatnonzero(moments.high[start:stop]) for start, stop in every.spans}
        encoding = with_indicators(scaling, seen)
        path = self.solve(self._scaled(moments, encoding), encoding)
        return None if path is None else (encoding, path)

    def squared_errors(self, encoding: Encoding, path: Any, moments: Moments) -> Floats | None:
        errors: Floats | None = path.squared_errors(self._scaled(moments, encoding))
        return errors

    @cached_property
    def _every_input(self) -> Encoding:
        """The numbers as they are, and an indicator for each level that any fold might have."""
        sizes = {j: len(each.levels) + 1 for j, each in enumerate(self.features) if each.levels is not None}
        return with_indicators(unchanged(self.features), {j: np.arange(size) for j, size in sizes.items()})

    def _scaled(self, moments: Moments, encoding: Encoding) -> Moments:
        """Those of a fold's own inputs, and then y, which is never scaled."""
        inputs = np.searchsorted(self._every_input.source, encoding.source) + encoding.level.clip(min=0)
        own = moments.take(np.append(inputs, -1))
        return own.rescaled(np.append(encoding.offset, 0), np.append(encoding.factor, 1))
