"""How many tasks run at once, and what is said of them."""

import os
import threading
import time
from concurrent.futures import CancelledError
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from predlearn_cli.base.errors import UserError
from predlearn_cli.base.files import check_outputs
from predlearn_cli.commands import progress
from predlearn_cli.core.candidate import Candidate
from predlearn_cli.core.dataset import Dataset, Feature
from predlearn_cli.core.features.preprocess import Preprocess
from predlearn_cli.core.target import Target
from predlearn_cli.core.workload import Fitting
from predlearn_cli.learners import LEARNERS
from predlearn_cli.runtime import local
from predlearn_cli.runtime.runner import IN_PLACE
from predlearn_cli.runtime.settings import Execution


def table(rows, levels=None):
    feature = Feature("x", levels and tuple(map(str, range(levels))))
    return Dataset(np.zeros((rows, 1)), Target(np.zeros(rows)), (feature,), "regression", np.arange(rows))


def fitting(data, *learners):
    candidates = [Candidate(name, LEARNERS[name](), [{}], Preprocess()) for name in learners or ["ridge"]]
    return Fitting(candidates, data)


def threads_used(data, *learners, runner=None):
    def task(data):
        time.sleep(0.02)
        return threading.get_ident()

    with Execution(jobs=4).runner() as own:
        return len(set((runner or own).run([task] * 8, fitting(data, *learners))))


def test_memory_is_judged_by_the_encoded_width():
    wide = table(40_000, 4_000)
    assert threads_used(wide, "ridge") == threads_used(wide, runner=IN_PLACE) == 1
    assert threads_used(wide, "naive-bayes") > 1  # it takes the codes as they are
    assert not fitting(wide, "ridge", "boosting").takes_turns
    assert threads_used(table(40_000, 10), "ridge") == 4


def test_large_folds_run_side_by_side_if_their_steps_cannot_share_the_cores():
    dated = Candidate("ridge", LEARNERS["ridge"](), [{}], Preprocess(calendar=("x",)))
    wide = table(40_000, 4_000)
    assert fitting(wide).takes_turns and not Fitting([dated], wide).takes_turns


@pytest.mark.parametrize(("available", "learner", "at_once"), [(4, "forest", 5), (8, "forest", 4), (4, "ridge", 4)])
def test_a_fifth_fold_shares_four_cores_only_if_there_are_no_others(monkeypatch, available, learner, at_once):
    monkeypatch.setattr("predlearn_cli.runtime.threads.available_cores", lambda: available)
    together, running, most = threading.Barrier(at_once), [], []

    def task(data):
        running.append(1)
        if len(most) < at_once:
            together.wait(10)
        most.append(len(running))
        time.sleep(0.02)
        running.pop()

    with Execution(jobs=4).runner() as runner:
        runner.run([task] * 5, fitting(table(300_000), learner))
    assert max(most) == at_once


@pytest.mark.parametrize(("free", "at_once"), [(1e8, 1), (1.4e9, 2), (1e11, 4)])
def test_tasks_fit_in_the_free_memory(monkeypatch, free, at_once):
    monkeypatch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(available=free))
    assert threads_used(table(10_000, 1_000)) == at_once


@pytest.mark.parametrize(("free", "can"), [(1e9, False), (1e11, True)])
def test_a_blend_s_members_are_refitted_together_only_if_they_fit(monkeypatch, free, can):
    monkeypatch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(available=free))
    assert fitting(table(10_000, 1_000), "ridge", "lasso").can_fit_all_at_once == can


@pytest.mark.parametrize(
    ("rows", "learners", "threads"),
    [
        (500, ["ridge"], 1),
        (50_000, ["ridge"], 2),
        (500, ["forest"], 4),
        (500, ["ridge", "forest"], 4),
        (500, ["network", "forest"], 2),
    ],
)
def test_threads_go_by_what_the_learners_declare(rows, learners, threads):
    assert local.LocalWorkers(fitting(table(rows), *learners), 4, None).threads == threads


