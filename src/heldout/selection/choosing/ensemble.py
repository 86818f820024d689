"""Weights for an ensemble, from held-out predictions."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from heldout.numeric import Array
from heldout.selection.fitting.losses import on_truth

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
    exact = np.stack([on_truth(values, truth) for values in candidates])
    every = len(truth) // _MOST_ROWS + 1
    columns = exact[:, ::every]
    loss: Loss = np.abs if absolute else np.square
    if candidates[0].ndim == 2:
        columns, loss = columns.astype(np.float32), lambda chance: -np.log(chance)
    ways: list[Callable[[Array], Array]] = [
        partial(_greedy_weights, loss),
        *(partial(_even_weights, loss, kinds, count) for count in (2, 3)),
    ]
    parts, part_of = np.unique(slices, return_inverse=True)
    others = [columns.compress(slices[::every] != part, axis=1) for part in parts]
    weights = np.array([[way(rows) for rows in others] for way in ways])
    best = int(np.argmin([loss((way[part_of] * exact.T).sum(axis=1)).sum() for way in weights]))
    return ways[best](columns), _blended(candidates, weights[best], part_of)


def _blended(candidates: Sequence[Array], weights: Array, part_of: Array) -> Array:
    """`weights` has a line for each part of the rows."""
    blended = np.zeros(candidates[0].shape)
    for part, at in zip(*np.nonzero(weights), strict=True):
        blended[part_of == part] += weights[part, at] * candidates[at][part_of == part]
    return blended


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
