"""Tell a column that was prepared in another way from one that has merely drifted.

Drift moves or reshapes a distribution. Other units and normalising keep its shape, and change
its scale by an amount that has a name.
"""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np
import polars as pl

from heldout.auditing.columns import as_floats, standardised
from heldout.auditing.comparing.distances import chance_gap, largest_gap
from heldout.numeric import Floats
from heldout.phrases import Phrase, number, say

_QUANTILES = np.linspace(0.05, 0.95, 19)
_FEWEST_OLD = 20
_FEWEST_FOR_A_SHAPE = 8
LEAST_GAP = 0.15
# Miles, pounds, inches, feet, calories, square feet; months, hours, minutes, days, seconds.
_UNITS = (1.609, 2.205, 2.54, 3.281, 4.184, 10.764, 12, 24, 60, 365, 3600)
_FACTORS = np.array([*(10.0**power for power in range(1, 10)), *_UNITS])
_MOST_SLACK = 0.35
_LEAST_FACTOR = 1.5
_WORTH_A_QUESTION = 2
_BEYOND_GROWTH = 8
_BEYOND_DRIFT = 20
_CONVERSIONS: tuple[Callable[[Floats], Floats], ...] = (
    lambda celsius: 1.8 * celsius + 32,
    lambda celsius: celsius + 273.15,
)
_LOGARITHMS: tuple[Callable[[Floats], Floats], ...] = (np.log, np.log1p, np.log10)

_Cause = tuple[Phrase, bool]
"""What was done, and whether that is certain."""


@dataclass(frozen=True)
class Rescaling:
    """What seems to have been done to one side, and whether that is certain."""

    cause: Phrase
    certain: bool
    old: str
    new: str


def find_rescaling(
    values: Iterable[pl.Series], columns: int, units: tuple[float, float], later: bool
) -> Rescaling | None:
    """`values` are the old and the new, and `units` caps the independent rows of each.

    `columns` is how many are being examined. `later` says that the new rows are from a later time,
    in which an amount may well have doubled.
    """
    old, new = map(_sorted_numbers, values)
    if len(old) < _FEWEST_OLD or not len(new) or old[0] == old[-1]:
        return None
    sides = _Sides(old, new, columns, units)
    # A column that is mostly zero shows its units only in the other rows.
    sizes = _Sides(np.sort(np.abs(old[old != 0])), np.sort(np.abs(new[new != 0])), columns, units)
    least = _BEYOND_GROWTH if later else _LEAST_FACTOR
    factor = _factor(sizes, least) if _same_signs(sides) else None
    found = factor if factor and factor[1] else _remapped(sides) or _far_off(sizes) or factor
    return found and Rescaling(*found, _usual_range(old), _usual_range(new))


@dataclass(frozen=True)
class _Sides:
    old: Floats
    new: Floats
    columns: int
    most_units: tuple[float, float]

    @property
    def units(self) -> tuple[float, float]:
        return min(len(self.old), self.most_units[0]), min(len(self.new), self.most_units[1])

    @property
    def noise(self) -> float:
        return math.sqrt(sum(1 / each for each in self.units))

    def differ(self) -> bool:
        if len(self.old) < _FEWEST_OLD or len(self.new) < _FEWEST_FOR_A_SHAPE:
            return False
        if largest_gap(self.old, self.new) < max(LEAST_GAP, chance_gap(*self.units, self.columns)):
            return False
        # Codes and ratings that keep their values have changed their shares, not their units.
        levels = np.unique(self.old)
        return len(levels) > 12 or not np.isin(self.new, levels).all()

    def fit(self, old: Floats, new: Floats) -> bool:
        """Whether two sets of quantiles are the same, within noise."""
        spread = np.abs(old - old.mean()).mean()
        return bool(np.abs(new - old).mean() <= (0.1 + 1.6 * self.noise) * spread + 1e-9)


