"""Categories of any number, as codes by frequency."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from heldout.numeric import Array

UNKNOWN = -1
_MOST_LEVELS = 50_000


@dataclass(frozen=True)
class Category:
    """The values that recur in the training rows, commonest first. Missing is a value too."""

    column: str
    levels: list[str | float | None]
    counts: Array

    @classmethod
    def learn(cls, name: str, column: pl.Series) -> "Category | None":
        """None if the column tells no rows apart."""
        tally = column.alias("level").value_counts(name="rows").filter(pl.col("rows") >= 2)
        tally = tally.sort("rows", "level", descending=[True, False]).head(_MOST_LEVELS)
        if tally.is_empty() or tally["rows"][0] == len(column):
            return None
        return cls(name, tally["level"].to_list(), tally["rows"].to_numpy())

    def codes(self, column: pl.Series) -> Array:
        """Positions in `levels`; `UNKNOWN` for a value that training met once or never."""
        levels = pl.Series(self.levels, dtype=column.dtype)
        codes = pl.Series(np.arange(len(levels), dtype=np.int32))
        return column.replace_strict(levels, codes, default=UNKNOWN).to_numpy().astype(np.int32)

    def levels_with(self, rows: int) -> int:
        """How many levels have at least so many training rows."""
        return int(np.count_nonzero(self.counts >= rows))
