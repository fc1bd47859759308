"""Which columns `init` lists in `calendar` and in `text`."""

from collections.abc import Iterator

import numpy as np

from predlearn_cli.core.arrays import Ints
from predlearn_cli.core.features.calendar import learnable_parts
from predlearn_cli.data.columns.column import Column
from predlearn_cli.data.columns.words import split_words
from predlearn_cli.data.grouping.variable import Variable
from predlearn_cli.data.roles import Roles
from predlearn_cli.experiments.starter.lines import Line, offer

LEAST_FILLED = 0.9  # a date that many rows lack is often that of an outcome, such as a death or a cancellation
LEAST_TEXTS = 50  # distinct ones; fewer have too few words in common to learn from
SAMPLE = 1000  # texts
LEAST_WORDS = 2.5  # in a text, on average: more than a person's name has
LEAST_WORDS_IN_LEVEL = 5  # where the texts repeat, and would otherwise serve as a category
LEAST_RECURRING = 0.25  # of the words


def date_and_text_lines(roles: Roles) -> Iterator[Line]:
    """Unless the config gives them."""
    if not roles.calendar and (dates := _dates(roles)):
        known = [] if roles.event else _known_in_time(dates, roles)  # a late start foretells an early censoring
        if known:
            yield Line("calendar", [each.name for each in known], "learns the weekday, the season and the trend")
        else:
            yield offer("calendar", [each.name for each in dates], "if it cannot give the outcome away")
    if not roles.text and (texts := [each.name for each in _unused_or_features(roles) if _is_prose(each, roles)]):
        yield Line("text", texts, "learns from its words")


def _unused_or_features(roles: Roles) -> list[Column]:
    """The columns that the config has neither ruled out nor given to the rows as names."""
    unused = {name for name, reason in roles.left_out.items() if reason in ("dates", "free text")}
    features = set(roles.usable)
    return [each for each in roles.table.columns if each.name in unused or each in features]


def _dates(roles: Roles) -> list[Column]:
    columns = _unused_or_features(roles)
    if roles.time and roles.time not in columns and roles.request.features is None:
        columns.insert(0, roles.time)
    dates = [each for each in columns if roles.is_dated(each) and each.has_clear_dates]
    return [each for each in dates if learnable_parts(each.local_days) or not roles.features]


def _known_in_time(dates: list[Column], roles: Roles) -> list[Column]:
    """Those that do not come after a row arose. The days from admission to discharge may well be the target."""
    filled = [each for each in dates if each.count_present() >= LEAST_FILLED * len(each)]
    of_rows = [each for each in filled if not Variable(each, False).is_named_like_birth]
    if not of_rows:
        return filled
    start = roles.time if roles.time in of_rows else min(of_rows, key=lambda each: float(np.nanmean(each.days)))
    assert start is not None
    return [each for each in filled if np.mean(each.days > start.days) < 1 - LEAST_FILLED]


def _is_prose(column: Column, roles: Roles) -> bool:
    """Several words to a cell, many of which recur. Codes, e-mail addresses and links have no spaces."""
    kind = roles.kind(column)
    if kind not in ("text", "category") or column in roles.categorical:
        return False
    codes = _codes_beside_target(column, roles)
    if len(codes) < LEAST_TEXTS:
        return False
    texts = [column.spellings[code] for code in codes[:: -(-len(codes) // SAMPLE)]]
    if 2 * sum(text.isascii() and " " not in text for text in texts) > len(texts):
        return False
    words, _ = split_words(texts)
    if len(words) < len(texts) * (LEAST_WORDS if kind == "text" else LEAST_WORDS_IN_LEVEL):
        return False
    counts = words.value_counts().field("counts").to_numpy()
    return bool(counts[counts > 1].sum() >= LEAST_RECURRING * len(words))


def _codes_beside_target(column: Column, roles: Roles) -> Ints:
    """Of its distinct texts in the rows that have a target, as the others are dropped."""
    assert roles.target is not None
    has_target = ~np.isnan(Variable(roles.target, False).values)
    is_met = np.bincount(column.codes[has_target], minlength=len(column.spellings)) > 0
    return np.flatnonzero(is_met & column.present)
