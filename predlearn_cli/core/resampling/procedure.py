"""Everything that turns rows into a model: select, combine, and refit. Nested CV scores exactly this."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from predlearn_cli.base.caching import cached_property
from predlearn_cli.base.errors import UserError
from predlearn_cli.core.arrays import Floats, root_weighted
from predlearn_cli.core.blending import blend_weights, deviance_blend_weights
from predlearn_cli.core.candidate import Candidate, GridFit, Params
from predlearn_cli.core.dataset import Dataset
from predlearn_cli.core.decision import GOAL_SLACK, Threshold, ThresholdGoal
from predlearn_cli.core.learner import Prediction
from predlearn_cli.core.losses.classes import Brier
from predlearn_cli.core.losses.loss import Loss
from predlearn_cli.core.model import FittedModel, Member
from predlearn_cli.core.resampling.criteria import ANALYTIC, Criterion, OneStandardError, ties_with_least
from predlearn_cli.core.resampling.scores import HeldOut, Scorer
from predlearn_cli.core.resampling.splits import Folds, Splitter
from predlearn_cli.core.resampling.strength import PredictionStrength
from predlearn_cli.core.resampling.validation import Curve, Validation
from predlearn_cli.core.workload import Fitting
from predlearn_cli.runtime.runner import IN_PLACE, Runner
from predlearn_cli.runtime.threads import in_parallel

CRITERIA = {each.name: each for each in (Criterion(), OneStandardError(), *ANALYTIC, PredictionStrength())}
Combine = Literal["pick", "blend"]


@dataclass(frozen=True)
class Procedure:
    candidates: Sequence[Candidate]
    splitter: Splitter
    loss: Loss
    criterion: Criterion
    seed: int
    combine: Combine = "pick"
    threshold_goal: ThresholdGoal | None = None

    @property
    def blends(self) -> bool:
        return self.combine == "blend" and len(self.candidates) > 1

    @property
    def has_choices(self) -> bool:
        """Whether anything is learned from held-out rows."""
        first, *others = self.candidates
        return bool(others or len(first.grid) > 1 or not first.is_complete or self.threshold_goal)

    def alone(self, candidate: Candidate) -> "Procedure":
        return replace(self, candidates=[candidate])

    @property
    def keeps_rows(self) -> bool:
        """Whether it learns from each held-out row's prediction."""
        return self.blends or self.threshold_goal is not None

    def validation(self, candidate: Candidate, data: Dataset, folds: Folds) -> Validation:
        return Validation(candidate.completed(data, self.seed), folds, self.loss, self.seed, self.criterion.fold_score)

    def fit(
        self,
        data: Dataset,
        runner: Runner = IN_PLACE,
        validate: bool = False,
        keep: bool = False,
        begun: Sequence[Validation] = (),
    ) -> "Fit":
        """`validate` runs the folds even if there is nothing to choose; `keep` and `begun` are as in `select`."""
        selection = self.select(data, runner, keep=keep, begun=begun) if validate or self.has_choices else None
        return Fit(self, data, selection, refits={})

    def select(
        self,
        data: Dataset,
        runner: Runner = IN_PLACE,
        whole: bool = False,
        keep: bool = False,
        begun: Sequence[Validation] = (),
    ) -> "Selection":
        """`whole` adds training errors and DoF to the curves; `keep` says that held-out rows will be asked for.

        `begun` holds every candidate's validation on these rows, if nested CV has set them up.
        """
        folds = begun[0].folds if begun else self.splitter.make(data, self.seed)
        data = data.scored_on(folds.scored)
        keep = keep or self.keeps_rows
        choices = []
        for validation in begun or (self.validation(each, data, folds) for each in self.candidates):
            needs_dof = self.criterion.needs_whole_fit or len(validation.candidate.axes) > 1  # DoF then settles ties
            curve = validation.curve(data, runner, whole or needs_dof, keep)
            choice = Choice(validation, data, runner, curve, self.criterion.must_choose(curve))
            choices.append(self._within_reach(choice, self.threshold_goal) if self.threshold_goal else choice)
        return Selection(self, data, folds, choices)

    def _within_reach(self, choice: "Choice", goal: ThresholdGoal) -> "Choice":
        """The criterion's choice among the values at which a threshold can meet the goal; else among the nearest.

        A tree of two leaves may have the least error, and yet meet the goal only by giving every row one answer.
        """
        missed: list[tuple[float, Choice]] = []
        while shortfall := choice.shortfall(goal):
            missed.append((shortfall, replace(choice)))  # a copy, so that its refit is not kept
            rest = replace(choice, passed_over=(*choice.passed_over, choice.index))
            index = self.criterion.choose(rest.eligible)
            if index is None:
                least = min(short for short, _ in missed)
                return next(each for short, each in missed if short <= least + GOAL_SLACK)
            choice = replace(rest, index=index)
        return choice


