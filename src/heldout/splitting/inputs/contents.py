"""Keys and copies from whatever a model takes as its `X`."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

import numpy as np
import polars as pl

from heldout.errors import InputError
from heldout.numeric import Array, Floats
from heldout.splitting.inputs.plain_numbers import FEW_COLUMNS, Frame, row_sums
from heldout.splitting.options import Duplicates
from heldout.splitting.rows.codes import repeats_in
from heldout.splitting.rows.copies import with_copies
from heldout.splitting.rows.index import row_index, structure_of
from heldout.splitting.rows.structure import Structure
from heldout.tables.arrays import from_objects
from heldout.tables.formats.frames import to_polars
from heldout.tables.hashing import mix
from heldout.tables.options import ReadOptions
from heldout.tables.reading import read_table
from heldout.tables.roles import Roles

_Indexed = tuple[pl.DataFrame, Callable[[], pl.LazyFrame]]
"""The index of the rows, and their features, which are wanted only if rows repeat."""

_FOLDED_COLUMNS = 32
_MOST_JUDGED_COLUMNS = 1000


def structure_of_contents(
    X: Any, labels: list[pl.Series], no_features: list[str], duplicates: Duplicates, keyed: bool
) -> Structure | None:
    """The structure of a frame, a dense or sparse array, or a list of texts, records or rows.

    None for anything else, such as the row numbers or the zeros that stand in for an `X`. Unless
    the rows are to be `keyed` by their contents, it may also be None if none has a copy.
    """
    if not no_features and (matrix := _as_matrix(X)) is not None:
        indexed = _of_matrix(matrix, keyed)
    else:
        indexed = _of_table(X, Roles(drop=tuple(no_features)), keyed)
    if indexed is None:
        return None
    index, features = indexed
    if not len(repeats_in(index["twin"].to_numpy())):
        return Structure(index["content"].to_numpy())
    index = index.with_columns(label.alias("label") for label in labels[:1])
    return structure_of(with_copies(index, features(), duplicates), Roles())


def _of_matrix(matrix: Array, keyed: bool) -> _Indexed | None:
    salts = mix(np.arange(matrix.shape[1], dtype=np.uint64))
    if not keyed and matrix.shape[1] > FEW_COLUMNS:
        few = row_sums(matrix[:, :FEW_COLUMNS], salts[:FEW_COLUMNS], canonical=False)
        if not len(repeats_in(few)):
            return None
    hashes = row_sums(matrix, salts, canonical=False)
    # Some of a picture's pixels are enough to tell whether chance could repeat it.
    judged = matrix[:, :: -(-matrix.shape[1] // _MOST_JUDGED_COLUMNS)]
    return (
        pl.DataFrame({"content": hashes, "twin": hashes}),
        lambda: pl.DataFrame(judged, orient="row").lazy().cast(pl.Float64).fill_nan(None),
    )


def _of_table(X: Any, roles: Roles, keyed: bool) -> _Indexed | None:
    unread = None
    if whole := Frame.of(X):
        X, unread = whole.set_aside(roles.drop, exact=keyed)
    if unread is not None and not keyed:
        return None
    if (frame := _as_frame(X)) is None:
        return None
    # Text is compared as it is, so that a column of ambiguous dates is no obstacle.
    texts = tuple(name for name, dtype in frame.schema.items() if dtype == pl.String)
    table = read_table(frame, ReadOptions(text=tuple(map(str.strip, texts))))
    index = row_index(table, roles, unread=unread)
    return index, lambda: table.values(roles.features(table.columns))


def _as_matrix(X: Any) -> Array | None:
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


def _folded(sparse: Any) -> Floats:
    """A few dense columns of weighted sums, which are equal where the sparse rows are."""
    rows = sparse.tocsr()
    if not rows.has_canonical_format:
        rows = rows.copy()
        rows.sum_duplicates()
    width = min(rows.shape[1], _FOLDED_COLUMNS)
    weights = mix(rows.indices.astype(np.uint64))
    weights >>= np.uint64(40)
    weights[rows.indices < width] = 1
    # With no more columns than the width, the mask leaves each as it is.
    folded = rows.data * weights.astype(np.float64), rows.indices & (_FOLDED_COLUMNS - 1)
    return np.asarray(type(rows)((*folded, rows.indptr), (rows.shape[0], width)).toarray())
