"""Units of unequal size and mix: deal them out, then exchange some until the parts are even."""

from operator import itemgetter

import numpy as np

from heldout.numeric import Mask, Positions, blocks
from heldout.splitting.cutting.class_coverage import Coverage
from heldout.splitting.cutting.exchange import Exchange
from heldout.splitting.cutting.quotas import apportion
from heldout.splitting.rows.codes import (
    Codes,
    Counts,
    Keys,
    PartCodes,
    consecutive,
    lowest_keys,
    span,
)
from heldout.splitting.rows.strata import cross_tally, joined
from heldout.tables.hashing import mix

# With few units a search soon gets stuck, and another start is cheap.
_FEW_UNITS = 100
_ATTEMPTS = 8
_SHORTLIST = 4096
_LARGEST = 256
_MOST_STRATA = 255


class Packing:
    """Units numbered in the order of their scrambled keys, so that row order plays no part."""

    def __init__(self, keys: Keys, ties: Codes, strata: Codes, sizes: Counts, seed: int) -> None:
        codes, rows = consecutive(ties)
        lots = mix(lowest_keys(keys, codes), seed)
        order = np.argsort(lots)
        number = np.empty(len(order), np.int32)
        number[order] = np.arange(len(order))
        self.units, self.lots, self.rows = number[codes], lots[order], rows[order]
        self.strata = strata
        self.open = np.flatnonzero(sizes).astype(np.min_scalar_type(len(sizes)))
        self.sizes = sizes[self.open]
        self._by_unit: Counts | None = None

    def dealt(self) -> PartCodes:
        """The part of each row before any exchange."""
        return self.open[self._deal(0)][self.units]

    def balanced(self, placed: Counts, folds: bool, attempts: int = _ATTEMPTS) -> PartCodes:
        """The part of each row, given the tally of the rows that are `placed` beside these."""
        placed = placed[:, self.open]
        is_few = len(self.rows) <= _FEW_UNITS
        if is_few:
            # One pass over the rows then serves every attempt.
            self._by_unit = cross_tally(self.strata, self.units, (len(placed), len(self.rows)))
        starts = range(attempts if is_few else 1)
        tries = (self._improve(self._deal(start), placed) for start in starts)
        _, parts = min(tries, key=itemgetter(0))
        pinned, coverage = np.zeros(len(parts), bool), None
        for chances_left in reversed(range(4)):
            if (placed + self._tally(parts, placed)).all():
                break
            if coverage is None:
                coverage = Coverage(self.units, self.strata, self.rows, placed, self.sizes, folds)
            covered = coverage.mend(parts)
            if (covered == parts).all():
                break
            pinned |= coverage.witnesses(parts, covered)
            parts = self._improve(covered, placed, pinned)[1] if chances_left else covered
        return self.open[parts][self.units]

    def _deal(self, attempt: int) -> Positions:
        """Deal like cards, from a pack in which similar units lie next to each other."""
        units = len(self.rows)
        order = np.argsort(mix(self.lots, attempt)) if units <= _FEW_UNITS else self._sorted()
        parts = np.empty(units, np.intp)
        parts[order] = _rotation(self.sizes, units, int(self.lots[0] % 2**16))
        if self.sizes[0] > self.sizes[1:].max(initial=0) + 1:
            # One unit that fills most of a held-out part would decide its score alone.
            giant = (self.rows > self.sizes.min() / 2) & (self.rows > 4 * np.median(self.rows))
            parts[giant] = 0
        return parts

    def _sorted(self) -> Positions:
        """Units by their mix of strata and their size, so coarsely that lots still matter."""
        steps = min(1 + len(self.rows) // 256, 32)
        kinds, totals = joined(self.strata), np.zeros(len(self.rows), np.int64)
        for block in blocks(len(kinds)):
            np.add.at(totals, self.units[block], kinds[block].astype(np.int64))
        mean = totals / self.rows
        size = np.sqrt(self.rows * (len(self.rows) / len(self.units)))
        size_class = (size * steps).astype(np.int64)
        kind = np.rint(mean * steps).astype(np.int64) * span(size_class) + size_class
        return np.argsort(kind.astype(np.min_scalar_type(kind.max())), kind="stable")

    def _improve(
        self, parts: Positions, placed: Counts, pinned: Mask | None = None
    ) -> tuple[float, Positions]:
        load = placed + self._tally(parts, placed)
        columns = self.strata[0].size
        chosen = self._shortlist()
        chosen = chosen if pinned is None else chosen[~pinned[chosen]]
        if not len(chosen):
            return 0, parts
        balanced = np.argsort(-load.sum(axis=1), kind="stable")[:_MOST_STRATA]
        balanced = balanced[load[balanced].any(axis=1)]
        exchange = Exchange(
            np.vstack([self.rows[chosen], self._contents(chosen, balanced, len(load))]),
            np.vstack([load.sum(axis=0) // columns, load[balanced]]),
            self.sizes,
        )
        members = np.bincount(parts, minlength=len(self.sizes)) + placed.any(axis=0)
        parts = parts.copy()
        parts[chosen], cost = exchange.run(parts[chosen], members)
        return cost, parts

    def _shortlist(self) -> Positions:
        """The units that may be exchanged, largest first: the largest, and a sample."""
        chosen = np.arange(min(len(self.rows), _SHORTLIST))
        if len(self.rows) > _SHORTLIST:
            least = np.partition(self.rows, -_LARGEST)[-_LARGEST]
            chosen = np.union1d(chosen, np.flatnonzero(self.rows > least))
        return chosen[np.argsort(-self.rows[chosen], kind="stable")]

    def _contents(self, chosen: Positions, strata: Positions, kinds: int) -> Counts:
        """The rows that each chosen unit has of each of these strata."""
        if self._by_unit is not None:
            return self._by_unit[np.ix_(strata, chosen)]
        slot = np.full(len(self.rows), -1, np.int16)
        slot[chosen] = np.arange(len(chosen))
        slots = slot[self.units]
        rows = np.flatnonzero(slots >= 0)
        line = np.full(kinds, len(strata))
        line[strata] = np.arange(len(strata))
        return cross_tally(line[self.strata[rows]], slots[rows], (len(strata) + 1, len(chosen)))[
            :-1
        ]

    def _tally(self, parts: Positions, like: Counts) -> Counts:
        if self._by_unit is not None:
            return self._by_unit @ np.eye(like.shape[1], dtype=np.int64)[parts]
        return cross_tally(self.strata, parts.astype(self.open.dtype)[self.units], like.shape)


def _rotation(sizes: Counts, length: int, start: int) -> Positions:
    """A sequence of parts in which each comes at even steps, as often as its size asks."""
    turns = apportion(sizes, length, seed=start)
    parts = np.repeat(np.arange(len(sizes)), turns)
    turn = np.arange(length) - (np.cumsum(turns) - turns)[parts]
    return np.roll(parts[np.argsort((turn + 0.5) / turns[parts], kind="stable")], start)
