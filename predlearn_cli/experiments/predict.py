"""`predict`: a saved model's answers for new rows."""

from pathlib import Path

import numpy as np

from predlearn_cli.config.settings import Config, relative_path
from predlearn_cli.data.columns.column import Column
from predlearn_cli.data.formats.source import Source
from predlearn_cli.data.roles import is_row_id
from predlearn_cli.data.schema import Schema
from predlearn_cli.data.table import Table
from predlearn_cli.experiments.predictor import load_model
from predlearn_cli.experiments.records import Record, Run, record


def predict(model_file: Path, config: Config, run: Run) -> Record:
    """`config` names the new rows, and any overrides for reading them."""
    model = load_model(model_file)
    schema = model.schema
    table = config.request.table([config.keys.seed], schema.reading(config.request.reading))
    x = schema.matrix(table)
    decided, values = model.predict(x)
    body: Record = {"task": model.loss.task, "target": schema.target, "predictions": decided}
    if schema.classes:
        body |= {"predictions": np.array(schema.classes)[decided], "classes": schema.classes, "probabilities": values}
    elif model.loss.task == "clustering":
        body |= {"predictions": decided + 1, "distances": np.sqrt(values)}
    elif schema.target in schema.logged:
        body["unlogged_predictions"] = np.exp(decided)
    if ids := _ids(schema, table, config.request.id):
        body |= {"id_column": ids.name, "ids": ids.texts()}
    notices = list(schema.surprises(table, x))
    resolved = {
        "model": relative_path(str(model_file), run.record_folder),
        "dataset": config.resolved(run.record_folder)["dataset"],
    }
    read = {
        "source": table.context.source,
        "rows": len(table),
        "missing_cells": np.isnan(x).sum(),
        "notes": table.notes,
        **table.hashes,
    }
    return record(
        "predict", resolved, notices, input=read | {"model_sha256": Source(str(model_file)).survey.sha256}, **body
    )


def _ids(schema: Schema, table: Table, asked: str | None) -> Column | None:
    if asked:
        return table.column(asked, "dataset.id")
    used = schema.columns(table)
    evident = (column for column in table.columns if column not in used and is_row_id(column))
    return (table.find(schema.id) if schema.id and table.has_header else None) or next(evident, None)
