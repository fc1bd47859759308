"""Reads the data, then settles what depends on it: the task, the loss, the criterion and the threshold."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np

from predlearn_cli.base.errors import UserError, listing, suggest
from predlearn_cli.config.settings import CandidateSettings, Config, CostTable
from predlearn_cli.core.arrays import Ints, without_gaps
from predlearn_cli.core.candidate import Candidate
from predlearn_cli.core.dataset import UNSUPERVISED, Dataset, Task
from predlearn_cli.core.decision import Threshold, ThresholdGoal
from predlearn_cli.core.features.preprocess import Preprocess
from predlearn_cli.core.losses import LOSSES, loss_named
from predlearn_cli.core.losses.amounts import Deviance
from predlearn_cli.core.losses.classes import Auc, ClassLoss, Costs
from predlearn_cli.core.losses.loss import Loss
from predlearn_cli.core.resampling.criteria import Criterion
from predlearn_cli.core.resampling.procedure import CRITERIA, Procedure
from predlearn_cli.core.resampling.splits import Splitter
from predlearn_cli.core.workload import Fitting
from predlearn_cli.data.columns import numbers
from predlearn_cli.data.columns.column import Column
from predlearn_cli.data.columns.labels import Labels, label_key, labels_of
from predlearn_cli.data.roles import Roles
from predlearn_cli.data.study import Study, build_study
from predlearn_cli.data.subgroups import subgroup_labels
from predlearn_cli.diagnostics.follow_up import later_features, refuse_follow_up_as_feature, thin_follow_up
from predlearn_cli.experiments.positive import default_positive
from predlearn_cli.learners import LEARNERS

AMBIGUOUS_LEVELS = range(3, 21)
SHORT_SERIES = 200  # times; with fewer, the first inner fold would train on a handful


@dataclass(frozen=True)
class Experiment:
    config: Config
    study: Study
    procedure: Procedure
    by: Mapping[str, Labels] = field(default_factory=dict)  # each row's subgroup, by the columns of `--by`

    def resolved_config(self, record_folder: Path) -> dict[str, Any]:
        config = self.config.resolved(record_folder)
        config["dataset"]["task"] = self.study.data.task
        if event := self.study.schema.event:
            config["dataset"]["horizon"] = event.horizon
        loss: Any = {"costs": self.config.loss} if isinstance(self.config.loss, dict) else self.procedure.loss.name
        if loss == Deviance.name:
            loss = {loss: self.study.data.power}
        return config | {"criterion": self.procedure.criterion.name, "loss": loss}

    def identity(self) -> Any:
        """All that results depend on; where the files lie is not part of it."""
        config = self.resolved_config(Path())
        dataset = config["dataset"] | {"path": None, "test": None}
        return config | {"dataset": dataset, "hashes": self.study.hashes, "libraries": self.library_versions}

    @property
    def library_versions(self) -> dict[str, str]:
        return {name: metadata.version(name) for name in self.fitting.libraries}

    @property
    def fitting(self) -> Fitting:
        return Fitting(self.procedure.candidates, self.study.data)

    @property
    def target_logged(self) -> bool:
        return self.study.schema.target in self.study.schema.logged

    @property
    def without_probabilities(self) -> list[str]:
        """The classifiers that give answers alone."""
        candidates = self.procedure.candidates if self.study.data.classes else ()
        return [each.name for each in candidates if not each.gives_probabilities]

    def scored_by(self, splitter: Splitter) -> "Experiment":
        """With the censoring weights that suit the rows which those folds hold out."""
        data = self.study.data
        if data.target.follow_up is None:
            return self
        scored = splitter.make(data, self.procedure.seed).scored
        return replace(self, study=replace(self.study, data=data.scored_on(scored)))

    def label(self, candidate: str) -> str | None:
        """How a warning names a candidate: not at all, if it is the only one."""
        return candidate if len(self.procedure.candidates) > 1 else None

    def criteria_for(self, candidate: Candidate) -> list[Criterion]:
        return [each for each in CRITERIA.values() if not each.why_not(candidate, self.study.data, self.procedure.loss)]

    def baseline(self, scored: Ints) -> float:
        """The error of the best constant on these rows. For clustering, that is one centre."""
        data = self.study.data
        if data.task == "clustering":
            return float(self.procedure.candidates[0].prepare(data, 0, False).z[scored].var(axis=0).sum())
        return self.procedure.loss.baseline(data.target.take(scored))


def read_roles(config: Config, trial: int | None = None) -> Roles:
    """A trial draws another sample from a generator."""
    seed = [config.keys.seed] if trial is None else [config.keys.seed, trial + 1]
    pipelines = [each.preprocess for each in config.candidates if each.learner.takes_frame]
    unencoded = [keys for keys in pipelines if keys.screen is None and keys.outliers == "none"]
    only_pipelines = bool(pipelines) and len(unencoded) == len(config.candidates)
    request = replace(config.request, has_pipeline=bool(pipelines), only_pipelines=only_pipelines)
    return Roles(request, request.table(seed))


def prepare(config: Config, with_test: bool = False, trial: int | None = None, by: Sequence[str] = ()) -> Experiment:
    if not config.candidates:
        raise UserError(
            "There is no learner.", "Add `learner` and `grid`; `predlearn list` shows them.", config.tree.source
        )
    roles = read_roles(config, trial)
    study = with_positive_class(build_study(roles, _task(config, roles), with_test), config.keys.dataset.positive)
    refuse_follow_up_as_feature(roles)
    study = replace(study, notices=(*study.notices, *later_features(roles), *thin_follow_up(study.data)))
    config = _suited_to_dependence(config, study)
    data = study.data
    loss = loss_of(config, data)
    candidates = [_candidate(settings, study) for settings in config.candidates]
    usable = (each for each in CRITERIA.values() if not each.why_not(candidates[0], data, loss))
    criterion = CRITERIA[config.keys.criterion] if config.keys.criterion else next(usable)
    goal = config.threshold if isinstance(config.threshold, ThresholdGoal) else None
    procedure = Procedure(candidates, config.cv, loss, criterion, config.keys.seed, config.keys.combine, goal)
    rows = np.searchsorted(roles.table.row_numbers, data.row_numbers)
    experiment = Experiment(config, study, procedure, subgroup_labels(roles, by, rows))
    _refuse_mismatches(experiment)
    return experiment


def _suited_to_dependence(config: Config, study: Study) -> Config:
    """A config was written for shuffled rows, and must still run once they are found to be units or a series."""
    data, cv, outer = study.data, config.cv, config.outer
    if not (study.dependence and study.dependence.is_strong):
        return config
    if data.time is not None:
        return replace(config, cv=_for_series(cv, data), outer=_for_series(outer, data))
    units = data.unit_count
    if outer.folds != "loo":
        outer = replace(outer, folds=min(outer.folds, units))
    if cv.is_outer:
        cv = outer.as_inner()
    elif cv.folds != "loo":
        held_out = 1 if outer.folds == "loo" else math.ceil(units / outer.folds)
        cv = replace(cv, folds=min(cv.folds, units - held_out))
    return replace(config, cv=cv, outer=outer)


def _for_series(splitter: Splitter, data: Dataset) -> Splitter:
    """One row's neighbours would give it away, so blocks stand in for leave-one-out."""
    splitter = replace(splitter, repeats=1, folds=Splitter().folds if splitter.folds == "loo" else splitter.folds)
    is_short = data.time is not None and data.is_forecast and len(np.unique(data.time)) < SHORT_SERIES
    return replace(splitter, start=0.5) if is_short and not splitter.holdout else splitter


