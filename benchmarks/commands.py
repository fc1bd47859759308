"""Whole commands against whole scripts, start-up and reading included: python -m benchmarks.commands [WORKLOAD ...]"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

CORES = 2
TURNS = 5
PATIENCE = 30  # seconds after which no further turn starts


@dataclass(frozen=True, order=True)
class Measured:
    seconds: float
    processor_seconds: float
    megabytes: float
    printed: str

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s ({self.processor_seconds:.2f} s of processor time), {self.megabytes:.0f} MB"


# A child's peak memory starts from its parent's, so a small process stands between.
GO_BETWEEN = """
import json, resource, subprocess, sys, time
start = time.perf_counter()
try:
    run = subprocess.run([sys.executable, *sys.argv[2:]], capture_output=True, text=True, timeout=float(sys.argv[1]))
except subprocess.TimeoutExpired:
    sys.exit()
used = resource.getrusage(resource.RUSAGE_CHILDREN)
peak = used.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
figures = [time.perf_counter() - start, used.ru_utime + used.ru_stime, peak, run.stdout]
print(json.dumps([run.returncode, run.stderr, figures]))
"""


def measure(arguments: list, folder: Path, limit: float = 3600) -> Measured:
    """One run of Python. Raises TimeoutExpired after `limit` seconds, and CalledProcessError if it fails."""
    answer = subprocess.check_output([sys.executable, "-c", GO_BETWEEN, *map(str, [limit, *arguments])], cwd=folder)
    if not answer:
        raise subprocess.TimeoutExpired(arguments, limit)
    status, complaint, figures = json.loads(answer)
    if status:
        failure = subprocess.CalledProcessError(status, arguments)
        failure.add_note(complaint)
        raise failure
    return Measured(*figures)


@dataclass(frozen=True)
class Workload:
    about: str
    write: Callable[[Path], None]  # the data file
    config: dict
    peer: str
    script: str  # prints its least CV error, which is on other folds unless the file gives them
    command: tuple = ("cv",)


def linear(rows, columns, classes=False):
    stream = np.random.default_rng(0)
    x = stream.normal(size=(rows, columns))
    x += 0.7 * stream.normal(size=(rows, 1))  # correlated, as real columns are
    score = x @ stream.normal(size=columns) * 2 / np.sqrt(columns)
    return x, (score > stream.logistic(size=rows)).astype(int) if classes else score + stream.normal(size=rows)


def write_npz(rows, columns, classes, file):
    x, y = linear(rows, columns, classes)
    np.savez(file, X=x, y=y)


def write_csv(x, y, file):
    header = ",".join([*(f"x{j}" for j in range(x.shape[1])), "y"])
    np.savetxt(file, np.c_[x, y], fmt="%.6g", delimiter=",", header=header, comments="")


def write_wide(file):
    write_csv(*linear(100, 20_000), file)


def write_friedman(rows, file, columns=20):
    """His first function, which uses five features."""
    stream = np.random.default_rng(0)
    x = stream.random((rows, columns))
    y = 10 * np.sin(np.pi * x[:, 0] * x[:, 1]) + 20 * (x[:, 2] - 0.5) ** 2 + 10 * x[:, 3] + 5 * x[:, 4]
    write_csv(x, y + stream.normal(size=rows), file)


def write_texts(rows, length, file):
    """Words by Zipf's law, of which a tenth bear on the class."""
    stream = np.random.default_rng(0)
    vocabulary = np.array(["".join(letters) for letters in stream.choice(list("abcdefghiklmnoprstu"), (50_000, 6))])
    frequencies = 1 / np.arange(3, len(vocabulary) + 3)
    effects = stream.normal(size=len(vocabulary)) * (stream.random(len(vocabulary)) < 0.1)
    words = stream.choice(len(vocabulary), (rows, length), p=frequencies / frequencies.sum())
    scores = effects[words].sum(axis=1)
    y = 2 * (scores - scores.mean()) / scores.std() + stream.logistic(size=rows) > 0
    lines = (f"{' '.join(text)},{int(label)}\n" for text, label in zip(vocabulary[words], y, strict=True))
    file.write_text("text,y\n" + "".join(lines))


