"""Columns that name rows or subjects, and so measure nothing. A name raises the question, and the values settle it."""

import re
from collections.abc import Sequence

import numpy as np

from predlearn_cli.core.arrays import Floats, Ints, sorted_distinct, without_gaps
from predlearn_cli.data.columns.column import Column
from predlearn_cli.data.formats.layout import named_like_id
from predlearn_cli.data.grouping.variable import count_distinct

MIN_SUBJECTS = 7  # the fewest that five outer and five inner folds can split
MIN_WORDED_SUBJECTS = 15  # fewer plain words are more often school subjects, or kinds of customer

_NUMBER = r"(no|nr|nbr|num|number|#|code|key|id|uid|uuid|guid|identifier)"
_PERSON = (
    r"(subject|subj|patient|participant|person|individual|respondent|volunteer|user|customer|cust|client|speaker"
    r"|donor|animal|mouse|rat)"
)
# Without a word such as 'id', these more often hold a count or a yes and no.
_PERSON_IF_NUMBERED = r"(household|hh|family|student|pupil|employee|pat|pt|usubj)"
_PERSON_IF_ID = r"(child|member|player)"  # their numbers give a birth order, or a shirt
_SUBJECT = re.compile(
    rf"{_PERSON}(name|idx|index|ref|reference)?|id{_PERSON}|{_PERSON_IF_ID}id|pid|mrn"
    rf"|(unique|study|anon)?({_PERSON}|{_PERSON_IF_NUMBERED}){_NUMBER}"
)
_NUMBERED = re.compile(rf".*{_NUMBER}|id.*")
_COUNTER = re.compile(
    rf"(serial|case|sample|specimen|record|row|obs|observation|entry|instance|seq|sequence){_NUMBER}?"
    r"|(s|sl|sr|ser|ref|reference|item|line|order|ticket|invoice|account|roll|samplecode)(no|nr|num|number|#)|sn"
)
_PANDAS_INDEX = re.compile(r"index|idx|level_\d+|\.\.\.1")
_FIRST_UNNAMED = re.compile(r"unnamed 1|Unnamed: 0(\.\d+)*|__index_level_\d+__")
_R_ROW_NAMES = re.compile(r"X(\.\d+)?|[rR]ow[._ ]?names?")  # read.csv calls an unnamed column X, and the next X.1
_PUNCTUATION = re.compile(r"\((anon|pseudo|de-?id|hash|coded)\w*\)|[^\w#]|_")  # with a remark such as "(anonymised)"


def row_ids(columns: Sequence[Column]) -> list[Column]:
    """Beside a single other column, X is no counter but the x of a curve."""
    is_curve = len(columns) <= 2
    return [each for each in columns if is_row_id(each) and not (is_curve and each.name == "X")]


def is_row_id(column: Column) -> bool:
    """Whether the column is an index, or is named like an id or a counter and hardly repeats."""
    name = column.name
    if column.cells.is_index or _FIRST_UNNAMED.fullmatch(name):
        return True
    if _R_ROW_NAMES.fullmatch(name):
        return _numbers_rows(column)
    letters = _letters(name)
    is_unnamed = column.cells.unnamed or name.startswith("Unnamed: ")
    is_index = is_unnamed or bool(_PANDAS_INDEX.fullmatch(name.casefold()))
    is_id = named_like_id(name) or bool(_SUBJECT.fullmatch(letters))
    is_counter = bool(_COUNTER.fullmatch(letters))
    if not (is_index or is_id or is_counter) or column.kind == "empty":
        return False
    values = _present(column)
    distinct = count_distinct(values)
    numbers = _plain_numbers(column)
    if is_unnamed and 2 * len(values) < len(column):
        return False  # remarks in the margin
    if numbers is not None and (numbers % 1).any():  # a measurement, as of the gas NO, unless it is in order
        return distinct == len(values) and (is_unnamed or bool((np.diff(numbers) > 0).all()))
    if numbers is not None and (is_index or is_counter) and _counts_rows(numbers, may_skip=is_index):
        return True
    if numbers is not None and letters in ("sample", "case"):  # may be a sample's size
        expected_ties = len(numbers) ** 2 / (2 * (float(np.ptp(numbers)) + 1))  # among sizes
        return distinct == len(values) and (expected_ties > 10 or bool((np.diff(numbers) > 0).all()))
    if len(values) - distinct <= max(len(values) / 10, 1 if distinct > 3 else 0):
        return True
    return (is_index or letters.endswith("id")) and distinct > 20 and 2 * distinct >= len(values)


