"""A table: its cells as written, and their canonical values."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl
from msgspec import structs
from numpy.typing import ArrayLike

from heldout.errors import unknown_name
from heldout.results import Progress, no_progress
from heldout.tables.cells import Cells, FrameCells, Source
from heldout.tables.kinds.guesses import Guess
from heldout.tables.kinds.parsing import DTYPES, parse
from heldout.tables.kinds.passes import Query, read_values, run_pass, schema_of
from heldout.tables.kinds.survey import Survey
from heldout.tables.names import NameList, col, cols
from heldout.tables.schema import Column, Layout
from heldout.tables.totals import refuse_totals

_WIDE = 200
_MOST_CELLS_AT_ONCE = 20_000_000


class Table:
    """Row positions agree between `cells`, `values`, `frame` and `compute`.

    `name`, `columns` and `row_names` are known at once. The first use of anything else checks
    the columns' kinds against every row; `compute` does that in the pass that it makes anyway.
    """

    def __init__(
        self, source: Source, survey: Survey | None = None, progress: Progress = no_progress
    ) -> None:
        self.name = source.name
        self._source, self._layout = source, source.layout
        self._by_name = {column.name: column for column in source.layout.columns}
        self._survey, self._progress = survey, progress
        self.columns: list[str] = NameList(survey.guesses if survey else self._by_name)
        # Whether a nameless column is empty, and so no column at all, takes every row to tell.
        if survey and (survey.is_whole or any(survey.guesses[n].is_empty for n in source.unnamed)):
            self._settle(None, progress)

    @property
    def row_names(self) -> str | None:
        """A first column that had no name: the row numbers that R and pandas write."""
        return self._layout.row_names

    @property
    def layout(self) -> Layout:
        self._settle(None, self._progress)
        return self._layout

    @property
    def notes(self) -> list[str]:
        """What was guessed, and the option that overrides it."""
        return list(self.layout.notes)

    @property
    def rows(self) -> int:
        return self.layout.rows

    @property
    def schema(self) -> dict[str, pl.DataType]:
        return schema_of(self.layout.columns)

    @property
    def backing(self) -> Cells:
        """Where the cells lie, for those who copy them wholesale."""
        self._settle(None, self._progress)
        return self._source.cells

    def cells(self, columns: Sequence[str] | None = None) -> pl.LazyFrame:
        return self.backing.scan().select(cols(column.name for column in self._named(columns)))

    def values(self, columns: Sequence[str] | None = None) -> pl.LazyFrame:
        cells, wanted = self.backing, self._named(columns)
        if len(wanted) < _WIDE or len(wanted) * self.rows > _MOST_CELLS_AT_ONCE:
            return cells.scan().select(
                parse(col(one.name), cells.schema[one.name], one).alias(one.name) for one in wanted
            )
        return self.cells(columns).map_batches(
            lambda batch: read_values(batch, wanted, {})[0],
            schema=schema_of(wanted),
            predicate_pushdown=False,
            projection_pushdown=False,
        )

    def frame(self, columns: Sequence[str] | None = None) -> pl.DataFrame:
        return self.values(columns).collect()

    def compute(self, query: Query, progress: Progress = no_progress) -> pl.DataFrame:
        """Row-by-row expressions over the canonical values, in one pass with bounded memory."""
        answer = self._settle(query, progress)
        if answer is None:
            settled = [Guess(column) for column in self._layout.columns]
            answer, _ = run_pass(self._source.cells, settled, query, progress)
        return answer

    def place(self, position: int) -> str:
        """Where a row is, for a message: `line 12` or `row 11`."""
        return self._source.place(position)

    def with_columns(self, extra: pl.DataFrame, *notes: str) -> "Table":
        """This table with columns added or replaced, from a canonical frame of the same length."""
        if len(extra) != self.rows:
            raise ValueError(f"{len(extra)} values were given for {self.rows} rows")
        kinds = {dtype: kind for kind, dtype in DTYPES.items()}
        columns = {column.name: column for column in self.layout.columns}
        kept = self.cells([name for name in columns if name not in extra.columns])
        columns |= {name: Column(name, kinds[dtype]) for name, dtype in extra.schema.items()}
        cells = FrameCells(pl.concat([kept, extra.lazy()], how="horizontal"), self.name, self.rows)
        layout = structs.replace(
            self.layout, columns=tuple(columns.values()), notes=(*self.notes, *notes)
        )
        return Table(Source(self.name, cells, layout, self._source.place))

    def subset(
        self, columns: Sequence[str] | None = None, rows: ArrayLike | None = None
    ) -> "Table":
        """Some of the columns, and the rows at some positions, in the order that they have."""
        layout = structs.replace(self.layout, columns=tuple(self._named(columns)))
        source = replace(self._source, layout=layout)
        if rows is None or len(positions := np.unique(np.asarray(rows, np.int64))) == self.rows:
            return self if layout == self.layout else Table(source)
        is_kept = np.zeros(self.rows, bool)
        is_kept[positions] = True
        # No column is called " kept", since names have no space around them.
        marked = pl.concat(
            [self.cells(columns), pl.LazyFrame({" kept": is_kept})], how="horizontal"
        )
        cells = FrameCells(marked.filter(" kept").drop(" kept"), self.name, len(positions))
        layout = structs.replace(layout, rows=len(positions))
        return Table(Source(self.name, cells, layout, lambda at: self.place(int(positions[at]))))

    def sample(self, rows: int) -> pl.DataFrame:
        """Canonical values of at most this many rows, from all over the table, found quickly."""
        cells = self.backing.scan().collect() if self.rows <= rows else self.backing.sample(rows)
        return read_values(cells, self.layout.columns, {})[0]

    def _named(self, names: Sequence[str] | None) -> Sequence[Column]:
        columns = self.layout.columns
        for name in names or ():
            if name not in self._by_name:
                raise unknown_name("column", name, self.columns, self.name)
        return columns if names is None else [self._by_name[name] for name in names]

    def _settle(self, query: Query | None, progress: Progress) -> pl.DataFrame | None:
        survey, source = self._survey, self._source
        if survey is None:
            return None
        answer = survey.check(query, progress)
        blank = {name for name in source.unnamed if survey.guesses[name].is_empty}
        layout = structs.replace(
            source.layout,
            columns=tuple(column for column in survey.columns() if column.name not in blank),
            row_names=None if source.layout.row_names in blank else source.layout.row_names,
            rows=source.cells.count(),
            notes=(*source.layout.notes, *source.late_notes, *survey.notes()),
        )
        if layout.format in ("delimited", "xlsx"):
            refuse_totals(source, layout)
        self._layout, self._survey = layout, None
        self._by_name = {column.name: column for column in layout.columns}
        self.columns = NameList(self._by_name)
        return answer
