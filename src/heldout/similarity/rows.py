"""Rows of a table that are copies but for their spelling, or nearly copies."""

from functools import cached_property

import polars as pl

from heldout.numeric import Mask
from heldout.similarity.closeness import close_pairs
from heldout.similarity.coincidence import real_copies
from heldout.similarity.crowding import numbered
from heldout.similarity.pairs import Pairs, chosen, distinct_rows, renumbered
from heldout.tables.hashing import row_hash


class LooseRows:
    """A table's rows, compared without regard to letter case, spacing and full-width forms."""

    def __init__(self, frame: pl.DataFrame) -> None:
        self.frame = frame
        table = numbered(frame, frame.columns)
        texts = [values for values in table.iter_columns() if values.dtype == pl.String]
        self._table = table.with_columns(map(_loose_text, texts)) if texts else table
        self._hashes = self._table.select(row_hash(self._table.schema)).to_series().to_numpy()
        self._distinct, self._twins = distinct_rows(self._hashes)

    def copies(self) -> Pairs:
        """A link to each copy from the first row of its set. Coincidences are left out."""
        return chosen(self._twins, self._copied[self._twins[0]])

    def links(self) -> tuple[Pairs, Pairs]:
        """Links between copies, and between rows that were rounded, jittered or changed."""
        near = renumbered(close_pairs(self._table, self._distinct), self._distinct)
        # The twins of a row that has a near-copy must follow it, whichever of them stood for it.
        bound = self._copied.copy()
        bound[near[0]] = bound[near[1]] = True
        return chosen(self._twins, bound[self._twins[0]]), near

    @cached_property
    def _copied(self) -> Mask:
        return real_copies(self._hashes, self._table.lazy())


def _loose_text(values: pl.Series) -> pl.Series:
    levels = values.drop_nulls().unique()
    loose = levels.str.normalize("NFKC").str.to_lowercase().str.replace_all(r"\s+", "")
    loose = loose.replace("", None)
    if loose.equals(levels):
        return values
    return values.replace_strict(levels, loose, return_dtype=pl.String)
