"""Some rows of a table, read a column at a time so that no copy of the whole is made."""

from dataclasses import dataclass, field, replace

import polars as pl
from scipy import sparse

from heldout.selection.encoding.ngrams import hashed_ngrams
from heldout.selection.problem import Positions


@dataclass(frozen=True)
class Source:
    table: pl.DataFrame
    rows: Positions | None = None
    _ngrams: dict[str, sparse.csr_array] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.table if self.rows is None else self.rows)

    def take(self, rows: Positions) -> "Source":
        return replace(self, rows=rows if self.rows is None else self.rows[rows])

    def column(self, name: str) -> pl.Series:
        """Under another name, since Polars takes one such as `^a$` for a pattern."""
        column = self.table.get_column(name).alias("values")
        return column if self.rows is None else column.gather(self.rows)

    def ngrams(self, name: str) -> sparse.csr_array:
        """Hashing learns nothing from the rows, so all folds share one pass over the table."""
        if name not in self._ngrams:
            if 10 * len(self) < len(self.table):
                return hashed_ngrams(self.column(name))
            self._ngrams[name] = hashed_ngrams(Source(self.table).column(name))
        return self._ngrams[name] if self.rows is None else self._ngrams[name][self.rows]
