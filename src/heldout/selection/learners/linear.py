"""Ridge and logistic regression, on scaled columns and on the n-grams of any text."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.special import expit, softmax

from heldout.numeric import Array
from heldout.selection.encoding.features import Views
from heldout.selection.learners.base import Fit, FitJob, SeenClasses, Shape
from heldout.selection.results import Params
from heldout.selection.space import Choice, Range, Space

# Beside n-grams, other columns are shrunk harder: the weak penalty that suits text would let
# them overfit, and slow the solver.
_BESIDE_TEXT = 0.1
_MOST_WORK = 8_000_000
_LONGEST_REACH = 30


@dataclass(frozen=True)
class LinearInputs:
    """Which columns of the dense view are read, and at what scale."""

    scales: Array
    curved: bool
    word_scales: list[Array | None]
    """For each text whose n-grams are read; None where they all count alike."""

    @classmethod
    def of(cls, job: FitJob, params: Params) -> "LinearInputs":
        views, curved, text = job.train.views, params.get("curved", False), params.get("text")
        dense = views.curved if curved else views.dense
        reach = np.maximum(dense.max(axis=0), -dense.min(axis=0))
        scales = _LONGEST_REACH / np.maximum(reach, _LONGEST_REACH)
        if not text or not views.words:
            return cls(scales, curved, [])
        scales *= _BESIDE_TEXT
        scales[views.features.word_effect_columns] = 0
        labels = job.train.labels
        words = [_contrast(one, labels) if text == "contrast" else None for one in views.words]
        return cls(scales, curved, words)

    def matrix(self, views: Views) -> Array | sparse.csr_array:
        dense = (views.curved if self.curved else views.dense) * self.scales
        if not self.word_scales:
            return np.asarray(dense, np.float64 if dense.size < _MOST_WORK else np.float32)
        words = [_scaled(*pair) for pair in zip(views.words, self.word_scales, strict=True)]
        return sparse.hstack([sparse.csr_array(dense), *words], format="csr")


@dataclass(frozen=True)
class LinearPredictor:
    """Plain arrays, so that predicting does not wait for scikit-learn to load."""

    inputs: LinearInputs
    weights: Array
    intercept: Array
    seen: SeenClasses

    def predict(self, views: Views) -> Array:
        sums: Array = self.inputs.matrix(views) @ self.weights.T + self.intercept
        return self.seen.widen(probabilities_of(sums)) if self.seen.classes else sums


def probabilities_of(log_odds: Array) -> Array:
    """From a column for each class, or from the second of two classes alone."""
    if log_odds.ndim == 2 and log_odds.shape[1] > 1:
        return np.asarray(softmax(log_odds, axis=1))
    chance = expit(log_odds)
    return np.column_stack([1 - chance, chance])


class Linear:
    fingerprint = None

    def portfolio(self, shape: Shape) -> list[Params]:
        """With `text`, n-grams are read. Without it, one column sums up each text."""
        plain: list[Params] = [{"penalty": 3.0}, {"penalty": 10.0, "curved": True}]
        if not shape.text_share:
            return [*plain, {"penalty": 0.01}]
        points = [(1.0, "even"), (3.0, "even"), (0.3, "even")]
        if shape.classes:
            points = [(0.1, "even"), (0.3, "contrast"), (0.02, "even")]
        wordy: list[Params] = [{"penalty": penalty, "text": text} for penalty, text in points]
        return wordy if shape.is_mostly_text else [*plain, wordy[0]]

    def space(self, shape: Shape) -> Space:
        if shape.is_mostly_text:
            weightings = ("even", "contrast") if shape.classes else ("even",)
            return {"penalty": Range(1e-3, 10.0, log=True), "text": Choice(weightings)}
        return {"penalty": Range(1e-3, 3e3, log=True), "curved": Choice((True, False))}

    def fit(self, params: Params, job: FitJob) -> Fit:
        from sklearn.linear_model import LogisticRegression, Ridge

        seen = SeenClasses.of(job)
        inputs = LinearInputs.of(job, params)
        matrix, labels = inputs.matrix(job.train.views), seen.compact(job.train.labels)
        if job.classes:
            work = matrix.size * max(len(seen.seen) // 4, 1)
            rounds = int(np.clip(30 * _MOST_WORK / work, 20, 150))
            estimator = LogisticRegression(C=1 / params["penalty"], max_iter=rounds)
        else:
            estimator = Ridge(alpha=params["penalty"])
        estimator.fit(matrix, labels)
        return Fit(LinearPredictor(inputs, estimator.coef_, estimator.intercept_, seen))


def _contrast(words: sparse.csr_array, labels: Array) -> Array:
    """How unevenly each n-gram is spread over the classes. Telling ones are shrunk less."""
    marks = sparse.csr_array((np.ones(len(labels), np.float32), (labels, np.arange(len(labels)))))
    counts = (marks @ words.sign()).toarray()[np.unique(labels)] + 1
    shares = np.log(counts / counts.sum(axis=1, keepdims=True))
    return np.asarray(0.25 + np.ptp(shares, axis=0), np.float32)


def _scaled(words: sparse.csr_array, scales: Array | None) -> sparse.csr_array:
    if scales is None:
        return words
    cells = words.data * scales[words.indices], words.indices, words.indptr
    return sparse.csr_array(cells, words.shape)
