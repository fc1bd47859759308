"""Which of a file's first rows name the columns, if any do."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise, zip_longest

from predlearn_cli.base.caching import cached_property
from predlearn_cli.base.errors import UserError
from predlearn_cli.data.cells import MISSING, Reading, name_key, tidy
from predlearn_cli.data.columns.numbers import is_number

Row = tuple[int, list[str]]  # a line number, and its cells
MOST_TITLES = 50
RARE_ROW = 0.002  # a chance below which a row of labels is not believed to be a case
MOST_COLUMNS = 500  # that are looked at, cell by cell
_YEAR = re.compile(r"(1[89]|20)\d\d(\.0)?|2100")
_IMPORT_ID = re.compile(r"""\{["']ImportId["']""")  # Qualtrics
_ONLY_ANSWER = ("Response", "Open-Ended Response")  # SurveyMonkey


@dataclass(frozen=True)
class Header:
    position: int  # among the filled rows
    names: list[str]
    height: int = 1


class Head:
    """A file's first filled rows."""

    def __init__(self, source: str, rows: Sequence[Row]) -> None:
        self.source = source
        self.lines = [line for line, _ in rows]
        self.rows = [cells for _, cells in rows]
        self.filled = [sum(map(bool, map(str.strip, cells))) for cells in self.rows]
        typical = sorted(self.filled[len(rows) // 2 :])[len(rows) // 4]
        # Unlike a title, such a row spans the table. Its first cell may be blank, as over row names.
        self.is_wide = [
            2 * count > typical or (2 * count == typical and not cells[0].strip())
            for count, cells in zip(self.filled, self.rows, strict=True)
        ]

    @cached_property
    def is_data(self) -> list[bool]:
        return [
            wide and (has_number(cells) or "?" in cells) for wide, cells in zip(self.is_wide, self.rows, strict=True)
        ]

    def count_titles(self) -> int:
        """Without a header, data starts at the first row that is wide, or holds a number."""
        starts = (i for i, cells in enumerate(self.rows) if self.is_wide[i] or has_number(cells))
        return next(starts, len(self.rows))

    def header(self, reading: Reading) -> Header | None:
        if reading.header is False:
            return None
        if len(self.rows) > 2 and _is_answer_row(self.rows[1], self.rows[0], self.rows[2:]):
            return Header(0, _joined(self.rows[0], self.rows[1]), height=2)
        position = self._by_name(reading.expected)
        if position is None and not self._continues_headerless_labels(reading):
            position = self._by_look(is_certain=bool(reading.header))
        if position is None:
            return None
        height = 1 + _count_question_rows(self.rows[position:])
        if not reading.header:
            self._refuse_second_header(position + height)
        return Header(position, self.rows[position], height)

    def _by_name(self, expected: Sequence[str]) -> int | None:
        # A headerless file's columns are named 1, 2, …, which proves nothing when found among its numbers.
        width = max(map(len, self.rows))
        keys = {name_key(name) for name in expected} - {str(j + 1) for j in range(width)}
        for i, cells in enumerate(self.rows[:MOST_TITLES] if keys else []):
            if not self.is_wide[i] or keys.isdisjoint(map(name_key, cells)):
                continue
            if any(self.is_data[above] and self.filled[above] >= self.filled[i] > 2 for above in range(i)):
                raise UserError(
                    "This looks like the header, but there are rows of data above it.",
                    f"Save one table per file, or set `dataset.skip: {self.lines[i] - 1}` to pass over them.",
                    f"{self.source}, line {self.lines[i]}",
                )
            is_title = i + 1 < len(self.rows) and self.filled[i + 1] > self.filled[i] + 1 and not self.is_data[i + 1]
            if not is_title:
                return i
        return None

    def _continues_headerless_labels(self, reading: Reading) -> bool:
        """Columns are asked for by number, as by a model of such a file, and a few rows of words cannot say more."""
        is_numbered = len(reading.expected) > 1 and all(map(str.isdecimal, reading.expected))
        return is_numbered and not reading.header and not any(self.is_data)

    def _by_look(self, is_certain: bool) -> int | None:
        """A row of words above the data, or else a first row whose numbers are names."""
        first_data = self.is_data.index(True) if True in self.is_data else len(self.rows)
        wordy = [i for i in range(min(first_data, MOST_TITLES)) if self.is_wide[i]]
        has_numbered_names = first_data < len(self.rows) and _numbers_are_names(self.rows[first_data:])
        if has_numbered_names and all(self._coverage(i) < self._coverage(first_data) for i in wordy):
            return first_data
        if wordy:
            is_all_labels = first_data > 20 and self._coverage(wordy[0]) > 2
            position = wordy[0] if is_all_labels else max(wordy, key=self._coverage)
            return position if is_certain or not _labels_recur(self.rows[position:]) else None
        if is_certain:
            return self.is_wide.index(True)
        if first_data < len(self.rows):
            self._refuse_counting_row(first_data)
        return None

    def _coverage(self, i: int) -> int:
        """How many columns the row would name. The top left cell may be blank."""
        return self.filled[i] + (not self.rows[i][0].strip())

    def _refuse_second_header(self, i: int) -> None:
        """Among numbers it would stand out by its words; among labels, only by having none that recurs."""
        if i < len(self.rows) and not any(self.is_data[i:]) and _chance_of_labels(self.rows[i:]) < RARE_ROW:
            raise UserError(
                f"This row looks like a second header, as no other row has its labels: {preview(self.rows[i])}.",
                f"Set `dataset.skip: [{self.lines[i]}]`; or, if it is a case, `dataset.header: true`.",
                f"{self.source}, line {self.lines[i]}",
            )

    def _refuse_counting_row(self, i: int) -> None:
        """A data frame without names is saved under the header 0, 1, 2, …"""
        cells = [cell.strip() for cell in self.rows[i] if cell.strip()]
        is_counting = len(cells) > 1 and cells == [str(j) for j in range(len(cells))]
        if is_counting and any("." in cell for below in self.rows[i + 1 :] for cell in below):
            raise UserError(
                f"The first row, {preview(cells)}, may be the header or data.",
                "Set `dataset.header` to true or false.",
                f"{self.source}, line {self.lines[i]}",
            )


def _columns(rows: Sequence[list[str]]) -> list[tuple[str, list[str]]]:
    """Each cell of the first row, with those below it."""
    columns = zip_longest(*(cells[:MOST_COLUMNS] for cells in rows), fillvalue="")
    return [(top.strip(), [cell.strip() for cell in below]) for top, *below in columns]


def _numbers_are_names(rows: Sequence[list[str]]) -> bool:
    """Whether the first row's numbers are years, or even steps such as wavelengths, unlike those below them."""
    tops = [cell.strip() for cell in rows[0][:MOST_COLUMNS] if is_number(cell.strip())]
    if len(rows) < 2 or not tops or not all(re.fullmatch(r"\d+(\.\d+)?", top) for top in tops):
        return False
    steps = {round(float(b) - float(a), 6) for a, b in pairwise(tops)}
    if not (all(step > 0 for step in steps) or all(step < 0 for step in steps)):
        return False
    columns = [(top, [cell for cell in below if cell not in MISSING]) for top, below in _columns(rows)]
    if not all(map(_YEAR.fullmatch, tops)):
        words = (below for top, below in columns if top not in MISSING and not re.search(r"\d", top))
        return len(tops) > 2 and len(steps) == 1 and any(below and all(map(is_number, below)) for below in words)
    values = [cell for top, below in columns if top in tops for cell in below]
    if len(tops) == 1:  # one amount may happen to look like a year
        return len(rows) > 5 and len(columns) > 1 and bool(values) and not any(map(str.isdecimal, values))
    fraction_of_years = sum(bool(_YEAR.fullmatch(cell)) for cell in values) / max(1, len(values))
    is_regular = steps <= {1, 5, 10} or steps <= {-1, -5, -10}
    return fraction_of_years < 0.5 if is_regular else fraction_of_years == 0 and len(rows) > 5


def _labels_recur(rows: Sequence[list[str]]) -> bool:
    """Whether the first row's words are among their own columns' labels, as no names would be."""
    if _count_question_rows(rows):
        return False
    others = [cells for cells in rows if cells != rows[0]]  # a repeated header proves nothing
    votes = []
    for top, below in _columns([rows[0], *others]):
        labels = set(below) - {""}
        is_tick_box = labels == {top} and "" in below  # it holds the column's name, or nothing
        if top and not is_tick_box and len(labels | {top}) <= len(below) - below.count(""):
            votes.append(below.count(top) >= (2 if has_number(below) else 1))
    return 2 * sum(votes) > len(votes)


def _chance_of_labels(rows: Sequence[list[str]]) -> float:
    """That a case has a label of its own in every column, as the first row does; 1 if it does not."""
    chance = 1.0
    for top, below in _columns(rows):
        labels = Counter(map(name_key, below))
        if top in MISSING or name_key(top) in labels:
            return 1.0
        # As Good and Turing: a new label is about as likely as one that was seen just once.
        chance *= (list(labels.values()).count(1) + 1) / (len(below) + 1)
    return chance if len(rows[0]) > 1 else 1.0


def _count_question_rows(rows: Sequence[list[str]]) -> int:
    """Under the names, Qualtrics writes the questions, and in a text file then a row of its own keys."""
    for i, cells in enumerate(rows[1:3], 1):
        if _IMPORT_ID.match(cells[0].strip()):
            return i
    if len(rows) < 3 or has_number(rows[1]) or rows[1] == rows[0]:
        return 0
    columns = _columns(rows[1:])
    questions = [top for top, below in columns if _is_question(top) and not any(map(_is_question, below))]
    if len(questions) > 1 and not any(top in below for top, below in columns if top):
        return 1
    # The first few are the names again, as 'Start Date' under 'StartDate'.
    echoes = [top for top, (first, *rest) in _columns(rows) if top and _bare(first) == _bare(top) and first not in rest]
    return int(len(echoes) > 2)


def _is_question(text: str) -> bool:
    return " " in text and text.endswith("?")


def _bare(name: str) -> str:
    return name_key(name).replace(" ", "")


def _is_answer_row(cells: list[str], questions: list[str], body: Sequence[list[str]]) -> bool:
    """Under each question, SurveyMonkey writes 'Response' or its choices; under the respondent's id, nothing."""
    if cells[0].strip() or not questions[0].strip() or not all(row[0].strip() for row in body):
        return False
    if re.fullmatch(r"respondent_?id", _bare(questions[0])):
        return True
    return any(first in _ONLY_ANSWER and first not in rest for first, rest in _columns([cells, *body]))


def _joined(questions: list[str], answers: list[str]) -> list[str]:
    """A question stands over the first of its choices only."""
    names = []
    latest = ""
    for question, answer in zip_longest(map(tidy, questions), map(tidy, answers), fillvalue=""):
        latest = question or latest
        names.append(f"{latest} - {answer}" if answer and answer not in _ONLY_ANSWER else question)
    return names


def has_number(cells: list[str]) -> bool:
    return any(is_number(cell.strip()) for cell in cells)


def trimmed(cells: list[str]) -> list[str]:
    """Without the blank cells at the end."""
    end = len(cells)
    while end and not cells[end - 1].strip():
        end -= 1
    return cells[:end]


def preview(cells: list[str]) -> str:
    text = " | ".join(map(tidy, trimmed(cells)))
    return f"'{text[:60]}…'" if len(text) > 60 else f"'{text}'"
