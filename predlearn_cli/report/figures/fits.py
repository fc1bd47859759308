"""Figures of fitted models over their data."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from predlearn_cli.core.arrays import Floats
from predlearn_cli.experiments.scenes.fit import Panel
from predlearn_cli.report import words
from predlearn_cli.report.figures import style

MOST_NAMED = 12
_OVERLAID = (style.BLUE, style.RED, style.GREEN, style.PINK, style.SKY, style.BLACK)


def fit(panels: Sequence[Panel]) -> Figure:
    figure, all_axes = style.panels(len(panels))
    for axes, panel in zip(all_axes, panels, strict=True):
        _DRAW[panel.kind](axes, panel)
        value = words.params(panel.params[0]) if len(panel.params) == 1 else ""
        axes.set_title(style.wrapped(": ".join(filter(None, [panel.name, value]))))
        axes.set(xlabel=style.wrapped(panel.labels[0]), ylabel=style.wrapped(panel.labels[1], 36))
    style.legend_below(figure)
    return figure


def dots(count: int) -> dict[str, Any]:
    return {
        "s": 24 if count <= 60 else 14 if count <= 700 else 5,
        "alpha": 0.85 if count <= 700 else 0.5,
        "rasterized": count > 1500,
    }


def by_class(axes: Axes, x: Floats, y: Floats, codes: Floats, names: Sequence[str]) -> None:
    for code, name in enumerate(names):
        # The leading space keeps a name that starts with an underscore in the legend.
        label = f" {name}" if len(names) <= MOST_NAMED else None
        axes.scatter(
            x[codes == code],
            y[codes == code],
            color=style.colour(code),
            marker=style.marker(code),
            linewidths=0,
            label=label,
            **dots(len(x)),
        )


def _overlay(axes: Axes, panel: Panel, single: str) -> None:
    for index, (params, fitted) in enumerate(zip(panel.params, panel.fits, strict=True)):
        label = words.params(params) if len(panel.fits) > 1 else single
        axes.plot(panel.mesh[0], fitted, style.DASHES[index % 4], color=_OVERLAID[index], label=label)
        for knot in panel.marks[index] if panel.marks else ():
            axes.axvline(knot, color=_OVERLAID[index], linewidth=0.8, linestyle=":", label="knots")


def _line(axes: Axes, panel: Panel) -> None:
    held_out, size = np.asarray(panel.held_out), dots(len(panel.x))
    axes.scatter(
        panel.x[~held_out], panel.y[~held_out], color=style.GREY, linewidths=0, label="one fold's training rows", **size
    )
    axes.scatter(
        panel.x[held_out],
        panel.y[held_out],
        color=style.ORANGE,
        marker="D",
        linewidths=0,
        label="its validation rows",
        **size,
    )
    if panel.truth:
        axes.plot(*panel.truth, color=style.BLACK, linewidth=1, linestyle=(0, (5, 3)), label="truth")
    for fitted in panel.fold_fits:
        axes.plot(panel.mesh[0], fitted, color=style.SKY, linewidth=1.1, label="fit on that fold")
    _overlay(axes, panel, "fit on all rows")
    shown = np.concatenate([panel.y, panel.truth[1] if panel.truth else []])
    reach = 0.15 * (np.ptp(shown) or 1)  # a wild fit leaves the frame rather than flattening the data
    axes.set_ylim(shown.min() - reach, shown.max() + reach)


def _chances(axes: Axes, panel: Panel) -> None:
    for code, chance in enumerate(panel.fits[0].T):
        axes.plot(panel.mesh[0], chance, style.DASHES[code % 4], color=style.colour(code))
    by_class(axes, panel.x[:, 0], -0.05 - 0.04 * panel.y, panel.y, panel.classes)
    axes.set_yticks(np.linspace(0, 1, 6))


def _boundary(axes: Axes, panel: Panel) -> None:
    for code in np.unique(panel.fits[0]):
        region = (panel.fits[0] == code).astype(float)
        axes.contourf(*panel.mesh, region, [0.5, 1.5], colors=style.colour(code), alpha=0.14)
        if not region.all():
            axes.contour(*panel.mesh, region, [0.5], colors="#333333", linewidths=0.8)
    by_class(axes, panel.x[:, 0], panel.x[:, 1], panel.y, panel.classes)


def _clusters(axes: Axes, panel: Panel) -> None:
    centres = panel.marks[0]
    by_class(axes, panel.x[:, 0], panel.x[:, 1], panel.y, [f"cluster {i + 1}" for i in range(len(centres))])
    axes.scatter(
        centres[:, 0], centres[:, 1], s=130, marker="X", color=style.BLACK, edgecolors="white", label="centres"
    )


def _density(axes: Axes, panel: Panel) -> None:
    bins = int(np.clip(1.5 * np.sqrt(len(panel.x)), 5, 80))
    axes.hist(panel.x, bins, density=True, color="#d5dbe1", label="rows")
    _overlay(axes, panel, "estimate")


def _levels(axes: Axes, panel: Panel) -> None:
    axes.bar(panel.mesh[0], panel.fits[0], color=style.BLUE, width=0.6)
    axes.set_xticks(panel.mesh[0], panel.classes, rotation=90 * (len(panel.classes) > 5))


def _agreement(axes: Axes, panel: Panel) -> None:
    axes.scatter(panel.x, panel.y, color=style.BLUE, linewidths=0, **dots(len(panel.x)))
    ends = [panel.x.min(), panel.x.max()]
    axes.plot(ends, ends, color=style.GREY, linewidth=1, linestyle="--", label="perfect prediction")


def _confusion(axes: Axes, panel: Panel) -> None:
    counts, size = panel.fits[0], len(panel.classes)
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1, aspect="auto")
    if size <= 20:
        axes.set_xticks(range(size), panel.classes, rotation=45 * (sum(map(len, panel.classes)) > 36))
        axes.set_yticks(range(size), panel.classes)
        for (row, column), count in np.ndenumerate(counts):
            axes.text(
                column,
                row,
                str(count),
                ha="center",
                va="center",
                fontsize=9 if size < 8 else 7,
                color="white" if shares[row, column] > 0.55 else "black",
            )


_DRAW: dict[str, Callable[[Axes, Panel], None]] = {
    "line": _line,
    "chances": _chances,
    "boundary": _boundary,
    "clusters": _clusters,
    "density": _density,
    "levels": _levels,
    "agreement": _agreement,
    "confusion": _confusion,
}
