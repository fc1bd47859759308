"""How far a test error may be from the truth. docs/intervals.md has the method, and the study behind it.

The constants are empirical: benchmarks/intervals/scenarios.py has the problems on which they were set.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from predlearn_cli.base.caching import cached_property
from predlearn_cli.core.arrays import Bools, Floats, Ints, cross_table, effective_count
from predlearn_cli.core.dataset import Dataset
from predlearn_cli.core.inference.intervals import (
    TIME_BLOCKS,
    Estimate,
    Interval,
    by_units,
    corrected_t,
    of_totals,
    time_blocks,
    variance_ratio_limit,
    wilson,
)
from predlearn_cli.core.losses.classes import Auc, Balanced, Costs, ZeroOne
from predlearn_cli.core.losses.loss import Loss
from predlearn_cli.core.model import FittedModel
from predlearn_cli.core.resampling.nested import OuterFold
from predlearn_cli.core.resampling.scores import HeldOut, Scorer
from predlearn_cli.core.target import Target

# Of a heavy tail. benchmarks/intervals/populations.py has the tables on which these were set.
MOST_TAIL_ROWS = 30  # their fraction of the error falls as the rows grow, and the stretch fades with it
FEWEST_TAIL_ROWS = 3
LIGHT_INDEX = 0.5  # below it, the losses have a variance and the t interval serves
NORMAL_INDEX = 1.3  # over ln(rows / tail rows): a little more than squared normal errors show
MOST_EXCESS = 0.7  # beyond it, the index tells more of how small the other losses are
STRETCH_SLOPE = 5.8
BATCHES = 50
USUAL_UNSEEN = 1 - 0.8 * 0.8  # the fraction of rows that an inner model lacks, with five folds inside five


@dataclass(frozen=True)
class Tail:
    """The largest losses."""

    rows: int = 0
    fraction: float = 0.0  # of all the loss
    excess: float = 0.0  # of Hill's index, over that of a light tail

    @staticmethod
    def of(losses: Floats) -> "Tail":
        """From one loss for each row. Exact answers say nothing of the tail, so they are left out."""
        losses = losses[losses > 0]
        rows = min(MOST_TAIL_ROWS, len(losses) // 5, round(math.sqrt(3 * len(losses))))
        if rows < FEWEST_TAIL_ROWS or not np.isfinite(losses).all():
            return Tail()
        largest = np.partition(losses, -rows - 1)[-rows - 1 :]
        hill_index = float(np.log(largest[1:]).mean() - np.log(largest[0]))
        light = max(LIGHT_INDEX, NORMAL_INDEX / math.log(len(losses) / rows))
        return Tail(rows, float(largest[1:].sum() / losses.sum()), min(max(hill_index - light, 0), MOST_EXCESS))

    @property
    def stretch(self) -> float:
        """What the upper end of the error's interval is multiplied by; 1 for a light tail."""
        return 1 + STRETCH_SLOPE * self.fraction * self.excess


@dataclass(frozen=True)
class Allowance:
    """For what the rows' spread cannot show: that their losses share models, and the delivered model is yet another."""

    assumed: float  # the instability, where it was not measured
    most: float  # beyond this instability, the variance grows no further
    slope: float = 2  # of the variance's growth

    def widen(self, estimate: Estimate, instability: float | None = None) -> Estimate:
        growth = 1 + self.slope * min(self.assumed if instability is None else instability, self.most)
        return replace(estimate, standard_error=estimate.standard_error * math.sqrt(growth))


FOR_ERRORS = Allowance(assumed=0.2, most=0.35)
FOR_RANKINGS = Allowance(assumed=0.13, most=0.5, slope=3)  # choices that suit the loss alike may rank rows otherwise
FOR_DIFFERENCES = Allowance(assumed=0.6, most=1.0)  # pairing cancels the rows' noise, but not the models'

_PHRASES = {
    "stability-t": "a t interval on the held-out losses, widened by how much each row's loss varied between the "
    "models of the inner and outer folds that held it out",
    "widened-t": "a t interval on the held-out losses, its variance multiplied by 1.4 for the variation between models",
    "test-t": "a t interval on the losses of the test rows",
    "groups": "each group counted as one case",
    "blocks": f"the standard error allowed for dependence in time through up to {TIME_BLOCKS} consecutive blocks",
    "log": "its upper end was taken on the log scale, with an allowance for large losses too rare to have been seen",
    "tail": "that end was raised further because the largest losses had a heavy tail, by Hill's index",
    "score": "it was reshaped as a Wilson score interval",
}
_IF_FOLDS_DIFFER = (
    "Wherever outer folds differed more than their rows explain, the corrected resampled standard error "
    "(Nadeau and Bengio, 2003) was used instead."
)


