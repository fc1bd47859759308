"""What the figure of the data draws."""

from dataclasses import dataclass, replace

import numpy as np

from predlearn_cli.config.settings import Config
from predlearn_cli.core.arrays import Floats, Ints
from predlearn_cli.core.dataset import Feature
from predlearn_cli.core.errors import counted
from predlearn_cli.core.preprocessing import MISSING_LEVEL, Preprocess
from predlearn_cli.data.roles import Roles
from predlearn_cli.data.schema import Schema
from predlearn_cli.data.study import build_study
from predlearn_cli.experiments.setup import implied_task

MOST_POINTS = 4000
MOST_COLUMNS = 12


@dataclass(frozen=True)
class DataScene:
    columns: dict[str, Floats]  # by axis label; the target last, if it is a number
    has_target: bool
    classes: tuple[str, ...]
    codes: Ints | None
    names: list[str] | None
    counts: dict[str, dict[str, int]]  # of the categories' levels
    note: str


def data_scene(config: Config, roles: Roles) -> DataScene:
    """Scaled only if the config itself names a scale."""
    target = roles.target
    task = (config.keys.dataset.task or implied_task(roles) or "regression") if target else "clustering"
    study = build_study(roles, task)
    data = study.data
    spread = np.fmax.reduce(data.numbers) > np.fmin.reduce(data.numbers)
    shown = data.numeric[spread] if len(data.numeric) > MOST_COLUMNS else data.numeric
    shown = shown[np.unique(np.linspace(0, len(shown) - 1, min(len(shown), MOST_COLUMNS)).round().astype(int))]
    names, values = [data.features[j].name for j in shown], data.x[:, shown]
    if task == "regression" and target:
        names, values = [*names, target.name], np.column_stack([values, data.y])
    notes = [f"{len(shown)} of {len(data.numeric):,} numeric columns"] if len(shown) < len(data.numeric) else []
    scale = config.keys.preprocess.scale if "scale" in config.keys.preprocess.model_fields_set else "none"
    if scale != "none" and names:
        encoding = Preprocess(scale).learn(replace(data, x=values, features=tuple(Feature(name) for name in names)))
        values = (values - encoding.offset) * encoding.factor
        notes.append("scaled to [0, 1]" if scale == "minmax" else "standardised")
    categories = [(j, feature) for j, feature in enumerate(data.features) if feature.levels][
        : MOST_COLUMNS - len(shown)
    ]
    counts = {
        feature.name: {
            level: int((data.x[:, j] == code).sum()) for code, level in enumerate((feature.levels or ())[:15])
        }
        for j, feature in categories
    }
    if (hidden := len(data.features) - len(data.numeric) - len(counts)) > 0:
        notes.append(f"{counted(hidden, 'categorical column')} not shown")
    for (j, _), own in zip(categories, counts.values(), strict=True):
        if gaps := int(np.isnan(data.x[:, j]).sum()):
            own[MISSING_LEVEL] = gaps
    if target and data.classes and len(shown) < 2:  # no scatter plot shows them
        counts = {target.name: dict(zip(data.classes[:15], np.bincount(data.y).tolist(), strict=False))} | counts
    columns = {axis_label(name, study.schema): column for name, column in zip(names, values.T, strict=True)}
    codes = data.y if data.classes else None
    return DataScene(columns, task == "regression", data.classes, codes, study.row_names, counts, "; ".join(notes))


def axis_label(name: str | None, schema: Schema) -> str:
    return (
        f"ln {name}" if name in schema.logged else f"{name} (days since 1970)" if name in schema.dated else name or ""
    )
