"""Greedy ensemble selection (Caruana and others, 2004) on held-out predictions."""

from collections.abc import Callable, Sequence

import numpy as np

from heldout.selection.losses import on_truth
from heldout.selection.problem import Array

_PICKS = 12
_MOST_ROWS = 20_000


def blend(
    candidates: Sequence[Array], truth: Array, slices: Array, absolute: bool
) -> tuple[Array, Array]:
    """Weights for the candidates, and predictions that the weights do not flatter.

    Each slice of the rows is predicted with weights that were chosen on the other slices.
    """
    every = len(truth) // _MOST_ROWS + 1
    columns = np.stack([on_truth(values[::every], truth[::every]) for values in candidates])
    loss: Callable[[Array], Array] = np.abs if absolute else np.square
    if candidates[0].ndim == 2:
        columns, loss = columns.astype(np.float32), lambda chance: -np.log(chance)
    blended = np.zeros(candidates[0].shape)
    for part in np.unique(slices):
        ours, others = slices == part, np.flatnonzero(slices[::every] != part)
        weights = np.full(len(candidates), 1 / len(candidates))
        if len(others):
            weights = _greedy_weights(columns.take(others, axis=1), loss)
        for at in np.flatnonzero(weights).tolist():
            blended[ours] += weights[at] * candidates[at][ours]
    return _greedy_weights(columns, loss), blended


def _greedy_weights(columns: Array, loss: Callable[[Array], Array]) -> Array:
    """Add whichever candidate helps the average most, again and again; keep the best average."""
    total = np.zeros_like(columns[0])
    picks, losses = [], []
    for count in range(1, _PICKS + 1):
        tried = loss((total + columns) / count).sum(axis=1)
        picks.append(int(tried.argmin()))
        losses.append(tried.min())
        total += columns[picks[-1]]
    kept = picks[: int(np.argmin(losses)) + 1]
    return np.bincount(kept, minlength=len(columns)) / len(kept)
