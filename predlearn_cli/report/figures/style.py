"""The look that all figures share."""

import io
import math
import textwrap
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter, PercentFormatter

from predlearn_cli.experiments.results import ExperimentResult
from predlearn_cli.report import words

# Okabe and Ito's colours, which stay apart under colour blindness; markers and dashes back them up in grey print.
BLUE, ORANGE, GREEN, RED, PINK, SKY, YELLOW, BLACK = COLOURS = (
    "#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9", "#F0E442", "#000000",
)  # fmt: skip
_FURTHER = ("#882255", "#999933", "#332288", "#8c510a")  # for a ninth class and on
GREY = "#6b7480"
MARKERS = "os^DvPX"
DASHES = ("-", "--", "-.", ":")
SETTINGS: Any = {
    "text.parse_math": False,  # a $ in a column's name is a dollar sign
    "font.size": 9.5,
    "axes.titlesize": 10.5,
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "legend.frameon": False,
    "legend.fontsize": 8.5,
    "lines.linewidth": 1.7,
    "savefig.dpi": 160,
    "svg.hashsalt": "predlearn",  # with no dates in the files, a rerun gives the same bytes
}
_NO_DATE: dict[str, Any] = {"svg": {"Date": None}, "pdf": {"CreationDate": None}, "png": {}}


@contextmanager
def house_style() -> Iterator[None]:
    """Whatever the user's own settings, which come back afterwards."""
    defaults = {key: value for key, value in matplotlib.rcParamsDefault.items() if key != "backend"}
    with matplotlib.rc_context(defaults | SETTINGS), warnings.catch_warnings(action="ignore"):
        yield


def image(figure: Figure, format: str) -> bytes:
    content = io.BytesIO()
    with house_style():
        figure.savefig(content, format=format, metadata=_NO_DATE[format])
    return content.getvalue()


def panels(count: int, sharey: bool = False) -> tuple[Figure, list[Axes]]:
    across = 2 if count == 4 else min(count, 3)
    down = math.ceil(count / across)
    size = (6.4, 4.4) if count == 1 else (4.0 * across, 3.5 * down + 0.4)
    figure = Figure(figsize=size, layout="constrained")
    axes = list(figure.subplots(down, across, squeeze=False, sharey=sharey).flat)
    for spare in axes[count:]:
        spare.remove()
    return figure, axes[:count]


def colour(index: int) -> str:
    return (*COLOURS, *_FURTHER)[index % (len(COLOURS) + len(_FURTHER))]


def marker(index: int) -> str:
    return MARKERS[index % len(MARKERS)]


def wrapped(text: str, width: int = 44) -> str:
    return "\n".join(textwrap.wrap(text, width))


def legend_below(figure: Figure) -> None:
    """One legend for all panels, outside them so that it hides no data."""
    entries = {line.get_label(): line for axes in figure.axes for line in axes.get_legend_handles_labels()[0]}
    if entries:
        across = min(
            len(entries), max(2, int(figure.get_figwidth() / (0.55 + 0.07 * max(map(len, map(str, entries))))))
        )
        figure.legend(
            entries.values(), [str(label).strip() for label in entries], loc="outside lower center", ncols=across
        )


def log_scale(axes: Axes, which: str, low: float, high: float) -> None:
    axis = axes.xaxis if which == "x" else axes.yaxis
    (axes.set_xscale if which == "x" else axes.set_yscale)("log")
    axis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 300 * low else (1,), numticks=8))
    short = high < 1e7  # else every power of ten is written with its exponent
    axis.set_major_formatter(FuncFormatter(lambda value, _: words.number(float(value)) if short else _power(value)))
    axis.set_minor_formatter(NullFormatter())


def _power(value: float) -> str:
    digits, exponent = f"{value:.2e}".split("e")
    return f"{float(digits):g}e{int(exponent)}"


def error_axis(axes: Axes, result: ExperimentResult, errors: Iterable[float]) -> bool:
    """Labels the y axis, and makes it logarithmic if the errors explode. Returns whether it did."""
    present = [error for error in errors if words.known(error)]
    axes.set_ylabel(wrapped(words.loss_name(result), 36))
    axes.grid(axis="y", color="#e6e9ed")
    if result.experiment.procedure.loss.is_rate:
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    elif 0 < 10 * min(present) < max(present):
        log_scale(axes, "y", min(present), max(present))
        return True
    return False


def baseline(axes: Axes, error: float) -> None:
    if words.known(error):
        axes.axhline(error, color=GREY, linestyle=":", linewidth=1.2, label="baseline")
