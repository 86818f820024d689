"""Find parts for rows that arrive later, without moving an earlier row.

Earlier rows are looked up by what the new ones share with them, so the work on a large study is
a few scans of single columns.
"""

from dataclasses import dataclass

import numpy as np
import polars as pl

from heldout.errors import InputError, RefusedError
from heldout.parts import Part
from heldout.phrases import Phrase, say
from heldout.splitting.codes import Counts, Keys, Mask, PartCodes, Rows, count, span
from heldout.splitting.copies import with_later_copies
from heldout.splitting.engine import share_out
from heldout.splitting.index import stratum_columns, structure_of, timed
from heldout.splitting.invariants import (
    IN_ORDER,
    bits_by_code,
    bits_of,
    clashing,
    earlier_than,
    starts_of,
    touched,
)
from heldout.splitting.moving import crossing_cuts, parts_by_time
from heldout.splitting.options import SplitOptions
from heldout.splitting.outcome import has_label
from heldout.splitting.quotas import apportion
from heldout.splitting.sizes import planned_sizes
from heldout.splitting.strata import no_strata, strata_of, tally
from heldout.splitting.structure import Structure
from heldout.splitting.tables import labels_of
from heldout.tables.roles import Roles
from heldout.tables.target import Target

# Beyond this, a batch that is balanced in itself leaves the study's balance as it is.
_MOST_LABELS_READ = 200_000
_PURGED = np.uint8(Part.PURGED)
_EARLIEST = np.array(
    [_PURGED, *(IN_ORDER[(bits & -bits).bit_length() - 1] for bits in range(1, 16))], np.uint8
)


@dataclass(frozen=True)
class Placement:
    """The new rows' index with its copies marked, their parts, and earlier rows now purged."""

    index: pl.DataFrame
    parts: PartCodes
    purged: Rows
    notes: list[Phrase]


def place_new_rows(
    earlier: pl.LazyFrame,
    earlier_parts: PartCodes,
    new: pl.DataFrame,
    new_keys: Keys,
    roles: Roles,
    target: Target | None,
    options: SplitOptions,
    to: Part | None,
    *,
    features: pl.LazyFrame,
    pending: Mask | None = None,
) -> Placement:
    """Put the new rows into `to`, or, with None, share them out.

    `features` holds the earlier rows' features, then the new rows'. It is read only to judge
    twins for the first time. Rows without a label are pending, as are those in `pending`.
    """
    if to is not None and to not in IN_ORDER:
        raise InputError(f"New rows can go to train, validation or test, but not to {to}.")
    new = with_later_copies(earlier, new, features, options.duplicates)
    active = np.ones(len(new), bool) if pending is None else ~pending
    if target is not None:
        active &= has_label(labels_of(new, target))
    parts, purged = np.full(len(new), Part.PENDING, np.uint8), np.arange(0)
    if active.any():
        batch = _Batch(earlier, earlier_parts, new.filter(active), new_keys[active], roles)
        if roles.time is not None:
            parts[active], purged = batch.in_time(to)
        else:
            parts[active] = batch.admitted(to) if to is not None else batch.shared(target, options)
    notes = []
    if homeless := int(np.count_nonzero(parts == _PURGED)):
        notes.append(say("New rows purged because they would join two parts: {n}.", n=homeless))
    if len(purged):
        notes.append(
            say("Earlier rows purged as their label crosses a new cut: {n}.", n=len(purged))
        )
    return Placement(new, parts, purged, notes)


