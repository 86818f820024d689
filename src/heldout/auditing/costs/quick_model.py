"""The quick model: a ridge regression, and trees that can build on it.

It needs no tuning, and fits a few thousand rows in hundredths of a second. The trees are boosted,
which scores as a real model would, or a forest, which readily learns single rows and groups.
"""

from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.special import expit
from sklearn import config_context
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.tree import ExtraTreeClassifier, ExtraTreeRegressor

from heldout.auditing.costs.sample import outcomes_of
from heldout.numeric import Floats
from heldout.selection.workers.settings import fitting_settings

Matrix = NDArray[np.float32]
Sides = tuple[Matrix, Matrix]
"""The training rows, and the held rows."""

_TREES = 16
_LINEAR_OUTPUTS = 8
_LINEAR_SHARE = 0.01
_USUAL_LEAF = 2
_FARTHEST = 6


def ranked(train: Matrix, held: Matrix) -> Sides:
    """Each value's place among the training values, since extra trees cut ranges at random."""
    both = np.asfortranarray(np.vstack([train, held]))
    for column in both.T:
        missing = np.isnan(column)
        levels = np.unique(column[: len(train)][~missing[: len(train)]])
        order = np.argsort(column)
        column[order] = np.searchsorted(levels, column[order]) / max(len(levels), 1)
        column[missing] = -0.5
    return both[: len(train)], both[len(train) :]


@fitting_settings()
def fit_predict(
    linear: Sides, ranks: Sides, labels: NDArray[Any], classes: int, leaf: int | None
) -> Floats:
    """The held rows' expected amounts, or their chances of class 1, or of every class.

    `leaf` asks for a forest with so many rows in a leaf.
    """
    lines = _ridge(*linear, outcomes_of(labels, classes, _LINEAR_OUTPUTS))
    train, held = (
        np.hstack([side, line], dtype=np.float32) for side, line in zip(ranks, lines, strict=True)
    )
    # Boosting takes a tree for each class, whereas one forest serves them all.
    if leaf is None and classes <= 2:
        predicted = _boosted(train, labels, held)
    else:
        predicted = _forest(train, labels, held, classes, leaf or _USUAL_LEAF)
    if classes != 2:
        return predicted
    # So few trees give many rows the same chance. The line puts those in order.
    line: Floats = expit(lines[1][:, 0])
    return np.clip(predicted, 0, 1) * (1 - _LINEAR_SHARE) + _LINEAR_SHARE * line


def _boosted(train: Matrix, labels: NDArray[Any], held: Matrix) -> Floats:
    model = HistGradientBoostingRegressor(
        max_iter=35,
        learning_rate=0.2 if len(train) > 1000 else 0.12,
        max_leaf_nodes=int(np.clip(len(train) // 100, 4, 20)),
        min_samples_leaf=int(np.clip(len(train) // 100, 3, 15)),
        max_bins=127,
        early_stopping=False,
    )
    return np.asarray(model.fit(train, labels).predict(held))


def _forest(train: Matrix, labels: NDArray[Any], held: Matrix, classes: int, leaf: int) -> Floats:
    train, held = np.asfortranarray(train), np.ascontiguousarray(held)
    kind = ExtraTreeClassifier if classes > 2 else ExtraTreeRegressor
    tried = min(train.shape[1], 6 + train.shape[1] // 3)

    def one_tree(seed: int) -> Floats:
        tree = kind(max_features=tried, min_samples_leaf=leaf, random_state=seed)
        with config_context(skip_parameter_validation=True):
            tree.fit(train, labels, check_input=False)
        values = tree.tree_.predict(held).reshape(len(held), -1)
        if classes <= 2:
            return np.asarray(values[:, 0])
        chances = np.zeros((len(held), classes))
        chances[:, tree.classes_] = values
        return chances

    with ThreadPoolExecutor(pl.thread_pool_size()) as pool:
        return np.asarray(sum(pool.map(one_tree, range(_TREES))) / _TREES)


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
    fitted, predicted = known @ weights + mean, (new - centre) @ weights + mean
    # Among equal rows, a prediction without the row would differ by its label alone, and tell it.
    if len(np.unique(fitted[:, 0].round(9))) < len(fitted) / 2:
        return fitted, predicted
    leverage = np.minimum(((known @ solved) * known).sum(axis=1, keepdims=True), 0.99)
    return outcomes - (outcomes - fitted) / (1 - leverage), predicted
