"""The page of `nested-cv`."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from predlearn_cli.base.errors import counted, listing
from predlearn_cli.core.candidate import distinct
from predlearn_cli.core.dataset import UNSUPERVISED
from predlearn_cli.core.inference.metrics import BinaryMetrics, RegressionMetrics
from predlearn_cli.core.losses.amounts import Squared
from predlearn_cli.experiments.fit import Fitted
from predlearn_cli.experiments.nested import Assessed, Assessment, Comparison, FoldResult
from predlearn_cli.report import words
from predlearn_cli.report.document import (
    COMPARISON,
    DATA,
    EXTERNAL,
    FINAL,
    PERFORMANCE,
    Document,
    Text,
    TextTable,
    as_details,
    in_section,
)
from predlearn_cli.report.pages import fit, metrics, shared, subgroups
from predlearn_cli.report.pages.answer import Answer

MOST_FOLDS = 50
MOST_FOLDS_COMPARED = 10
MOST_FEATURES = 15
WHOLE_MODEL = "Its saved file holds it whole, with its preprocessing, and `predlearn predict` applies it to new rows."


def document(result: Assessment) -> Document:
    """The answer first. What is no detail must fit on one screen."""
    show = words.error_format(result, [each.test_error for each in result.candidates])
    return [
        *_answers(result, show),
        *in_section(COMPARISON, _comparison(result, show)),
        *in_section(PERFORMANCE, _performance(result, show)),
        *subgroups.tables(result, result.subgroups),
        *as_details(_final_model(result.final) if result.final else []),
        *as_details(_folds_and_choices(result, show)),
        *_what_was_run(result),
    ]


def _answers(result: Assessment, show: words.Formatter) -> Document:
    delivered = result.delivered
    figures = (delivered.test_error, delivered.interval, result.baseline, delivered.metrics)
    answer = shared.verdict(
        str(Answer(result, _new_rows(result), *figures, show)), _model(result), skill=delivered.skill
    )
    return [answer, _external(result.final, show)] if result.final and result.final.tested else [answer]


def _external(final: Fitted, show: words.Formatter) -> Text:
    """In short, as the answer above it has explained the terms."""
    assert final.tested is not None
    data, loss = final.tested.data, final.experiment.procedure.loss
    error = metrics.measured(final, words.estimate(final.test_error, final.test_interval, show), final.metrics)
    unnamed = "error rate " if final.loss == "zero-one" else ""
    text = f"On the {counted(len(data), 'row')} of the test file: {unnamed}{error}."
    if data.task in UNSUPERVISED:
        return Text(text, "verdict")
    baseline = loss.baseline(data.target)
    measure, figure = loss.title, show(baseline)
    if isinstance(loss, Squared):
        measure = f"RMSE in ln {final.dataset.target}" if final.dataset.target_logged else "RMSE"
        figure = words.number(baseline**0.5)
    return Text(f"{text} Without the features, the {measure} there is {figure}.", "verdict")


def _is_crowded(result: Assessment) -> bool:
    """An external result takes the lines that lesser figures would have on the screen."""
    return bool(result.final and result.final.tested)


def _new_rows(result: Assessment) -> str:
    """Those that the folds stand for."""
    dataset = result.dataset
    if dataset.ordered_by:
        return "later rows"
    if dataset.in_blocks:
        return "rows from another stretch"
    return "new rows" if dataset.grouped_by in (None, "copied rows") else f"rows of a new {dataset.grouped_by}"


def _model(result: Assessment) -> str:
    delivered, final = result.delivered, result.final
    if result.overall is None:
        return f"The model is {delivered.name}."
    if delivered.weights:
        weights = final.parameters["weights"] if final else delivered.weights
        used = shared.in_use(weights)
        subject = "The model is" if final else "Over the folds, the model is"  # a final one may use fewer
        if len(used) == 1:
            return f"{subject} a blend that rests on {used[0]}."
        return f"{subject} a blend of {listing(used, last=' and ')}."
    count = len(result.candidates)
    if final:
        return f"The model is {final.name}, picked from {count} candidates."
    picks = Counter(fold.candidate for fold in delivered.folds).most_common()
    return f"The model is picked from {count} candidates: {'most often' if picks[1:] else 'each time'} {picks[0][0]}."


def _comparison(result: Assessment, show: words.Formatter) -> Document:
    if result.comparison is None:
        return []
    compared = Text(_compared(result.comparison))
    verdicts = [Text(_blend_gain(result)), *as_details([compared])] if result.blend_gain else [compared]
    return [*_side_by_side(result, show), *verdicts, *as_details(_differences(result, show))]


def _performance(result: Assessment, show: words.Formatter) -> Document:
    delivered = result.delivered
    quoted = metrics.quoted(result, delivered.metrics, "Over the outer folds")
    blocks = _threshold(result) + [
        replace(each, is_detail=isinstance(each, TextTable) or _is_crowded(result)) for each in quoted
    ]
    if result.dataset.ordered_by:
        blocks.append(Text("The interval takes later rows to be like those tested, which drift can break.", "note"))
    return blocks + _importance(result, show)


def _final_model(final: Fitted) -> Document:
    fitted = Text(f"Fitted on all {counted(final.dataset.rows, 'row')}: {fit.named(final)}.")
    blocks = in_section(FINAL, [Text(FINAL, "heading"), fitted, *fit.model(final), Text(WHOLE_MODEL, "note")])
    if final.test_rows:
        quoted = metrics.quoted(final, final.metrics, f"The final model, on {counted(final.test_rows, 'test row')}")
        blocks += in_section(EXTERNAL, [Text(EXTERNAL, "heading"), *quoted])
    return blocks


def _folds_and_choices(result: Assessment, show: words.Formatter) -> Document:
    delivered = result.delivered
    blocks: Document = [Text("By outer fold", "heading")]
    if result.overall:
        blocks += _by_fold(result, show)
    else:
        blocks += [_folds(delivered, show), *_stability(delivered), *shared.outliers(delivered.outliers)]
    for each in result.candidates:
        blocks += _selected(each)
    return blocks


def _what_was_run(result: Assessment) -> Document:
    outer, inner = (words.splits(result, splitter) for splitter in (result.config.outer, result.config.cv))
    run = shared.what_was_run(result, f"{outer}, nested" if result.reuses_folds else f"outer {outer}, inner {inner}")
    return in_section(
        DATA,
        [Text(words.what_was_read(result.dataset), "note"), Text(f"{run}.", "note", is_detail=_is_crowded(result))],
    )


def _side_by_side(result: Assessment, show: words.Formatter) -> Document:
    overall = result.delivered
    entries = _distinct(result)
    cells = [_cells(result, each, show) for each in entries]
    header, rows = list(cells[0]), [list(row.values()) for row in cells]
    if overall.weights:
        how = f"blends the candidates inside each fold, with mean weights {shared.weights(overall.weights)}"
    else:
        picks = Counter(fold.candidate for fold in overall.folds).most_common()
        how = f"picks the best candidate inside each fold: {listing(f'{name} {count}×' for name, count in picks)}"
    delivered = {place for place, each in enumerate(entries) if each.folds is overall.folds}
    return [
        TextTable(header, rows, "l" + "r" * (len(header) - 1), delivered),
        Text(f"overall {how}.", "note", is_detail=True),
    ]


def _is_told_as_rmse(result: Assessment) -> bool:
    """Squared errors are in no unit that people know, so their roots stand for them."""
    return isinstance(result.experiment.procedure.loss, Squared)


def _cells(result: Assessment, entry: Assessed, show: words.Formatter) -> dict[str, str]:
    """By their headers."""
    found = entry.metrics
    name = f"{entry.name} ({'blend' if entry.weights else 'picked'})" if entry is result.overall else entry.name
    if isinstance(found, RegressionMetrics) and _is_told_as_rmse(result):
        root = words.error_format(result, [each.test_error**0.5 for each in result.candidates])
        return {
            "candidate": name,
            "inner RMSE": root(entry.inner_error**0.5),
            "test RMSE": root(found.rmse),
            "95% interval": words.interval(found.rmse_interval, root),
            "R²": words.fixed(found.r2),
        }
    cells = {"candidate": name, "inner error": show(entry.inner_error), "test error": show(entry.test_error)}
    cells["95% interval"] = words.interval(entry.interval, show)
    if isinstance(found, RegressionMetrics):
        cells["RMSE"] = words.number(found.rmse)
    elif isinstance(found, BinaryMetrics):
        cells["AUC"] = words.fixed(found.auc)
    return cells


def _distinct(result: Assessment) -> list[Assessed]:
    """The table's rows. Where the whole procedure always came down to one candidate, the two share a row."""
    overall = result.delivered
    same = next((each for each in result.candidates if _has_same_errors(each, overall)), None)
    if same is None:
        return result.entries
    return [
        replace(overall, name=f"{each.name} = {overall.name}") if each is same else each for each in result.candidates
    ]


