"""Keys and copies from the `X` that scikit-learn hands to a cross-validator."""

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
from heldout.tables.arrays import as_series
from heldout.tables.hashing import mix
from heldout.tables.reading import read_table
from heldout.tables.roles import Roles

_CELLS_AT_ONCE = 65_536


def structure_of_contents(
    X: Any, labels: list[pl.Series], no_features: list[str], duplicates: Duplicates
) -> Structure | None:
    """The structure of a frame, a matrix or a list of texts; None for anything else."""
    is_frame = hasattr(X, "columns")
    if not (is_frame or isinstance(X, np.ndarray | list) or hasattr(X, "iloc")) or not len(X):
        return None
    first = np.asarray(X[:1], object if isinstance(X, list) else None)
    if first.ndim == 2 and first.size and first.dtype.kind in "biuf" and not no_features:
        index, features = _of_numbers(np.asarray(X))
    elif is_frame or (first.ndim == 1 and isinstance(first[0], str)):
        try:
            table = read_table(X if is_frame else as_series(X, "text").to_frame())
            roles = Roles(drop=tuple(no_features))
            index, features = row_index(table, roles), table.values(roles.features(table.columns))
        except InputError:
            # A model may well take what is no table here.
            return None
    else:
        return None
    index = index.with_columns(label.alias("label") for label in labels[:1])
    return structure_of(with_copies(index, features, duplicates), Roles())


def _of_numbers(matrix: NDArray[Any]) -> tuple[pl.DataFrame, pl.LazyFrame]:
    """A matrix may have many thousands of columns, so it becomes a frame only if rows repeat."""
    hashes = _row_hashes(matrix)
    index = pl.DataFrame({"content": hashes, "twin": hashes})
    if not len(repeats_in(hashes)):
        return index, pl.LazyFrame()
    return index, pl.DataFrame(matrix, orient="row").lazy().cast(pl.Float64).fill_nan(None)


def _row_hashes(matrix: NDArray[Any]) -> Keys:
    salts = mix(np.arange(matrix.shape[1], dtype=np.uint64))
    hashes = np.empty(len(matrix), np.uint64)
    step = max(1, _CELLS_AT_ONCE // len(salts))
    for start in range(0, len(matrix), step):
        # Adding zero turns -0.0 into 0.0.
        block = matrix[start : start + step].astype(np.float64, order="C") + 0.0
        block[np.isnan(block)] = np.nan
        cells = mix((block.view(np.uint64) ^ salts).ravel())
        hashes[start : start + step] = cells.reshape(block.shape).sum(axis=1)
    return hashes
