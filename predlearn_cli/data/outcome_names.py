"""Columns that look like the two halves of a time to an event: how the follow-up ended, and how long it took."""

import re
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from predlearn_cli.data.columns import flags
from predlearn_cli.data.columns.column import GLANCE, Column
from predlearn_cli.data.columns.labels import label_key, labels_of
from predlearn_cli.data.columns.values import is_readable

# Whole names are matched, without their punctuation, since `marital_status` and `overtime` are ordinary features.
_ENDING = r"(?:death|dead|died|deceased|mort|mortality|event|relapsed?|recur(?:rence)?|progression|fail(?:ed|ure)?)"
_CENSORING = r"(?:cens|censor|censored|censoring)"
_FOLLOWING = r"(?:fu|fup|follow|followup|lastfollowup|obs|surv|survival|overallsurvival|vital)"
_OF_TRIALS = r"(?:os|dss|rfs|dfs|dfi|pfs|pfi|efs|dmfs)"  # alone, each may name either half, as its values show
_ENDPOINT = rf"(?:{_ENDING}|{_CENSORING}|{_FOLLOWING}|{_OF_TRIALS}|rel|prog)"
_ENDED_BY = {"os": "de|died|mort", "dss": "de|died|mort", "rfs": "re", "dfs": "re", "pfs": "prog", "pfi": "prog"}
_UNIT = r"(?:days|weeks|months|years|yrs|mos)"
_OUTCOME = re.compile(
    rf"(?:is)?(?:{_ENDING}|{_CENSORING}|delta|alive|survived)(?:flag|ind|indicator|observed|\d)?|{_OF_TRIALS}"
    rf"|(?P<before>{_ENDPOINT}|[a-z])?(?:status|stat|event|{_CENSORING})(?P<after>{_ENDPOINT}|\d)?"
)
_TIME = re.compile(
    rf"(?P<before>{_ENDPOINT}|[a-z])?(?:times?|duration|{_UNIT})(?:to|till|until|of)?(?P<after>{_ENDPOINT}|\d)?(?:in)?{_UNIT}?"
    rf"|followup|lenfol|spell|durat|tt[a-z]|t?stop|{_OF_TRIALS}"
)
_TIME_OF_ANY = re.compile(rf"(?:time|{_UNIT})(?:to|until)(?P<after>.+)|(?P<before>.+)time")
_SPAN = re.compile(rf".*(?:time|duration|day|week|month|year|{_UNIT})")  # too common a name to count alone
_EVENT_LABEL = re.compile(rf"\d?(?:{_ENDING}|recurred|progressed|d)")
_CENSORED_LABEL = re.compile(rf"\d?(?:{_CENSORING}|alive|living|survived|diseasefree|a)")
MOST_OUTCOMES = 4  # a censored row, the event, and others that compete with it
# Where a study ends on one day for all, the rows without the event pile up at its length.
LEAST_AT_END = 0.9  # of those rows; some drop out
MOST_EVENTS_AT_END = 0.25
FEWEST_TIMES = 13  # more than the months of a year
FEWEST_ROWS = 10  # with each label
MOST_SPELLINGS = 10  # of two labels and a gap


def _letters(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())


def says_censored(name: str) -> bool:
    """Whether a yes in a column of this name would mean that the event was not seen."""
    return _letters(name).removeprefix("is") in ("censored", "alive", "survived")


def is_outcome(column: Column) -> bool:
    """By its name, and by values that could say how a follow-up ended."""
    return bool(_OUTCOME.fullmatch(_letters(column.name))) and _holds_outcomes(column)


def _holds_outcomes(column: Column) -> bool:
    if column.kind not in ("number", "category"):
        return False
    levels = labels_of(column).levels
    are_codes = flags.is_flag(levels) or set(map(label_key, levels)) <= {"0", "1", "2", "3", "1.0", "2.0"}
    are_words = any(label.fullmatch(_letters(each)) for each in levels for label in (_EVENT_LABEL, _CENSORED_LABEL))
    return 2 <= len(levels) <= MOST_OUTCOMES and (are_words or (are_codes and len(levels) < MOST_OUTCOMES))


def is_follow_up_time(column: Column) -> bool:
    return bool(_TIME.fullmatch(_letters(column.name))) and _holds_times(column)


def _holds_times(column: Column, fewest: int = MOST_OUTCOMES + 1) -> bool:
    if column.kind != "number" or not is_readable(column, dated=False):
        return False
    values = column.numbers_with_codes
    return len(np.unique(values[values >= 0])) >= fewest


def time_and_outcome(target: Column, features: Sequence[Column]) -> tuple[Column, Column] | None:
    """If the target is one of the two, and some feature the other."""
    pairs = _named_alike([target, *features], ["event"])  # an `order_status` is no end of an `order_time`
    if named := next((pair for pair in pairs if target in pair), None):
        return named
    if is_outcome(target) and (time := _partner(target, filter(is_follow_up_time, features))):
        return time, target
    if is_follow_up_time(target) and (outcome := _partner(target, filter(is_outcome, features))):
        return target, outcome
    possible = [(each, target) for each in features] if _may_hold_labels(target) else []
    if _SPAN.fullmatch(_letters(target.name)):
        possible += [(target, each) for each in features]
    return next((pair for pair in possible if label_at_end(*pair) is not None), None)


