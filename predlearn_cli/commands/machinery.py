"""The cores, cluster, checkpoints and progress bar of one command."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from predlearn_cli.commands.output import Output
from predlearn_cli.commands.progress import terminal_progress
from predlearn_cli.config.settings import Config
from predlearn_cli.execution.settings import Execution
from predlearn_cli.experiments.records import Run
from predlearn_cli.experiments.setup import Experiment, prepare


@dataclass(frozen=True)
class Machinery:
    jobs: int | None = None
    scheduler: str | None = None
    resume: Path | None = None

    @contextmanager
    def running(self, config: Config, output: Output, identity: Callable[[], Any] = lambda: None) -> Iterator[Run]:
        """`identity` gives all that the results depend on, for naming checkpoints."""
        with config.placing_errors(), terminal_progress(output.quiet) as progress:
            execution = Execution(self.jobs, self.scheduler, self.resume, progress)
            with execution.runner(identity) as runner:
                yield Run(runner, output.folder)

    @contextmanager
    def experiment(
        self, config: Config, output: Output, *purpose: Any, with_test: bool = False
    ) -> Iterator[tuple[Experiment, Run]]:
        with config.placing_errors(), terminal_progress(output.quiet) as progress, Execution(self.jobs).cores():
            progress.stage("reading the data")
            experiment = prepare(config, with_test)
        with self.running(config, output, lambda: [purpose, experiment.identity()]) as run:
            yield experiment, run
