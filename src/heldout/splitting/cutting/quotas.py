"""Free rows: whole-number quotas for each stratum and part, filled in the order of the keys."""

import math

import numpy as np

from heldout.numeric import Array, blocks
from heldout.splitting.rows.codes import Codes, Counts, Keys, PartCodes
from heldout.tables.coding import tally
from heldout.tables.hashing import mix


def apportion(weights: Array, total: int, most: Counts | None = None, seed: int = 0) -> Counts:
    """Whole numbers in proportion to the weights, by largest remainder, none above `most`."""
    most = np.full(len(weights), total) if most is None else most
    given = np.zeros(len(weights), np.int64)
    lots = mix(np.arange(len(weights), dtype=np.uint64), seed)
    while (left := total - int(given.sum())) and (room := given < most).any():
        open_weights = weights * room if weights[room].any() else most - given
        ideal = np.round(open_weights * (left / math.fsum(open_weights)), 6)
        whole = ideal.astype(np.int64)
        whole[np.lexsort((lots, np.round(whole - ideal, 6)))[: left - whole.sum()]] += 1
        given = np.minimum(given + whole, most)
    return given


def quotas(counts: Counts, sizes: Counts, placed: Counts, folds: bool, seed: int) -> Counts:
    """Rows of each stratum for each part, which bring what is `placed` nearest to `sizes`.

    Unless the parts are `folds`, part 0 gets a row of every stratum that it lacks, if it has room.
    """
    if folds and not placed.any():
        # Dealt round like cards, so that no two folds differ by more than a row of any stratum.
        dealt = (np.r_[0, np.cumsum(counts)][:, None] + np.arange(len(sizes))) // len(sizes)
        return np.asarray(np.diff(dealt, axis=0), np.int64)
    ideal = np.outer(counts + placed.sum(axis=1), sizes / sizes.sum())
    wanted = np.maximum(ideal - placed, 0)
    wanted_up_to = np.maximum(np.cumsum(wanted, axis=1), 1e-9)
    room = apportion(np.maximum(sizes - placed.sum(axis=0), 0), int(counts.sum()))
    kept = (counts > 0) & (placed[:, 0] == 0) & (not folds)
    table, left = np.zeros_like(placed), counts.copy()
    for part in np.flatnonzero(room[1:])[::-1] + 1:
        weights = left * wanted[:, part] / wanted_up_to[:, part]
        taken = apportion(weights, room[part], left - (kept & (left > 0)), seed)
        if short := room[part] - taken.sum():
            taken += apportion(left - taken, short, left - taken, seed)
        table[:, part] = taken
        left -= taken
    table[:, 0] = left
    return table


def fill_quotas(keys: Keys, strata: Codes, table: Counts, seed: int) -> PartCodes:
    """Each row's part: in each stratum the lowest scrambled keys go to the last part, and so on.

    A histogram of the keys' top bits decides nearly all rows. Only those in a cell that a
    quota cuts through are sorted.
    """
    kinds, last = table.shape[0], table.shape[1] - 1
    dtype = np.min_scalar_type(last + 1)
    bits = min(max(1, (len(keys) // (16 * kinds)).bit_length()), 10)
    cells = np.empty(len(keys), np.min_scalar_type(kinds << bits))
    for block in blocks(len(keys)):
        cells[block] = mix(keys[block], seed) >> np.uint64(64 - bits)
        cells[block] |= strata[block].astype(cells.dtype) << bits
    in_cell = tally(cells, kinds << bits)
    ends = np.cumsum(in_cell)
    quota_ends = np.cumsum(table[:, ::-1])

    def quota_at(ranks: Counts) -> Counts:
        return np.searchsorted(quota_ends, ranks, "right")

    def part_at(ranks: Counts) -> PartCodes:
        return np.asarray(last - quota_at(ranks) % (last + 1), dtype)

    is_cut = quota_at(ends - in_cell) < quota_at(ends - 1)
    part_of_cell = np.where(is_cut, last + 1, part_at(ends - 1)).astype(dtype)
    parts = np.empty(len(keys), dtype)
    for block in blocks(len(keys)):
        part_of_cell.take(cells[block], out=parts[block], mode="clip")
    rows = np.flatnonzero(parts == last + 1)
    rows = rows[np.lexsort((mix(keys[rows], seed), cells[rows]))]
    decided_before = np.cumsum(in_cell * ~is_cut)
    parts[rows] = part_at(decided_before[cells[rows]] + np.arange(len(rows)))
    return parts
