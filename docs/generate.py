"""Rewrites the docs' generated tables, the output shown under commands, and the README's figure."""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import typer

import predlearn
from predlearn_cli.commands.main import app
from predlearn_cli.config import grid, schema, tree
from predlearn_cli.core import arrays
from predlearn_cli.core.resampling import validation
from predlearn_cli.data import study
from predlearn_cli.data.columns import column as columns
from predlearn_cli.data.formats import arff, source, workbook
from predlearn_cli.experiments import trials
from predlearn_cli.experiments.catalogue import catalogue
from predlearn_cli.experiments.records import plain
from predlearn_cli.learners import density, gradient, logistic, piecewise
from predlearn_cli.learners.parts import polynomials

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
GENERATED = re.compile(r"(<!-- generated: (.+?) -->\n).*?(<!-- end -->)", re.DOTALL)
CONSOLE = re.compile(r"```console\n(.*?)```", re.DOTALL)
PUBLISHED = {1: 42, 3: 30.67, 7: 26, 15: 24.33, 45: 21.67, 47: 22.33, 51: 23, 53: 24.33, 57: 24, 61: 25, 99: 26.33}


def table(header, rows):
    return "".join(f"| {' | '.join(map(str, row))} |\n" for row in [header, ["---"] * len(header), *rows])


def keys(section):
    described = section.model_json_schema()["properties"]

    def meaning(key):
        choices = [word for form in [described[key], *described[key].get("anyOf", ())] for word in form.get("enum", ())]
        return described[key]["description"] + (
            f". One of {', '.join(f'`{word}`' for word in choices)}" if len(choices) > 1 else ""
        )

    defaults = {key: each.get("default") for key, each in described.items()}
    rows = [[f"`{key}`", meaning(key), "" if value in (None, []) else f"`{value}`"] for key, value in defaults.items()]
    shown = 3 if any(row[2] for row in rows) else 2
    return table(["key", "meaning", "default"][:shown], [row[:shown] for row in rows])


def learners():
    def option(each):
        choices = f" ({', '.join(each['choices'])})" if each["choices"] else ""
        default = "" if each["default"] is None else f", default {json.dumps(each['default']).strip(chr(34))}"
        return f"`{each['name']}`: {each['help']}{choices}{default}"

    rows = [
        [
            f"`{each['name']}`",
            ", ".join(each["tasks"]),
            f"{option(each['axis'])}; {each['axis']['simpler']} is simpler" if each["axis"] else "",
            "<br>".join(map(option, each["options"])),
        ]
        for each in plain(catalogue().learners)
    ]
    return table(["learner", "tasks", "axis", "options"], rows)


def data_sets():
    rows = [
        [
            f"`{each['name']}`",
            each["summary"],
            ", ".join(f"`{key}: {value}`" for key, value in each["settings"].items()),
        ]
        for each in plain(catalogue().datasets)
    ]
    return table(["built in", "rows", "settings"], rows)


def commands():
    rows = []
    for name, command in typer.main.get_command(app).commands.items():
        arguments = [each.metavar for each in command.params if each.param_type_name == "argument"]
        rows.append([f"`{' '.join([name, *arguments])}`", " ".join(command.help.partition("Example:")[0].split())])
    return table(["command", "answers"], rows)


def options():
    users = {}
    for name, command in typer.main.get_command(app).commands.items():
        for each in command.params:
            if each.param_type_name == "option":
                users.setdefault((" ".join(filter(None, [each.opts[0], each.metavar])), each.help), []).append(name)
    return table(
        ["option", "meaning", "commands"],
        [[f"`{flag}`", text, ", ".join(names)] for (flag, text), names in sorted(users.items())],
    )


