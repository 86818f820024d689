"""Each library's early stopping, on rows that we choose."""

import inspect
import math
from copy import deepcopy
from typing import Any

import numpy as np
from sklearn.base import is_classifier

from heldout.selection.fitting.losses import mean_loss

_ROUNDS = ("early_stopping_rounds", "early_stopping_round")
# Above this, HistGradientBoosting's early_stopping="auto" turns itself on.
_AUTOMATIC_FROM = 10_000


def names_stopping_rounds(estimator: Any) -> bool:
    """As LightGBM and XGBoost do, which then fail unless they are handed rows to stop on."""
    return any(map(estimator.get_params(deep=False).get, _ROUNDS))


def stops_early(estimator: Any, rows: int) -> bool:
    if names_stopping_rounds(estimator):
        return True
    params = estimator.get_params(deep=False)
    if params.get("validation_fraction") is None:
        return False
    switch = params.get("early_stopping", params.get("n_iter_no_change"))
    return rows > _AUTOMATIC_FROM if switch == "auto" else bool(switch)


def without_stopping(estimator: Any) -> Any:
    params = estimator.get_params(deep=False)
    if named := [name for name in _ROUNDS if name in params]:
        return estimator.set_params(**dict.fromkeys(named))
    if "early_stopping" in params:
        return estimator.set_params(early_stopping=False)
    return estimator.set_params(n_iter_no_change=None)


def fit_stopping(estimator: Any, X: Any, y: Any, X_stop: Any, y_stop: Any) -> Any:
    """The fitted estimator, which may be a copy."""
    accepted = inspect.signature(estimator.fit).parameters
    if "X_val" in accepted:
        return estimator.set_params(early_stopping=True).fit(X, y, X_val=X_stop, y_val=y_stop)
    if "eval_set" in accepted:
        quietly = {"verbose": False} if "verbose" in accepted else {}
        return estimator.fit(X, y, eval_set=[(X_stop, y_stop)], **quietly)
    patience = estimator.n_iter_no_change
    without_stopping(estimator)
    if hasattr(estimator, "partial_fit"):
        return _by_epochs(estimator, X, y, X_stop, y_stop, patience)
    estimator.fit(X, y)
    if not hasattr(estimator, "staged_predict"):
        return estimator
    stages = (
        estimator.staged_predict_proba if is_classifier(estimator) else estimator.staged_predict
    )
    losses = [mean_loss(predictions, np.asarray(y_stop)) for predictions in stages(X_stop)]
    return estimator.set_params(n_estimators=int(np.argmin(losses)) + 1).fit(X, y)


def _by_epochs(estimator: Any, X: Any, y: Any, X_stop: Any, y_stop: Any, patience: int) -> Any:
    classes = {"classes": np.unique(y)} if is_classifier(estimator) else {}
    best, best_score, waited = estimator, -math.inf, 0
    for _ in range(estimator.max_iter):
        score = estimator.partial_fit(X, y, **classes).score(X_stop, y_stop)
        waited = 0 if score > best_score + (estimator.tol or 0) else waited + 1
        if score > best_score:
            best, best_score = deepcopy(estimator), score
        if waited > patience:
            break
    return best
