"""Whole commands against whole scripts, on one file and the same folds: python -m benchmarks.trees [WORKLOAD ...]"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np

CORES = 2
FEATURES = 20
PATIENCE = 30  # seconds after which a side is not run again

READ = """
import numpy as np, pandas as pd
frame = pd.read_csv("rows.csv")
x, y, part = frame.drop(columns=["y", "part"]).to_numpy(), frame.y.to_numpy(), frame.part.to_numpy()
folds = [(np.flatnonzero(part != k), np.flatnonzero(part == k)) for k in range(5)]
"""
LIGHTGBM_CV = f"""
import lightgbm
settings = dict(objective="l2", num_leaves=31, learning_rate=0.1, num_threads={CORES}, verbosity=-1)
errors = lightgbm.cv(settings, lightgbm.Dataset(x, y), 500, folds=folds)["valid l2-mean"][24::25]
lightgbm.train(settings, lightgbm.Dataset(x, y), 25 * (1 + int(np.argmin(errors))))
print(min(errors))
"""
GRID_SEARCH = f"""
from sklearn.ensemble import RandomForestRegressor
from sklearn.model_selection import GridSearchCV
grid = dict(n_estimators=range(10, 101, 10))
search = GridSearchCV(RandomForestRegressor(), grid, cv=folds, scoring="neg_mean_squared_error", n_jobs={CORES})
print(-search.fit(x, y).best_score_)
"""


@dataclass
class Workload:
    rows: int
    learner: dict
    grid: dict
    peer: str
    script: str  # prints its least CV error
    target: float  # how many times faster we mean to be


WORKLOADS = {
    "boosting": Workload(
        20_000,
        {"name": "boosting", "leaves": 31, "rate": 0.1},
        {"rounds": {"from": 25, "to": 500, "step": 25}},
        "lightgbm.cv and one fit",
        LIGHTGBM_CV,
        target=1,
    ),
    "forest": Workload(
        5_000, {"name": "forest"}, {"trees": {"from": 10, "to": 100, "step": 10}}, "GridSearchCV", GRID_SEARCH, target=5
    ),
}


def write_rows(file: Path, rows: int) -> None:
    """Friedman's first function, with 15 idle features."""
    stream = np.random.default_rng(0)
    x = stream.random((rows, FEATURES))
    y = 10 * np.sin(np.pi * x[:, 0] * x[:, 1]) + 20 * (x[:, 2] - 0.5) ** 2 + 10 * x[:, 3] + 5 * x[:, 4]
    header = ",".join([*(f"x{j}" for j in range(FEATURES)), "y", "part"])
    table = np.c_[x, y + stream.normal(size=rows), np.arange(rows) % 5]
    np.savetxt(file, table, fmt="%.6g", delimiter=",", header=header, comments="")


def timed(arguments: list[str], folder: str) -> tuple[float, float, str]:
    """The wall and CPU seconds of the quickest of up to three runs of Python, and what it printed."""
    runs = []
    while len(runs) < 3 and sum(wall for wall, _ in runs) < PATIENCE:
        start, spent = time.perf_counter(), sum(os.times()[2:4])
        done = subprocess.run([sys.executable, *arguments], cwd=folder, check=True, stdout=subprocess.PIPE, text=True)
        runs.append((time.perf_counter() - start, sum(os.times()[2:4]) - spent))
    return *min(runs), done.stdout


def compare(name: str, workload: Workload) -> None:
    config = {
        "dataset": {"path": "rows.csv", "target": "y"},
        "learner": workload.learner,
        "grid": workload.grid,
        "cv": {"column": "part"},
    }
    with tempfile.TemporaryDirectory() as folder:
        write_rows(Path(folder, "rows.csv"), workload.rows)
        Path(folder, "config.yaml").write_text(json.dumps(config))
        command = ["-m", "predlearn_cli", "cv", "config.yaml", "--jobs", str(CORES), "--format", "json"]
        ours, our_cpu, record = timed(command, folder)
        theirs, their_cpu, their_error = timed(["-c", READ + workload.script], folder)
    error = min(point["cv_error"] for point in json.loads(record)["candidates"][0]["curve"])
    verdict = "met" if theirs / ours >= workload.target else "MISSED"
    print(f"{name}, {workload.rows:,} × {FEATURES}: {theirs / ours:.2f}× (target {workload.target:g}×, {verdict})")
    print(f"  predlearn cv: {ours:.1f} s, {our_cpu:.1f} s of CPU, least CV error {error:.3f}")
    print(f"  {workload.peer}: {theirs:.1f} s, {their_cpu:.1f} s of CPU, least CV error {float(their_error):.3f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="WORKLOAD", help=", ".join(WORKLOADS))
    for name in parser.parse_args().names or WORKLOADS:
        compare(name, WORKLOADS[name])


if __name__ == "__main__":
    main()