@dataclass(frozen=True)
class Choice:
    """One candidate's curve, and the point on it that the criterion chose."""

    validation: Validation
    data: Dataset
    runner: Runner
    curve: Curve
    index: int
    passed_over: tuple[int, ...] = ()  # values that it prefers, but at which a threshold's goal is out of reach

    @property
    def eligible(self) -> Curve:
        """The curve without those."""
        cv_error = self.curve.cv_error.copy()
        cv_error[list(self.passed_over)] = np.nan
        return replace(self.curve, cv_error=cv_error)

    @property
    def params(self) -> Params:
        return self.curve.candidate.grid[self.index]

    @property
    def candidate(self) -> Candidate:
        return self.curve.candidate.at(self.params)

    @property
    def cv_error(self) -> float:
        return float(self.curve.cv_error[self.index])

    @cached_property
    def held_out(self) -> HeldOut:
        return self.validation.held_out(self.data, self.curve, self.index, self.runner)

    @cached_property
    def refit(self) -> GridFit:
        """On all rows."""
        return self.candidate.fit(self.data, self.validation.seed)

    @cached_property
    def fitted(self) -> Floats:
        """(n, classes): the refit's probabilities for its own rows."""
        scorer = Scorer(Brier(len(self.data.classes)), keep=True)
        return scorer.fold(self.refit, self.data, np.arange(len(self.data))).rows_at(0).probabilities

    def shortfall(self, goal: ThresholdGoal) -> float:
        """Of the best useful threshold: on the held-out rows or after the refit, whichever is worse."""
        target, positive = self.data.target, self.data.positive
        held_out = goal.shortfall(self.held_out.probabilities, target.take(self.held_out.rows), positive)
        return max(held_out, goal.shortfall(self.fitted, target, positive))


@dataclass(frozen=True)
class Selection:
    """Every candidate's choice on the same folds, and what is learned from their held-out predictions."""

    procedure: Procedure
    data: Dataset
    folds: Folds
    choices: Sequence[Choice]

    def alone(self, choice: Choice) -> "Selection":
        """As if that candidate were the only one."""
        return replace(self, procedure=self.procedure.alone(choice.curve.candidate), choices=[choice])

    @property
    def ranks(self) -> list[float]:
        return [self.procedure.criterion.rank(choice.curve, choice.index) for choice in self.choices]

    @cached_property
    def best(self) -> Choice:
        """A candidate that cannot meet a threshold's goal wins only if none can."""
        goal = self.procedure.threshold_goal
        able = [not (goal and choice.shortfall(goal)) for choice in self.choices]
        return self.choices[winner(np.where(able, self.ranks, np.inf).tolist() if any(able) else self.ranks)]

    @cached_property
    def weights(self) -> Floats:
        """Of each candidate in the model."""
        if not self.procedure.blends:
            return np.array([float(choice is self.best) for choice in self.choices])
        scored = self.data.target.take(self.best.held_out.rows)
        if self.data.power:
            means = np.array([choice.held_out.predicted for choice in self.choices])
            return deviance_blend_weights(means, scored, self.data.power)
        actual = scored.values
        if self.data.classes:
            actual = actual[:, None] == np.arange(len(self.data.classes))
        residuals = [root_weighted(choice.held_out.values - actual, scored.weights) for choice in self.choices]
        return blend_weights(np.array([each.ravel() for each in residuals]))

    @cached_property
    def threshold(self) -> Threshold | None:
        """The one that is learned, if there is a goal for it."""
        goal = self.procedure.threshold_goal
        if goal is None:
            return None
        on_folds = goal.threshold(self._values, self.data.target.take(self.best.held_out.rows), self.data.positive)
        pairs = zip(self.weights, self.choices, strict=True)
        fitted = np.sum([weight * choice.fitted for weight, choice in pairs if weight], axis=0)
        return goal.carried_over(on_folds, fitted, self.data.target)

    @cached_property
    def held_out(self) -> HeldOut:
        """The model's answers for held-out rows."""
        best = self.best.held_out
        if self._is_best_as_it_is:
            return best
        loss = self.procedure.loss.over(self.data.target.take(best.rows))
        decision = loss.decision(self.folds.training_class_sizes(self.data)[best.splits].T)
        if self.threshold:
            decision = replace(decision, threshold=self.threshold)
        predicted = decision.apply(Prediction(self._values.T[..., None]))[:, 0]
        probabilities = self._values if self.data.classes else best.probabilities
        return replace(best, predicted=predicted, probabilities=probabilities).scored(loss, self.data.target)

    @property
    def cv_error(self) -> float:
        return self.best.cv_error if self._is_best_as_it_is else self.held_out.error(self.data.target)

    @property
    def _is_best_as_it_is(self) -> bool:
        return np.count_nonzero(self.weights) == 1 and self.weights[winner(self.ranks)] > 0 and not self.threshold

    @cached_property
    def _values(self) -> Floats:
        pairs = zip(self.weights, self.choices, strict=True)
        values: Floats = np.sum([weight * choice.held_out.values for weight, choice in pairs if weight], axis=0)
        return values


