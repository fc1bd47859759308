"""`candidates`: a linear model, a smooth one and trees, each of a kind that suits the table and that it can afford."""

from dataclasses import dataclass

from predlearn_cli.core.dataset import Dataset
from predlearn_cli.core.errors import UserError
from predlearn_cli.experiments.starter.lines import Line
from predlearn_cli.experiments.starter.timing import Shape, fit_seconds
from predlearn_cli.learners.parts.grower import require_lightgbm

PURPOSES = {
    "ridge": "a linear model: steady, and easy to read",
    "logistic": "a linear model: steady, and easy to read",
    "logistic-gd": "a linear model, by gradient steps as it has many weights",
    "lasso": "a linear model that keeps a short list of features",
    "gaussian-bayes": "a normal for each class: quick with many classes",
    "naive-bayes": "takes each feature alone, so it needs few rows and little time",
    "kernel-ridge": "smooth curves of any shape",
    "knn": "follows the most similar rows",
    "boosting": "trees, for thresholds and interactions",
    "forest": "deep trees, for thresholds and interactions",
    "tree": "rules, for thresholds and interactions",
}

# Of one fit, on one core.
QUICK_SECONDS = 1.5
SLOW_SECONDS = 10

FEW_ROWS = 50
MANY_CLASSES = 30
WIDE = 0.1  # features per row
VERY_WIDE = 20


@dataclass(frozen=True)
class Shortlist:
    lines: list[Line]
    seconds: float  # to fit each once
    has_pixels: bool
    notes: list[str]

    @property
    def count(self) -> int:
        return sum(not line.is_offer for line in self.lines)


def shortlist(data: Dataset) -> Shortlist:
    """The simplest comes first, as it then wins a tie."""
    shape = Shape.of(data)
    has_pixels = any(feature.name.startswith("pixel_1_1") for feature in data.features)
    offered = []
    notes = []
    if data.task != "ordinal" and shape.features > VERY_WIDE * shape.rows and not has_pixels:
        names = ["lasso"]
        offered = [_linear(shape)]
    else:
        names = [_linear(shape), *_smooth(shape)]
        if data.task != "ordinal" and shape.rows >= FEW_ROWS:
            try:
                require_lightgbm()
                names += _trees(shape)
            except UserError as error:
                names += _affordable(shape, ["tree"], SLOW_SECONDS)
                notes.append(f"Left out boosting: {error.problem} {error.remedy}")
    lines = [Line("- learner", name, PURPOSES[name], is_offer=name in offered) for name in names + offered]
    return Shortlist(lines, sum(fit_seconds(name, shape) for name in names), has_pixels, notes)


def _linear(shape: Shape) -> str:
    if shape.task == "ordinal":
        return "logistic"
    if shape.task == "regression":
        return "ridge"
    if shape.classes > MANY_CLASSES:
        names = ["gaussian-bayes"] if shape.rows / shape.classes > 2 * shape.inputs else []
    else:
        names = ["logistic", "logistic-gd"]
    return next(iter(_affordable(shape, names, SLOW_SECONDS)), "naive-bayes")


def _smooth(shape: Shape) -> list[str]:
    names = ["kernel-ridge"] if shape.task == "regression" else ["knn"]
    if shape.task != "ordinal" and shape.features > WIDE * shape.rows and shape.features >= 10:
        names.insert(0, "lasso")
    return _affordable(shape, names, QUICK_SECONDS)


def _trees(shape: Shape) -> list[str]:
    names = ["boosting", "forest"] if shape.classes <= MANY_CLASSES else ["forest"]
    quickest = min(names, key=lambda name: fit_seconds(name, shape))
    return (_affordable(shape, names, SLOW_SECONDS) or [quickest])[:1]


def _affordable(shape: Shape, names: list[str], seconds: float) -> list[str]:
    return [name for name in names if fit_seconds(name, shape) <= seconds]
