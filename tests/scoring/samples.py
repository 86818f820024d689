"""Made-up predictions for the scoring tests."""

import numpy as np
from scipy.special import expit, softmax


def binary(rows=400, share=0.3, gap=1.5, seed=0):
    rng = np.random.default_rng(seed)
    truth = (rng.random(rows) < share).astype(int)
    truth[:2] = 0, 1
    return truth, expit(rng.normal(size=rows) + gap * (truth - 1))


def multiclass(rows=400, classes=4, seed=0):
    rng = np.random.default_rng(seed)
    truth = np.append(np.arange(classes), rng.integers(classes, size=rows - classes))
    evidence = rng.normal(size=(rows, classes))
    evidence[np.arange(rows), truth] += 2
    return truth, softmax(evidence, axis=1)


def regression(rows=400, seed=0):
    rng = np.random.default_rng(seed)
    truth = rng.normal(10, 2, rows)
    return truth, truth + rng.normal(size=rows)


def width(estimate):
    return estimate.high - estimate.low
