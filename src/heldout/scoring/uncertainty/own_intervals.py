"""A user's own metric, whose interval comes from computing it again on parts of the rows."""

import math
import warnings
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from heldout.numeric import Array
from heldout.phrases import say
from heldout.scoring.metrics.influence import Field
from heldout.scoring.metrics.sample import Sample
from heldout.scoring.results import Estimate
from heldout.scoring.uncertainty.design import Design, Deviate, Deviations
from heldout.scoring.uncertainty.intervals import (
    Judged,
    is_steady,
    no_variation,
    tail_point,
    too_few_units,
    wilson,
)

MOST_BUNDLES = 63
_FEWEST_TO_HALVE = 15


@dataclass(frozen=True)
class OwnMetric:
    """`on` binds the metric to a sample, and gives its value for some of that sample's rows."""

    name: str
    on: Callable[[Sample], Callable[[Array], float]]
    higher_is_better: bool = True


def own_value(metric: OwnMetric, sample: Sample) -> Estimate:
    """The value alone, where the function may well find nothing to measure, as on a baseline."""
    value = _quietly(metric.on(sample), np.ones(len(sample.truth), bool))
    return Estimate(value) if math.isfinite(value) else _no_number()


def judge_own(
    metric: OwnMetric, sample: Sample, design: Design, confidence: float, quietly: bool = False
) -> tuple[Judged, Deviate]:
    compute, rows = metric.on(sample), len(sample.truth)
    everything = np.ones(rows, bool)
    value = _quietly(compute, everything) if quietly else compute(everything)
    if not math.isfinite(value):
        return Judged(_no_number()), lambda _: None

    def deviate(unit: Array | None) -> Deviations | None:
        bundle, halved = _bundles(unit, rows)
        share = np.bincount(bundle, sample.weight)
        share = share / share.sum()
        if np.count_nonzero(share) < 2:
            return None
        falls = _by_halves(compute, bundle, value) if halved else np.array([math.nan])
        if not np.isfinite(falls).all():
            falls = value - np.array([_quietly(compute, bundle != at) for at in range(len(share))])
        if not np.isfinite(falls).all():
            return None
        return Deviations(Field(falls), int(np.count_nonzero(share)), 1 / float(share @ share))

    spread = design.spread(deviate)
    if spread is None:
        return Judged(Estimate(value, reason=too_few_units())), deviate
    if is_steady(spread, value):
        return Judged(Estimate(value, reason=no_variation()), spread), deviate
    reach = tail_point(confidence, spread) * math.sqrt(spread.variance)
    limits = [value - reach, value + reach]
    if sample.target.classes and 0 < value < 1:
        # It may be a share, which is least sure on the side away from the nearer bound.
        limits += wilson(value, reach**2 / (value * (1 - value)))
    return Judged(Estimate(value, min(limits), max(limits)), spread), deviate


def _no_number() -> Estimate:
    return Estimate(None, reason=say("The metric's function gave no finite number."))


def _bundles(unit: Array | None, rows: int) -> tuple[Array, bool]:
    """Each row's bundle, and whether small units were dealt at random into 2^k - 1 of them."""
    units = rows if unit is None else int(unit.max()) + 1
    if units < (_FEWEST_TO_HALVE if unit is None else MOST_BUNDLES + 1):
        return np.arange(rows) if unit is None else unit, False
    count = min(2 ** ((units + 1).bit_length() - 1) - 1, MOST_BUNDLES)
    dealt = np.random.default_rng(0).permutation(units) % count
    return dealt if unit is None else dealt[unit], True


def _by_halves(compute: Callable[[Array], float], bundle: Array, value: float) -> Array:
    """Each bundle's fall, from balanced half-samples whose rows are taken twice.

    For a mean this equals leaving out one bundle at a time. It also serves a metric that moves in
    jumps, such as a median, which hardly notices one small bundle.
    """
    codes = np.arange(1, bundle.max() + 2)
    in_half = np.bitwise_count(codes[:, None] & codes) % 2 == 0
    halves = [_quietly(compute, np.flatnonzero(kept[bundle]).repeat(2)) for kept in in_half]
    with np.errstate(invalid="ignore"):
        falls = np.where(in_half, 1, -1) @ (np.array(halves) - value) / (len(codes) + 1)
        return np.asarray(falls - falls.mean())


def _quietly(compute: Callable[[Array], float], kept: Array) -> float:
    """Without one unit a class may vanish; the function's complaint is then no news to its user."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            return compute(kept)
        except (ValueError, ZeroDivisionError):
            return math.nan
