"""Values as places on a page: axes, plots and drawn intervals."""

import math
from collections.abc import Iterable, Sequence
from typing import TypeVar

from msgspec import Struct
from msgspec.structs import replace

from heldout.display import Words
from heldout.report.document import Noted, Plot, Point, Range, Series, Tick
from heldout.report.words import with_interval
from heldout.scoring.results import Estimate

T = TypeVar("T")

MOST_POINTS = 300
_SHORT_NAME = 12


class Axis(Struct, frozen=True):
    title: Words
    low: float
    high: float
    ticks: Sequence[tuple[float, Words]] = ()

    def place(self, value: float) -> float:
        """From 0 to 100. A value beyond the axis is drawn at its end."""
        return round(min(max((value - self.low) / (self.high - self.low), 0), 1) * 100, 2)


def axis(title: Words, values: Iterable[float | None], whole: bool = False) -> Axis:
    """An axis that holds the values, from one round number to another."""
    low, high = _span(values)
    least = max((high - low) / 5, 1 if whole else 0)
    power = 10.0 ** math.floor(math.log10(least))
    step = next(size * power for size in (1, 2, 5, 10) if size * power >= least * 0.999)
    marks = [at * step for at in range(math.floor(low / step), math.ceil(high / step) + 1)]
    largest = max(abs(marks[0]), abs(marks[-1]))
    return Axis(title, marks[0], marks[-1], [(at, _tick(at, step, largest)) for at in marks])


def share_axis(title: Words) -> Axis:
    return axis(title, (0, 1))


def log_axis(title: Words, values: Sequence[float]) -> Axis:
    """An axis for the values' logarithms to base 10."""
    powers = axis(title, map(math.log10, values), whole=True)
    return replace(powers, ticks=[(at, f"{10**at:g}") for at, _ in powers.ticks])


def named_axis(title: Words, names: Sequence[str], margin: float = 0) -> Axis:
    """An axis for positions in a list. A phone has room for three short names, or two long."""
    last = len(names) - 1
    named = {0, last // 2, last}
    off_centre = last % 2 == 1 and last < 8
    if off_centre or any(len(names[at]) > _SHORT_NAME for at in named):
        named = {0, last}
    return Axis(title, -margin, last + margin, [(at, names[at]) for at in sorted(named)])


def plot(
    title: Words,
    x: Axis,
    y: Axis,
    series: Iterable[Series],
    rule: tuple[float, Words] | None = None,
    caption: Words = "",
) -> Plot:
    """Lay out series whose points are in the data's own units."""
    return Plot(
        title=title,
        x_title=x.title,
        y_title=y.title,
        x_ticks=[Tick(x.place(at), text) for at, text in x.ticks],
        y_ticks=[Tick(round(100 - y.place(at), 2), text) for at, text in y.ticks],
        series=[
            replace(one, points=[place(point, x, y) for point in one.points])
            for one in series
            if one.points
        ],
        rule=None if rule is None else Tick(x.place(rule[0]), rule[1]),
        caption=caption,
    )


def place(point: Point, x: Axis, y: Axis) -> Point:
    return x.place(point[0]), round(100 - y.place(point[1]), 2)


def path(xs: Iterable[float], ys: Iterable[float | None]) -> list[Point]:
    """The points that have a value, thinned evenly if there are more than a chart can show."""
    points = [(x, y) for x, y in zip(xs, ys, strict=False) if y is not None and math.isfinite(y)]
    return thinned(points, MOST_POINTS)


def thinned(items: list[T], most: int) -> list[T]:
    if len(items) <= most:
        return items
    return [items[at * (len(items) - 1) // (most - 1)] for at in range(most)]


def scale(estimates: Iterable[Estimate], *also: float | None, margin: float = 0.03) -> Axis:
    """A bare axis on which to draw these intervals."""
    ends = [end for one in estimates for end in (one.value, one.low, one.high)]
    low, high = _span([*ends, *also])
    return Axis("", low - margin * (high - low), high + margin * (high - low))


def drawn(estimate: Estimate, on: Axis, colour: str, reference: float | None = None) -> Range:
    """An interval, with a mark for a value to compare it with. Marks off the axis are left out."""

    def mark(value: float | None) -> float | None:
        return on.place(value) if value is not None and on.low <= value <= on.high else None

    low, high = (None if end is None else on.place(end) for end in (estimate.low, estimate.high))
    return Range(mark(estimate.value), low, high, mark(reference), colour)


def estimate_cells(
    estimate: Estimate, on: Axis, colour: str, reference: float | None = None
) -> tuple[Noted, Range]:
    """An estimate in figures, and beside it as a picture."""
    return with_interval(estimate), drawn(estimate, on, colour, reference)


def _span(values: Iterable[float | None]) -> tuple[float, float]:
    """The least and the greatest value, moved apart if they are one but for rounding."""
    usable = [value for value in values if value is not None and abs(value) < 1e300]
    low, high = min(usable, default=0), max(usable, default=1)
    if high - low > max(1e-9 * abs(high), 1e-300):
        return low, high
    room = abs(high) / 10 if abs(high) > 1e-200 else 1
    return low - room * (low != 0), high + room


def _tick(value: float, step: float, largest: float) -> str:
    if 1e6 <= largest < 1e10:
        return _tick(value / 1e6, step / 1e6, largest / 1e6) + "M" if value else "0"
    digits = math.floor(math.log10(largest)) - math.floor(math.log10(step)) + 1
    if not 1e-3 <= largest < 1e6:
        return f"{value:.{digits}g}".replace("e+0", "e").replace("e+", "e").replace("e-0", "e-")
    return f"{value:,.{max(-math.floor(math.log10(step)), 0)}f}"
