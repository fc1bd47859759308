"""A paragraph that states what was done, for a paper."""

from collections.abc import Iterator

from predlearn_cli.config.settings import CandidateSettings
from predlearn_cli.core.errors import counted, listing
from predlearn_cli.core.resampling.splits import Splitter
from predlearn_cli.experiments.fit import Fitted
from predlearn_cli.experiments.nested import Assessment
from predlearn_cli.experiments.results import DatasetSummary, ExperimentResult
from predlearn_cli.report import words

INTERVALS = {
    "corrected-t": "the corrected resampled t interval (Nadeau and Bengio, 2003)",
    "holdout-t": "a t interval on the held-out losses",
    "log": "its upper end taken on the log scale and multiplied by exp(8/n) for n cases",
    "score": "reshaped as a Wilson score interval",
}


def methods_paragraph(result: ExperimentResult) -> str:
    return " ".join(_sentences(result))


def _sentences(result: ExperimentResult) -> Iterator[str]:
    dataset, config, procedure = result.dataset, result.config, result.experiment.procedure
    target = f", with {dataset.target} as the target" if dataset.target else ""
    features = f"{counted(len(dataset.features), 'feature')} ({listing(dataset.features, 12)})"
    yield f"We analysed {counted(dataset.rows, 'row')} of {dataset.source} with {features}{target}."
    if dataset.logged:
        yield f"Natural logarithms were taken of {listing(dataset.logged)}."
    if config.request.drop_rows:
        yield f"The rows {listing(config.request.drop_rows)} were excluded beforehand."
    for each in config.candidates:
        yield f"We fitted {each.name} ({each.learner.described(result.experiment.study.data.task)})."
    steps = {each.name: _preprocessing(dataset, each) for each in config.candidates}
    for text in dict.fromkeys(filter(None, steps.values())):
        users = [name for name, own in steps.items() if own == text]
        yield words.sentence(text if len(users) == len(steps) else f"for {listing(users, last=' and ')}, {text}")
    if procedure.has_choices:
        yield f"Complexity was chosen by {procedure.criterion.title}, ties going to the simpler model."
    if procedure.has_choices or result.command != "fit":
        yield f"Cross-validation used {_folds(result, config.cv)}."
    yield f"We report the {words.loss_name(result)}."
    if isinstance(result, Assessment):
        outer = _folds(result, config.outer)
        yield f"Test error was estimated by repeating all of this inside each training set of an outer loop of {outer}."
        parts = result.delivered.interval_method.split("+")
        yield f"The 95% interval is {', '.join(INTERVALS[part] for part in parts)}."
    elif isinstance(result, Fitted) and result.test_rows:
        yield f"Test error was measured on {counted(result.test_rows, 'separate row')}."
    elif procedure.has_choices:
        yield "The cross-validation error of the chosen model is not an unbiased estimate of its test error."
    yield f"The analysis used predlearn {result.versions['predlearn']} with seed {procedure.seed}."


def _preprocessing(dataset: DatasetSummary, candidate: CandidateSettings) -> str:
    keys = candidate.preprocess
    encoded = not candidate.learner.raw_inputs
    fence = {"iqr": "1.5 interquartile ranges", "zscore": "3 standard deviations"}.get(keys.outliers)
    scaled = {"standard": "standardised", "minmax": "scaled to [0, 1]"}.get(keys.scale)
    scales = encoded and scaled and len(dataset.categorical) < len(dataset.features)
    steps = {
        f"rows beyond {fence} were dropped": fence,
        "missing numbers took the median and missing categories formed a level": encoded and dataset.missing_cells,
        "categories were coded as one indicator per level": encoded and dataset.categorical,
        f"numeric inputs were {scaled}": scales and keys.fit_on == "train",
    }
    taken = [step for step, applies in steps.items() if applies]
    parts = [f"{listing(taken, last=', and ')}, using each training set alone"] if taken else []
    if scales and keys.fit_on == "all":
        parts.append(f"numeric inputs were {scaled} once, on all rows, before any split")
    return "; ".join(parts)


def _folds(result: ExperimentResult, splitter: Splitter) -> str:
    text = words.folds(splitter)
    if time := result.config.request.time:
        text += f", each trained only on rows with an earlier {time}"
    elif not splitter.column and splitter.folds != "loo":
        text += " drawn at random and stratified by class" if result.dataset.classes else " drawn at random"
    return f"{text}, keeping {result.dataset.grouped_by} together" if result.dataset.grouped_by else text
