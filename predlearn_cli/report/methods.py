"""What was done, in prose that can go into a paper."""

from collections.abc import Iterable, Iterator
from typing import Any

from predlearn_cli.base.errors import counted, listing
from predlearn_cli.config.settings import CandidateSettings
from predlearn_cli.core.dataset import UNSUPERVISED
from predlearn_cli.core.decision import ThresholdGoal
from predlearn_cli.core.features.text import FOLDS
from predlearn_cli.core.inference.metrics import (
    BinaryMetrics,
    ClassMetrics,
    Metrics,
    RegressionMetrics,
    SurvivalMetrics,
)
from predlearn_cli.core.inference.uncertainty import describe_method
from predlearn_cli.core.resampling.splits import Splitter
from predlearn_cli.experiments.cv import CrossValidation
from predlearn_cli.experiments.fit import Fitted
from predlearn_cli.experiments.follow_up import FollowUpSummary
from predlearn_cli.experiments.learning import LearningCurves
from predlearn_cli.experiments.nested import Assessment
from predlearn_cli.experiments.results import DatasetSummary, ExperimentResult
from predlearn_cli.experiments.scoring import Scored
from predlearn_cli.report import words

MOST_NAMES = 12
MOST_VALUES = 6  # a longer grid is given by its ends
_ORDINALS = ("first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth")
_FENCES = {"iqr": "1.5 interquartile ranges from the quartiles", "zscore": "3 standard deviations from the mean"}
_SCALINGS = {"standard": "standardised", "minmax": "scaled to [0, 1]"}
Sentences = Iterator[str]


def methods(result: ExperimentResult) -> dict[str, str]:
    """Paragraphs, by their subjects."""
    subjects = {"Data": _data, "Models": _models, "Selection": _selection, "Evaluation": _evaluation}
    if isinstance(result, Scored):  # nothing was fitted or chosen
        del subjects["Models"], subjects["Selection"]
    paragraphs = {subject: " ".join(sentences(result)) for subject, sentences in subjects.items()}
    return {subject: text for subject, text in paragraphs.items() if text}


def _all_of(items: Iterable[object]) -> str:
    return listing(items, MOST_NAMES, " and ")


def _data(result: ExperimentResult) -> Sentences:
    dataset, data = result.dataset, result.experiment.study.data
    features = f"{counted(len(dataset.features), 'feature')} ({_all_of(dataset.features)})"
    target = f", with {dataset.target} as the target" if dataset.target else ""
    source = dataset.source if result.config.request.frame is None else "a table"
    yield f"We analysed {counted(dataset.rows, 'row')} of {source}, using {features}{target}."
    if follow_up := dataset.follow_up:
        yield from _follow_up(follow_up)
    if dataset.class_counts:
        counts = (f"{name} in {counted(n, 'row')} ({n / dataset.rows:.1%})" for name, n in dataset.class_counts.items())
        positive = f"; {data.classes[data.positive]} is the positive class" if len(data.classes) == 2 else ""
        yield f"The target was {_all_of(counts)}{positive}."
    if data.group is not None:
        yield f"The rows fell into {data.unit_count:,} groups, by {dataset.grouped_by}."
    if dataset.effective_rows:
        yield (
            f"The rows were weighted by {dataset.weighted_by} in fitting, in standardising and in every measure of "
            "performance, with the weights scaled to a mean of 1. Kish's effective sample size was "
            f"{dataset.effective_rows:,.0f}. Intervals allow for the unequal weights, but not for any strata."
        )
    yield _exclusions(result)
    if dataset.left_out:
        yield f"We did not use {_all_of(f'{name} ({reason})' for name, reason in dataset.left_out.items())}."
    if ignored := result.config.request.ignore:
        yield f"We set aside {_all_of(ignored)} beforehand."
    if dataset.missing_cells:
        cells = dataset.rows * len(dataset.features)
        percentage = words.number(100 * dataset.missing_cells / cells, 2)
        yield f"The features lacked {dataset.missing_cells:,} of their {cells:,} values ({percentage}%)."
    else:
        yield "No feature had a missing value."
    if dataset.logged:
        yield f"Natural logarithms were taken of {_all_of(dataset.logged)}."
    schema = result.experiment.study.schema
    if dated := [name for name in schema.dated if name not in schema.calendar]:
        yield f"The dates in {_all_of(dated)} were taken as numbers of days."


