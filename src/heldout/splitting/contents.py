"""Keys and copies from whatever a model takes as its `X`."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from heldout.errors import InputError
from heldout.splitting.codes import Keys
from heldout.splitting.copies import with_copies
from heldout.splitting.index import repeats_in, row_index, structure_of
from heldout.splitting.options import Duplicates
from heldout.splitting.structure import Structure
from heldout.tables.arrays import from_objects
from heldout.tables.frames import to_polars
from heldout.tables.hashing import mix, sum_of_hashes
from heldout.tables.options import ReadOptions
from heldout.tables.reading import read_table
from heldout.tables.roles import Roles

_CELLS_AT_ONCE = 65_536
_FOLDED_COLUMNS = 32
_MOST_JUDGED_COLUMNS = 1000


def structure_of_contents(
    X: Any, labels: list[pl.Series], no_features: list[str], duplicates: Duplicates
) -> Structure | None:
    """The structure of a frame, a dense or sparse array, or a list of texts, records or rows.

    None for anything else, such as the row numbers or the zeros that stand in for an `X`.
    """
    if not no_features and (matrix := _as_matrix(X)) is not None:
        index, features = _of_numbers(matrix)
    elif (frame := _as_frame(X)) is not None:
        # Text is compared as it is, so that a column of ambiguous dates is no obstacle.
        texts = tuple(name for name, dtype in frame.schema.items() if dtype == pl.String)
        table = read_table(frame, ReadOptions(text=tuple(map(str.strip, texts))))
        roles = Roles(drop=tuple(no_features))
        index, features = row_index(table, roles), table.values(roles.features(table.columns))
    else:
        return None
    index = index.with_columns(label.alias("label") for label in labels[:1])
    return structure_of(with_copies(index, features, duplicates), Roles())


def _as_matrix(X: Any) -> NDArray[Any] | None:
    """A line of numbers for each row, if that is what `X` holds."""
    if hasattr(X, "tocsr"):
        return _folded(X) if X.ndim == 2 and X.nnz else None
    # Rows of unequal length, text further down, or a tensor that NumPy may not read.
    with suppress(ValueError, TypeError, RuntimeError):
        if isinstance(X, list | tuple) or hasattr(X, "__array__"):
            first = np.asarray(X[:1])
            if first.ndim > 1 and first.size and first.dtype.kind in "biuf":
                array = np.asarray(X)
                array = array if array.dtype.kind in "biuf" else array.astype(np.float64)
                return array.reshape(len(array), -1)
    return None


def _as_frame(X: Any) -> pl.DataFrame | None:
    if isinstance(X, list | tuple) or len(getattr(X, "shape", ())) == 1:
        first = next(iter(X), None)
        if isinstance(first, str | list | tuple):
            return from_objects(list(X)).to_frame("row")
        X = list(X) if isinstance(first, Mapping) else None
    if isinstance(X, list | np.ndarray) or hasattr(X, "columns"):
        # A model may well take what is no table here.
        with suppress(InputError):
            frame = to_polars(X).lazy().collect()
            return None if frame.is_empty() else frame
    return None


def _folded(sparse: Any) -> NDArray[np.float64]:
    """A few dense columns of weighted sums, which are equal where the sparse rows are."""
    rows = sparse.tocsr(copy=True)
    rows.sum_duplicates()
    count, width = rows.shape[0], min(rows.shape[1], _FOLDED_COLUMNS)
    columns = rows.indices.astype(np.int64)
    weights = np.where(columns < width, 1, mix(columns.astype(np.uint64)) >> np.uint64(40))
    cells = np.repeat(np.arange(count) * width, np.diff(rows.indptr)) + columns % width
    sums = np.bincount(cells, rows.data * weights.astype(np.float64), count * width)
    return sums.astype(np.float64, copy=False).reshape(count, width)


def _of_numbers(matrix: NDArray[Any]) -> tuple[pl.DataFrame, pl.LazyFrame]:
    """A matrix may have many thousands of columns, so it becomes a frame only if rows repeat."""
    hashes = _row_hashes(matrix)
    index = pl.DataFrame({"content": hashes, "twin": hashes})
    if not len(repeats_in(hashes)):
        return index, pl.LazyFrame()
    # Some of a picture's pixels are enough to tell whether chance could repeat it.
    judged = matrix[:, :: -(-matrix.shape[1] // _MOST_JUDGED_COLUMNS)]
    return index, pl.DataFrame(judged, orient="row").lazy().cast(pl.Float64).fill_nan(None)


def _row_hashes(matrix: NDArray[Any]) -> Keys:
    salts = mix(np.arange(matrix.shape[1], dtype=np.uint64))
    hashes = np.empty(len(matrix), np.uint64)
    step = max(1, _CELLS_AT_ONCE // len(salts))
    for start in range(0, len(matrix), step):
        # Adding zero turns -0.0 into 0.0.
        block = np.add(matrix[start : start + step].T, 0.0, dtype=np.float64, order="C")
        block[np.isnan(block)] = np.nan
        hashes[start : start + step] = sum_of_hashes(block.view(np.uint64), salts)
    return hashes
