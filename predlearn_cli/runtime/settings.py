"""How a run is carried out. None of it can change a result."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from dataclasses import dataclass
from numbers import Integral
from pathlib import Path
from typing import Any

from predlearn_cli.base.errors import UserError
from predlearn_cli.runtime import threads
from predlearn_cli.runtime.dispatcher import Dispatcher
from predlearn_cli.runtime.progress import SILENT, Progress
from predlearn_cli.runtime.runner import Runner


@dataclass(frozen=True)
class Execution:
    jobs: int | None = None  # None for all the cores
    scheduler: str | None = None  # a Dask scheduler's address
    resume: Path | None = None  # the folder of checkpoints
    progress: Progress = SILENT

    def __post_init__(self) -> None:
        if self.jobs is not None and (not isinstance(self.jobs, Integral) or self.jobs < 1):
            problem = f"Expected a whole number of at least 1, found {self.jobs!r}."
            raise UserError(problem, "Leave it out to use every core.", "jobs")

    def cores(self) -> AbstractContextManager[None]:
        """The thread pool and the limit on BLAS, for loading and other work outside a runner."""
        return threads.cores(self.jobs or threads.available_cores())

    @contextmanager
    def runner(self, identity: Callable[[], Any] = lambda: None) -> Iterator[Runner]:
        """`identity` gives, as JSON values, all that the results depend on. It is called only to name checkpoints."""
        with ExitStack() as stack:
            stack.enter_context(self.cores())
            dask = checkpoints = None
            if self.resume:
                from predlearn_cli.runtime.checkpoints import Checkpoints

                checkpoints = Checkpoints(Path(self.resume), identity())
            if self.scheduler:
                from predlearn_cli.runtime.scheduler import connect

                self.progress.stage(f"connecting to {self.scheduler}")
                dask = stack.enter_context(connect(self.scheduler))
            dispatcher = Dispatcher(self.jobs or threads.available_cores(), dask, checkpoints, self.progress)
            yield stack.enter_context(closing(dispatcher))