def _follow_up(follow_up: FollowUpSummary) -> Sentences:
    yield (
        f"It is the time to an event ({follow_up.event} = {follow_up.event_label}), which was seen in "
        f"{counted(follow_up.events, 'row')}; the others were censored. We predicted the risk of the event by a "
        f"horizon of {follow_up.horizon:g}, when there had been {counted(follow_up.events_by_horizon, 'event')} and "
        f"{counted(follow_up.censored_before_horizon, 'censored row')} (Kaplan–Meier risk {follow_up.risk:.1%})."
    )
    yield (
        "Errors and metrics at the horizon, and the fit of any classifier, weighted each row whose outcome was then "
        "known by the inverse probability of being uncensored, from the Kaplan–Meier estimate. This assumes that "
        "censoring was independent of the features and the outcome. The weights for a fit or a choice were estimated "
        "from its own training rows."
    )


def _exclusions(result: ExperimentResult) -> str:
    named, count = result.config.request.drop_rows, result.dataset.dropped_rows or 0
    if not count:
        return "No row was excluded."
    lead = f"Beforehand we excluded {counted(count, 'row')} of {count + result.dataset.rows:,}"
    causes = {
        "no target": True,
        "a weight of 0": result.dataset.weighted_by,
        "an exposure of 0": result.dataset.exposure,
    }
    cause = listing((each for each, applies in causes.items() if applies), last=" or ")
    if not named:
        return f"{lead}, for having {cause}."
    return f"{lead}: {_all_of(named)}{f', and any with {cause}' if count > len(named) else ''}."


def _models(result: ExperimentResult) -> Sentences:
    candidates = result.config.candidates
    if len(candidates) == 1:
        yield f"We fitted {_candidate(result, candidates[0])}."
    else:
        yield f"We compared {len(candidates)} methods."
        for place, each in enumerate(candidates):
            yield f"The {_ORDINALS[place] if place < len(_ORDINALS) else 'next'} was {_candidate(result, each)}."
    yield from _likelihood(result)
    if not all(each.is_complete for each in result.experiment.procedure.candidates):
        rows = "each outer training set" if isinstance(result, Assessment | LearningCurves) else "the rows analysed"
        yield f"Default grids were worked out from {rows}."
    users: dict[str, list[str]] = {}
    for each in candidates:
        for step in _preprocessing(result.dataset, each):
            users.setdefault(step, []).append(each.name)
    steps_by_users: dict[tuple[str, ...], list[str]] = {}
    for step, names in users.items():
        steps_by_users.setdefault(tuple(names), []).append(step)
    for group, steps in steps_by_users.items():
        text = listing(steps, last=", and ")
        yield words.sentence(text if len(group) == len(candidates) else f"for {_all_of(group)}, {text}")
    if any(each.preprocess.fit_on == "all" and each.preprocess.scale != "none" for each in candidates):
        yield "Any other preprocessing was learned from each training set alone."
    elif users:
        yield "All preprocessing was learned from each training set alone."
    if result.dataset.classes and not any(each.learner.any_grid_key for each in candidates):  # another's estimator may
        yield "The classes were not resampled to balance them, and the probabilities were not recalibrated."


def _likelihood(result: ExperimentResult) -> Sentences:
    power, exposure = result.experiment.study.data.power, result.dataset.exposure
    if power:
        name = {1.0: "Poisson likelihood", 2.0: "gamma likelihood"}.get(power, f"Tweedie likelihood of power {power:g}")
        offset = f", and the logarithm of {exposure} as an offset" if exposure else ""
        yield f"Every fit used the {name} with a log link{offset}."


def _candidate(result: ExperimentResult, candidate: CandidateSettings) -> str:
    """Its name and method, what was fixed, and what was tried."""
    learner = candidate.learner
    fixed = words.changed_settings(candidate)
    fixed |= {key: values[0] for key, values in candidate.axes.items() if len(values) == 1}
    tried = [_values(key, values) for key, values in candidate.axes.items() if len(values) > 1]
    if learner.axis and learner.axis.name not in candidate.axes:
        tried.append(_default_grid(result, candidate))
    data = result.experiment.study.data
    method = learner.described(data.task)
    if data.power:
        method = method.replace("least squares", "a generalised linear model").replace(
            "linear regression", "a generalised linear model"
        )
    clauses = [f"{candidate.name} ({method})"]
    if fixed:
        clauses.append(f"with {_all_of(f'{key} set to {words.setting(value)}' for key, value in fixed.items())}")
    if tried:
        clauses.append(f"tuned over {' by '.join(tried)}")
    return ", ".join(clauses)


