"""The learning-rate range test: raise the rate batch by batch, and watch the training loss."""

import time
from itertools import chain, count

import numpy as np

from heldout.selection.training.loop import batches, mean_loss
from heldout.selection.training.results import RateCurve
from heldout.selection.training.steps import Rows, Steps

_RATES = np.geomspace(1e-5, 10, 73)
_BLOW_UP = 4.0
_FALL_THAT_COUNTS = 0.01


def range_test(
    steps: Steps, train: Rows, probe: Rows, batch_size: int, seed: int, deadline: float
) -> RateCurve:
    """Spend a throw-away model on finding its learning rate.

    The loss is read on `probe`, the same few training rows each time, because the batches' own
    losses differ more from each other than from one rate to the next.
    """
    random = np.random.default_rng(seed)
    endless = chain.from_iterable(batches(train, batch_size, random) for _ in count())
    start = mean_loss(steps, probe)
    losses: list[float] = []
    diverges_at = None
    for rate, (features, labels) in zip(_RATES.tolist(), endless, strict=False):
        steps.step(features, labels, rate)
        loss = mean_loss(steps, probe)
        if not loss <= _BLOW_UP * start:
            diverges_at = rate
            break
        losses.append(loss)
        if time.monotonic() >= deadline:
            break
    rates, proposed = tuple(_RATES[: len(losses)].tolist()), _midway_down(start, losses)
    return RateCurve(rates=rates, losses=tuple(losses), proposed=proposed, diverges_at=diverges_at)


def _midway_down(start: float, losses: list[float]) -> float | None:
    """The rate at which half of the fall is done, kept well short of where the fall ends."""
    if not losses or min(losses) >= start * (1 - _FALL_THAT_COUNTS):
        return None
    midway = np.argmax(np.array(losses) <= (start + min(losses)) / 2)
    return float(f"{min(_RATES[midway], _RATES[np.argmin(losses)] / 10):.2g}")
