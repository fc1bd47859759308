"""Warnings that an error is too low, because the target or the held-out rows were in sight of the model."""

from collections.abc import Iterator

import numpy as np

from predlearn_cli.core.dataset import UNSUPERVISED, Dataset
from predlearn_cli.core.errors import listing
from predlearn_cli.core.notices import Notice
from predlearn_cli.data.fingerprints import fingerprints, repeats
from predlearn_cli.data.study import Study
from predlearn_cli.diagnostics.formula import find_formula, negligible_error
from predlearn_cli.diagnostics.hidden_groups import hidden_groups
from predlearn_cli.diagnostics.target_copy import target_copies

MOST_COPIES = 5  # that are warned of


def leaks(study: Study) -> Iterator[Notice]:
    """What the data alone shows: copies that the folds part, a feature that gives the target, undeclared groups."""
    data = study.data
    yield from study.notices
    if data.task in UNSUPERVISED or data.y.min() == data.y.max():
        return
    copies = target_copies(data)
    for name in copies[:MOST_COPIES]:
        yield Notice(
            "target-copy",
            f"'{name}' alone gives the target on nearly every row. If it will not be known when a prediction is "
            "needed, list it in `dataset.ignore`.",
        )
    if groups := hidden_groups(study, copies):
        column = f"'{groups.column}'" if groups.column else "a column that tells which belong together"
        yield Notice(
            "possible-groups",
            f"{groups.evidence} If they are repeated measures, the folds split them and the error is too low: set "
            f"`dataset.group` to {column}. If not, set `dataset.independent: true`.",
        )


def too_good(study: Study, held_out_mse: float) -> Iterator[Notice]:
    """A regression on real data whose target is computed from its features, whether or not the learner found how."""
    data = study.data
    if data.task != "regression" or study.is_generated or data.y.min() == data.y.max():
        return
    limit = negligible_error(data)
    if formula := find_formula(data, limit):
        names = listing((f"'{name}'" for name in formula.features), 12, " and ")
        kind = "a product of powers of" if formula.is_product else "a linear function of"
        found = f"The target is {kind} {names}, with essentially no error."
    elif held_out_mse <= limit:
        names = listing((f"'{feature.name}'" for feature in data.features), last=" and ")
        found = f"The held-out error is essentially 0, so the target seems to be computed from some of: {names}."
    else:
        return
    yield Notice("too-good", f"{found} List in `dataset.ignore` what will not be known when a prediction is needed.")


def shared_rows(train: Dataset, test: Dataset) -> Iterator[Notice]:
    """More test rows repeat a training row than the training rows' own repeats would explain."""
    own, new = (fingerprints(each.y[:, None]) + fingerprints(each.x, first_column=1) for each in (train, test))
    shared = np.isin(new, own).sum()
    # Copies are no sign of coarse data, so each group counts once.
    cases = own if train.group is None else own[np.unique(own + train.group.astype(np.uint64), return_index=True)[1]]
    by_chance = repeats(cases).mean()
    margin = 0.02 + 3 * np.sqrt(by_chance * (1 - by_chance) / len(new))
    if shared / len(new) > by_chance + margin or np.array_equal(own, new):
        yield Notice(
            "test-overlap",
            f"{shared:,} of the {len(new):,} test rows are also training rows, so the test error is too low. "
            "Take them out of one of the two files.",
        )
