"""Columns made from the labels: what a category or a text says about the outcome.

A training row gets the value that other rows' labels give it, through inner folds that obey
groups and time. Otherwise a learner would trust these columns more than new rows deserve.
"""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from heldout.numeric import Array
from heldout.splitting.folds import Fold

_MOST_CLASSES = 8
_PRIOR_ROWS = 10
_RIDGE_STEPS = 6

Learn = Callable[[sparse.csr_array, Array], Array]
"""Weights for the columns of a sparse matrix, from centred outcomes."""


def outcome_columns(labels: Array, classes: int) -> Array:
    """The label as columns of unit spread: itself, or marks for the commonest classes."""
    if classes:
        commonest = np.argsort(-np.bincount(labels, minlength=classes), kind="stable")
        columns = labels[:, None] == commonest[: 1 if classes == 2 else _MOST_CLASSES]
    else:
        columns = (labels - labels.mean())[:, None]
    spread = columns.std(axis=0)
    return np.asarray(columns / np.where(spread > 0, spread, 1), np.float32)


def cross_fitted(
    learn: Learn, matrix: sparse.csr_array, outcomes: Array, folds: list[Fold]
) -> tuple[Array, Array]:
    """Weights for new rows, and the training rows' own values (0 where no fold holds the row)."""
    values = np.zeros(outcomes.shape, np.float32)
    for fit, held in folds:
        values[held] = matrix[held] @ learn(matrix[fit], outcomes[fit] - outcomes[fit].mean(axis=0))
    return learn(matrix, outcomes - outcomes.mean(axis=0)), values


def shrunken_means(levels: sparse.csr_array, outcomes: Array) -> Array:
    """Each level's mean outcome, drawn towards zero where it has few rows."""
    return np.asarray(levels.T @ outcomes / (levels.sum(axis=0)[:, None] + _PRIOR_ROWS), np.float32)


def rough_ridge(words: sparse.csr_array, outcomes: Array) -> Array:
    """Ridge regression by a few steps of conjugate gradients, for all outcomes at once."""
    residual = words.T @ outcomes
    weights, direction = np.zeros_like(residual), residual.copy()
    size = (residual**2).sum(axis=0) + 1e-20
    for _ in range(_RIDGE_STEPS):
        fitted = words @ direction
        bent = words.T @ (fitted - fitted.mean(axis=0)) + direction
        step = size / ((direction * bent).sum(axis=0) + 1e-20)
        weights += step * direction
        residual -= step * bent
        earlier, size = size, (residual**2).sum(axis=0) + 1e-20
        direction = residual + size / earlier * direction
    return np.asarray(weights, np.float32)
