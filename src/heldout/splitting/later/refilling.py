"""Share out new rows that nothing ties, so that the parts keep their sizes and balance."""

import numpy as np
import polars as pl

from heldout.numeric import Mask
from heldout.parts import Part
from heldout.splitting.cutting.engine import share_out
from heldout.splitting.cutting.quotas import apportion
from heldout.splitting.invariants import IN_ORDER
from heldout.splitting.options import SplitOptions
from heldout.splitting.rows.codes import Counts, PartCodes, span
from heldout.splitting.rows.index import stratum_columns
from heldout.splitting.rows.strata import cross_tally, no_strata, strata_of
from heldout.splitting.rows.structure import Structure
from heldout.splitting.sizes import planned_sizes
from heldout.splitting.table_split import labels_of
from heldout.tables.coding import tally
from heldout.tables.target import Target

# Beyond this, a batch that is balanced in itself leaves the study's balance as it is.
_MOST_LABELS_READ = 200_000


def refill(
    earlier: pl.LazyFrame,
    new: pl.DataFrame,
    parts: PartCodes,
    free: Mask,
    structure: Structure,
    target: Target | None,
    options: SplitOptions,
) -> PartCodes:
    """Parts for the `free` new rows, whose structure is given.

    `parts` has the earlier rows, then the new ones, of which the free are in no part yet.
    """
    reads_earlier = len(parts) - len(new) <= _MOST_LABELS_READ
    index = pl.concat([earlier.collect(), new], how="diagonal_relaxed") if reads_earlier else new
    labels, extra = None if target is None else labels_of(index, target), stratum_columns(index)
    strata = strata_of(labels, target, extra) if target or extra else no_strata(len(index))
    arriving = strata[-len(new) :][free]

    now = tally(parts, len(Part))[: len(IN_ORDER)]
    placed = cross_tally(strata, parts[-len(index) :], (span(strata) + 1, len(Part)))[:, : len(now)]
    # Rows whose labels were not read count as one more stratum.
    placed[-1] = now * strata[0].size - placed.sum(axis=0)
    goal = _goal(now, int(now.sum()) + len(arriving), options, "source" in earlier.collect_schema())
    needs = np.maximum(goal - now, 0) / np.maximum(goal - now, 0).sum()
    if reads_earlier and len(arriving) < np.count_nonzero(goal) * len(placed):
        # Sizes alone would place a row or two blindly, and the strata would drift batch by batch.
        held = placed[arriving.ravel()]
        shortfalls = np.outer(held.sum(axis=1) + 1, goal) - held * goal.sum()
        lacking = np.maximum(shortfalls, 0).sum(axis=0)
        needs = needs + 2 * lacking / lacking.sum()
    sizes = now + apportion(needs, len(arriving), seed=options.seed)
    return share_out(structure, arriving, sizes, options.seed, placed=placed)


def _goal(now: Counts, rows: int, options: SplitOptions, two_sources: bool) -> Counts:
    """The sizes that a split of all the rows would have; with two sources, today's shares."""
    if two_sources:
        return apportion(now, rows)
    return apportion(np.array([*(options.sizes or planned_sizes(rows, None)[0]), 0]), rows)