def names_rows(column: Column) -> bool:
    """Whether each row has a value of its own."""
    return count_distinct(_present(column)) == len(column)


def named_like_subject(name: str) -> bool:
    """A bare `id` counts: where it repeats, it names whoever was measured repeatedly."""
    letters = _letters(name)
    return letters == "id" or bool(_SUBJECT.fullmatch(letters))


def named_like_unit(name: str) -> bool:
    return named_like_subject(name) or named_like_id(name)


def count_subjects(column: Column) -> int:
    """How many subjects the column names, if it evidently names some of them repeatedly; else 0."""
    if not named_like_subject(column.name) or column.kind in ("empty", "date"):
        return 0
    values, numbers = _present(column), _plain_numbers(column)
    count = count_distinct(values)
    if len(values) - count <= max(1, len(values) / 100) or (numbers is not None and (numbers % 1).any()):
        return 0
    is_coded = numbers is not None or _NUMBERED.fullmatch(_letters(column.name)) or holds_codes(column)
    is_party = _letters(column.name) == "pid"  # a survey's scale of party identification has 7 points
    return count if count >= (MIN_SUBJECTS if is_coded and not is_party else MIN_WORDED_SUBJECTS) else 0


def _letters(name: str) -> str:
    return _PUNCTUATION.sub("", name.casefold())


def _present(column: Column) -> Floats | Ints:
    """What tells the cells that are not missing apart."""
    if column.cells.spellings is None:
        numbers = _plain_numbers(column)
        assert numbers is not None
        return numbers
    present: Ints = column.codes[column.present[column.codes]]
    return present


def _plain_numbers(column: Column) -> Floats | None:
    """The cells that are not missing, if all are numbers. Unlike `Column.numbers`, it refuses nothing."""
    values = column.cells.values
    if column.cells.spellings is None and not column.context.reading.missing:
        return without_gaps(values)
    if column.is_surely_worded:
        return None
    for parsed in column.readings.values():
        if not np.isnan(parsed[column.present]).any():
            numbers: Floats = parsed[column.codes[column.present[column.codes]]]
            return numbers
    return None


def holds_codes(column: Column) -> bool:
    """Whether its labels are like P07 or AB, rather than words."""
    labels = [column.spellings[index] for index in np.flatnonzero(column.present)[:200]]
    return 2 * sum(len(label) <= 3 or any(map(str.isdigit, label)) for label in labels) > len(labels)


def _numbers_rows(column: Column) -> bool:
    """Whether it holds the row numbers of a table, which may since have been filtered, or sorted by something else."""
    numbers = _plain_numbers(column)
    if numbers is None:
        return names_rows(column)
    if len(numbers) < len(column) or (numbers % 1).any() or numbers.min() < 0:
        return False
    is_distinct = names_rows(column)
    is_thinned = is_distinct and len(numbers) > 20 and numbers.max() <= 5 * len(numbers)
    return is_thinned or _counts_rows(numbers, may_skip=is_distinct)


def _counts_rows(numbers: Floats, may_skip: bool) -> bool:
    """Whether whole numbers count the rows of a few tables that were joined, and perhaps shuffled or filtered."""
    distinct = sorted_distinct(numbers).astype(float)
    if may_skip and len(distinct) >= 5 and np.mean(numbers[1:] > numbers[:-1]) >= 0.8:
        return True
    is_dense = len(distinct) >= 0.9 * (distinct[-1] - distinct[0] + 1)
    return bool(is_dense and len(distinct) > 20 and 4 * len(distinct) >= len(numbers))
