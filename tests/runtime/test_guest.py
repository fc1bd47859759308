"""A run leaves the process that hosts it as it was."""

import multiprocessing
import os
import signal
import subprocess
import sys
import threading
import time
import warnings
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from predlearn_cli.base.errors import UserError
from predlearn_cli.runtime import local
from predlearn_cli.runtime.process_wide import without_warnings
from predlearn_cli.runtime.settings import Execution

INTERPRETED = SimpleNamespace(
    data=None, is_compiled=False, bears_crowding=False, suits_threads=False, takes_turns=False, task_bytes=1
)


def python(script, tmp_path, **variables):
    (tmp_path / "script.py").write_text(script)
    command = [sys.executable, tmp_path / "script.py"]
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | variables, timeout=100)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


LIMITS = """
import os, threading
from threadpoolctl import threadpool_info, threadpool_limits
from predlearn_cli.runtime.threads import cores, in_parallel

def limits():
    return sorted(each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas")

def import_and_look(_):
    import scipy.linalg
    return limits()

def second_run():
    with cores(2):
        second_began.set()
        first_ended.wait()
        print(in_parallel(import_and_look, [0, 1]))

threadpool_limits(2)
variables = dict(os.environ)
second_began, first_ended = threading.Event(), threading.Event()
second = threading.Thread(target=second_run)
with cores(1):
    second.start()
    second_began.wait()
first_ended.set()
second.join()
print(set(limits()), variables == os.environ)
"""


def test_thread_limits_reach_late_imports_and_outlast_an_overlapping_run(tmp_path):
    during, after = python(LIMITS, tmp_path).splitlines()
    assert set(during) <= set("[1, ]") and after == "{2} True"


def test_only_the_quiet_thread_is_quiet():
    entered, done = threading.Event(), threading.Event()

    def quiet():
        with without_warnings():
            entered.set()
            done.wait()
            warnings.warn("theirs", stacklevel=1)
            warnings.resetwarnings()  # as scikit-learn's parallel loops do
            warnings.warn("theirs again", stacklevel=1)

    with warnings.catch_warnings(record=True, action="always") as caught:
        before = list(warnings.filters)
        other = threading.Thread(target=quiet)
        with without_warnings():
            other.start()
            entered.wait()
        with pytest.warns(match="ours"):
            warnings.warn("ours", stacklevel=1)
        done.set()
        other.join()
        assert warnings.filters == before and not caught


UNGUARDED = """
import os, time
from types import SimpleNamespace
from predlearn_cli.runtime import local
from predlearn_cli.runtime.settings import Execution

print("began")
local.WORTH_PROCESSES_SECONDS = local.SETTLING_SECONDS = 0
parent = os.getpid()

class Mine:
    def __call__(self, data):
        if os.getpid() != parent:
            open(__file__ + ".moved", "w").close()
        elif not os.path.exists(__file__ + ".moved"):
            time.sleep(0.1)
        return os.getpid()

interpreted = SimpleNamespace(
    data=None, is_compiled=False, bears_crowding=False, suits_threads=False, takes_turns=False, task_bytes=1
)
with Execution(jobs=2).runner() as runner:
    print(set(runner.run([lambda data: Mine()(data)] * 200, interpreted)) > {parent})
"""


def test_a_script_needs_no_main_guard(tmp_path):
    assert python(UNGUARDED, tmp_path).split() == ["began", "True"]


def test_a_killed_worker_is_explained_from_any_thread_and_other_children_live(monkeypatch):
    monkeypatch.setattr(local, "WORTH_PROCESSES_SECONDS", 0)
    monkeypatch.setattr(local, "SETTLING_SECONDS", 0)
    parent, handler = os.getpid(), signal.getsignal(signal.SIGINT)

    def run():
        with Execution(jobs=2).runner() as runner:
            runner.run([lambda data: time.sleep(0.05) if os.getpid() == parent else os._exit(9)] * 1000, INTERPRETED)

    child = multiprocessing.get_context("spawn").Process(target=time.sleep, args=[100])
    child.start()
    try:
        with ThreadPoolExecutor(1) as thread, pytest.raises(UserError, match="worker process was killed"):
            thread.submit(run).result()
        assert multiprocessing.active_children() == [child] and signal.getsignal(signal.SIGINT) is handler
    finally:
        child.kill()
        child.join()


def test_what_cannot_be_pickled_stays_on_threads(monkeypatch):
    monkeypatch.setattr(local, "WORTH_PROCESSES_SECONDS", 0)
    monkeypatch.setattr(local, "SETTLING_SECONDS", 0)
    lock = threading.Lock()
    with Execution(jobs=2).runner() as runner:
        assert runner.run([lambda data: time.sleep(0.02) or lock.locked()] * 30, INTERPRETED) == [False] * 30
        assert runner.processes