@pytest.mark.parametrize(
    ("learner", "seconds_each", "wants_processes"), [("ridge", 1, True), ("ridge", 0.01, False), ("forest", 1, False)]
)
def test_processes_start_only_for_long_work_in_the_interpreter(monkeypatch, learner, seconds_each, wants_processes):
    done, asked = [], []
    monkeypatch.setattr(local, "time", SimpleNamespace(process_time=lambda: seconds_each * len(done)))
    pool = SimpleNamespace(rehearse=lambda task: asked.append(task) or local.Future())
    workers = local.LocalWorkers(fitting(table(500), learner), 4, lambda: pool)
    with Execution(jobs=4).cores():
        workers.run(dict.fromkeys(range(100), len), lambda index, result: done.append(result))
    assert done == [500] * 100 and bool(asked) == wants_processes


def test_work_goes_on_beside_a_batch_and_takes_one_of_its_cores():
    batch_done, running, most = threading.Event(), [], []

    def task(data):
        running.append(1)
        time.sleep(0.02)
        most.append(len(running))
        running.pop()

    workload = fitting(table(500), "forest")
    with Execution(jobs=3).runner() as runner:
        began = threading.Event()
        result = runner.meanwhile(lambda _: began.set() or batch_done.wait(10), workload)
        assert began.wait(10)
        runner.run([task] * 8, workload)
        batch_done.set()
        assert result() and max(most) == 2


def test_it_starts_no_further_batch_once_the_run_has_ended():
    began, ended, workload = threading.Event(), threading.Event(), fitting(table(500), "forest")

    def work(runner):
        began.set()
        ended.wait(10)
        return runner.run([len], workload)

    with Execution(jobs=2).runner() as runner:
        result = runner.meanwhile(work, workload)
        began.wait(10)
    ended.set()
    with pytest.raises(CancelledError):
        result()


@pytest.mark.parametrize("resumes", [False, True])
def test_with_one_core_or_checkpoints_it_waits_its_turn(resumes, tmp_path):
    with (Execution(jobs=2, resume=tmp_path) if resumes else Execution(jobs=1)).runner() as runner:
        assert runner.meanwhile(lambda given: given, fitting(table(500), "forest"))() is runner


def test_a_final_model_made_meanwhile_is_the_same(cli):
    arguments = ["nested-cv", "mixture-forest", "--set", "cv={holdout: 0.3}", "--save", "model.npz", "--jobs"]
    assert cli.record(*arguments, 1) == cli.record(*arguments, 2)


def test_the_earliest_task_s_error_is_the_one_reported():
    def failing(index):
        def task(data):
            time.sleep(0.1 if index == 0 else 0)
            raise UserError(f"fold {index}")

        return task

    with Execution(jobs=2).runner() as runner, pytest.raises(UserError, match="fold 0"):
        runner.run([failing(index) for index in range(4)], fitting(table(500_000)))


@pytest.mark.parametrize("jobs", [0, -1, 1.5])
def test_jobs_are_counted_from_1(jobs):
    with pytest.raises(UserError, match="at least 1"):
        Execution(jobs)


def test_an_unwritable_output_is_found_beforehand(tmp_path, monkeypatch):
    check_outputs({"--out": tmp_path / "r.json", "--save": Path(os.devnull)}, [])
    assert not list(tmp_path.iterdir())
    with pytest.raises(UserError, match="--out"):
        check_outputs({"--out": tmp_path / ("r" * 300)}, [])

    def read_only(path, content):
        raise OSError(30, "Read-only file system")

    monkeypatch.setattr(Path, "write_bytes", read_only)
    with pytest.raises(UserError, match=r"--out.*Read-only"):
        check_outputs({"--out": tmp_path / "r.json"}, [])


def test_time_left_goes_by_this_run_s_own_tasks(monkeypatch):
    clock = SimpleNamespace(monotonic=lambda: now)
    monkeypatch.setattr(progress, "time", clock)
    line, now = progress.ProgressLine(), 100
    line.begin(done=90, total=100)
    assert line.time_left() == ""
    now = 130
    line.advance()
    now = 140
    assert line.time_left() == "0:04:20 left"


@pytest.mark.parametrize(("delay", "quiet", "shown"), [(0, False, True), (0, True, False), (5, False, False)])
def test_a_terminal_shows_the_stage_of_slow_work(monkeypatch, capsys, delay, quiet, shown):
    monkeypatch.setattr(progress, "QUIET_SECONDS", delay)
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    monkeypatch.setenv("TERM", "xterm")
    with progress.terminal_progress(quiet) as line:
        line.stage("reading [bold].csv")
        time.sleep(0.4 * shown)
    assert ("reading [bold].csv" in capsys.readouterr().err) == shown
