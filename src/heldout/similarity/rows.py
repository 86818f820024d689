"""Rows of a table that are copies but for their spelling, or nearly copies."""

import numpy as np
import polars as pl

from heldout.similarity.closeness import close_pairs
from heldout.similarity.coincidence import Hashes, real_copies, shared_copies
from heldout.similarity.crowding import numbered
from heldout.similarity.pairs import (
    Pairs,
    chosen,
    distinct_rows,
    joined,
    renumbered,
)
from heldout.tables.hashing import row_hash


def copies_between(a: pl.DataFrame, b: pl.DataFrame) -> Pairs:
    """Each row of b that is a copy of a row of a, with the first such row.

    Letter case, spacing and full-width forms are ignored. Coincidences are left out.
    """
    table = _loosened(stacked(a, b))
    hashes, rows = _hashes(table), table.lazy()
    hashes_a, hashes_b = hashes[: a.height], hashes[a.height :]
    in_a, in_b = shared_copies(hashes_a, rows.head(a.height), hashes_b, rows.slice(a.height))
    if not in_b.any():
        return joined([])
    rows_a, rows_b = np.flatnonzero(in_a), np.flatnonzero(in_b)
    known, first = np.unique(hashes_a[rows_a], return_index=True)
    return rows_a[first[np.searchsorted(known, hashes_b[rows_b])]], rows_b


def row_links(frame: pl.DataFrame) -> tuple[Pairs, Pairs]:
    """Links between loose copies, and between rows that were rounded, jittered or changed."""
    table = _loosened(frame)
    hashes = _hashes(table)
    rows, twins = distinct_rows(hashes)
    near = renumbered(close_pairs(table, rows), rows)
    # The twins of a row that has a near-copy must follow it, whichever of them stood for it.
    bound = real_copies(hashes, table.lazy())
    bound[near[0]] = bound[near[1]] = True
    return chosen(twins, bound[twins[0]]), near


def stacked(a: pl.DataFrame, b: pl.DataFrame) -> pl.DataFrame:
    """The rows of a and then of b, in the columns that both have."""
    names = set(a.columns) & set(b.columns)
    return pl.concat([numbered(a, names), numbered(b, names)], how="vertical_relaxed")


def _loosened(frame: pl.DataFrame) -> pl.DataFrame:
    """The frame with its text in lower case, in ordinary widths and without spaces."""
    table = numbered(frame, frame.columns)
    return table.with_columns(
        _loose_text(values) for values in table.iter_columns() if values.dtype == pl.String
    )


def _loose_text(values: pl.Series) -> pl.Series:
    levels = values.drop_nulls().unique()
    loose = levels.str.normalize("NFKC").str.to_lowercase().str.replace_all(r"\s+", "")
    loose = loose.replace("", None)
    if loose.equals(levels):
        return values
    return values.replace_strict(levels, loose, return_dtype=pl.String)


def _hashes(table: pl.DataFrame) -> Hashes:
    return table.select(row_hash(table.schema)).to_series().to_numpy()
