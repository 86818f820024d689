"""The two rules that parts always keep: ties do not cross them, and they follow in time."""

from collections.abc import Iterator

import numpy as np

from heldout.numeric import Mask
from heldout.parts import Part
from heldout.splitting.rows.codes import Codes, PartCodes, span
from heldout.splitting.rows.structure import Structure, Times

Spans = dict[Part, tuple[float, float]]

IN_ORDER = (Part.TRAIN, Part.TRAIN_DEV, Part.VALIDATION, Part.TEST)
"""The parts that the rules bind, from the earliest to the latest."""

_BITS = np.array([1 << IN_ORDER.index(part) if part in IN_ORDER else 0 for part in Part], np.uint8)


def bits_of(parts: PartCodes) -> PartCodes:
    """One bit a part, higher for a later one, and zero for a row that waits or is purged."""
    return _BITS[parts]


def violations(structure: Structure, parts: PartCodes) -> list[str]:
    """A sentence for each rule that these parts break.

    What two sources share with each other is the audit's finding, and is not repeated here.
    """
    if len(parts) != len(structure):
        return [f"There are {len(structure):,} rows, but {len(parts):,} have a part."]
    if unknown := np.count_nonzero(parts >= len(Part)):
        return [f"Rows in no known part: {unknown:,}."]
    views = [parts]
    if structure.source is not None:
        views = [np.where(structure.source == n, np.uint8(Part.PURGED), parts) for n in (0, 1)]
    found = (text for view in views for text in _broken(structure, view))
    return list(dict.fromkeys(found))


def touched(structure: Structure, parts: PartCodes) -> PartCodes:
    """For each row, the bits of the parts that hold one of its groups or copies."""
    bits = np.zeros(len(parts), np.uint8)
    for _, codes in structure.bonds():
        bits |= bits_by_code(codes, bits_of(parts))[codes]
    return bits


def clashing(structure: Structure, parts: PartCodes, newcomers: Mask) -> Mask:
    """The newcomers that must be left out for no tie to cross parts; the earlier part wins."""
    bits = bits_of(parts)
    settled = np.where(newcomers, np.uint8(Part.PURGED), parts)
    clash: Mask = newcomers & (bits > 0) & (touched(structure, settled) & ~bits > 0)
    reached = touched(structure, np.where(clash | ~newcomers, np.uint8(Part.PURGED), parts))
    return clash | (newcomers & (bits > 0) & (reached & (bits - 1) > 0))


def bits_by_code(codes: Codes, bits: PartCodes) -> PartCodes:
    table = np.zeros(span(codes), np.uint8)
    for bit in _BITS[list(IN_ORDER)]:
        table[codes[bits == bit]] |= bit
    return table


def spans_of(time: Times, parts: PartCodes) -> Spans:
    """The first and last time of each part that has rows, the earliest part first."""
    times = ((part, time[parts == part.value]) for part in IN_ORDER)
    return {part: (held.min(), held.max()) for part, held in times if len(held)}


def starts_of(time: Times, parts: PartCodes) -> dict[Part, float]:
    return {part: start for part, (start, _) in spans_of(time, parts).items()}


def earlier_than(parts: PartCodes, part: Part) -> Mask:
    earlier = np.zeros(len(parts), bool)
    for other in IN_ORDER[: IN_ORDER.index(part)]:
        earlier |= parts == other.value
    return earlier


def _broken(structure: Structure, parts: PartCodes) -> Iterator[str]:
    bits = bits_of(parts)
    for name, codes in structure.bonds():
        crossing = np.bitwise_count(bits_by_code(codes, bits)) > 1
        if sets := np.count_nonzero(crossing):
            rows = np.count_nonzero(crossing[codes] & (bits > 0))
            yield f"{name.capitalize()} in more than one part: {sets:,}, with {rows:,} rows."
    if structure.time is not None:
        settled = structure.settled()
        for part, start in starts_of(structure.time, parts).items():
            if late := np.count_nonzero(earlier_than(parts, part) & (settled >= start)):
                yield f"Rows of earlier parts whose label is not known before {part}: {late:,}."