@dataclass(frozen=True)
class Fit:
    """A procedure carried out on some rows."""

    procedure: Procedure
    data: Dataset
    selection: Selection | None
    refits: dict[str, GridFit]  # by candidate, as they are needed

    def alone(self, choice: Choice) -> "Fit":
        """As if that candidate were the only one; its refit is shared."""
        assert self.selection is not None
        selection = self.selection.alone(choice)
        return Fit(selection.procedure, self.data, selection, self.refits)

    @property
    def chosen(self) -> Sequence[Candidate]:
        """Each candidate at its chosen value."""
        return [choice.candidate for choice in self.selection.choices] if self.selection else self.procedure.candidates

    @cached_property
    def model(self) -> FittedModel:
        weights = self.selection.weights.tolist() if self.selection else [1.0]
        in_use = [(each, weight) for each, weight in zip(self.chosen, weights, strict=True) if weight]
        candidates = [each for each, _ in in_use]
        if len(candidates) > 1 and Fitting(candidates, self.data).can_fit_all_at_once:
            in_parallel(self.refit, candidates)
        members = [self._member(each, weight) for each, weight in in_use]
        class_sizes = self.refits[members[0].name].class_sizes if len(members) == 1 else self.data.class_totals
        decision = self.procedure.loss.decision(class_sizes)
        if self.selection and self.selection.threshold:
            decision = replace(decision, threshold=self.selection.threshold)
        return FittedModel(tuple(members), decision)

    def refit(self, candidate: Candidate) -> GridFit:
        """One of the `chosen`, on all rows."""
        if candidate.name not in self.refits:
            choices = {each.candidate.name: each for each in self.selection.choices} if self.selection else {}
            choice = choices.get(candidate.name)
            self.refits[candidate.name] = choice.refit if choice else candidate.fit(self.data, self.procedure.seed)
        refit = self.refits[candidate.name]
        if refit.remarks.skipped:
            problem = f"{candidate.name} cannot be fitted: {refit.remarks.skipped[0]}."
            if remedy := candidate.learner.remedy_for_failure():
                raise UserError(problem, remedy, "learner")
            raise UserError(problem, "Use a simpler grid value or a penalised learner, or more rows.", "grid")
        return refit

    def _member(self, candidate: Candidate, weight: float) -> Member:
        refit = self.refit(candidate)
        ((_, path),) = refit.paths
        return Member(candidate.name, candidate.learner.name, candidate.grid[0], refit.encoding, path, weight)


def winner(ranks: Sequence[float]) -> int:
    """The best candidate; the earlier of equals."""
    return int(ties_with_least(np.array(ranks)).argmax())
