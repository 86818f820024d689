"""One pass over a table's rows, which answers a query and tests the doubts about its columns."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache

import polars as pl

from heldout.results import Progress
from heldout.tables.cells import Cells
from heldout.tables.doubts import LONGEST_EXACT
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
    doubtful = {guess.column.name: guess for guess in guesses if guess.doubt}
    columns = [guess.column for guess in (guesses if query else doubtful.values())]
    wanted = list(query(schema_of(columns))) if query else []
    numbers = {guess.column.name: guess.bare for guess in guesses if guess.bare}

    @cache
    def plan(dtypes: tuple[pl.DataType, ...]) -> tuple[list[pl.Expr], list[pl.Expr]]:
        schema = dict(zip(cells.schema, dtypes, strict=True))
        tests = [
            _test(guess, at, came_as_numbers=schema[name] != cells.schema[name])
            for at, (name, guess) in enumerate(doubtful.items())
        ]
        return value_expressions(schema, columns), tests

    def work(batch: pl.DataFrame) -> tuple[pl.DataFrame, tuple[bool, ...]]:
        values, tests = plan(tuple(batch.dtypes))
        parsed = batch.lazy().select(values).collect()
        pairs = {
            f"{side} {at}": _as_strings(frame.get_column(name))
            for side, frame in (("cell", batch), ("value", parsed))
            for at, name in enumerate(doubtful)
        }
        found = pl.DataFrame(pairs).lazy().select(tests).collect().row(0) if tests else ()
        return parsed.lazy().select(wanted).collect(), found

    answers, found = zip(*cells.map(work, progress, numbers), strict=True)
    by_column = zip(doubtful, zip(*found, strict=True), strict=True)
    return pl.concat(answers), [name for name, flags in by_column if any(flags)]


def _test(guess: Guess, at: int, came_as_numbers: bool) -> pl.Expr:
    cell, value = pl.col(f"cell {at}"), pl.col(f"value {at}")
    if came_as_numbers and guess.bare:
        # Every cell was a number, so only its size can be wrong.
        limit = LONGEST_EXACT if guess.bare.are_whole else float("inf")
        return ((cell.max() >= limit) | (cell.min() <= -limit)).alias(str(at))
    assert guess.doubt
    return guess.doubt(cell, value).any().alias(str(at))


def _as_strings(cells: pl.Series) -> pl.Series:
    return cells.cast(pl.String) if cells.dtype in (pl.Categorical, pl.Enum) else cells
