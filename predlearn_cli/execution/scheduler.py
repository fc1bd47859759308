"""An existing Dask cluster as a place to run tasks."""

import logging
import time
import uuid
import warnings
from collections.abc import Iterator
from concurrent.futures import CancelledError
from typing import Any

from threadpoolctl import threadpool_limits

from predlearn_cli import __version__
from predlearn_cli.core.dataset import Dataset
from predlearn_cli.core.errors import UserError, import_extra
from predlearn_cli.execution.running import Task, run_elsewhere

CONNECT_SECONDS = 5
WORKER_SECONDS = 30  # how long a cluster may be without workers


class DaskWorkers:
    def __init__(self, address: str) -> None:
        self.dask, self.address = import_extra("distributed", "dask", "--scheduler"), address
        logging.getLogger("distributed").setLevel(logging.CRITICAL)
        warnings.filterwarnings("ignore", module="distributed")
        try:
            self.client = self.dask.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError, RuntimeError) as error:
            reason = str(error).splitlines()[0]
            raise self._error(
                f"No Dask scheduler answers at {address} ({reason}).", "Check the address, and that it runs."
            ) from None
        self.shipped: tuple[Dataset, Any] | None = None
        try:
            self._await_workers()
            self._check_versions()
        except BaseException:
            self.close()
            raise

    def results(self, tasks: dict[int, Task], data: Dataset) -> Iterator[tuple[int, Any]]:
        if self.shipped is None or self.shipped[0] is not data:
            # As a task rather than scattered: the scheduler keeps it, so it outlives the workers that hold it.
            self.shipped = data, self.client.submit(_identity, data, key=f"predlearn-data-{uuid.uuid4().hex}")
        futures = {
            self.client.submit(_on_worker, __version__, task, self.shipped[1], pure=False): i
            for i, task in tasks.items()
        }
        try:
            while futures:
                try:
                    with self.client.as_current():
                        finished = self.dask.wait(list(futures), timeout=2, return_when="FIRST_COMPLETED").done
                except TimeoutError:
                    self._await_workers()
                    continue
                for future in finished:
                    yield futures.pop(future), future.result()
        except (self.dask.KilledWorker, CancelledError, OSError) as error:
            raise self._error(
                f"The cluster lost the work ({error}).", "With --resume, a rerun keeps what was finished."
            ) from None

    def close(self) -> None:
        self.client.close()

    def _await_workers(self) -> None:
        deadline = time.monotonic() + WORKER_SECONDS
        while not self.client.nthreads():
            if time.monotonic() > deadline:
                raise self._error(
                    f"The scheduler has had no worker for {WORKER_SECONDS} seconds.",
                    f"Start one: dask worker {self.address}",
                )
            time.sleep(0.2)

    def _check_versions(self) -> None:
        def installed() -> str:  # nested, so that it travels whole and needs no predlearn to be loaded
            try:
                import predlearn_cli
            except ImportError:
                return "none"
            return predlearn_cli.__version__

        for worker, version in self.client.run(installed).items():
            if version != __version__:
                raise _other_version(f"The worker {worker}", version, __version__)

    def _error(self, problem: str, remedy: str) -> UserError:
        return UserError(problem, remedy, "--scheduler")


def _identity(data: Dataset) -> Dataset:
    return data


def _on_worker(wanted: str, task: Task, data: Dataset) -> Any:
    if wanted != __version__:  # a worker that joined late
        raise _other_version("A worker", __version__, wanted)
    threadpool_limits(1)
    return run_elsewhere(task, data)


def _other_version(who: str, found: str, wanted: str) -> UserError:
    return UserError(
        f"{who} has predlearn version {found}, not {wanted}.",
        "Install the same version on every worker.",
        "--scheduler",
    )
