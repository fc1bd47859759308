"""Rewrites the manual's generated tables, the output shown under its commands, and the pictures that they draw.

`python -m docs.generate` does every page, and `python -m docs.generate docs/tutorial.md` only that one.
"""

import io
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from contextlib import chdir, contextmanager, redirect_stderr, redirect_stdout
from pathlib import Path
from unittest import mock

from docs.tables import TABLES
from predlearn_cli.commands import main

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
GENERATED = re.compile(r"(<!-- generated: (.+?) -->\n).*?(<!-- end -->)", re.DOTALL)
BLOCK = re.compile(r"```(\w*)\n(.*?)```", re.DOTALL)
STEP = re.compile(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)  # a command, and the output shown under it
FILE_NAME = re.compile(r"# ([\w-]+\.yaml)\n")  # as a block's first line
PICTURE = re.compile(r"!\[.*?\]\((.+?)\)")
OUR_COMMAND = re.compile(r"predlearn ([^|>]*)(.*)")  # its arguments, and any pipe or redirection


@contextmanager
def as_a_reader(folder):
    """Works in that folder, which gets the manual's patients.csv, on a plain screen of 80 columns."""
    shutil.copy(ROOT / "datasets" / "haberman.csv", Path(folder, "patients.csv"))
    with chdir(folder), mock.patch.dict(os.environ, COLUMNS="80", TERM="dumb"):
        yield


def run(command):
    """A shell command's output. predlearn runs in this process, since starting Python would take most of the time."""
    output = ""
    if ours := OUR_COMMAND.fullmatch(command):
        output = run_predlearn(shlex.split(ours[1]))
        command = f"cat {ours[2]}"
    done = subprocess.run(command, shell=True, check=True, input=output, capture_output=True, encoding="utf-8")
    return "".join(line.rstrip() + "\n" for line in done.stdout.splitlines())


def run_predlearn(arguments):
    with redirect_stdout(io.StringIO()) as output, redirect_stderr(io.StringIO()) as errors:
        status = main.run(arguments)
    if status:
        raise RuntimeError(f"predlearn {shlex.join(arguments)}: {errors.getvalue()}")
    return output.getvalue()


def rewritten(text):
    """A page, after following it from top to bottom in the current folder."""
    text = GENERATED.sub(lambda mark: mark[1] + TABLES[mark[2]]() + mark[3], text)
    return BLOCK.sub(followed, text)


def followed(block):
    """Saves a config that names its file, or runs a console's commands."""
    language, text = block.groups()
    if language == "yaml" and (name := FILE_NAME.match(text)):
        Path(name[1]).write_text(text, "utf-8")
    if language == "console":
        text = STEP.sub(rerun, text)
    return f"```{language}\n{text}```"


def rerun(step):
    """Output is shown only under a command that has some already."""
    command, shown = step.groups()
    output = run(command)
    return f"$ {command}\n{output if shown else ''}"


def rewrite(page):
    with tempfile.TemporaryDirectory() as folder, as_a_reader(folder):
        text = rewritten(page.read_text("utf-8"))
        page.write_text(text, "utf-8")
        for link in PICTURE.findall(text):
            shutil.copy(Path(link).name, page.parent / link)


if __name__ == "__main__":
    for page in [Path(name).resolve() for name in sys.argv[1:]] or PAGES:
        rewrite(page)
