"""Give rows a new job, and roll the cuts of a time-ordered study forward with them."""

import numpy as np

from heldout.errors import InputError, RefusedError
from heldout.numeric import Mask
from heldout.parts import Part
from heldout.splitting.cutting.straddling import GAP
from heldout.splitting.cutting.time_cuts import periods_from
from heldout.splitting.invariants import (
    IN_ORDER,
    bits_of,
    clashing,
    earlier_than,
    starts_of,
    touched,
)
from heldout.splitting.rows.codes import PartCodes
from heldout.splitting.rows.structure import Structure, Times


def move_rows(structure: Structure, parts: PartCodes, moving: Mask, to: Part) -> PartCodes:
    """The parts after the move.

    In time, held-out rows that the moving ones overtake train from then on, the test's too: the
    caller decides whether that may be. Then each cut is purged afresh. Forward rows join the
    part that holds their group or copies, and are purged if they would join two.
    """
    if to not in IN_ORDER:
        raise InputError(f"Rows can move to train, validation or test, but not to {to}.")
    if pending := np.count_nonzero(parts[moving] == Part.PENDING):
        raise InputError(
            f"{pending:,} of these rows have no label yet. Add it with `labels` first."
        )
    moving = moving & (parts != to)
    moved = np.where(moving, np.uint8(to), parts)
    if structure.time is not None and moving.any():
        moved = _rolled(structure.time, parts, moving, to)
    bound = clashing(structure, moved, moved != parts) & (parts == Part.FORWARD.value)
    if bound.any() and (to != Part.TEST or (moving & ~bound).any()):
        moved = _with_their_own(structure, moved, bound)
    if tied := np.count_nonzero(clashing(structure, moved, moved != parts)):
        raise RefusedError(
            f"{tied:,} rows cannot move to {to}: their group or their copies would be in two "
            "parts. Move them to the part that holds those, or start over with `heldout resplit`."
        )
    if structure.time is not None and moving.any():
        _check_order(structure.time, moved, to)
        moved[crossing_cuts(structure.time, structure.settled(), moved)] = Part.PURGED
        moved = _restored(structure, moved)
    if not (moved == Part.TRAIN.value).any():
        raise RefusedError(f"Moving these rows to {to} would leave no row to train on.")
    return moved


def crossing_cuts(time: Times, settled: Times, parts: PartCodes) -> Mask:
    """Rows whose label is not known before a later part begins."""
    crossing = np.zeros(len(parts), bool)
    for part in IN_ORDER[:0:-1]:
        if len(held := time[(parts == part.value) & ~crossing]):
            crossing |= earlier_than(parts, part) & (settled >= held.min())
    return crossing


def parts_by_time(time: Times, settled: Times, starts: dict[Part, float]) -> PartCodes:
    """The part whose period holds each row; purged if its label comes after the next cut."""
    later = {part: start for part, start in starts.items() if part != Part.TRAIN}
    periods = periods_from(time, settled, list(later.values()))
    names = np.array([Part.TRAIN, *later], np.uint8)
    return np.where(periods == GAP, np.uint8(Part.PURGED), names[periods])


def _with_their_own(structure: Structure, parts: PartCodes, bound: Mask) -> PartCodes:
    """Each bound row in the one part that it is tied to, if its time allows; or else purged."""
    others = np.where(bound, np.uint8(Part.PURGED), parts)
    bits, joined = touched(structure, others), others.copy()
    for part in IN_ORDER:
        joined[bound & (bits == bits_of(np.array(part)))] = part
    if structure.time is not None:
        periods = parts_by_time(
            structure.time, structure.settled(), starts_of(structure.time, others)
        )
        joined[bound & (joined != periods)] = Part.PURGED
    joined[clashing(structure, joined, bound)] = Part.PURGED
    return joined


def _rolled(time: Times, parts: PartCodes, moving: Mask, to: Part) -> PartCodes:
    moved = np.where(moving, np.uint8(to), parts)
    if to != Part.TEST and not earlier_than(parts[moving], to).any():
        held = ~moving & (bits_of(parts) > 0) & ~earlier_than(parts, to)
        moved[held & (time <= time[moving].max())] = to
        moved[held & (time < time[moving].min())] = Part.TRAIN
    return moved


def _check_order(time: Times, parts: PartCodes, to: Part) -> None:
    for part, start in starts_of(time, parts).items():
        if late := np.count_nonzero(earlier_than(parts, part) & (time >= start)):
            raise RefusedError(
                f"After this move to {to}, {late:,} rows of earlier parts would be no older than "
                f"the first {part} row. Move the rows to train, or use `heldout resplit`."
            )


def _restored(structure: Structure, parts: PartCodes) -> PartCodes:
    """Purged rows return if no cut is in their way any more, though never to the test."""
    assert structure.time is not None
    homes = parts_by_time(structure.time, structure.settled(), starts_of(structure.time, parts))
    returning = (parts == Part.PURGED.value) & (homes != Part.TEST.value)
    restored = np.where(returning, homes, parts)
    restored[clashing(structure, restored, returning)] = Part.PURGED
    return restored
