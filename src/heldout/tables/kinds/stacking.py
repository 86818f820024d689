"""Many columns worked on as one long one. That spares Polars' cost for each column."""

from collections.abc import Sequence

import polars as pl

CELL = pl.col("cell")


def stacked(columns: Sequence[pl.Series]) -> pl.LazyFrame:
    """Columns of one type and length, end to end as `CELL`."""
    return pl.concat(columns, rechunk=True).to_frame("cell").lazy()


def unstacked(values: pl.Series, names: Sequence[str]) -> list[pl.Series]:
    values, rows = values.rechunk(), len(values) // len(names)
    return [values.slice(at * rows, rows).alias(name) for at, name in enumerate(names)]


def counts(columns: Sequence[pl.Series], *tests: pl.Expr) -> dict[str, list[int]]:
    """For each column, how many of its cells pass each of these tests of `CELL`."""
    if not columns:
        return {}
    named = (test.fill_null(False).alias(str(at)) for at, test in enumerate(tests))
    passed = stacked(columns).select(named).collect().to_numpy()
    totals = passed.reshape(len(columns), -1, len(tests)).sum(axis=1).tolist()
    return {cells.name: own for cells, own in zip(columns, totals, strict=True)}
