"""What it is worth to a model to have seen other rows of the same group."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from heldout.auditing.distances import Floats
from heldout.auditing.evidence import column
from heldout.auditing.group_candidates import Candidate
from heldout.auditing.inquiry import Inquiry, Key
from heldout.auditing.pricing import Bench, price, squared_errors, strongest
from heldout.auditing.results import Cost
from heldout.auditing.sample import Sample, Split, key_codes
from heldout.splitting.codes import Codes, connect

_LEAF = 2


def cost_of_sharing(
    inquiry: Inquiry, sample: Sample, key: Key, found: Candidate | None = None
) -> Cost | None:
    """Random folds against folds of whole groups. `found` is None for a declared key."""
    codes, others = key_codes(sample.frame, key), sample.structure.groups
    shared = sample.grouped(None) if found is None else sample
    apart = sample.grouped(codes if others is None else connect([others, codes]))
    if not (mixed := shared.folds()) or not (whole := apart.folds()):
        return None
    names = strongest(sample, [name for name in inquiry.usable(sample) if (name,) != key])
    by_name = found is not None and found.is_a_name and key[0] in sample.features
    known = by_name or (found is not None and found.recognisable)
    # What a number says by its size, such as a duration, carries over to new values.
    if known and found is not None and len(key) == 1 and not found.named:
        names += [one for one in key if one in sample.features and _is_number(sample, one)]
    rows = np.arange(len(sample))
    honest = Bench.of(apart, whole, names).by_row(_LEAF)
    leaky = Bench.of(shared, mixed, names).by_row(_LEAF)
    if known:
        both = leaky, _knowing_the_group(sample, honest, codes, mixed)
        leaky = min(both, key=lambda each: squared_errors(sample, rows, each).sum())
    return price(shared, rows, leaky, honest)


def _is_number(sample: Sample, name: str) -> bool:
    return column(sample.frame, name).dtype != pl.String


def _knowing_the_group(
    sample: Sample, honest: Floats, codes: Codes, folds: Sequence[Split]
) -> Floats:
    """The honest predictions, each moved by what they miss in its group's training rows.

    This is a random-effects model. Unlike a second fit, it adds no noise of its own to the price.
    """
    predicted = honest.reshape(len(sample), -1).copy()
    truth = sample.labels[:, None]
    missed = (truth if sample.classes <= 2 else truth == np.arange(sample.classes)) - predicted
    count = int(codes.max()) + 1
    for train, held in folds:
        sizes = np.bincount(codes[train], minlength=count)
        sums = np.array([np.bincount(codes[train], each, count) for each in missed[train].T]).T
        squares = float((missed[train] ** 2).sum())
        between = ((sums**2).sum() - squares) / max((sizes * (sizes - 1)).sum(), 1)
        alike = np.clip(between * len(train) / (squares or 1.0), 0, 0.99)
        predicted[held] += (sums * (alike / (1 + alike * (sizes - 1)))[:, None])[codes[held]]
    if sample.classes:
        predicted = np.clip(predicted, 1e-6, 1 - 1e-6) if sample.classes > 2 else _within(predicted)
    if sample.classes > 2:
        predicted /= predicted.sum(axis=1, keepdims=True)
    return predicted.reshape(honest.shape)


def _within(chances: Floats) -> Floats:
    """Chances drawn back between 0 and 1. Those that were beyond keep their order."""
    return np.asarray(0.998 * np.clip(chances, 0, 1) + 0.001 * (1 + np.tanh(chances)))
