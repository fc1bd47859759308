"""`candidates`: a simple model, and flexible ones that fail in different ways, as far as the table can afford them."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from predlearn_cli.base.errors import UserError
from predlearn_cli.core.dataset import Dataset
from predlearn_cli.core.learner import Learner
from predlearn_cli.experiments.starter.lines import Line, offer
from predlearn_cli.experiments.starter.timing import Shape, fit_seconds
from predlearn_cli.learners import LEARNERS
from predlearn_cli.learners.kernels.gaussian_process import MOST_ROWS
from predlearn_cli.learners.trees.booster import require_lightgbm
from predlearn_cli.learners.unskewing import skewness

PURPOSES = {
    "ridge": "a linear model: steady, and easy to read",
    "logistic": "a linear model: steady, and easy to read",
    "logistic-gd": "a linear model, by gradient steps as it has many weights",
    "cox": "proportional hazards: steady, and easy to read",
    "lasso": "a linear model that keeps a short list of features",
    "additive": "a smooth curve for each feature",
    "gaussian-bayes": "a normal for each class: quick with many classes",
    "naive-bayes": "takes each feature alone, so it needs few rows and little time",
    "gaussian-process": "a smooth surface that learns which features matter",
    "gaussian-process-log": "the same on a log scale, as the target is skewed",
    "network": "a neural network, for features that act together",
    "knn": "follows the most similar rows",
    "boosting": "trees, for thresholds and interactions",
    "forest": "the mean of many deep trees",
}

FIT_SECONDS = 10  # of one core, for one fit
NETWORKS_SECONDS = 6  # for several networks together
MOST_NETWORKS = 3
QUICK_RATE = 0.16  # of boosting: half the rounds, which in a blend costs next to nothing but on large tables

TINY = 50  # rows; with fewer, trees and networks learn little but noise
LARGE = 3000  # rows, from which depth and small steps earn their time
MANY_CLASSES = 30  # with more, a score or a tree for each class is too slow
FEW_FEATURES = 10
WIDE = 0.1  # features per row, from which it pays to drop some
VERY_WIDE = 20  # the same, from which only a sparse model can learn
SLIGHTLY_SKEWED = 0.5


@dataclass(frozen=True)
class Proposal:
    learner: str
    options: dict[str, Any] = field(default_factory=dict)
    name: str | None = None  # where the learner stands twice

    @property
    def configured(self) -> Learner:
        return LEARNERS[self.learner](**self.options)

    @property
    def lines(self) -> Iterator[Line]:
        written = {"name": self.learner, **self.options} if self.options else self.learner
        yield Line("- learner", written, PURPOSES[self.name or self.learner])
        if self.name:
            yield Line("  name", self.name)


@dataclass(frozen=True)
class Shortlist:
    proposals: list[Proposal]  # the simplest first, as it then wins a tie
    shape: Shape
    offered: str | None = None
    note: str = ""

    @property
    def learners(self) -> list[str]:
        return [each.name or each.learner for each in self.proposals]

    @property
    def lines(self) -> list[Line]:
        lines = [line for each in self.proposals for line in each.lines]
        if self.offered:
            lines.append(offer("- learner", self.offered, "a rival that keeps every feature"))
        return lines

    @property
    def seconds(self) -> float:
        """To fit each once."""
        return sum(fit_seconds(each.configured, self.shape) for each in self.proposals)


def shortlist(data: Dataset) -> Shortlist:
    """The learners for these rows, each on its default grid."""
    shape = Shape.of(data)
    if shape.task == "ordinal":
        return Shortlist(_at_least_one(shape, [Proposal("logistic"), Proposal("knn")]), shape)
    plain = _plain(shape)
    if shape.features > VERY_WIDE * shape.rows and not has_pixels(data):
        return Shortlist([Proposal("lasso")], shape, offered=plain.learner)

    proposals = [plain, *_affordable(shape, _without_trees(data, shape))]
    if shape.rows < TINY:
        return Shortlist(proposals, shape)
    try:
        require_lightgbm()
    except UserError as error:
        proposals += _affordable(shape, [] if data.power else [Proposal("forest")])
        return Shortlist(proposals, shape, note=f"Left out boosting: {error.problem} {error.remedy}")
    return Shortlist([*proposals, _ensemble(data, shape)], shape)


def has_pixels(data: Dataset) -> bool:
    """Whether the features are those of pictures."""
    return any(feature.name.startswith("pixel_1_1") for feature in data.features)


def _plain(shape: Shape) -> Proposal:
    """The simple model that the others have to beat."""
    if shape.task == "regression":
        return Proposal("ridge")
    if shape.task == "survival":
        preferred = ["cox", "logistic-gd"]
    elif shape.classes <= MANY_CLASSES:
        preferred = ["logistic", "logistic-gd"]
    else:
        has_rows_for_covariances = shape.rows / shape.classes > 2 * shape.inputs
        preferred = ["gaussian-bayes"] if has_rows_for_covariances and not shape.most_levels else []
    return next(iter(_affordable(shape, map(Proposal, preferred))), Proposal("naive-bayes"))


def _without_trees(data: Dataset, shape: Shape) -> Iterator[Proposal]:
    if shape.features > max(WIDE * shape.rows, FEW_FEATURES) and shape.classes <= MANY_CLASSES and not has_pixels(data):
        yield Proposal("lasso")
    if data.power:  # the others have no log link
        yield Proposal("additive")
        return
    if shape.classes > MANY_CLASSES or has_pixels(data):
        yield Proposal("knn")
    if shape.rows <= MOST_ROWS:
        yield Proposal("gaussian-process")
        if shape.task == "regression" and data.y.min() > 0 and skewness(data.y) > SLIGHTLY_SKEWED:
            yield Proposal("gaussian-process", {"logged": True}, "gaussian-process-log")
    if shape.rows >= TINY:
        yield _network(shape)


def _network(shape: Shape) -> Proposal:
    """Few rows gain nothing from depth. On many, a network carries much of the blend, and a few earn their time."""
    if shape.rows < LARGE:
        return Proposal("network", {"layers": 1})
    one = Proposal("network")
    count = min(int(NETWORKS_SECONDS / fit_seconds(one.configured, shape)), MOST_NETWORKS)
    return Proposal("network", {"networks": count}) if count > 1 else one


def _ensemble(data: Dataset, shape: Shape) -> Proposal:
    """Boosting is usually the better, but grows a tree for each class."""
    if shape.classes > MANY_CLASSES:
        return Proposal("forest")
    rivals = [Proposal("boosting", {"rate": QUICK_RATE}), *([] if data.power else [Proposal("forest")])]
    if shape.rows >= LARGE and shape.classes <= 2:
        rivals.insert(0, Proposal("boosting"))
    return _at_least_one(shape, rivals)[0]


def _affordable(shape: Shape, proposals: Iterable[Proposal]) -> list[Proposal]:
    return [each for each in proposals if fit_seconds(each.configured, shape) <= FIT_SECONDS]


def _at_least_one(shape: Shape, proposals: list[Proposal]) -> list[Proposal]:
    return _affordable(shape, proposals) or [min(proposals, key=lambda each: fit_seconds(each.configured, shape))]
