"""Extremely randomised trees: smooth, quick to tune, and unlike boosting in their mistakes."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor

from heldout.numeric import Array
from heldout.selection.encoding.features import Views
from heldout.selection.learners.base import Constant, Fit, FitJob, SeenClasses, Shape
from heldout.selection.results import Params
from heldout.selection.space import Choice, Range, Space

_MOST_ROWS_A_TREE = 50_000
# A node takes 64 bytes, and 8 more for each class. Studies keep their models, so bound them.
_MOST_BYTES_A_TREE = 400_000
_CELLS_BETWEEN_LOOKS_AT_THE_CLOCK = 3_000_000


@dataclass(frozen=True)
class ForestPredictor:
    estimator: Any
    seen: SeenClasses
    prior: Constant
    unit: float

    def predict(self, views: Views) -> Array:
        if not self.seen.classes:
            return np.asarray(self.prior.value + self.unit * self.estimator.predict(views.dense))
        votes = self.seen.widen(self.estimator.predict_proba(views.dense))
        # A class for which no tree votes is not impossible.
        doubt = 0.5 / len(self.estimator.estimators_)
        return np.asarray((1 - doubt) * votes + doubt * self.prior.value)


class ExtraTrees:
    fingerprint = None

    def portfolio(self, shape: Shape) -> list[Params]:
        # With fewer than three columns to choose from, a split is all but blind.
        columns = min(max(0.3 if shape.classes else 0.8, round(3.3 / shape.columns, 2)), 1.0)
        if shape.columns > 50:
            columns = round(columns * (50 / shape.columns) ** 0.5, 3)
        return [
            {"trees": 50, "columns": columns, "leaf_rows": 3},
            {"trees": 100, "columns": columns, "leaf_rows": 1},
        ]

    def space(self, shape: Shape) -> Space:
        return {
            "trees": Choice((100,)),
            "columns": Range(0.05, 1.0 if shape.columns <= 100 else 0.4, log=True),
            "leaf_rows": Range(1, int(np.clip(shape.rows // 20, 2, 30)), log=True),
        }

    def fit(self, params: Params, job: FitJob) -> Fit:
        matrix, labels = job.train.views.dense, job.train.labels
        seen, prior = SeenClasses.of(job), Constant.of(labels, job.classes)
        unit = 1.0 if job.classes else float(labels.std())
        labels = seen.compact(labels) if job.classes else (labels - prior.value) / unit
        rows = min(len(labels), _MOST_ROWS_A_TREE)
        estimator = (ExtraTreesClassifier if job.classes else ExtraTreesRegressor)(
            max_features=float(params["columns"]),
            min_samples_leaf=params["leaf_rows"],
            min_samples_split=max(rows * 2 * (64 + 8 * len(seen.seen)) // _MOST_BYTES_A_TREE, 2),
            bootstrap=rows < len(labels),
            max_samples=rows if rows < len(labels) else None,
            warm_start=True,
            random_state=job.seed,
        )
        wanted, grown = job.steps or params["trees"], 0
        batch = max(_CELLS_BETWEEN_LOOKS_AT_THE_CLOCK // (rows * matrix.shape[1]), 1)
        while grown < wanted and not (grown and job.clock.is_up()):
            grown = min(grown + batch, wanted)
            estimator.set_params(n_estimators=grown).fit(matrix, labels)
        return Fit(ForestPredictor(estimator, seen, prior, unit), grown, cut_short=grown < wanted)
