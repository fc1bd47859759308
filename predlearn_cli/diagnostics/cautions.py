"""Warnings about a result."""

from collections.abc import Iterable, Iterator

import numpy as np

from predlearn_cli.core.arrays import EQUAL, Ints
from predlearn_cli.core.candidate import Candidate
from predlearn_cli.core.notices import Notice
from predlearn_cli.core.resampling.criteria import grid_edge
from predlearn_cli.core.resampling.splits import Folds
from predlearn_cli.core.resampling.strength import STRONG
from predlearn_cli.core.resampling.validation import Curve
from predlearn_cli.experiments.setup import Experiment


def named(experiment: Experiment, candidate: Candidate, notices: Iterable[Notice]) -> list[Notice]:
    """One notice per message, saying which candidate and grid values it is about."""
    values: dict[tuple[str, str], list[int]] = {}
    for notice in notices:
        values.setdefault((notice.code, notice.message), []).append(notice.index)
    merged = []
    for (code, message), indices in values.items():
        about = [candidate.name] if len(experiment.procedure.candidates) > 1 and code != "rare-class" else []
        concerned = sorted(set(indices) - {-1})
        if concerned and (params := candidate.grid[concerned[0]]):
            more = f" and {len(concerned) - 1} more" if len(concerned) > 1 else ""
            about.append(", ".join(f"{key} = {value}" for key, value in params.items()) + more)
        merged.append(Notice(code, f"{', '.join(about)}: {message}" if about else message))
    return merged


def about_choice(experiment: Experiment, folds: Folds, curve: Curve, index: int) -> Iterator[Notice]:
    criterion = experiment.procedure.criterion
    yield from curve.notices
    yield from grid_edge(curve, index, criterion)
    yield from clipped(int(curve.clipped[index]))
    if criterion != "strength":
        yield from against_baseline(curve.cv_error[index], baseline(experiment, folds.scored))
    elif curve.strength[index] < STRONG - EQUAL:
        yield Notice("weak-clusters", f"No grid value reaches a prediction strength of {STRONG}. Add 1 to the grid.")
    elif len(curve.strength) > 1:
        yield from small_folds(len(folds.test_rows(0, 0)), curve.candidate.grid[index]["clusters"])


def small_folds(rows: int, clusters: int) -> Iterator[Notice]:
    """Strength needs some three held-out rows per cluster, also for the values just past the choice."""
    if rows < 3 * (clusters + 2):
        yield Notice(
            "small-folds",
            f"A fold holds only {rows} rows, too few to judge the number of clusters well. Use `cv.folds: 2`, "
            "or more rows.",
        )


def against_baseline(error: float, baseline: float) -> Iterator[Notice]:
    if error >= baseline - EQUAL * abs(baseline):
        yield Notice(
            "no-better-than-baseline",
            f"The error, {error:.5g}, is not below the {baseline:.5g} of the best constant for those rows. "
            "Try other features or another learner.",
        )


def clipped(count: int) -> Iterator[Notice]:
    if count:
        yield Notice(
            "clipped-probabilities",
            f"The probability of {count:,} scored row{'s' * (count > 1)} was below 1e-15 and was raised to it, so the "
            "log loss rests on that limit. Use a smoother model, or the brier loss.",
        )


def baseline(experiment: Experiment, scored: Ints) -> float:
    """For clustering, the distortion about one centre. A density has no constant to compare with."""
    data, procedure = experiment.study.data, experiment.procedure
    if data.task == "density":
        return np.nan
    if data.task == "clustering":
        return float(procedure.candidates[0].prepare(data, 0, False).z[scored].var(axis=0).sum())
    return procedure.loss.baseline(data.y[scored])
