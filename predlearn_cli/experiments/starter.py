"""`init`: a short, commented config that fits a data file and runs as it is."""

import json
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from predlearn_cli.config.settings import Config
from predlearn_cli.core.dataset import Dataset, Task
from predlearn_cli.core.errors import UserError
from predlearn_cli.data.roles import Roles
from predlearn_cli.data.study import Study, build_study
from predlearn_cli.diagnostics.leaks import repeating_units, target_copies, undeclared_groups
from predlearn_cli.experiments.setup import implied_task, read_roles
from predlearn_cli.learners.logistic import MAX_PARAMETERS

_TIME = re.compile(r"(.*[\W_])?(date|time|timestamp|year|week|period)", re.IGNORECASE)


def starter_config(config: Config, folder: Path) -> tuple[str, Study]:
    """The config's text, for a file in `folder`; and the data as that config reads it."""
    roles = read_roles(config)
    if roles.target is None:
        names = ", ".join(column.name for column in roles.table.columns[:20])
        raise UserError("There is no target.", f"Give --target, one of: {names}.")
    asked, implied = config.keys.dataset.task, implied_task(roles)
    task: Task = asked or ("ordinal" if config.request.levels else implied) or _likelier_task(roles)
    keys: dict[str, Any] = config.resolved(folder)["dataset"] | {"target": roles.target.name, "task": task}
    remarks = (
        {} if asked or implied else {"task": "a guess from its whole numbers: classification, ordinal or regression"}
    )
    if roles.id:
        keys["id"], remarks["id"] = roles.id.name, "names the rows; not a feature"
    study = build_study(roles, task)
    proposals: dict[str, tuple[Any, str]] = {}
    if roles.group is None:
        units = [
            name for name in repeating_units(study) if roles.table.column(name, "").count_present() == len(roles.table)
        ]
        if units and [column.name for column in roles.features] != units[:1]:
            keys["group"], remarks["group"] = units[0], "its rows repeat, so no split may separate them"
            study = build_study(Roles(replace(config.request, group=units[0], drop_rows=()), roles.table), task)
        elif (found := undeclared_groups(study)) and found[0]:
            proposals["group"] = found[0], "if rows that share it are one case"
        elif units := repeating_units(study, least=2):
            proposals["group"] = units[0], "if rows that share it are one case; it may have no gaps"
    dated = [each.name for each in roles.table.columns if each.kind == "date"]
    dated += [each.name for each in roles.features if each.kind == "number" and _TIME.fullmatch(each.name)]
    if roles.time is None and dated:
        proposals["time"] = dated[0], "if the model is to predict later rows from earlier ones"
    if copies := target_copies(study.data):
        proposals["ignore"] = copies, "alone it gives the target away"

    lines = [
        "# Next: `predlearn nested-cv FILE` for the test error, `predlearn fit FILE --save model.npz` for a model.",
        "dataset:",
    ]
    lines += [
        f"  {key}: {_yaml(value)}" + (f"  # {remarks[key]}" if key in remarks else "") for key, value in keys.items()
    ]
    lines += [f"  # {key}: {_yaml(value)}  # {remark}" for key, (value, remark) in proposals.items()]
    if left_out := [f"{name} ({reason})" for name, reason in study.left_out.items() if name != keys.get("id")]:
        lines.append(f"  # Left out: {', '.join(left_out[:10])}")
    data = study.data
    folds = max(2, min(5, (len(data) if data.group is None else len(np.unique(data.group))) // 2))
    lines += ["candidates:  # compared on the same folds", *_candidates(data, study.inputs, folds)]
    if "pixel_1_1" in (feature.name for feature in data.features):
        lines.append("preprocess: {scale: none}  # pixels share one unit")
    if folds < 5:
        lines += [f"cv: {{folds: {folds}}}", f"outer: {{folds: {folds}}}"]
    return "\n".join(lines) + "\n", study


def _likelier_task(roles: Roles) -> Task:
    """Small consecutive codes are most often classes; anything else, amounts."""
    assert roles.target is not None
    values = roles.target.numbers
    distinct = np.unique(values[~np.isnan(values)])
    codes = distinct[0] in (0, 1) and (np.diff(distinct) == 1).all() and len(values) >= 5 * len(distinct)
    return "classification" if codes else "regression"


def _candidates(data: Dataset, inputs: int, folds: int) -> list[str]:
    inner_rows = max(1, int(len(data) * (1 - 1 / folds) ** 2) - 1)
    ks = [k for k in (1, 3, 5, 7, 11, 15, 21, 31, 45, 65, 101) if k == 1 or k <= inner_rows / 2]
    top = max(3, round(np.log10(len(data))) + 1)
    penalties = f"lambda: {{from: 1e-3, to: 1e{top}, count: {2 * top + 7}, log: true}}"
    methods = {"knn": f"k: {ks}"}
    if data.task == "regression":
        methods["ridge"] = penalties
        if inputs == 1 and len(data.numeric):
            methods["basis"] = "terms: {from: 1, to: 15}"
    elif data.task == "ordinal" or (min(inputs, len(data)) + 1) * (len(data.classes) - 1) <= MAX_PARAMETERS / 3:
        methods["logistic"] = penalties
    else:
        methods["logistic-gd"] = "steps: [10, 30, 100, 300]"
    if data.task == "classification":
        methods["naive-bayes"] = "smoothing: 1"
    return [line for name, grid in methods.items() for line in (f"  - learner: {name}", f"    grid: {{{grid}}}")]


def _yaml(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_yaml, value))}]"
    bare = isinstance(value, str) and re.fullmatch(r"[\w./][\w./ ()-]*(?<! )", value) and value != "null"
    return value if bare else json.dumps(value, ensure_ascii=False)