def _values(key: str, values: list[Any]) -> str:
    if len(values) <= MOST_VALUES or not all(type(value) in (int, float) for value in values):
        return f"the values {_all_of(map(words.setting, values))} of {key}"
    return f"{len(values):,} values of {key} from {words.setting(values[0])} to {words.setting(values[-1])}"


def _default_grid(result: ExperimentResult, candidate: CandidateSettings) -> str:
    """Its keys are known from what was chosen, as a learner may propose more than its axis."""
    assert candidate.learner.axis
    chosen = {candidate.learner.axis.name: None}
    if isinstance(result, CrossValidation):
        curve = next(each.curve for each in result.candidates if each.name == candidate.name)
        keys = [key for key in curve[0].params if key not in candidate.axes]
        spans = [_values(key, list(dict.fromkeys(point.params[key] for point in curve))) for key in keys]
        return f"its default grid, {' by '.join(spans)}"
    if isinstance(result, Assessment):
        chosen |= next(each.folds[0].chosen for each in result.candidates if each.name == candidate.name)
    elif isinstance(result, Fitted):
        chosen |= next(each.grid[0] for each in result.chosen if each.name == candidate.name)
    return f"its default grid of {_all_of(key for key in chosen if key not in candidate.axes)}"


def _preprocessing(dataset: DatasetSummary, candidate: CandidateSettings) -> Sentences:
    keys = candidate.preprocess
    if keys.outliers in _FENCES:
        yield f"training rows with a number beyond {_FENCES[keys.outliers]} were dropped"
    if dataset.calendar and not candidate.learner.takes_frame:
        yield (
            f"each date ({_all_of(dataset.calendar)}) gave the time elapsed and, where the training rows covered "
            "their cycles, the hour, the weekday, the day of the month and the time of year"
        )
    if dataset.text and not candidate.learner.takes_frame:
        reduction = (
            "its leading singular vectors"
            if dataset.task in UNSUPERVISED
            else f"scores by ridge regression beside the other features (cross-fitted in {FOLDS} folds)"
        )
        yield f"text ({_all_of(dataset.text)}) was coded as the TF-IDF of recurring words and reduced to {reduction}"
    if keys.screen:
        yield f"features were screened to the {keys.screen:,} most associated with the target, each taken alone"
    if candidate.learner.raw_inputs:
        if dataset.missing_cells:
            yield "missing values were passed to the learner as they were"
        return
    has_numbers = len(dataset.categorical) < len(dataset.features)
    if dataset.missing_cells and has_numbers:
        yield "missing numbers took the median"
    if dataset.categorical:
        missing = " (a missing one forming a level)" if dataset.missing_cells else ""
        yield f"categories were coded as one indicator per level{missing}"
    if has_numbers and keys.scale in _SCALINGS:
        once = " once, on all rows, before any split" if keys.fit_on == "all" else ""
        yield f"numeric inputs were {_SCALINGS[keys.scale]}{once}"


def _selection(result: ExperimentResult) -> Sentences:
    procedure = result.experiment.procedure
    several = len(procedure.candidates) > 1
    if any(len(each.grid) > 1 or not each.is_complete for each in procedure.candidates):
        yield f"Complexity was chosen by {procedure.criterion.title}, ties going to the simpler model."
    if procedure.blends:
        criterion = "deviance" if result.experiment.study.data.power else "squared error"
        yield (
            "The methods, each at its chosen complexity, were then blended, by the non-negative weights that sum to 1 "
            f"and give their held-out predictions the least {criterion}."
        )
    elif several:
        yield "The methods were ranked by the same cross-validation, each at its chosen complexity, and the best taken."
    if not isinstance(result, Fitted) or words.known(result.cv_error):
        same = " The folds were the same for all methods." if several else ""
        is_reused = isinstance(result, Assessment) and result.reuses_folds
        folds = "the other outer folds" if is_reused else _folds(result, result.config.cv)
        yield f"Cross-validation used {folds}.{same}"
    if result.dataset.classes:
        yield _decision_rule(result)


