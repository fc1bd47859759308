"""The cores, cluster, checkpoints and progress bar of one command."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from predlearn_cli.commands.output import Output
from predlearn_cli.config.settings import Config
from predlearn_cli.core.threads import cores
from predlearn_cli.execution.running import Checkpoints, Dispatcher, available_cores
from predlearn_cli.experiments.records import Run
from predlearn_cli.experiments.setup import Experiment, prepare

QUIET_SECONDS = 0.7  # shorter work shows no bar


@dataclass(frozen=True)
class Machinery:
    jobs: int | None = None
    scheduler: str | None = None
    resume: Path | None = None

    @contextmanager
    def running(self, config: Config, output: Output, identity: Callable[[], Any] = lambda: None) -> Iterator[Run]:
        """`identity` gives all that the results depend on, for naming checkpoints."""
        jobs = self.jobs or available_cores()
        with ExitStack() as stack:
            stack.enter_context(config.placing_errors())
            stack.enter_context(cores(jobs))
            cluster = None
            if self.scheduler:
                from predlearn_cli.execution.scheduler import DaskWorkers

                stack.callback((cluster := DaskWorkers(self.scheduler)).close)
            progress = stack.enter_context(_progress(not output.quiet and sys.stderr.isatty()))
            checkpoints = Checkpoints(self.resume, identity()) if self.resume else None
            yield Run(Dispatcher(jobs, cluster, checkpoints, progress), output.folder)

    @contextmanager
    def experiment(
        self, config: Config, output: Output, *purpose: Any, with_test: bool = False
    ) -> Iterator[tuple[Experiment, Run]]:
        with config.placing_errors(), cores(self.jobs or available_cores()):
            experiment = prepare(config, with_test)
        with self.running(config, output, lambda: [purpose, experiment.identity()]) as run:
            yield experiment, run


@contextmanager
def _progress(wanted: bool) -> Iterator[Callable[[int, int], None]]:
    if not wanted:
        yield lambda done, total: None
        return
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn

    bar = Progress(
        "fitting",
        BarColumn(),
        MofNCompleteColumn(),
        TimeElapsedColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    )
    task, delay = bar.add_task("", total=None), threading.Timer(QUIET_SECONDS, bar.start)
    delay.start()
    try:
        yield lambda done, total: bar.update(task, completed=done, total=total)
    finally:
        delay.cancel()
        delay.join()
        bar.stop()
