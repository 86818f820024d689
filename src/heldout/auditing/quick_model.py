"""The quick model: a ridge regression, and a small forest of extra trees that can build on it.

A forest learns whom a row belongs to as readily as any model in common use, which is what
makes a leak show. It needs no tuning, and fits a few thousand rows in a tenth of a second.
"""

from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray
from sklearn import config_context
from sklearn.tree import ExtraTreeClassifier, ExtraTreeRegressor

from heldout.auditing.distances import Floats
from heldout.auditing.sample import outcomes_of

Matrix = NDArray[np.float32]

_TREES = 20
_LINEAR_OUTPUTS = 8
_LINEAR_SHARE = 0.15
_FARTHEST = 6


def ranked(train: Matrix, held: Matrix) -> tuple[Matrix, Matrix]:
    """Each value's place among the training values, since extra trees cut ranges at random."""
    both = np.asfortranarray(np.vstack([train, held]))
    for column in both.T:
        missing = np.isnan(column)
        levels = np.unique(column[: len(train)][~missing[: len(train)]])
        order = np.argsort(column)
        column[order] = np.searchsorted(levels, column[order]) / max(len(levels), 1)
        column[missing] = -0.5
    return both[: len(train)], both[len(train) :]


def fit_predict(
    linear: tuple[Matrix, Matrix],
    ranks: tuple[Matrix, Matrix],
    labels: NDArray[Any],
    classes: int,
    leaf: int,
) -> Floats:
    """The held rows' expected amounts, or their chances of class 1, or of every class.

    `linear` and `ranks` each hold the training rows and the held rows.
    """
    lines = _ridge(*linear, outcomes_of(labels, classes, _LINEAR_OUTPUTS))
    train, held = (
        np.hstack([side, line], dtype=np.float32) for side, line in zip(ranks, lines, strict=True)
    )
    train = np.asfortranarray(train)

    def one_tree(seed: int) -> Floats:
        kind = ExtraTreeClassifier if classes > 2 else ExtraTreeRegressor
        tried = min(train.shape[1], 3 + train.shape[1] // 3)
        tree = kind(max_features=tried, min_samples_leaf=leaf, random_state=seed)
        with config_context(skip_parameter_validation=True):
            tree.fit(train, labels, check_input=False)
        values = tree.tree_.predict(np.ascontiguousarray(held)).reshape(len(held), -1)
        if classes <= 2:
            return np.asarray(values[:, 0])
        chances = np.zeros((len(held), classes))
        chances[:, tree.classes_] = values
        return chances

    with ThreadPoolExecutor(pl.thread_pool_size()) as pool:
        forest = np.asarray(sum(pool.map(one_tree, range(_TREES)))) / _TREES
    if classes != 2:
        return forest
    # So few trees give many rows the same chance. The line puts those in order.
    return np.asarray(forest + _LINEAR_SHARE * (np.clip(lines[1][:, 0], 0, 1) - forest))


def _ridge(train: Matrix, held: Matrix, outcomes: Floats) -> tuple[Floats, Floats]:
    """Each training row's prediction without that row, and the held rows' predictions."""
    known, new = (
        np.nan_to_num(np.clip(side, -_FARTHEST, _FARTHEST)).astype(np.float64)
        for side in (train, held)
    )
    centre, mean = known.mean(axis=0), outcomes.mean(axis=0)
    known -= centre
    solved = np.linalg.inv(known.T @ known + np.eye(known.shape[1]))
    weights = solved @ (known.T @ (outcomes - mean))
    leverage = np.minimum(((known @ solved) * known).sum(axis=1, keepdims=True), 0.99)
    left_out = outcomes - (outcomes - mean - known @ weights) / (1 - leverage)
    return left_out, (new - centre) @ weights + mean