def _folds(result: ExperimentResult, splitter: Splitter) -> str:
    if splitter.column:
        text = f"the folds given by {splitter.column}"
    elif splitter.holdout:
        text = f"a holdout of {100 * splitter.holdout:g}% of the rows"
    else:
        text = "leave-one-out folds" if splitter.folds == "loo" else f"{splitter.folds} folds"
    if time := result.dataset.ordered_by:
        text += f", training only on rows with an earlier {time}"
    elif result.dataset.in_blocks:
        text += " of consecutive rows"
    elif not splitter.column and (splitter.holdout or splitter.folds != "loo"):
        text += " drawn at random and stratified by class" if result.dataset.classes else " drawn at random"
    if splitter.repeats > 1:
        text += f", repeated {splitter.repeats} times"
    if splitter.start:
        text += f", at first on the earliest {100 * splitter.start:g}% of them"
    if splitter.gap:
        text += f", and leaving out {counted(splitter.gap, 'timestamp')} before each held-out block"
    if grouped_by := result.dataset.grouped_by:
        together = "copies of a row" if grouped_by == "copied rows" else f"rows of one {grouped_by}"
        text += f", never separating {together}"
    return text


def _decision_rule(result: ExperimentResult) -> str:
    data, threshold = result.experiment.study.data, result.config.threshold
    if threshold is not None:
        lead = f"A row was classed as {data.classes[data.positive]} when its predicted probability reached"
        if not isinstance(threshold, ThresholdGoal):
            return f"{lead} {words.number(threshold)}, a threshold that was fixed beforehand."
        goal = f"a {threshold.measure} of {100 * threshold.least:g}%"
        return f"{lead} a threshold, set to give {goal} on the cross-validation's held-out predictions."
    if result.experiment.without_probabilities:
        return "Each row was given the class that the model answered."
    if isinstance(result.config.loss, dict):
        return "Each row was given the class of least expected cost, under the costs in the config."
    if result.loss == "balanced":
        return "Each row was given the class with the greatest probability relative to its share of the training rows."
    if data.task == "ordinal":
        return "Each row was given the level of least expected error under its predicted probabilities."
    return f"Each row was given its likeliest class{', which is a threshold of 0.5' if len(data.classes) == 2 else ''}."


def _evaluation(result: ExperimentResult) -> Sentences:
    procedure = result.experiment.procedure
    article = "" if result.loss == "auc" else "the "
    yield f"Error was measured as {article}{words.loss_name(result)}."
    if isinstance(result, Assessment | LearningCurves):
        outer = _folds(result, result.config.outer)
        yield (
            "Test error was estimated by nested cross-validation: all of the above was repeated inside each outer "
            f"training set, and scored on rows that took no part in it. The outer loop used {outer}."
        )
    if isinstance(result, Assessment):
        yield from _of_assessment(result)
        if result.final:
            yield from _of_final_model(result.final)
    elif isinstance(result, Fitted):
        yield from _of_fit(result)
    elif isinstance(result, Scored):
        yield from _of_scoring(result)
    elif isinstance(result, CrossValidation):
        yield from _metrics(result.winner.metrics, "the folds")
        if procedure.has_choices:
            yield "The cross-validation error of the chosen model is not an unbiased estimate of its test error."
    if isinstance(result, Assessment | Scored) and result.subgroups:
        yield (
            f"The same predictions were scored within the subgroups of {_all_of(result.subgroups)}, by the same "
            "methods. Their intervals were not adjusted for multiple comparisons."
        )
    if isinstance(result, Assessment | CrossValidation) and result.trials:
        yield f"The analysis was repeated on {counted(result.trials.count, 'fresh sample')}, against the true risk."
    libraries = [f"{name} {version}" for name, version in result.experiment.library_versions.items()]
    software = _all_of([f"predlearn {result.versions['predlearn']}", *libraries])
    yield f"The analysis used {software}, with seed {procedure.seed}."


