"""`list`: the data sets, learners and examples."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from predlearn_cli.config.load import examples
from predlearn_cli.core.dataset import Task
from predlearn_cli.core.learner import End, Learner, Option
from predlearn_cli.core.notices import Notice
from predlearn_cli.data.builtin import BUNDLED
from predlearn_cli.data.generators import GENERATORS
from predlearn_cli.experiments.results import Result
from predlearn_cli.learners import LEARNERS


@dataclass(frozen=True)
class Entry:
    name: str
    summary: str
    settings: dict[str, float] | None = None  # of a data set


@dataclass(frozen=True)
class OptionEntry:
    name: str
    help: str
    default: Any
    choices: Sequence[str] | None
    simpler: End | None

    @staticmethod
    def of(option: Option) -> "OptionEntry":
        return OptionEntry(option.name, option.help, option.default, option.choices, option.simpler)


@dataclass(frozen=True)
class LearnerEntry:
    name: str
    summary: str
    tasks: Sequence[Task]
    axis: OptionEntry | None
    options: Sequence[OptionEntry]

    @staticmethod
    def of(learner: type[Learner]) -> "LearnerEntry":
        axis = OptionEntry.of(learner.axis) if learner.axis else None
        options = [OptionEntry.of(option) for option in learner.options().values()]
        return LearnerEntry(learner.name, learner.summary, learner.tasks, axis, options)


@dataclass(frozen=True, kw_only=True)
class Catalogue(Result):
    datasets: Sequence[Entry]
    learners: Sequence[LearnerEntry]
    examples: Sequence[Entry]


def catalogue() -> Catalogue:
    bundled = [Entry(name, each.summary, {}) for name, each in BUNDLED.items()]
    generated = [Entry(name, each.summary, each.defaults) for name, each in GENERATORS.items()]
    first_lines = {name: file.read_text("utf-8").splitlines()[0] for name, file in examples().items()}
    return Catalogue(
        command="list",
        warnings=[Notice("broken-plug-in", str(problem)) for problem in LEARNERS.problems().values()],
        datasets=bundled + generated,
        learners=[LearnerEntry.of(learner) for learner in LEARNERS.values()],
        examples=[Entry(name, comment.lstrip("# ")) for name, comment in first_lines.items()],
    )
