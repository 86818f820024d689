"""What it is worth to a model to have seen the future."""

from itertools import pairwise

import numpy as np
import polars as pl

from heldout.auditing.columns import as_floats, column
from heldout.auditing.costs.pricing import Bench, price, squared_errors
from heldout.auditing.costs.sample import Sample, Split
from heldout.auditing.inquiry import Inquiry
from heldout.auditing.results import Cost
from heldout.auditing.times.periods import as_moments
from heldout.numeric import Floats

# As the default split cuts.
_CUTS = (0.6, 0.8, 1.0)
_FEWEST_ROWS = 10
_LOTS = 3
# Two forests differ less by chance than two boosted models do.
_LEAF = 5
# Up to this share of late rows is a ragged cut. More is a mixture.
EDGE = 0.2

_Splits = tuple[list[Split], list[Split]]
"""Those that see the future, and those that do not."""


def cost_of_disorder(
    inquiry: Inquiry, name: str, late_share: float, backwards: bool = False
) -> Cost | None:
    """`late_share` of the training rows come too late. If `backwards`, all of them do."""
    if inquiry.why_no_model:
        return None
    sample = inquiry.sample()
    if np.isnan(times := as_moments(column(sample.frame, name))).all():
        return None
    if backwards:
        sides = _backwards(times)
    else:
        sides = _mixed(sample, times) if late_share > EDGE else _ragged(times, late_share)
    benches = []
    for splits in sides:
        untied = [each for split in splits for each in _untied(sample, split) if len(each[1])]
        if not untied or min(len(train) for train, _ in untied) < _FEWEST_ROWS:
            return None
        benches.append(Bench.of(sample, untied, inquiry.strongest()))
    leaky, honest = benches
    held = np.sort(honest.held)
    # A model that is only misled by the date would be built without it.
    both = honest.by_row(_LEAF), honest.by_row(_LEAF, without=[name])
    mended = min(both, key=lambda each: squared_errors(sample, held, each).sum())
    return price(sample, held, leaky.by_row(_LEAF), mended)


def _mixed(sample: Sample, times: Floats) -> _Splits:
    """The rows at both ends, predicted from rows of all times and from across a cut in time.

    A random split is scored on early rows too, so their drift flatters it as much as late drift.
    """
    # The rows of one period share their middle place, so that no cut divides them.
    ranks = as_floats(pl.Series(times, nan_to_null=True).rank())
    places = (ranks - 0.5) / np.count_nonzero(~np.isnan(times))
    across = [
        (np.flatnonzero(side < start), np.flatnonzero((side >= start) & (side < end)))
        for side in (places, 1 - places)
        for start, end in pairwise(_CUTS)
    ]
    # The same rows are held out, and as many are fitted, so that only the order differs.
    held = np.concatenate([rows for _, rows in across])
    return _by_lots(sample, (np.arange(len(times)), held)), across


def _backwards(times: Floats) -> _Splits:
    """The middle rows, predicted from those after them and from those before them."""
    start, end = np.nanquantile(times, [0.35, 0.65])
    held = np.flatnonzero((times >= start) & (times <= end))
    return [(np.flatnonzero(times > end), held)], [(np.flatnonzero(times < start), held)]


def _ragged(times: Floats, share: float) -> _Splits:
    """The latest rows, predicted with and without this share of the rows just before them."""
    gap, start = np.nanquantile(times, [0.75 * (1 - share), 0.75], method="lower")
    held = np.flatnonzero(times >= start)
    return [(np.flatnonzero(times < start), held)], [(np.flatnonzero(times < gap), held)]


def _by_lots(sample: Sample, split: Split) -> list[Split]:
    """The held rows a lot at a time, each predicted from the other lots. Tied rows share a lot."""
    (train, held), ties = split, sample.structure.ties()
    lot = np.random.default_rng(0).integers(_LOTS, size=len(sample))
    lot = lot if ties is None else lot[np.unique(ties, return_inverse=True)[1]]
    return [(train[lot[train] != at], held[lot[held] == at]) for at in range(_LOTS)]


def _untied(sample: Sample, split: Split) -> list[Split]:
    """What copies and groups cost is another finding, so no split may profit from them."""
    (train, held), ties = split, sample.structure.ties()
    if ties is None:
        return [split]
    free = train[~np.isin(ties[train], ties[held])]
    # Groups that last through time would leave hardly a row to fit, which is no cost of time.
    return [(free, held)] if len(free) >= (1 - 1 / _LOTS) * len(train) else _by_lots(sample, split)
