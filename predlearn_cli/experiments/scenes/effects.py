"""Partial dependence: the mean prediction as one feature moves, and the others stay as they are in the data."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from predlearn_cli.base.errors import UserError
from predlearn_cli.core.arrays import Floats, Ints
from predlearn_cli.core.candidate import Params
from predlearn_cli.core.dataset import Dataset
from predlearn_cli.core.description import TermCurve
from predlearn_cli.core.features.calendar import WEEKDAYS, Calendar, learnable_parts
from predlearn_cli.core.features.encoding import MISSING_LEVEL
from predlearn_cli.core.features.screening import most_associated
from predlearn_cli.core.model import FittedModel
from predlearn_cli.core.rows import Rows
from predlearn_cli.data.schema import Schema
from predlearn_cli.experiments.coefficients import NORMAL_QUANTILE
from predlearn_cli.experiments.fit import Fitted
from predlearn_cli.experiments.positive import odds_class
from predlearn_cli.experiments.scenes.axes import Axis, sample
from predlearn_cli.runtime.threads import in_parallel

MOST_FEATURES = 6
MOST_TERMS = 12  # of an additive model, whose curves cost nothing to draw
MOST_RANKED = 100  # features that are tried for a place among those
MOST_LEVELS = 12
MOST_CLASSES = 8
MOST_ROWS = 400  # that are averaged over; fewer of a wide table
LEAST_ROWS = 20
MOST_CELLS = 500_000
MESH = 40
SEASONAL_MESH = 160  # enough to show the seasons of a dozen years
FEW = 10  # values of a number, which are then drawn as they are


@dataclass(frozen=True)
class PartialDependence:
    axis: Axis
    x: Floats  # (points,) in the data's units; for a category, 0, 1, …
    means: Floats  # (points, outputs)
    levels: Sequence[str] = ()
    deciles: Sequence[float] = ()  # of a number
    reach: Floats | None = None  # (points, outputs): half the width of a 95% band
    dof: float | None = None  # of an additive model's term


@dataclass(frozen=True)
class EffectsScene:
    name: str
    params: Params
    label: str  # of what is predicted
    classes: Sequence[str]  # a name for each output, if there are several
    effects: Sequence[PartialDependence]  # the strongest first


def effects_scene(result: Fitted) -> EffectsScene:
    """Of the model that `fit` delivers. Logged columns are back in their own units, by geometric means."""
    experiment, model = result.experiment, result.predictor.model
    data, schema = experiment.study.data, experiment.study.schema
    if terms := terms_scene(result):
        return terms
    averaged = data.take(sample(len(data), int(np.clip(MOST_CELLS // len(data.features), LEAST_ROWS, MOST_ROWS))))
    rows = averaged.x
    codes = _shown_classes(data)

    def predict_changed(change: tuple[int, Floats]) -> Floats:
        _, values = model.predict(averaged.with_x(_with(rows, *change)))
        return values[:, codes] if data.classes else values[:, None]

    def predict(changes: Sequence[tuple[int, Floats]]) -> Floats:
        """(changes, rows, outputs). A change is a feature's place and its values."""
        in_turn = model.takes_frame  # another library's estimator may not bear threads
        return np.array(list(map(predict_changed, changes)) if in_turn else in_parallel(predict_changed, changes))

    def means_at(j: int, points: Iterable[Floats]) -> Floats:
        """(points, outputs). A point is one value of the feature, or one for each row."""
        weights = averaged.target.without_censoring_weights().weights
        means = np.average(predict([(j, point) for point in points]), axis=1, weights=weights)
        return np.exp(means) if experiment.target_logged else means

    # A feature leads if predictions move when it is swapped between rows; unlike an average, that sees interactions.
    donors = np.random.default_rng(0).permutation(len(rows))
    tried = [j for j in _tried(model, data) if data.features[j].name not in schema.opaque]
    no_change = (0, rows[:, 0])
    usual, *swapped = predict([no_change, *((j, rows[donors, j]) for j in tried)])
    moves = {j: np.abs(each - usual).mean() for j, each in zip(tried, swapped, strict=True)}
    if not moves:
        remedy = "Try --kind words." if result.words else "Check `dataset.features`."
        raise UserError("No number or category varies, so no effect can be drawn.", remedy, "--kind")
    effects: list[PartialDependence] = []
    for j in sorted(moves, key=lambda j: -moves[j])[:MOST_FEATURES]:
        if data.features[j].name in schema.calendar:
            effects += _of_calendar(data, schema, j, rows[:, j], partial(means_at, j))
        else:
            values = _values(data, j)
            effects.append(_effect(data, schema, j, values, means_at(j, values)))
    effects = effects[:MOST_FEATURES]

    names = [data.classes[code] for code in codes]
    measure = "share answering" if result.name in experiment.without_probabilities else "probability of"
    if len(names) == 1:
        return EffectsScene(result.name, result.params, f"{measure} {schema.class_name(names[0])}", (), effects)
    label = f"{measure} each class" if names else f"predicted {schema.rate_name}"
    return EffectsScene(result.name, result.params, label, names, effects)


