"""Splits that estimators make inside `fit`, made to obey groups and time.

Rows are recognised deep inside a pipeline by the pandas index that we give X and y.
"""

from copy import deepcopy
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import StackingClassifier, StackingRegressor
from sklearn.preprocessing import TargetEncoder
from sklearn.utils import _safe_indexing as take

from heldout.errors import InputError
from heldout.numeric import Array, Positions
from heldout.selection.fitting.inner_splits import inner_folds
from heldout.selection.learners.library_stopping import (
    fit_stopping,
    names_stopping_rounds,
    stops_early,
    without_stopping,
)
from heldout.splitting.folds import Fold
from heldout.splitting.holdout import inner_holdout
from heldout.splitting.rows.strata import strata_of
from heldout.splitting.rows.structure import Structure

ROW_INDEX = "heldout_row"
_USUAL_FOLDS = 5


@dataclass(frozen=True, repr=False)
class TrainingRows:
    """The rows that an estimator is fitted on, by which the parts of it cut theirs."""

    structure: Structure
    labels: Array
    seed: int
    resampled: bool

    def __deepcopy__(self, memo: object) -> "TrainingRows":
        return self

    @property
    def are_tied(self) -> bool:
        return self.structure.groups is not None or self.structure.time is not None

    def positions(self, X: Any, y: Any) -> Positions | None:
        """Which of the rows these are; None if that can no longer be told."""
        for given in (X, y):
            if getattr(getattr(given, "index", None), "name", None) == ROW_INDEX:
                return np.asarray(given.index)
        is_whole = len(y) == len(self.labels) and not self.resampled
        return np.arange(len(y)) if is_whole else None

    def folds(self, X: Any, y: Any, count: int) -> list[Fold]:
        rows = self.positions(X, y)
        if rows is None:
            raise InputError(
                "A step cross-validates rows that an earlier step has resampled or renumbered, so "
                "its folds cannot obey groups and time. Put the resampling inside that step."
            )
        folds = inner_folds(self.structure.take(rows), self.labels[rows], count, self.seed)
        if not folds:
            raise InputError("A step cross-validates, but its rows hold too few groups or times.")
        return folds

    def holdout(self, X: Any, y: Any, share: float) -> Fold:
        """Rows to fit on and to stop on; none of the latter if they cannot be cut honestly."""
        rows = self.positions(X, y)
        if rows is None and self.are_tied:
            return np.arange(len(y)), np.arange(0)
        structure = Structure.plain(len(y)) if rows is None else self.structure.take(rows)
        labels = np.asarray(y) if rows is None else self.labels[rows]
        return inner_holdout(structure, strata_of(labels, None), share, self.seed)


@dataclass(frozen=True)
class InnerFolds:
    """What every `cv` parameter is set to."""

    rows: TrainingRows
    count: int

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Any:
        return iter(self.rows.folds(X, y, self.count))

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        return self.count if y is None else len(self.rows.folds(X, y, self.count))


class _StandIn:
    """Takes an estimator's place and its parameters, and fits it in another way."""

    def __init__(self, estimator: Any, rows: TrainingRows) -> None:
        self._estimator, self._rows = estimator, rows

    def __getattr__(self, name: str) -> Any:
        if name == "_estimator" or (name.startswith("__") and not name.startswith("__sklearn")):
            raise AttributeError(name)
        return getattr(self._estimator, name)

    def __sklearn_clone__(self) -> "_StandIn":
        return type(self)(clone(self._estimator), self._rows)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self._estimator, "n_features_in_")

    def __sklearn_tags__(self) -> Any:
        return self._estimator.__sklearn_tags__()

    def set_params(self, **params: Any) -> "_StandIn":
        self._estimator.set_params(**params)
        return self


