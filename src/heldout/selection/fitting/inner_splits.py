"""Cuts within a fold's training rows or held-out rows. They obey groups, copies and time."""

from contextlib import suppress

import numpy as np

from heldout.errors import InputError
from heldout.numeric import Array, Positions
from heldout.splitting.folds import Fold, cut_folds
from heldout.splitting.rows.strata import strata_of
from heldout.splitting.rows.structure import Structure
from heldout.tables.hashing import mix

SLICES = 5


def inner_folds(structure: Structure, labels: Array, count: int, seed: int) -> list[Fold]:
    """As many folds as the rows allow, up to `count`; none if they cannot be cut."""
    strata = strata_of(labels, None)
    for fewer in range(count, 1, -1):
        with suppress(InputError):
            return cut_folds(structure, strata, fewer, seed + 1)
    return []


def slices_of(structure: Structure, labels: Array, seed: int) -> Array:
    """Held-out rows in fifths, so that each can be scored by a choice that the others made."""
    ties = structure.ties()
    if structure.time is not None and (structure.groups is None or structure.known_groups):
        return np.searchsorted(np.sort(structure.time), structure.time) * SLICES // len(structure)
    chance = mix(structure.keys, seed)
    units = np.arange(len(structure))
    if ties is not None:
        by_chance = np.argsort(chance)
        _, first, codes = np.unique(ties[by_chance], return_index=True, return_inverse=True)
        units[by_chance] = codes
        chance, labels = chance[by_chance[first]], labels[by_chance[first]]
    # Dealing in order of the label gives each slice its share of every class.
    dealt = np.empty(len(chance), np.intp)
    dealt[np.lexsort((chance, labels))] = np.arange(len(chance)) % SLICES
    return dealt[units]


def sampled(structure: Structure, rows: Positions, most: int | None, seed: int) -> Positions:
    """At most so many of the rows: the latest if there is a time, and otherwise by lot."""
    if most is None or len(rows) <= most:
        return rows
    order = mix(structure.keys[rows], seed) if structure.time is None else -structure.time[rows]
    return np.sort(rows[np.argsort(order, kind="stable")[:most]])
