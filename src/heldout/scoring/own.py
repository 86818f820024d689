"""A user's own metric, whose interval comes from computing it again without each unit."""

import math
import warnings
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from heldout.phrases import say
from heldout.scoring.design import Design, Deviate, Deviations
from heldout.scoring.influence import Field
from heldout.scoring.inputs import Array
from heldout.scoring.intervals import Judged, is_steady, no_variation, tail_point, too_few_units
from heldout.scoring.results import Estimate
from heldout.scoring.sample import Sample

MOST_BUNDLES = 50


@dataclass(frozen=True)
class OwnMetric:
    """`on` binds the metric to a sample, and gives its value for a mask of that sample's rows."""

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
        bundle = _bundles(np.arange(rows) if unit is None else unit)
        share = np.bincount(bundle, sample.weight)
        share = share / share.sum()
        if np.count_nonzero(share) < 2:
            return None
        without = [_quietly(compute, bundle != code) for code in range(len(share))]
        falls = value - np.array(without)
        if not np.isfinite(falls).all():
            return None
        return Deviations(Field(falls), int(np.count_nonzero(share)), 1 / float(share @ share))

    spread = design.spread(deviate)
    if spread is None:
        return Judged(Estimate(value, reason=too_few_units())), deviate
    if is_steady(spread, value):
        return Judged(Estimate(value, reason=no_variation()), spread), deviate
    reach = tail_point(confidence, spread) * math.sqrt(spread.variance)
    return Judged(Estimate(value, value - reach, value + reach), spread), deviate


def _no_number() -> Estimate:
    return Estimate(None, reason=say("The metric's function gave no finite number."))


def _bundles(unit: Array) -> Array:
    """Many units are dealt at random into a few bundles, which bounds the calls."""
    units = int(unit.max()) + 1
    if units <= MOST_BUNDLES:
        return unit
    return np.asarray((np.random.default_rng(0).permutation(units) % MOST_BUNDLES)[unit])


def _quietly(compute: Callable[[Array], float], kept: Array) -> float:
    """Without one unit a class may vanish; the function's complaint is then no news to its user."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            return compute(kept)
        except (ValueError, ZeroDivisionError):
            return math.nan
