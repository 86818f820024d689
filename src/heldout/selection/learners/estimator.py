"""A user's scikit-learn-compatible estimator or pipeline as a learner."""

import re
from dataclasses import dataclass
from typing import Any, Literal

import cloudpickle
import numpy as np
import pandas as pd
import polars as pl
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.compose import ColumnTransformer
from sklearn.feature_extraction.text import CountVectorizer, HashingVectorizer
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, OrdinalEncoder, TargetEncoder

from heldout.errors import InputError, listed
from heldout.numeric import Array
from heldout.selection.encoding.features import Views
from heldout.selection.learners.base import Fit, FitJob, SeenClasses
from heldout.selection.learners.hidden_splits import ROW_INDEX, TrainingRows, inner_parts, obeying
from heldout.selection.learners.linear import probabilities_of
from heldout.selection.own import OwnModel
from heldout.selection.results import Params
from heldout.tables.labels import encode_labels
from heldout.tables.target import Target

Input = Literal["table", "text", "numbers"]

_ENCODERS = OneHotEncoder | OrdinalEncoder | TargetEncoder
_READ_COLUMNS = ColumnTransformer | FunctionTransformer | _ENCODERS
# LightGBM and XGBoost refuse these in a column's name.
_AWKWARD = re.compile(r'[\[\]<>{}":,]')
_DOUBT_OF_A_BARE_LABEL = 0.02


@dataclass(frozen=True)
class EstimatorPredictor:
    estimator: Any
    reads: Input
    seen: SeenClasses

    def predict(self, views: Views) -> Array:
        given, classes = _given(views, self.reads), len(self.seen.seen)
        if not classes:
            return np.asarray(self.estimator.predict(given), np.float64).reshape(len(views))
        if hasattr(self.estimator, "predict_proba"):
            return self.seen.widen(np.asarray(self.estimator.predict_proba(given), np.float64))
        if hasattr(self.estimator, "decision_function"):
            margins = self.estimator.decision_function(given)
            return self.seen.widen(probabilities_of(2 * margins))
        marks = np.asarray(self.estimator.predict(given)).reshape(-1, 1) == np.arange(classes)
        return self.seen.widen(
            (1 - _DOUBT_OF_A_BARE_LABEL) * marks + _DOUBT_OF_A_BARE_LABEL / classes
        )


def fit_estimator(model: OwnModel, params: Params, job: FitJob) -> Fit:
    train, seen = job.train, SeenClasses.of(job)
    estimator = clone(model.estimator).set_params(**clone(params, safe=False))
    _check_kind(estimator, job)
    parts = [estimator, *inner_parts(estimator).values()]
    for part in parts:
        _prepare(part, job, seen)
    reads = _input_of(estimator, parts, model.features)
    resampled = any(hasattr(part, "fit_resample") for part in parts if not hasattr(part, "steps"))
    estimator = obeying(estimator, TrainingRows(train.structure, train.labels, job.seed, resampled))
    index = pd.RangeIndex(len(train.labels), name=ROW_INDEX)
    labels = pd.Series(seen.compact(train.labels), index, name=job.target.name)
    estimator.fit(_given(train.views, reads).set_axis(index), labels)
    _check_pickles(estimator)
    return Fit(EstimatorPredictor(estimator, reads, seen))


def _check_kind(estimator: Any, job: FitJob) -> None:
    is_tagged = hasattr(estimator, "__sklearn_tags__")
    if is_tagged and (is_regressor if job.classes else is_classifier)(estimator):
        predicts = "amounts" if job.classes else "classes"
        raise InputError(
            f"It predicts {predicts}, and the task is {job.target.task}. "
            "Give the other kind of model, or name the right task with --task."
        )


def _check_pickles(estimator: Any) -> None:
    try:
        cloudpickle.dumps(estimator, buffer_callback=lambda array: None)  # Arrays are not copied.
    except Exception as error:
        raise InputError(f"Once fitted it cannot be pickled, and so not kept: {error}.") from error


def _prepare(part: Any, job: FitJob, seen: SeenClasses) -> None:
    """Seeded, on one core (the search fills the others), quiet, and with classes by our codes."""
    params = part.get_params(deep=False)
    changes: dict[str, Any] = {}
    if "random_state" in params and params["random_state"] is None:
        changes["random_state"] = job.seed
    library = type(part).__module__.partition(".")[0]
    if params.get("n_jobs") is not None or library in ("lightgbm", "xgboost"):
        changes["n_jobs"] = 1
    if library == "lightgbm" and not {"verbose", "verbosity"} & params.keys():
        changes["verbose"] = -1
    for name in ("class_weight", "sampling_strategy"):
        if isinstance(by_class := params.get(name), dict):
            changes[name] = _by_code(name, by_class, job.target, seen)
    part.set_params(**changes)


def _by_code(
    name: str, by_class: dict[Any, Any], target: Target, seen: SeenClasses
) -> dict[int, Any]:
    try:
        codes = encode_labels(pl.Series(list(by_class)), target)
    except (InputError, TypeError) as error:
        raise InputError(
            f"{name} names {listed(by_class)}. Name the classes as the data do: "
            f"{listed(target.classes)}."
        ) from error
    rows = zip(seen.compact(codes).tolist(), by_class.values(), seen.knows(codes), strict=True)
    return {code: value for code, value, known in rows if known}


def _input_of(estimator: Any, parts: list[Any], asked: str) -> Input:
    if asked == "numbers":
        return "numbers"
    first = estimator
    while hasattr(first, "steps") or hasattr(first, "param_grid"):
        first = first.steps[0][1] if hasattr(first, "steps") else first.estimator
    if isinstance(first, CountVectorizer | HashingVectorizer):
        return "text"
    is_foreign = not hasattr(first, "predict") and hasattr(first, "transform")
    is_foreign &= not type(first).__module__.startswith("sklearn.")
    reads_columns = is_foreign or any(isinstance(part, _READ_COLUMNS) for part in parts)
    return "table" if asked == "table" or reads_columns else "numbers"


def _given(views: Views, reads: Input) -> Any:
    if reads == "numbers":
        return _numbers(views)
    columns = {name: views.source.column(name) for name in views.features.columns}
    if reads == "text":
        texts = [column for column in columns.values() if column.dtype == pl.String]
        return pd.Series([" ".join(filter(None, row)) for row in zip(*texts, strict=True)])
    return pd.DataFrame({name: _for_pandas(column) for name, column in columns.items()})


def _for_pandas(column: pl.Series) -> Array:
    if column.dtype == pl.String:
        return np.where(column.is_null().to_numpy(), np.nan, column.to_numpy())
    return (column.cast(pl.Float64) if column.dtype == pl.Boolean else column).to_numpy()


def _numbers(views: Views) -> Any:
    """The dense view, with plain numeric columns under their own names and on their own scales."""
    matrix = views.dense.astype(np.float64)
    names, numbers = [f"heldout_{at}" for at in range(matrix.shape[1])], views.features.numbers
    taken = set(names)
    for at, (column, how) in enumerate(numbers.readings):
        if how == "value":
            values = views.source.floats(column)
            matrix[:, at] = np.where(np.isfinite(values), values, numbers.centre[at])
            name = _AWKWARD.sub("_", column)
            names[at] = name if name == column and name not in taken else f"{name}_{at}"
            taken.add(names[at])
    return pd.DataFrame(matrix, columns=names, copy=False)
