"""The units that vary independently (rows, groups, stretches of time) and a score's variance."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from heldout.numeric import Array
from heldout.scoring.inputs import Units, taken
from heldout.scoring.metrics.influence import Field, Measured, dot
from heldout.scoring.results import Unit

TIME_BLOCKS = 8
_PIECES_A_BLOCK = 5
_MOST_MEMORY = 0.8
_HIDDEN_TAIL = 5
_LEAST_FREEDOM = 3
"""Tails and memory take no more than this leaves: below it, limits grow too wide to read."""
_NEARLY_ROWS = 1.5
"""Below this mean size, groups are single rows with some copies among them."""


@dataclass(frozen=True)
class Deviations:
    """How far the score falls without each unit."""

    falls: Field
    units: int
    effective: float
    """How many equal units these are worth."""


@dataclass(frozen=True)
class Spread:
    """A score's variance, with the degrees of freedom that the units and their tails leave."""

    variance: float
    effective: float
    tail_freedom: float
    memory: float = 0.0
    """The correlation between neighbouring stretches of time."""


Deviate = Callable[[Array | None], Deviations | None]
"""From each row's unit (None: itself) to deviations; None if one unit holds all that counts."""


@dataclass(frozen=True)
class Design:
    """Each row's group, its piece of time (five pieces make a block), and its weight."""

    group: Array | None = None
    piece: Array | None = None
    block: Array | None = None
    weight: Array | None = None

    @classmethod
    def of(cls, units: Units) -> "Design":
        group = None if units.group is None else _compact(units.group)
        if units.time is None:
            return cls(group, weight=units.weight)
        piece, block = _stretches(units.time)
        if group is not None and not block.any():
            return cls(group, weight=units.weight)
        if group is not None and not group.any():
            group = None
        return cls(group, piece, block, units.weight)

    @property
    def by_row(self) -> bool:
        return self.group is None and self.block is None

    @property
    def plain(self) -> bool:
        return self.by_row and self.weight is None

    def describe(self, rows: int) -> tuple[Unit, int]:
        """The kind of unit and how many there are. With groups and time, groups are counted."""
        if self.group is not None:
            kind: Unit = "group" if self.block is None else "group and time block"
            return kind, int(np.count_nonzero(np.bincount(self.group)))
        return ("row", rows) if self.block is None else ("time block", int(self.block.max()) + 1)

    def take(self, rows: Array) -> "Design":
        group = None if self.group is None else _compact(self.group[rows])
        return Design(group, *(taken(part, rows) for part in (self.piece, self.block, self.weight)))

    def spread(self, deviate: Deviate) -> Spread | None:
        """The jackknife over this design's units; None if there are too few to tell."""
        if self.block is None:
            return _summary(deviate(self.group))
        in_time = _with_memory(_summary(deviate(self.block)), deviate(self.piece))
        if self.group is None or in_time is None:
            return in_time
        both = _compact(self.group * TIME_BLOCKS + self.block)
        return _crossed(_summary(deviate(self.group)), in_time, _summary(deviate(both)))

    def deviate(self, measured: Measured, rows: int) -> Deviate:
        """A built-in metric's deviations, summed from its rows' slopes and never recomputed."""
        if self.plain:
            return lambda _: independent(measured.slope, rows)
        slope = measured.slope.by_row()
        stake = np.ones(rows) if measured.stake is None else measured.stake.by_row() ** 2
        if self.weight is not None:
            slope, stake = slope * self.weight, stake * self.weight
        stake /= stake.sum()
        return lambda unit: _summed(slope, stake, unit)

    def capacity(self, measured: Measured, spread: Spread, rows: int) -> float:
        """How many equal, independent rows the rows with a stake in the metric are worth."""
        stake, weight = measured.stake, self.weight
        capacity = float(rows)
        if weight is not None:
            parts = weight if stake is None else weight * stake.by_row()
            capacity = float(parts.sum()) ** 2 / dot(parts, parts)
        elif stake is not None and stake.cells is not None:
            parts = stake.cells.count * stake.values
            capacity = float(parts.sum()) ** 2 / dot(parts, stake.values)
        if self.by_row or not spread.variance:
            return capacity
        # Dependent rows are worth less, by the factor that their dependence adds to the variance.
        alone = measured.slope if weight is None else Field(measured.slope.by_row() * weight)
        return max(capacity * min(_moments(alone)[0] / spread.variance, 1), 1)


