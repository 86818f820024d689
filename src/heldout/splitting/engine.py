"""The one engine behind every random cut: it gives units (rows, copies, groups) to parts."""

import numpy as np

from heldout.errors import InputError
from heldout.splitting.codes import Codes, Counts, Keys, Mask, PartCodes, set_sizes, span
from heldout.splitting.packing import Packing
from heldout.splitting.quotas import fill_quotas, quotas
from heldout.splitting.strata import tally
from heldout.splitting.structure import Structure
from heldout.tables import coding

_PLENTY = 200


class TooFewUnitsError(InputError):
    """There are more parts than sets of rows that can go their own way."""


def share_out(
    structure: Structure,
    strata: Codes,
    sizes: Counts,
    seed: int,
    *,
    folds: bool = False,
    placed: Counts | None = None,
) -> PartCodes:
    """For each row, a position in `sizes`, with every stratum shared out like the sizes.

    Part 0 trains, unless the parts are `folds`, which each train all the others. `placed`
    tallies, by stratum and part, other rows that have their part already; `sizes` counts them too.
    """
    keys, ties, seed = structure.keys, structure.ties(), int(seed)
    if placed is None:
        placed = np.zeros((span(strata), len(sizes)), np.int64)
        check_enough(structure, ties, int(np.count_nonzero(sizes)), "parts")
    if ties is None and strata.ndim == 1:
        table = quotas(coding.tally(strata, len(placed)), sizes, placed, folds, seed)
        return fill_quotas(keys, strata, table, seed)
    ties = np.arange(len(keys)) if ties is None else ties
    if strata.ndim == 1:
        is_free = (set_sizes(ties) == 1)[ties]
        # A stratum with few free rows needs the search's care that every class can be learnt.
        is_free &= (coding.tally(strata[is_free], len(placed)) >= 2 * len(sizes))[strata]
        if np.count_nonzero(is_free) >= max(_PLENTY, len(keys) / 2):
            return _around_ties(keys, ties, is_free, strata, sizes, seed, folds, placed)
    return Packing(keys, ties, strata, sizes, seed).balanced(placed, folds)


def _around_ties(
    keys: Keys,
    ties: Codes,
    is_free: Mask,
    strata: Codes,
    sizes: Counts,
    seed: int,
    folds: bool,
    placed: Counts,
) -> PartCodes:
    """Most rows are free: they fill in exactly around the others, and need no search."""
    counts = coding.tally(strata[is_free], len(placed))
    parts = np.empty(len(keys), np.min_scalar_type(len(sizes)))
    if len(tied := np.flatnonzero(~is_free)):
        packing = Packing(keys[tied], ties[tied], strata[tied], sizes, seed)
        dealt = tally(strata[tied], packing.dealt(), placed.shape)
        filling = quotas(counts, sizes, placed + dealt, folds, seed)
        parts[tied] = packing.balanced(placed + filling, folds, attempts=1)
        placed = placed + tally(strata[tied], parts[tied], placed.shape)
    table = quotas(counts, sizes, placed, folds, seed)
    parts[is_free] = fill_quotas(keys[is_free], strata[is_free], table, seed)
    return parts


def check_enough(structure: Structure, ties: Codes | None, needed: int, kind: str) -> None:
    if ties is None:
        units, name, advice = len(structure), "row", "Add rows"
    elif len(np.unique(ties[:: max(1, len(ties) // (64 * needed))])) >= needed:
        return
    else:
        units = int(np.count_nonzero(set_sizes(ties)))
        name, advice = "set of copies", "Add rows that differ, use --duplicates apart"
        if structure.groups is not None and not structure.known_groups:
            name = "group"
            advice = "Use a finer --group, say --known-groups if the model will meet these again"
            if structure.copies is not None:
                name = "group (copies join their groups)"
                advice += ", remove the copies or let them cross with --duplicates apart"
    if units < needed:
        raise TooFewUnitsError(
            f"Too few rows or groups: each of {needed:,} {kind} needs its own {name}, and the "
            f"data have {units:,}. {advice}, or ask for fewer {kind}."
        )
