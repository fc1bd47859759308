"""Where tasks run (this thread, other threads, other processes or a cluster), with progress and resuming."""

import hashlib
import json
import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from functools import partial
from pathlib import Path
from typing import Any, Protocol, TypeVar

import numpy as np
from threadpoolctl import threadpool_limits

from predlearn_cli import __version__
from predlearn_cli.core import archive
from predlearn_cli.core.dataset import Dataset
from predlearn_cli.core.errors import UserError
from predlearn_cli.core.runner import SMALL_CELLS, Runner
from predlearn_cli.execution.files import write_atomically
from predlearn_cli.execution.progress import SILENT, Progress

R = TypeVar("R")
Task = Callable[[Dataset], Any]
WORTH_PROCESSES = 1.5  # seconds of work left that repay starting them


class Remote(Protocol):
    def results(self, tasks: dict[int, Task], data: Dataset) -> Iterator[tuple[int, Any]]:
        """Each task's result, as they finish."""


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def run_elsewhere(task: Task, data: Dataset) -> Any:
    with np.errstate(all="ignore"):
        return task(data)


class Checkpoints:
    """Finished tasks, each in a file named by all that its result depends on, so a stale one is never looked at."""

    def __init__(self, folder: Path, identity: Any) -> None:
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise UserError(
                f"{folder} cannot be made a folder: {error.strerror}.", "Name another.", "--resume"
            ) from None
        described = json.dumps([identity, __version__, np.__version__], default=str)
        self.folder, self.key = folder, hashlib.sha256(described.encode()).hexdigest()[:24]

    def load(self, name: str) -> Any:
        """None if it is absent or damaged."""

        def check(header: dict[str, Any]) -> None:
            if header["task"] != f"{self.key}-{name}":
                raise ValueError

        try:
            with (self.folder / f"{self.key}-{name}.npz").open("rb") as file:
                return archive.unpack(file, check)
        except archive.DAMAGE:
            return None

    def save(self, name: str, result: Any) -> None:
        write_atomically(self.folder / f"{self.key}-{name}.npz", archive.pack(result, task=f"{self.key}-{name}"))


class Processes:
    """For many small tasks, which threads cannot speed up: their time goes to the interpreter."""

    def __init__(self, jobs: int) -> None:
        self.jobs = jobs

    def results(self, tasks: dict[int, Task], data: Dataset) -> Iterator[tuple[int, Any]]:
        with ProcessPoolExecutor(
            min(self.jobs, len(tasks)), multiprocessing.get_context("spawn"), _start_worker
        ) as pool:
            try:
                # Workers inherit the ignored signal, so a Ctrl-C that reaches them too prints nothing.
                handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
                futures = {pool.submit(run_elsewhere, task, data): index for index, task in tasks.items()}
                signal.signal(signal.SIGINT, handler)
                for future in as_completed(futures):
                    yield futures[future], future.result()
            except BaseException:
                for worker in multiprocessing.active_children():
                    worker.terminate()
                raise


def _start_worker() -> None:
    def leave_with_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
        os._exit(1)

    threadpool_limits(1)
    threading.Thread(target=leave_with_parent, daemon=True).start()


class Dispatcher(Runner):
    def __init__(
        self,
        jobs: int,
        cluster: Remote | None = None,
        checkpoints: Checkpoints | None = None,
        progress: Progress = SILENT,
    ) -> None:
        self.jobs, self.cluster, self.checkpoints, self.progress = jobs, cluster, checkpoints, progress
        self.calls = 0  # a command makes the same calls in the same order every time, which names its checkpoints

    def run(self, tasks: Sequence[Callable[[Dataset], R]], data: Dataset) -> list[R]:
        self.calls += 1
        stored = self.checkpoints
        done = {
            i: found for i in range(len(tasks)) if stored and (found := stored.load(f"{self.calls}-{i}")) is not None
        }
        left: dict[int, Task] = {index: task for index, task in enumerate(tasks) if index not in done}

        def finish(index: int, result: R) -> None:
            done[index] = result
            if stored:
                stored.save(f"{self.calls}-{index}", result)
            self.progress.advance()

        def run_here(index: int, data: Dataset) -> None:
            finish(index, tasks[index](data))

        self.progress.begin(len(done), len(tasks))
        remote = self.cluster
        if remote is None and data.x.size >= SMALL_CELLS:
            super().run([partial(run_here, index) for index in left], data)
            left = {}
        durations = []
        while left and remote is None:
            start, index = time.perf_counter(), next(iter(left))
            finish(index, left.pop(index)(data))
            durations.append(time.perf_counter() - start)  # the first may have paid for an import
            if (
                self.jobs > 1
                and len(durations) > 1
                and len(left) > 1
                and np.mean(durations[1:]) * len(left) > WORTH_PROCESSES
            ):
                remote = Processes(self.jobs)
        if left and remote:
            for index, result in remote.results(left, data):
                finish(index, result)
        return [done[index] for index in range(len(tasks))]
