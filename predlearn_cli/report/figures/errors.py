"""Figures of errors, drawn from a result: against complexity, by outer fold, by training size, and over trials."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm, Normalize
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator, NullFormatter

from predlearn_cli.core.arrays import Floats
from predlearn_cli.experiments.cv import CandidateCurve, CrossValidation
from predlearn_cli.experiments.learning import LearningCurves
from predlearn_cli.experiments.nested import Assessment
from predlearn_cli.experiments.trials import NestedTrials
from predlearn_cli.report import words
from predlearn_cli.report.figures import style
from predlearn_cli.report.pages.trials import regrets


def _column(rows: Sequence[Any], key: str) -> Floats:
    return np.array([getattr(row, key) for row in rows], dtype=float)


def _positive(errors: Sequence[float]) -> list[float]:
    return [error for error in errors if error > 0]


def _varying(candidate: CandidateCurve) -> list[str]:
    return [key for key in candidate.chosen if any(row.params[key] != candidate.chosen[key] for row in candidate.curve)]


def curve(result: CrossValidation) -> Figure:
    candidates, clustering = result.candidates, result.winner.point.fold_score is not None
    flat = all(len(_varying(each)) < 2 for each in candidates)
    figure, panels = style.panels(len(candidates) * (1 + clustering), sharey=flat and not clustering)
    errors = [row.cv_error for each in candidates for row in each.curve]
    for position, candidate in enumerate(candidates):
        axes, keys = panels[position * (1 + clustering)], _varying(candidate)
        axes.set_title(style.wrapped(": ".join(filter(None, [candidate.name, words.params(candidate.chosen)]))))
        if len(keys) > 1:
            _heat_map(axes, result, candidate, keys)
            continue
        key = next(iter(keys or candidate.chosen), None)
        _lines(axes, result, candidate, key, errors)
        if clustering:
            goal = result.experiment.procedure.criterion.goal or 0
            strengths = panels[2 * position + 1]
            x = _positions(strengths, candidate, key)
            strengths.plot(x, _column(candidate.curve, "fold_score"), "s-", color=style.GREEN, markersize=4)
            strengths.axhline(goal, color=style.GREEN, linestyle=":", label=f"strength {goal}")
            strengths.set(ylabel="prediction strength", ylim=(0, 1.04))
            _mark_choice(strengths, candidate, x, _column(candidate.curve, "fold_score"))
    style.legend_below(figure)
    return figure


def _positions(axes: Axes, candidate: CandidateCurve, key: str | None) -> Floats:
    """Sets up the x axis: by ratio for values that are spaced so, and by rank for those that are no numbers."""
    values = [row.params.get(key or "") for row in candidate.curve]
    axes.set_xlabel(key or "")
    if len(values) == 1 or not all(type(value) in (int, float) for value in values):
        axes.set_xticks(range(len(values)), [words.setting(value) if key else "" for value in values])
        return np.arange(len(values))
    x = np.array(values, dtype=float)
    positive = x[x > 0]
    if (
        len(positive) > 1
        and positive[-1] >= 30 * positive[0]
        and (len(positive) == 2 or np.median(positive) < positive[-1] / 4)
    ):
        if x[0] == 0:  # shown one step to the left of the least positive value
            x[0] = positive[0] / max(10, positive[1] / positive[0])
        style.log_scale(axes, "x", x[0], x[-1])
        if values[0] == 0:
            ticks = [
                tick
                for tick in axes.xaxis.get_major_locator().tick_values(positive[0], x[-1])
                if positive[0] <= tick * 1.001 <= x[-1] * 1.01
            ]
            axes.set_xticks([x[0], *ticks], ["0", *(words.number(float(tick)) for tick in ticks)])
    elif isinstance(values[0], int):
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    return x


def _lines(
    axes: Axes, result: CrossValidation, candidate: CandidateCurve, key: str | None, all_errors: list[float]
) -> None:
    rows, x = candidate.curve, _positions(axes, candidate, key)
    error, spread, train = (_column(rows, name) for name in ("cv_error", "cv_se", "train_error"))
    dots: dict[str, Any] = {"marker": "o", "markersize": 3.5} if len(rows) <= 60 else {}
    axes.plot(x, train, "--", color=style.ORANGE, label="training error", **dots)
    axes.plot(x, error, color=style.BLUE, label="CV error ± SE" if np.isfinite(spread).any() else "CV error", **dots)
    if len(rows) > 1:
        axes.fill_between(x, error - spread, error + spread, color=style.BLUE, alpha=0.15, linewidth=0)
    else:
        axes.errorbar(x, error, spread, color=style.BLUE, capsize=4)
    style.baseline(axes, result.baseline)
    _mark_choice(axes, candidate, x, error)
    if style.error_axis(axes, result, all_errors):  # neither the band nor a training error of 0 may stretch the axis
        least, trained = (
            min(_positive(all_errors)),
            [row.train_error for each in result.candidates for row in each.curve],
        )
        axes.set_ylim(max(min(_positive(trained), default=least), least / 30) / 1.5, 2.5 * max(_positive(all_errors)))


def _mark_choice(axes: Axes, candidate: CandidateCurve, x: Floats, y: Floats) -> None:
    index = [row is candidate.point for row in candidate.curve].index(True)
    _ring(axes, x[index], y[index])


def _ring(axes: Axes, x: float, y: float) -> None:
    axes.plot(x, y, "o", markersize=10, markerfacecolor="none", markeredgewidth=2, color=style.RED, label="chosen")


def _heat_map(axes: Axes, result: CrossValidation, candidate: CandidateCurve, keys: list[str]) -> None:
    """Further keys are held at their chosen values."""
    chosen = candidate.chosen
    rows = [row for row in candidate.curve if all(row.params[key] == chosen[key] for key in keys[2:])]
    down, across = (list(dict.fromkeys(row.params[key] for row in rows)) for key in keys[:2])
    errors = _column(rows, "cv_error").reshape(len(down), len(across))
    low, high = np.nanmin(errors), np.nanmax(errors)
    norm = LogNorm(low, high) if 0 < 10 * low < high else Normalize(low, high)
    picture = axes.imshow(errors, origin="lower", aspect="auto", cmap="cividis", norm=norm)
    show = words.percent if result.experiment.procedure.loss.is_rate else words.number
    bar = axes.figure.colorbar(picture, ax=axes, label=style.wrapped(f"CV {words.loss_name(result)}", 36))
    bar.ax.yaxis.set_major_formatter(FuncFormatter(lambda value, _: show(float(value))))
    bar.ax.yaxis.set_minor_formatter(NullFormatter())
    for set_ticks, values in ((axes.set_xticks, across), (axes.set_yticks, down)):
        ticks = range(0, len(values), -(-len(values) // 8))
        set_ticks(
            ticks, [words.setting(float(f"{values[i]:.2g}") if type(values[i]) is float else values[i]) for i in ticks]
        )
    axes.set(xlabel=keys[1], ylabel=keys[0])
    if sum(len(label.get_text()) for label in axes.get_xticklabels()) > 20:
        axes.tick_params(axis="x", labelrotation=45)
    _ring(axes, across.index(chosen[keys[1]]), down.index(chosen[keys[0]]))


def nested(result: Assessment) -> Figure:
    figure, panels = style.panels(len(result.candidates), sharey=True)
    errors = [
        getattr(fold, key) for each in result.candidates for fold in each.folds for key in ("inner_error", "test_error")
    ]
    for axes, candidate in zip(panels, result.candidates, strict=True):
        folds = candidate.folds
        x, inner, test = np.arange(len(folds)) + 1, _column(folds, "inner_error"), _column(folds, "test_error")
        if np.isfinite(candidate.interval).all():
            axes.axhspan(*candidate.interval, color=style.BLUE, alpha=0.1, linewidth=0, label="95% interval")
        axes.axhline(candidate.test_error, color=style.BLUE, linewidth=1.2, label="mean test error")
        axes.vlines(x, inner, test, color=style.GREY, linewidth=0.8)
        axes.plot(x, inner, "s", color=style.ORANGE, label="inner error")
        axes.plot(x, test, "o", color=style.BLUE, label="test error")
        style.baseline(axes, result.baseline)
        style.error_axis(axes, result, errors)
        axes.set(title=style.wrapped(candidate.name), xlabel="outer fold", xlim=(0.5, len(folds) + 0.5))
        if len(folds) <= 10 and folds[0].chosen:
            choices = ["\n".join(map(words.setting, fold.chosen.values())) for fold in folds]
            axes.set_xticks(x, [f"{number}\n{choice}" for number, choice in zip(x, choices, strict=True)])
            axes.set_xlabel(f"outer fold, and its chosen {', '.join(folds[0].chosen)}")
        else:
            axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    style.legend_below(figure)
    return figure


def learning(result: LearningCurves) -> Figure:
    figure, panels = style.panels(len(result.candidates), sharey=True)
    errors = [size.test_error for each in result.candidates for size in each.sizes]
    for axes, candidate in zip(panels, result.candidates, strict=True):
        rows, train, test, spread = (
            _column(candidate.sizes, key) for key in ("rows", "train_error", "test_error", "test_se")
        )
        axes.plot(rows, train, "o--", color=style.ORANGE, markersize=3.5, label="training error")
        axes.plot(rows, test, "o-", color=style.BLUE, markersize=3.5, label="test error ± SE")
        axes.fill_between(rows, test - spread, test + spread, color=style.BLUE, alpha=0.15, linewidth=0)
        style.baseline(axes, result.baseline)
        if style.error_axis(axes, result, errors):
            axes.set_ylim(min(errors) / 10, 3 * max(errors))
        if rows[-1] > 8 * rows[0]:
            style.log_scale(axes, "x", rows[0], rows[-1])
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
    for axes, (title, label, spreads) in zip(panels, plots, strict=True):
        boxes = [
            {"label": name, "whislo": s.p5, "q1": s.q1, "med": s.median, "q3": s.q3, "whishi": s.p95}
            for name, s in spreads.items()
        ]
        axes.bxp(
            boxes,
            showfliers=False,
            patch_artist=True,
            boxprops={"facecolor": "#cfe3f1", "edgecolor": style.BLUE},
            medianprops={"color": style.RED, "linewidth": 2},
        )
        low, high = min(each.p5 for each in spreads.values()), max(each.p95 for each in spreads.values())
        if 0 < 15 * low < high:
            style.log_scale(axes, "y", low, high)
        axes.grid(axis="y", color="#e6e9ed")
        axes.set(title=style.wrapped(title), ylabel=label)
    figure.supxlabel(f"{result.trials.count:,} samples; boxes hold the middle half, whiskers 5% to 95%", fontsize=8.5)
    return figure