def _refuse_mismatches(experiment: Experiment) -> None:
    config, procedure, data = experiment.config, experiment.procedure, experiment.study.data
    criterion, loss = procedure.criterion, procedure.loss
    for candidate in procedure.candidates:
        if reason := criterion.why_not(candidate, data, loss):
            usable = listing((each.name for each in experiment.criteria_for(candidate)), last=" or ")
            raise UserError(f"{criterion.name} cannot choose here: {reason}.", f"Use {usable}.", "criterion")
    needs = {
        "loss": loss.needs_probabilities or isinstance(loss, Costs),
        "threshold": config.threshold is not None,
        "combine": procedure.blends,
    }
    for key, is_needed in needs.items():
        if is_needed and (names := experiment.without_probabilities):
            remedy = "Use zero-one or balanced." if key == "loss" else "Leave it out."
            raise UserError(f"{names[0]} gives no probabilities.", remedy, key)
    if procedure.blends and data.task in UNSUPERVISED:
        raise UserError(f"A blend needs a target, which {data.task} has not.", "Use `combine: pick`.", "combine")
    scalings = {(each.preprocess.scale, each.preprocess.fit_on) for each in config.candidates}
    if data.task == "clustering" and len(scalings) > 1:
        raise UserError("Distances under different scalings cannot be compared.", "Give all one `scale`.", "candidates")


