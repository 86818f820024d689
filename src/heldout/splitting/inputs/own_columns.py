"""Find the column of a table that an array was taken from."""

import numpy as np
import polars as pl

from heldout.splitting.inputs.plain_numbers import Frame
from heldout.tables.reading import read_table
from heldout.tables.table import Table

_ROWS_TRIED = 16


def columns_holding(array: pl.Series, table: Table | Frame) -> list[str]:
    """The columns that equal the array in every row."""
    if isinstance(table, Frame):
        return [name for name in _hopeful(array, table) if table.column(name).equals(array)]
    values = read_table(array.to_frame(), groups=[array.name]).frame().to_series()
    first = table.values().head(_ROWS_TRIED).collect()
    hopeful = [column.name for column in first if column.equals(values.head(_ROWS_TRIED))]
    return [column.name for column in table.frame(hopeful) if column.equals(values)]


def _hopeful(array: pl.Series, frame: Frame) -> list[str]:
    """Those that equal it in a few rows, which spares a wide frame a look at each column."""
    # Where a class is rare, every column of mostly zeros would agree in the other rows.
    rare = [array.arg_max()] if array.dtype.is_numeric() or array.dtype == pl.Boolean else []
    places = list(range(len(frame.columns)))
    for row in (*rare, *range(0, len(array), len(array) // _ROWS_TRIED + 1)):
        if places and row is not None and np.isscalar(value := array[row]):
            cells = frame.row(row)
            places = [at for at in places if np.isscalar(cells[at]) and cells[at] == value]
    return [frame.columns[at] for at in places]
