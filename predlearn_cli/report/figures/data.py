"""The figure of the data itself: a box plot per column, and scatter plots."""

import math
from collections.abc import Sequence
from itertools import combinations

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure

from predlearn_cli.core.arrays import Floats, without_gaps
from predlearn_cli.experiments.scenes.axes import MOST_POINTS, Axis, sample
from predlearn_cli.experiments.scenes.data import DataScene
from predlearn_cli.report.figures import scales, style
from predlearn_cli.report.figures.fits import by_class, dots

MOST_PAIRS = 12
BOXES_ACROSS = 7
MOST_NAMED = 60  # points


def data(scene: DataScene) -> Figure:
    columns = list(scene.columns)
    pairs = [(each, columns[-1]) for each in columns[:-1]] if scene.has_target else list(combinations(columns[:5], 2))
    pairs = pairs[:MOST_PAIRS]
    others = len(pairs) + len(scene.counts)
    across = max(1, min(others, 3 if others in (5, 6, 9) else 4))
    down = math.ceil(others / across)
    box_rows = math.ceil(len(columns) / BOXES_ACROSS)
    if others == 1 and len(columns) <= 3:
        figure = style.new_figure(8.6, 4.0)
        layout = figure.add_gridspec(1, 2, width_ratios=[max(len(columns), 0.01), 3.2])
    else:
        heights = [2.3 * box_rows + 0.01, 2.6 * down + 0.01]
        figure = style.new_figure(max(6.4, 2.8 * across), sum(heights) + 0.4)
        layout = figure.add_gridspec(2, 1, height_ratios=heights)
    boxes = figure.add_subfigure(layout[0])
    plots = figure.add_subfigure(layout[1])
    for axes, column in zip(_grid(boxes, len(columns), box_rows), columns, strict=True):
        _box(axes, column, scene.columns[column])
    panels = iter(_grid(plots, others, down))
    for pair in pairs:
        _scatter(next(panels), scene, *pair, name_points=others == 1)
    for name, counts in scene.counts.items():
        _bars(next(panels), name, counts)
    if scene.note:
        figure.suptitle(scene.note, fontsize=10)
    style.legend_below(figure)
    return figure


def _grid(part: SubFigure, count: int, down: int) -> list[Axes]:
    return [part.add_subplot(down, math.ceil(count / down), index + 1) for index in range(count)]


def _box(axes: Axes, column: Axis, values: Floats) -> None:
    flier = {"marker": "o", "markersize": 3, "markeredgecolor": style.RED, "rasterized": len(values) > MOST_POINTS}
    axes.boxplot(
        without_gaps(values),
        widths=0.55,
        patch_artist=True,
        boxprops={"facecolor": style.PALE_BLUE, "edgecolor": style.BLUE},
        medianprops={"color": style.BLUE, "linewidth": 2},
        flierprops=flier,
    )
    scales.label(axes, "y", Axis("", column.scale))
    axes.set(xticks=[], xlabel=style.wrapped(column.label, 20))


def _bars(axes: Axes, name: str, counts: dict[str, int]) -> None:
    axes.barh(range(len(counts)), list(counts.values()), color=style.BLUE, height=0.6)
    axes.set_yticks(range(len(counts)), [style.wrapped(level, 18, 2 if len(counts) < 7 else 1) for level in counts])
    axes.set(title=style.wrapped(name, 26), xlabel="rows")
    axes.invert_yaxis()


def _scatter(axes: Axes, scene: DataScene, across: Axis, up: Axis, name_points: bool) -> None:
    rows = sample(len(scene.columns[across]))
    x, y = scene.columns[across][rows], scene.columns[up][rows]
    if scene.codes is None:
        axes.scatter(x, y, color=style.BLUE, **dots(len(x)))
    else:
        by_class(axes, x, y, scene.codes[rows], scene.classes)
    scales.label(axes, "x", across, 28)
    scales.label(axes, "y", up, 28)
    if scene.names and name_points and len(x) <= MOST_NAMED:
        _name_points(axes, x, y, scene.names)


def _name_points(axes: Axes, x: Floats, y: Floats, names: Sequence[str]) -> None:
    """Only those with room beside them."""
    across, up = ((each - np.nanmin(each)) / (np.nanmax(each) - np.nanmin(each)) for each in (x, y))
    for i, name in enumerate(names):
        side, align = (-1, "right") if across[i] > 0.7 else (1, "left")
        ahead = side * (across - across[i])
        under_name = (ahead > -0.01) & (ahead < 0.02 * len(name) + 0.03) & (np.abs(up - up[i]) < 0.04)
        if np.count_nonzero(under_name) == 1:  # the point itself
            offset = (5 * side, 0)
            axes.annotate(name, (x[i], y[i]), offset, textcoords="offset points", fontsize=7.5, va="center", ha=align)