class _Batch:
    """The new rows, after those earlier rows that share a group or copies with them."""

    def __init__(
        self, earlier: pl.LazyFrame, parts: PartCodes, new: pl.DataFrame, keys: Keys, roles: Roles
    ) -> None:
        self.earlier, self.earlier_parts, self.new, self.roles = earlier, parts, new, roles
        bonds = Roles(groups=() if roles.known_groups else roles.groups)
        names = ["twin", "copies", *(f"group_{number}" for number in range(len(bonds.groups)))]
        shares = [_among(name, new[name]) for name in names[1:] if new[name].count()]
        shares += [_among("twin", new["copies"])] if new["copies"].count() else []
        lookup = earlier.select(names).with_row_index("row")
        near = (lookup.filter(pl.any_horizontal(shares)) if shares else lookup.clear()).collect()
        self.near_parts = parts[near["row"].to_numpy()]
        self.is_new = np.arange(len(near) + len(new)) >= len(near)
        both = pl.concat([near.select(names), new.select(names)])
        self.structure = structure_of(both, bonds, np.r_[np.zeros(len(near), np.uint64), keys])

    def admitted(self, to: Part) -> PartCodes:
        parts = np.full(len(self.new), to, np.uint8)
        if tied := np.count_nonzero(self._clashing(parts)):
            bits = self._touched()
            held = {part: np.count_nonzero(bits & bits_of(np.array([part]))) for part in IN_ORDER}
            where = ", ".join(f"{n:,} in {part}" for part, n in held.items() if n and part != to)
            raise RefusedError(
                f"{tied:,} of the {len(parts):,} new rows cannot go to {to}: they have a group or "
                f"a copy in another part ({where}). Use --as auto to let them join it."
            )
        return parts

    def shared(self, target: Target | None, options: SplitOptions) -> PartCodes:
        """Tied rows join their part, and the others fill what the sizes and strata lack."""
        bits = self._touched()
        parts = np.where(np.bitwise_count(bits) == 1, _EARLIEST[bits], _PURGED)
        free = bits == 0
        rows = np.flatnonzero(self.is_new)[np.bitwise_count(bits) < 2]
        if (ties := self.structure.take(rows).ties()) is not None:
            # A row may be tied to a part through another new row.
            linked = np.flatnonzero(np.bitwise_count(bits) < 2)
            homes = _EARLIEST[bits_by_code(ties, bits[linked])[ties]]
            parts[linked] = np.where(free[linked], homes, parts[linked])
            free[linked] &= homes == _PURGED
        if free.any():
            parts[free] = self._filling(parts, free, target, options)
        return np.where(self._clashing(parts), _PURGED, parts)

    def in_time(self, to: Part | None) -> tuple[PartCodes, Rows]:
        names = ["time", "label_time"] if self.roles.label_time else ["time"]
        times = pl.concat([self.earlier, self.new.lazy()], how="diagonal_relaxed").select(names)
        clock = timed(Structure(np.zeros(0, np.uint64)), times.collect(), self.roles)
        assert clock.time is not None
        first, settled = len(self.earlier_parts), clock.settled()
        before, time = clock.time[:first], clock.time[first:]
        starts = starts_of(before, self.earlier_parts)
        if to is None:
            later = time[time > before[bits_of(self.earlier_parts) > 0].max()]
            opening = {Part.TEST: later.min()} if len(later) and Part.TEST not in starts else {}
            parts = parts_by_time(time, settled[first:], starts | opening)
            parts[self._clashing(parts)] = _PURGED
        else:
            parts = self.admitted(to)
        for part in IN_ORDER:
            if (here := parts == part.value).any():
                older = before[earlier_than(self.earlier_parts, part)]
                next_starts = [at for p, at in starts.items() if p in IN_ORDER[_after(part) :]]
                early = here & (time <= older.max()) if len(older) else here & False
                late = here & (time >= min(next_starts)) if next_starts else here & False
                if to is not None and (early.any() or late.any()):
                    raise _out_of_order(to, early, late)
                parts[early | late] = _PURGED
        everyone = np.concatenate([self.earlier_parts, parts])
        crossing = crossing_cuts(clock.time, settled, everyone)
        if not (everyone[~crossing] == Part.TRAIN.value).any():
            raise RefusedError("No training label would be known before these new rows begin.")
        return np.where(crossing[first:], _PURGED, parts), np.flatnonzero(crossing[:first])

    def _filling(
        self, parts: PartCodes, free: Mask, target: Target | None, options: SplitOptions
    ) -> PartCodes:
        everyone = np.concatenate([self.earlier_parts, parts])
        now = count(everyone, len(Part))[: len(IN_ORDER)]
        goal = self._goal(now, int(now.sum() + free.sum()), options)
        sizes = now + apportion(np.maximum(goal - now, 0), int(free.sum()), seed=options.seed)
        index = self.new
        if len(self.earlier_parts) <= _MOST_LABELS_READ:
            index = pl.concat([self.earlier.collect(), self.new], how="diagonal_relaxed")
        labels = None if target is None else labels_of(index, target)
        extra = stratum_columns(index)
        strata = strata_of(labels, target, extra) if target or extra else no_strata(len(index))
        placed = tally(strata, everyone[-len(index) :], (span(strata) + 1, len(Part)))[
            :, : len(now)
        ]
        columns = strata[0].size
        placed[-1] = now * columns - placed.sum(axis=0)
        structure = self.structure.take(np.flatnonzero(self.is_new)[free])
        return share_out(structure, strata[-len(free) :][free], sizes, options.seed, placed=placed)

    def _goal(self, now: Counts, rows: int, options: SplitOptions) -> Counts:
        """The sizes that a split of all the rows would have; with two sources, today's shares."""
        if now[Part.TRAIN_DEV] or "source" in self.earlier.collect_schema():
            return apportion(now, rows)
        sizes = options.sizes or planned_sizes(rows, None)[0]
        return apportion(np.array([*sizes, 0]), rows)

    def _touched(self) -> PartCodes:
        waiting = np.full(len(self.new), _PURGED)
        return touched(self.structure, np.concatenate([self.near_parts, waiting]))[self.is_new]

    def _clashing(self, parts: PartCodes) -> Mask:
        both = np.concatenate([self.near_parts, parts])
        return clashing(self.structure, both, self.is_new)[self.is_new]


def _among(name: str, values: pl.Series) -> pl.Expr:
    return pl.col(name).is_in(values.drop_nulls().implode())


def _after(part: Part) -> int:
    return IN_ORDER.index(part) + 1


def _out_of_order(to: Part, early: Mask, late: Mask) -> RefusedError:
    if late.any():
        return RefusedError(
            f"{np.count_nonzero(late):,} of the {len(late):,} new rows cannot go to {to}: they are "
            "no older than the first row of a later part. Use --as auto, or first roll the cuts "
            "forward with `heldout move`."
        )
    return RefusedError(
        f"{np.count_nonzero(early):,} of the {len(early):,} new rows cannot go to {to}: they are no "
        "newer than the last row of an earlier part. Use --as auto to place each by its time."
    )
