"""A study's rows as pandas or Polars frames, for a model of the user's own."""

from typing import Any, get_args

import polars as pl

from heldout.errors import InputError, check_name
from heldout.numeric import Positions
from heldout.parts import Part
from heldout.study.arguments import Library
from heldout.study.data.ids import shown_ids
from heldout.study.data.rows import Rows
from heldout.study.storage.marks import in_parts, sitting_rows
from heldout.study.storage.store import Store
from heldout.study.storage.uses import record_use
from heldout.tables.formats.frames import to_pandas


def test_features(store: Store) -> Any:
    rows = Rows(store)
    positions = rows.ordered(sitting_rows(rows.marks))
    return as_library(rows.frame(positions, rows.features), rows, positions, "pandas")


def labelled_frame(store: Store, part: Part, library: Library) -> tuple[Any, Any]:
    if not store.state.rows.parts[str(part)]:
        raise InputError(f"This study has no {part} rows. `status` shows its parts.")
    rows = Rows(store)
    positions = rows.ordered(in_parts(rows.marks, part))
    features = as_library(rows.frame(positions, rows.features), rows, positions, library)
    values = class_values(rows, rows.target.classes, rows.labels(positions))
    labels = as_library(values.to_frame(rows.target.name), rows, positions, library)
    record_use(store, "python", part)
    return features, labels[rows.target.name]


def as_library(frame: pl.DataFrame, rows: Rows, positions: Positions, library: Library) -> Any:
    """A pandas frame is indexed by the rows' ids."""
    if check_library(library) == "polars":
        return frame
    ids = shown_ids(rows, positions)
    return to_pandas(frame).set_axis(ids.to_list()).rename_axis(ids.name)


def check_library(library: Library) -> Library:
    check_name("library", library, get_args(Library))
    return library


def class_values(rows: Rows, classes: tuple[str, ...], encoded: Any) -> pl.Series:
    """Encoded labels as the target's own kind of value: whole numbers stay whole."""
    if not classes:
        return pl.Series(encoded, dtype=pl.Float64)
    names, kind = pl.Series(classes), rows.columns[rows.target.name].kind
    if kind == "boolean":
        names = names == "true"
    elif kind == "number":
        names = names.cast(pl.Float64 if names.str.contains("[.e]").any() else pl.Int64)
    return names.gather(encoded)
