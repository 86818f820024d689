"""Hash the plain numbers of a table in memory as one block, not column by column.

A row's hash is a sum over its columns, so that of the other columns can be added later. Where the
numbers alone tell all rows apart, no row has a copy, and the numbers need never be read at all.
"""

import sys
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from heldout.numeric import Array, blocks
from heldout.splitting.rows.codes import Keys, repeats_in
from heldout.tables.arrays import as_series
from heldout.tables.formats.headers import numbered
from heldout.tables.hashing import SECOND, salts_of, sum_of_hashes
from heldout.tables.kinds.doubts import LONGEST_EXACT
from heldout.tables.names import folded

# A 32-bit float is not plain: its canonical value is that of its shortest spelling.
_PLAIN = {np.dtype(code) for code in "?bhilqBHILQd"}
_PLAIN_IN_POLARS = {pl.Float64(), pl.Int64(), pl.Int32(), pl.Int16(), pl.Int8(), pl.UInt8()}
FEW_COLUMNS = 8
_CELLS_AT_ONCE = 65_536


@dataclass(frozen=True)
class Frame:
    """A pandas or Polars frame, or a matrix. `plain` has the positions of each plain type."""

    data: Any
    columns: list[str]
    rows: int
    plain: dict[Any, list[int]]
    name: str = "the table"

    @classmethod
    def of(cls, data: Any) -> "Frame | None":
        """None for other data, and for columns that reading would rename or tell apart by case."""
        pandas = sys.modules.get("pandas")
        if type(data) is np.ndarray and data.ndim == 2:
            names, dtypes = list(numbered(data.shape[1])), [data.dtype] * data.shape[1]
        elif isinstance(data, pl.DataFrame) or (pandas and isinstance(data, pandas.DataFrame)):
            labels = data.columns if isinstance(data, pl.DataFrame) else data.columns.tolist()
            names, dtypes = list(map(str, labels)), list(data.dtypes)
            if tuple in map(type, labels[:1]) or not _are_tidy(names):
                return None
        else:
            return None
        positions: dict[Any, list[int]] = {}
        for at, dtype in enumerate(dtypes):
            positions.setdefault(dtype, []).append(at)
        plain = _PLAIN_IN_POLARS if isinstance(data, pl.DataFrame) else _PLAIN
        return cls(data, names, len(data), {it: positions[it] for it in positions if it in plain})

    @property
    def is_plain(self) -> bool:
        return sum(map(len, self.plain.values())) == len(self.columns)

    def hashes(self, named: Collection[str], exact: bool = True) -> Keys | None:
        """Each row's hash over the plain columns that are not `named`, if no two are equal.

        Unless it is to be `exact`, a few columns may stand for all.
        """
        alike = self._alike(named)
        if not alike or not self.rows:
            return None
        few = {dtype: positions[:FEW_COLUMNS] for dtype, positions in alike.items()}
        hashes = None if exact else self._distinct(few)
        return self._distinct(alike) if hashes is None else hashes

    def set_aside(self, named: Collection[str], exact: bool) -> tuple[Any, Keys | None]:
        """The table that is still to be read, and the hashes of the columns that it leaves out."""
        if self.is_plain and set(named).isdisjoint(self.columns):
            named = self.columns[:1]  # A table needs a column.
        if (hashes := self.hashes(named, exact)) is None:
            return self.data, None
        kept = sorted(set(range(len(self.columns))).difference(*self._alike(named).values()))
        if isinstance(self.data, np.ndarray):
            return {self.columns[at]: self.data[:, at] for at in kept}, hashes
        return self._cells(kept), hashes

    def column(self, name: str) -> pl.Series:
        at = self.columns.index(name)
        return as_series(getattr(self.data, "iloc", self.data)[:, at], name)

    def row(self, at: int) -> Sequence[Any]:
        if isinstance(self.data, pl.DataFrame):
            return self.data.row(at)
        return list(getattr(self.data, "iloc", self.data)[at])

    def _alike(self, named: Collection[str]) -> dict[Any, list[int]]:
        return {
            dtype: unnamed
            for dtype, positions in self.plain.items()
            if (unnamed := [at for at in positions if self.columns[at] not in named])
        }

    def _cells(self, positions: Sequence[int]) -> Any:
        is_run = positions[-1] - positions[0] == len(positions) - 1
        # A slice is a view, where a list makes a copy.
        which = slice(positions[0], positions[-1] + 1) if is_run else positions
        return getattr(self.data, "iloc", self.data)[:, which]

    def _distinct(self, alike: dict[Any, list[int]]) -> Keys | None:
        hashes = np.zeros(self.rows, np.uint64)
        for dtype, positions in alike.items():
            matrix = np.asarray(self._cells(positions))
            if "int64" in str(dtype).lower() and _has_long_numbers(matrix):
                return None
            salts = np.array(salts_of([self.columns[at] for at in positions]), np.uint64)
            hashes += row_sums(matrix, salts, canonical=True)
        return None if len(repeats_in(hashes)) else hashes * np.uint64(SECOND)


def is_plain(values: pl.Series) -> bool:
    """Whether reading would leave these values as they are."""
    if values.dtype in _PLAIN_IN_POLARS:
        return not _has_long_numbers(values.to_numpy())
    return values.dtype == pl.Boolean


def _are_tidy(names: list[str]) -> bool:
    tidy = {folded(name) for name in names if name and name == name.strip().lstrip("\ufeff")}
    return len(tidy) == len(names)


def _has_long_numbers(numbers: Array) -> bool:
    """Reading would take these for text, or, if they are infinite, for missing."""
    return bool((numbers >= LONGEST_EXACT).any() or (numbers <= -LONGEST_EXACT).any())


def row_sums(matrix: Array, salts: Keys, *, canonical: bool) -> Keys:
    """The sum of each row's hashes. If `canonical`, a number that is not finite adds nothing."""
    sums = np.zeros(len(matrix), np.uint64)
    # Tiles follow the matrix's layout in memory, and keep NumPy's inner loops long.
    by_column = matrix.strides[0] < matrix.strides[1]
    height = min(len(matrix), _CELLS_AT_ONCE // min(len(salts), 8 if by_column else 4096))
    order: Any = "C" if by_column or len(salts) < 64 else "F"
    for rows in blocks(len(matrix), height):
        for columns in blocks(len(salts), _CELLS_AT_ONCE // height):
            # Adding zero turns -0.0 into 0.0.
            block = np.add(matrix[rows, columns].T, 0.0, dtype=np.float64, order=order)
            bits, salt = block.view(np.uint64), salts[columns]
            if matrix.dtype.kind == "f" and not (finite := np.isfinite(block)).all():
                if canonical:
                    # The one value that hashes to 0, as a missing one does.
                    np.copyto(bits, (salt ^ salt >> np.uint64(32))[:, None], where=~finite)
                else:
                    block[np.isnan(block)] = np.nan
            sums[rows] += sum_of_hashes(bits, salt)
    return sums
