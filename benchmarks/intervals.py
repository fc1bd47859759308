"""How often the 95% interval holds the true error of the model that `fit` delivers: python -m benchmarks.intervals"""

import argparse
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from benchmarks.workloads import dataset, procedure
from predlearn_cli.core.inference.intervals import corrected_t
from predlearn_cli.core.inference.risk import true_risk
from predlearn_cli.core.inference.uncertainty import error_interval
from predlearn_cli.core.resampling.splits import Splitter
from predlearn_cli.core.threads import cores
from predlearn_cli.data.generators import GENERATORS

VISITS = 4
GRIDS = {
    "polynomial": ("degree", range(1, 11)),
    "knn": ("k", range(1, 11)),
    "logistic": ("lambda", [0.01, 0.1, 1.0, 10.0, 100.0]),
}


@dataclass(frozen=True)
class Scenario:
    generator: str
    learner: str
    size: int  # rows; or groups of VISITS rows
    grouped: bool = False
    noise: float = 0.25

    def __str__(self):
        return f"{self.generator}, {self.learner} | {self.size} {f'groups of {VISITS}' if self.grouped else 'rows'}"


SCENARIOS = {
    str(each): each
    for each in [
        *(
            Scenario(*pair, size)
            for pair in [("sin2", "polynomial"), ("sin2", "knn"), ("mixture", "knn"), ("mixture", "logistic")]
            for size in (25, 100)
        ),
        *(
            Scenario(*pair, size, True)
            for pair in [("sin2", "polynomial"), ("mixture", "knn")]
            for size in (6, 25, 100)
        ),
    ]
}


def draw(scenario, stream):
    """A group is one draw seen VISITS times: most of its noise is its own, and the rest is each visit's."""
    generator, noise = GENERATORS[scenario.generator], scenario.noise
    visits, own = (VISITS, 0.8 * noise) if scenario.grouped else (1, noise)
    *x, y = (column.repeat(visits) for column in generator.draw(stream, scenario.size, noise=own).values())
    x, per_visit = np.column_stack(x), np.sqrt(noise**2 - own**2)
    if scenario.generator == "sin2":
        data = dataset(x, y + per_visit * stream.normal(size=y.shape))
    else:
        data = dataset(x + per_visit * stream.normal(size=x.shape), y, "classification")
    return replace(data, group=np.arange(len(y)) // visits if scenario.grouped else None)


def trial(scenario, seed):
    data = draw(scenario, np.random.default_rng(seed))
    method = procedure(data, scenario.learner, *GRIDS[scenario.learner], 4 if scenario.size == 6 else 5)
    (candidate,), (folds,) = method.candidates, method.nested(data, Splitter(5).make(data, 0))
    delivered = candidate.only(method.select(candidate, data)[1]).fit(data, 0)
    population = GENERATORS[scenario.generator].population(noise=scenario.noise)
    return data, folds, method.loss, true_risk(delivered, population, method.loss)[0]


def study(trials, scenario):
    """A row of the table."""
    held, widths = [], []
    with cores(1):
        for seed in range(trials):
            data, folds, loss, risk = trial(scenario, seed)
            errors, test, train = np.array([(f.test_error, len(f.held_out.rows), f.train_rows) for f in folds]).T
            corrected, reach = corrected_t(errors, test, train, 5), 1.96 * errors.std(ddof=1) / np.sqrt(5)
            naive = corrected.mean - reach, corrected.mean + reach
            intervals = [naive, corrected.symmetric(), error_interval(data, folds, loss)[0]]
            held.append([low <= risk <= high for low, high in intervals])
            widths.append([high - low for low, high in intervals])
    coverage, width = np.mean(held, axis=0), np.median(widths, axis=0)
    return f"| {scenario} | {' | '.join(f'{share:.1%}' for share in coverage)} | {width[2] / width[1]:.2f} |"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=1000)
    print("| data, learner | size | ± 1.96 SE | corrected t | predlearn | width |\n|---|---|--:|--:|--:|--:|")
    with ProcessPoolExecutor() as pool:
        for row in pool.map(partial(study, parser.parse_args().trials), SCENARIOS.values()):
            print(row, flush=True)


if __name__ == "__main__":
    main()
