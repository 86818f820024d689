"""One pass over a table's rows, which answers a query and tests the doubts about its columns."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import chain

import polars as pl
from msgspec import structs

from heldout.results import Progress
from heldout.tables.cells import Cells
from heldout.tables.kinds.doubts import Doubt
from heldout.tables.kinds.guesses import Guess
from heldout.tables.kinds.parsing import DTYPES, parse
from heldout.tables.kinds.stacking import CELL, stacked, unstacked
from heldout.tables.schema import Column

Query = Callable[[Mapping[str, pl.DataType]], Iterable[pl.Expr]]
"""Given the canonical column types, expressions that work row by row on canonical values."""


def schema_of(columns: Iterable[Column]) -> dict[str, pl.DataType]:
    return {column.name: DTYPES[column.kind] for column in columns}


def run_pass(
    cells: Cells, guesses: Sequence[Guess], query: Query | None, progress: Progress
) -> tuple[pl.DataFrame, list[str]]:
    """The answer under these guesses, and the names of the columns that some cell puts in doubt."""
    columns = [guess.column for guess in guesses if query or guess.doubt]
    wanted = list(query(schema_of(columns))) if query else []
    doubts = {guess.column.name: guess.doubt for guess in guesses if guess.doubt}
    numbers = {guess.column.name: guess.bare for guess in guesses if guess.bare}

    def work(batch: pl.DataFrame) -> tuple[pl.DataFrame, list[str]]:
        # Text that comes as numbers has been found to be nothing else.
        dtypes = dict(zip(batch.columns, batch.dtypes, strict=True))
        still = {name: doubts[name] for name in doubts if dtypes[name] == cells.schema[name]}
        values, doubted = read_values(batch, columns, still)
        return values.lazy().select(wanted).collect(), doubted

    answers, doubted = zip(*cells.map(work, progress, numbers), strict=True)
    return pl.concat(answers), list(dict.fromkeys(chain.from_iterable(doubted)))


def read_values(
    batch: pl.DataFrame, columns: Sequence[Column], doubts: Mapping[str, Doubt]
) -> tuple[pl.DataFrame, list[str]]:
    """The canonical values of some cells, and the columns in which a cell meets its doubt."""
    values = {column.name: batch.get_column(column.name) for column in columns}
    alike: dict[tuple[pl.DataType, Column, Doubt | None], list[str]] = defaultdict(list)
    for column, cells in zip(columns, values.values(), strict=True):
        if column.name in doubts or not _is_canonical(cells, column):
            spelling = structs.replace(column, name="")
            alike[cells.dtype, spelling, doubts.get(column.name)].append(column.name)
    plans = [
        _reading(stacked([values[name] for name in names]), *way) for way, names in alike.items()
    ]
    doubted: list[str] = []
    for names, read in zip(alike.values(), pl.collect_all(plans), strict=True):
        values.update(zip(names, unstacked(read["value"], names), strict=True))
        if "doubted" in read and read["doubted"].any():
            rows = read["doubted"].arg_true() // len(batch)
            doubted += [names[at] for at in rows.unique().sort()]
    return pl.DataFrame(list(values.values())), doubted


def _reading(
    cells: pl.LazyFrame, dtype: pl.DataType, column: Column, doubt: Doubt | None
) -> pl.LazyFrame:
    read = cells.with_columns(value=parse(CELL, dtype, column))
    if doubt is None:
        return read.select("value")
    cell = CELL.cast(pl.String) if dtype in (pl.Categorical, pl.Enum) else CELL
    return read.select("value", doubted=doubt(cell, pl.col("value")).fill_null(False))


def _is_canonical(cells: pl.Series, column: Column) -> bool:
    """Finite doubles are their own values, unless some number stands for a missing one."""
    are_doubles = column.kind == "number" and cells.dtype == pl.Float64
    return are_doubles and not column.missing and math.isfinite(cells.sum())
