"""What the figure of a fit draws: points, curves, surfaces and trees."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from predlearn_cli.base.caching import cached_property
from predlearn_cli.base.errors import UserError
from predlearn_cli.config.scalars import option_value
from predlearn_cli.core.arrays import Floats, cross_table
from predlearn_cli.core.candidate import Candidate, Params
from predlearn_cli.core.learner import Training
from predlearn_cli.core.model import FittedModel
from predlearn_cli.core.resampling.nested import BLEND
from predlearn_cli.core.resampling.procedure import Procedure
from predlearn_cli.core.resampling.scores import HeldOut
from predlearn_cli.core.rows import Rows
from predlearn_cli.data.study import Study
from predlearn_cli.experiments.fit import Fitted
from predlearn_cli.experiments.scenes import panels
from predlearn_cli.experiments.scenes.axes import MOST_POINTS, Axis, sample

MOST_OVERLAID = 6
MOST_MARGINS = 6
MESH = 160
HOLDOUT = 0.2  # of a large table, on its HTML page


@dataclass(frozen=True)
class _Subject:
    """What is drawn: one candidate at one value, or the blend of all at theirs."""

    study: Study
    procedure: Procedure
    fitted: FittedModel | None = None  # if that has been done already

    @property
    def candidate(self) -> Candidate:
        return self.procedure.candidates[0]

    @property
    def name(self) -> str:
        return BLEND if self.procedure.blends else self.candidate.name

    @property
    def params(self) -> Params:
        return {} if self.procedure.blends else self.candidate.grid[0]

    @cached_property
    def model(self) -> FittedModel:
        return self.fitted or self.procedure.fit(self.study.data).model

    @property
    def parameters(self) -> dict[str, Any]:
        member = self.model.members[0]
        return {} if self.procedure.blends else member.path.parameters(member.encoding, ())

    def axis(self, feature: int) -> Axis:
        return Axis.of(self.study.data.features[feature].name, self.study.schema)


def fit_scene(result: Fitted, asked: Sequence[str] = ()) -> panels.FitScene:
    """Every candidate, at the values `asked` for with --at, and their blend if there is one."""
    procedure = result.experiment.procedure
    pairs = list(zip(procedure.candidates, result.chosen, strict=True))
    if len(asked) > MOST_OVERLAID:
        raise UserError(f"At most {MOST_OVERLAID} values can be told apart.", "Ask for fewer.", "--at")
    grids = [_asked_values(given, chosen, asked) for given, chosen in pairs]
    if asked and not any(grids):
        remedy = "Write it as in --at k=4, or --at degree=3,lambda=0.1."
        raise UserError("No candidate has that grid key.", remedy, "--at")
    groups = []
    for (given, chosen), grid in zip(pairs, grids, strict=True):
        shows_both = not asked and given.is_complete and len(given.grid) == 2
        values = given.grid if shows_both else grid or chosen.grid
        groups.append([_subject(result, [chosen.at(params)]) for params in values])
    if procedure.blends and not asked:
        groups.append([_subject(result, result.chosen)])
    return _scene(groups)


def delivered_scene(result: Fitted) -> panels.FitScene:
    """Only the model that `fit` delivers. Of a large table one part is held out, which has points enough.

    With a test file, whose rows are drawn instead, no folds are run, and the scene may be empty.
    """
    subject = _subject(result, [each for each in result.chosen if result.name in (each.name, BLEND)])
    splitter = subject.procedure.splitter
    if HOLDOUT * len(subject.study.data) > MOST_POINTS and not (splitter.column or splitter.holdout or splitter.start):
        splitter = replace(splitter, holdout=HOLDOUT, repeats=1)
    subject = replace(subject, procedure=replace(subject.procedure, splitter=splitter))
    return _scene([[subject]], hold_out=result.tested is None)


def held_out_panel(study: Study, name: str, params: Params, held_out: HeldOut) -> panels.Panel:
    """Predicted against actual, in the first repeat."""
    data = study.data
    held_out = held_out.take(np.unique(held_out.rows, return_index=True)[1])
    target = Axis("outcome at the horizon") if study.schema.event else Axis.of(study.schema.target, study.schema)
    actual = replace(target, label=f"actual {target.label}")
    predicted = replace(target, label=f"predicted {target.label}, held out")
    if data.classes:
        scored = data.target.take(held_out.rows).normalised()
        counts = cross_table(scored.values, held_out.predicted.astype(int), (len(data.classes),) * 2, scored.weights)
        return panels.Confusion(name, params, predicted, actual, data.classes, counts)
    shown = held_out.take(sample(len(held_out.rows)))
    return panels.Agreement(name, params, actual, predicted, data.y[shown.rows], shown.predicted)


def _asked_values(given: Candidate, chosen: Candidate, asked: Sequence[str]) -> list[Params]:
    """Those whose keys the candidate has. Its other keys keep their chosen values."""
    learner, choice = given.learner, chosen.grid[0]
    varied = [learner.axis.name] if learner.axis and not given.is_complete else list(given.axes or choice)
    bare_key = varied[0] if varied else ""
    grid = []
    for text in asked:
        pairs = [part.rpartition("=") for part in text.split(",")]
        spelled = {key.strip() or bare_key: value.strip() for key, _, value in pairs}
        if len(spelled) < len(pairs):
            raise UserError(f"'{text}' gives one key several values.", "Repeat the option: --at 1 --at 4.", "--at")
        if spelled.keys() <= choice.keys():
            options = {key: learner.grid_option(key) for key in spelled}
            try:
                grid.append(choice | {key: option_value(each, spelled[key]) for key, each in options.items() if each})
            except ValueError as error:
                raise UserError(str(error), place="--at") from None
    return grid


def _subject(result: Fitted, candidates: Sequence[Candidate]) -> _Subject:
    study = result.experiment.study
    for candidate in candidates:
        candidate.check(study.data)
    subject = _Subject(study, replace(result.experiment.procedure, candidates=candidates))
    is_delivered = (subject.name, subject.params) == (result.name, result.params)
    return replace(subject, fitted=result.predictor.model) if is_delivered else subject


def _scene(groups: Sequence[Sequence[_Subject]], hold_out: bool = True) -> panels.FitScene:
    """A group holds one candidate's values."""
    study = groups[0][0].study
    data = study.data
    all_numbers = len(data.numeric) == len(data.features) and not (study.schema.opaque or study.schema.calendar)
    inputs = len(data.features) if all_numbers and not study.schema.event else 0  # a censored row has no class to draw
    drawn: list[panels.Panel] = []
    diagrams: list[panels.Diagram] = []
    for subjects in groups:
        trees = [tree for tree in map(_diagram, subjects) if tree]
        diagrams += trees
        if data.task == "density":
            drawn += [_density(subjects, j) for j in range(min(len(data.features), MOST_MARGINS))]
        elif data.task == "clustering":
            drawn += map(_clusters, subjects)
        elif inputs == 1:
            drawn += map(_probabilities, subjects) if data.classes else [_regression(subjects)]
        elif inputs == 2 and data.classes:
            drawn += map(_boundary, subjects)
        elif hold_out and not trees:
            drawn += map(_held_out, subjects)
    return panels.FitScene(drawn, diagrams)


