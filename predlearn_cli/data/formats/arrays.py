"""Formats that store typed arrays: .npz and Parquet."""

import zipfile
import zlib
from typing import Any

import numpy as np

from predlearn_cli.core.errors import UserError, import_extra, listing
from predlearn_cli.data.cells import Cells, Reading, Sheet
from predlearn_cli.data.formats.frame import sheet_of
from predlearn_cli.data.formats.layout import refuse_repeated_names
from predlearn_cli.data.formats.source import Source, refuse_large_archive, refuse_large_table


def read_npz(source: Source, reading: Reading) -> Sheet:
    try:
        with source.open() as file:
            refuse_large_archive(file, source.name)
            arrays = np.load(file, allow_pickle=False)
            if "X" not in arrays:
                raise UserError(
                    f"There is no array 'X', only: {listing(arrays)}.",
                    "Save it with np.savez(file, X=X, y=y).",
                    source.name,
                )
            x, y = np.atleast_1d(arrays["X"]), arrays.get("y")
    except (zipfile.BadZipFile, zlib.error, ValueError, EOFError, MemoryError) as error:
        raise UserError(
            f"The arrays cannot be read ({error}).", "Save plain numbers or strings with np.savez.", source.name
        ) from None
    x = x.reshape(len(x), int(np.prod(x.shape[1:])))
    refuse_large_table(source.name, *x.shape)
    names = [f"x{j + 1}" for j in range(x.shape[1])]
    columns = Cells.of_matrix(names, x) if x.dtype.kind in "iuf" else list(map(_cells, names, x.T))
    if y is None:
        return Sheet(columns, shape=x.shape[1:])
    if y.shape not in ((len(x),), (len(x), 1)):
        raise UserError(
            f"X has {len(x):,} rows, but y has the shape {y.shape}.", "Give y one value per row.", source.name
        )
    return Sheet([*columns, _cells("y", y.ravel())], target="y", shape=x.shape[1:])


def _cells(name: str, array: Any) -> Cells:
    return Cells(name, array) if array.dtype.kind in "iuf" else Cells.of_text(name, array.astype(str).tolist())


def read_parquet(source: Source, reading: Reading) -> Sheet:
    parquet = import_extra("pyarrow.parquet", "parquet", "Reading Parquet")
    import pyarrow as pa

    try:
        with source.open() as file:
            stored = parquet.ParquetFile(file)
            refuse_large_table(source.name, stored.metadata.num_rows, stored.metadata.num_columns)
            refuse_repeated_names(stored.schema_arrow.names, source.name)
            frame = _frame(stored.read())
    except (pa.ArrowException, OSError, ValueError, KeyError, TypeError) as error:
        raise UserError(f"This is not a readable Parquet file ({error}).", "Get a whole copy.", source.name) from None
    return sheet_of(frame, source.name)


def _frame(table: Any) -> Any:
    """pandas cannot read back every dtype that it records, so only what Parquet's types do not tell is restored."""
    import pandas as pd

    recorded = table.schema.pandas_metadata or {}
    frame = table.replace_schema_metadata().to_pandas(integer_object_nulls=True, date_as_object=False)
    for column in recorded.get("columns", ()):
        name, dtype = column.get("field_name"), str(column.get("numpy_type"))
        if name in frame and column.get("pandas_type") == "categorical":  # numbered levels are stored as numbers
            frame[name] = frame[name].astype("category")
        elif name in frame and dtype.startswith("period[") and not isinstance(frame[name].dtype, pd.PeriodDtype):
            ordinals = frame[name].astype("Int64").fillna(pd.NaT.value).to_numpy("int64")
            frame[name] = pd.PeriodIndex.from_ordinals(ordinals, freq=pd.api.types.pandas_dtype(dtype).freq)
    levels = []
    for level in recorded.get("index_columns", ()):
        if isinstance(level, dict):  # a range, which has no column
            levels.append(pd.RangeIndex(level["start"], level["stop"], level["step"], name=level["name"]))
        elif level in frame:
            levels.append(pd.Index(frame.pop(level), name=level))
    if levels and all(len(level) == len(frame) for level in levels):  # another program may have dropped rows since
        frame.index = levels[0] if len(levels) == 1 else pd.MultiIndex.from_arrays(levels)
    return frame
