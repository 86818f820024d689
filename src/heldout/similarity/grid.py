"""A table's rows as points, and their near neighbours found through randomly shifted grids."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import log2

import numpy as np
import polars as pl
from numpy.typing import NDArray

from heldout.numeric import Floats, Positions, blocks
from heldout.similarity.crowding import value_codes
from heldout.similarity.pairs import (
    Pairs,
    bucket_neighbours,
    chosen,
    distinct_pairs,
    joined,
    renumbered,
    run_starts,
)
from heldout.tables.hashing import GOLDEN, mix

Points = NDArray[np.float32]

_CELL = 0.6
_FINE_CELL = 0.02
_MISSING = 1_000.0
_MOST_SKEW = 4
_SAMPLE = 4_000
_ROUNDS = 12
# Each column sits out one round in so many, so that no changed cell can hide a pair.
_TURNS = 4
_EXTRA_BITS = 5
_FIRST_WINDOW = 4
_PAIRS_A_ROW = 4
_CELLS_AT_ONCE = 4_000_000


@dataclass(frozen=True)
class Grid:
    values: Points
    """A line for each column that varies, the most telling first; unequal texts lie far apart."""
    bits: Floats
    """For each column, the surprise when two rows fall in one cell of the grid."""
    fine_bits: Floats
    """The same, when they all but agree."""

    def neighbours(self, reach: float, but: int) -> Pairs:
        """Pairs of rows within reach in all columns but so many; a few for each row at most."""
        rows = self.values.shape[1]
        found, count = [], 0
        for turn in range(_ROUNDS):
            found.append(self._within(self._cellmates(turn, spare=but > 0), reach, but))
            count += len(found[-1][0])
            if count > _PAIRS_A_ROW * rows + 100_000 and turn + 1 >= _TURNS:
                break
        return distinct_pairs(joined(found))

    def distances(self, pairs: Pairs, forgiven: Sequence[int]) -> Points:
        """Each pair's largest difference in a column, once so many larger ones are forgiven."""
        result = np.empty((len(forgiven), len(pairs[0])), np.float32)
        for block in blocks(len(pairs[0]), max(1, _CELLS_AT_ONCE // len(self.values))):
            first, second = chosen(pairs, block)
            gaps = np.abs(self.values.take(first, 1) - self.values.take(second, 1))
            if any(forgiven):
                gaps = np.sort(gaps.T).T[[-1 - count for count in forgiven]]
            else:
                gaps = gaps.max(axis=0)
            result[:, block] = gaps
        return result

    def chance_pairs(self, tolerance: float) -> float:
        """How many pairs of rows would lie this close if the columns were independent."""
        rows = self.values.shape[1]
        expected = rows * (rows - 1) / 2
        for column in np.sort(self.values[:, :_SAMPLE]):
            ahead = np.searchsorted(column, column + tolerance, side="right")
            close = ahead.sum() - len(column) * (len(column) + 1) / 2
            expected *= close / (len(column) * (len(column) - 1) / 2)
        return float(expected)

    def _cellmates(self, turn: int, spare: bool) -> Pairs:
        """Neighbours in the cells of one grid, over just enough columns to part most rows."""
        width, rows = self.values.shape
        draws = mix(np.arange(width, dtype=np.uint64), turn)
        shifts = (mix(draws) >> np.uint64(40)).astype(np.float32) / 2**24
        columns = np.argsort(draws)
        if spare:
            columns = columns[columns % _TURNS != turn % _TURNS]
        enough = np.searchsorted(np.cumsum(self.bits[columns]), log2(rows) + _EXTRA_BITS)
        columns = columns[: enough + 1]
        cells = np.zeros(rows, np.uint64)
        for column in columns:
            cell = np.floor(self.values[column] * np.float32(1 / _CELL) + shifts[column])
            cells += cell.astype(np.int64).view(np.uint64)
            cells *= np.uint64(GOLDEN)
        cells = mix(cells)
        shared = np.zeros(rows, bool)
        shared[np.concatenate(bucket_neighbours(cells))] = True
        members = np.flatnonzero(shared)
        # Along a random direction, a copy stays next to its original even in a crowded cell.
        along = np.zeros(len(members))
        for column in columns:
            along += self.values[column][members] * (np.float64(shifts[column]) - 0.5)
        # Rows along a line have the same next neighbour in every round; further ones show the line.
        window = _FIRST_WINDOW if turn == 0 else 1
        return renumbered(bucket_neighbours(cells[members], along, window), members)

    def _within(self, pairs: Pairs, reach: float, but: int) -> Pairs:
        misses = np.zeros(len(pairs[0]), np.int32)
        for column in self.values:
            misses += np.abs(column[pairs[0]] - column[pairs[1]]) > reach
            if not (keep := misses <= but).all():
                pairs, misses = chosen(pairs, keep), misses[keep]
            if not len(misses):
                break
        return pairs


def grid_of(table: pl.DataFrame, rows: Positions) -> Grid:
    """The grid of these rows, which come in a random order that their content decides."""
    columns = [one for one in table.iter_columns() if len(rows) > 1 and _varies(one)]
    sample = _lines(columns, rows[:_SAMPLE])
    bits, fine_bits = _bits(sample, _CELL), _bits(sample, _FINE_CELL)
    order = np.argsort(-bits, kind="stable")
    lines = sample[order] if len(rows) <= _SAMPLE else _lines([columns[at] for at in order], rows)
    return Grid(lines, bits[order], fine_bits[order])


def _lines(columns: Sequence[pl.Series], rows: Positions) -> Points:
    lines = np.empty((len(columns), len(rows)), np.float32)
    for line, values in zip(lines, columns, strict=True):
        line[:] = _coordinates(values, rows)
    return lines


def _varies(values: pl.Series) -> bool:
    return bool(values[0] != values[1]) or values.n_unique() > 1


def _coordinates(values: pl.Series, rows: Positions) -> Points:
    """Numbers in units of their spread, with the tails drawn in; anything else as codes."""
    if values.dtype in (pl.String, pl.Boolean, pl.Null):
        return value_codes(values.gather(rows)).astype(np.float32)
    floats = values if values.dtype == pl.Float64 else values.to_physical().cast(pl.Float64)
    numbers = floats.to_numpy()[rows]
    finite = np.sort(numbers[:_SAMPLE])
    finite = finite[np.isfinite(finite)]
    levels = finite[run_starts(finite)]
    if len(levels) < 2:
        return value_codes(values.gather(rows)).astype(np.float32)
    # Among few levels, a code such as 999 for "unknown" must not set the scale.
    share, spreads = (0.25, 1) if len(levels) < 100 else (0.02, 3)
    low, middle, high = _at_shares(levels, share)
    with np.errstate(over="ignore", invalid="ignore"):
        spread = (high - low) / spreads
        # Most rows of a skewed column lie closer together than its levels do.
        lower, centre, upper = _at_shares(finite, 0.25)
        if upper > lower:
            middle, spread = centre, min(max(upper - lower, spread / _MOST_SKEW), spread)
        scaled = np.arcsinh(((numbers - middle) / spread).astype(np.float32))
    if np.isfinite(scaled).all():
        return np.asarray(scaled)
    return np.asarray(np.nan_to_num(scaled, nan=_MISSING, posinf=2 * _MISSING, neginf=-_MISSING))


def _at_shares(ordered: Floats, share: float) -> list[np.float64]:
    """The median, between the values that cut off this share at each end."""
    return [ordered[round(at * (len(ordered) - 1))] for at in (share, 0.5, 1 - share)]


def _bits(values: Points, cell: float) -> Floats:
    """For each line of coordinates, the surprise when two rows fall in one cell of this width."""
    bits = []
    for cells in np.sort(np.floor(values / cell)):
        counts = np.bincount(np.cumsum(run_starts(cells)))
        bits.append(round(2 * log2(len(cells)) - log2(int(counts @ counts)), 6))
    return np.array(bits)
