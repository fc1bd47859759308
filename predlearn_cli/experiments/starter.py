"""`init`: a short, commented config that fits a data file and runs as it is."""

import json
import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from predlearn_cli.config.settings import Config
from predlearn_cli.core.dataset import Dataset, Task
from predlearn_cli.core.errors import UserError
from predlearn_cli.data.cells import Missing
from predlearn_cli.data.columns.column import Column
from predlearn_cli.data.identifiers import MIN_SUBJECTS, named_like_subject
from predlearn_cli.data.roles import Roles
from predlearn_cli.data.study import Study, build_study
from predlearn_cli.diagnostics.hidden_groups import hidden_groups, repeating_ids
from predlearn_cli.diagnostics.target_copy import target_copies
from predlearn_cli.experiments.setup import implied_task, read_roles
from predlearn_cli.learners.logistic import MAX_PARAMETERS

_TIME = re.compile(r"(.*[\W_])?(date|time|timestamp|year|week|period)", re.IGNORECASE)
_SURELY_TIME = re.compile(r"(.*[\W_])?(date|timestamp)|year|week|period", re.IGNORECASE)
_NOT_WHEN = re.compile(r"(^|[\W_])(per|dob|born)([\W_]|$)|birth|/", re.IGNORECASE)  # a rate, or a person's age


def starter_config(config: Config, folder: Path) -> tuple[str, Study]:
    """The config's text, for a file in `folder`; and the data as that config reads it."""
    roles = read_roles(config)
    if roles.target is None:
        names = ", ".join(column.name for column in roles.table.columns[:20])
        raise UserError("There is no target.", f"Give --target, one of: {names}.")
    keys: dict[str, Any] = config.resolved(folder)["dataset"] | {"target": roles.target.name}
    remarks = {}
    if missing := _missing_with_codes(roles):
        roles = _with_missing(roles, missing)
        keys["missing"] = missing
        remarks["missing"] = "codes that seem to mean no value; [] would say that a column's are real"
    known = config.keys.dataset.task or ("ordinal" if config.request.levels else None) or implied_task(roles)
    task = keys["task"] = known or _likelier_task(roles)
    if not known:
        remarks["task"] = "a guess from its whole numbers: classification, ordinal or regression"
    if roles.id:
        keys["id"] = roles.id.name
        remarks["id"] = "names the rows; not a feature"
    study = build_study(roles, task)
    copies = target_copies(study.data)
    if roles.request.group is None and (group := _evident_group(roles, study, copies)):
        keys["group"] = group.name
        remarks["group"] = "its rows repeat, so no split may separate them"
        study = build_study(Roles(replace(roles.request, group=group.name, drop_rows=()), roles.table), task)
    proposals: dict[str, tuple[Any, str]] = {}
    if "group" not in keys and roles.group is None and (name := _possible_group(study, copies)):
        proposals["group"] = name, "if rows that share it are one case; it may have no gaps"
    if roles.time is None and (time := _possible_time(roles)):
        proposals["time"] = time.name, "if the model is to predict later rows from earlier ones"
    if copies:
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


def _missing_with_codes(roles: Roles) -> Missing | None:
    """The value of `missing` that adds the codes, such as -999, which would stop a run; None if there are none."""
    used = [*roles.features, *filter(None, [roles.target, roles.time])]
    codes = {each.name: each.suspect_codes for each in used if roles.kind(each) == "number" and each.suspect_codes}
    given = roles.request.overrides.missing
    if not codes:
        return None
    if given is None or isinstance(given, Mapping):
        return {**(given or {}), **codes}
    return list(dict.fromkeys([*given, *(code for each in codes.values() for code in each)]))


def _with_missing(roles: Roles, missing: Missing) -> Roles:
    """The same cells typed again, as standard input cannot be read twice."""
    request = replace(roles.request, overrides=replace(roles.request.overrides, missing=missing), drop_rows=())
    context = replace(roles.table.context, reading=request.reading)
    return Roles(request, replace(roles.table, columns=[Column(each.cells, context) for each in roles.table.columns]))


def _evident_group(roles: Roles, study: Study, copies: list[str]) -> Column | None:
    """The subject, or else an id that repeats, such as a store's; if it can be the `group`, which allows no gaps."""
    if roles.request.independent:
        return None
    ids = [name for name in repeating_ids(study, copies, least=MIN_SUBJECTS) if not named_like_subject(name)]
    columns = [roles.group] if roles.group else [roles.table.column(name, "") for name in ids]
    usable = (each for each in columns if each.count_present() == len(roles.table) and roles.features != [each])
    return next(usable, None)


def _possible_group(study: Study, copies: list[str]) -> str | None:
    found = hidden_groups(study, copies)
    return found.column if found and found.column else next(iter(repeating_ids(study, copies, least=2)), None)


def _possible_time(roles: Roles) -> Column | None:
    """A column that tells when each row arose. Under a name such as `reaction time`, it must also be in order."""
    dates = [column for column in roles.table.columns if column.kind == "date" and column is not roles.target]
    numbers = [
        column
        for column in roles.features
        if roles.kind(column) == "number"
        and _TIME.fullmatch(column.name)
        and (_SURELY_TIME.fullmatch(column.name) or (np.diff(column.numbers.astype(float)) >= 0).all())
    ]
    return next((column for column in [*dates, *numbers] if not _NOT_WHEN.search(column.name)), None)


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
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_yaml(key)}: {_yaml(each)}" for key, each in value.items()) + "}"
    bare = isinstance(value, str) and re.fullmatch(r"(-\d|[\w./])[\w./ ()-]*(?<! )", value) and value != "null"
    return value if bare else json.dumps(value, ensure_ascii=False)