def describe_method(interval_method: str, folds: int) -> str:
    """In words, for a paper's methods paragraph."""
    parts = interval_method.split("+")
    sentence = f"The 95% interval is {'; '.join(_PHRASES[part] for part in parts)}."
    return sentence if "blocks" in parts or folds < 2 else f"{sentence} {_IF_FOLDS_DIFFER}"


@dataclass(frozen=True)
class Tested:
    """Held-out rows with their losses, and how they came to be held out. By default, they are a test file."""

    data: Dataset
    held_out: HeldOut
    loss: Loss
    folds: int = 1  # per repeat
    is_nested: bool = False  # whether the models that were scored only stand in for the one that is delivered
    inner: HeldOut | None = None  # the same rows, as the inner folds' models answered them
    unseen: float = USUAL_UNSEEN  # the fraction of rows that those models lacked
    has_probabilities: bool = True  # False for a classifier that gives answers alone
    smearing: Floats | None = None  # for a logged target: the factor of each split's model
    clipped: int = 0  # probabilities that were raised to the least allowed

    @staticmethod
    def of_model(data: Dataset, model: FittedModel, loss: Loss, smearing: float | None = None) -> "Tested":
        """From rows that it never saw."""
        loss = loss.over(data.target)
        scores = Scorer(loss, keep=True).fold(model, data, np.arange(len(data)))
        return Tested(
            data,
            scores.rows_at(0),
            loss,
            has_probabilities=model.gives_probabilities,
            smearing=None if smearing is None else np.array([smearing]),
            clipped=int(scores.clipped[0]),
        )

    @staticmethod
    def of_folds(data: Dataset, folds: Sequence[OuterFold], loss: Loss) -> "Tested":
        tested = Tested(
            data,
            HeldOut.join([fold.held_out for fold in folds]),
            loss,
            folds=folds[-1].fold + 1,
            is_nested=True,
            has_probabilities=all(fold.has_probabilities for fold in folds),
            smearing=None if folds[0].smearing is None else np.array([fold.smearing for fold in folds]),
            clipped=sum(fold.clipped for fold in folds),
        )
        kept = [(fold.inner, fold.train_rows) for fold in folds if fold.inner]
        if not kept:
            return tested
        trained_on = [rows - len(inner.rows) / (inner.splits.max() + 1) for inner, rows in kept]
        most_splits = max(inner.splits.max() + 1 for inner, _ in kept)
        apart = [replace(inner, splits=inner.splits + i * most_splits) for i, (inner, _) in enumerate(kept)]
        return replace(tested, inner=HeldOut.join(apart), unseen=1 - float(np.mean(trained_on)) / len(data))

    def changed(self, change: Callable[[HeldOut], HeldOut]) -> "Tested":
        """With the same change made to the outer and the inner results."""
        return replace(self, held_out=change(self.held_out), inner=self.inner and change(self.inner))

    def under(self, loss: Loss) -> "Tested":
        """Scored anew. A loss that ranks rows passes over the folds that lack a class."""
        target = self.data.target
        usable = self.changed(lambda each: in_mixed_folds(each, target)) if loss.whole_fold else self
        return replace(usable.changed(lambda each: each.scored(loss, target) if len(each.rows) else each), loss=loss)

    def where(self, entries: Bools) -> "Tested":
        """Some of the held-out entries, with the losses that they have."""
        return replace(self, held_out=self.held_out.take(entries))

    @cached_property
    def instability(self) -> float | None:
        """0 if a row's loss is the same whichever model holds it out, 1 if its losses are unrelated; None if unknown.

        It is 1 − the concordance of inner and outer losses, scaled to models that differ as much as is usual.
        """
        if not self.is_nested:
            return 0.0
        if self.inner is None:
            return None
        by_row = np.full(len(self.data), np.nan)
        by_row[self.held_out.rows] = self.held_out.losses
        pairs = np.array([by_row[self.inner.rows], self.inner.losses])
        pairs = pairs[:, np.isfinite(pairs).all(axis=0)]
        if not pairs.size:
            return None
        outer, inner = pairs / (np.abs(pairs).max() or 1)
        if_unrelated = outer.var() + inner.var() + (outer.mean() - inner.mean()) ** 2
        discordance = np.mean((outer - inner) ** 2) / if_unrelated if if_unrelated else 0
        return min(float(discordance) * USUAL_UNSEEN / self.unseen, 1)

    @cached_property
    def weights(self) -> Floats:
        """Of each held-out entry."""
        return self.data.target.row_weights[self.held_out.rows]

    @cached_property
    def row_losses(self) -> Floats:
        """One for each scored row: its mean over the repeats, times its weight."""
        repeats = np.bincount(self.held_out.rows)
        totals = np.bincount(self.held_out.rows, self.weights * self.held_out.losses)
        means: Floats = totals[repeats > 0] / repeats[repeats > 0]
        return means

    @cached_property
    def tail(self) -> Tail:
        """Light for classes, whose losses are bounded, or grow only as a logarithm."""
        return Tail.of(self.row_losses) if self._shape == "log" and not self.data.classes else Tail()

    def estimate(self) -> Estimate:
        """The test error."""
        allowance = FOR_RANKINGS if isinstance(self.loss, Auc) else FOR_ERRORS
        return self._estimate(allowance, heavy_tails=self._shape != "score")

    def interval(self) -> Interval:
        """A 95% t interval, reshaped to the loss's range and skew."""
        error = self.estimate()
        least, most = self.loss.bounds
        low, high = error.symmetric()
        if not error.freedom:
            return low, high
        if self._shape == "score":
            low, high = self._score_interval(error.mean, error.reach)
        if self._shape == "log":
            # Where a few large losses make the reach as great as the mean, the rest still keep the error above 0.
            low = max(low, error.mean * math.exp(-2 * error.reach / (error.mean or 1)))
            high = self._upper_end_by_log(error)
        return max(low + min(self._drift(), 0), least), min(high, most)

    def minus(self, other: "Tested") -> tuple[float, Interval]:
        """How far its error exceeds the other's, paired row by row, and the 95% interval of that."""
        inner = _less(self.inner, other.inner) if self.inner and other.inner else None
        gaps = replace(self, held_out=_less(self.held_out, other.held_out), inner=inner)
        gap = gaps._estimate(FOR_DIFFERENCES, heavy_tails=True)
        # Either model may have unseen large losses. Pairing cancels part of them, so each end takes half the stretch.
        low = gap.mean - gap.reach * (1 + other.tail.stretch) / 2
        high = gap.mean + gap.reach * (1 + self.tail.stretch) / 2
        drift = gaps._drift()
        return gap.mean, (low + min(drift, 0), high + max(drift, 0))

    @property
    def interval_method(self) -> str:
        """The family, then what was done about dependent rows, then the shape."""
        family = "widened-t" if self.instability is None else "stability-t"
        parts = [
            family if self.is_nested else "test-t",
            self.data.group is not None and "groups",
            self._time_blocks is not None and "blocks",
            self._shape,
            self.tail.stretch > 1 and "tail",
        ]
        return "+".join(part for part in parts if part)

    def batches(self) -> list[tuple[float, float]]:
        """The weight and error of fixed batches, of whole groups or periods, which pair this run with a later one."""
        batch = self._time_blocks
        if batch is None:
            batch = np.unique(self._units(self.held_out.rows), return_inverse=True)[1] % BATCHES
        sizes, errors = self._errors_by(batch)
        return list(zip(sizes.tolist(), errors.tolist(), strict=True))

    def _errors_by(self, parts: Ints) -> tuple[Floats, Floats]:
        """The weight and the error of each part that has any. Without weights, the first is a count."""
        sizes = np.bincount(parts, self.data.target.take(self.held_out.rows).weights)
        totals = np.bincount(parts, self.weights * self.held_out.losses)
        return sizes[sizes > 0], totals[sizes > 0] / sizes[sizes > 0]

    @property
    def _shape(self) -> str | None:
        least, most = self.loss.bounds
        if least in (-np.inf, most):
            return None
        counts_errors = isinstance(self.loss, ZeroOne | Balanced | Costs | Auc)
        is_perfect = self.held_out.error(self.data.target) == least
        return "score" if most < np.inf and (counts_errors or is_perfect) else "log"

    def _score_interval(self, mean: float, reach: float) -> Interval:
        least, most = self.loss.bounds
        span = most - least
        low, high = wilson((mean - least) / span, reach / span, *self._cases())
        return least + low * span, least + high * span

    def _upper_end_by_log(self, error: Estimate) -> float:
        # n cases show nothing of what happens once in n, and that is where an unstable model fails worst.
        instability = FOR_ERRORS.assumed if self.instability is None else self.instability
        unseen_tail = (4 + 30 * instability**2) / self._cases()[1]
        high = error.mean * math.exp(min(error.reach / (error.mean or 1) + unseen_tail, 50))
        if self.loss.bounds[1] == math.inf:
            return high * self.tail.stretch
        # A bounded loss varies no more than one that is always at a bound.
        _, if_all_or_nothing = self._score_interval(error.mean, 0)
        return min(high, max(if_all_or_nothing, error.mean + error.reach))

    def _estimate(self, allowance: Allowance, heavy_tails: bool) -> Estimate:
        """From the rows; or from the folds, if those differ by more than their rows explain."""
        by_rows = self._spread(heavy_tails)
        widened = allowance.widen(by_rows, self.instability)
        sizes, errors = self._errors_by(self.held_out.splits)
        folds = min(self.folds, len(sizes))
        if folds < 2 or self.data.time is not None:  # blocks of time already show how the folds differ
            return widened
        by_folds = corrected_t(errors, sizes, sizes * (self.folds - 1), folds)
        correction = math.sqrt(1 + folds / (self.folds - 1))  # of the folds' plain standard error
        by_chance = by_rows.standard_error * correction * math.sqrt(variance_ratio_limit(folds - 1))
        return by_folds if by_folds.standard_error > by_chance and by_folds.reach > widened.reach else widened

    def _spread(self, heavy_tails: bool) -> Estimate:
        """The mean loss, as uncertain as the rows, groups or periods make it. Repeats do not shrink that."""
        rows, losses = self.held_out.rows, self.held_out.losses
        units = self._units(rows)
        in_repeat = units + self.held_out.splits // self.folds * (units.max() + 1)
        copies = np.count_nonzero(np.bincount(in_repeat)) / np.count_nonzero(np.bincount(units))
        by_cases = by_units(losses, in_repeat, copies, heavy_tails, self.weights)
        if self._time_blocks is None:
            return by_cases
        by_periods = by_units(losses, self._time_blocks, weights=self.weights)
        return by_cases if by_cases.reach > by_periods.reach else by_periods

    @cached_property
    def _time_blocks(self) -> Ints | None:
        return None if self.data.time is None else time_blocks(self.data.time[self.held_out.rows])

    def _drift(self) -> float:
        """Under `time`, the later folds' error less that of all: their models are more like the delivered one."""
        later = self.held_out.splits >= self.folds // 2
        if not self.data.is_forecast or not self.weights[later].any():
            return 0.0
        return self.held_out.take(later).error(self.data.target) - self.held_out.error(self.data.target)

    def _cases(self) -> tuple[float, float]:
        """How many equal cases the scored rows are worth: if all are independent, and if only their groups are."""
        rows = np.flatnonzero(np.bincount(self.held_out.rows))
        rows = rows[self.data.target.row_weights[rows] > 0]
        scored = self.data.target.take(rows)
        weights = scored.row_weights
        if isinstance(self.loss, Balanced | Auc):  # each class counts the same
            weights = weights / scored.class_totals()[scored.values]
        return effective_count(weights), effective_count(np.bincount(self._units(rows), weights))

    def _units(self, rows: Ints) -> Ints:
        return rows if self.data.group is None else self.data.group[rows]


def batch_difference(gaps: Floats, sizes: Ints) -> Estimate:
    """The difference of two runs' errors, from that in each of their `batches`."""
    mean = float(np.average(gaps, weights=sizes))
    return FOR_DIFFERENCES.widen(of_totals(mean, sizes * (gaps - mean) / sizes.sum()))


def in_mixed_folds(held_out: HeldOut, target: Target) -> HeldOut:
    """The entries whose fold holds both classes."""
    scored = target.take(held_out.rows)
    counts = cross_table(held_out.splits, (scored.values == 1) * 1, (held_out.splits.max() + 1, 2), scored.weights)
    return held_out.take(counts.min(axis=1)[held_out.splits] > 0)


def _less(a: HeldOut, b: HeldOut) -> HeldOut:
    return replace(a, losses=a.losses - b.losses)