def _of_assessment(result: Assessment) -> Sentences:
    delivered = result.delivered
    if result.overall:
        step = "the blend" if delivered.weights else "the choice among the methods"
        yield f"The results named {delivered.name} are for the whole procedure, including {step}."
    yield describe_method(delivered.interval_method, len(delivered.folds))
    if result.differences:
        yield "Differences have paired t intervals on the same folds, not adjusted for multiple comparisons."
    yield from _metrics(delivered.metrics, "the outer folds" if len(delivered.folds) > 1 else None)
    if delivered.importance:
        yield (
            "A feature's importance is the rise in test error when its values are shuffled among an outer fold's test "
            "rows, without refitting, averaged over the folds; its interval is a corrected t interval over them."
        )


def _of_final_model(result: Fitted) -> Sentences:
    yield "The final model was made by the same procedure, on all the rows analysed."
    yield from _standard_errors(result)
    if result.dataset.classes and result.name not in result.experiment.without_probabilities:
        output = "the risk by the horizon" if result.dataset.follow_up else "a probability for each class"
        yield f"The model gives {output}."
    if result.test_rows:
        yield f"It was applied, with no refitting or recalibration, to {counted(result.test_rows, 'separate row')}."


def _of_fit(result: Fitted) -> Sentences:
    yield "The final model was fitted on all the rows analysed."
    yield from _standard_errors(result)
    if result.test_rows:
        yield f"Test error was measured on {counted(result.test_rows, 'separate row')}."
        yield from _metrics(result.metrics, None)
    elif result.experiment.procedure.has_choices:
        yield "The cross-validation error of the chosen model is not an unbiased estimate of its test error."


def _of_scoring(result: Scored) -> Sentences:
    yield f"A model that had been fitted before ({result.name}) was applied, with no refitting or recalibration."
    yield describe_method(result.interval_method, folds=1)
    yield from _metrics(result.metrics, None)
    if result.dataset.task == "regression":
        yield "The calibration slope is that of a least-squares regression of the target on its prediction."


def _standard_errors(result: Fitted) -> Sentences:
    if result.coefficients and result.coefficients.rows:
        kind = "sandwich estimates" if result.dataset.weighted_by else "the usual model-based ones"
        is_dispersed = result.coefficients.dispersion not in (None, 1)
        intervals = "use Student's t" if is_dispersed or result.coefficients.ratio is None else "are Wald intervals"
        yield f"The coefficients' standard errors are {kind}, for independent rows."
        yield f"Their 95% intervals {intervals}."
        if is_dispersed:
            dispersion = words.number(result.coefficients.dispersion, 3)
            yield f"Both allow for a dispersion of {dispersion}, from Pearson's χ²."


def _metrics(metrics: Metrics | None, folds: str | None) -> Sentences:
    """`folds` is None for a test file or a single holdout."""
    if folds and isinstance(metrics, RegressionMetrics) and metrics.deviance_explained is not None:
        yield f"The deviance explained, against one rate for all rows, pools the held-out rows of {folds}."
    elif folds and isinstance(metrics, RegressionMetrics):
        yield f"RMSE, MAE and R² pool the held-out rows of {folds}."
    elif folds and isinstance(metrics, BinaryMetrics):
        if words.known(metrics.auc):
            yield f"AUC is the mean over {folds}, since each fold's model has its own scale of probabilities."
        yield "Sensitivity, specificity, predictive values and the confusion table pool the held-out rows."
    elif folds and isinstance(metrics, ClassMetrics):
        yield f"The error rates and the confusion table pool the held-out rows of {folds}."
    if isinstance(metrics, RegressionMetrics) and metrics.unlogged:
        yield (
            "Errors in the target's original units are those of the exponentiated predictions, multiplied by the "
            "factor that made cross-validated predictions of the training rows add up to their true total."
        )
    if isinstance(metrics, SurvivalMetrics):
        averaged = f", averaged over {folds}" if folds else ""
        yield f"Concordance is Harrell's, of the predicted risks over all the follow-up{averaged}."
        if metrics.c_index_interval:
            yield "It has a score interval, from each row's influence on it."
    if isinstance(metrics, BinaryMetrics) and metrics.auc_interval:
        yield "AUC, sensitivity, specificity and predictive values have score intervals, on the rows that each counts."
    if isinstance(metrics, BinaryMetrics) and metrics.calibration:
        yield (
            "The calibration slope is that of a logistic regression of the outcome on the predicted log-odds, and the "
            "calibration intercept that of the same regression with the slope held at 1; their intervals use sandwich "
            "standard errors. The Brier score is the mean squared error of the predicted probability."
        )
