"""How far apart two samples of a column are, and whether chance explains it."""

import math

import numpy as np
import polars as pl
from numpy.typing import NDArray

from heldout.tables.arrays import factorize

Floats = NDArray[np.float64]

FALSE_ALARMS = 1e-3
"""How often a table's columns may, between them, be called different by chance."""

_MOST_CATEGORIES = 12


def as_floats(values: pl.Series) -> Floats:
    """A number, Boolean or date column, with NaN for what is missing or infinite."""
    numbers = values.to_physical().cast(pl.Float64).to_numpy()
    return np.where(np.isfinite(numbers), numbers, np.nan)


def largest_gap(old: Floats, new: Floats) -> float:
    """The Kolmogorov-Smirnov distance between two sorted samples."""
    gaps = [
        np.searchsorted(old, new, side) / len(old) - np.searchsorted(new, new, side) / len(new)
        for side in ("left", "right")
    ]
    return float(np.abs(gaps).max())


def chance_gap(old_units: float, new_units: float, comparisons: float) -> float:
    """The gap between two shares that chance seldom exceeds in so many comparisons.

    This is Hoeffding's bound, which holds for samples of any size, a single row included.
    """
    spread = 1 / old_units + 1 / new_units
    return math.sqrt(spread * math.log(2 * comparisons / FALSE_ALARMS) / 2)


def distance(old: pl.Series, new: pl.Series) -> tuple[float, int]:
    """The share of rows by which two samples differ, and how many comparisons that took."""
    if old.dtype != pl.String:
        # Missing values sort first, so that a change in their share counts too.
        ordered = [np.sort(np.nan_to_num(as_floats(side), nan=-np.inf)) for side in (old, new)]
        return largest_gap(*ordered), 1
    codes = factorize(pl.concat([old, new]))[0] + 1
    commonest_first = np.argsort(-np.bincount(codes), kind="stable")
    codes = np.minimum(np.argsort(commonest_first), _MOST_CATEGORIES)[codes]
    count = int(codes.max()) + 1
    shares = [
        np.bincount(side, minlength=count) / len(side) for side in np.split(codes, [len(old)])
    ]
    return float(np.abs(shares[0] - shares[1]).sum() / 2), 2 ** (count - 1)
