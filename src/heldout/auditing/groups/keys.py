"""Keys: the columns whose values together name a group of rows."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from heldout.auditing.columns import column, draw
from heldout.numeric import Positions
from heldout.splitting.rows.codes import Codes
from heldout.tables.hashing import mix, row_hash

Key = tuple[str, ...]

_FEWEST_GROUPS = 10
_GROUPS_IN_A_SAMPLE = 300


def key_hashes(frame: pl.DataFrame, key: Sequence[str]) -> NDArray[np.uint64]:
    """One hash a row, which is 0 where every column of the key is missing."""
    return frame.select(row_hash({name: frame[name].dtype for name in key})).to_series().to_numpy()


def key_codes(frame: pl.DataFrame, key: Sequence[str]) -> Codes:
    """Consecutive codes for the values of a key. A row without a value has a code of its own."""
    hashes = key_hashes(frame, key)
    codes = dense_codes(hashes, hashes != 0)
    return np.where(codes < 0, codes.max(initial=-1) + np.cumsum(codes < 0), codes)


def dense_codes(values: NDArray[Any], known: NDArray[np.bool_]) -> Codes:
    """Each value's place among the distinct ones, or -1 where it is not known."""
    codes = np.full(len(values), -1)
    codes[known] = np.unique(values[known], return_inverse=True)[1]
    return codes


def kept_apart(train: pl.DataFrame, held: pl.DataFrame, besides: str | None) -> tuple[Key, ...]:
    """The column whose values repeat within the training rows, yet are new in the held-out ones."""
    levels = {}
    for name in train.columns:
        old, new = column(train, name), column(held, name)
        count, filled = old.n_unique() - old.has_nulls(), len(old) - old.null_count()
        repeats = _FEWEST_GROUPS <= count <= filled / 2 and filled > len(train) / 2
        enough = name != besides and len(new) - new.null_count() >= _FEWEST_GROUPS
        if repeats and enough and (set(old.to_list()) - {None}).isdisjoint(new.to_list()):
            levels[name] = count
    return ((min(levels, key=levels.__getitem__),),) if levels else ()


def whole_groups(hashes: NDArray[np.uint64], most: int) -> Positions:
    """Up to so many rows, in whole groups. Groups so large that few would fit are thinned."""
    mixed = mix(hashes)
    distinct, sizes = np.unique(mixed, return_counts=True)
    fitting = int(np.searchsorted(np.cumsum(sizes), most))
    last = distinct[min(max(fitting, _GROUPS_IN_A_SAMPLE), len(distinct) - 1)]
    return draw(np.flatnonzero(mixed <= last), most)