def write_counts(file):
    x, score = linear(100_000, 50)
    np.savez(file, X=x, y=np.random.default_rng(1).poisson(np.exp(score / 4)))


def write_curves(file):
    """Six features bend, each in its own way, two are straight and two are idle."""
    stream = np.random.default_rng(0)
    x = stream.random((50_000, 10))
    waves = np.sin(np.pi * np.arange(1, 5) * x[:, :4]).sum(axis=1)
    y = waves + 4 * (x[:, 4] - 0.5) ** 2 + np.sqrt(x[:, 5]) + x[:, 6] - x[:, 7]
    write_csv(x, y + stream.normal(size=len(x)), file)


def write_many_levels(file):
    stream = np.random.default_rng(0)
    shop, x = stream.integers(4000, size=40_000), stream.normal(size=40_000)
    y = stream.normal(size=4000)[shop] + x + stream.normal(size=40_000)
    file.write_text("shop,x,y\n" + "".join(f"s{s},{a:.3f},{b:.3f}\n" for s, a, b in zip(shop, x, y, strict=True)))


def write_survival(file):
    """Times in whole days, so with ties; about half are censored."""
    x, score = linear(50_000, 30)
    stream = np.random.default_rng(1)
    deaths, exits = stream.exponential(2000 * np.exp(-score / 3)), stream.uniform(0, 4000, len(x))
    header = ",".join([*(f"x{j}" for j in range(x.shape[1])), "died", "y"])
    cells = np.c_[x, deaths < exits, np.ceil(np.minimum(deaths, exits))]
    np.savetxt(file, cells, fmt="%.6g", delimiter=",", header=header, comments="")


