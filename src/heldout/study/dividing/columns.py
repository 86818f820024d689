"""Changing the features while every row keeps its part and its history."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl
from msgspec.structs import replace

from heldout.errors import InputError, listed
from heldout.study.data.ids import find_rows, id_name, read_with_ids
from heldout.study.data.reindexing import index_afresh
from heldout.study.data.rows import Rows
from heldout.study.storage import events
from heldout.study.storage.arrays import put_frame, put_index
from heldout.study.storage.marks import passed_on
from heldout.study.storage.store import Store
from heldout.study.storage.uses import record_marked
from heldout.tables.names import folded
from heldout.tables.options import GUESS, ReadOptions


def change_columns(
    store: Store, add: Any, drop: Sequence[str], reading: ReadOptions = GUESS
) -> list[str]:
    if add is None and not drop:
        raise InputError("Nothing to change. Give --add FILE or --drop COLUMN.")
    rows, had_model = Rows(store), store.state.fit is not None
    added, notes = (None, []) if add is None else _new_values(rows, add, reading)
    names = () if added is None else tuple(added.columns)
    dropped = tuple(name for name in dict.fromkeys(drop) if name not in rows.roles.drop)
    roles = replace(rows.roles, drop=(*rows.roles.drop, *dropped))
    roles.check([*rows.columns, *names], "the study")
    if not roles.features([*rows.columns, *names]):
        raise InputError("That would leave no column to learn from. Drop fewer.")
    if not names and not dropped:
        return [f"Dropped already: {listed(drop)}."]
    index = index_afresh(rows, replace(rows.setup, roles=roles), added)
    if "source" in rows.index:
        index = index.with_columns(rows.index["source"])
    event = events.Columns(
        added=names,
        values=None if added is None else put_frame(store.files, added),
        dropped=dropped,
        index=put_index(store.files, index, rows.keys),
    )
    # With other columns, other rows are copies. Uses keep the reach that they had until now.
    marks = rows.marks if rows.setup.two_sources else passed_on(rows.marks, rows.structure)
    record_marked(store, event, marks)
    notes += [f"Added {listed(names, most=20)}."] if names else []
    notes += [f"Dropped {listed(dropped, most=20)}."] if dropped else []
    if had_model and store.state.fit is None:
        notes.append("The selected model read a dropped column, so select again.")
    return notes


def _new_values(rows: Rows, data: Any, reading: ReadOptions) -> tuple[pl.DataFrame, list[str]]:
    """A table's new columns, with a row for each of the study's. Added ones can be filled in."""
    added = [rows.columns[name] for name in rows.added_columns]
    table = read_with_ids(rows, data, reading, added, has_features=True)
    positions = find_rows(rows, table)
    given = [name for name in table.columns if name not in (id_name(rows), table.row_names)]
    first = {folded(column.name) for column in rows.layout.columns}
    if not (names := [name for name in given if folded(name) not in first]):
        raise InputError(
            f"{table.name} has no column that the study lacks. Give new ones new names."
        )
    places = np.full(len(rows), np.nan)
    places[positions] = np.arange(len(positions))
    values = table.frame(names)[pl.Series(places, nan_to_null=True).cast(pl.Int64)]
    for name in set(names) & set(rows.added_columns):
        held, new = rows.values([name]).collect().to_series().alias(""), values[name].alias("")
        if (held != new).any():
            raise InputError(
                f"{table.name} has other values for {name!r} than the study. Stored values never "
                "change: give the column a new name."
            )
        values = values.with_columns(held.fill_null(new).alias(name))
    notes = table.notes
    if kept := [name for name in given if folded(name) in first]:
        notes.append(f"The study keeps its own {listed(kept)}.")
    if lacking := len(rows) - len(positions):
        notes.append(f"{lacking:,} rows are not in {table.name}, and get no values from it.")
    return values, notes
