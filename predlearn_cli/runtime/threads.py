"""Sharing work between cores.

BLAS runs on one thread and the work is cut by its shape alone, so rounding is the same for any
number of jobs, and nested calls draw on one pool, so threads do not multiply.
"""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from typing import Any, TypeVar

import numpy as np

from predlearn_cli.runtime.native import single_threaded

T = TypeVar("T")
R = TypeVar("R")


class _PoolState(threading.local):
    pool: ThreadPoolExecutor | None = None
    is_worker = False


_this_thread = _PoolState()


def available_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


@contextmanager
def cores(jobs: int) -> Iterator[None]:
    """Lets `in_parallel` use that many threads. Overflow is not warned of: results are checked for it instead."""

    def enlist() -> None:
        _this_thread.pool = pool
        _this_thread.is_worker = True
        np.seterr(all="ignore")

    pool = ThreadPoolExecutor(jobs, initializer=enlist)
    outer = _this_thread.pool
    _this_thread.pool = pool if jobs > 1 else None
    try:
        with single_threaded(), np.errstate(all="ignore"):
            yield
    finally:
        _this_thread.pool = outer
        pool.shutdown(wait=False, cancel_futures=True)


def start(work: Callable[[], R]) -> Future[R]:
    """Hands `work` to the next idle thread. Only within `cores` of two or more."""
    assert _this_thread.pool is not None
    return _this_thread.pool.submit(_limited, work)


def _limited(work: Callable[[], R]) -> R:
    with single_threaded():
        return work()


def in_parallel(work: Callable[[T], R], items: Sequence[T]) -> list[R]:
    """`work` on each item, in order, on whichever threads are idle."""
    if _this_thread.pool is None or len(items) < 2:
        return [work(item) for item in items]
    calls = [partial(work, item) for item in items]

    def call(index: int) -> R:
        return calls[index]()

    try:
        futures = [start(partial(call, index)) for index in range(len(calls))]
        # A worker takes back whatever has not started: waiting for it could deadlock the pool.
        own = {index: call(index) for index, future in enumerate(futures) if _this_thread.is_worker and future.cancel()}
        return [own[index] if index in own else future.result() for index, future in enumerate(futures)]
    finally:
        calls.clear()  # cancelled entries linger in the pool's queue, and must not keep a fold's arrays alive


def together(*steps: Callable[[], Any]) -> list[Any]:
    """Different jobs side by side, and their results in order."""
    return in_parallel(lambda step: step(), steps)
