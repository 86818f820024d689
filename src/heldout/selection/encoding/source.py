"""Some rows of a table, read a column at a time so that no copy of the whole is made."""

from dataclasses import dataclass, field, replace
from threading import Lock

import polars as pl
from scipy import sparse

from heldout.numeric import Array, Positions
from heldout.selection.encoding.ngrams import hashed_ngrams

_MOST_ROWS_KEPT = 10_000


@dataclass(frozen=True)
class Source:
    table: pl.DataFrame
    rows: Positions | None = None
    _floats: dict[str, Array] = field(default_factory=dict)
    _ngrams: dict[str, sparse.csr_array] = field(default_factory=dict)
    _hashing: Lock = field(default_factory=Lock)

    def __len__(self) -> int:
        return len(self.table if self.rows is None else self.rows)

    def take(self, rows: Positions) -> "Source":
        return replace(self, rows=rows if self.rows is None else self.rows[rows])

    def column(self, name: str) -> pl.Series:
        """Under another name, since Polars takes one such as `^a$` for a pattern."""
        column = self.table.get_column(name).alias("values")
        return column if self.rows is None else column.gather(self.rows)

    def floats(self, name: str) -> Array:
        """On a wide table Polars' cost for each call tells, so NumPy picks the rows."""
        if (values := self._floats.get(name)) is None:
            values = self.table.get_column(name).cast(pl.Float64).to_numpy()
            if len(values) <= _MOST_ROWS_KEPT:
                self._floats[name] = values
        return values if self.rows is None else values[self.rows]

    def ngrams(self, name: str) -> sparse.csr_array:
        """Hashing learns nothing from the rows, so all folds share one pass over the table."""
        if name not in self._ngrams and 10 * len(self) < len(self.table):
            return hashed_ngrams(self.column(name))
        with self._hashing:
            if name not in self._ngrams:
                self._ngrams[name] = hashed_ngrams(Source(self.table).column(name))
        return self._ngrams[name] if self.rows is None else self._ngrams[name][self.rows]
