"""Learning curves: test error against the number of training rows, with the selection redone at each size."""

from functools import partial

import numpy as np

from predlearn_cli.core.arrays import Floats, Ints
from predlearn_cli.core.candidate import Candidate
from predlearn_cli.core.dataset import Dataset
from predlearn_cli.core.errors import UserError
from predlearn_cli.core.resampling.nested import Procedure
from predlearn_cli.core.resampling.scores import Scorer
from predlearn_cli.core.resampling.splits import Folds, interleaved
from predlearn_cli.diagnostics import cautions
from predlearn_cli.experiments.records import Record, Run, experiment_record
from predlearn_cli.experiments.setup import Experiment

SIZES = 7


def learning_curves(experiment: Experiment, run: Run) -> Record:
    data, procedure = experiment.study.data, experiment.procedure
    outer = experiment.config.outer.make(data, procedure.seed)
    shares = np.geomspace(min(0.4, max(0.05, 10 / len(data))), 1, SIZES)
    candidates = []
    for candidate in procedure.candidates:
        tasks = [partial(_fold, procedure, candidate, outer, split, shares) for split in outer.splits]
        results = np.array(run.runner.run(tasks, data))  # (folds, sizes, 4)
        points = [
            {
                "rows": rows.mean(),
                "train_error": train.mean(),
                "test_error": np.average(test, weights=weights),
                "test_se": test.std(ddof=1) / np.sqrt(outer.count) if len(test) > 1 else None,
            }
            for rows, train, test, weights in results.transpose(1, 2, 0)
            if np.isfinite(test).all()
        ]
        if not points:
            raise UserError(
                f"{candidate.name} cannot be selected and fitted at any size.",
                "Run `nested-cv` for the reason.",
                "grid",
            )
        candidates.append({"name": candidate.name, "sizes": points})
    return experiment_record(
        "learning", experiment, run, [], baseline=cautions.baseline(experiment, outer.scored), candidates=candidates
    )


def _fold(
    procedure: Procedure, candidate: Candidate, outer: Folds, split: tuple[int, int], shares: Floats, data: Dataset
) -> Floats:
    """(sizes, 4): training rows, training error, test error and test rows; NaN where the rows are too few."""
    train, test = outer.train_rows(data, *split), outer.test_rows(*split)
    turn = _turns(data.take(train), procedure.seed)
    results = np.full((len(shares), 4), np.nan)
    for index, share in enumerate(shares):
        subset = data.take(train[turn <= np.quantile(turn, share, method="inverted_cdf")])
        try:
            fit = candidate.only(procedure.select(candidate, subset)[1]).fit(subset, procedure.seed)
        except UserError:
            continue
        error = Scorer(procedure.loss.over(data.y[outer.scored]), 1).fold(fit, data, test).mean[0]
        results[index] = len(subset), Scorer(procedure.loss, 1).training_error(fit, subset)[0], error, len(test)
    return results


def _turns(data: Dataset, seed: int) -> Floats | Ints:
    """When each row joins the training set: the latest times first, whole groups, or the classes in proportion."""
    stream = np.random.default_rng(seed)
    if data.time is not None:
        return -data.time
    if data.group is not None:
        return stream.permutation(data.group.max() + 1)[data.group]
    return np.argsort(interleaved(stream.permutation(len(data)), data.strata))