def _has_same_errors(one: Assessed, other: Assessed) -> bool:
    return all(math.isclose(a.test_error, b.test_error) for a, b in zip(one.folds, other.folds, strict=True))


def _differences(result: Assessment, show: words.Formatter) -> Document:
    """Above three candidates, only the best one's."""
    assert result.differences and result.comparison
    best = result.comparison.best
    rows = [
        [f"{gap.a} − {gap.b}", show(gap.difference), words.interval(gap.interval, show), gap.better or "cannot tell"]
        for gap in result.differences
        if len(result.candidates) <= 3 or best in (gap.a, gap.b)
    ]
    return [TextTable(["paired", f"difference in {words.loss_name(result)}", "95% interval", "better"], rows, "lrrl")]


def _by_fold(result: Assessment, show: words.Formatter) -> Document:
    blocks: Document = []
    folds = result.delivered.folds
    if 1 < len(folds) <= MOST_FOLDS_COMPARED:
        rows = [
            [each.name, *(show(fold.test_error) for fold in each.folds), show(each.test_error)]
            for each in _distinct(result)
        ]
        header = ["test error", *(_fold_name(fold, folds[-1]) for fold in folds), "all"]
        blocks.append(TextTable(header, rows, "l" + "r" * (len(header) - 1)))
    for each, settings in zip(result.candidates, result.config.candidates, strict=True):
        method = words.method(settings)
        lead = method if settings.learner.name == each.name else f"{each.name} is {method}"
        blocks.append(Text(" ".join([f"{lead}.", *(note.text for note in _stability(each))]), "note"))
        blocks += shared.outliers(each.outliers)
    return blocks


