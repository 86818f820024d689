"""A fitted model: the weighted mean of its members' fits."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np
import polars as pl

from heldout.errors import InputError, listed
from heldout.numeric import Array
from heldout.scoring.inputs import Predictions, positive_code
from heldout.selection.diagnosis.results import LearningCurve
from heldout.selection.encoding.features import Features, Views
from heldout.selection.encoding.source import Source
from heldout.selection.learners.base import Predictor
from heldout.selection.results import Candidate, Recipe
from heldout.tables.target import Target

_CELLS_AT_ONCE = 4_000_000


@dataclass(frozen=True)
class FoldModel:
    """One candidate fitted on one fold, with that fold's preprocessing."""

    features: Features
    predictor: Predictor


@dataclass(frozen=True)
class Model:
    """For each member of the recipe, its fits: one a fold, whose predictions are averaged."""

    recipe: Recipe
    target: Target
    fits: Sequence[Sequence[FoldModel]]
    learning_curve: LearningCurve | None = None
    """Kept, with its `metric`, so that a search with nothing new to try need not draw it again."""
    metric: str | None = None

    @property
    def columns(self) -> list[str]:
        return self.fits[0][0].features.columns

    def predict(self, frame: pl.DataFrame) -> Predictions:
        """For a canonical frame that has the model's columns, in any order."""
        given = set(frame.columns)
        if missing := [name for name in self.columns if name not in given]:
            raise InputError(f"The model needs columns that these rows lack: {listed(missing)}.")
        pieces = frame.iter_slices(max(_CELLS_AT_ONCE // max(len(self.columns), 40), 1))
        classes = len(self.target.classes)
        values = [np.empty((0, classes) if classes else 0), *map(self._blend, pieces)]
        return decided(
            np.concatenate(values), self.target, self.recipe.threshold, self.recipe.shares
        )

    def last_fold(self) -> "Model":
        return replace(self, fits=[fits[-1:] for fits in self.fits])

    def _blend(self, frame: pl.DataFrame) -> Array:
        source, total = Source(frame), np.zeros(())
        views = {id(fit.features): fit.features.transform(source) for fit in chain(*self.fits)}
        for member, fits in zip(self.recipe.members, self.fits, strict=True):
            for fit in fits:
                values = _predicted(member.candidate, fit.predictor, views[id(fit.features)])
                total = total + member.weight / len(fits) * values
        return total


def _predicted(candidate: Candidate, predictor: Predictor, views: Views) -> Array:
    if candidate.fingerprint is None:
        return predictor.predict(views)
    try:
        return np.asarray_chkfinite(predictor.predict(views))
    except Exception as error:
        raise InputError(
            f"Your model {candidate.learner!r} cannot predict these rows: {error!r:.300}. Make it "
            "cope with new categories and missing values, and run `heldout select` again."
        ) from error


def decided(
    values: Array, target: Target, threshold: float | None = None, shares: Sequence[float] = ()
) -> Predictions:
    """Probabilities with the class that they point to, or a regression's values."""
    if not target.classes:
        return Predictions(values)
    probability = values / values.sum(axis=1, keepdims=True, dtype=np.float64)
    if threshold is None:
        return Predictions(
            (probability / shares if shares else probability).argmax(axis=1), probability
        )
    positive = positive_code(target)
    return Predictions(
        np.where(probability[:, positive] >= threshold, positive, 1 - positive), probability
    )