class _StopsOnOurRows(_StandIn):
    def fit(self, X: Any, y: Any) -> "_StopsOnOurRows":
        if not stops_early(self._estimator, len(y)):
            self._estimator.fit(X, y)
            return self
        share = getattr(self._estimator, "validation_fraction", None) or 0.1
        fit, stop = self._rows.holdout(X, y, share if share < 1 else share / len(y))
        labels = np.asarray(y)
        loses_a_class = labels.dtype.kind != "f" and not np.isin(labels, labels[fit]).all()
        if len(stop) and not loses_a_class:
            pieces = take(X, fit), take(y, fit), take(X, stop), take(y, stop)
            self._estimator = fit_stopping(self._estimator, *pieces)
        else:
            without_stopping(self._estimator).fit(X, y)
        return self


class _EncodesFromOtherRows(_StandIn):
    """scikit-learn's own cross-fitting cannot take folds in time, which leave rows out."""

    def fit(self, X: Any, y: Any) -> "_EncodesFromOtherRows":
        self._estimator.fit(X, y)
        return self

    def fit_transform(self, X: Any, y: Any) -> Any:
        encoder = self._estimator.fit(X, y)
        shaped = encoder.transform(X)
        # A row that no fold holds, such as the earliest, is given the mean.
        values = np.resize(encoder.target_mean_, shaped.shape).astype(float)
        for fit, held in self._rows.folds(X, y, _fold_count(encoder.cv)):
            inner = clone(encoder).set_params(target_type=encoder.target_type_)
            inner.fit(take(X, fit), take(y, fit))
            if np.shape(inner.target_mean_) == np.shape(encoder.target_mean_):
                values[held] = inner.transform(take(X, held))
        shaped[:] = values
        return shaped


class _StacksForward(_StandIn):
    """The final estimator learns from what earlier rows predict of later ones."""

    def fit(self, X: Any, y: Any) -> "_StacksForward":
        stack = self._estimator
        early, late = self._rows.folds(X, y, 2)[-1]
        y = np.searchsorted(np.unique(y), y) if isinstance(stack, StackingClassifier) else y
        given = [(name, base) for name, base in stack.estimators if base != "drop"]
        fitted = [(name, clone(base).fit(take(X, early), take(y, early))) for name, base in given]
        stack.set_params(estimators=fitted, cv="prefit").fit(take(X, late), take(y, late))
        stack.estimators_ = [clone(base).fit(X, y) for _, base in given]
        stack.set_params(estimators=given)
        return self


def obeying(estimator: Any, rows: TrainingRows) -> Any:
    """The estimator, with each part that splits its rows told how to."""
    parts = {path: part for path, part in inner_parts(estimator).items() if hasattr(part, "fit")}
    # Deepest first, since a stand-in's insides are harder to reach.
    for path in sorted(parts, key=lambda path: -path.count("__")):
        if (changed := _obeying(parts[path], rows)) is not parts[path]:
            estimator.set_params(**{path: changed})
    return _obeying(estimator, rows)


def inner_parts(estimator: Any) -> dict[str, Any]:
    """All that has parameters of its own, at any depth, by its path."""
    found = estimator.get_params(deep=True).items()
    return {at: it for at, it in found if hasattr(it, "get_params") and not isinstance(it, type)}


def _obeying(part: Any, rows: TrainingRows) -> Any:
    params = part.get_params(deep=False)
    if names_stopping_rounds(part):
        return _StopsOnOurRows(part, rows)
    if not rows.are_tied:
        return part
    if isinstance(part, TargetEncoder):
        return _EncodesFromOtherRows(part, rows)
    if "validation_fraction" in params:
        return _StopsOnOurRows(part, rows)
    if params.get("probability") is True:
        plain = deepcopy(part).set_params(probability=False)
        return _obeying(CalibratedClassifierCV(plain, ensemble=False), rows)
    if "cv" in params and not isinstance(params["cv"], str):
        part.set_params(cv=InnerFolds(rows, _fold_count(params["cv"])))
        in_time = rows.structure.time is not None
        if in_time and isinstance(part, CalibratedClassifierCV):
            part.set_params(ensemble=True)
        if in_time and isinstance(part, StackingClassifier | StackingRegressor):
            return _StacksForward(part, rows)
    return part


def _fold_count(cv: Any) -> int:
    count = cv if isinstance(cv, int) else getattr(cv, "n_splits", _USUAL_FOLDS)
    return max(int(count), 2)
