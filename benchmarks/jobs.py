"""Processor time and memory of each kind of job, small and large: python -m benchmarks.jobs [JOB ...]

In brackets is the time of the same job as a Python call, on a DataFrame that is in memory already.
"""

import argparse
import json
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.commands import linear, measure

SIZES = (2000, 100_000)
FEATURES = [*(f"x{j}" for j in range(8)), "region"]


@dataclass(frozen=True)
class Job:
    command: str  # ROWS stands for the data file, and MODEL for a model of `MODELLED`
    learner: str = "ridge"
    dataset: dict = field(default_factory=dict)
    sizes: tuple[int, int] = SIZES


CV = "cv config.yaml"
SURVIVAL = {"target": "days", "event": "died"}
COUNTS = {"target": "claims", "exposure": "years"}
JOBS = {
    "ridge": Job(CV),
    "ridge with weights": Job(CV, dataset={"weights": "w"}),
    "logistic with weights": Job(CV, "logistic", {"target": "died", "weights": "w"}),
    "ridge on counts": Job(CV, dataset=COUNTS),
    "lasso on counts": Job(CV, "lasso", COUNTS),
    "cox": Job(CV, "cox", SURVIVAL),
    "logistic on survival, nested": Job("nested-cv config.yaml", "logistic", SURVIVAL),
    "ridge with a calendar": Job(CV, dataset={"features": [*FEATURES, "when"], "calendar": ["when"]}),
    "ridge with text": Job(CV, dataset={"features": [*FEATURES, "note"], "text": ["note"]}),
    "additive": Job(CV, "additive"),
    "gaussian-process": Job(CV, "gaussian-process"),
    "network": Job(CV, "network"),
    "init": Job("init ROWS --target y"),
    "nested-cv": Job("nested-cv config.yaml", "logistic", {"target": "died"}),
    "nested-cv with its page": Job("nested-cv config.yaml --save m.npz --out r.html", "logistic", {"target": "died"}),
    "evaluate": Job("evaluate MODEL ROWS --by region"),
    "predict": Job("predict MODEL ROWS --out answers.csv", sizes=(1, 1_000_000)),
}
IN_PYTHON = {
    "cv": "predlearn.cv(frame, **keys)",
    "nested-cv": "predlearn.nested_cv(frame, **keys, **outputs)",
    "evaluate": "model.evaluate(frame, by='region', jobs=1)",
    "predict": "model.predict(frame, jobs=1)",
}
SCRIPT = """
import json, time, pandas, predlearn
keys = json.load(open("config.yaml"))
keys |= keys.pop("dataset") | {{"jobs": 1}}
frame = pandas.read_csv(keys.pop("path"))
outputs = {outputs}
model = predlearn.load("model.npz")
start = time.process_time()
{call}
print(time.process_time() - start)
"""
MODELLED = {"learner": "boosting", "grid": {"rounds": 300}}


def table(rows, folder):
    """Its name. It has a column for every job."""
    name = f"{rows}.csv"
    if (folder / name).exists():
        return name
    stream = np.random.default_rng(rows)
    x, y = linear(rows, 8)
    frame = pd.DataFrame(x.round(4)).add_prefix("x").assign(region=stream.choice(list("abcdef"), rows))
    years = stream.uniform(0.2, 2, rows)
    lifetime, follow_up = stream.exponential(1000 * np.exp(-y / 4)), stream.uniform(0, 1500, rows)
    frame = frame.assign(
        y=y.round(4),
        w=stream.lognormal(size=rows).round(4),
        years=years.round(4),
        claims=stream.poisson(years * np.exp(y / 4)),
        days=np.ceil(np.minimum(lifetime, follow_up)),
        died=(lifetime < follow_up) * 1,
        when=pd.Timestamp("2020-01-01") + pd.to_timedelta(stream.integers(10**8, size=rows), unit="s"),
        note=[" ".join(f"w{word}" for word in words) for words in stream.zipf(1.2, (rows, 20)) % 30_000],
    )
    frame.to_csv(folder / name, index=False)
    return name


def write_config(folder, rows, dataset, **keys):
    dataset = {"path": table(rows, folder), "target": "y", "features": FEATURES} | dataset
    (folder / "config.yaml").write_text(json.dumps({"dataset": dataset, **keys}))


def timed(job, rows, folder):
    if not (folder / "model.npz").exists():
        write_config(folder, SIZES[0], {}, **MODELLED)
        measure(["-m", "predlearn_cli", "fit", "config.yaml", "--save", "model.npz"], folder)
    write_config(folder, rows, job.dataset, learner=job.learner)
    arguments = job.command.replace("ROWS", table(rows, folder)).replace("MODEL", "model.npz").split()
    one_core = [] if arguments[0] == "init" else ["--jobs", 1]
    run = measure(["-m", "predlearn_cli", *arguments, *one_core], folder)
    figures = f"{run.processor_seconds:.1f} s, {run.megabytes:.0f} MB"
    if arguments[0] not in IN_PYTHON:
        return figures
    outputs = {"save": "m.npz", "out": "r.html"} if "--save" in arguments else {}
    called = measure(["-c", SCRIPT.format(call=IN_PYTHON[arguments[0]], outputs=outputs)], folder)
    return f"{figures} ({float(called.printed):.2f} s)"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="JOB", help="; ".join(JOBS))
    parser.add_argument("--keep", type=Path, help="a folder in which to keep the tables")
    parser.add_argument("--rows", type=int, nargs="+", help="in place of each job's own sizes")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for name in options.names or JOBS:
            cells = [timed(JOBS[name], rows, options.keep or Path(folder)) for rows in options.rows or JOBS[name].sizes]
            print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
