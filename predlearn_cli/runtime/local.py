"""Using this machine's cores: threads, and processes for a long batch whose time goes to the interpreter."""

import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from functools import partial
from typing import TYPE_CHECKING, Any

from predlearn_cli.runtime import threads
from predlearn_cli.runtime.runner import Task, Workload
from predlearn_cli.runtime.workers import Workers

if TYPE_CHECKING:
    from predlearn_cli.runtime.processes import Processes

# Both are processor time, which other programs on the machine do not stretch.
SETTLING_SECONDS = 0.5  # before this, the pace is mostly that of imports
WORTH_PROCESSES_SECONDS = 3.0  # the work left that repays starting them


class LocalWorkers(Workers):
    def __init__(
        self,
        workload: Workload,
        most: int,
        get_processes: Callable[[], "Processes"],
        others: Sequence[Future[Any]] = (),
    ) -> None:
        """At `most` so many tasks run at once, `others` included. The pool from `get_processes` outlives the batch."""
        self.workload = workload
        self.most = most
        self.others = others
        self.get_processes = get_processes
        # A task cannot leave its thread, so few start there if processes may take over.
        self.threads = most if workload.is_compiled else 2 if workload.suits_threads else 1
        self.rehearsal: Future[bool] | None = None
        self.on_threads: set[Future[Any]] = set()
        self.on_processes: set[Future[Any]] = set()
        self.finished = 0
        self.began = time.process_time()

    @property
    def uses_processes(self) -> bool:
        """Threads carry on while the processes start, and for good if the tasks cannot be sent to them."""
        return self.rehearsal is not None and self.rehearsal.done() and self.rehearsal.result()

    def has_room(self) -> bool:
        others = sum(not each.done() for each in self.others)
        if self.uses_processes:
            return len(self.on_processes) + others < min(self.most, self.get_processes().count)
        return len(self.on_threads) + others < self.threads

    def submit(self, task: Task[Any]) -> Future[Any]:
        if self.uses_processes:
            future = self.get_processes().submit(task, self.workload.data)
            self.on_processes.add(future)
        else:
            future = threads.start(partial(task, self.workload.data))
            self.on_threads.add(future)
        return future

    def result(self, future: Future[Any]) -> Any:
        self.finished += 1
        if future in self.on_threads:
            self.on_threads.remove(future)
            return future.result()
        self.on_processes.remove(future)
        return self.get_processes().result(future)

    def review(self, waiting: list[Task[Any]]) -> None:
        if self.rehearsal or not waiting or self.workload.is_compiled:
            return
        seconds = time.process_time() - self.began
        seconds_left = len(waiting) * seconds / (self.finished + len(self.on_threads) / 2)  # those are half done
        if seconds >= SETTLING_SECONDS and seconds_left >= WORTH_PROCESSES_SECONDS:
            self.rehearsal = self.get_processes().rehearse(waiting[-1])
