"""The numbers behind a learning curve."""

from collections.abc import Iterator

from predlearn_cli.experiments.learning import LearningCurves
from predlearn_cli.report import words
from predlearn_cli.report.document import Document, TextTable
from predlearn_cli.report.pages import shared


def document(result: LearningCurves) -> Document:
    points = [(each.name, point) for each in result.candidates for point in each.sizes]
    show = words.error_format(result, [point.test_error for _, point in points])
    cells = [
        [name, f"{point.rows:.0f}", show(point.train_error), show(point.test_error), show(point.test_se)]
        for name, point in points
    ]
    table = TextTable(["candidate", "training rows", "train", "test error", "SE"], cells, "lrrrr")
    return [*shared.opening(result, f"outer {words.splits(result, result.config.outer)}"), table]


def rows(result: LearningCurves) -> Iterator[shared.Row]:
    return ({"candidate": each.name, **vars(point)} for each in result.candidates for point in each.sizes)
