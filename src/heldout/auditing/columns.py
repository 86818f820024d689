"""Columns as numbers, what their values look like, and samples of their rows.

A Polars operation costs more to start than a few thousand rows take, so whatever is asked of
every column of a wide table is asked of NumPy.
"""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from heldout.numeric import Floats, Positions, blocks

_CELLS_AT_ONCE = 100_000


def column(frame: pl.DataFrame, name: str) -> pl.Series:
    """A column without its name. The methods of a series that is named `^a$` would fail."""
    return frame.get_column(name).alias("")


def as_floats(values: pl.Series) -> Floats:
    """A number, Boolean or date column, with NaN for what is missing or infinite."""
    if values.dtype != pl.Float64:
        values = values.alias("").to_physical().cast(pl.Float64)
    numbers = values.to_numpy()
    return np.where(np.isfinite(numbers), numbers, np.nan)


def as_lines(frame: pl.DataFrame, names: Sequence[str]) -> Floats:
    """A line of floats for each of these columns."""
    return np.array([as_floats(frame.get_column(name)) for name in names])


def in_blocks(names: Sequence[str], rows: int) -> Iterator[Sequence[str]]:
    """As many columns at a time as fit the processor's cache."""
    return (names[block] for block in blocks(len(names), _CELLS_AT_ONCE // rows + 1))


def are_whole(numbers: Floats) -> bool:
    return bool((numbers == np.rint(numbers)).all())


def is_naming(values: pl.Series) -> bool:
    """Whether these are texts such as `P0017`: nearly all different, numbered, one word each."""
    if values.dtype != pl.String or values.n_unique() <= 0.9 * len(values):
        return False
    return bool(values.str.contains(r"^\S*\d\S*$").all())


def is_numbering(values: pl.Series, rows: int) -> bool:
    """Whole numbers that never repeat, and leave few gaps in a table of so many rows."""
    if values.dtype != pl.Float64 or not are_whole(numbers := as_floats(values)):
        return False
    dense = len(values) - 1 <= float(np.ptp(numbers)) <= 5 * rows
    return dense and values.n_unique() == len(values)


def in_order(values: pl.Series) -> Floats:
    """Each text's place in an order in which `P9` comes before `P10`, and both before `Q1`."""
    padded = values.str.pad_start(int(values.str.len_chars().max() or 0))  # type: ignore[arg-type]
    return as_floats((values.str.replace_all(r"\d+", "0") + "\0" + padded).rank("dense"))


def standardised(columns: Floats) -> Floats:
    spread = columns.std(axis=0)
    return np.asfortranarray((columns - columns.mean(axis=0)) / np.where(spread > 0, spread, 1))


def draw(rows: Positions, most: int) -> Positions:
    """Up to `most` of these rows, at random but always the same, in their order."""
    if len(rows) <= most:
        return rows
    chosen = np.random.default_rng(0).choice(len(rows), most, replace=False, shuffle=False)
    return rows[np.sort(chosen)]


def some_of(names: Sequence[str], most: int) -> list[str]:
    return [names[at] for at in draw(np.arange(len(names)), most)]


def at_most(frame: pl.DataFrame, most: int) -> pl.DataFrame:
    return frame if len(frame) <= most else frame[draw(np.arange(len(frame)), most)]