def label_at_end(time: Column, outcome: Column) -> str | None:
    """Of two labels, the one whose rows were followed to the end of the study, if the times show such an end."""
    if not (_SPAN.fullmatch(_letters(time.name)) and _may_hold_labels(outcome) and _holds_times(time, FEWEST_TIMES)):
        return None
    labels = labels_of(outcome)
    first, end = time.extremes
    starts_near_0 = 0 <= first < end / 4  # unlike calendar years
    by_label = [time.numbers_with_codes[labels.codes == code] for code in (0, 1)]
    if len(labels.levels) != 2 or not starts_near_0 or min(map(len, by_label)) < FEWEST_ROWS:
        return None
    at_end = [np.mean(times == end) for times in by_label]
    if max(at_end) < LEAST_AT_END or min(at_end) > MOST_EVENTS_AT_END:
        return None
    return labels.levels[int(np.argmax(at_end))]


def _may_hold_labels(column: Column) -> bool:
    """By its first rows, which spares a pass over every column of amounts."""
    return column.kind in ("number", "category") and len(np.unique(column.cells.values[:GLANCE])) <= MOST_SPELLINGS


def _named_alike(columns: Sequence[Column], suffixes: Sequence[str]) -> Iterator[tuple[Column, Column]]:
    """Times with their outcomes, for any endpoint: `cvd_time` and `cvd_event`, or `days_to_stroke` and `stroke`."""
    by_name = {_letters(each.name): each for each in columns}
    for name, time in by_name.items():
        if found := _TIME_OF_ANY.fullmatch(name):
            endpoint = found["before"] or found["after"]
            endings = [*suffixes, "", "status"] if found["after"] else suffixes
            outcomes = filter(None, (by_name.get(endpoint + ending) for ending in endings))
            yield from ((time, each) for each in outcomes if _holds_outcomes(each) and _holds_times(time))


def interval_starts(features: Iterable[Column], time: Column) -> list[str]:
    """The `start` that goes with a `stop`: each row is then a stretch of someone's follow-up, and not all of it."""
    start = _letters(time.name).replace("stop", "start")
    return [each.name for each in features if each is not time and _letters(each.name) == start]


def later_columns(features: Iterable[Column], time: Column, event: Column) -> list[str]:
    """The names of further outcomes and their times, and of times that always fall within the follow-up."""
    others = [each for each in features if each not in (time, event)]
    outcomes = [each for each in others if is_outcome(each)]

    paired = {column for pair in _named_alike(others, ["event", "status", "stat"]) for column in pair}

    def is_later(column: Column) -> bool:
        is_named_for_one = bool(outcomes) or re.match(_OF_TRIALS, _letters(column.name)) is not None
        if column in outcomes or column in paired or (is_named_for_one and is_follow_up_time(column)):
            return True
        if not (_letters(column.name).endswith("time") and column.kind == time.kind == "number"):
            return False
        values = column.numbers_with_codes
        is_within = not (values > time.numbers_with_codes).any()
        is_often_past_first_exit = np.mean(values > np.nanmin(time.numbers_with_codes)) > 1 / 4  # so not merely small
        return is_within and bool(is_often_past_first_exit)

    return [each.name for each in others if is_later(each)]


def _partner(column: Column, others: Iterable[Column]) -> Column | None:
    """Of several times for an outcome, or outcomes for a time: the one that is named for the same endpoint."""
    own = _endpoint(column.name)

    def likeness(other: Column) -> tuple[bool, ...]:
        theirs = _endpoint(other.name)
        is_same = bool(own and theirs) and (own.startswith(theirs) or theirs.startswith(own))
        return is_same, _ends(own, theirs) or _ends(theirs, own), not theirs, theirs == "os"

    return max(others, key=likeness, default=None)


def _ends(ending: str, endpoint: str) -> bool:
    """As a death ends overall survival, `os`."""
    return endpoint in _ENDED_BY and bool(re.match(_ENDED_BY[endpoint], ending))


def _endpoint(name: str) -> str:
    """As `os` of `os_months`, and `d` of `dtime`. Empty for a name that could go with any."""
    letters = _letters(name)
    found = _TIME.fullmatch(letters) or _OUTCOME.fullmatch(letters)
    endpoint = (found["before"] or found["after"] or "") if found else ""
    if not endpoint and not re.fullmatch("status|stat|event", letters) and _OUTCOME.fullmatch(letters):
        endpoint = letters
    return "" if re.fullmatch(f"{_FOLLOWING}|{_CENSORING}", endpoint) else endpoint


def likely_event_label(column: Column, time: Column) -> str:
    """Of two. Where they are 1 and 2, it is 2, as in R."""
    levels = labels_of(column).levels
    if (censored := label_at_end(time, column)) is not None:
        return levels[1 - levels.index(censored)]
    if flags.is_flag(levels):
        return levels[int(np.argmax(flags.truths(levels) != says_censored(column.name)))]

    def likeness(level: str) -> tuple[bool, bool]:
        return bool(_EVENT_LABEL.fullmatch(_letters(level))), not _CENSORED_LABEL.fullmatch(_letters(level))

    return max(reversed(levels), key=likeness)
