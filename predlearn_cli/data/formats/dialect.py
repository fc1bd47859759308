"""Cutting lines of text into cells, and finding the separator that does it."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from predlearn_cli.core.errors import UserError
from predlearn_cli.data.cells import Reading
from predlearn_cli.data.columns.numbers import is_number
from predlearn_cli.data.formats.layout import Row, filled_rows

SPACES = " "  # runs of spaces and tabs
NONE = "\x1f"  # a single column
MAX_LINE = 16_000_000
_WORD = re.compile(r'"((?:[^"]|"")*)"(?!\S)|(\S+)')


def split(lines: Iterable[str], separator: str, source: str) -> Iterator[Row]:
    """Every record, blank ones too, with the line on which it starts."""
    if separator == SPACES:
        for number, line in enumerate(lines, 1):
            yield number, [bare or quoted.replace('""', '"') for quoted, bare in _WORD.findall(line)]
        return
    csv.field_size_limit(MAX_LINE)
    reader, start = csv.reader(lines, delimiter=separator, skipinitialspace=True), 1
    try:
        for cells in reader:
            if reader.line_num > start:
                _refuse_swallowed_rows(cells, separator, f"{source}, line {start}")
            yield start, cells
            start = reader.line_num + 1
    except csv.Error as error:
        raise UserError(
            f"The row cannot be read: {error}.", "Look for a quote left open.", f"{source}, line {start}"
        ) from None


def _refuse_swallowed_rows(cells: list[str], separator: str, place: str) -> None:
    """A quote left open takes in the rows below it, which no line break inside real text resembles."""
    for cell in cells:
        inner = cell.splitlines()[1:]
        if (
            inner
            and len(cells) > 1
            and all(line.count(separator) >= len(cells) - 1 for line in inner[:-1] or inner)
            and (len(inner) > 1 or len(cells) > 2)
        ):
            raise UserError("A quote opens here and takes in the rows below.", "Close it, or remove it.", place)


def find_separator(lines: Sequence[str], reading: Reading, source: str) -> str:
    """The one under which fewest rows differ in length, and then most cells are numbers."""
    if reading.separator:
        return reading.separator
    if declared := re.fullmatch(r'"?sep=(.)"?\s*', lines[0] if lines else ""):
        return declared[1]
    ranked = []
    for preference, separator in enumerate(("\t", ";", "|", ",", SPACES)):
        try:
            rows = [cells for _, cells in filled_rows(split(lines, separator, source), reading)]
        except UserError:  # reading the whole file will name the line
            rows = [line.split(separator) for line in lines if line.strip()]
        width = min(map(len, rows[len(rows) // 2 :]), default=0)
        trailing = width > 2 and not any(cells[-1] for cells in rows[len(rows) // 2 :])  # perhaps not in the header
        lengths = Counter(len(cells) - (trailing and not cells[-1]) for cells in rows if len(cells) > 1)
        if 2 * lengths.total() < len(rows) + (len(rows) > 2) or not lengths:
            continue
        cells = [cell.strip() for row in rows[-20:] for cell in row[:200]]
        misfits, numbers = len(rows) - max(lengths.values()), sum(map(is_number, cells)) / len(cells)
        if separator == SPACES and (any(cell.endswith((",", ";", "|")) for cell in cells) or (misfits and not numbers)):
            continue
        if separator == "," and _is_one_column_of_decimals(rows, reading, source):
            continue
        ranked.append(
            (misfits + _leftovers(rows, separator), separator in (",", SPACES), -numbers, preference, separator)
        )
    return min(ranked)[-1] if ranked else NONE


def _leftovers(rows: list[list[str]], separator: str) -> float:
    """A penalty if the cells of every later row still hold a likelier separator."""
    if separator not in (",", SPACES):
        return 0
    others = r"[;|\t]" if separator == "," else r"[;|]|,\D|\D,"
    return len(rows) / 2 * all(any(re.search(others, cell) for cell in cells) for cells in rows[len(rows) // 2 :])


def _is_one_column_of_decimals(rows: list[list[str]], reading: Reading, source: str) -> bool:
    if len(rows[0]) > 1 or not all(re.fullmatch(r"-?[\d.]+(,\d+)?", ",".join(cells)) for cells in rows[1:]):
        return False
    if reading.decimal is None and all(len(cells) == 2 for cells in rows[1:]):
        raise UserError(
            f"'{','.join(rows[1])}' may be one number with a decimal comma, or two cells.",
            'Set `dataset.decimal: ","` for one column, or `dataset.separator: ","` for two.',
            source,
        )
    return True
