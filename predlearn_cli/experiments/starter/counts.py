"""Targets that are counts, and the column that says over how much time or how many people each was counted."""

import re
from collections.abc import Iterator

import numpy as np

from predlearn_cli.core.arrays import Bools, Floats, without_gaps
from predlearn_cli.data.columns.column import Column
from predlearn_cli.data.roles import Roles
from predlearn_cli.experiments.starter.lines import Line, offer

# Whole names are matched, without their punctuation.
_TIME = r"(?:years?|yrs?|months?|weeks?|days?|hours?|time)"
_EVIDENT = re.compile(
    rf"(?:earned)?(?:exposure|expo){_TIME}?|(?:p|person|patient|policy|car|insured){_TIME}|{_TIME}?atrisk"
    rf"|{_TIME}(?:insured|exposed)|(?:n|num)?(?:(?:policy)?holders|insured|policies)"
)
_POSSIBLE = re.compile("pop|population|duration|service|time|years|months|weeks|days|hours")
MOST_DRIFT = 3  # of the rate, between the smaller and the larger exposures; a dose, or an age, shows far more or none
LEAST_ELASTICITY = 0.3  # counts rise as this power of the exposure or faster; a blood pressure hardly moves with a dose
LEAST_DISPERSION = 0.5  # the variance over the mean, which is 1 or more for counts
LEAST_VALUES = 5  # fewer are likelier to be classes
RARE_TOP = 0.1  # the greatest count's rows, over the commonest's


def are_counts(values: Floats) -> bool:
    """Whole numbers from near 0, which thin out toward the top."""
    present = without_gaps(values)
    distinct, rows = np.unique(present, return_counts=True)
    if len(distinct) < LEAST_VALUES or distinct[0] < 0 or (distinct != distinct.round()).any():
        return False
    mean = present.mean()
    is_rare_at_top = rows[-1] <= max(RARE_TOP * rows.max(), 1)
    return bool(is_rare_at_top and distinct[0] < mean / 4 and distinct[-1] - mean > 2 * (mean - distinct[0]))


def exposure_lines(roles: Roles) -> Iterator[Line]:
    """An evident exposure is written out, and a doubtful one is offered."""
    target = roles.target
    if roles.exposure or roles.request.features is not None or len(roles.usable) < 2:
        return
    if target is None or target in roles.logged or roles.kind(target) != "number":
        return
    y = target.numbers_with_codes
    present = y[~np.isnan(y)]
    if not (roles.request.power or ((present >= 0) & (present == present.round())).all()):
        return
    for pattern in _EVIDENT, _POSSIBLE:
        for column in roles.usable:
            is_named = pattern.fullmatch(re.sub(r"[\W_]", "", column.name.casefold()))
            if not (is_named and roles.kind(column) == "number" and _multiplies(column, y)):
                continue
            if not (roles.request.power or _vary_as_counts(column, y)):
                continue
            if pattern is _EVIDENT:
                note = f"Took {column.name} for the exposure, so {target.name} is modelled as a rate."
                yield Line("exposure", column.name, "multiplies the mean; not a feature", note=note)
            elif roles.request.power or are_counts(y):
                yield offer("exposure", column.name, f"if {target.name} was counted over it{_again(roles, column)}")
            return


def _again(roles: Roles, column: Column) -> str:
    """Not every candidate has a log link."""
    return "" if roles.request.power else f": run init again with `--set dataset.exposure={column.name}`"


def _multiplies(column: Column, y: Floats) -> bool:
    """Whether it could: it is complete, 0 only without events, and the counts grow roughly in step with it."""
    exposure = column.numbers_with_codes[~np.isnan(y)]
    y = y[~np.isnan(y)]
    if not (exposure >= 0).all() or (y[exposure == 0] > 0).any() or len(np.unique(exposure)) < 3:
        return False
    is_large = exposure > min(np.median(exposure), np.nextafter(exposure.max(), 0))
    small, large = (y[half].sum() / max(exposure[half].sum(), 1e-300) for half in (~is_large, is_large))
    return bool(small / MOST_DRIFT < large < small * MOST_DRIFT) and _grows_enough(y, exposure, is_large)


def _vary_as_counts(column: Column, y: Floats) -> bool:
    """About a common rate. A grade from 1 to 5 that follows another does so more closely than chance lets a count."""
    exposure = column.numbers_with_codes[~np.isnan(y)]
    y = y[~np.isnan(y)]
    return bool(np.var(y - exposure * y.sum() / exposure.sum()) > LEAST_DISPERSION * y.mean())


def _grows_enough(y: Floats, exposure: Floats, is_large: Bools) -> bool:
    """Whether the larger exposures have the larger counts, by not clearly less than LEAST_ELASTICITY asks."""
    small, large = y[~is_large], y[is_large]
    growth = (exposure[is_large].mean() / exposure[~is_large].mean()) ** LEAST_ELASTICITY
    standard_error = np.sqrt(large.var() / len(large) + growth**2 * small.var() / len(small))
    return bool(large.mean() > max(small.mean(), growth * small.mean() - 2 * standard_error))
