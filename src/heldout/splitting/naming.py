"""The columns of a table that `heldout.split` is pointed to: by name, by position or as arrays."""

from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any

import polars as pl

from heldout.errors import InputError
from heldout.splitting.arrays import columns_of, common_length
from heldout.tables.arrays import as_series
from heldout.tables.frames import with_index_levels
from heldout.tables.options import ReadOptions
from heldout.tables.reading import read_table
from heldout.tables.roles import as_names
from heldout.tables.schema import Column
from heldout.tables.table import Table

# A longer list is a value for each row.
_MOST_NAMES = 1000


def open_table(
    data: Any,
    given: Mapping[str, Any],
    reading: ReadOptions,
    id: str | None,
    like: Sequence[Column] = (),
) -> Table:
    """A single column is a table too, and a role may name a level of a pandas index."""
    if len(getattr(data, "shape", ())) == 1 and not getattr(data.dtype, "names", None):
        data = as_series(data, "value").to_frame()
    named = {role: _names_among(values) for role, values in given.items()}
    pieces = [piece for names in named.values() for n in names for piece in (n, *n.split("+"))]
    data = with_index_levels(data, [id, *pieces])
    groups, times = named["group"], named["time"] + named["label_time"]
    return read_table(data, reading, like=like, as_text=as_names(id), groups=groups, times=times)


def with_roles(table: Table, given: Mapping[str, Any]) -> tuple[Table, dict[str, tuple[str, ...]]]:
    """The table with a column for each array among the roles, and the names of each role."""
    names: dict[str, tuple[str, ...]] = {}
    added: list[pl.Series] = []
    for role, values in given.items():
        names[role] = ()
        for item in values if _lists_columns(values, table) else [values]:
            if _is_pointer(item):
                names[role] += (_pointed_to(item, table),)
                continue
            for column in columns_of(item, role):
                names[role] += (f"{role} (array {len(names[role]) + 1})",)
                added.append(column.alias(names[role][-1]))
    if not added:
        return table, names
    common_length(added, table.rows)
    times = names["time"] + names["label_time"]
    arrays = read_table(pl.DataFrame(added), groups=names["group"], times=times)
    return table.with_columns(arrays.frame()), names


def _names_among(values: Any) -> list[str]:
    is_list = isinstance(values, list | tuple) and len(values) <= _MOST_NAMES
    return [item for item in (values if is_list else [values]) if isinstance(item, str)]


def _is_pointer(item: Any) -> bool:
    return isinstance(item, str | Integral) and not isinstance(item, bool)


def _lists_columns(values: Any, table: Table) -> bool:
    """Whether this is a list of columns, and not one value for each row."""
    if not isinstance(values, list | tuple) or len(values) > len(table.columns):
        return False
    if all(isinstance(item, str) and item in table.columns for item in values):
        return True
    pointers = list(filter(_is_pointer, values))
    return 0 < len(pointers) == len(set(pointers)) and len(values) != table.rows


def _pointed_to(item: str | int, table: Table) -> str:
    columns = table.columns
    if isinstance(item, str) or str(item) in columns:
        return str(item).strip()
    if not -len(columns) <= item < len(columns):
        raise InputError(
            f"There is no column {item}: {table.name} has {len(columns):,}, counted from 0."
        )
    return columns[item]
