"""A study's rows as they stand at one line of its ledger. Test labels are guarded here."""

from collections.abc import Sequence
from functools import cached_property
from itertools import accumulate

import numpy as np
import polars as pl
from numpy.typing import NDArray

from heldout.errors import InputError, RefusedError
from heldout.numeric import Array, Mask, Positions
from heldout.parts import Part
from heldout.splitting.rows.index import structure_of
from heldout.splitting.rows.structure import Structure
from heldout.study.storage import events
from heldout.study.storage.arrays import read_frame, scan_index
from heldout.study.storage.marks import PART, Bytes, read_marks
from heldout.study.storage.state import State
from heldout.study.storage.store import Store
from heldout.tables.kinds.parsing import DTYPES
from heldout.tables.labels import encode_labels
from heldout.tables.names import cols
from heldout.tables.output.storing import open_stored
from heldout.tables.schema import Column, Layout
from heldout.tables.table import Table
from heldout.tables.target import Target
from heldout.tables.zeros import with_lost_zeros

IMAGE, IMAGE_FILE = "image", "file"
_ROW = " row"  # No column is called this, since names have no space around them.


class Rows:
    """Files are read when they are first needed. Make a new one after recording an event."""

    def __init__(self, store: Store, line: int | None = None) -> None:
        state = store.state if line is None else State.replay(store.state.entries[:line])
        self.files, self.state = store.files, state
        self.setup, self.roles = state.setup, state.setup.roles
        self.starts = [0, *accumulate(batch.rows for batch in state.batches)]

    def __len__(self) -> int:
        return self.starts[-1]

    @property
    def target(self) -> Target:
        if self.setup.target is None:
            raise InputError(
                "This study has no target. Name one with: heldout resplit --target COLUMN"
            )
        return self.setup.target

    @cached_property
    def marks(self) -> Bytes:
        return read_marks(self.files, self.state.rows)

    @property
    def parts(self) -> Bytes:
        return self.marks & PART

    def scan_index(self) -> pl.LazyFrame:
        """The facts that splitting keeps about each row, and its `key`."""
        index = scan_index(self.files.path(self.state.indexes[0]))
        if self._later_index is not None:
            index = pl.concat([index, self._later_index.lazy()], how="diagonal_relaxed")
        if self._late_facts is None:
            return index
        patched = index.with_row_index("row").update(self._late_facts.lazy(), on="row")
        return patched.drop("row")

    @cached_property
    def index(self) -> pl.DataFrame:
        return self.scan_index().collect()

    @cached_property
    def keys(self) -> NDArray[np.uint64]:
        return self.scan_index().select("key").collect().to_series().to_numpy()

    @cached_property
    def contents(self) -> pl.Series:
        return self.scan_index().select("content").collect().to_series()

    @cached_property
    def structure(self) -> Structure:
        return structure_of(self.index, self.roles, self.keys)

    def ordered(self, rows: Mask) -> Positions:
        """Rows in an order that owes nothing to their file: by time, then by key."""
        positions = np.flatnonzero(rows)
        times = [self.index["time"].to_numpy()[positions]] if self.roles.time else []
        return positions[np.lexsort([self.keys[positions], *times])]

    @cached_property
    def layout(self) -> Layout:
        return self.files.read_result(self.state.batches[0].layout, Layout)

    @cached_property
    def columns(self) -> dict[str, Column]:
        added = [column for values in self._added for column in columns_of(values)]
        return {column.name: column for column in (*self.layout.columns, *added)}

    @cached_property
    def added_columns(self) -> list[str]:
        return list(self.columns)[len(self.layout.columns) :]

    @cached_property
    def features(self) -> list[str]:
        return self.roles.features(list(self.columns))

    @cached_property
    def tables(self) -> list[Table]:
        """Each batch, with the labels and columns that came later."""
        return [self.table(number) for number in range(len(self.state.batches))]

    def stored_table(self, number: int) -> Table:
        batch = self.state.batches[number]
        layout = self.files.read_result(batch.layout, Layout)
        return open_stored(self.files.path(batch.table), layout)

    def table(self, number: int) -> Table:
        batch, start = self.state.batches[number], self.starts[number]
        table = self.stored_table(number)
        later = {
            column.name: column.slice(start, batch.rows)
            for values in self._added
            for column in values
            if len(column) > start
        }
        for name, late in self._late_cells.items():
            if len(own := late.filter(pl.col("row").is_between(start, start + batch.rows - 1))):
                cells = conformed(table, self.schema([name])).collect().to_series().alias("")
                later[name] = cells.scatter(own["row"] - start, own["value"])
        return table.with_columns(pl.DataFrame(later)) if later else table

    def schema(self, columns: Sequence[str]) -> dict[str, pl.DataType]:
        return {name: DTYPES[self.columns[name].kind] for name in columns}

    def values(self, columns: Sequence[str]) -> pl.LazyFrame:
        """Canonical values of every row. A batch that lacks a column has missing values there."""
        return pl.concat([conformed(table, self.schema(columns)) for table in self.tables])

    def with_lost_zeros(self, later: Table) -> Table:
        return with_lost_zeros(later, self.stored_table(0), self.values)

    def frame(self, rows: Positions, columns: Sequence[str]) -> pl.DataFrame:
        """Some rows' values, in the order given. An image's is the path of its file."""
        if self.roles.target in columns:
            self._guard(rows)
        if not columns:
            return pl.DataFrame()
        wanted = np.zeros(len(self), bool)
        wanted[rows] = True
        pieces = [
            pl.concat(
                [conformed(self.table(at), self.schema(columns)), pl.LazyFrame({_ROW: own})],
                how="horizontal",
            )
            for at, own in enumerate(np.split(wanted, self.starts[1:-1]))
            if own.any() or not at
        ]
        frame = pl.concat(pieces).filter(_ROW).drop(_ROW).collect(engine="streaming")
        frame = frame[np.searchsorted(np.flatnonzero(wanted), rows)]
        if self.setup.images and IMAGE in frame:
            paths = [str(self.files.path(name).resolve()) for name in frame[IMAGE]]
            return frame.with_columns(pl.Series(IMAGE, paths, pl.String))
        return frame

    def labels(self, rows: Positions) -> Array:
        """Class codes or amounts, of any rows but test rows."""
        self._guard(rows)
        return self.unsealed_labels(rows)

    def unsealed_labels(self, rows: Positions) -> Array:
        """The same with no guard: for the seal, and for rows that it has spent."""
        return encode_labels(self.index["label"].gather(rows).alias(self.target.name), self.target)

    @property
    def labelled_late(self) -> Array:
        late = self._late_cells.get(self.target.name)
        return np.arange(0) if late is None else late["row"].to_numpy()

    def numbers(self, rows: Positions) -> Positions:
        """Each row's number in the file that it came from."""
        starts = np.array(self.starts)
        batch = 0 if self.setup.images else np.searchsorted(starts, rows, "right") - 1
        numbers: Positions = rows - starts[batch] + 1
        return numbers

    def _guard(self, rows: Positions) -> None:
        if (self.marks[rows] & PART == Part.TEST.value).any():
            raise RefusedError("The labels of test rows are sealed. Score them with: heldout test")

    @cached_property
    def _later_index(self) -> pl.DataFrame | None:
        """Those of the batches that were added since the last index of all rows."""
        paths = [self.files.path(name) for name in self.state.indexes[1:]]
        return read_frame(*paths) if paths else None

    def _read_late(self, event: events.Labels) -> pl.DataFrame:
        return read_frame(self.files.path(event.labels))

    @cached_property
    def _late_facts(self) -> pl.DataFrame | None:
        """The late labels that the stored index does not have."""
        since = self.state.all(events.Labels, since=self.state.index_line)
        return pl.concat(map(self._read_late, since)) if since else None

    @cached_property
    def _late_cells(self) -> dict[str, pl.DataFrame]:
        cells: dict[str, list[pl.DataFrame]] = {}
        for event in self.state.all(events.Labels):
            late = self._read_late(event)
            for fact, name in event.columns.items():
                cells.setdefault(name, []).append(late.select("row", value=fact))
        return {name: pl.concat(pieces) for name, pieces in cells.items()}

    @cached_property
    def _added(self) -> list[pl.DataFrame]:
        names = [event.values for event in self.state.all(events.Columns) if event.values]
        return [read_frame(self.files.path(name)) for name in names]


def columns_of(values: pl.DataFrame | None) -> list[Column]:
    kinds = {dtype: kind for kind, dtype in DTYPES.items()}
    return [] if values is None else [Column(one.name, kinds[one.dtype]) for one in values]


def conformed(table: Table, dtypes: dict[str, pl.DataType]) -> pl.LazyFrame:
    present = [name for name in dtypes if name in table.columns]
    if len(present) == len(dtypes):
        return table.values(present)
    lacking = [
        pl.lit(None, dtypes[name]).alias(name) for name in dtypes if name not in table.columns
    ]
    return table.values(present or table.columns[:1]).with_columns(lacking).select(cols(dtypes))
