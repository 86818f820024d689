"""Pairs of rows that are far closer than the table's honest rows ever come.

No fixed tolerance will do: the neighbours in a smooth series or a dense table are closer than
the copies in a sparse one. But honest pairs grow in number with their distance, while copies
stand apart, with an empty ring around them. So the table sets its own tolerance, or has none.
"""

from math import lgamma, log, log2

import numpy as np
import polars as pl
from numpy.typing import NDArray

from heldout.similarity.grid import Grid, grid_of
from heldout.similarity.pairs import Pairs, Positions, chosen, clusters, joined

Distances = NDArray[np.float32]

# Distances are in units of a column's spread, about 1.35 standard deviations.
_WIDEST = 0.1
_RING = 3
_REACH = _WIDEST * _RING
_TOLERANCES = _WIDEST / 1.5 ** np.arange(35)
# Even along a line, the ring holds twice as many honest pairs as the tolerance does.
_IN_RING = 0.3
_ENOUGH_PAIRS = 12
_FALSE_ALARM = 1e-3
# A changed cell is forgiven in rows so wide that their other cells cannot agree by chance.
_WIDE_COLUMNS = 6
_SPARE_BITS = 4
_BITS_A_CHANGED_CELL = 100
_CHAINED_SHARE = 0.2


def close_pairs(table: pl.DataFrame, rows: Positions) -> Pairs:
    """Near-copies among these distinct rows, as positions in `rows`."""
    grid = grid_of(table, rows)
    if not len(grid.bits):
        return joined([])
    spare = grid.fine_bits.sum() - grid.fine_bits.max() - 2 * log2(len(rows))
    wide = len(grid.bits) >= _WIDE_COLUMNS and spare >= _SPARE_BITS
    changed = 1 + int(grid.bits.sum() // _BITS_A_CHANGED_CELL) if wide else 0
    beyond = 2 * changed + 1 if wide else 0
    pairs = grid.neighbours(_REACH, beyond)
    whole, most, loosely = grid.distances(pairs, [0, changed, beyond])
    unseen = 2.0 ** min(2 * log2(len(rows)) - grid.bits.sum(), 0)
    close = _set_apart(grid, pairs, whole, whole, 0, unseen)
    if wide:
        rest = ~close
        close[rest] = _set_apart(
            grid, chosen(pairs, rest), most[rest], loosely[rest], changed, unseen
        )
    return chosen(pairs, close)


def _set_apart(
    grid: Grid, pairs: Pairs, distance: Distances, looser: Distances, changed: int, unseen: float
) -> NDArray[np.bool_]:
    """The pairs within the widest tolerance that has an empty ring around it.

    `looser` is the distance that measures the ring. `unseen` is the chance that honest rows
    come within reach of each other, for tables too small to show it.
    """
    inner, outer = np.sort(distance), np.sort(looser)
    for count in dict.fromkeys(np.searchsorted(inner, _TOLERANCES, side="right").tolist()):
        if count == 0:
            break
        tolerance = float(inner[count - 1])
        ring = np.searchsorted(outer, _RING * tolerance, side="right") - count
        if ring > _IN_RING * count or not _beyond_luck(count, tolerance, outer, unseen):
            continue
        within = distance <= tolerance
        chained = _chained(grid, chosen(pairs, within), _RING * tolerance, changed)
        if chained.mean() <= _CHAINED_SHARE:
            within[within] = ~chained
            return within
    return np.zeros(len(distance), bool)


def _beyond_luck(count: int, tolerance: float, outer: Distances, unseen: float) -> bool:
    """Whether so few pairs are still too close to be the closest of the honest ones."""
    if count >= _ENOUGH_PAIRS:
        return True
    further = np.maximum(outer[count:][outer[count:] <= _REACH], 1e-9)
    density = (np.arange(1, len(further) + 1) / further).max(initial=unseen / _REACH)
    expected = max(float(density) * tolerance, 1e-300)
    return expected < count and count * log(expected) - lgamma(count + 1) <= log(_FALSE_ALARM)


def _chained(grid: Grid, pairs: Pairs, width: float, changed: int) -> NDArray[np.bool_]:
    """Which pairs lie in a cluster that stretches on and on, as the rows of a series do."""
    cluster = clusters(pairs, grid.values.shape[1])
    anchor = np.zeros(len(cluster), np.intp)
    np.maximum.at(anchor, cluster[pairs[0]], pairs[0])
    members = np.unique(np.concatenate(pairs))
    # Two copies of one row may each have had a different cell changed.
    (apart,) = grid.distances((anchor[cluster[members]], members), [2 * changed])
    stretched = np.zeros(len(cluster), bool)
    stretched[cluster[members[apart > width]]] = True
    return stretched[cluster[pairs[0]]]
