"""Where a result goes: standard output or a file. Everything else goes to standard error."""

import shutil
import sys
import textwrap
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import typer

from predlearn_cli.core.errors import UserError
from predlearn_cli.execution.files import check_outputs, write_atomically
from predlearn_cli.experiments.records import Record
from predlearn_cli.report import markup, pages, words
from predlearn_cli.report.document import Subject
from predlearn_cli.report.formats import render
from predlearn_cli.report.pages.predict import what_was_read

GATE_FAILED = 3
BY_SUFFIX = {
    ".json": "json",
    ".csv": "csv",
    ".md": "markdown",
    ".markdown": "markdown",
    ".tex": "latex",
    ".html": "html",
    ".htm": "html",
    ".txt": "table",
}


def tell(text: str) -> None:
    if sys.stderr.isatty():
        text = textwrap.fill(
            text,
            shutil.get_terminal_size().columns,
            subsequent_indent="  ",
            break_long_words=False,
            break_on_hyphens=False,
        )
    print(text, file=sys.stderr)


@dataclass(frozen=True)
class Output:
    asked: str | None
    file: Path | None
    quiet: bool
    default: str = "table"

    @property
    def format(self) -> str:
        if self.asked or self.file is None:
            return self.asked or self.default
        if self.file.suffix.casefold() not in BY_SUFFIX and self.file.suffix:
            raise UserError(
                f"The ending of {self.file.name} names no format.",
                f"Use one of {' '.join(BY_SUFFIX)}, or give --format.",
                "--out",
            )
        return BY_SUFFIX.get(self.file.suffix.casefold(), self.default)

    @property
    def folder(self) -> Path:
        """That paths in a record are relative to."""
        return self.file.parent if self.file else Path()

    def check(self, inputs: Iterable[Path | None], **others: Path | None) -> None:
        check_outputs({"--out": self.file} | {f"--{name}": path for name, path in others.items()}, filter(None, inputs))
        self.format  # noqa: B018

    def note(self, text: str) -> None:
        if not self.quiet:
            tell(text)

    def write(self, path: Path, content: str | bytes) -> None:
        write_atomically(path, content.encode() if isinstance(content, str) else content)
        self.note(f"Wrote {path}")

    def write_rows(self, path: Path, columns: Record) -> None:
        self.write(path, markup.as_csv(list(columns), zip(*columns.values(), strict=True)))

    def deliver(self, record: Record, subject: Subject | None = None) -> None:
        """Results are written even when a gate fails."""
        on_screen = self.format == "table" and self.file is None
        if on_screen:
            from predlearn_cli.report.terminal import Screen, show

            show(pages.document(record), Screen(highlight=False))
        else:
            self.say_what_was_read(record)
            text = render(record, self.format, subject)
            if self.file:
                self.write(self.file, text)
                for verdict in pages.verdicts(record):
                    self.note(verdict)
            else:
                sys.stdout.write(text)
        sys.stdout.flush()
        self.conclude(record, gates_shown=on_screen and sys.stdout.isatty())

    def say_what_was_read(self, record: Record) -> None:
        if "input" in record or (record.get("dataset") and record["command"] != "verify"):
            self.note(what_was_read(record) if "input" in record else words.what_was_read(record["dataset"]))

    def conclude(self, record: Record, gates_shown: bool = False) -> None:
        for warning in record["warnings"]:
            self.note(f"Warning ({warning['code']}): {warning['message']}")
        failed = [gate for gate in record.get("gates", ()) if not gate["passed"]]
        for gate in () if gates_shown else failed:
            tell(f"Gate {gate['gate']} failed. {gate['message']}")
        if failed or record.get("reproduced") is False:
            raise typer.Exit(GATE_FAILED)
