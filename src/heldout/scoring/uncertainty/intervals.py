"""The one interval routine: from a value and its variance to limits that respect its range."""

import math
from dataclasses import dataclass
from statistics import NormalDist

from heldout.phrases import Phrase, say
from heldout.scoring.metrics.influence import Measured
from heldout.scoring.results import Estimate
from heldout.scoring.uncertainty.design import Design, Spread

_ROUNDING = 1e-26
"""A variance below this, relative to the value's square, is rounding error."""
_MOST_EXPONENT = 30.0
_PARTIAL_MISS = 0.5
_MANY = 500


@dataclass(frozen=True)
class Judged:
    """An estimate, and the spread behind it where there is one."""

    estimate: Estimate
    spread: Spread | None = None


def normal_point(confidence: float) -> float:
    return -NormalDist().inv_cdf((1 - confidence) / 2)


def student_point(confidence: float, freedom: float) -> float:
    if freedom >= _MANY:
        # The first term of the expansion is right to 1 part in 10,000, and spares a slow import.
        point = normal_point(confidence)
        return point + (point**3 + point) / (4 * freedom)
    from scipy.special import stdtrit

    return float(stdtrit(max(freedom, 1), 0.5 + confidence / 2))


def tail_point(confidence: float, spread: Spread) -> float:
    """The critical value when a few units may dominate.

    Their allowance is a rule of thumb for 95%. Beyond that it grows as the normal point does.
    """
    usual = min(confidence, 0.95)
    allowance = student_point(usual, spread.tail_freedom) / normal_point(usual)
    ordinary = student_point(confidence, max(spread.effective - 1, spread.tail_freedom))
    return max(allowance * normal_point(confidence), ordinary)


def wilson(share: float, slack: float) -> tuple[float, float]:
    """Wilson's limits; `slack` is the squared critical value over the number of rows."""
    centre, half = share + slack / 2, math.sqrt(slack * share * (1 - share) + slack**2 / 4)
    low, high = (centre - half) / (1 + slack), (centre + half) / (1 + slack)
    return min(max(low, 0.0), share), max(min(high, 1.0), share)


def too_few_units() -> Phrase:
    return say("Too few independent rows, groups or time blocks to give an interval.")


def no_variation() -> Phrase:
    return say("The rows show no variation from which to give an interval.")


def is_steady(spread: Spread, value: float) -> bool:
    """Whether no unit moves the value."""
    return spread.variance <= _ROUNDING * value * value


def judge(measured: Measured | Phrase, design: Design, rows: int, confidence: float) -> Judged:
    if isinstance(measured, Phrase):
        return Judged(Estimate(None, reason=measured))
    spread = design.spread(design.deviate(measured, rows))
    if spread is None:
        return Judged(Estimate(measured.value, reason=too_few_units()))
    capacity = design.capacity(measured, spread, rows)
    if measured.scale in ("loss", "r2"):
        limits = _loss_limits(measured, spread, capacity, confidence)
    else:
        limits = _share_limits(measured, spread, capacity, confidence, design)
    value = measured.value
    if limits is None:
        return Judged(Estimate(value, reason=no_variation()), spread)
    return Judged(Estimate(value, min(limits[0], value), max(limits[1], value)), spread)


def _loss_limits(
    measured: Measured, spread: Spread, capacity: float, confidence: float
) -> tuple[float, float] | None:
    """Symmetric on the log scale, and wider the more that a few units dominate."""
    loss = 1 - measured.value if measured.scale == "r2" else measured.value
    if loss > 0 and not is_steady(spread, loss):
        reach = tail_point(confidence, spread) * math.sqrt(spread.variance) / loss
        factor = math.exp(min(reach, _MOST_EXPONENT))
        low, high = loss / factor, loss * factor
    elif measured.miss:
        low, high, capacity = 0, loss, min(capacity, spread.effective)
    else:
        return None
    # Rows without a miss cannot show that misses never happen.
    unseen = wilson(0, normal_point(confidence) ** 2 / capacity)[1]
    high = min(max(high, loss + unseen * measured.miss), measured.ceiling)
    return (1 - high, 1 - low) if measured.scale == "r2" else (low, high)


def _share_limits(
    measured: Measured, spread: Spread, capacity: float, confidence: float, design: Design
) -> tuple[float, float]:
    """Wilson's interval, at the number of independent rows that the variance is worth."""
    share, variance, scale = measured.value, spread.variance, measured.scale
    if scale in ("f1", "macro_f1"):
        share, variance = share / (2 - share), 4 * variance / (2 - share) ** 4
    elif scale == "correlation":
        share, variance = (share + 1) / 2, variance / 4
    steady = is_steady(spread, 1) or share in (0, 1)
    if scale == "macro_f1" and (steady or measured.capped):
        capacity /= 2  # One error counts against two classes.
    worth = spread.effective if steady else share * (1 - share) / variance
    freedom = spread.effective - 1
    if not design.by_row:
        # Few and skewed units lie between what their sizes allow and what their tails do.
        freedom = math.sqrt(freedom * min(freedom, spread.tail_freedom))
    point, counted = student_point(confidence, freedom), scale in ("proportion", "f1")
    if design.plain and counted:
        low, high = wilson(share, normal_point(confidence) ** 2 / capacity)
    elif worth <= capacity or counted or steady or measured.capped:
        low, high = wilson(share, point**2 / min(worth, capacity))
    else:
        claimed = max(tail_point(confidence, spread), point) ** 2 / worth
        low, high = _beyond_capacity(share, claimed, point**2 / capacity)
    if scale in ("f1", "macro_f1"):
        return 2 * low / (1 + low), 2 * high / (1 + high)
    return (2 * low - 1, 2 * high - 1) if scale == "correlation" else (low, high)


def _beyond_capacity(share: float, claimed: float, at_capacity: float) -> tuple[float, float]:
    """A score such as AUC can vary less than a proportion does, since its rows miss by degrees.

    That is believed as far as the tails allow, with room left for partial misses not yet seen.
    """
    low, high = wilson(share, min(claimed, at_capacity))
    unseen = wilson(0, at_capacity)[1] * _PARTIAL_MISS
    return min(low, share * (1 - unseen)), max(high, share + (1 - share) * unseen)
