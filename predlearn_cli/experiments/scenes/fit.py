"""What the figure of a fit draws: points, curves and surfaces, in the data's units."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from predlearn_cli.config.scalars import option_value
from predlearn_cli.core.arrays import Bools, Floats, Ints, cross_table
from predlearn_cli.core.candidate import Candidate, Params
from predlearn_cli.core.dataset import Dataset
from predlearn_cli.core.errors import UserError
from predlearn_cli.core.model import Model
from predlearn_cli.experiments.scenes.data import MOST_POINTS, axis_label
from predlearn_cli.experiments.setup import Experiment

MOST_OVERLAID = 6
MESH = 160


@dataclass(frozen=True)
class Panel:
    """One axes of a fit. `kind` says which of the optional parts are there."""

    kind: str  # line, chances, boundary, clusters, density, levels, agreement or confusion
    name: str
    params: list[Params]
    labels: tuple[str, str]
    x: Floats  # the rows: (n,) or (n, 2)
    y: Floats
    mesh: Sequence[Floats] = ()
    fits: Sequence[Floats] = ()  # on the mesh, per value
    fold_fits: Sequence[Floats] = ()
    held_out: Bools | None = None
    truth: tuple[Floats, Floats] | None = None
    marks: Sequence[Floats] = ()  # knots per value, or centres
    classes: tuple[str, ...] = ()


def fit_scene(experiment: Experiment, chosen: Sequence[Candidate], asked: Sequence[str] = ()) -> list[Panel]:
    drawn = [
        _values_to_draw(each, choice, asked)
        for each, choice in zip(experiment.procedure.candidates, chosen, strict=True)
    ]
    if asked and all(each is choice for each, choice in zip(drawn, chosen, strict=True)):
        raise UserError(
            "No candidate has that grid key.", "Write it as in --at k=4, or --at degree=3,lambda=0.1.", "--at"
        )
    return [panel for candidate in drawn for panel in _panels(experiment, candidate)]


def _values_to_draw(candidate: Candidate, chosen: Candidate, asked: Sequence[str]) -> Candidate:
    """Those asked for with --at; else the whole grid if it has two values; else the chosen one."""
    if not asked:
        return candidate if len(candidate.grid) == 2 else chosen
    if len(asked) > MOST_OVERLAID:
        raise UserError(f"At most {MOST_OVERLAID} values can be told apart.", "Ask for fewer.", "--at")
    grid, keys = [], list(chosen.grid[0])
    for text in asked:
        pairs = [part.rpartition("=") for part in text.split(",")]
        params = {key.strip() or next(iter(candidate.axes or keys), ""): value.strip() for key, _, value in pairs}
        if len(params) < len(pairs):
            raise UserError(f"'{text}' gives one key several values.", "Repeat the option: --at 1 --at 4.", "--at")
        if all(key in keys for key in params):
            try:
                typed = {
                    key: option_value(option, params[key])
                    for key in params
                    if (option := candidate.learner.grid_option(key))
                }
            except ValueError as error:
                raise UserError(str(error), place="--at") from None
            grid.append(chosen.grid[0] | typed)
    return replace(candidate, grid=grid) if grid else chosen


def _panels(experiment: Experiment, candidate: Candidate) -> list[Panel]:
    """For each value of the candidate's grid."""
    data = experiment.study.data
    singles = [candidate.only(index) for index in range(len(candidate.grid))]
    for single in singles:
        single.check(data)
    if data.task == "density":
        return [_density(experiment, singles, j) for j in range(min(len(data.features), 6))]
    drawable = len(data.numeric) if len(data.numeric) == len(data.features) else 0
    if data.task == "clustering":
        return [_clusters(experiment, single) for single in singles]
    if drawable == 1 and data.task == "regression":
        return [_line(experiment, singles)]
    if drawable in (1, 2) and data.classes:
        return [_regions(experiment, single) for single in singles]
    return [_agreement(experiment, single) for single in singles]


def _model(experiment: Experiment, single: Candidate) -> Model:
    return experiment.procedure.alone(single).fit(experiment.study.data).model


def _labels(experiment: Experiment) -> list[str]:
    schema = experiment.study.schema
    return [axis_label(name, schema) for name in (*(feature.name for feature in schema.features), schema.target)]


def _sample(data: Dataset) -> Ints:
    return np.sort(np.random.default_rng(0).permutation(len(data))[:MOST_POINTS])


def _mesh(column: Floats, points: int, margin: float) -> Floats:
    low, high = np.nanmin(column), np.nanmax(column)
    reach = margin * (high - low or 1)
    return np.linspace(low - reach, high + reach, points)


def _parameters(model: Model) -> dict[str, Any]:
    (member,) = model.members
    return member.path.parameters(member.encoding, ())


