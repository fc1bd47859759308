"""The manual's tables that are read off the product, by the name in their `<!-- generated: NAME -->` marks."""

import json
from collections import defaultdict
from functools import partial

import typer

import predlearn
from predlearn_cli.commands.main import COMMANDS, app
from predlearn_cli.config import candidates, schema, tree
from predlearn_cli.core import arrays, neighbours
from predlearn_cli.core.resampling import importance, validation
from predlearn_cli.data import roles, study, subgroups
from predlearn_cli.data.columns import column
from predlearn_cli.data.formats import arff, dialect, json_rows, source, workbook
from predlearn_cli.experiments import records, trials
from predlearn_cli.experiments.catalogue import catalogue
from predlearn_cli.learners import unskewing
from predlearn_cli.learners.bayes import density
from predlearn_cli.learners.glm import newton
from predlearn_cli.learners.kernels import kernel_ridge
from predlearn_cli.learners.linear import expansion, gradient
from predlearn_cli.learners.neighbours import knn
from predlearn_cli.learners.networks import network
from predlearn_cli.learners.segmented import piecewise
from predlearn_cli.learners.selection import subset
from predlearn_cli.learners.trees import ensemble_path
from predlearn_cli.learners.trees.tree import MAX_TREE_WORK

INPUT_LIMITS = {
    "bytes in a config": tree.MAX_BYTES,
    "levels of nesting in a config": tree.MAX_DEPTH,
    "values in a config, with aliases expanded": tree.MAX_NODES,
    "values in a grid": candidates.MAX_GRID,
    "bytes in a data file, decompressed": source.MAX_BYTES,
    "characters in a line": dialect.MAX_LINE,
    "cells in a table, also after encoding or expansion": arrays.MAX_CELLS,
    "cells in an ARFF file": arff.MAX_CELLS,
    "cells in a JSON file": json_rows.MAX_CELLS,
    "cells in a workbook's sheet": workbook.MAX_CELLS,
    "columns": source.MAX_COLUMNS,
    "size of a column's largest number, and of its inverse": column.MAX_MAGNITUDE,
    "levels of a category": roles.MAX_LEVELS,
    "subgroups of a column, for `--by`": subgroups.MAX_SUBGROUPS,
    "classes": study.MAX_CLASSES,
    "rows from a generator": schema.MAX_GENERATED_ROWS,
    "trials": trials.MAX_TRIALS,
    "refits in one validation, as in leave-one-out without a shortcut": validation.MAX_REFITS,
    "features that a model uses, for `--importance`": importance.MAX_SHUFFLED_FEATURES,
    "bytes in a record, for `verify` and `--against`": records.MAX_RECORD_BYTES,
}
LEARNER_LIMITS = {
    "polynomial terms or basis functions": expansion.MAX_TERMS,
    "polynomial degree": expansion.MAX_DEGREE,
    "`piecewise`: segments": piecewise.MAX_SEGMENTS,
    "`piecewise` with `continuous: false`: distinct inputs": piecewise.MAX_DISTINCT,
    "`subset`: levels of a category": subset.MAX_SUBSET_LEVELS,
    "`kernel-ridge`: centres": kernel_ridge.MAX_CENTRES,
    f"`knn` above {neighbours.TREE_DIMENSIONS} inputs: rows² × (inputs + {knn.PAIR_COST})": knn.MAX_SEARCH_WORK,
    "`logistic`, `additive`, and `linear` or `ridge` under a deviance: parameters": newton.MAX_PARAMETERS,
    "`logistic-gd`: steps × rows × inputs": gradient.MAX_WORK,
    "`gaussian-bayes`: classes × inputs²": arrays.MAX_CELLS // 4,
    "`tree`: rows × features, × the classes if over two": MAX_TREE_WORK,
    "`forest`, `boosting`: trees × features × (rows + 256 × leaves)": ensemble_path.MAX_ENSEMBLE_WORK,
    "`forest`, `boosting`: bytes for one fit": ensemble_path.MAX_ENSEMBLE_BYTES,
    "`gaussian-process`, `network`: inputs": unskewing.MAX_INPUTS,
    "`gaussian-process`, `network`: rows × inputs": arrays.MAX_CELLS // 4,
    "`network`: weights × rows × epochs": network.MAX_NETWORK_WORK,
    "`kde`: rows": density.MAX_KERNEL_ROWS,
}
PUBLISHED = {1: 42, 3: 30.67, 7: 26, 15: 24.33, 45: 21.67, 47: 22.33, 51: 23, 53: 24.33, 57: 24, 61: 25, 99: 26.33}
"""Haberman's leave-one-out error in percent, by k."""


