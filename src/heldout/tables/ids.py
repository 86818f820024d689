"""The `heldout_id` of exports and predictions files."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

ID_COLUMN = "heldout_id"
# A letter in front stops Excel and pandas from rounding the digits as a number.
ID_PREFIX = "h"


def id_text(ids: NDArray[np.uint64] | pl.Series) -> pl.Series:
    return (ID_PREFIX + pl.Series(ids).cast(pl.String)).alias(ID_COLUMN)


def id_numbers(texts: pl.Series) -> pl.Series:
    """The inverse of `id_text`: UInt64, with null for a text that is no such id."""
    digits = texts.cast(pl.String).str.strip_chars().str.extract(rf"(?i)^{ID_PREFIX}([0-9]+)$")
    return digits.cast(pl.UInt64, strict=False)
