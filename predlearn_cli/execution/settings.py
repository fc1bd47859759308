"""How a run is carried out. None of it can change a result."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from predlearn_cli.core import threads
from predlearn_cli.core.runner import Runner
from predlearn_cli.execution.progress import SILENT, Progress
from predlearn_cli.execution.running import Checkpoints, Dispatcher, available_cores


@dataclass(frozen=True)
class Execution:
    jobs: int | None = None  # None for all the cores
    scheduler: str | None = None  # a Dask scheduler's address
    resume: Path | None = None  # the folder of checkpoints
    progress: Progress = SILENT

    def cores(self) -> AbstractContextManager[None]:
        """The thread pool and the limit on BLAS, for loading and other work outside a runner."""
        return threads.cores(self.jobs or available_cores())

    @contextmanager
    def runner(self, identity: Callable[[], Any] = lambda: None) -> Iterator[Runner]:
        """`identity` gives, as JSON values, all that the results depend on. It is called only to name checkpoints."""
        with ExitStack() as stack:
            stack.enter_context(self.cores())
            remote = None
            if self.scheduler:
                from predlearn_cli.execution.scheduler import DaskWorkers

                remote = stack.enter_context(closing(DaskWorkers(self.scheduler)))
            checkpoints = Checkpoints(self.resume, identity()) if self.resume else None
            yield Dispatcher(self.jobs or available_cores(), remote, checkpoints, self.progress)
