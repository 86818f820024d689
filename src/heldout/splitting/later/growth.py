"""Find parts for rows that arrive later, without moving an earlier row.

Earlier rows are looked up by what the new ones share with them, so the work on a large study is
a few scans of single columns.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import polars as pl

from heldout.errors import InputError, RefusedError
from heldout.numeric import Mask, Positions
from heldout.parts import Part
from heldout.phrases import Phrase, say
from heldout.splitting.invariants import (
    IN_ORDER,
    Spans,
    bits_by_code,
    bits_of,
    clashing,
    earlier_than,
    spans_of,
    touched,
)
from heldout.splitting.later.moving import crossing_cuts, parts_by_time
from heldout.splitting.later.refilling import refill
from heldout.splitting.options import SplitOptions
from heldout.splitting.outcome import has_label
from heldout.splitting.rows.codes import Keys, PartCodes
from heldout.splitting.rows.copies import with_later_copies
from heldout.splitting.rows.index import structure_of, timed
from heldout.splitting.rows.structure import Structure, Times
from heldout.splitting.table_split import labels_of
from heldout.tables.roles import Roles
from heldout.tables.target import Target

_PURGED = np.uint8(Part.PURGED)
# For each combination of the parts' bits, the earliest part in it.
_EARLIEST = np.array(
    [_PURGED, *(IN_ORDER[(bits & -bits).bit_length() - 1] for bits in range(1, 16))], np.uint8
)


@dataclass(frozen=True)
class Placement:
    """The new rows' index with its copies marked, their parts, and earlier rows now purged."""

    index: pl.DataFrame
    parts: PartCodes
    purged: Positions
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
    features: Callable[[], pl.LazyFrame],
) -> Placement:
    """Put the new rows into `to`, or, with None, share them out.

    `features` gives the earlier rows' features, then the new rows'. It is called only to judge
    twins for the first time. Rows without a label are pending.
    """
    if to is not None and to not in IN_ORDER:
        raise InputError(f"New rows can go to train, validation or test, but not to {to}.")
    new = with_later_copies(earlier, new, features, options.duplicates)
    active = np.ones(len(new), bool) if target is None else has_label(labels_of(new, target))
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
        linked = np.flatnonzero(np.bitwise_count(bits) < 2)
        if (ties := self.structure.take(np.flatnonzero(self.is_new)[linked]).ties()) is not None:
            # A row may be tied to a part through another new row.
            homes = _EARLIEST[bits_by_code(ties, bits[linked])[ties]]
            parts[linked] = np.where(free[linked], homes, parts[linked])
            free[linked] &= homes == _PURGED
        if free.any():
            everyone = np.concatenate([self.earlier_parts, parts])
            structure = self.structure.take(np.flatnonzero(self.is_new)[free])
            parts[free] = refill(self.earlier, self.new, everyone, free, structure, target, options)
        return np.where(self._clashing(parts), _PURGED, parts)

    def in_time(self, to: Part | None) -> tuple[PartCodes, Positions]:
        """The new rows' parts, and the earlier rows whose label crosses a cut that they make."""
        names = ["time", "label_time"] if self.roles.label_time else ["time"]
        times = pl.concat([self.earlier.select(names), self.new.lazy().select(names)]).collect()
        clock = timed(Structure(np.zeros(0, np.uint64)), times, self.roles)
        assert clock.time is not None
        first, settled = len(self.earlier_parts), clock.settled()
        spans, time = spans_of(clock.time[:first], self.earlier_parts), clock.time[first:]
        parts = _by_time(time, settled[first:], spans) if to is None else self.admitted(to)
        early, late = _out_of_order(time, parts, spans)
        if to is not None and (early.any() or late.any()):
            raise _refusal(to, early, late)
        parts[early | late] = _PURGED
        parts[self._clashing(parts)] = _PURGED
        everyone = np.concatenate([self.earlier_parts, parts])
        crossing = crossing_cuts(clock.time, settled, everyone)
        if not ((everyone == Part.TRAIN.value) & ~crossing).any():
            raise RefusedError("No training label would be known before these new rows begin.")
        return np.where(crossing[first:], _PURGED, parts), np.flatnonzero(crossing[:first])

    def _touched(self) -> PartCodes:
        waiting = np.full(len(self.new), _PURGED)
        return touched(self.structure, np.concatenate([self.near_parts, waiting]))[self.is_new]

    def _clashing(self, parts: PartCodes) -> Mask:
        both = np.concatenate([self.near_parts, parts])
        return clashing(self.structure, both, self.is_new)[self.is_new]


def _among(name: str, values: pl.Series) -> pl.Expr:
    return pl.col(name).is_in(values.drop_nulls().implode())


def _by_time(time: Times, settled: Times, spans: Spans) -> PartCodes:
    """Each row goes to the part of its period. If there is no test, the latest rows begin one."""
    starts = {part: span[0] for part, span in spans.items()}
    latest = time[time > max(end for _, end in spans.values())]
    if len(latest):
        starts.setdefault(Part.TEST, latest.min())
    return parts_by_time(time, settled, starts)


def _out_of_order(time: Times, parts: PartCodes, spans: Spans) -> tuple[Mask, Mask]:
    """The rows that are too early for their part, and those that are too late."""
    early, late = np.zeros(len(time), bool), np.zeros(len(time), bool)
    for part, (start, end) in spans.items():
        early |= (bits_of(parts) > bits_of(np.array(part))) & (time <= end)
        late |= earlier_than(parts, part) & (time >= start)
    return early, late


def _refusal(to: Part, early: Mask, late: Mask) -> RefusedError:
    if late.any():
        return RefusedError(
            f"{np.count_nonzero(late):,} of the {len(late):,} new rows cannot go to {to}: they are "
            "no older than the first row of a later part. Use --as auto, or first roll the cuts "
            "forward with `heldout move`."
        )
    return RefusedError(
        f"{np.count_nonzero(early):,} of the {len(early):,} new rows cannot go to {to}: they are "
        "no newer than the last row of an earlier part. Use --as auto to place each by its time."
    )
