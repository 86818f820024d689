"""Small learning problems that no straight line solves."""

import numpy as np

from heldout.parts import Part
from heldout.selection.training.steps import Rows


def curved(classes, rows=900, seed=0):
    """Training and validation rows; `classes` is 0 for regression."""
    random = np.random.default_rng(seed)
    X = random.normal(size=(rows, 4)).astype(np.float32)
    signal = X[:, 0] * X[:, 1] + 0.1 * random.normal(size=rows)
    if classes:
        y = np.digitize(signal, np.quantile(signal, np.arange(1, classes) / classes))
    else:
        y = 5e6 + 1e5 * signal
    return parted(X, y)


def noise(rows=300, seed=0):
    random = np.random.default_rng(seed)
    return parted(random.normal(size=(rows, 20)), random.integers(2, size=rows))


def parted(X, y):
    cut = 2 * len(y) // 3
    return Rows(X[:cut], y[:cut], Part.TRAIN), Rows(X[cut:], y[cut:], Part.VALIDATION)
