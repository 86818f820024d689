"""Pairs of rows that are far closer than the table's honest rows ever come.

No fixed tolerance will do: the neighbours in a smooth series or a dense table are closer than
the copies in a sparse one. But honest pairs grow in number with their distance, while copies
stand apart, with an empty ring around them. So the table sets its own tolerance, or has none.
"""

from math import log2

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.special import betainc

from heldout.numeric import Mask, Positions
from heldout.similarity.grid import Grid, grid_of
from heldout.similarity.pairs import Pairs, chosen, clusters, joined

Distances = NDArray[np.float32]

# Distances are in units of a column's spread, about 1.35 standard deviations.
_WIDEST = 0.1
_RING = 3
_REACH = _WIDEST * _RING
_RESOLUTION = 2e-7
_TOLERANCES = np.geomspace(_WIDEST, _RESOLUTION, 45)
# Even along a line, the ring holds twice as many honest pairs as the tolerance does.
_IN_RING = 0.5
_BY_CHANCE = 0.2
_FALSE_ALARM = 3e-4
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
) -> Mask:
    """The pairs within the widest tolerance that has an empty ring around it.

    `looser` is the distance that measures the ring. `unseen` is the chance that honest rows
    come within reach of each other, for tables too small to show it.
    """
    inner, outer = np.sort(distance), np.sort(looser)
    for count in dict.fromkeys(np.searchsorted(inner, _TOLERANCES, side="right").tolist()):
        if count == 0:
            break
        tolerance = max(float(inner[count - 1]), _RESOLUTION)
        ring = int(np.searchsorted(outer, _RING * tolerance, side="right")) - count
        if ring > _IN_RING * count or _luck(count, ring, tolerance, outer, unseen) > _FALSE_ALARM:
            continue
        if not changed and grid.chance_pairs(tolerance) > _BY_CHANCE * count:
            continue
        within = distance <= tolerance
        chained = _chained(grid, chosen(pairs, within), _RING * tolerance, changed)
        if chained.mean() <= _CHAINED_SHARE:
            within[within] = ~chained
            return within
    return np.zeros(len(distance), bool)


def _luck(count: int, ring: int, tolerance: float, outer: Distances, unseen: float) -> float:
    """The chance that the closest honest pairs would stand so far apart from the next ones.

    It is reckoned for rows along a line, where it is highest: there, the ratio of two ranked
    distances has a beta distribution.
    """
    ranks = np.array([0, 1, 2, ring])
    ranks = ranks[count + ranks < len(outer)]
    further = np.maximum(outer[count + ranks], tolerance)
    if not len(further):
        return float((tolerance * unseen / _REACH) ** count)
    return float(betainc(count, ranks + 1, tolerance / further).min())


def _chained(grid: Grid, pairs: Pairs, width: float, changed: int) -> Mask:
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
