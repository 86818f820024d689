"""The one interval routine: from a value and its variance to limits that respect its range."""

import math
from dataclasses import dataclass

from scipy.special import ndtri, stdtrit

from heldout.phrases import Phrase, say
from heldout.scoring.design import Design, Spread
from heldout.scoring.influence import Measured
from heldout.scoring.results import Estimate

_ROUNDING = 1e-26
"""A variance below this, relative to the value's square, is rounding error."""
_MOST_EXPONENT = 30.0


@dataclass(frozen=True)
class Judged:
    """An estimate, and the spread behind it where there is one."""

    estimate: Estimate
    spread: Spread | None = None


def normal_point(confidence: float) -> float:
    return float(ndtri(0.5 + confidence / 2))


def student_point(confidence: float, freedom: float) -> float:
    return float(stdtrit(max(freedom, 1), 0.5 + confidence / 2))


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
    return spread.variance <= _ROUNDING * value**2


def judge(measured: Measured | Phrase, design: Design, rows: int, confidence: float) -> Judged:
    if isinstance(measured, Phrase):
        return Judged(Estimate(None, reason=measured))
    spread = design.spread(design.deviate(measured))
    if spread is None:
        return Judged(Estimate(measured.value, reason=too_few_units()))
    if measured.scale in ("loss", "r2"):
        return Judged(_loss_estimate(measured, spread, confidence), spread)
    low, high = _share_limits(measured, spread, design, rows, confidence)
    value = measured.value
    return Judged(Estimate(value, min(low, value), max(high, value)), spread)


def _loss_estimate(measured: Measured, spread: Spread, confidence: float) -> Estimate:
    """Symmetric on the log scale, and wider the more that a few units dominate."""
    loss = 1 - measured.value if measured.scale == "r2" else measured.value
    if loss <= 0 or is_steady(spread, loss):
        return Estimate(measured.value, reason=no_variation())
    reach = student_point(confidence, spread.tail_freedom) * math.sqrt(spread.variance) / loss
    factor = math.exp(min(reach, _MOST_EXPONENT))
    low, high = loss / factor, min(loss * factor, measured.ceiling)
    if measured.scale == "r2":
        low, high = 1 - high, 1 - low
    return Estimate(measured.value, low, high)


def _share_limits(
    measured: Measured, spread: Spread, design: Design, rows: int, confidence: float
) -> tuple[float, float]:
    """Wilson's interval, at the number of independent rows that the variance is worth."""
    share, variance = measured.value, spread.variance
    if measured.scale in ("f1", "macro_f1"):
        share, variance = share / (2 - share), 4 * variance / (2 - share) ** 4
    elif measured.scale == "correlation":
        share, variance = (share + 1) / 2, variance / 4
    capacity = design.capacity(measured, rows)
    if design.plain and measured.scale in ("proportion", "f1"):
        slack = normal_point(confidence) ** 2 / capacity
    else:
        steady = is_steady(spread, 1) or share in (0, 1)
        worth = spread.effective if steady else share * (1 - share) / variance
        slack = student_point(confidence, spread.effective - 1) ** 2 / min(worth, capacity)
    low, high = wilson(share, slack)
    if measured.scale in ("f1", "macro_f1"):
        return 2 * low / (1 + low), 2 * high / (1 + high)
    return (2 * low - 1, 2 * high - 1) if measured.scale == "correlation" else (low, high)
