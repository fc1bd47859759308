"""Lines that are no cases: notes under the table, and rows that are commented out with #."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from predlearn_cli.base.errors import UserError
from predlearn_cli.data.cells import MISSING, tidy, tidy_all
from predlearn_cli.data.columns.numbers import is_number
from predlearn_cli.data.formats.header import Row, has_number, preview

TAIL = 1000  # last rows, among which notes are looked for
FEWEST_ROWS = 3  # above any notes, the header included
LABEL_WORDS = 3  # in a label, such as a place's name; more make a sentence
PROSE_WORDS = 6  # in a cell, on average: more than names and addresses have
USUAL_HASH = 0.2  # a fraction of the rows, from which # may be how their first cells are spelled, as colours are
_NOTE_MARK = re.compile(
    r"(data |foot)?(notes?|sources?|quelle|fuente|fonte)( \w{1,2})? ?(:|$)|©|copyright |[*†‡#]+ \S|[-=_*]{3}"
    r"|\(?\d+ rows?\b",
    re.IGNORECASE,
)
_HASH = re.compile(r"\s*#(?!N/A\s*$|[A-Z/0]+[!?]\s*$)")  # but not a spreadsheet's error, such as #REF!


def usual_length(rows: Sequence[Row]) -> int:
    return Counter(len(cells) for _, cells in rows).most_common(1)[0][0] if rows else 0


def table_width(rows: Sequence[Row]) -> int:
    """The usual length of the rows that have more than one thing in them; 0 if there are none."""
    return usual_length([row for row in rows if len(_filled(row[1])) > 1])


def may_be_note(cells: list[str], width: int) -> bool:
    """Whether the row is too bare or too wordy for a table of that width. A note's commas may cut it into cells."""
    filled = _filled(cells)
    if len(cells) == width and len(filled) > 2 and not _NOTE_MARK.match(filled[0]):  # most rows, unparsed
        return False
    numbers = sum(map(is_number, filled))
    if width < 2 or numbers == len(filled):
        return False
    if _NOTE_MARK.match(filled[0]) and (len(cells) != width or not numbers):
        return True
    is_bare = len(filled) == 1 or (len(filled) == 2 and width > 3 and (not numbers or " " in filled[1]))
    return is_bare or (len(cells) != width and 3 * numbers <= len(filled))


def may_end_in_notes(last: list[str], rows: Sequence[Row]) -> bool:
    """Judged by a file's last row, and by some of the table's."""
    return may_be_note(last, table_width(rows)) or (_is_prose(last) and _are_numeric(rows))


def _is_prose(cells: list[str]) -> bool:
    return not has_number(cells) and not any(text in MISSING for text in _filled(cells))


def _are_numeric(rows: Sequence[Row]) -> bool:
    """Whether most have a number, so that a row of words alone stands out even if it has the table's length."""
    return 2 * sum(has_number(cells) for _, cells in rows) > len(rows)


def count_notes(rows: Sequence[Row], is_grid: bool = False) -> int:
    """How many of the last filled rows are notes. The first of them must stand out, or it may be a case with gaps."""
    width = table_width(rows)
    rows = [(line, _padded(cells, width)) for line, cells in rows] if is_grid else rows
    are_numeric = width > 1 and _are_numeric(rows)
    start = len(rows)
    for _, cells in reversed(rows):
        if not (may_be_note(cells, width) or (are_numeric and _is_prose(cells))):
            break
        start -= 1
    if start < FEWEST_ROWS:
        return 0
    openings = [_filled(cells)[0] for _, cells in rows[1:start][-100:]]
    most_words = max(len(opening.split()) for opening in openings)
    is_marking_usual = sum(bool(_NOTE_MARK.match(opening)) for opening in openings) > len(openings) / 2
    for i in range(start, len(rows)):
        line, cells = rows[i]
        words = _count_words(cells, width)
        is_set_off = line > rows[i - 1][0] + 1 and (words > most_words or len(cells) == 1)
        is_sentence = bool(tidy(cells[0])) and most_words <= LABEL_WORDS < words and words > 2 * most_words
        if is_set_off or is_sentence or (_NOTE_MARK.match(_filled(cells)[0]) and not is_marking_usual):
            return len(rows) - i
    return 0


def _count_words(cells: list[str], width: int) -> int:
    """Of a line of text, which its commas may have cut. A row with several values and a gap is none."""
    filled = _filled(cells)
    if len(cells) != width and _is_prose(cells):
        return len(" ".join(filled).split())
    return len(filled[0].split()) if len(filled) in (1, len(cells)) else 0


def _filled(cells: list[str]) -> list[str]:
    return [text for text in tidy_all(cells) if text]


def _padded(cells: list[str], width: int) -> list[str]:
    return cells + [""] * (width - len(cells))


def starts_with_hash(cells: list[str]) -> bool:
    return bool(_HASH.match(cells[0]))


@dataclass
class Comments:
    """Tells a row that is commented out from one whose first cell starts with #, and keeps the lines of the former."""

    source: str
    setting: bool | None
    width: int  # of the table
    opens_file: bool  # whether a comment stands above the table
    is_usual: bool
    shapes: set[str]  # of the other rows' first cells
    has_prose: bool  # whether those cells are sentences, which may well start with a hashtag
    lines: set[int] = field(default_factory=set)

    @staticmethod
    def judged_by(source: str, setting: bool | None, titles: Sequence[Row], body: Sequence[Row]) -> "Comments":
        width = table_width(body)
        rows = [cells for _, cells in body if width == 0 or len(_filled(cells)) > 1]
        is_usual = sum(map(starts_with_hash, rows)) >= USUAL_HASH * len(rows)
        shapes = {_shape(cells[0]) for cells in rows if not starts_with_hash(cells)} - {""}
        opens_file = any(starts_with_hash(cells) for _, cells in titles)
        has_prose = sum(len(cells[0].split()) for cells in rows) > PROSE_WORDS * len(rows)
        return Comments(source, setting, width, opens_file, is_usual, shapes, has_prose)

    def passes_over(self, line: int, cells: list[str], fits: bool) -> bool:
        """`fits` says whether the row has the table's length."""
        if starts_with_hash(cells) and (self._is_comment(line, cells, fits) if self.setting is None else self.setting):
            self.lines.add(line)
        return line in self.lines

    def _is_comment(self, line: int, cells: list[str], fits: bool) -> bool:
        first = tidy(cells[0])
        if self.has_prose and fits and not first.startswith("# "):
            return False
        is_like_others = _shape(first.lstrip("#")) in self.shapes
        is_like_row = fits and not may_be_note(cells, self.width)
        is_prose = not is_like_row and first.partition(" ")[0] == "#" and not is_number(first[1:].strip())
        if (is_prose and (self.shapes or not fits)) or (is_like_others and self.opens_file):
            return True
        if not self.is_usual and (is_like_others or self.opens_file or not is_like_row):
            return True
        if self.is_usual and not is_like_others and not (self.opens_file and self.shapes):
            return False
        raise UserError(
            f"This row starts with #, so it may be commented out: {preview(cells)}.",
            "Set `dataset.comments: true` to pass over such rows, or `dataset.comments: false` if they are cases.",
            f"{self.source}, line {line}",
        )


def _shape(cell: str) -> str:
    """What the cells of a column of numbers, dates or codes have in common. A label is its own shape."""
    text = tidy(cell).strip('"')
    return "0" if is_number(text) else re.sub(r"\d+", "0", text)
