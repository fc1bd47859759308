"""`nested-cv`: the error that new data will see, and whether candidates differ."""

import hashlib
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import combinations

import numpy as np

from predlearn_cli.core.candidate import Params
from predlearn_cli.core.inference.importance import Importance, pooled_importance
from predlearn_cli.core.inference.intervals import Interval
from predlearn_cli.core.inference.metrics import Metrics, RegressionMetrics
from predlearn_cli.core.inference.uncertainty import Tested
from predlearn_cli.core.notices import Notice
from predlearn_cli.core.record_fields import hidden
from predlearn_cli.core.resampling.criteria import GRID_EDGE
from predlearn_cli.core.resampling.nested import OVERALL, Nesting, OuterFold
from predlearn_cli.core.workload import Fitting
from predlearn_cli.diagnostics import cautions
from predlearn_cli.diagnostics.cautions import Skill
from predlearn_cli.diagnostics.leaks import leaks, too_good
from predlearn_cli.experiments.evaluation import Evaluation, evaluate
from predlearn_cli.experiments.fit import Fitted, fit
from predlearn_cli.experiments.held_out_rows import HeldOutRows
from predlearn_cli.experiments.results import ExperimentResult, Outliers, shared_fields
from predlearn_cli.experiments.setup import Experiment
from predlearn_cli.experiments.subgroups import Subgroups, subgroups_of
from predlearn_cli.experiments.trials import NestedTrials, Trials, nested_trials
from predlearn_cli.runtime.runner import Runner

SIMPLE_LEARNERS = frozenset(
    {"linear", "ridge", "lasso", "subset", "logistic", "logistic-gd", "cox", "additive", "tree"}
    | {"naive-bayes", "gaussian-bayes"}
)
"""Those whose model a reader can follow."""


@dataclass(frozen=True)
class FoldResult:
    repeat: int
    fold: int
    chosen: Params
    rows: int
    train_rows: int
    inner_error: float
    test_error: float
    candidate: str | None = None  # in `overall`: the one that was picked, or 'blend'
    weights: dict[str, float] | None = None
    threshold: float | None = None


@dataclass(frozen=True)
class Assessed:
    """A candidate, or the whole procedure, over the outer folds."""

    name: str
    inner_error: float
    test_error: float
    interval: Interval
    interval_method: str
    standard_error: float
    degrees_of_freedom: int
    skill: Skill | None
    metrics: Metrics
    folds: Sequence[FoldResult]
    outliers: Outliers | None
    batches: Sequence[tuple[float, float]] | None = None  # weight and error of fixed parts, for `--against`
    selected: dict[str, float] | None = None  # each feature's fraction of the folds, the commonest first
    weights: dict[str, float] | None = None  # a blend's, averaged over the folds
    importance: Sequence[Importance] | None = None


@dataclass(frozen=True)
class Difference:
    a: str
    b: str
    difference: float  # a − b
    interval: Interval
    better: str | None  # None if the data cannot tell


@dataclass(frozen=True)
class Comparison:
    best: str  # the candidate with the lowest test error
    better_than: Sequence[str]
    level_with: Sequence[str]


@dataclass(frozen=True, kw_only=True)
class Assessment(ExperimentResult):
    baseline: float
    folds_sha256: str
    candidates: Sequence[Assessed]
    held_out: HeldOutRows = hidden()
    reuses_folds: bool = hidden()  # whether the inner folds were the other outer folds
    differences: Sequence[Difference] | None = None
    comparison: Comparison | None = None
    blend_gain: Difference | None = None  # the best simple candidate's error less the blend's
    overall: Assessed | None = None
    subgroups: Subgroups | None = None  # of the whole procedure
    trials: Trials[NestedTrials] | None = None
    final: Fitted | None = None

    @property
    def delivered(self) -> Assessed:
        """The whole procedure, which is the one candidate if there are no others."""
        return self.overall or self.candidates[0]

    @property
    def entries(self) -> list[Assessed]:
        """The candidates, and then the whole procedure if there are several."""
        return [*self.candidates, *filter(None, [self.overall])]

    @property
    def headline(self) -> tuple[str, float]:
        return "test error", self.delivered.test_error