def implied_task(roles: Roles) -> Task | None:
    """What the target suggests; None for a few whole numbers, which may be classes, ranks or amounts."""
    target = roles.target
    if target is None or roles.kind(target) not in ("number", "date"):
        return "classification"
    if target in roles.logged or roles.kind(target) == "date":
        return "regression"
    values = target.numbers_with_codes
    if len(np.unique(values[:2000][~np.isnan(values[:2000])])) > AMBIGUOUS_LEVELS.stop:
        return "regression"
    present = without_gaps(values)
    distinct = np.unique(present)
    if len(distinct) == 2:
        return "classification"
    repeating = len(distinct) in AMBIGUOUS_LEVELS and len(distinct) < len(present)
    return None if repeating and (distinct == distinct.round()).all() else "regression"


def asked_task(config: Config) -> Task | None:
    """What the config says or implies, whatever the target holds."""
    keys = config.keys.dataset
    if keys.event and keys.task not in (None, "survival"):
        raise UserError(f"With `event`, the task is survival, not {keys.task}.", "Leave it out.", "dataset.task")
    if keys.event:
        return "survival"
    if keys.task == "survival" or keys.horizon:
        raise _needs_event("A horizon" if keys.horizon else "Survival")
    if keys.task:
        return keys.task
    if config.request.power:
        return "regression"
    return "ordinal" if config.request.levels else None


def _needs_event(what: str) -> UserError:
    return UserError(
        f"{what} needs the column that says whether each row's event was seen.",
        "Name it in `dataset.event`, and make the follow-up time the target.",
        "dataset",
    )


def _task(config: Config, roles: Roles) -> Task:
    asked = asked_task(config)
    tasks: list[Task] = list(LOSSES)
    for candidate in config.candidates:
        own = candidate.learner.supported_tasks
        if own == ("survival",) and asked != "survival":
            raise _needs_event(candidate.name)
        if asked == "survival" and "classification" in own:  # through censoring weights
            own = ("survival",)
        if asked and asked not in own:
            raise UserError(
                f"{candidate.name} does {' or '.join(own)}, not {asked}.",
                "`predlearn list` shows each learner's tasks.",
                "dataset.task",
            )
        if not (tasks := [task for task in tasks if task in own]):
            raise UserError(
                f"{candidate.name} shares no task with the candidates before it.", "Run it apart.", "candidates"
            )
    if tasks[0] in UNSUPERVISED:
        return tasks[0]
    if roles.target is None:
        names = listing((column.name for column in roles.table.columns), 12)
        raise UserError("There is no target.", f"Set `dataset.target` to one of: {names}.", "dataset")
    name, is_text = roles.target.name, roles.kind(roles.target) in ("category", "text")
    task = asked or (tasks[0] if len(tasks) == 1 or "regression" not in tasks else implied_task(roles))
    if task is None:
        raise UserError(
            f"The target '{name}' holds a few whole numbers, which could be classes, ranks or amounts.",
            f"Set `dataset.task` to {listing(tasks, last=' or ')}.",
            "dataset.target",
        )
    is_declared = roles.target.cells.is_category or roles.target in roles.categorical
    if task == "regression" and is_text and not is_declared and not _spells_numbers(roles.target):
        raise UserError(
            f"Regression needs numbers, and '{name}' holds labels such as '{labels_of(roles.target).levels[0]}'.",
            "Use a classifier, such as knn or logistic.",
            "dataset.target",
        )
    return task


def _spells_numbers(column: Column) -> bool:
    """As 01 to 12 do, which are labels only until a regression asks for them."""
    return all(map(numbers.is_number, column.present_spellings))


