"""Many columns worked on as one long one. That spares Polars' cost for each column."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray

CELL = pl.col("cell")


def stacked(columns: Sequence[pl.Series]) -> pl.LazyFrame:
    """Columns of one type and length, end to end as `CELL`."""
    return pl.concat(columns, rechunk=True).to_frame("cell").lazy()


def unstacked(values: pl.Series, names: Sequence[str]) -> list[pl.Series]:
    values, rows = values.rechunk(), len(values) // len(names)
    return [values.slice(at * rows, rows).alias(name) for at, name in enumerate(names)]


def passes(columns: Sequence[pl.Series], *tests: pl.Expr) -> list[NDArray[np.bool_]]:
    """For each test of `CELL`, which cells pass it, with a line for each column."""
    if not columns:
        return [np.zeros((0, 1), bool) for _ in tests]
    named = (test.fill_null(False).alias(str(at)) for at, test in enumerate(tests))
    results = stacked(columns).select(named).collect()
    return [result.to_numpy().reshape(len(columns), -1) for result in results]
