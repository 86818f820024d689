"""The columns of a table that `heldout.split` is pointed to: by name, by position or as arrays."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
import polars as pl
from msgspec.structs import replace

from heldout.errors import InputError
from heldout.splitting.plain_numbers import PLAIN_IN_POLARS, Frame, has_long_numbers
from heldout.splitting.role_arrays import check_one_time, columns_of, common_length
from heldout.tables.arrays import as_series
from heldout.tables.frames import with_index_levels
from heldout.tables.options import ReadOptions
from heldout.tables.reading import read_table
from heldout.tables.roles import Roles, as_names, group_keys
from heldout.tables.schema import Column
from heldout.tables.table import Table

# A longer list is a value for each row.
_MOST_NAMES = 1000


def as_table(data: Any, given: Mapping[str, Any], id: str | None) -> Any:
    """A single column is a table too, and a role may name a level of a pandas index."""
    if _is_column(data, given):
        return as_series(data, "value").to_frame()
    names = [name for values in given.values() for name in _names_among(values)]
    return with_index_levels(data, [id, *names, *(p for name in names for p in name.split("+"))])


def as_pointers(columns: Any) -> list[Any]:
    """One name or position, several or none, as a list."""
    return [] if columns is None else [columns] if _is_pointer(columns) else list(columns)


def open_table(
    data: Any,
    given: Mapping[str, Any],
    reading: ReadOptions,
    id: str | None,
    dropped: list[Any],
    like: Sequence[Column] = (),
) -> Table:
    groups = _names_among(given["group"])
    times = _names_among(given["time"]) + _names_among(given["label_time"])
    return read_table(
        data,
        reading,
        like=like,
        as_text=as_names(id),
        groups=groups,
        times=times,
        dropped=_names_among(dropped),
    )


@dataclass(frozen=True)
class Pointers:
    """The names of each role's columns. Those that were given as `arrays` have made-up ones."""

    names: dict[str, tuple[str, ...]]
    arrays: list[pl.Series]

    @classmethod
    def of(cls, given: Mapping[str, Any], dropped: list[Any], table: Table | Frame) -> "Pointers":
        names = {"drop": tuple(_pointed_to(item, table) for item in dropped)}
        arrays: list[pl.Series] = []
        for role, values in given.items():
            names[role] = ()
            for item in values if _lists_columns(values, table) else [values]:
                if _is_pointer(item):
                    names[role] += (_pointed_to(item, table),)
                    continue
                for column in columns_of(item, role):
                    names[role] += (f"{role} (array {len(names[role]) + 1})",)
                    arrays.append(column.alias(names[role][-1]))
        if arrays:
            common_length(arrays, table.rows)
        return cls(names, arrays)

    def roles(self, columns: Sequence[str], told: Roles) -> Roles:
        """`told` with these columns. A target of several columns is several labels to balance."""
        labels, times, known = (self.names[role] for role in ("target", "time", "label_time"))
        check_one_time(times)
        check_one_time(known)
        return replace(
            told,
            target=labels[0] if len(labels) == 1 else None,
            groups=group_keys(self.names["group"], columns),
            time=next(iter(times), None),
            label_time=next(iter(known), None),
            stratify=(*labels, *self.names["stratify"]),
            drop=(*self.names["drop"], *(labels if len(labels) > 1 else ())),
        )

    def named(self, columns: Sequence[str]) -> set[str]:
        """The table's own columns that have a role."""
        names = {name for role in self.names if role != "group" for name in self.names[role]}
        names.update(*group_keys(self.names["group"], columns))
        return names - {array.name for array in self.arrays}

    def bare_labels(self, frame: Frame) -> pl.Series | None:
        """The target, if it has the only role and all is numbers, so that nothing needs reading."""
        if not frame.is_plain or [role for role in self.names for _ in self.names[role]] != [
            "target"
        ]:
            return None
        [name] = self.names["target"]
        labels = frame.column(name) if name in frame.columns else next(iter(self.arrays), None)
        if labels is None or labels.dtype not in (*PLAIN_IN_POLARS, pl.Boolean):
            return None
        is_plain = labels.dtype == pl.Boolean or not has_long_numbers(labels.to_numpy())
        return labels if is_plain else None

    def added_to(self, table: Table) -> Table:
        if not self.arrays:
            return table
        times = self.names["time"] + self.names["label_time"]
        arrays = read_table(pl.DataFrame(self.arrays), groups=self.names["group"], times=times)
        return table.with_columns(arrays.frame())


def _is_column(data: Any, given: Mapping[str, Any]) -> bool:
    if not isinstance(data, list | tuple | range):
        return len(getattr(data, "shape", ())) == 1 and not getattr(data.dtype, "names", None)
    if not data or not isinstance(data[0], str):
        return bool(data) and np.isscalar(data[0])
    # Strings are paths, unless a role has a value for each. Names of columns would not repeat.
    return any(
        values.shape[:1] == (len(data),)
        if hasattr(values, "shape")
        else isinstance(values, list | tuple)
        and len(set(map(str, values))) < len(values) == len(data)
        for values in given.values()
    )


def _names_among(values: Any) -> list[str]:
    is_list = isinstance(values, list | tuple) and len(values) <= _MOST_NAMES
    return [item for item in (values if is_list else [values]) if isinstance(item, str)]


def _is_pointer(item: Any) -> bool:
    return isinstance(item, str | Integral) and not isinstance(item, bool)


def _lists_columns(values: Any, table: Table | Frame) -> bool:
    """Whether this is a list of columns, and not one value for each row."""
    if getattr(values, "ndim", None) == 1 and 0 < len(values) <= len(table.columns):
        # Such as `frame.columns[:2]`.
        return len(set(table.columns).intersection(values)) == len(values) != table.rows
    if not isinstance(values, list | tuple) or len(values) > len(table.columns):
        return False
    if all(isinstance(item, str) and item in table.columns for item in values):
        return True
    pointers = list(filter(_is_pointer, values))
    return 0 < len(pointers) == len(set(pointers)) and len(values) != table.rows


def _pointed_to(item: Any, table: Table | Frame) -> str:
    columns = table.columns
    if not isinstance(item, Integral) or str(item) in columns:
        return str(item).strip()
    if not -len(columns) <= int(item) < len(columns):
        raise InputError(
            f"There is no column {item}: {table.name} has {len(columns):,}, counted from 0."
        )
    return columns[int(item)]