def limits():
    found = {
        "bytes in a config": tree.MAX_BYTES,
        "levels of nesting in a config": tree.MAX_DEPTH,
        "values in a config, with aliases expanded": tree.MAX_NODES,
        "values in a grid": grid.MAX_GRID,
        "bytes in a data file, decompressed": source.MAX_BYTES,
        "cells in a table, also after encoding or expansion": arrays.MAX_CELLS,
        "cells in an ARFF file": arff.MAX_CELLS,
        "cells in a workbook's sheet": workbook.MAX_CELLS,
        "columns": source.MAX_COLUMNS,
        "size of a column's largest number, and of its inverse": columns.MAX_MAGNITUDE,
        "levels of a category": study.MAX_LEVELS,
        "classes": study.MAX_CLASSES,
        "rows from a generator": schema.MAX_GENERATED_ROWS,
        "trials": trials.MAX_TRIALS,
        "refits in one validation, as in leave-one-out without a shortcut": validation.MAX_REFITS,
        "polynomial terms or basis functions": polynomials.MAX_TERMS,
        "polynomial degree": polynomials.MAX_DEGREE,
        "`logistic`: parameters": logistic.MAX_PARAMETERS,
        "`logistic-gd`: steps × rows × inputs": gradient.MAX_WORK,
        "`gaussian-bayes`: classes × inputs²": arrays.MAX_CELLS // 4,
        "`piecewise`: segments": piecewise.MAX_SEGMENTS,
        "`piecewise` with `continuous: false`: distinct inputs": piecewise.MAX_DISTINCT,
        "`kde`: rows": density.MAX_KERNEL_ROWS,
    }
    return table(
        ["what", "at most"],
        [[what, f"{most:,}" if isinstance(most, int) else f"{most:.0e}"] for what, most in found.items()],
    )


def haberman():
    records = [predlearn.cv(name, grid={"k": list(PUBLISHED)}).record() for name in ("haberman-published", "haberman")]
    errors = zip(
        *([f"{row['cv_error']:.2%}" for row in each["candidates"][0]["curve"]] for each in records), strict=True
    )
    rows = [[k, f"{error:.2f}%", *ours] for (k, error), ours in zip(PUBLISHED.items(), errors, strict=True)]
    return table(["k", "published", "`haberman-published`", "`haberman`, our defaults"], rows)


TABLES = {
    "top keys": lambda: keys(schema.ConfigKeys),
    "candidate keys": lambda: keys(schema.CandidateKeys),
    "dataset keys": lambda: keys(schema.DatasetKeys),
    "preprocess keys": lambda: keys(schema.PreprocessKeys),
    "split keys": lambda: keys(schema.SplitKeys),
    **{make.__name__.replace("_", " "): make for make in (learners, data_sets, commands, options, limits, haberman)},
}


def with_tables(text):
    return GENERATED.sub(lambda found: found[1] + TABLES[found[2]]() + found[3], text)


def shell(command, folder):
    """A command's output at 80 columns, in a folder that has the docs' patients.csv."""
    shutil.copy(ROOT / "datasets" / "haberman.csv", Path(folder, "patients.csv"))
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"PATH": path, "COLUMNS": "80", "NO_COLOR": "1", "GITHUB_STEP_SUMMARY": "summary.md"}
    done = subprocess.run(
        ["bash", "-o", "pipefail", "-c", command], cwd=folder, env=environment, capture_output=True, encoding="utf-8"
    )
    if done.returncode:
        raise RuntimeError(f"{command}: {done.stderr}")
    return "".join(line.rstrip() + "\n" for line in done.stdout.splitlines())


def with_output(text, folder):
    """Runs every command on a page, in order. Output is shown under those that have some already."""

    def rerun(block):
        steps = re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", block[1], re.MULTILINE)
        outputs = [shell(command, folder) for command, _ in steps]
        return (
            "```console\n"
            + "".join(f"$ {command}\n{shown and new}" for (command, shown), new in zip(steps, outputs, strict=True))
            + "```"
        )

    return CONSOLE.sub(rerun, text)


if __name__ == "__main__":
    for page in PAGES:
        with tempfile.TemporaryDirectory() as scratch:
            page.write_text(with_output(with_tables(page.read_text("utf-8")), scratch), "utf-8")
            if page.name == "README.md":
                shutil.copy(Path(scratch, "boundaries.png"), ROOT / "docs")
