"""The figure of the data itself: a box plot per column, and scatter plots."""

import math
from itertools import combinations

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure

from predlearn_cli.experiments.scenes.data import MOST_POINTS, DataScene
from predlearn_cli.report.figures import style
from predlearn_cli.report.figures.fits import by_class, dots

MOST_PAIRS = 12


def data(scene: DataScene) -> Figure:
    names = list(scene.columns)
    pairs = [(name, names[-1]) for name in names[:-1]] if scene.has_target else list(combinations(names[:5], 2))
    others = len(pairs[:MOST_PAIRS]) + len(scene.counts)
    across = max(1, min(others, 3 if others in (5, 6, 9) else 4))
    down, box_rows = math.ceil(others / across), math.ceil(len(names) / 7)
    if others == 1 and len(names) <= 3:
        figure = Figure(figsize=(8.6, 4.0), layout="constrained")
        layout = figure.add_gridspec(1, 2, width_ratios=[max(len(names), 0.01), 3.2])
    else:
        heights = [2.3 * box_rows + 0.01, 2.6 * down + 0.01]
        figure = Figure(figsize=(max(6.4, 2.8 * across), sum(heights) + 0.4), layout="constrained")
        layout = figure.add_gridspec(2, 1, height_ratios=heights)
    boxes, plots = figure.add_subfigure(layout[0]), figure.add_subfigure(layout[1])
    for axes, name in zip(_grid(boxes, len(names), box_rows), names, strict=True):
        values = scene.columns[name]
        flier = {"marker": "o", "markersize": 3, "markeredgecolor": style.RED, "rasterized": len(values) > MOST_POINTS}
        axes.boxplot(
            values[~np.isnan(values)],
            widths=0.55,
            patch_artist=True,
            boxprops={"facecolor": "#cfe3f1", "edgecolor": style.BLUE},
            medianprops={"color": style.BLUE, "linewidth": 2},
            flierprops=flier,
        )
        axes.set(xticks=[], xlabel=style.wrapped(name, 20))
    panels = iter(_grid(plots, others, down))
    for pair in pairs[:MOST_PAIRS]:
        _scatter(next(panels), scene, *pair, label_extremes=others == 1)
    for name, counts in scene.counts.items():
        axes = next(panels)
        axes.barh(range(len(counts)), list(counts.values()), color=style.BLUE, height=0.6)
        axes.set_yticks(range(len(counts)), [style.wrapped(level, 18) for level in counts])
        axes.set(title=style.wrapped(name, 26), xlabel="rows")
        axes.invert_yaxis()
    if scene.note:
        figure.suptitle(scene.note, fontsize=10)
    style.legend_below(figure)
    return figure


def _grid(part: SubFigure, count: int, down: int) -> list[Axes]:
    return [part.add_subplot(down, math.ceil(count / down), index + 1) for index in range(count)]


def _scatter(axes: Axes, scene: DataScene, across: str, up: str, label_extremes: bool) -> None:
    rows = slice(None, None, math.ceil(len(scene.columns[across]) / MOST_POINTS))
    x, y = scene.columns[across][rows], scene.columns[up][rows]
    if scene.codes is None:
        axes.scatter(x, y, color=style.BLUE, linewidths=0, **dots(len(x)))
    else:
        by_class(axes, x, y, scene.codes[rows], scene.classes)
    axes.set(xlabel=style.wrapped(across, 28), ylabel=style.wrapped(up, 28))
    if scene.names and label_extremes and len(x) <= 60:
        # Only points with room beside them are named.
        u, v = ((each - np.nanmin(each)) / (np.nanmax(each) - np.nanmin(each)) for each in (x, y))
        for i in np.argsort(-(u + v)):
            side = -1 if u[i] > 0.7 else 1
            ahead = side * (u - u[i])
            if (
                np.count_nonzero(
                    (ahead > -0.01) & (ahead < 0.02 * len(scene.names[i]) + 0.03) & (np.abs(v - v[i]) < 0.04)
                )
                == 1
            ):
                axes.annotate(
                    scene.names[i],
                    (x[i], y[i]),
                    (5 * side, 0),
                    textcoords="offset points",
                    fontsize=7.5,
                    va="center",
                    ha="left" if side > 0 else "right",
                )
