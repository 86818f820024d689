"""One pass over a table's rows, which answers a query and tests the doubts about its columns."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache
from itertools import chain, compress

import polars as pl

from heldout.results import Progress
from heldout.tables.cells import Cells
from heldout.tables.guessing import Guess
from heldout.tables.names import col
from heldout.tables.parsing import DTYPES, parse
from heldout.tables.schema import Column

Query = Callable[[Mapping[str, pl.DataType]], Iterable[pl.Expr]]
"""Given the canonical column types, expressions that work row by row on canonical values."""


def value_expressions(
    schema: Mapping[str, pl.DataType], columns: Iterable[Column]
) -> list[pl.Expr]:
    return [parse(col(c.name), schema[c.name], c).alias(c.name) for c in columns]


def schema_of(columns: Iterable[Column]) -> dict[str, pl.DataType]:
    return {column.name: DTYPES[column.kind] for column in columns}


def run_pass(
    cells: Cells, guesses: Sequence[Guess], query: Query | None, progress: Progress
) -> tuple[pl.DataFrame, list[str]]:
    """The answer under these guesses, and the names of the columns that some cell puts in doubt."""
    columns = [guess.column for guess in guesses if query or guess.doubt]
    wanted = list(query(schema_of(columns))) if query else []
    numbers = {guess.column.name: guess.bare for guess in guesses if guess.bare}

    @cache
    def plan(
        dtypes: tuple[pl.DataType, ...], unparsed: tuple[Column, ...]
    ) -> tuple[list[pl.Expr], list[str], list[pl.Expr]]:
        # Text that comes as numbers has been found to be nothing else.
        schema = dict(zip(cells.schema, dtypes, strict=True))
        read = {name for name in numbers if schema[name] != cells.schema[name]}
        doubts = {g.column.name: g.doubt for g in guesses if g.doubt and g.column.name not in read}
        tests = [
            doubt(pl.col(f"cell {at}"), pl.col(f"value {at}")).any().alias(str(at))
            for at, doubt in enumerate(doubts.values())
        ]
        return value_expressions(schema, unparsed), list(doubts), tests

    def work(batch: pl.DataFrame) -> tuple[pl.DataFrame, Iterable[str]]:
        unparsed = tuple(c for c in columns if not _is_canonical(batch.get_column(c.name), c))
        values, doubtful, tests = plan(tuple(batch.dtypes), unparsed)
        parsed = batch.lazy().with_columns(values).collect() if values else batch
        pairs = {
            f"{side} {at}": _as_strings(frame.get_column(name))
            for side, frame in (("cell", batch), ("value", parsed))
            for at, name in enumerate(doubtful)
        }
        found = pl.DataFrame(pairs).lazy().select(tests).collect().row(0) if tests else ()
        return parsed.lazy().select(wanted).collect(), compress(doubtful, found)

    answers, doubted = zip(*cells.map(work, progress, numbers), strict=True)
    return pl.concat(answers), list(dict.fromkeys(chain.from_iterable(doubted)))


def _is_canonical(cells: pl.Series, column: Column) -> bool:
    """Finite doubles are their own values, unless some number stands for a missing one."""
    are_doubles = column.kind == "number" and cells.dtype == pl.Float64
    return are_doubles and not column.missing and math.isfinite(cells.sum())


def _as_strings(cells: pl.Series) -> pl.Series:
    return cells.cast(pl.String) if cells.dtype in (pl.Categorical, pl.Enum) else cells