def _factor(sizes: _Sides, least: float) -> _Cause | None:
    """One side is the other times a number."""
    if not sizes.differ():
        return None
    old, new = (np.log(_quantiles(side)) for side in (sizes.old, sizes.new))
    step = float((new - old).mean())
    if abs(step) < math.log(least) or not sizes.fit(old, new - step):
        return None
    error = 3 * float(np.log(sizes.old).std()) * sizes.noise + 0.01
    misses = np.abs(np.log(_FACTORS) - abs(step))
    # The nearer a factor is to 1, the likelier drift is to hit it, so the closer it must be hit.
    named = np.flatnonzero(
        misses <= np.minimum(error, np.where(_FACTORS < 10, 0.04 * np.log(_FACTORS), 0.4))
    )
    factor = float(_FACTORS[named[0]]) if len(named) else math.exp(abs(step))
    if not len(named) and factor < _WORTH_A_QUESTION:
        return None
    times = f"{factor:,.4g}" if factor < 1000 else f"{factor:,.0f}"
    if step > 0:
        cause = say("The values are about {times} times as large, as in other units.", times=times)
    else:
        cause = say("The values are about {times} times as small, as in other units.", times=times)
    return cause, bool(len(named)) or factor >= _BEYOND_DRIFT


def _remapped(sides: _Sides) -> _Cause | None:
    """One side was normalised, converted between temperature scales, or put on a log scale."""
    if not sides.differ():
        return None
    for raw, made in ((sides.old, sides.new), (sides.new, sides.old)):
        before, after = _quantiles(raw), _quantiles(made)
        if _normalised(raw, made, sides.noise) and sides.fit(
            standardised(before), standardised(after)
        ):
            return say("One side seems to have been normalised, and the other not."), True
        if any(sides.fit(convert(before), after) for convert in _CONVERSIONS):
            return say("The two sides seem to use different temperature scales."), True
        wide = before[0] >= 0 and before[-1] > 10
        with np.errstate(divide="ignore", invalid="ignore"):
            if wide and any(sides.fit(log(before), after) for log in _LOGARITHMS):
                return say("One side seems to hold the logarithm of the other."), True
    return None


def _normalised(raw: Floats, made: Floats, noise: float) -> bool:
    mean, spread = abs(made.mean()), made.std()
    # Without a cap, a few rows of any small numbers would pass for standardised ones.
    slack = min(3 * noise, _MOST_SLACK)
    if mean <= 0.1 + slack and abs(spread - 1) <= 0.15 + slack:
        to_the_digit = mean < 1e-3 and abs(spread - 1) < 1e-3 + 1 / len(made)
        return bool(to_the_digit or abs(raw.mean()) > 8 or not 0.25 < raw.std() < 4)
    within_one = made[0] >= -0.2 and made[-1] <= 1.2 and made[-1] - made[0] > 0.3
    return bool(within_one and raw[-1] - raw[0] > 4)


def _far_off(sizes: _Sides) -> _Cause | None:
    """Nearly every value is of another order of size. This needs no shape, so one row will do."""
    old, new = sizes.old, sizes.new
    if len(old) < _FEWEST_OLD or not len(new) or old[0] == old[-1]:
        return None
    step = math.log(np.median(new)) - math.log(np.median(old))
    # Sizes that come close to zero can be ever so small by chance.
    may_shrink = old[0] > np.median(old) / 20 or len(new) >= 4
    outside = new > 3 * old[-1] if step > 0 else (new < old[0] / 3) & may_shrink
    deviations = 6 if len(new) < 4 else 4
    if outside.mean() < 0.8 or abs(step) < max(math.log(8), deviations * np.log(old).std()):
        return None
    return say("The values are of another order of size."), True


def _same_signs(sides: _Sides) -> bool:
    return bool(abs((sides.old < 0).mean() - (sides.new < 0).mean()) <= 0.1 + 1.5 * sides.noise)


def _sorted_numbers(values: pl.Series) -> Floats:
    numbers = as_floats(values)
    # Anything larger would overflow when it is squared.
    return np.sort(numbers[np.abs(numbers) < 1e150])


def _quantiles(ordered: Floats) -> Floats:
    return ordered[(_QUANTILES * len(ordered)).astype(np.intp)]


def _usual_range(ordered: Floats) -> str:
    low, high = _quantiles(ordered)[[0, -1]]
    low, high = (low, high) if low < high else ordered[[0, -1]]
    return " … ".join(dict.fromkeys(number(float(end)) for end in (low, high)))
