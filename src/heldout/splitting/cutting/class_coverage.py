"""Move units until no part is empty and every class can be learnt, where the units allow it."""

import numpy as np

from heldout.numeric import Mask, Positions
from heldout.similarity.pairs import run_starts
from heldout.splitting.rows.codes import Codes, Counts
from heldout.splitting.rows.strata import cross_tally

# A part with no rows is worse than any number of classes with no training rows, and such a class
# is worse than one that is missing from a held-out part.
_EMPTY, _UNTRAINED, _UNTESTED = 2**40, 2**20, 1
_CANDIDATES = 24
_PATIENCE = 60


class Coverage:
    """Which units hold which strata. The last stratum stands for "any row"."""

    def __init__(
        self, units: Codes, strata: Codes, rows: Counts, placed: Counts, sizes: Counts, folds: bool
    ) -> None:
        self.kinds, self.rows, self.sizes = len(placed) + 1, rows, sizes
        pairs = units[:, None].astype(np.int64) * self.kinds + strata.reshape(len(units), -1)
        everything = np.arange(1, len(rows) + 1) * self.kinds - 1
        # Sorting is many times faster than the hashing of `np.unique`.
        pairs = np.sort(np.r_[pairs.ravel(), everything])
        self.unit, self.stratum = np.divmod(pairs[run_starts(pairs)], self.kinds)
        self.starts = np.searchsorted(self.unit, np.arange(len(rows) + 1))
        order = np.lexsort((rows[self.unit], self.stratum))
        self.holders = np.split(self.unit[order], np.cumsum(np.bincount(self.stratum))[:-1])
        self.placed = np.vstack([placed, placed.sum(axis=0)]) > 0

        holders = np.bincount(self.stratum) + self.placed.sum(axis=1)
        # A class in two folds is in every fold's training rows.
        self.spread = np.minimum(holders, 2 if folds else 0)
        totals = np.r_[np.bincount(strata.ravel(), minlength=len(placed)) + placed.sum(axis=1), 0]
        shares = sizes / sizes.sum()
        roomy = len(rows) * shares >= np.count_nonzero(totals)
        is_due = (np.outer(totals, shares) >= 1) & roomy & (holders >= len(sizes))[:, None]
        # What it costs if a stratum (a line) is missing from a part (a column).
        self.wanted = is_due * _UNTESTED
        if not folds:
            self.wanted[holders > 0, 0] = _UNTRAINED
        self.wanted[-1] = _EMPTY

    def mend(self, parts: Positions) -> Positions:
        """The parts with the fewest faults that a walk finds, one move of a unit at a time."""
        parts, best = parts.copy(), parts
        present = self.placed + cross_tally(self.stratum, parts[self.unit], self.placed.shape)
        faults = self._faults(present, np.arange(self.kinds))
        excess = np.bincount(parts, self.rows, len(self.sizes)) - self.sizes
        moved_at, tried_at = np.full(len(parts), -1), np.full(self.kinds, -1)
        least, step, last_gain = faults.sum(), 0, 0
        while least and step - last_gain < _PATIENCE:
            step += 1
            faulty = np.flatnonzero(faults)
            stratum = faulty[tried_at[faulty].argmin()]
            tried_at[stratum] = step
            if move := self._best_move(stratum, parts, present, excess, moved_at):
                unit, part = move
                strata = self._strata_of(unit)
                present[strata] = _after(present[strata], parts[unit], part)
                faults[strata] = self._faults(present[strata], strata)
                excess[[parts[unit], part]] += -self.rows[unit], self.rows[unit]
                parts[unit], moved_at[unit] = part, step
            if faults.sum() < least:
                least, best, last_gain = faults.sum(), parts.copy(), step
        return best

    def witnesses(self, before: Positions, after: Positions) -> Mask:
        """Units that must stay for the mended strata to stay mended: one in each part."""
        present = self.placed + cross_tally(self.stratum, before[self.unit], self.placed.shape)
        pinned = np.zeros(len(after), bool)
        for stratum in np.flatnonzero(self._faults(present, np.arange(self.kinds))):
            holders = self.holders[stratum]
            pinned[holders[np.unique(after[holders], return_index=True)[1]]] = True
        return pinned

    def _best_move(
        self, stratum: int, parts: Positions, present: Counts, excess: Counts, moved_at: Counts
    ) -> tuple[int, int] | None:
        """A unit of the stratum for a part that lacks it; smallest and least moved first."""
        lacking = np.flatnonzero(present[stratum] == 0)
        lacking = lacking[np.lexsort((excess[lacking], -self.wanted[stratum, lacking]))][:3]
        holders = self.holders[stratum][:_CANDIDATES]
        # Undoing the latest move would walk in a circle.
        holders = holders[moved_at[holders] != max(moved_at.max(), 0)]
        best, least = None, 2**62
        for unit in holders[np.argsort(moved_at[holders], kind="stable")]:
            strata = self._strata_of(unit)
            now = self._faults(present[strata], strata)
            for part in lacking.tolist():
                change = self._faults(_after(present[strata], parts[unit], part), strata) - now
                if change.max() <= 0 and change.min() < 0:
                    return unit, part
                if change.sum() < least:
                    best, least = (unit, part), change.sum()
        return best

    def _strata_of(self, unit: int) -> Codes:
        return self.stratum[self.starts[unit] : self.starts[unit + 1]]

    def _faults(self, present: Counts, strata: Codes) -> Counts:
        too_narrow = np.count_nonzero(present, axis=1) < self.spread[strata]
        faults: Counts = (self.wanted[strata] * (present == 0)).sum(axis=1)
        faults[too_narrow] += _UNTRAINED
        return faults


def _after(present: Counts, source: int, destination: int) -> Counts:
    moved = present.copy()
    moved[:, source] -= 1
    moved[:, destination] += 1
    return moved
