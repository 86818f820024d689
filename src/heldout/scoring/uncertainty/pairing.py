"""The difference between two scores on the same rows, with its interval."""

import math
from collections.abc import Iterator

from heldout.numeric import Array
from heldout.phrases import Phrase, say
from heldout.scoring.metrics.influence import Field, Measured
from heldout.scoring.results import Estimate, Verdict
from heldout.scoring.uncertainty.design import Design, Deviate, Deviations, Spread, independent
from heldout.scoring.uncertainty.intervals import (
    Judged,
    is_steady,
    normal_point,
    tail_point,
    too_few_units,
)


def paired(
    sides: tuple[Judged, Judged],
    deviate: Deviate,
    design: Design,
    confidence: float,
    *,
    counted_rows: int | None = None,
) -> Estimate:
    """The first minus the second. `counted_rows` marks accuracy on that many independent rows."""
    first, second = (side.estimate for side in sides)
    if first.value is None or second.value is None:
        return Estimate(None, reason=(first if first.value is None else second).reason)
    gap, spread = first.value - second.value, design.spread(deviate)
    if spread is None:
        return Estimate(gap, reason=too_few_units())
    if counted_rows:
        return _bonett_price(gap, spread, counted_rows, confidence)
    if any(side.spread and is_steady(side.spread, first.value or 1) for side in sides):
        return _unpaired(gap, first, second)
    if is_steady(spread, first.value):
        return Estimate(gap, reason=_inseparable())
    reach = tail_point(confidence, spread) * math.sqrt(spread.variance)
    return Estimate(gap, gap - reach, gap + reach)


def verdict_of(difference: Estimate, higher_is_better: bool) -> Verdict:
    if difference.low is None or difference.high is None or difference.low <= 0 <= difference.high:
        return "no-better"
    return "better" if (difference.low > 0) == higher_is_better else "worse"


def subtracted(first: Deviate, second: Deviate) -> Deviate:
    def deviate(unit: Array | None) -> Deviations | None:
        ours, theirs = first(unit), second(unit)
        if ours is None or theirs is None:
            return None
        falls = Field(ours.falls.values - theirs.falls.values)
        return Deviations(
            falls, max(ours.units, theirs.units), min(ours.effective, theirs.effective)
        )

    return deviate


def slope_difference(
    first: Measured, second: Measured, design: Design, rows: int, by_class: bool
) -> Deviate:
    """`by_class` says that the second's slopes are held once a true class, as a baseline's are."""
    if not design.plain:
        return subtracted(design.deviate(first, rows), design.deviate(second, rows))
    ours, theirs = first.slope, second.slope
    if not by_class or ours.cells is None:
        return lambda _: independent(Field(ours.by_row() - theirs.by_row()), rows)
    truth = ours.cells.truth()

    def chunks() -> Iterator[Array]:
        return (chunk - theirs.values.take(truth[span]) for span, chunk in ours.chunks())

    return lambda _: independent(Field(chunks, ours.cells), rows)


def _inseparable() -> Phrase:
    return say("The rows cannot tell the two apart.")


def _bonett_price(gap: float, spread: Spread, rows: int, confidence: float) -> Estimate:
    """From the rows that only one side gets right, with one more added to each side."""
    disputed = spread.variance * rows * (rows - 1) + rows * gap**2
    centre = gap * rows / (rows + 2)
    variance = ((disputed + 2) / (rows + 2) - centre**2) / (rows + 2)
    reach = normal_point(confidence) * math.sqrt(variance)
    return Estimate(gap, max(min(centre - reach, gap), -1), min(max(centre + reach, gap), 1))


def _unpaired(gap: float, first: Estimate, second: Estimate) -> Estimate:
    """A perfect score or a blind guess shares no variation with another: combine their limits."""
    (first_down, first_up), (second_down, second_up) = _reaches(first), _reaches(second)
    down, up = math.hypot(first_down, second_up), math.hypot(first_up, second_down)
    return (
        Estimate(gap, gap - down, gap + up) if down or up else Estimate(gap, reason=_inseparable())
    )


def _reaches(estimate: Estimate) -> tuple[float, float]:
    if estimate.value is None or estimate.low is None or estimate.high is None:
        return 0, 0
    return estimate.value - estimate.low, estimate.high - estimate.value
