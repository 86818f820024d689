"""What it is worth to a model to have seen other rows of the same group."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from heldout.auditing.costs.pricing import Bench, price, squared_errors
from heldout.auditing.costs.sample import Sample, Split
from heldout.auditing.groups.candidates import Candidate
from heldout.auditing.groups.keys import Key, key_codes
from heldout.auditing.inquiry import Inquiry
from heldout.auditing.results import Cost
from heldout.numeric import Floats
from heldout.splitting.rows.codes import Codes, connect

_LEAF = 2


def cost_of_sharing(
    inquiry: Inquiry, sample: Sample, key: Key, found: Candidate | None = None
) -> Cost | None:
    """Random folds against folds of whole groups. `found` is None for a declared key."""
    codes, others = key_codes(sample.frame, key), sample.structure.groups
    shared = sample.grouped(None) if found is None else sample
    apart = sample.grouped(codes if others is None else connect([others, codes]))
    if not (mixed := shared.folds) or not (whole := apart.folds):
        return None
    names = inquiry.strongest(besides=key if len(key) == 1 else ())
    known = found is not None and _would_be_known(found, sample)
    if known and found is not None and len(key) == 1 and not found.named:
        # What a number says by its size, such as a duration, carries over to new values.
        names += [at for at in key if at in sample.features and sample.frame[at].dtype != pl.String]
    rows = np.arange(len(sample))
    honest = Bench.of(apart, whole, names).by_row(_LEAF)
    leaky = Bench.of(shared, mixed, names).by_row(_LEAF)
    if known:
        both = leaky, _knowing_the_group(sample, honest, codes, mixed)
        leaky = min(both, key=lambda each: squared_errors(sample, rows, each).sum())
    return price(shared, rows, leaky, honest)


def _would_be_known(group: Candidate, sample: Sample) -> bool:
    """Whether a large model would know the groups, by their traits or by reading their key."""
    is_read = all(name in sample.features for name in group.key)
    # Coordinates are read as amounts, which tell a new place's neighbours too.
    is_a_key = group.is_a_name or not (group.could_be_a_category or group.is_a_place)
    return group.recognisable or (is_read and is_a_key)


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
    if sample.classes == 2:
        # Chances are drawn back between 0 and 1. Those that were beyond keep their order.
        predicted = 0.998 * np.clip(predicted, 0, 1) + 0.001 * (1 + np.tanh(predicted))
    elif sample.classes:
        predicted = np.clip(predicted, 1e-6, 1 - 1e-6)
        predicted /= predicted.sum(axis=1, keepdims=True)
    return predicted.reshape(honest.shape)
