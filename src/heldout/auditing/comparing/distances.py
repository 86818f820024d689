"""How far apart two samples of a column are, and whether chance explains it."""

import math

import numpy as np
import polars as pl
from numpy.typing import NDArray

from heldout.auditing.columns import as_floats
from heldout.numeric import Floats
from heldout.tables.arrays import factorize

_FALSE_ALARMS = 1e-3
"""How often a table's columns may, between them, be called different by chance."""

_MOST_CATEGORIES = 12
_STEP = 0.025


def largest_gap(old: Floats, new: Floats) -> float:
    """The Kolmogorov-Smirnov distance between two sorted samples."""
    gaps = [
        np.searchsorted(old, new, side) / len(old) - np.searchsorted(new, new, side) / len(new)
        for side in ("left", "right")
    ]
    return float(np.abs(gaps).max())


def may_differ(old: Floats, new: Floats, gap: float) -> NDArray[np.bool_]:
    """Which lines could be this far apart, by a glance at their quantiles. NaN is left out.

    Where the distance reaches `gap`, some quantile of one side lies above the other side's
    quantile of nearly `gap` more.
    """
    low = np.arange(0, 1 - gap + _STEP, _STEP)
    shares = np.r_[low, low + gap - 1.01 * _STEP]
    (old_low, old_high), (new_low, new_high) = (
        np.split(_quantiles(side, shares), 2, axis=1) for side in (old, new)
    )
    return np.asarray(((old_high < new_low) | (new_high < old_low)).any(axis=1))


def _quantiles(lines: Floats, shares: Floats) -> Floats:
    counts = np.count_nonzero(~np.isnan(lines), axis=1, keepdims=True)
    places = np.minimum((shares * counts + 1e-9).astype(np.intp), counts - 1)
    return np.take_along_axis(np.sort(lines), places, axis=1)


def chance_gap(old_units: float, new_units: float, comparisons: float) -> float:
    """The gap between two shares that chance seldom exceeds in so many comparisons.

    This is Hoeffding's bound, which holds for samples of any size, a single row included.
    """
    spread = 1 / old_units + 1 / new_units
    return math.sqrt(spread * math.log(2 * comparisons / _FALSE_ALARMS) / 2)


def missing_first(numbers: Floats) -> Floats:
    """Missing values as the lowest, so that a change in their share counts too."""
    return np.where(np.isnan(numbers), -np.inf, numbers)


def distance(old: pl.Series, new: pl.Series) -> tuple[float, int]:
    """The share of rows by which two samples differ, and how many comparisons that took."""
    if old.dtype != pl.String:
        return largest_gap(*(np.sort(missing_first(as_floats(side))) for side in (old, new))), 1
    codes = factorize(pl.concat([old, new]))[0] + 1
    commonest_first = np.argsort(-np.bincount(codes), kind="stable")
    codes = np.minimum(np.argsort(commonest_first), _MOST_CATEGORIES)[codes]
    count = int(codes.max()) + 1
    shares = [
        np.bincount(side, minlength=count) / len(side) for side in np.split(codes, [len(old)])
    ]
    return float(np.abs(shares[0] - shares[1]).sum() / 2), 2 ** (count - 1)