def _line(experiment: Experiment, singles: list[Candidate]) -> Panel:
    study, procedure, data = experiment.study, experiment.procedure, experiment.study.data
    domain = study.population.x if study.population else data.x  # the truth shows what extrapolation costs
    mesh, rows, models = _mesh(domain, 600, 0.01), _sample(data), [_model(experiment, single) for single in singles]
    folds = procedure.splitter.make(data, procedure.seed)
    train = folds.train_rows(data, 0, folds.count - 1)
    on_fold = [singles[0].fit(data, procedure.seed, train)] if len(singles) == 1 else []
    return Panel(
        "line",
        singles[0].name,
        [single.grid[0] for single in singles],
        (_labels(experiment)[0], _labels(experiment)[-1]),
        data.x[rows, 0],
        data.y[rows],
        mesh=[mesh],
        fits=[model.predict(mesh[:, None])[0] for model in models],
        fold_fits=[
            prediction.values[:, 0]
            for fit in on_fold
            if not fit.remarks.skipped
            for _, prediction in fit.predictions(mesh[:, None])
        ],
        held_out=~np.isin(rows, train),
        truth=(study.population.x[:, 0], study.population.y) if study.population else None,
        marks=[np.asarray(_parameters(model).get("knots", [])) for model in models],
    )


def _regions(experiment: Experiment, single: Candidate) -> Panel:
    data, labels, model = experiment.study.data, _labels(experiment), _model(experiment, single)
    rows = _sample(data)
    if len(data.features) == 1:
        mesh, kind = [_mesh(data.x, 400, 0.03)], "chances"
        fits, labels = model.predict(mesh[0][:, None])[1], [labels[0], "probability"]
    else:
        mesh, kind = [_mesh(column, MESH, 0.05) for column in data.x.T], "boundary"
        fits = model.predict(np.column_stack([axis.ravel() for axis in np.meshgrid(*mesh)]))[0].reshape(MESH, MESH)
    return Panel(
        kind,
        single.name,
        [single.grid[0]],
        (labels[0], labels[1]),
        data.x[rows],
        data.y[rows],
        mesh,
        [fits],
        classes=data.classes,
    )


def _agreement(experiment: Experiment, single: Candidate) -> Panel:
    data, procedure, target = experiment.study.data, experiment.procedure, _labels(experiment)[-1]
    held_out = procedure.alone(single).select(data, keep=True).held_out
    held_out = held_out.take(np.unique(held_out.rows, return_index=True)[1])  # the first repeat
    labels = (f"actual {target}", f"predicted {target}, held out")
    kept = np.isin(held_out.rows, _sample(data))
    panel = Panel(
        "agreement", single.name, [single.grid[0]], labels, data.y[held_out.rows[kept]], held_out.predicted[kept]
    )
    if not data.classes:
        return panel
    shape = (len(data.classes), len(data.classes))  # actual down and predicted across, as in the tables
    counts = cross_table(data.y[held_out.rows], held_out.predicted.astype(int), shape)
    return replace(panel, kind="confusion", labels=labels[::-1], fits=[counts], classes=data.classes)


def _clusters(experiment: Experiment, single: Candidate) -> Panel:
    """Above two inputs, on their first two principal components."""
    data, model = experiment.study.data, _model(experiment, single)
    x = data.x[_sample(data)]
    encoding = model.members[0].encoding
    z, centres, labels = encoding.apply(x), np.asarray(_parameters(model)["centres"]), encoding.names
    points, clusters = encoding.restore(z), model.predict(x)[0]
    if z.shape[1] > 2:
        axes, labels = (
            np.linalg.svd(z - z.mean(axis=0), full_matrices=False)[2][:2].T,
            ["first principal component", "second principal component"],
        )
        points, centres = (
            (each - z.mean(axis=0)) @ axes for each in (z, (centres - encoding.offset) * encoding.factor)
        )
    elif z.shape[1] == 1:
        points, centres = np.c_[points, clusters + 1], np.c_[centres, np.arange(len(centres)) + 1]
        labels = [*labels, "cluster"]
    return Panel("clusters", single.name, [single.grid[0]], (labels[0], labels[1]), points, clusters, marks=[centres])


def _density(experiment: Experiment, singles: list[Candidate], j: int) -> Panel:
    """Each estimate is a product over columns or kernels, so its margin is the same estimate on that column alone."""
    data, feature = experiment.study.data, experiment.study.data.features[j]
    alone = replace(data, x=data.x[:, [j]], features=(feature,))
    margin = replace(experiment, study=replace(experiment.study, data=alone))
    mesh = _mesh(alone.x, 400, 0.15) if feature.levels is None else np.arange(len(feature.levels), dtype=float)
    fits = [
        np.exp(_model(margin, replace(each, preprocess=replace(each.preprocess, fixed=None))).predict(mesh[:, None])[0])
        for each in singles
    ]
    column = alone.x[~np.isnan(alone.x)]
    labels = (_labels(experiment)[j], "density" if feature.levels is None else "probability")
    kind = "density" if feature.levels is None else "levels"
    return Panel(
        kind,
        singles[0].name,
        [each.grid[0] for each in singles],
        labels,
        column,
        column,
        [mesh],
        fits,
        classes=feature.levels or (),
    )
