"""Codes such as `007`, which come back from Excel or pandas as `7`."""

from collections.abc import Callable

import polars as pl

from heldout.errors import listed
from heldout.tables.table import Table

Values = Callable[[list[str]], pl.LazyFrame]
_ROWS_SEEN = 1000
_NUMBER = r"^([0-9]+)(\.0)?$"


def with_lost_zeros(table: Table, first: Table, earlier: Values) -> Table:
    """A later table, with the zeros put back that all the codes in one of its columns have lost.

    Only where the `earlier` codes have one length, so that `7` can mean no other than `007`.
    The `first` of the earlier tables rules most columns out at little cost.
    """
    texts = {name for name, dtype in first.schema.items() if dtype == pl.String}
    names = [name for name, dtype in table.schema.items() if dtype == pl.String and name in texts]
    heads = table.values(names).head(_ROWS_SEEN).collect()
    bare = [head.name for head in heads if _are_bare(_codes(head))]
    restored = (_restored(table, name, first, earlier) for name in bare)
    mended = [column for column in restored if column is not None]
    if not mended:
        return table
    note = f"Put back the leading zeros that {listed(one.name for one in mended)} had lost."
    return table.with_columns(pl.DataFrame(mended), note)


def _restored(table: Table, name: str, first: Table, earlier: Values) -> pl.Series | None:
    if not (length := _length(_codes(first.values([name]).head(_ROWS_SEEN)))):
        return None
    cells = table.frame([name]).to_series().alias("")
    codes = _codes(cells)
    if not (_are_bare(codes) and (codes.str.len_bytes() < length).any()):
        return None
    known = _codes(earlier([name]))
    if _are_bare(known) or _length(known) != length:
        return None
    return codes.str.zfill(length).fill_null(cells).alias(name)


def _codes(column: pl.Series | pl.LazyFrame) -> pl.Series:
    """The digits of each cell that is a whole number."""
    cells = column if isinstance(column, pl.Series) else column.collect().to_series()
    return cells.alias("").str.extract(_NUMBER)


def _are_bare(codes: pl.Series) -> bool:
    return codes.count() > 0 and not codes.str.contains(r"^0\d").any()


def _length(codes: pl.Series) -> int:
    """The length that all share, or 0."""
    lengths = codes.drop_nulls().str.len_bytes().unique()
    return lengths[0] if len(lengths) == 1 else 0
