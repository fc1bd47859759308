"""Figures along the grid: errors, coefficients, and bias and variance."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import LogNorm, Normalize
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator, NullLocator

from predlearn_cli.core.arrays import Floats
from predlearn_cli.core.candidate import Params, distinct, value_key
from predlearn_cli.experiments.cv import CandidateCurve, CrossValidation
from predlearn_cli.experiments.scenes.path import PathPanel
from predlearn_cli.experiments.trials import Decomposition
from predlearn_cli.report import words
from predlearn_cli.report.figures import scales, style

MOST_DOTS = 40  # a longer grid is a plain line
MOST_TICKS = 8


def curve(result: CrossValidation) -> Figure:
    candidates = result.candidates
    has_strength = result.winner.point.fold_score is not None
    figure, panels = style.panels(len(candidates) * (2 if has_strength else 1))
    free = iter(panels)
    show = words.error_format(result, [each.point.cv_error for each in candidates])
    flat = [each for each in candidates if len(_varying([point.params for point in each.curve])) < 2]
    with_lines: list[Axes] = []
    for candidate in candidates:
        axes = next(free)
        keys = _varying([point.params for point in candidate.curve])
        error = f"\nCV error {show(candidate.point.cv_error)}" if len(candidates) > 1 else ""
        axes.set_title(style.title(candidate.name, candidate.chosen) + error)
        key = next(iter(keys or candidate.chosen), "")
        if len(keys) > 1:
            _heat_map(axes, result, candidate, keys)
        else:
            _errors(axes, result, candidate, key, flat)
            with_lines.append(axes)
        if has_strength and len(keys) > 1:
            next(free).remove()
        elif has_strength:
            _strengths(next(free), result, candidate, key)
    limits = [limit for axes in with_lines for limit in axes.get_ylim()]
    for axes in with_lines:
        axes.set_ylim(min(limits), max(limits))
    style.legend_below(figure)
    return figure


def _varying(grid: Sequence[Params]) -> list[str]:
    return [key for key in grid[0] if len(distinct(params[key] for params in grid)) > 1]


def _dots(count: int) -> dict[str, Any]:
    return {"marker": "o", "markersize": 3.5} if count <= MOST_DOTS else {}


def _ring(axes: Axes, x: float, y: float, label: str = "chosen") -> None:
    axes.plot(x, y, "o", markersize=10, markerfacecolor="none", markeredgewidth=2, color=style.RED, label=label)


def _place_of_choice(candidate: CandidateCurve) -> int:
    return [point is candidate.point for point in candidate.curve].index(True)


def _errors(
    axes: Axes, result: CrossValidation, candidate: CandidateCurve, key: str, on_this_scale: Sequence[CandidateCurve]
) -> None:
    points = candidate.curve
    x = scales.grid_values(axes, key, [point.params.get(key) for point in points])
    train, error, spread = np.array([(point.train_error, point.cv_error, point.cv_se) for point in points]).T
    label = "CV error ± SE" if np.isfinite(spread).any() else "CV error"
    axes.plot(x, train, "--", color=style.ORANGE, label="training error", **_dots(len(x)))
    axes.plot(x, error, color=style.BLUE, label=label, **_dots(len(x)))
    if len(points) > 1:
        axes.fill_between(x, error - spread, error + spread, color=style.BLUE, alpha=0.15, linewidth=0)
    else:
        axes.errorbar(x, error, spread, color=style.BLUE, capsize=4)
    baseline(axes, result.baseline)
    _ring(axes, x[_place_of_choice(candidate)], candidate.point.cv_error)
    everywhere = [point for each in on_this_scale for point in each.curve]
    errors = [point.cv_error for point in everywhere if words.known(point.cv_error)]
    if scales.errors(axes, result, errors):  # neither the band nor a training error of 0 may stretch the axis
        least_trained = min((point.train_error for point in everywhere if point.train_error > 0), default=min(errors))
        axes.set_ylim(max(least_trained, min(errors) / 30) / 1.5, 2.5 * max(errors))


def baseline(axes: Axes, error: float) -> None:
    if words.known(error):
        axes.axhline(error, color=style.GREY, linestyle=":", linewidth=1.2, label="baseline")


def _strengths(axes: Axes, result: CrossValidation, candidate: CandidateCurve, key: str) -> None:
    goal = result.experiment.procedure.criterion.goal or 0
    x = scales.grid_values(axes, key, [point.params.get(key) for point in candidate.curve])
    strengths = np.array([point.fold_score for point in candidate.curve])
    axes.plot(x, strengths, "s-", color=style.GREEN, markersize=4)
    axes.axhline(goal, color=style.GREEN, linestyle=":", label=f"strength {goal}")
    axes.set(ylabel="prediction strength", ylim=(0, 1.04))
    _ring(axes, x[_place_of_choice(candidate)], strengths[_place_of_choice(candidate)])


def _heat_map(axes: Axes, result: CrossValidation, candidate: CandidateCurve, keys: list[str]) -> None:
    """Further keys are held at their chosen values. The colours are spent on the better values, to show the valley."""
    held = [value_key(candidate.chosen[key]) for key in keys[2:]]
    points = [point for point in candidate.curve if [value_key(point.params[key]) for key in keys[2:]] == held]
    down, across = (distinct(point.params[key] for point in points) for key in keys[:2])
    errors = np.array([point.cv_error for point in points]).reshape(len(down), len(across))
    low, usual, worst = np.percentile(errors[np.isfinite(errors)], [0, 70, 100])
    high = usual if errors.size > 20 and usual > low else worst
    norm = LogNorm(low, high) if 0 < 10 * low < high else Normalize(low, high)
    picture = axes.imshow(errors, origin="lower", aspect="auto", cmap="cividis", norm=norm, interpolation="none")
    label = style.wrapped(f"CV {words.loss_name(result)}", 36)
    bar = axes.figure.colorbar(picture, ax=axes, label=label, extend="max" if high < worst else "neither")
    show = words.percent if result.experiment.procedure.loss.is_rate else words.number
    if not isinstance(norm, LogNorm):
        bar.ax.yaxis.set_major_locator(MaxNLocator(5))
    bar.ax.yaxis.set_major_formatter(FuncFormatter(lambda value, _: show(float(value))))
    bar.ax.yaxis.set_minor_locator(NullLocator())
    rows, columns = (range(0, len(values), -(-len(values) // MOST_TICKS)) for values in (down, across))
    scales.names(axes, [scales.rounded(across[i]) for i in columns], columns)
    axes.set_yticks(rows, [scales.rounded(down[i]) for i in rows])
    axes.set(xlabel=keys[1], ylabel=keys[0])
    row, column = divmod([point is candidate.point for point in points].index(True), len(across))
    _ring(axes, column, row)


def path(panels: Sequence[PathPanel]) -> Figure:
    """The model grows more complex to the right, where the leading terms are named."""
    figure, all_axes = style.panels(len(panels), size=(7.2, 4.4) if len(panels) == 1 else (5.4, 3.8))
    for axes, panel in zip(all_axes, panels, strict=True):
        x = scales.grid_values(axes, panel.key, panel.values)
        axes.axhline(0, color=style.GREY, linewidth=0.7)
        if len(panel.others):
            lines = [np.column_stack([x, weights]) for weights in panel.others]
            axes.add_collection(LineCollection(lines, colors=style.LIGHT_GREY, linewidths=0.6, label="other terms"))
        for index, weights in enumerate(panel.leading.values()):
            axes.plot(x, weights, color=style.line_colour(index), linewidth=1.5)
        chosen = x[panel.values.index(panel.chosen[panel.key])]
        axes.axvline(chosen, color=style.BLACK, linestyle="--", linewidth=1.1, label="chosen")
        axes.margins(x=0.01)
        if panel.simpler_is_high:
            axes.invert_xaxis()
        _name_ends(axes, panel, x)
        drawn = len(panel.leading) + len(panel.others)
        counts = [f"terms in use: {panel.in_use:,}"]
        if drawn < panel.terms:
            counts.append(f"the largest {drawn} of {panel.terms:,} are drawn")
        axes.set_title(f"{style.title(panel.name, panel.chosen)}\n{'; '.join(counts)}")
        toward = f", toward {panel.toward}" if panel.toward else ""
        axes.set_ylabel(style.wrapped(f"standardised coefficient{toward}"))
    style.legend_below(figure)
    return figure


def _name_ends(axes: Axes, panel: PathPanel, x: Floats) -> None:
    end = 0 if panel.simpler_is_high else -1
    low, high = axes.get_ylim()
    ends = np.nan_to_num([weights[end] for weights in panel.leading.values()])
    heights = _apart((ends - low) / (high - low), gap=0.06)
    for index, term in enumerate(panel.leading):
        colour = style.line_colour(index)
        leader = {"arrowstyle": "-", "color": colour, "linewidth": 0.6, "relpos": (0, 0.5), "shrinkB": 1}
        axes.annotate(
            style.wrapped(term, 26, lines=1),
            (x[end], ends[index]),
            (1.04, heights[index]),
            textcoords="axes fraction",
            arrowprops=leader,
            color=colour,
            fontsize=8.5,
            va="center",
        )


def _apart(heights: Floats, gap: float) -> Floats:
    """Near those heights and in their order, but at least `gap` apart, and within 0 to 1."""
    order = np.argsort(heights)
    steps = gap * np.arange(len(heights))
    wanted = heights[order] - steps  # which must not fall, if the gaps are to hold
    level = (np.maximum.accumulate(wanted) + np.minimum.accumulate(wanted[::-1])[::-1]) / 2
    spread: Floats = (level.clip(gap / 2, 1 - gap * (len(heights) - 0.5)) + steps)[np.argsort(order)]
    return spread


def bias_variance(result: CrossValidation) -> Figure:
    assert result.trials
    candidates = result.trials.candidates
    figure, panels = style.panels(len(candidates))
    for axes, candidate in zip(panels, candidates, strict=True):
        _decomposition(axes, candidate.name, candidate.curve or ())
        axes.set_ylabel(f"squared error, over {result.trials.count:,} samples")
    style.legend_below(figure)
    return figure


def _decomposition(axes: Axes, name: str, points: Sequence[Decomposition]) -> None:
    """Along the grid's last key; any others are held where the risk is least."""
    best = points[int(np.nanargmin([each.bias2 + each.variance for each in points]))]
    key = [*["", *best.params], *_varying([each.params for each in points])][-1]
    points = [each for each in points if each.params | {key: None} == best.params | {key: None}]
    x = scales.grid_values(axes, key, [each.params.get(key) for each in points])
    bias2, variance, noise = np.array([(each.bias2, each.variance, each.noise) for each in points]).T
    total = bias2 + variance + noise
    least = float(np.nanmin(total))
    axes.plot(x, total, color=style.BLACK, label="true risk, their sum", **_dots(len(x)))
    axes.plot(x, bias2, "--", color=style.BLUE, label="bias²", **_dots(len(x)))
    axes.plot(x, variance, "-.", color=style.ORANGE, label="variance", **_dots(len(x)))
    axes.axhline(noise[0], color=style.GREY, linestyle=":", label="noise")
    _ring(axes, x[points.index(best)], least, "least risk")
    # A wild fit leaves the frame, rather than flattening the trade-off.
    simple_end = np.nanmax(total[bias2 >= variance], initial=least)
    top = min(np.nanmax(total), max(4 * least, min(simple_end, 1e4 * least)))
    if 0 < 20 * least < top:
        scales.logarithmic(axes, "y", least / 100, top)
        axes.set_ylim(least / 100, 2 * top)
    else:
        axes.set_ylim(0, 1.08 * top or 1)
    axes.grid(axis="y")
    axes.set_title(style.title(name, best.params))
