"""Figures of test errors: by outer fold, by shuffled feature, by training size, and over trials."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from predlearn_cli.experiments.cv import CrossValidation
from predlearn_cli.experiments.learning import LearningCurves
from predlearn_cli.experiments.nested import Assessed, Assessment, FoldResult
from predlearn_cli.experiments.trials import NestedTrials, Spread
from predlearn_cli.report import words
from predlearn_cli.report.figures import scales, style
from predlearn_cli.report.figures.curves import baseline
from predlearn_cli.report.pages.trials import regrets

MOST_FEATURES = 15
MOST_CHOICES = 10  # folds whose choices are written beneath them


def nested(result: Assessment, entries: Sequence[Assessed], size: style.Size | None = None) -> Figure:
    figure, panels = style.panels(len(entries), sharey=True, size=size)
    errors = [error for each in entries for fold in each.folds for error in (fold.inner_error, fold.test_error)]
    show = words.error_format(result, [each.test_error for each in entries])
    for axes, entry in zip(panels, entries, strict=True):
        x = np.arange(len(entry.folds)) + 1
        inner, test = np.array([(fold.inner_error, fold.test_error) for fold in entry.folds]).T
        dot = 6 if len(x) <= 30 else 2.5
        if np.isfinite(entry.interval).all():
            axes.axhspan(*entry.interval, color=style.BLUE, alpha=0.1, linewidth=0, label="95% interval")
        axes.axhline(entry.test_error, color=style.BLUE, linewidth=1.2, label="mean test error")
        axes.vlines(x, inner, test, color=style.GREY, linewidth=0.8)
        axes.plot(x, inner, "s", color=style.ORANGE, markersize=dot, label="inner error")
        axes.plot(x, test, "o", color=style.BLUE, markersize=dot, label="test error")
        baseline(axes, result.baseline)
        scales.errors(axes, result, errors)
        axes.set(title=style.wrapped(entry.name), xlim=(0.5, len(x) + 0.5))
        axes.set_title(show(entry.test_error), loc="right", color=style.BLUE)
        _name_folds(axes, entry.folds)
        if not axes.get_subplotspec().is_first_col():  # type: ignore[union-attr]
            axes.set_ylabel("")
    style.legend_below(figure)
    return figure


def _name_folds(axes: Axes, folds: Sequence[FoldResult]) -> None:
    """With what each chose, where there is room."""
    picks = [fold.candidate for fold in folds if fold.candidate and not fold.weights]
    choices = [[name] for name in picks] or [list(map(scales.rounded, fold.chosen.values())) for fold in folds]
    if len(folds) > MOST_CHOICES or not choices[0]:
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        axes.set_xlabel("outer fold")
        return
    places = range(1, len(folds) + 1)
    if len(folds) * max(style.columns_of(word) for choice in choices for word in choice) <= 42:
        axes.set_xticks(places, ["\n".join([str(x), *choices[x - 1]]) for x in places], fontsize=8.5)
    else:
        scales.names(axes, [f"{x}: {', '.join(choices[x - 1])}" for x in places], places)
    axes.set_xlabel(style.wrapped(f"outer fold, and its chosen {'candidate' if picks else ', '.join(folds[0].chosen)}"))


def importance(result: Assessment, entries: Sequence[Assessed], width: float = 6.4) -> Figure:
    """The features that lead for the last entry, in its order."""
    ranked = [each.feature for each in entries[-1].importance or ()]
    features = ranked[:MOST_FEATURES]
    height = 1.0 + 0.27 * max(len(features), 4)
    figure, panels = style.panels(len(entries), sharey=True, size=(width if len(entries) == 1 else 3.9, height))
    for axes, entry in zip(panels, entries, strict=True):
        by_feature = {each.feature: each for each in entry.importance or ()}
        shown = [by_feature[name] for name in features]
        y = np.arange(len(shown))
        lows, highs = np.array([each.interval for each in shown]).T
        axes.barh(y, [each.increase for each in shown], height=0.62, color=style.SKY, label="when it is shuffled")
        axes.hlines(y, lows, highs, color=style.BLACK, linewidth=1.2, label="95% interval")
        axes.axvline(0, color=style.GREY, linewidth=0.8)
        axes.set_yticks(y, [style.wrapped(name, 30, lines=1) for name in features])
        axes.grid(axis="x")
        axes.use_sticky_edges = False
        axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
        if result.experiment.procedure.loss.is_rate:
            axes.xaxis.set_major_formatter(PercentFormatter(1))
        leading = f", the leading {len(features)} of {len(ranked):,} features" if len(features) < len(ranked) else ""
        axes.set_title(style.wrapped(entry.name + leading))
        axes.set(xlabel=style.wrapped(f"rise in {words.loss_name(result)}", 34), ylim=(len(shown) - 0.4, -0.6))
    limits = [limit for axes in panels for limit in axes.get_xlim()]
    for axes in panels:
        axes.set_xlim(min(limits), max(limits))
    style.legend_below(figure)
    return figure


def learning(result: LearningCurves) -> Figure:
    figure, panels = style.panels(len(result.candidates), sharey=True)
    errors = [size.test_error for each in result.candidates for size in each.sizes]
    for axes, candidate in zip(panels, result.candidates, strict=True):
        points = [(each.rows, each.train_error, each.test_error, each.test_se) for each in candidate.sizes]
        rows, train, test, spread = np.array(points).T
        axes.plot(rows, train, "o--", color=style.ORANGE, markersize=3.5, label="training error")
        axes.plot(rows, test, "o-", color=style.BLUE, markersize=3.5, label="test error ± SE")
        axes.fill_between(rows, test - spread, test + spread, color=style.BLUE, alpha=0.15, linewidth=0)
        baseline(axes, result.baseline)
        if scales.errors(axes, result, errors):
            axes.set_ylim(min(errors) / 10, 3 * max(errors))
        if rows[-1] > 8 * rows[0]:
            scales.logarithmic(axes, "x", rows[0], rows[-1])
        axes.set(title=style.wrapped(candidate.name), xlabel="training rows")
    style.legend_below(figure)
    return figure


def trials(result: CrossValidation | Assessment) -> Figure:
    assert result.trials
    plots = []
    for candidate in result.trials.candidates:
        if isinstance(candidate, NestedTrials):
            biases = {"inner error": candidate.inner_bias, "test error": candidate.test_bias}
            plots.append((candidate.name, "estimate − true risk", biases))
            continue
        plots.append((candidate.name, *regrets(candidate)))
        for key in next(iter(candidate.criteria.values())).chosen:
            chosen = {name: each.chosen[key] for name, each in candidate.criteria.items()}
            plots.append((candidate.name, f"chosen {key}", chosen))
    figure, panels = style.panels(len(plots))
    for axes, (name, label, spreads) in zip(panels, plots, strict=True):
        _boxes(axes, spreads)
        axes.set(title=style.wrapped(name), ylabel=label)
    figure.supxlabel(f"{result.trials.count:,} samples; boxes hold the middle half, whiskers 5% to 95%", fontsize=8.5)
    return figure


def _boxes(axes: Axes, spreads: dict[str, Spread]) -> None:
    boxes = [
        {"label": name, "whislo": each.p5, "q1": each.q1, "med": each.median, "q3": each.q3, "whishi": each.p95}
        for name, each in spreads.items()
    ]
    axes.bxp(
        boxes,
        showfliers=False,
        patch_artist=True,
        boxprops={"facecolor": style.PALE_BLUE, "edgecolor": style.BLUE},
        medianprops={"color": style.RED, "linewidth": 2},
    )
    low = min(each.p5 for each in spreads.values())
    high = max(each.p95 for each in spreads.values())
    if 0 < 15 * low < high:
        scales.logarithmic(axes, "y", low, high)
    axes.grid(axis="y")