def table(header, rows):
    return "".join(f"| {' | '.join(map(str, row))} |\n" for row in [header, ["---"] * len(header), *rows])


def as_written(value):
    """As a config spells it."""
    return value if isinstance(value, str) else json.dumps(value)


def keys(section):
    rows = []
    for key, described in section.model_json_schema()["properties"].items():
        meaning = described["description"]
        choices = [word for form in [described, *described.get("anyOf", ())] for word in form.get("enum", ())]
        if len(choices) > 1:
            meaning += ". One of " + ", ".join(f"`{word}`" for word in choices)
        default = described.get("default")
        rows.append([f"`{key}`", meaning, "" if default in (None, []) else f"`{as_written(default)}`"])
    if any(default for _, _, default in rows):
        return table(["key", "meaning", "default"], rows)
    return table(["key", "meaning"], [row[:2] for row in rows])


def learner_option(option):
    text = f"`{option.name}`: {option.help}"
    if option.choices:
        text += f" ({', '.join(option.choices)})"
    if option.default is not None:
        text += f", default {as_written(option.default)}"
    return text


def learners():
    rows = []
    for learner in catalogue().learners:
        axis = f"{learner_option(learner.axis)}; {learner.axis.simpler} is simpler" if learner.axis else ""
        options = "<br>".join(map(learner_option, learner.options))
        rows.append([f"`{learner.name}`", ", ".join(learner.tasks), axis, options])
    return table(["learner", "tasks", "axis", "options"], rows)


def data_sets():
    rows = []
    for data in catalogue().datasets:
        settings = ", ".join(f"`{key}: {value}`" for key, value in data.settings.items())
        rows.append([f"`{data.name}`", data.summary, settings])
    return table(["built in", "rows", "settings"], rows)


def commands():
    rows = []
    for name, command in typer.main.get_command(app).commands.items():
        arguments = [each.metavar for each in command.params if each.param_type_name == "argument"]
        answers = " ".join(command.help.partition("Example:")[0].split())
        rows.append([f"`{' '.join([name, *arguments])}`", answers])
    return table(["command", "answers"], rows)


def _among(names):
    others = [name for name in COMMANDS if name not in names]
    if len(others) > 3:
        return ", ".join(names)
    return f"all but {', '.join(others)}" if others else "all"


def options():
    users = defaultdict(list)
    for name, command in typer.main.get_command(app).commands.items():
        for each in command.params:
            if each.param_type_name == "option":
                usage = f"{each.opts[0]} {each.metavar or ''}".strip()
                users[usage, each.help].append(name)
    rows = [[f"`{usage}`", meaning, _among(names)] for (usage, meaning), names in sorted(users.items())]
    return table(["option", "meaning", "commands"], rows)


def limits(limit_of):
    rows = [[what, f"{most:,}" if isinstance(most, int) else f"{most:.0e}"] for what, most in limit_of.items()]
    return table(["what", "at most"], rows)


def haberman():
    columns = [list(PUBLISHED), [f"{error:.2f}%" for error in PUBLISHED.values()]]
    for example in ("haberman-published", "haberman"):
        (candidate,) = predlearn.cv(example, grid={"k": list(PUBLISHED)}).candidates
        columns.append([f"{point.cv_error:.2%}" for point in candidate.curve])
    return table(["k", "published", "`haberman-published`", "`haberman`, our defaults"], zip(*columns, strict=True))


TABLES = {
    "top keys": partial(keys, schema.ConfigKeys),
    "candidate keys": partial(keys, schema.CandidateKeys),
    "dataset keys": partial(keys, schema.DatasetKeys),
    "preprocess keys": partial(keys, schema.PreprocessKeys),
    "split keys": partial(keys, schema.SplitKeys),
    "input limits": partial(limits, INPUT_LIMITS),
    "learner limits": partial(limits, LEARNER_LIMITS),
    "learners": learners,
    "data sets": data_sets,
    "commands": commands,
    "options": options,
    "haberman": haberman,
}
