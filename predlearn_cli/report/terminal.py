"""Documents as rich tables. A table that is too wide is split, so that no number is ever cut."""

import errno
from collections.abc import Iterator

from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.table import Table
from rich.text import Text as RichText

from predlearn_cli.report.document import Document, Text, TextTable

STYLES = {"title": "bold", "heading": "bold", "plain": "", "note": "dim", "verdict": "bold"}
LONGEST_TEXT = 40
LEAST_WRAPPED = 24


class Screen(Console):
    def on_broken_pipe(self) -> None:
        """Rich would exit with status 1, which is kept for our own bugs."""
        raise BrokenPipeError(errno.EPIPE, "")


def show(document: Document, console: Console) -> None:
    previous: Text | TextTable | None = None
    for block in document:
        follows_heading = isinstance(previous, Text) and previous.role == "heading"
        apart = isinstance(block, TextTable) or isinstance(previous, TextTable) or block.role in ("heading", "verdict")
        if previous and apart and not follows_heading:
            console.print()
        if isinstance(block, Text):
            console.print(RichText(block.text, STYLES[block.role]), overflow="fold")
        else:
            for index, part in enumerate(_fitted(block, console.width)):
                if index:
                    console.print()
                console.print(part, crop=False)
        previous = block


def _fitted(table: TextTable, room: int) -> Iterator[Table]:
    natural = [max(map(cell_len, column)) for column in zip(table.header, *table.rows, strict=True)]
    limits = {"l": LONGEST_TEXT, "w": LEAST_WRAPPED}
    widths = [min(width, limits.get(kind, width)) for width, kind in zip(natural, table.kinds, strict=True)]
    for j in (j for j, kind in enumerate(table.kinds) if kind == "r"):  # a long header wraps; its numbers do not
        widths[j] = max([min(natural[j], LEAST_WRAPPED), *(cell_len(row[j]) for row in table.rows)])
    keys = list(range(table.keys))
    parts = [keys.copy()]
    for column in range(table.keys, len(widths)):
        if len(parts[-1]) > table.keys and sum(widths[j] + 1 for j in parts[-1]) + widths[column] > room:
            parts.append(keys.copy())
        parts[-1].append(column)
    for columns in parts:
        spare = room - sum(widths[j] for j in columns)
        gap = 2 if spare >= 2 * (len(columns) - 1) else 1
        spare = max(spare - gap * (len(columns) - 1), 0)
        own = {}
        for j in columns:  # text that had to wrap gets what room is left
            own[j] = min(natural[j], widths[j] + spare)
            spare -= own[j] - widths[j]
        total = sum(own.values()) + gap * (len(columns) - 1)
        rich = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, gap - 1, 0, 0), width=total)
        for j in columns:
            rich.add_column(
                RichText(table.header[j]),
                justify="right" if table.kinds[j] == "r" else "left",
                style="cyan" if table.kinds[j] == "g" else "",
                width=own[j],
                overflow="fold",
            )
        for index, row in enumerate(table.rows):
            rich.add_row(*(RichText(row[j]) for j in columns), style="bold green" if index in table.highlighted else "")
        yield rich