def _fold_name(fold: FoldResult, last: FoldResult) -> str:
    return f"{fold.repeat}.{fold.fold}" if last.repeat > 1 else str(fold.fold)


def _folds(candidate: Assessed, show: words.Formatter) -> TextTable:
    folds = candidate.folds
    rows = [
        [
            _fold_name(each, folds[-1]),
            str(each.rows),
            words.params(each.chosen),
            show(each.inner_error),
            show(each.test_error),
        ]
        for each in (folds if len(folds) <= MOST_FOLDS else [])
    ]
    label = "mean" if rows else f"mean of {len(folds):,}"
    rows.append([label, "", "", show(candidate.inner_error), show(candidate.test_error)])
    return TextTable(["fold", "test rows", "chosen", "inner error", "test error"], rows, "rrlrr", {len(rows) - 1})


def _stability(candidate: Assessed) -> list[Text]:
    folds = candidate.folds
    (commonest, count), *others = Counter(words.params(fold.chosen) for fold in folds).most_common()
    if not commonest:
        return []
    if not others:
        return [Text(f"{'Every fold' if len(folds) > 1 else 'It'} chose {commonest}.", "note")]
    spans = []
    for key in folds[0].chosen:
        values = distinct(fold.chosen[key] for fold in folds)
        if len(values) > 1:
            ordered = all(type(value) in (int, float) for value in values)
            spans.append(f"{key} from {words.setting(min(values))} to {words.setting(max(values))}" if ordered else key)
    often = f"; {commonest} in {count} of {len(folds)} folds" if count > 1 else ""
    return [Text(f"The choice varies: {listing(spans)}{often}.", "note")]