def write_unused(file):
    """Beside a copy without the id, the note and the date."""
    import pandas as pd

    x, y = linear(300_000, 10)
    frame = pd.DataFrame(x.round(5)).add_prefix("x").assign(y=y.round(5))
    frame.to_csv(file.with_name("lean.csv"), index=False)
    file.with_name("lean.yaml").write_text(json.dumps(config("lean.csv", "ridge", penalties(1e-2, 1e5, 15))))
    numbers = np.random.default_rng(0).permutation(len(y))
    frame["id"] = [f"C{number:07}" for number in numbers]
    frame["note"] = [f"Called on line {number}. Will ring back" for number in numbers]
    frame["date"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(numbers * 307, unit="s")
    frame.to_csv(file, index=False)


def write_mixed(file):
    import pandas as pd

    x, y = linear(500_000, 8)
    frame = pd.DataFrame(x.round(4)).add_prefix("x")
    stream = np.random.default_rng(1)
    for levels in (3, 6, 12, 40):
        codes = stream.integers(levels, size=len(y))
        frame[f"of {levels}"] = np.array([f"level {code}" for code in range(levels)])[codes]
        y += stream.normal(size=levels)[codes]
    frame.assign(y=y.round(4)).to_csv(file, index=False)


def write_categories(file):
    stream = np.random.default_rng(0)
    codes = stream.integers(4, size=(20_000, 8))
    y = (codes[:, :3] == 0).sum(axis=1) + stream.normal(size=len(codes))
    lines = (",".join(["pqrs"[code] for code in row] + [f"{value:.3f}"]) for row, value in zip(codes, y, strict=True))
    file.write_text("a,b,c,d,e,f,g,h,y\n" + "\n".join(lines) + "\n")


def config(file, learner, grid, **more):
    return {"dataset": {"path": file, "target": "y"}, "learner": learner, "grid": grid, **more}


def penalties(low, high, count):
    return {"lambda": {"from": low, "to": high, "count": count, "log": True}}


NPZ = """
import numpy as np
from sklearn.preprocessing import StandardScaler
data = np.load("rows.npz")
x, y = StandardScaler().fit_transform(data["X"]), data["y"]
"""
CSV = """
import numpy as np, pandas as pd
frame = pd.read_csv("rows.csv")
x, y = frame.drop(columns="y"), frame.y.to_numpy()
"""
RIDGE_CV = """
from sklearn.linear_model import RidgeCV
print(-RidgeCV(np.geomspace(1e-2, 1e5, 50)).fit(x, y).best_score_)
"""
SCALED = """
from sklearn.preprocessing import StandardScaler
x = StandardScaler().fit_transform(x.to_numpy())
"""
LOGISTIC_CV = """
from sklearn.linear_model import LogisticRegressionCV
settings = dict(cv=5, scoring="neg_log_loss", solver="newton-cholesky", n_jobs=CORES)
print(-LogisticRegressionCV(Cs=np.geomspace(1e-4, 1e2, 20), **settings).fit(x, y).scores_[1].mean(axis=0).max())
"""
POISSON_PATH = """
from joblib import Parallel, delayed
from sklearn.linear_model import PoissonRegressor
from sklearn.metrics import mean_poisson_deviance
from sklearn.model_selection import KFold
def errors(train, test):
    model = PoissonRegressor(solver="lbfgs", warm_start=True)
    rows, counts, new = x[train], y[train], x[test]
    fits = (model.set_params(alpha=each / len(rows)).fit(rows, counts) for each in np.geomspace(1e5, 1e-1, 20))
    return [mean_poisson_deviance(y[test], fit.predict(new)) for fit in fits]
folds = [*KFold(5).split(x), (slice(None), slice(None))]
print(np.mean(Parallel(CORES, prefer="threads")(delayed(errors)(*fold) for fold in folds)[:5], axis=0).min())
"""
GAM_SEARCH = """
from pygam import LinearGAM
print(LinearGAM().gridsearch(x.to_numpy(), y, progress=False).statistics_["GCV"])
"""
SPARSE_RIDGE = """
from scipy import sparse
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.preprocessing import OneHotEncoder
x = sparse.hstack([OneHotEncoder().fit_transform(x[["shop"]]), x[["x"]].to_numpy()]).tocsr()
grid = dict(alpha=np.geomspace(1e-2, 1e5, 15))
print(-GridSearchCV(Ridge(), grid, scoring="neg_mean_squared_error").fit(x, y).best_score_)
"""
BRUTE_SEARCH = """
from sklearn.model_selection import KFold
from sklearn.neighbors import NearestNeighbors
x = pd.get_dummies(x).to_numpy(float)
def errors(train, test):
    search = NearestNeighbors(n_neighbors=25, algorithm="brute", n_jobs=CORES).fit(x[train])
    near = search.kneighbors(x[test], return_distance=False)
    return ((y[train][near].cumsum(axis=1) / np.arange(1, 26) - y[test, None]) ** 2).sum(axis=0)
errors(slice(None), slice(None))
print(sum(errors(*fold) for fold in KFold(5).split(x)).min() / len(y))
"""
LIGHTGBM_CV = """
import lightgbm
settings = dict(objective="l2", num_leaves=31, learning_rate=0.1, num_threads=CORES, verbosity=-1)
errors = lightgbm.cv(settings, lightgbm.Dataset(x, y), 500, nfold=5, stratified=False)["valid l2-mean"][24::25]
lightgbm.train(settings, lightgbm.Dataset(x, y), 25 * (1 + int(np.argmin(errors))))
print(min(errors))
"""
FOREST_SEARCH = """
from sklearn.ensemble import RandomForestRegressor
from sklearn.model_selection import GridSearchCV
grid = dict(n_estimators=range(10, 101, 10))
search = GridSearchCV(RandomForestRegressor(), grid, scoring="neg_mean_squared_error", n_jobs=CORES)
print(-search.fit(x, y).best_score_)
"""
TFIDF_SEARCH = """
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
pipeline = make_pipeline(TfidfVectorizer(min_df=2, sublinear_tf=True), LogisticRegression())
search = GridSearchCV(pipeline, dict(logisticregression__C=[0.3, 1, 3, 10]), scoring="neg_log_loss", n_jobs=CORES)
print(-search.fit(x.text, y).best_score_)
"""
COXNET = """
from joblib import Parallel, delayed
from sklearn.model_selection import KFold
from sksurv.linear_model import CoxnetSurvivalAnalysis
from sksurv.nonparametric import CensoringDistributionEstimator
from sksurv.util import Surv
outcome = Surv.from_arrays(frame.died == 1, y)
died = (frame.died == 1).to_numpy() & (y <= 1500)
uncensored = CensoringDistributionEstimator().fit(outcome).predict_proba(np.minimum(y, 1500))
weights = (died | (y > 1500)) / uncensored
def errors(train, test):
    path = CoxnetSurvivalAnalysis(alphas=np.geomspace(1e4, 1e-2, 20) / len(train), l1_ratio=1e-6)
    coefficients = path.fit(x[train], outcome[train]).coef_
    latest_first = train[np.argsort(-y[train])]
    baseline = died[latest_first] @ (1 / np.exp(x[latest_first] @ coefficients).cumsum(axis=0))
    return weights[test] @ (1 - np.exp(-baseline * np.exp(x[test] @ coefficients)) - died[test, None]) ** 2
folds = [*KFold(5).split(x), (np.arange(len(x)),) * 2]
print(sum(Parallel(CORES, prefer="threads")(delayed(errors)(*fold) for fold in folds)[:5]).min() / weights.sum())
"""
SURVIVAL = {"dataset": {"path": "rows.csv", "target": "y", "event": "died", "horizon": 1500}, "learner": "cox"}
TEXT = {"dataset": {"path": "rows.csv", "target": "y", "text": ["text"]}, "learner": "logistic", "loss": "log"}
NESTED_LIGHTGBM = """
import lightgbm
from sklearn.model_selection import KFold
settings = dict(objective="l2", num_leaves=31, learning_rate=0.1, num_threads=CORES, verbosity=-1)
def fitted(x, y):
    errors = lightgbm.cv(settings, lightgbm.Dataset(x, y), 500, nfold=5, stratified=False)["valid l2-mean"][24::25]
    return lightgbm.train(settings, lightgbm.Dataset(x, y), 25 * (1 + int(np.argmin(errors))))
x = x.to_numpy()
print(np.mean([np.mean((fitted(x[a], y[a]).predict(x[b]) - y[b]) ** 2) for a, b in KFold(5).split(x)]))
fitted(x, y).save_model("model.txt")
"""
SAME_FOREST = """
from sklearn.ensemble import RandomForestRegressor
from sklearn.model_selection import cross_val_score
forest = RandomForestRegressor(200, min_samples_leaf=2, max_features=0.7, n_jobs=CORES)
print(-cross_val_score(forest, x, y, scoring="neg_mean_squared_error").mean())
forest.fit(x, y).predict(x)
"""
PREDICTION_STRENGTH = """
from sklearn.cluster import KMeans
from sklearn.metrics.cluster import contingency_matrix
from sklearn.model_selection import KFold
def fitted(k, x):
    return KMeans(k, n_init=20 if k > 1 else 1, random_state=0).fit(x)
def figures(k, train, test):
    model = fitted(k, train)
    together = contingency_matrix(fitted(k, test).labels_, model.predict(test))
    sizes = together.sum(axis=1)
    return -model.score(test) / len(test), min((together * (together - 1)).sum(axis=1) / (sizes * (sizes - 1)))
curve = [np.mean([figures(k, x[a], x[b]) for a, b in KFold(5).split(x)], axis=0) for k in range(1, 13)]
[fitted(k, x) for k in range(1, 13)]
print(min(error for error, strength in curve))
"""
WITHOUT_UNUSED = """
import contextlib, io, json
from predlearn_cli.commands.main import run
with contextlib.redirect_stdout(io.StringIO()) as printed:
    run(["cv", "lean.yaml", "--jobs", str(CORES), "--quiet", "--format", "json"])
print(min(point["cv_error"] for point in json.loads(printed.getvalue())["candidates"][0]["curve"]))
"""
BOOSTING = {"name": "boosting", "leaves": 31, "rate": 0.1}
ROUNDS = {"rounds": list(range(25, 501, 25))}

WORKLOADS = {
    "job": Workload(
        "test error and saved model: boosting, 10,000 × 20, 20 sizes up to 500 rounds",
        partial(write_friedman, 10_000),
        config("rows.csv", BOOSTING, ROUNDS, cv={"folds": "outer"}),
        "nested lightgbm.cv",
        CSV + NESTED_LIGHTGBM,
        ("nested-cv", "--save", "model.npz"),
    ),
    "tall": Workload(
        "ridge, 500,000 × 40 from CSV, 15 λ, 5 folds",
        lambda file: write_csv(*linear(500_000, 40), file),
        config("rows.csv", "ridge", penalties(1e-2, 1e5, 15)),
        "pandas and RidgeCV",
        CSV + SCALED + RIDGE_CV.replace("50", "15"),
    ),
    "mixed": Workload(
        "ridge, 500,000 rows of 8 numbers and 4 categories from CSV, 15 λ, 5 folds",
        write_mixed,
        config("rows.csv", "ridge", penalties(1e-2, 1e5, 15)),
        "pandas and RidgeCV",
        CSV + "x = pd.get_dummies(x, dtype=float)" + SCALED + RIDGE_CV.replace("50", "15"),
    ),
    "unused": Workload(
        "ridge, 300,000 × 10 from CSV with an unused id, note and date, 15 λ, 5 folds",
        write_unused,
        config("rows.csv", "ridge", penalties(1e-2, 1e5, 15))
        | {"dataset": {"path": "rows.csv", "target": "y", "ignore": ["id", "note", "date"]}},
        "predlearn on the file without them",
        WITHOUT_UNUSED,
    ),
    "same-forest": Workload(
        "forest, 5,000 × 10 from CSV, 200 trees, 5 folds",
        partial(write_friedman, 5000, columns=10),
        config("rows.csv", {"name": "forest", "min_leaf": 2, "feature_share": 0.7}, {"trees": 200}),
        "RandomForestRegressor with the same settings",
        CSV + SAME_FOREST,
    ),
    "kmeans": Workload(
        "k-means, 50,000 × 10 without clusters, 1 to 12 clusters, 20 starts, 5 folds",
        lambda file: write_csv(*linear(50_000, 10), file),
        {"dataset": {"path": "rows.csv", "ignore": ["y"]}, "learner": "kmeans"},
        "KMeans and prediction strength",
        CSV + SCALED + PREDICTION_STRENGTH,
    ),
    "ridge": Workload(
        "ridge, 100,000 × 100 from .npz, 50 λ, 10 folds",
        partial(write_npz, 100_000, 100, False),
        config("rows.npz", "ridge", penalties(1e-2, 1e5, 50), cv={"folds": 10}),
        "RidgeCV",
        NPZ + RIDGE_CV,
    ),
    "logistic": Workload(
        "logistic, 50,000 × 50 from .npz, 20 λ, 5 folds",
        partial(write_npz, 50_000, 50, True),
        config("rows.npz", "logistic", penalties(1e-2, 1e4, 20), loss="log"),
        "LogisticRegressionCV, newton-cholesky",
        NPZ + LOGISTIC_CV,
    ),
    "cox": Workload(
        "cox, 50,000 × 30 from CSV, 20 λ, 5 folds",
        write_survival,
        SURVIVAL | {"grid": penalties(1e-2, 1e4, 20)},
        "scikit-survival's Coxnet path",
        CSV + "x = x.drop(columns='died')" + SCALED + COXNET,
    ),
    "poisson": Workload(
        "Poisson ridge, 100,000 × 50 from .npz, 20 λ, 5 folds",
        write_counts,
        config("rows.npz", "ridge", penalties(1e-1, 1e5, 20), loss="poisson"),
        "PoissonRegressor with warm starts",
        NPZ + POISSON_PATH,
    ),
    "additive": Workload(
        "additive, 50,000 × 10 from CSV, 11 λ, 5 folds",
        write_curves,
        config("rows.csv", "additive", None),
        "pyGAM's grid search, by GCV",
        CSV + GAM_SEARCH,
    ),
    "wide": Workload(
        "ridge, 100 × 20,000 from CSV, 50 λ, 5 folds",
        write_wide,
        config("rows.csv", "ridge", penalties(1e-2, 1e5, 50)),
        "pandas and RidgeCV",
        CSV + SCALED + RIDGE_CV,
    ),
    "levels": Workload(
        "ridge, 40,000 rows with a category of 4,000 levels, 15 λ, 5 folds",
        write_many_levels,
        config("rows.csv", "ridge", penalties(1e-2, 1e5, 15)),
        "GridSearchCV on a sparse matrix",
        CSV + SPARSE_RIDGE,
    ),
    "categories": Workload(
        "k-NN, 20,000 rows of 8 categories, 25 k, 5 folds",
        write_categories,
        config("rows.csv", "knn", {"k": {"from": 1, "to": 25}}),
        "one brute search per fold",
        CSV + BRUTE_SEARCH,
    ),
    "text": Workload(
        "text, 10,000 documents of 80 words, 5 folds",
        partial(write_texts, 10_000, 80),
        TEXT,
        "a TF-IDF Pipeline under GridSearchCV, 4 C",
        CSV + TFIDF_SEARCH,
    ),
    "short-texts": Workload(
        "text, 200,000 documents of 15 words, 5 folds",
        partial(write_texts, 200_000, 15),
        TEXT,
        "a TF-IDF Pipeline under GridSearchCV, 4 C",
        CSV + TFIDF_SEARCH,
    ),
    "boosting": Workload(
        "boosting, 20,000 × 20 from CSV, 20 sizes up to 500 rounds, 5 folds",
        partial(write_friedman, 20_000),
        config("rows.csv", BOOSTING, ROUNDS),
        "lightgbm.cv and one fit",
        CSV + LIGHTGBM_CV,
    ),
    "forest": Workload(
        "forest, 5,000 × 20 from CSV, 10 sizes, 5 folds",
        partial(write_friedman, 5000),
        config("rows.csv", "forest", {"trees": list(range(10, 101, 10))}),
        "GridSearchCV",
        CSV + FOREST_SEARCH,
    ),
}


def quickest(sides: list[list], folder: Path, most_turns: int = TURNS) -> list[Measured]:
    """Each side's best run. They take turns, so that all meet any noise."""
    turns = []
    while len(turns) < most_turns and sum(run.seconds for turn in turns for run in turn) < PATIENCE:
        turns.append([measure(arguments, folder) for arguments in sides])
    return [min(runs) for runs in zip(*turns, strict=True)]


def compare(workload: Workload, folder: Path, turns: int, cores: int) -> None:
    workload.write(folder / workload.config["dataset"]["path"])
    (folder / "config.yaml").write_text(json.dumps(workload.config))
    command = ["-m", "predlearn_cli", *workload.command, "config.yaml", "--jobs", cores, "--quiet", "--format", "json"]
    ours, theirs = quickest([command, ["-W", "ignore", "-c", f"CORES = {cores}\n{workload.script}"]], folder, turns)
    (candidate,) = json.loads(ours.printed)["candidates"]
    error = candidate.get("test_error") or min(point["cv_error"] for point in candidate["curve"])
    by_processor = theirs.processor_seconds / ours.processor_seconds
    print(f"{workload.about}: {theirs.seconds / ours.seconds:.2f}×, and {by_processor:.2f}× by processor time")
    for name, run, least in (("predlearn", ours, error), (workload.peer, theirs, float(theirs.printed))):
        print(f"  {name}: {run}, error {least:.4f}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="WORKLOAD", help=", ".join(WORKLOADS))
    parser.add_argument("--turns", type=int, default=TURNS)
    parser.add_argument("--cores", type=int, default=CORES, help="for both sides; use 1 on a busy machine")
    options = parser.parse_args()
    os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = str(options.cores)
    with tempfile.TemporaryDirectory() as folder:
        for name in options.names or WORKLOADS:
            compare(WORKLOADS[name], Path(folder), options.turns, options.cores)


if __name__ == "__main__":
    main()