def _diagram(subject: _Subject) -> panels.Diagram | None:
    if subject.procedure.blends or not subject.candidate.learner.raw_inputs:  # as a tree takes them
        return None
    data = subject.study.data
    (member,) = subject.model.members
    inputs = member.encoding.apply(data)
    root = member.path.diagram(Training(inputs, data.target, data.task, data.classes, subject.procedure.seed))
    return panels.Diagram(subject.name, subject.params, root) if root else None


def _mesh(column: Floats, points: int, margin: float) -> Floats:
    low, high = np.nanmin(column), np.nanmax(column)
    reach = margin * (high - low or 1)
    return np.linspace(low - reach, high + reach, points)


def _regression(subjects: Sequence[_Subject]) -> panels.Regression:
    first = subjects[0]
    study, procedure = first.study, first.procedure
    data, population = study.data, study.population
    mesh = _mesh(population.x if population else data.x, 600, 0.01)  # the truth shows what extrapolation costs
    folds = procedure.splitter.make(data, procedure.seed)
    train = folds.train_rows(data, 0, folds.count - 1)
    fold_fit = None
    if len(subjects) == 1 and not procedure.blends:
        for _, prediction in first.candidate.fit(data, procedure.seed, train).predictions(Rows(mesh[:, None])):
            fold_fit = prediction.values[:, 0]
    fits = [
        panels.Overlay(each.params, each.model.predict(Rows(mesh[:, None]))[0], each.parameters.get("knots", ()))
        for each in subjects
    ]
    rows = sample(len(data))
    return panels.Regression(
        first.name,
        first.params if len(subjects) == 1 else {},
        first.axis(0),
        Axis.of(study.schema.rate_name, study.schema),
        x=data.x[rows, 0],
        y=(data.y / data.target.exposure)[rows],
        held_out=~np.isin(rows, train),
        mesh=mesh,
        fits=fits,
        fold_fit=fold_fit,
        truth=(population.x[:, 0], population.y) if population else None,
    )