def assess(
    experiment: Experiment, runner: Runner, importance: bool = False, trials: int | None = None, delivers: bool = False
) -> Assessment:
    """`delivers` adds the final model: the procedure that is assessed, run on all rows."""
    experiment = experiment.scored_by(experiment.config.outer)
    study, procedure = experiment.study, experiment.procedure
    data = study.data
    over_samples = nested_trials(experiment, trials, runner) if trials else None
    for candidate in procedure.candidates:  # so that what is too large for a default grid is refused at once
        candidate.completed(data, procedure.seed)
    outer = experiment.config.outer.make(data, procedure.seed)
    nesting = Nesting(procedure, outer, importance, experiment.target_logged)
    by_name, final = _with_final_model(experiment, nesting, runner) if delivers else (nesting.run(data, runner), None)
    tested = {name: Tested.of_folds(data, folds, procedure.loss) for name, folds in by_name.items()}
    evaluations = {name: evaluate(each) for name, each in tested.items()}
    baseline = experiment.baseline(outer.scored)
    entries = {name: _assessed(experiment, name, by_name[name], each, baseline) for name, each in evaluations.items()}
    warnings = list(leaks(study))
    for name, entry in entries.items():
        of_entry = list(_warnings(entry, by_name[name], evaluations[name]))
        if name == OVERALL or not procedure.blends:  # a blend gives a weak candidate little weight
            of_entry += [(each, {}) for each in cautions.against_baseline(entry.skill, entry.test_error, baseline)]
        warnings += cautions.named(experiment.label(name), of_entry)
    delivered = evaluations.get(OVERALL) or next(iter(evaluations.values()))
    warnings += delivered.heavy_tail
    if errors := [each.metrics.rmse for each in entries.values() if isinstance(each.metrics, RegressionMetrics)]:
        warnings += too_good(study, min(errors) ** 2)
    if final:
        told = {each.code for each in warnings} - {"heavy-tail"}  # a test file has a tail of its own
        warnings += [each for each in final.warnings if each.code not in told]
    overall = entries.pop(OVERALL, None)
    differences = [_difference(a, b, tested) for a, b in combinations(entries, 2)]
    held_out = {name: each.held_out for name, each in tested.items()}
    smearing = {name: each.smearing for name, each in tested.items()}
    assignment = np.vstack([data.row_numbers, outer.assignment]).astype("<i8")
    return Assessment(
        **shared_fields("nested-cv", experiment, warnings),
        baseline=baseline,
        folds_sha256=hashlib.sha256(assignment.tobytes()).hexdigest(),
        candidates=list(entries.values()),
        held_out=HeldOutRows(
            study, outer, experiment.config.outer.column, held_out, experiment.without_probabilities, smearing
        ),
        reuses_folds=nesting.reuses_folds(data),
        differences=differences or None,
        comparison=_comparison(list(entries.values()), differences) if differences else None,
        blend_gain=_blend_gain(experiment, entries, tested),
        overall=overall,
        subgroups=subgroups_of(delivered.tested, experiment.by),
        trials=over_samples,
        final=final,
    )


def _with_final_model(
    experiment: Experiment, nesting: Nesting, runner: Runner
) -> tuple[dict[str, list[OuterFold]], Fitted]:
    data, procedure = experiment.study.data, experiment.procedure
    deliver = partial(fit, experiment, intervals=True)
    if procedure.splitter.holdout and not procedure.splitter.is_outer:
        # With no folds to share out, it would leave all cores but one idle.
        delivered = runner.meanwhile(deliver, Fitting(procedure.candidates, data))
        return nesting.run(data, runner), delivered()
    nesting = nesting.serving_final_fit(data)
    by_name = nesting.run(data, runner)
    return by_name, deliver(runner, begun=nesting.final_validations(by_name))


