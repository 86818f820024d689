"""The `heldout_id` of exports and predictions files."""

from typing import overload

import numpy as np
import polars as pl
from numpy.typing import NDArray

ID_COLUMN = "heldout_id"
# A letter in front stops Excel and pandas from rounding the digits as a number.
ID_PREFIX = "h"


@overload
def id_text(ids: pl.Expr) -> pl.Expr: ...
@overload
def id_text(ids: NDArray[np.uint64] | pl.Series) -> pl.Series: ...
def id_text(ids: NDArray[np.uint64] | pl.Series | pl.Expr) -> pl.Series | pl.Expr:
    if isinstance(ids, pl.Expr):
        return pl.concat_str(pl.lit(ID_PREFIX), ids).alias(ID_COLUMN)
    return pl.DataFrame({ID_COLUMN: ids}).select(id_text(pl.first())).to_series()


def id_numbers(texts: pl.Series) -> pl.Series:
    """The inverse of `id_text`: UInt64, with null for a text that is no such id."""
    digits = texts.cast(pl.String).str.strip_chars().str.extract(rf"(?i)^{ID_PREFIX}([0-9]+)$")
    return digits.cast(pl.UInt64, strict=False)