def _selected(candidate: Assessed) -> Document:
    if candidate.selected is None:
        return []
    by_frequency: dict[float, list[str]] = {}
    for feature, frequency in candidate.selected.items():
        by_frequency.setdefault(frequency, []).append(feature)
    count = len(candidate.folds)
    rows = [
        [f"{round(frequency * count)} of {count}", str(len(features)), listing(features, MOST_FEATURES)]
        for frequency, features in by_frequency.items()
    ]
    if not rows:
        return [Text(f"{candidate.name} selected no feature in any fold.", "note")]
    return shared.shortened(TextTable(["folds", "features", f"selected by {candidate.name}"], rows, "rrw"), 10)


def _importance(result: Assessment, show: words.Formatter) -> Document:
    delivered = result.delivered
    if not delivered.importance:
        return []
    greatest = delivered.importance[0].increase
    rows = []
    for each in delivered.importance:
        bar = shared.bar(14 * each.increase / greatest) if each.increase > 0 else ""
        rows.append([each.feature, show(each.increase), words.interval(each.interval, show), bar])
    table = TextTable(["feature", "rise in error", "95% interval", ""], rows, "lrrg")
    return [
        Text(f"What matters to {delivered.name}", "heading"),
        *shared.shortened(table, MOST_FEATURES, "feature"),
        Text("Each is shuffled among held-out rows. Features that stand in for each other share the credit.", "note"),
    ]


def _threshold(result: Assessment) -> Document:
    learned = [fold.threshold for fold in result.delivered.folds if fold.threshold is not None]
    if learned:
        span = f"{words.number(min(learned), 3)} to {words.number(max(learned), 3)}"
        return [Text(f"Threshold, learned inside each fold: {span}.")]
    fixed = result.config.threshold
    return [Text(f"Threshold: {words.number(fixed)}.")] if isinstance(fixed, float) else []


def _blend_gain(result: Assessment) -> str:
    gain = result.blend_gain
    assert gain
    error = next(each.test_error for each in result.candidates if each.name == gain.a)
    ratio = result.delivered.test_error / error if error else 1
    measure, ratio = ("RMSE", ratio**0.5) if _is_told_as_rmse(result) else ("error", ratio)
    change = _against_one(ratio)
    doubt = "" if gain.better or change == "about" else ", which may be chance"
    settings = next(each for each in result.config.candidates if each.name == gain.a)
    is_plain = settings.learner == type(settings.learner)() and not settings.axes
    how = f"use `--set learner={settings.learner.name}`" if is_plain else "list it alone"
    return f"The blend's {measure} is {change} that of {gain.a}, the best simple model{doubt}. For that one, {how}."


def _against_one(ratio: float) -> str:
    if abs(1 - ratio) < 0.005:
        return "about"
    if ratio > 10:
        return "over ten times"
    return f"{words.fraction(abs(1 - ratio))} {'below' if ratio < 1 else 'above'}"


def _compared(comparison: Comparison) -> str:
    beaten = listing(comparison.better_than, last=" and ")
    level = listing(comparison.level_with, last=" or ")
    if not level:
        return f"{comparison.best} is better than {beaten}."
    if not beaten:
        return f"The data cannot tell {comparison.best}, which has the lowest test error, from {level}."
    return f"{comparison.best} is better than {beaten}, but the data cannot tell it from {level}."


def rows(result: Assessment) -> Iterator[shared.Row]:
    keys = dict.fromkeys(key for each in result.candidates for key in each.folds[0].chosen)
    for each in result.entries:
        for fold in each.folds:
            lead = {"candidate": each.name, "repeat": fold.repeat, "fold": fold.fold, **keys, **fold.chosen}
            yield lead | {"rows": fold.rows, "inner_error": fold.inner_error, "test_error": fold.test_error}
        low, high = each.interval
        errors = {"inner_error": each.inner_error, "test_error": each.test_error}
        yield {"candidate": each.name, "fold": "mean", **errors, "low": low, "high": high}
    for row in subgroups.rows(result.subgroups):
        yield {"candidate": result.delivered.name, **row}
