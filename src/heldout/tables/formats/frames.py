"""Tables of other libraries, to and from Polars, without needing pyarrow."""

import sys
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from heldout.errors import InputError
from heldout.tables.arrays import as_series, from_objects
from heldout.tables.formats.headers import column_names, numbered
from heldout.tables.limits import check_width

if TYPE_CHECKING:
    import pandas as pd


def to_polars(table: Any) -> pl.DataFrame | pl.LazyFrame:
    """A pandas, Polars or Arrow table, a mapping of columns or a 2-D array, with types kept."""
    if isinstance(table, pl.LazyFrame):
        return table
    if isinstance(table, pl.DataFrame):
        objects = [name for name, dtype in table.schema.items() if dtype == pl.Object]
        plain = [from_objects(table[name].to_list()).alias(name) for name in objects]
        return table.with_columns(plain) if plain else table
    pandas = sys.modules.get("pandas")
    if pandas and isinstance(table, pandas.DataFrame):
        return _from_columns(list(table.columns), [values for _, values in table.items()])
    if isinstance(table, Mapping):
        return _from_columns(list(table), list(table.values()))
    if hasattr(table, "__arrow_c_stream__") and hasattr(table, "schema"):
        return pl.DataFrame(table)
    if isinstance(table, list) and table and isinstance(table[0], Mapping):
        names = list(dict.fromkeys(name for row in table for name in row))
        columns = [from_objects([row.get(name) for row in table]) for name in names]
        return _from_columns(names, columns)
    return _from_array(table)


def with_index_levels(table: Any, names: Iterable[object]) -> Any:
    """A pandas frame or series with those levels of its index that are named here as columns."""
    if not hasattr(table, "reset_index"):
        return table
    wanted = {name for name in names if isinstance(name, str)} - {*getattr(table, "columns", ())}
    levels = [name for name in table.index.names if name in wanted]
    return table.reset_index(levels) if levels else table


def to_pandas(frame: pl.DataFrame) -> "pd.DataFrame":
    """A canonical frame for pandas. Truth values with gaps become 1.0, 0.0 and NaN."""
    import pandas as pd

    columns = {}
    for name, values in zip(frame.columns, frame, strict=True):
        is_gappy_truth = values.dtype == pl.Boolean and values.has_nulls()
        array = (values.cast(pl.Float64) if is_gappy_truth else values).to_numpy(writable=True)
        if values.dtype == pl.String:  # scikit-learn's imputers look for NaN, not None.
            array[values.alias("").is_null().to_numpy()] = np.nan
        columns[name] = array
    return pd.DataFrame(columns)


def _from_array(table: Any) -> pl.DataFrame:
    array = np.asarray(table, dtype=object if isinstance(table, (list, tuple)) else None)
    if array.dtype.names:
        return _from_columns(list(array.dtype.names), [array[name] for name in array.dtype.names])
    if array.ndim != 2:
        raise InputError(
            f"A {type(table).__name__} of shape {array.shape} is no table. Give a path, a pandas, "
            "Polars or Arrow table, or a dense array of rows and columns."
        )
    return _from_columns(list(numbered(array.shape[1])), list(array.T))


def _from_columns(labels: list[Any], columns: list[Any]) -> pl.DataFrame:
    check_width(len(labels), "The table")
    written = [" ".join(map(str, one)) if isinstance(one, tuple) else str(one) for one in labels]
    names, _ = column_names(written, "The table")
    series = [as_series(values, name) for name, values in zip(names, columns, strict=True)]
    if len(lengths := set(map(len, series))) > 1:
        raise InputError(f"The table's columns differ in length: {sorted(lengths)}.")
    return pl.DataFrame(series)