def with_positive_class(study: Study, asked: str | None) -> Study:
    data = study.data
    if data.task == "survival" or (asked is None and len(data.classes) != 2):
        return study
    _require_two_classes(data, "A positive class", "dataset.positive")
    positive = default_positive(data) if asked is None else _class_code(asked, data.classes, "dataset.positive")
    test = None if study.test is None else replace(study.test, positive=positive)
    return replace(study, data=replace(data, positive=positive), test=test)


def _require_two_classes(data: Dataset, what: str, key: str) -> None:
    if len(data.classes) != 2:
        found = f"has {len(data.classes)}" if data.classes else "holds amounts"
        raise UserError(f"{what} is for two classes, and the target {found}.", "Leave it out.", key)


def _class_code(name: str, classes: tuple[str, ...], key: str) -> int:
    for spelled in (str, label_key, partial(numbers.parse, decimal=".")):
        for code, each in enumerate(classes):
            if spelled(each) == spelled(name):
                return code
    raise UserError(f"'{name}' is not a class.", suggest(name, classes), key)


def loss_of(config: Config, data: Dataset) -> Loss:
    names = LOSSES[data.task]
    name = Costs.name if isinstance(config.loss, dict) else config.loss or next(iter(names))
    if data.task == "clustering" and name == "squared":
        name = "distortion"
    if name not in names:
        raise UserError(f"The loss {name} is not for {data.task}.", f"Use {listing(names, 8, ' or ')}.", "loss")
    loss = loss_named(name, data.task, len(data.classes), data.power)
    if isinstance(loss, Auc):
        _require_two_classes(data, "AUC", "loss")
    if isinstance(loss, Costs) and isinstance(config.loss, dict):
        loss = replace(loss, table=_cost_matrix(config.loss, data.classes))
    if config.threshold is not None:
        _require_two_classes(data, "A threshold", "threshold")
    if isinstance(loss, ClassLoss) and isinstance(config.threshold, float):
        loss = replace(loss, threshold=Threshold(data.positive, config.threshold))
    return loss


def _cost_matrix(costs: CostTable, classes: tuple[str, ...]) -> Any:
    matrix = 1 - np.eye(len(classes))
    for true, row in costs.items():
        for predicted, cost in row.items():
            matrix[_class_code(true, classes, "loss"), _class_code(predicted, classes, "loss")] = cost
    return matrix


def _candidate(settings: CandidateSettings, study: Study) -> Candidate:
    data = study.data
    if data.power and not settings.learner.takes_log_link:
        able = [name for name, learner in LEARNERS.items() if learner.takes_log_link]
        problem = f"{settings.name} cannot be fitted by the log link that this loss sets."
        raise UserError(problem, f"Use {listing(able, len(able), ' or ')}.", "loss")
    keys = settings.preprocess
    if keys.screen and data.task in UNSUPERVISED:
        raise UserError(f"A screen needs a target, which {data.task} has not.", "Leave it out.", "preprocess.screen")
    if data.task == "density" and (listed := study.schema.calendar + study.schema.text):
        problem = f"A density is of numbers and categories, and '{listed[0]}' is listed in `calendar` or `text`."
        raise UserError(problem, "Take it off the list.", "dataset")
    preprocess = Preprocess(keys.scale, keys.outliers, screen=keys.screen)
    if not settings.learner.takes_frame:  # a Pipeline reads dates and text in its own way
        preprocess = replace(preprocess, calendar=study.schema.calendar, text=study.schema.text)
    if keys.fit_on == "all":
        preprocess = preprocess.scaled_once(data)
    candidate = Candidate(settings.name, settings.learner, settings.grid, preprocess)
    if data.target.weights is not None and not candidate.takes_weights:
        raise _takes_no_weights(settings.name, data.task)
    if candidate.is_complete:
        candidate.check(data)
    return candidate


def _takes_no_weights(name: str, task: Task) -> UserError:
    tasks = {task, "classification"} if task == "survival" else {task}
    able = [key for key, learner in LEARNERS.items() if learner.takes_weights is True and tasks & {*learner.tasks}]
    remedy = f"Use {listing(able, len(able), ' or ')}." if able else f"No learner for {task} does. Leave them out."
    if task == "survival":
        return UserError(f"{name} cannot take the weights that allow for censored rows.", remedy, "dataset.event")
    return UserError(f"{name} cannot take weights.", remedy, "dataset.weights")
