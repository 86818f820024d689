"""The one engine behind every random cut: it gives units (rows, copies, groups) to parts."""

import numpy as np

from heldout.errors import InputError
from heldout.numeric import Mask
from heldout.splitting.cutting.packing import Packing
from heldout.splitting.cutting.quotas import fill_quotas, quotas
from heldout.splitting.rows.codes import Codes, Counts, PartCodes, set_count, set_sizes, span
from heldout.splitting.rows.strata import cross_tally
from heldout.splitting.rows.structure import Structure
from heldout.tables.coding import tally

_PLENTY_OF_FREE_ROWS = 200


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

    def quotas_of(rows: Mask | slice, placed: Counts) -> Counts:
        return quotas(tally(strata[rows], len(placed)), sizes, placed, folds, seed)

    if ties is None and strata.ndim == 1:
        return fill_quotas(keys, strata, quotas_of(slice(None), placed), seed)
    ties = np.arange(len(keys)) if ties is None else ties
    if (free := _free_rows(ties, strata, len(sizes))) is None:
        return Packing(keys, ties, strata, sizes, seed).balanced(placed, folds)
    # Most rows are free: they fill in exactly around the others, and need no search.
    parts = np.empty(len(keys), np.min_scalar_type(len(sizes)))
    if len(tied := np.flatnonzero(~free)):
        packing = Packing(keys[tied], ties[tied], strata[tied], sizes, seed)
        dealt = cross_tally(strata[tied], packing.dealt(), placed.shape)
        parts[tied] = packing.balanced(placed + quotas_of(free, placed + dealt), folds, attempts=1)
        placed = placed + cross_tally(strata[tied], parts[tied], placed.shape)
    parts[free] = fill_quotas(keys[free], strata[free], quotas_of(free, placed), seed)
    return parts


def _free_rows(ties: Codes, strata: Codes, parts: int) -> Mask | None:
    """The rows that nothing ties, if they are most of the rows."""
    if strata.ndim > 1:
        return None
    free: Mask = (set_sizes(ties) == 1)[ties]
    # A stratum with few free rows needs the search's care that every class can be learnt.
    free &= (tally(strata[free], span(strata)) >= 2 * parts)[strata]
    return free if np.count_nonzero(free) >= max(_PLENTY_OF_FREE_ROWS, len(free) / 2) else None


def check_enough(structure: Structure, ties: Codes | None, needed: int, kind: str) -> None:
    """Refuse unless each of `needed` parts or folds can have a unit of its own."""
    if ties is None:
        units, name, advice = len(structure), "row", "Add rows"
    elif len(np.unique(ties[:: max(1, len(ties) // (64 * needed))])) >= needed:
        return  # A sample shows enough, which spares a pass over the rows.
    else:
        units = set_count(ties)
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