def _probabilities(subject: _Subject) -> panels.Probabilities:
    data = subject.study.data
    shown = data.take(sample(len(data)))
    mesh = _mesh(data.x, 400, 0.03)
    _, probabilities = subject.model.predict(Rows(mesh[:, None]))
    axes = subject.axis(0), Axis("probability")
    return panels.Probabilities(
        subject.name, subject.params, *axes, shown.x[:, 0], shown.y, data.classes, mesh, probabilities
    )


def _boundary(subject: _Subject) -> panels.Boundary:
    data = subject.study.data
    shown = data.take(sample(len(data)))
    mesh = [_mesh(column, MESH, 0.05) for column in data.x.T]
    plane = np.column_stack([each.ravel() for each in np.meshgrid(*mesh)])
    answers = subject.model.predict(Rows(plane))[0].reshape(MESH, MESH)
    axes = subject.axis(0), subject.axis(1)
    return panels.Boundary(subject.name, subject.params, *axes, shown.x, shown.y, data.classes, mesh, answers)


def _held_out(subject: _Subject) -> panels.Panel:
    selection = subject.procedure.select(subject.study.data, keep=True)
    return held_out_panel(subject.study, subject.name, subject.params, selection.held_out)


def _clusters(subject: _Subject) -> panels.Clusters:
    """Above two inputs, on their first two principal components."""
    data, encoding = subject.study.data, subject.model.members[0].encoding
    x = data.x[sample(len(data))]
    z = encoding.apply(Rows(x)).matrix
    codes, _ = subject.model.predict(Rows(x))
    points = encoding.restore(z)
    centres = np.asarray(subject.parameters["centres"])
    axes = [Axis.of(name, subject.study.schema) for name in encoding.names[:2]]
    if z.shape[1] > 2:
        mean = z.mean(axis=0)
        components = np.linalg.svd(z - mean, full_matrices=False).Vh[:2].T
        points = (z - mean) @ components
        centres = ((centres - encoding.offset) * encoding.factor - mean) @ components
        axes = [Axis("first principal component"), Axis("second principal component")]
    elif z.shape[1] == 1:
        points = np.c_[points, codes + 1]
        centres = np.c_[centres, np.arange(len(centres)) + 1]
        axes.append(Axis("cluster"))
    return panels.Clusters(subject.name, subject.params, axes[0], axes[1], points, codes, centres)


def _density(subjects: Sequence[_Subject], j: int) -> panels.Panel:
    """Each estimate is a product over columns or kernels, so its margin is the same estimate on that column alone."""
    first = subjects[0]
    alone = first.study.data.with_features(np.array([j]))
    levels = alone.features[0].levels
    mesh = _mesh(alone.x, 400, 0.15) if levels is None else np.arange(len(levels), dtype=float)
    fits = []
    for each in subjects:
        candidate = replace(each.candidate, preprocess=replace(each.candidate.preprocess, fixed=None))
        log_densities, _ = each.procedure.alone(candidate).fit(alone).model.predict(Rows(mesh[:, None]))
        fits.append(panels.Overlay(each.params, np.exp(log_densities)))
    if levels is not None:
        return panels.Levels(first.name, first.params, first.axis(j), Axis("probability"), levels, fits[0].values)
    params = first.params if len(subjects) == 1 else {}
    return panels.Density(first.name, params, first.axis(j), Axis("density"), alone.x[~np.isnan(alone.x)], mesh, fits)
