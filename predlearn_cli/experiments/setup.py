"""Reads the data, then settles what depends on it: the task, the loss and the criterion."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from predlearn_cli.config.settings import CandidateSettings, Config, Costs
from predlearn_cli.core.candidate import Candidate
from predlearn_cli.core.dataset import UNSUPERVISED, Task
from predlearn_cli.core.errors import UserError, listing, suggest
from predlearn_cli.core.losses import LOSSES, Loss
from predlearn_cli.core.preprocessing import Preprocess
from predlearn_cli.core.resampling.criteria import CRITERIA, why_not
from predlearn_cli.core.resampling.nested import Procedure
from predlearn_cli.data.columns.labels import label_key, labels_of
from predlearn_cli.data.roles import Roles
from predlearn_cli.data.study import Study, build_study

AMBIGUOUS_LEVELS = range(3, 21)


@dataclass(frozen=True)
class Experiment:
    config: Config
    study: Study
    procedure: Procedure

    def resolved_config(self, record_folder: Path) -> dict[str, Any]:
        config = self.config.resolved(record_folder)
        config["dataset"]["task"] = self.study.data.task
        costs = isinstance(self.config.loss, dict)
        loss = {"costs": self.config.loss} if costs else self.procedure.loss.name
        return config | {"criterion": self.procedure.criterion, "loss": loss}

    def identity(self) -> Any:
        """All that results depend on; where the files lie is not part of it."""
        config = self.resolved_config(Path())
        return config | {"dataset": config["dataset"] | {"path": None, "test": None}, "hashes": self.study.hashes}


def read_roles(config: Config, trial: int | None = None) -> Roles:
    """A trial draws another sample from a generator."""
    seed = [config.keys.seed] if trial is None else [config.keys.seed, trial + 1]
    return Roles(config.request, config.request.table(seed))


def prepare(config: Config, with_test: bool = False, trial: int | None = None) -> Experiment:
    if not config.candidates:
        raise UserError(
            "There is no learner.", "Add `learner` and `grid`; `predlearn list` shows them.", config.tree.source
        )
    roles = read_roles(config, trial)
    study = build_study(roles, _task(config, roles), with_test)
    data = study.data
    loss = _loss(config, study)
    criterion = config.keys.criterion or ("strength" if data.task == "clustering" else "cv")
    candidates = [_candidate(settings, study) for settings in config.candidates]
    for candidate in candidates:
        if reason := why_not(criterion, candidate, data, loss):
            usable = [name for name in CRITERIA if not why_not(name, candidate, data, loss)]
            raise UserError(
                f"{criterion} cannot choose here: {reason}.", f"Use {listing(usable, last=' or ')}.", "criterion"
            )
        if loss.name in ("log", "brier") and not candidate.learner.gives_probabilities:
            raise UserError(f"{candidate.name} gives no probabilities.", "Use zero-one or balanced.", "loss")
    if (
        data.task == "clustering"
        and len({(each.preprocess.scale, each.preprocess.fit_on) for each in config.candidates}) > 1
    ):
        raise UserError("Distances under different scalings cannot be compared.", "Give all one `scale`.", "candidates")
    return Experiment(config, study, Procedure(candidates, config.cv, loss, criterion, config.keys.seed))


def implied_task(roles: Roles) -> Task | None:
    """What the target suggests; None for a few whole numbers, which may be classes, ranks or amounts."""
    target = roles.target
    if target is None or roles.kind(target) not in ("number", "date"):
        return "classification"
    if target in roles.logged or roles.kind(target) == "date":
        return "regression"
    values = target.numbers
    if len(np.unique(values[:2000][~np.isnan(values[:2000])])) > AMBIGUOUS_LEVELS.stop:
        return "regression"
    present = values[~np.isnan(values)]
    distinct = np.unique(present)
    if len(distinct) == 2:
        return "classification"
    repeating = len(distinct) in AMBIGUOUS_LEVELS and len(distinct) < len(present)
    return None if repeating and (distinct == distinct.round()).all() else "regression"


def _task(config: Config, roles: Roles) -> Task:
    asked = config.keys.dataset.task or ("ordinal" if config.request.levels else None)
    tasks: list[Task] = list(LOSSES)
    for candidate in config.candidates:
        own = candidate.learner.supported_tasks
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
    if (
        task == "regression"
        and is_text
        and not roles.target.cells.is_category
        and roles.target not in roles.categorical
    ):
        raise UserError(
            f"Regression needs numbers, and '{name}' holds labels such as '{labels_of(roles.target).levels[0]}'.",
            "Use a classifier, such as knn or logistic.",
            "dataset.target",
        )
    return task


def _loss(config: Config, study: Study) -> Loss:
    task, classes = study.data.task, study.data.classes
    name = "costs" if isinstance(config.loss, dict) else config.loss or LOSSES[task][0]
    if task == "clustering" and name == "squared":
        name = "distortion"
    if name not in LOSSES[task]:
        raise UserError(f"The loss {name} is not for {task}.", f"Use {listing(LOSSES[task], 8, ' or ')}.", "loss")
    if isinstance(config.loss, dict):
        return Loss(name, task, _cost_matrix(config.loss, classes))
    return Loss.named(name, task, len(classes))


def _cost_matrix(costs: Costs, classes: tuple[str, ...]) -> Any:
    def code(name: str) -> int:
        for spelled in (str, label_key):
            if spelled(name) in (keys := [spelled(each) for each in classes]):
                return keys.index(spelled(name))
        raise UserError(f"'{name}' is not a class.", suggest(name, classes), "loss")

    matrix = 1 - np.eye(len(classes))
    for true, row in costs.items():
        for predicted, cost in row.items():
            matrix[code(true), code(predicted)] = cost
    return matrix


def _candidate(settings: CandidateSettings, study: Study) -> Candidate:
    keys = settings.preprocess
    candidate = Candidate(settings.name, settings.learner, settings.grid, Preprocess(keys.scale, keys.outliers))
    for strand in candidate.strands:
        strand.learner.check(study.data, strand.values, study.inputs)
    if keys.fit_on == "all":
        return replace(candidate, preprocess=candidate.preprocess.scaled_once(study.data))
    return candidate
