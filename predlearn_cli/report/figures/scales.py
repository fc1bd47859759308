"""Axes for errors, grid values, dates and names."""

from collections.abc import Iterable, Sequence
from typing import Any, Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullFormatter, PercentFormatter

from predlearn_cli.core.arrays import Floats
from predlearn_cli.experiments.results import ExperimentResult
from predlearn_cli.experiments.scenes.axes import Axis
from predlearn_cli.report import words
from predlearn_cli.report.figures import style

Direction = Literal["x", "y"]
_SLANT: dict[str, Any] = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"}
_DAY = 86_400  # seconds
_DATE_STEPS = (  # NumPy's unit, round numbers of it, and the most ticks
    ("s", (1, 2, 5, 15, 30), 3),
    ("m", (1, 2, 5, 15, 30, 60, 120, 180, 360, 720), 3),
    ("D", (1, 2, 4, 7, 14), 3),
    ("M", (1, 2, 3, 6), 4),
    ("Y", (1, 2, 5, 10, 20, 50, 100, 200, 500, 1000, 2000), 5),
)


def label(axes: Axes, direction: Direction, axis: Axis, width: int = 36) -> None:
    """Names and scales an axis, once its data is drawn."""
    own = axes.xaxis if direction == "x" else axes.yaxis
    own.set_label_text(style.wrapped(axis.label, width))
    if axis.scale == "log":
        logarithmic(axes, direction, *own.get_data_interval())
    elif axis.scale == "date":
        places, dates = _date_ticks(*(axes.get_xlim() if direction == "x" else axes.get_ylim()))
        inches = 0.11 * sum(map(style.columns_of, dates))
        crowded = direction == "x" and inches > axes.bbox.width / style.DPI
        own.set_ticks(places, dates, **(_SLANT if crowded else {}))


def _date_ticks(low: float, high: float) -> tuple[Floats, list[str]]:
    """Days since 1970 at the finest round step that leaves their labels room."""
    ends = (np.array([low, high]) * _DAY).astype("datetime64[s]")
    for unit, steps, most in _DATE_STEPS:
        first, last = ends.astype(f"datetime64[{unit}]").astype(np.int64).tolist()
        origin = 1970 if unit == "Y" else 0
        for step in steps:
            ticks = range(first + step - (first + origin) % step, last + 1, step)
            if len(ticks) <= most:
                dates = np.array(ticks).astype(f"datetime64[{unit}]")
                return dates.astype("datetime64[s]").astype(float) / _DAY, [str(d).replace("T", "\n") for d in dates]
    return np.zeros(0), []


def logarithmic(axes: Axes, direction: Direction, low: float, high: float) -> None:
    axis = axes.xaxis if direction == "x" else axes.yaxis
    (axes.set_xscale if direction == "x" else axes.set_yscale)("log")
    if high < 5 * low:
        axis.set_major_locator(MaxNLocator(5))
    else:
        axis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 150 * low else (1,), numticks=7))
    short = high < 1e7  # else every power of ten is written with its exponent
    axis.set_major_formatter(FuncFormatter(lambda value, _: words.number(float(value)) if short else _power(value)))
    axis.set_minor_formatter(NullFormatter())


def _power(value: float) -> str:
    digits, exponent = f"{value:.2e}".split("e")
    return f"{float(digits):g}e{int(exponent)}"


def errors(axes: Axes, result: ExperimentResult, shown: Iterable[float]) -> bool:
    """Labels the y axis, and makes it logarithmic if the errors explode. Returns whether it did."""
    present = [error for error in shown if words.known(error)]
    axes.set_ylabel(style.wrapped(words.loss_name(result), 36))
    axes.grid(axis="y")
    if result.experiment.procedure.loss.is_rate:
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    elif 0 < 10 * min(present) < max(present):
        logarithmic(axes, "y", min(present), max(present))
        return True
    return False


def grid_values(axes: Axes, key: str, values: Sequence[Any]) -> Floats:
    """Sets up the x axis and gives their places: by ratio if they are spaced so, and by rank if they are no numbers."""
    axes.set_xlabel(style.wrapped(key))
    if len(values) == 1 or not all(type(value) in (int, float) for value in values):
        names(axes, [words.setting(value) if key else "" for value in values])
        return np.arange(len(values))
    x = np.array(values, dtype=float)
    positive = x[x > 0]
    spans_decades = len(positive) > 1 and x.min() >= 0 and positive[-1] >= 30 * positive[0]
    if not (spans_decades and (len(positive) == 2 or np.median(positive) < positive[-1] / 4)):
        axes.xaxis.set_major_locator(MaxNLocator(7, integer=isinstance(values[0], int), steps=[1, 2, 5, 10]))
        return x
    if x[0] == 0:  # shown a step to the left of the least positive value
        x[0] = positive[0] / max(10, positive[1] / positive[0], (positive[-1] / positive[0]) ** 0.2)
    logarithmic(axes, "x", x[0], x[-1])
    if values[0] == 0:
        offered = axes.xaxis.get_major_locator().tick_values(positive[0], x[-1])
        ticks = [float(tick) for tick in offered if positive[0] <= tick * 1.001 <= x[-1] * 1.01]
        axes.set_xticks([x[0], *ticks], ["0", *map(words.number, ticks)])
    return x


def names(axes: Axes, labels: Sequence[str], places: Iterable[float] | None = None) -> None:
    """Along the x axis, by default at 0, 1, …; slanted if they would touch."""
    short = [style.wrapped(each, 20, lines=1) for each in labels]
    crowded = len(short) * (max(map(style.columns_of, short)) + 1) > 40
    axes.set_xticks(list(range(len(short)) if places is None else places), short, **(_SLANT if crowded else {}))


def rounded(value: Any) -> str:
    """A grid value, short enough for a tick."""
    return words.setting(float(f"{value:.2g}") if type(value) is float else value)
