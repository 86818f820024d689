"""The columns of a table that `heldout.split` is pointed to: by name, by position or as arrays."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
import polars as pl
from msgspec.structs import replace

from heldout.errors import InputError
from heldout.splitting.inputs.own_columns import columns_holding
from heldout.splitting.inputs.plain_numbers import Frame, is_plain
from heldout.splitting.inputs.role_arrays import check_one_time, columns_of, common_length
from heldout.splitting.rows.codes import Keys
from heldout.tables.arrays import as_series
from heldout.tables.formats.frames import to_polars, with_index_levels
from heldout.tables.options import GUESS, ReadOptions
from heldout.tables.reading import read_table
from heldout.tables.roles import Roles, as_names, group_keys, key_columns
from heldout.tables.schema import Column
from heldout.tables.table import Table

# A longer list is a value for each row.
_MOST_NAMES = 1000
# Fewer columns are read in less time than it takes to part them.
_WIDE = 24


@dataclass(frozen=True)
class Given:
    """What was handed over for each role. `told` has the id and the options among them."""

    values: Mapping[str, Any]
    drop: Any
    told: Roles
    reading: ReadOptions | None

    @property
    def dropped(self) -> list[Any]:
        return [] if self.drop is None else [self.drop] if _is_pointer(self.drop) else [*self.drop]

    def as_table(self, data: Any) -> Any:
        """A single column is a table too, and a role may name a level of a pandas index."""
        if _is_column(data, self.values.values()):
            return as_series(data, "value").to_frame()
        names = [name for values in self.values.values() for name in _names_among(values)]
        return with_index_levels(data, [self.told.id, *key_columns(names)])

    def read(self, data: Any, like: Sequence[Column] = ()) -> Table:
        return read_table(
            data,
            self.reading or GUESS,
            like=like,
            as_text=as_names(self.told.id),
            groups=_names_among(self.values["group"]),
            times=_names_among(self.values["time"]) + _names_among(self.values["label_time"]),
            dropped=_names_among(self.dropped),
        )

    def pointers(self, table: Table | Frame) -> "Pointers":
        names = {"drop": tuple(_pointed_to(item, table) for item in self.dropped)}
        arrays: list[pl.Series] = []
        for role, values in self.values.items():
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
        # After `target=frame["y"]`, the frame's own `y` would hide copies with another label.
        no_features = names["target"] + (() if self.told.known_groups else names["group"])
        for array in (array for array in arrays if array.name in no_features):
            own = columns_holding(array, table)
            names["drop"] += tuple(name for name in own if name not in names["target"])
        return Pointers(names, arrays, self.told)


@dataclass(frozen=True)
class Pointers:
    """The names of each role's columns. Those that were given as `arrays` have made-up ones."""

    names: dict[str, tuple[str, ...]]
    arrays: list[pl.Series]
    told: Roles

    def roles(self, columns: Sequence[str]) -> Roles:
        """A target of several columns is several labels to balance."""
        labels, times, known = (self.names[role] for role in ("target", "time", "label_time"))
        check_one_time(times)
        check_one_time(known)
        return replace(
            self.told,
            target=labels[0] if len(labels) == 1 else None,
            groups=group_keys(self.names["group"], columns),
            time=next(iter(times), None),
            label_time=next(iter(known), None),
            stratify=(*labels, *self.names["stratify"]),
            drop=(*self.names["drop"], *(labels if len(labels) > 1 else ())),
        )

    def narrowed(self, frame: Frame) -> tuple[Any, Keys | None, "Pointers"]:
        """The table still to be read, the hashes of what it leaves out, and the pointers to it."""
        named = {name for role in self.names if role != "group" for name in self.names[role]}
        named.update(as_names(self.told.id), *group_keys(self.names["group"], frame.columns))
        if not named <= {*frame.columns, *(array.name for array in self.arrays)}:
            return frame.data, None, self
        rest, unread = frame.data, None
        if len(frame.columns) >= _WIDE:
            # With an id, a row's contents serve only to find its copies.
            rest, unread = frame.set_aside(named, exact=self.told.id is None)
        if not (self.arrays and frame.rows and frame.columns and all(map(is_plain, self.arrays))):
            return rest, unread, self
        # Plain numbers cannot sway how other columns are read, so one reading serves for all.
        return (
            to_polars(rest).with_columns(self.arrays),
            unread,
            Pointers(self.names, [], self.told),
        )

    def bare_labels(self, frame: Frame) -> pl.Series | None:
        """The target, if it has the only role and all is numbers, so that nothing needs reading."""
        roles = [role for role, names in self.names.items() for _ in names]
        if not frame.is_plain or roles != ["target"] or self.told != Roles():
            return None
        [name] = self.names["target"]
        labels = frame.column(name) if name in frame.columns else next(iter(self.arrays), None)
        return labels if labels is not None and is_plain(labels) else None

    def added_to(self, table: Table) -> Table:
        if not self.arrays:
            return table
        times = self.names["time"] + self.names["label_time"]
        arrays = read_table(pl.DataFrame(self.arrays), groups=self.names["group"], times=times)
        return table.with_columns(arrays.frame())


def _is_column(data: Any, roles: Iterable[Any]) -> bool:
    if not isinstance(data, list | tuple | range):
        return len(getattr(data, "shape", ())) == 1 and not getattr(data.dtype, "names", None)
    if not data or not isinstance(data[0], str):
        return bool(data) and np.isscalar(data[0])
    # Strings are paths, unless a role has a value for each.
    return any(_has_row_values(values) and len(values) == len(data) for values in roles)


def _has_row_values(values: Any) -> bool:
    """A list whose items repeat cannot be one of columns."""
    if isinstance(values, list | tuple):
        return len(set(map(str, values))) < len(values)
    return hasattr(values, "__array__") and np.ndim(values) > 0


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
