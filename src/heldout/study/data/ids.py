"""Finding rows by the ids in a user's file: predictions, late labels or further columns."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from heldout.errors import InputError, listed
from heldout.numeric import Positions
from heldout.splitting.rows.codes import Keys
from heldout.splitting.rows.index import row_keys
from heldout.study.data.rows import Rows
from heldout.tables.formats.frames import with_index_levels
from heldout.tables.ids import ID_COLUMN, id_numbers, id_text
from heldout.tables.labels import label_text
from heldout.tables.options import ReadOptions
from heldout.tables.reading import read_table
from heldout.tables.schema import Column
from heldout.tables.table import Table


def id_name(rows: Rows) -> str:
    return rows.roles.id or ID_COLUMN


def read_with_ids(
    rows: Rows, data: Any, reading: ReadOptions, like: Sequence[Column], has_features: bool = False
) -> Table:
    ids = [id_name(rows)]
    data = with_index_levels(data, ids)
    table = read_table(
        data,
        reading,
        like=like,
        as_text=ids,
        has_features=has_features,
        code_page=rows.layout.dialect.encoding,
    )
    return rows.with_lost_zeros(table)


def shown_ids(rows: Rows, positions: Positions) -> pl.Series:
    """The ids by which a user knows these rows."""
    if rows.roles.id is None:
        return id_text(rows.keys[positions])
    return rows.index["id"].gather(positions).alias(rows.roles.id)


def positions_of(keys: Keys, wanted: pl.Series) -> Positions:
    """Where each wanted key is, or -1."""
    held = pl.DataFrame({"key": keys}).with_row_index("row")
    near = held.filter(pl.col("key").is_in(wanted.implode()))
    found = wanted.to_frame("key").join(near, on="key", how="left", maintain_order="left")
    return found["row"].cast(pl.Int64).fill_null(-1).to_numpy()


def find_rows(rows: Rows, table: Table) -> Positions:
    """The study's row for each row of a table. Each must have an id, a known one, and once."""
    name = id_name(rows)
    if name not in table.columns:
        raise InputError(
            f"{table.name} has no {name!r} column, so its rows cannot be matched. Copy that column "
            "from the exported file, or from the predictions."
        )
    ids = label_text(table.frame([name]).to_series())
    _refuse(table, ids, ids.is_null(), "have no id")
    keys = pl.Series(row_keys(ids.to_frame("id"), numbered=False)) if rows.roles.id else None
    positions = positions_of(rows.keys, id_numbers(ids) if keys is None else keys)
    _refuse(table, ids, pl.Series(positions < 0), "have an id that this study does not know")
    _refuse(table, ids, ~pl.Series(positions).is_first_distinct(), "repeat an id")
    return positions


def arrange(rows: Rows, table: Table, wanted: Positions, what: str) -> Positions:
    """For each wanted row, its place in a table that must hold just those rows."""
    positions = find_rows(rows, table)
    ids = table.frame([id_name(rows)]).to_series()
    _refuse(table, ids, pl.Series(~np.isin(positions, wanted)), f"are not among the {what}")
    if len(lacking := wanted[~np.isin(wanted, positions)]):
        raise InputError(
            f"{table.name} is missing {len(lacking):,} of the {len(wanted):,} {what}, such as "
            f"{listed(shown_ids(rows, lacking[:3]))}. Give a row for each of them."
        )
    order = np.argsort(positions)
    return order[np.searchsorted(positions, wanted, sorter=order)]


def _refuse(table: Table, ids: pl.Series, faulty: pl.Series, fault: str) -> None:
    if faulty.any():
        first = faulty.arg_true()[0]
        which = "" if ids[first] is None else f" ({ids[first]!r})"
        if re.fullmatch(r"\d\.\d+[eE]\+\d+", ids[first] or ""):
            which += ", which a spreadsheet has rounded; long ids must be saved as text"
        raise InputError(
            f"In {table.name}, {faulty.sum():,} of {len(ids):,} rows {fault}, first on "
            f"{table.place(first)}{which}. Mend or remove them; nothing has been recorded."
        )