def _assessed(
    experiment: Experiment, name: str, folds: Sequence[OuterFold], evaluation: Evaluation, baseline: float
) -> Assessed:
    study, procedure = experiment.study, experiment.procedure
    tested, error = evaluation.tested, evaluation.error
    candidate = next((each for each in procedure.candidates if each.name == name), None)
    held_out = tested.held_out if tested.has_probabilities else None
    has_threshold = experiment.config.threshold is not None
    is_delivered = name == OVERALL or len(procedure.candidates) == 1
    return Assessed(
        name=name,
        inner_error=float(np.mean([fold.inner_error for fold in folds])),
        test_error=error.mean,
        interval=evaluation.interval,
        interval_method=tested.interval_method,
        standard_error=error.standard_error,
        degrees_of_freedom=error.freedom,
        skill=cautions.skill(study.data, procedure.loss, error.mean, baseline, held_out, has_threshold),
        metrics=evaluation.metrics,
        folds=[_fold(fold, names_candidate=name == OVERALL) for fold in folds],
        outliers=Outliers.of(study, candidate) if candidate else None,
        batches=tested.batches() if is_delivered or len(folds) == 1 else None,
        selected=_selection_frequencies(folds),
        weights=_mean_weights(folds),
        importance=pooled_importance(study.data, folds),
    )


def _fold(fold: OuterFold, names_candidate: bool) -> FoldResult:
    return FoldResult(
        repeat=fold.repeat + 1,
        fold=fold.fold + 1,
        chosen=fold.chosen,
        rows=len(fold.held_out.rows),
        train_rows=fold.train_rows,
        inner_error=fold.inner_error,
        test_error=fold.test_error,
        candidate=fold.candidate if names_candidate else None,
        weights=fold.weights,
        threshold=fold.threshold,
    )


def _selection_frequencies(folds: Sequence[OuterFold]) -> dict[str, float] | None:
    if any(fold.selected is None for fold in folds):
        return None
    counts = Counter(feature for fold in folds for feature in fold.selected or ())
    return {feature: count / len(folds) for feature, count in counts.most_common()}


def _mean_weights(folds: Sequence[OuterFold]) -> dict[str, float] | None:
    blends = [fold.weights for fold in folds if fold.weights]
    return {name: float(np.mean([each[name] for each in blends])) for name in blends[0]} if blends else None


def _difference(a: str, b: str, tested: dict[str, Tested]) -> Difference:
    gap, (low, high) = tested[a].minus(tested[b])
    better = a if high < 0 else None
    return Difference(a, b, gap, (low, high), b if low > 0 else better)


def _blend_gain(experiment: Experiment, entries: dict[str, Assessed], tested: dict[str, Tested]) -> Difference | None:
    procedure = experiment.procedure
    simple = [each.name for each in procedure.candidates if each.learner.name in SIMPLE_LEARNERS]
    if not (procedure.blends and simple):
        return None
    return _difference(min(simple, key=lambda name: entries[name].test_error), OVERALL, tested)


def _comparison(candidates: Sequence[Assessed], differences: Sequence[Difference]) -> Comparison:
    best = min(candidates, key=lambda each: each.test_error).name
    rivals = {gap.a if gap.b == best else gap.b: gap for gap in differences if best in (gap.a, gap.b)}
    beaten = [name for name, gap in rivals.items() if gap.better == best]
    return Comparison(best, beaten, [name for name in rivals if name not in beaten])


def _warnings(entry: Assessed, folds: Sequence[OuterFold], evaluation: Evaluation) -> Iterator[tuple[Notice, Params]]:
    """About one candidate's fits."""
    if entry.name == OVERALL:
        return
    placed = [pair for fold in folds for pair in fold.warnings]
    yield from (pair for pair in placed if pair[0].code != GRID_EDGE)
    # One fold at an edge is noise; most of them mean that the grid is too short.
    edges = Counter(notice for notice, _ in placed if notice.code == GRID_EDGE)
    usual_edges = [notice for notice, count in edges.items() if 2 * count > len(folds)]
    yield from ((notice, {}) for notice in (*usual_edges, *evaluation.clipping))