def independent(falls: Field, rows: int) -> Deviations | None:
    """Deviations of rows that weigh the same."""
    return Deviations(falls, rows, rows) if rows > 1 else None


def _summed(slope: Array, stake: Array, unit: Array | None) -> Deviations | None:
    if unit is not None:
        slope, stake = np.bincount(unit, slope), np.bincount(unit, stake)
    if stake.max() > 1 - 1e-9:
        return None
    units, effective = int(np.count_nonzero(stake)), 1 / dot(stake, stake)
    if unit is not None and len(unit) < _NEARLY_ROWS * len(stake):
        # As among independent rows, `capacity` allows for a rare row that holds most of the stake.
        effective = max(effective, min(units, 1 + _LEAST_FREEDOM))
    # A large unit pulls the score towards itself, which hides part of its deviation.
    return Deviations(Field(slope / (1 - stake)), units, effective)


def _summary(deviations: Deviations | None) -> Spread | None:
    if deviations is None:
        return None
    second, fourth = _moments(deviations.falls)
    units = deviations.units
    freedom = second * second / fourth if 0 < fourth < np.inf else units
    # Satterthwaite's figure is twice this ratio, but a few large values hide their own tail.
    freedom = min(max(freedom, 2 * freedom - _HIDDEN_TAIL, _LEAST_FREEDOM), units - 1)
    return Spread(second * (units - 1) / units, deviations.effective, freedom)


def _moments(falls: Field) -> tuple[float, float]:
    """The sums of squares and of fourth powers."""
    second = fourth = 0.0
    for span, chunk in falls.chunks():
        squares = np.square(chunk)
        counted = squares if falls.cells is None else squares * falls.cells.count[span]
        second += float(counted.sum())
        fourth += dot(counted, squares)
    return second, fourth


def _with_memory(spread: Spread | None, pieces: Deviations | None) -> Spread | None:
    """Add the covariance between neighbouring blocks, as an AR(1) series of pieces has it."""
    if spread is None or pieces is None or not _moments(pieces.falls)[0]:
        return spread
    values = pieces.falls.values
    # A short series understates its correlation by (1 + 3r) / n; noise hides about 3r / n more.
    measured = float(values[1:] @ values[:-1] / (values @ values))
    memory = min(max(measured + (1 + 6 * measured) / len(values), 0), _MOST_MEMORY)
    length = _PIECES_A_BLOCK
    seen = 1 - 2 * memory * (1 - memory**length) / (length * (1 - memory**2))
    freedom = max((spread.effective - 1) * seen**2, min(spread.effective - 1, _LEAST_FREEDOM))
    tail_freedom = min(spread.tail_freedom, max(freedom, _LEAST_FREEDOM))
    return Spread(spread.variance / seen, 1 + freedom, tail_freedom, memory)


def _crossed(groups: Spread | None, time: Spread, both: Spread | None) -> Spread | None:
    """Two-way clustering: add the variances, and take away what both of them count."""
    if groups is None or both is None:
        return None
    variance = max(groups.variance + time.variance - both.variance, groups.variance, time.variance)

    def pooled(of_groups: float, of_time: float) -> float:
        noise = groups.variance**2 / max(of_groups, 1) + time.variance**2 / max(of_time, 1)
        return max(variance**2 / noise if noise else 1, min(of_groups, of_time))

    effective = 1 + pooled(groups.effective - 1, time.effective - 1)
    return Spread(variance, effective, pooled(groups.tail_freedom, time.tail_freedom), time.memory)


def _compact(codes: Array) -> Array:
    """Codes that `bincount` can total without more room than the rows take."""
    if codes.min() >= 0 and codes.max() < len(codes) and codes.min() < codes.max():
        return codes.astype(np.intp, copy=False)
    return np.unique(codes, return_inverse=True)[1]


def _stretches(time: Array) -> tuple[Array, Array]:
    """Each row's piece and block: runs of about equal rows, never cut inside a timestamp."""
    stamps = time.view(np.int64) if time.dtype.kind in "mM" else time
    in_order, pieces = np.sort(stamps), TIME_BLOCKS * _PIECES_A_BLOCK
    starts = in_order[np.arange(pieces) * len(stamps) // pieces]
    piece_starts, block_starts = np.unique(starts), np.unique(starts[::_PIECES_A_BLOCK])
    piece = piece_starts.searchsorted(stamps, side="right") - 1
    return piece, (block_starts.searchsorted(piece_starts, side="right") - 1)[piece]
