"""The program as a process: start-up, pipes, signals and files."""

import json
import os
import signal
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import pytest

from predlearn_cli import __version__
from predlearn_cli.commands.main import app

PROGRAM = [sys.executable, "-m", "predlearn_cli"]


@pytest.mark.parametrize("arguments", [["--help"], ["list"], ["nested-cv", "haberman"]])
def test_small_runs_load_no_heavy_library(arguments):
    done = subprocess.run(
        [sys.executable, "-X", "importtime", *PROGRAM[1:], *arguments], capture_output=True, text=True, check=True
    )
    loaded = {line.rpartition("|")[2].strip().split(".")[0] for line in done.stderr.splitlines()}
    assert "typer" in loaded and not loaded & {"pandas", "scipy", "matplotlib", "numba", "sklearn", "distributed"}


@pytest.mark.parametrize("command", [each.name for each in app.registered_commands])
def test_help_has_an_example(cli, command):
    assert f"Example: predlearn {command}" in cli.ok(command, "--help")


@pytest.mark.parametrize("command", [[], ["nested-cv"]])
def test_help_shows_no_value_for_a_flag(cli, command):
    assert "bool" not in cli.ok(*command, "--help").casefold()


def test_version_and_bad_usage(cli):
    assert cli.ok("--version") == f"predlearn {__version__}\n"
    assert "'haberman'" in cli.refused("cv", "habermann")
    assert "--format" in cli.refused("cv", "haberman", "--format", "xml")


def test_shell_completion_offers_examples():
    words = {"_PREDLEARN_COMPLETE": "complete_bash", "COMP_WORDS": "predlearn cv haberman-p", "COMP_CWORD": "2"}
    assert subprocess.run(PROGRAM, env=os.environ | words, capture_output=True, text=True).stdout.split() == [
        "haberman-published"
    ]


def test_standard_input_under_an_ascii_locale():
    locale = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    done = subprocess.run(
        [*PROGRAM, "describe", "-", "--format", "json"],
        input="é,y\n1,2\n3,5\n".encode(),
        capture_output=True,
        env=os.environ | locale,
    )
    assert json.loads(done.stdout)["columns"]["é"]["mean"] == 2


@pytest.mark.parametrize("format", ["table", "json"])
def test_a_closed_pipe_ends_quietly(format):
    with subprocess.Popen(
        [*PROGRAM, "cv", "haberman", "-q", "--format", format], stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as run:
        run.stdout.close()
        assert (run.stderr.read(), run.wait()) == (b"", 0)


@pytest.mark.parametrize(
    "work",
    [
        ["sin2-knn", "--trials", "500", "--set", "outer.repeats=2"],
        ["sin2-compare", "--set", "dataset.n=20000", "--set", "outer.repeats=50"],
    ],
    ids=["processes", "threads"],
)
def test_ctrl_c_ends_quietly(tmp_path, work):
    command = [*PROGRAM, "nested-cv", *work, "--jobs", "2", "--resume", tmp_path / "kept", "--out", tmp_path / "r.json"]
    listen = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # a background job hands down an ignored signal
    with subprocess.Popen(command, stderr=subprocess.PIPE, start_new_session=True, preexec_fn=listen) as run:
        while run.poll() is None and len(list(tmp_path.glob("kept/*.npz"))) < 4:
            time.sleep(0.02)
        os.killpg(run.pid, signal.SIGINT)  # as a terminal does: to the workers too
        assert (run.communicate(timeout=30)[1], run.returncode) == (b"", 130)
    assert not (tmp_path / "r.json").exists()


@pytest.mark.parametrize("option", ["--out", "--save"])
@pytest.mark.parametrize("name", ["data.csv", "./config.yaml", "link.csv", "test.csv"])
def test_an_output_never_replaces_an_input(cli, option, name):
    dataset = {
        "path": cli.table(x=range(4), y=[1, 2, 2, 5.5]),
        "test": cli.table("test.csv", x=[1], y=[1]),
        "target": "y",
    }
    Path("link.csv").symlink_to("data.csv")
    assert "is an input" in cli.refused("fit", {"dataset": dataset, "learner": "linear"}, option, name)


def test_outputs_are_checked_before_the_work_and_written_whole(cli, monkeypatch):
    assert "no folder" in cli.refused("cv", "haberman", "--out", "absent/r.json")
    assert "two outputs" in cli.refused("cv", "haberman", "--out", "r.csv", "--predictions", "r.csv")
    assert "names no format" in cli.refused("cv", "haberman", "--out", "r.xlsx")

    def full_disk(*_):
        raise OSError(28, "No space left on device")

    cli.write("before", "r.json")
    monkeypatch.setattr(os, "replace", full_disk)
    assert "No space" in cli.refused("cv", "haberman", "--out", "r.json")
    assert os.listdir() == ["r.json"] and Path("r.json").read_text() == "before"


@pytest.mark.parametrize(
    ("more", "status"), [(["--max-error", "0.01"], 3), (["--out", "r.json"], 0), (["--set", "x=1"], 2)]
)
def test_a_closed_pipe_changes_neither_the_status_nor_the_files(tmp_path, more, status):
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([*PROGRAM, "cv", "sin2-knn", *more], stdout=writer, stderr=writer, cwd=tmp_path)
    os.close(writer)
    assert (done.returncode, (tmp_path / "r.json").exists()) == (status, "--out" in more)


@pytest.mark.parametrize("closing", [">&-", "<&- >&- 2>&-"])
def test_a_stream_that_is_closed_from_the_start_changes_neither(tmp_path, closing):
    command = [*PROGRAM, "cv", "sin2-knn", "-q", "--max-error", "0.001", "--predictions", "p.csv"]
    done = subprocess.run(["sh", "-c", f'"$@" {closing}', "sh", *command], capture_output=True, cwd=tmp_path)
    assert done.returncode == 3 and b"Traceback" not in done.stderr
    assert (tmp_path / "p.csv").read_text().startswith("row,")
