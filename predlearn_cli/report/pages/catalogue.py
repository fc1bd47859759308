"""The page of `list`."""

from collections.abc import Iterator

from predlearn_cli.experiments.catalogue import Catalogue, Entry, LearnerEntry
from predlearn_cli.report import words
from predlearn_cli.report.document import Document, Text, TextTable
from predlearn_cli.report.pages import shared


def document(result: Catalogue) -> Document:
    learners = [[each.name, each.axis.name if each.axis else "", _about_learner(each)] for each in result.learners]
    return [
        Text("Data sets", "heading"),
        TextTable(["name", "rows"], [[each.name, _about_data(each)] for each in result.datasets], "lw"),
        Text("Learners", "heading"),
        TextTable(["name", "axis", "what it fits"], learners, "llw"),
        Text("Examples", "heading"),
        TextTable(["name", "shows"], [[each.name, each.summary] for each in result.examples], "lw"),
        Text("Run one with `predlearn select NAME`; copy it with `predlearn init --example NAME`.", "note"),
    ]


def _about_data(entry: Entry) -> str:
    return f"{entry.summary} ({words.params(entry.settings)})" if entry.settings else entry.summary


def _about_learner(learner: LearnerEntry) -> str:
    options = [f"{each.name} ({'|'.join(each.choices)})" if each.choices else each.name for each in learner.options]
    text = f"{learner.summary} For {', '.join(learner.tasks)}."
    return f"{text} Options: {', '.join(options)}." if options else text


def rows(result: Catalogue) -> Iterator[shared.Row]:
    yield from ({"kind": "dataset", "name": each.name, "summary": each.summary} for each in result.datasets)
    yield from ({"kind": "learner", "name": each.name, "summary": _about_learner(each)} for each in result.learners)
    yield from ({"kind": "example", "name": each.name, "summary": each.summary} for each in result.examples)
