"""Weights for an ensemble, from held-out predictions."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from heldout.selection.losses import on_truth
from heldout.selection.problem import Array

Loss = Callable[[Array], Array]

_PICKS = 12
_MOST_ROWS = 20_000


def blend(
    candidates: Sequence[Array], kinds: Sequence[str], truth: Array, slices: Array, absolute: bool
) -> tuple[Array, Array]:
    """Weights for the candidates, and predictions that the weights do not flatter.

    Each slice of the rows is predicted with weights that were chosen on the other slices. Where
    the rows hold few groups or periods, greedy weights fit their noise and even ones do better.
    """
    every = len(truth) // _MOST_ROWS + 1
    columns = np.stack([on_truth(values[::every], truth[::every]) for values in candidates])
    loss: Loss = np.abs if absolute else np.square
    if candidates[0].ndim == 2:
        columns, loss = columns.astype(np.float32), lambda chance: -np.log(chance)
    ways: list[Callable[[Array], Array]] = [
        partial(_greedy_weights, loss),
        *(partial(_even_weights, loss, kinds, count) for count in (2, 3)),
    ]
    blends = np.zeros((len(ways), *candidates[0].shape))
    for part in np.unique(slices):
        ours, others = slices == part, columns.compress(slices[::every] != part, axis=1)
        for way, blended in zip(ways, blends, strict=True):
            for weight, values in zip(way(others), candidates, strict=True):
                if weight:
                    blended[ours] += weight * values[ours]
    best = int(np.argmin([loss(on_truth(blended, truth)).sum() for blended in blends]))
    return ways[best](columns), blends[best].copy()


def _greedy_weights(loss: Loss, columns: Array) -> Array:
    """Add whichever candidate helps the average most, again and again, and keep the best average
    (Caruana and others, 2004)."""
    total = np.zeros_like(columns[0])
    picks, losses = [], []
    for count in range(1, _PICKS + 1):
        tried = loss((total + columns) / count).sum(axis=1)
        picks.append(int(tried.argmin()))
        losses.append(tried.min())
        total += columns[picks[-1]]
    return _shares(picks[: int(np.argmin(losses)) + 1], len(columns))


def _even_weights(loss: Loss, kinds: Sequence[str], count: int, columns: Array) -> Array:
    """The best candidate of each of the best few kinds."""
    best_of_kind: dict[str, int] = {}
    for at in np.argsort(loss(columns).sum(axis=1), kind="stable").tolist():
        best_of_kind.setdefault(kinds[at], at)
    return _shares(list(best_of_kind.values())[:count], len(columns))


def _shares(picks: list[int], candidates: int) -> Array:
    return np.bincount(picks, minlength=candidates) / len(picks)
