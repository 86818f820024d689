"""Ridge and logistic regression, on scaled columns and on the n-grams of any text."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.linear_model import LogisticRegression, Ridge

from heldout.selection.features import Views
from heldout.selection.learners.base import Fit, Lesson, SeenClasses, Shape
from heldout.selection.problem import Array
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
    contrasts: list[Array]
    curved: bool

    @classmethod
    def of(cls, lesson: Lesson, params: Params) -> "LinearInputs":
        views = lesson.train.views
        curved = params.get("curved", False)
        dense = views.curved if curved else views.dense
        reach = np.maximum(dense.max(axis=0), -dense.min(axis=0))
        scales = _LONGEST_REACH / np.maximum(reach, _LONGEST_REACH)
        if views.words:
            scales *= _BESIDE_TEXT
            scales[views.features.word_effect_columns] = 0
        contrasted = views.words if params.get("contrast") else []
        return cls(scales, [_contrast(words, lesson.train.labels) for words in contrasted], curved)

    def matrix(self, views: Views) -> Array | sparse.csr_array:
        dense = (views.curved if self.curved else views.dense) * self.scales
        if not views.words:
            return np.asarray(dense, np.float64 if dense.size < _MOST_WORK else np.float32)
        words = views.words
        if self.contrasts:
            words = [_scaled(*pair) for pair in zip(words, self.contrasts, strict=True)]
        return sparse.hstack([sparse.csr_array(dense), *words], format="csr")


@dataclass(frozen=True)
class LinearPredictor:
    inputs: LinearInputs
    estimator: Any
    seen: SeenClasses

    def predict(self, views: Views) -> Array:
        matrix = self.inputs.matrix(views)
        predict = self.estimator.predict_proba if self.seen.classes else self.estimator.predict
        return self.seen.widen(predict(matrix))


class Linear:
    fingerprint = None

    def portfolio(self, shape: Shape) -> list[Params]:
        if not shape.has_text:
            return [{"penalty": 3.0}, {"penalty": 10.0, "curved": True}, {"penalty": 0.01}]
        if not shape.classes:
            return [{"penalty": 1.0}, {"penalty": 3.0}, {"penalty": 0.3}]
        return [{"penalty": 0.1}, {"penalty": 0.3, "contrast": True}, {"penalty": 0.02}]

    def space(self, shape: Shape) -> Space:
        if shape.has_text and shape.classes:
            return {"penalty": Range(1e-3, 10.0, log=True), "contrast": Choice((True, False))}
        return {"penalty": Range(1e-3, 3e3, log=True), "curved": Choice((True, False))}

    def fit(self, params: Params, lesson: Lesson) -> Fit:
        seen = SeenClasses.of(lesson)
        inputs = LinearInputs.of(lesson, params)
        matrix, labels = inputs.matrix(lesson.train.views), seen.compact(lesson.train.labels)
        if lesson.classes:
            work = matrix.size * max(len(seen.seen) // 4, 1)
            rounds = int(np.clip(30 * _MOST_WORK / work, 20, 150))
            estimator = LogisticRegression(C=1 / params["penalty"], max_iter=rounds)
        else:
            estimator = Ridge(alpha=params["penalty"])
        return Fit(LinearPredictor(inputs, estimator.fit(matrix, labels), seen))


def _contrast(words: sparse.csr_array, labels: Array) -> Array:
    """How unevenly each n-gram is spread over the classes. Telling ones are shrunk less."""
    marks = sparse.csr_array((np.ones(len(labels), np.float32), (labels, np.arange(len(labels)))))
    counts = (marks @ words.sign()).toarray()[np.unique(labels)] + 1
    shares = np.log(counts / counts.sum(axis=1, keepdims=True))
    return np.asarray(0.25 + np.ptp(shares, axis=0), np.float32)


def _scaled(words: sparse.csr_array, scales: Array) -> sparse.csr_array:
    cells = words.data * scales[words.indices], words.indices, words.indptr
    return sparse.csr_array(cells, words.shape)