def terms_scene(result: Fitted) -> EffectsScene | None:
    """An additive model's own curves, on the scale on which they add up. None for any other model."""
    data, schema = result.experiment.study.data, result.experiment.study.schema
    member, *others = result.predictor.model.members
    curves = () if others else member.path.toward(odds_class(data)).term_curves()
    if not curves:
        return None
    outputs: list[int] = [0]
    label = f"ln {schema.rate_name}" if data.power or result.experiment.target_logged else schema.target
    if len(data.classes) == 2:
        label = f"the log-odds of {schema.class_name(data.classes[odds_class(data)])}"
    elif data.classes:
        label = "each class's score"
        outputs = _shown_classes(data)
        if curves[0].effect.shape[1] < len(data.classes):  # outlier removal took a whole class
            return None
    names = [data.classes[code] for code in outputs] if len(outputs) > 1 else []
    terms = [_term(data, schema, curve, outputs) for curve in curves[:MOST_TERMS]]
    return EffectsScene(result.name, result.params, f"effect on {label}", names, terms)


def _term(data: Dataset, schema: Schema, curve: TermCurve, outputs: list[int]) -> PartialDependence:
    """A category shows the levels that are best known."""
    points = np.arange(len(curve.x))
    if curve.levels:
        points = np.sort(np.argsort(curve.standard_error.mean(axis=1), kind="stable")[:MOST_LEVELS])
    effect = curve.effect[points][:, outputs]
    names = [feature.name for feature in data.features]
    if curve.levels:
        term = PartialDependence(Axis(curve.feature), np.arange(len(points)), effect, [curve.levels[i] for i in points])
    elif curve.feature in names and curve.feature not in schema.opaque:
        term = _effect(data, schema, names.index(curve.feature), curve.x, effect)
    else:  # preprocessing made it
        term = PartialDependence(Axis(curve.feature), curve.x, effect)
    return replace(term, reach=NORMAL_QUANTILE * curve.standard_error[points][:, outputs], dof=curve.dof)


def _of_calendar(
    data: Dataset, schema: Schema, j: int, days: Floats, means_at: Callable[[Iterable[Floats]], Floats]
) -> Iterator[PartialDependence]:
    """Along time, each of the `days` keeps its place in the short cycles, which a coarse mesh would turn into noise."""
    name, parts = data.features[j].name, learnable_parts(data.x[:, j])
    cycle = len(WEEKDAYS) if "weekday" in parts else int("hour" in parts)
    mesh = _values(data, j)
    if "day of year" in parts:
        cycles = int((mesh[-1] - mesh[0]) / (cycle or 1))  # a finer mesh would only repeat the rows' dates
        mesh = np.linspace(mesh[0], mesh[-1], min(cycles + 1, SEASONAL_MESH))
    dates = [days + cycle * np.round((day - days) / cycle) for day in mesh] if cycle else mesh
    yield _effect(data, schema, j, mesh, means_at(dates))
    for part, length in (("weekday", 1), ("hour", 1 / 24)):  # in days
        if part in parts:
            own = Calendar(0, (part,)).apply(Rows(days[:, None])).x[:, 1]
            codes = np.unique(own[~np.isnan(own)]).astype(int)
            means = means_at(days + (code - own) * length for code in codes)
            levels = [WEEKDAYS[code] for code in codes] if part == "weekday" else ()
            yield PartialDependence(Axis(f"{name}: {part}"), np.arange(len(codes)) if levels else codes, means, levels)


def _shown_classes(data: Dataset) -> list[int]:
    """The positive one of two, or the commonest."""
    if len(data.classes) == 2:
        return [data.positive]
    return sorted(np.argsort(-data.class_sizes, kind="stable")[:MOST_CLASSES].tolist())


def _tried(model: FittedModel, data: Dataset) -> list[int]:
    """The features in use that vary; of too many, those most associated with the target."""
    varies = np.fmax.reduce(data.x) > np.fmin.reduce(data.x)
    if model.selected:
        varies &= np.isin([feature.name for feature in data.features], model.selected)
    tried: Ints = np.flatnonzero(varies)
    if len(tried) > MOST_RANKED:
        narrowed = data.with_features(tried)
        tried = tried[most_associated(narrowed, MOST_RANKED)]
    return list(map(int, tried))


def _with(rows: Floats, j: int, values: Floats) -> Floats:
    changed = rows.copy()
    changed[:, j] = values
    return changed


def _values(data: Dataset, j: int) -> Floats:
    """The commonest levels, a gap counting as one; a number's few values; or a mesh over all but its extremes."""
    distinct, counts = np.unique(data.x[:, j], return_counts=True)
    if data.features[j].levels is not None:
        return np.sort(distinct[np.argsort(-counts, kind="stable")[:MOST_LEVELS]])
    present: Floats = distinct[~np.isnan(distinct)]
    if len(present) <= FEW or (len(present) <= MESH and (present == present.round()).all()):
        return present
    low, high = np.nanpercentile(data.x[:, j], [0.5, 99.5])
    return np.linspace(low, high, MESH) if low < high else np.linspace(present[0], present[-1], MESH)


def _effect(data: Dataset, schema: Schema, j: int, values: Floats, means: Floats) -> PartialDependence:
    name, levels = data.features[j].name, data.features[j].levels
    if levels is not None:
        labels = [MISSING_LEVEL if np.isnan(code) else levels[int(code)] for code in values]
        return PartialDependence(Axis(name), np.arange(len(values)), means, levels=labels)
    deciles = np.nanpercentile(data.x[:, j], np.arange(10, 100, 10))
    if name in schema.logged:
        return PartialDependence(Axis(name, "log"), np.exp(values), means, deciles=np.exp(deciles).tolist())
    return PartialDependence(Axis.of(name, schema), values, means, deciles=deciles.tolist())
