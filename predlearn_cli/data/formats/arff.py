"""Weka's ARFF files, dense or sparse."""

import re

import numpy as np

from predlearn_cli.core.errors import UserError
from predlearn_cli.data.cells import Cells, Reading, Sheet, tidy
from predlearn_cli.data.formats.delimited import text_lines
from predlearn_cli.data.formats.layout import Layout, refuse_repeated_names
from predlearn_cli.data.formats.source import Source, refuse_large_table

MAX_CELLS = 50_000_000
_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*" """.strip()
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(.*)", re.IGNORECASE)
_COMMENT = re.compile(rf"({_QUOTED})|\s+%.*")
_VALUE = re.compile(rf"(?:^|[,\t])\s*((?:\d+\s+)?(?:{_QUOTED})|[^,\t]*) *")


def read_arff(source: Source, reading: Reading) -> Sheet:
    stripped = enumerate((line.strip() for line in text_lines(source, reading)), 1)
    lines = ((number, line) for number, line in stripped if line and line[0] != "%" and not reading.skips(number))
    names, zeros = [], []  # what a sparse row leaves out is 0, or a category's first level
    for _, line in lines:
        if line.casefold().startswith("@data"):
            break
        if attribute := _ATTRIBUTE.match(line):
            names.append(tidy(_unquoted(attribute[1])))
            zeros.append(_unquoted(_VALUE.findall(attribute[2].strip("{} "))[0]) if attribute[2][:1] == "{" else None)
    if not names:
        raise UserError("No @attribute lines come before @data.", "Is this an ARFF file?", source.name)
    refuse_repeated_names(names, source.name)
    refuse_large_table(source.name, source.survey.lines, len(names), MAX_CELLS)

    def cells(number: int, line: str) -> list[str]:
        line = _COMMENT.sub(r"\1", line)
        if line[0] != "{":
            return [_unquoted(value) for value in _VALUE.findall(line)]
        row = [zero or "0" for zero in zeros]
        for entry in filter(None, _VALUE.findall(line.strip("{} "))):
            index, _, value = entry.partition(" ")
            if not index.isdecimal() or int(index) >= len(row):
                raise UserError(
                    f"'{entry}' is not a column's index and a value.", "Mend it.", f"{source.name}, line {number}"
                )
            row[int(index)] = _unquoted(value)
        return row

    body = list(Layout(source.name, names, None, 0, len(names), []).body((n, cells(n, line)) for n, line in lines))
    columns = [
        Cells.of_text(name, (row[j] for _, row in body))
        if zeros[j] is None
        else Cells.of_labels(name, (None if row[j] in ("", "?") else row[j] for _, row in body))
        for j, name in enumerate(names)
    ]
    return Sheet(columns, np.array([number for number, _ in body]), decimals=frozenset("."))


def _unquoted(text: str) -> str:
    text = text.strip()
    return re.sub(r"\\(.)", r"\1", text[1:-1]) if re.fullmatch(_QUOTED, text) else text
