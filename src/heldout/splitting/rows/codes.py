"""Integer codes that name sets of rows, and the arithmetic on them that splitting shares."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from heldout.numeric import Hashes, blocks
from heldout.similarity.pairs import clusters

Codes = NDArray[np.integer[Any]]
Keys = Hashes
Counts = NDArray[np.int64]
PartCodes = NDArray[np.uint8]


def span(codes: Codes) -> int:
    """The length of a table that these codes index."""
    return int(codes.max(initial=0)) + 1


def set_sizes(codes: Codes) -> NDArray[np.int32]:
    """The rows that each code has, in a quarter of the memory that `np.bincount` takes."""
    sizes = np.zeros(span(codes), np.int32)
    for block in blocks(len(codes)):
        np.add.at(sizes, codes[block].astype(np.intp), np.int32(1))
    return sizes


def set_count(codes: Codes) -> int:
    return int(np.count_nonzero(set_sizes(codes)))


def consecutive(codes: Codes) -> tuple[Codes, Counts]:
    """The codes renumbered from 0 without gaps, in their order, and the rows that each has."""
    sizes = set_sizes(codes)
    used = sizes > 0
    renumbered = codes if used.all() else (np.cumsum(used, dtype=np.int32) - 1)[codes]
    return renumbered, sizes[used].astype(np.int64)


def lowest_keys(keys: Keys, codes: Codes) -> Keys:
    """A key for each set of rows, whatever their order."""
    lowest = np.full(span(codes), 2**64 - 1, np.uint64)
    for block in blocks(len(codes)):
        np.minimum.at(lowest, codes[block], keys[block])
    return lowest


def highest_levels(levels: Codes, codes: Codes) -> Counts:
    """For each set of rows, the highest level that any of them has."""
    highest = np.zeros(span(codes), np.int64)
    np.maximum.at(highest, codes, levels.astype(np.int64))
    return highest


def repeats_in(hashes: Keys) -> Keys:
    ordered = np.sort(hashes)
    repeats: Keys = ordered[1:][ordered[1:] == ordered[:-1]]
    return repeats


def connect(codings: Sequence[Codes]) -> Codes | None:
    """One code for rows that share a code in any of the codings, directly or through others."""
    joined = codings[0] if codings else None
    for codes in codings[1:]:
        assert joined is not None
        one_of_its_set = np.empty(span(codes), joined.dtype)
        one_of_its_set[codes] = joined
        joined = merge(joined, joined, one_of_its_set[codes])
    return joined


def merge(codes: Codes, these: Codes, those: Codes) -> Codes:
    """The codes after each of `these` has become one with its partner in `those`."""
    differ = np.flatnonzero(these != those)
    if not len(differ):
        return codes
    links = these[differ].astype(np.intp), those[differ].astype(np.intp)
    return clusters(links, span(codes)).astype(np.int32)[codes]
