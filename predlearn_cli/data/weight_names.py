"""Columns that look like a survey's weights, and not like anything's mass."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from predlearn_cli.core.arrays import without_gaps
from predlearn_cli.core.notices import Notice
from predlearn_cli.data.columns.column import Column
from predlearn_cli.data.roles import Roles

# Names are compared in lower case, without anything but letters and digits.
_WEIGHT = r"(weights?|wei?ght|wgts?|wts?)"
_OF_A_SURVEY = re.compile(
    rf"(survey|svy|sampl(e|ing)|samp|design|poststrat\w*|case|row|obs|person|per|household|hh|analysis|p){_WEIGHT}\d*"
    r"|(fnl|fin|final)(wgt|wt)|wt(int|mec|saf)\w+|wtss\w*|wtfa\w*|wtfinl|llcpwt|asecwt|pspwght|(an|d|f)weight|pwgtp|ipw|iptw"
)
_OF_EITHER = re.compile(rf"(final)?{_WEIGHT}\d*|pw|w")

LEAST_VARIATION = 0.35
"""The sd over the mean. The masses of people, animals and cars vary less, and weights that do change little."""
NORMALISED = 0.01  # weights are often scaled to a mean of 1, to within this


@dataclass(frozen=True)
class PossibleWeights:
    column: Column
    is_evident: bool  # whether both its name and its values say so, and every row has one


def possible_weights(roles: Roles) -> list[PossibleWeights]:
    """Among the features, the evident ones first. There are none if the config settles the weights or the features."""
    if roles.weights or roles.request.features is not None:
        return []
    found = (_judged(column) for column in roles.usable if roles.kind(column) == "number")
    return sorted(filter(None, found), key=lambda each: not each.is_evident)


def _judged(column: Column) -> PossibleWeights | None:
    name = re.sub(r"[\W_]", "", column.name.casefold())
    is_of_a_survey = bool(_OF_A_SURVEY.fullmatch(name))
    if not (is_of_a_survey or _OF_EITHER.fullmatch(name)):
        return None
    values = column.numbers_with_codes
    present = without_gaps(values)
    if not 0 <= present.min() < present.max():
        return None
    is_spread_so = present.std() > LEAST_VARIATION * present.mean() or abs(present.mean() - 1) < NORMALISED
    if not (is_of_a_survey or is_spread_so):
        return None
    return PossibleWeights(column, bool(is_of_a_survey and is_spread_so and len(present) == len(values)))


def weights_as_feature(roles: Roles) -> Iterator[Notice]:
    for name in [each.column.name for each in possible_weights(roles) if each.is_evident][:1]:
        yield Notice(
            "weights-as-feature",
            f"'{name}' looks like a survey's weights, yet every row counts the same. "
            "Make it `dataset.weights`, or settle it with `ignore` or `features`.",
        )
