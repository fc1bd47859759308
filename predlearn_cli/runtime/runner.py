"""The seam through which folds, candidates and trials reach whatever runs them."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Protocol, TypeVar

from predlearn_cli.runtime.threads import in_parallel

R = TypeVar("R")
Task = Callable[[Any], R]
"""Takes its workload's data. It must pickle, and its result must be a `@stored` value."""


class Workload(Protocol):
    """The data that a batch of tasks shares, and what they need."""

    @property
    def data(self) -> Any: ...

    @property
    def is_compiled(self) -> bool:
        """Whether the time goes to compiled code. Threads queue for the interpreter otherwise."""

    @property
    def bears_crowding(self) -> bool:
        """Whether tasks lose nothing by outnumbering the cores."""

    @property
    def suits_threads(self) -> bool:
        """Whether two tasks on threads are any quicker than in turn."""

    @property
    def takes_turns(self) -> bool:
        """Whether one task is so large that it shares its own work among the cores."""

    @property
    def task_bytes(self) -> int: ...

    @property
    def libraries(self) -> Sequence[str]:
        """The distributions whose versions the results depend on."""

    @property
    def ingredients(self) -> Sequence[Any]:
        """Objects whose state and code the results depend on."""


class Runner:
    """Runs tasks in this process. A subclass adds other processes, Dask, progress and resuming."""

    def run(self, tasks: Sequence[Task[R]], workload: Workload) -> list[R]:
        if workload.suits_threads and not workload.takes_turns:
            return in_parallel(lambda task: task(workload.data), tasks)
        return [task(workload.data) for task in tasks]

    def meanwhile(self, work: Callable[["Runner"], R], workload: Workload) -> Callable[[], R]:
        """Gives a function for the result of `work`, which may go on beside later batches, or wait to be asked for."""
        return partial(work, self)


IN_PLACE = Runner()
