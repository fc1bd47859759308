"""Choosing where each batch of tasks runs, with progress and resuming."""

import math
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError, Future
from contextlib import nullcontext
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

from predlearn_cli.runtime import threads
from predlearn_cli.runtime.local import LocalWorkers
from predlearn_cli.runtime.memory import within_memory
from predlearn_cli.runtime.progress import Progress
from predlearn_cli.runtime.runner import Runner, Task, Workload
from predlearn_cli.runtime.workers import Workers

if TYPE_CHECKING:  # a small run imports none of these
    from predlearn_cli.runtime.checkpoints import Checkpoints
    from predlearn_cli.runtime.processes import Processes
    from predlearn_cli.runtime.scheduler import DaskWorkers

R = TypeVar("R")

PROCESS_BYTES = 150_000_000  # an interpreter with its libraries


class _Aside(Runner):
    """For work in the background, which is to stop if the run fails."""

    is_wanted = True

    def run(self, tasks: Sequence[Task[R]], workload: Workload) -> list[R]:
        if not self.is_wanted:
            raise CancelledError
        return super().run(tasks, workload)


class Dispatcher(Runner):
    def __init__(
        self, jobs: int, dask: "DaskWorkers | None", checkpoints: "Checkpoints | None", progress: Progress
    ) -> None:
        self.jobs = jobs
        self.dask = dask
        self.checkpoints = checkpoints
        self.progress = progress
        self.processes: Processes | None = None
        self.background: list[Future[Any]] = []
        self.aside = _Aside()

    def run(self, tasks: Sequence[Task[R]], workload: Workload) -> list[R]:
        done: dict[int, R] = self.checkpoints.begin(len(tasks), workload) if self.checkpoints else {}
        left = {index: task for index, task in enumerate(tasks) if index not in done}
        self.progress.begin(len(done), len(tasks))

        def finish(index: int, result: R) -> None:
            done[index] = result
            if self.checkpoints:
                self.checkpoints.save(index, result)
            self.progress.advance()

        at_once = self._at_once(len(left) + len(self.background), workload)
        if workers := self._workers(len(left), at_once, workload):
            with threads.cores(at_once) if at_once > self.jobs else nullcontext():
                workers.run(left, finish)
        else:
            for index, task in left.items():
                finish(index, task(workload.data))
        return [done[index] for index in range(len(tasks))]

    def meanwhile(self, work: Callable[[Runner], R], workload: Workload) -> Callable[[], R]:
        """A cluster and checkpoints take one batch after another."""
        if self.dask or self.checkpoints or not workload.suits_threads or self._at_once(2, workload) < 2:
            return super().meanwhile(work, workload)
        self.background.append(threads.start(partial(work, self.aside)))
        return self.background[-1].result

    def close(self) -> None:
        self.aside.is_wanted = False
        if self.processes:
            self.processes.close()

    def _workers(self, tasks: int, at_once: int, workload: Workload) -> Workers | None:
        """None if the tasks are to run here, in turn."""
        if self.dask and tasks:
            self.dask.prepare(workload)
            return self.dask
        if min(at_once, tasks) < 2:
            return None
        return LocalWorkers(workload, at_once, lambda: self._processes(workload), self.background)

    def _at_once(self, tasks: int, workload: Workload) -> int:
        if min(self.jobs, tasks) < 2 or workload.takes_turns:
            return 1
        at_once = min(self.jobs, tasks)
        if self.jobs == threads.available_cores() and workload.bears_crowding:
            # Five folds on four cores would leave three idle for the fifth, so the system shares the cores among all.
            at_once = math.ceil(tasks / (tasks // at_once))
        return within_memory(at_once, workload.task_bytes)

    def _processes(self, workload: Workload) -> "Processes":
        if self.processes is None:
            from predlearn_cli.runtime.processes import Processes

            self.processes = Processes(within_memory(self.jobs, workload.task_bytes + PROCESS_BYTES))
        return self.processes
