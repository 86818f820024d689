"""The structure of rows that are given as bare arrays, one for each role."""

from collections.abc import Iterable, Sequence, Sized
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from heldout.errors import InputError
from heldout.splitting.options import Duration
from heldout.splitting.rows.codes import Codes
from heldout.splitting.rows.index import check_group
from heldout.splitting.rows.structure import Structure
from heldout.splitting.rows.times import check_times, with_times
from heldout.tables.arrays import as_series, factorize
from heldout.tables.reading import read_table


def columns_of(values: Any, name: str) -> list[pl.Series]:
    """One array, a list of arrays, a matrix or a frame, as its columns."""
    if values is None:
        return []
    if isinstance(values, str):
        raise InputError(f"{name}={values!r} names a column, but no table was given.")
    if isinstance(values, bool):
        raise InputError(f"{name} takes columns or arrays, but it is {values}.")
    if hasattr(values, "columns"):
        frame = read_table(values, groups=list(map(str, values.columns))).frame()
        return [column.alias(f"{name}[{column.name}]") for column in frame]
    values = values.toarray() if hasattr(values, "toarray") else values
    if isinstance(values, np.ndarray) and values.dtype.names:
        return [as_series(values[field], name) for field in values.dtype.names]
    if len(getattr(values, "shape", ())) == 2:
        return [as_series(column, name) for column in np.asanyarray(values).T]
    if isinstance(values, list | tuple) and len(values) and all(map(_is_array, values)):
        return _nested_columns(values, name)
    return [as_series(values, name, compact=name in ("target", "y"))]


def _is_array(value: Any) -> bool:
    return isinstance(value, list | tuple | range) or bool(getattr(value, "shape", ()))


def _nested_columns(values: Sequence[Any], name: str) -> list[pl.Series]:
    """A few long arrays are columns, and many short ones are rows."""
    if len(values) <= len(values[0]):
        return [as_series(column, name) for column in values]
    is_key = name.startswith("group") and isinstance(values[0], tuple)
    if is_key or len(set(map(len, values))) > 1:
        return [pl.Series(name, ["\0".join(map(str, row)) for row in values])]
    return [as_series(column, name) for column in zip(*values, strict=True)]


def common_length(columns: Iterable[pl.Series], table_rows: int | None = None) -> int:
    lengths = {(column.name, len(column)): None for column in columns}
    if table_rows is not None:
        lengths["the table", table_rows] = None
    if len({length for _, length in lengths}) > 1:
        told = ", ".join(f"{name} has {length:,}" for name, length in lengths)
        raise InputError(f"Each array needs one value for each row, but {told}.")
    if not lengths:
        raise InputError("There is nothing to split: give a table, or a target, group or time.")
    return next(iter(lengths))[1]


def needs_keys(groups: Sized, known_groups: bool, times: Sized) -> bool:
    """Whether lots are drawn for single rows, even if none has a copy."""
    return not len(times) and (known_groups or not len(groups))


def with_group_arrays(structure: Structure, groups: list[pl.Series], known: bool) -> Structure:
    if not groups:
        if known:
            raise InputError("known_groups=True needs groups, to say what they are.")
        return structure
    codings: list[Codes] = []
    for values in groups:
        check_group(values, values.name)
        codings.append(factorize(values)[0])
    structure = structure.grouped(codings, known)
    if known or structure.copies is not None:
        return structure
    # Rows of one group are never told apart, and its rank does not depend on the row order.
    return replace(structure, keys=codings[0].astype(np.uint64))


def with_time_arrays(
    structure: Structure,
    time: list[pl.Series],
    known: list[pl.Series],
    horizon: Duration | None,
    embargo: Duration | None,
    labels: list[pl.Series],
) -> Structure:
    """`known` says when each label is known, which a row without one need not."""
    if not time:
        if known or horizon is not None or embargo is not None:
            raise InputError("A horizon, a label time or an embargo needs the time of each row.")
        return structure
    if known and horizon is not None:
        raise InputError("horizon and label_time both say when a label is known: give one.")
    stamps = _canonical_times(time)
    check_times(stamps, stamps.name)
    ends = _canonical_times(known) if known else None
    if ends is not None:
        check_times(ends, ends.name, labels[0].is_not_null() if len(labels) == 1 else None)
    return with_times(structure, stamps, ends, horizon, embargo)


def check_one_time(columns: Sized) -> None:
    if len(columns) > 1:
        raise InputError(f"A time is one column, but {len(columns)} were given.")


def _canonical_times(columns: list[pl.Series]) -> pl.Series:
    check_one_time(columns)
    [times] = columns
    if times.dtype.is_numeric() or times.is_empty():
        return times.cast(pl.Float64)
    return read_table(times.to_frame(), times=[times.name]).frame().to_series()
