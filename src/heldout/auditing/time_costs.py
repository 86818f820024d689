"""What it is worth to a model to have seen the future."""

from itertools import pairwise

import numpy as np

from heldout.auditing.columns import Floats, column
from heldout.auditing.inquiry import Inquiry
from heldout.auditing.periods import as_moments
from heldout.auditing.pricing import Bench, price
from heldout.auditing.results import Cost
from heldout.auditing.sample import Sample, Split

_CUTS = (0.55, 0.7, 0.85)
_FEWEST_ROWS = 10
_LOTS = 3


def cost_of_mixing(inquiry: Inquiry, name: str) -> Cost | None:
    """The latest rows, predicted from rows of all times and from earlier rows only."""
    if (times := _sample_times(inquiry, name)) is None:
        return None
    cuts = [*np.unique(np.nanquantile(times, _CUTS, method="lower")), np.inf]
    forward = [
        (np.flatnonzero(times < start), np.flatnonzero((times >= start) & (times < end)))
        for start, end in pairwise(cuts)
    ]
    forward = [split for split in forward if len(split[0]) >= _FEWEST_ROWS]
    if not forward:
        return None
    # The same rows are held out, and as many are fitted, so that only the order differs.
    held = np.concatenate([rows for _, rows in forward])
    mixed = _by_lots(inquiry.sample(), (np.arange(len(times)), held))
    return _priced(inquiry, mixed, forward)


def cost_backwards(inquiry: Inquiry, name: str) -> Cost | None:
    """The middle rows, predicted from those after them and from those before them."""
    if (times := _sample_times(inquiry, name)) is None:
        return None
    start, end = np.nanquantile(times, [0.35, 0.65])
    held = np.flatnonzero((times >= start) & (times <= end))
    after, before = np.flatnonzero(times > end), np.flatnonzero(times < start)
    return _priced(inquiry, [(after, held)], [(before, held)])


def cost_of_edge(inquiry: Inquiry, name: str, share: float) -> Cost | None:
    """The latest rows, predicted with and without this share of the rows just before them."""
    if (times := _sample_times(inquiry, name)) is None:
        return None
    gap, start = np.nanquantile(times, [0.75 * (1 - share), 0.75], method="lower")
    held = np.flatnonzero(times >= start)
    return _priced(
        inquiry, [(np.flatnonzero(times < start), held)], [(np.flatnonzero(times < gap), held)]
    )


def _sample_times(inquiry: Inquiry, name: str) -> Floats | None:
    if inquiry.why_no_model:
        return None
    times = as_moments(column(inquiry.sample().frame, name))
    return None if np.isnan(times).all() else times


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


def _priced(inquiry: Inquiry, leaky: list[Split], mended: list[Split]) -> Cost | None:
    sample, names = inquiry.sample(), inquiry.strongest()
    predictions = []
    for splits in (leaky, mended):
        splits = [each for split in splits for each in _untied(sample, split) if len(each[1])]
        if not splits or min(len(train) for train, _ in splits) < _FEWEST_ROWS:
            return None
        bench = Bench.of(sample, splits, names)
        predictions.append(bench.by_row())
    return price(sample, np.sort(bench.held), *predictions)
