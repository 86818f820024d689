"""A Python model's answers, as the columns of a predictions file."""

from typing import Any

import numpy as np
import polars as pl

from heldout.errors import InputError, listed
from heldout.numeric import Positions
from heldout.scoring.reading.frames import PREDICTION, PROBABILITY
from heldout.study.data.frames import as_library
from heldout.study.data.rows import Rows
from heldout.tables.arrays import as_series
from heldout.tables.labels import label_text


def can_predict(model: Any) -> bool:
    return hasattr(model, "predict") or callable(model)


def answers_of(model: Any, name: str, rows: Rows, positions: Positions) -> pl.DataFrame:
    features, classes = _features_for(model, name, rows, positions), rows.target.classes
    try:
        said = getattr(model, "predict", model)(features)
        has_chances = classes and hasattr(model, "predict_proba")
        chances = np.asarray(model.predict_proba(features)) if has_chances else None
    except Exception as error:
        raise InputError(
            f"{name} could not predict, and nothing was recorded. It is given a frame like "
            f"study.train()'s. {type(error).__name__}: {error}"
        ) from error
    answers = _as_columns(said, classes)
    if chances is not None:
        known = label_text(as_series(getattr(model, "classes_", classes), "class"))
        # A class that the model never saw has no chance.
        unseen = classes if len(known) < len(classes) else ()
        answers |= {PROBABILITY + one: np.zeros(len(chances)) for one in unseen}
        answers |= {PROBABILITY + one: chances[:, at] for at, one in enumerate(known)}
    if any(len(column) != len(positions) for column in answers.values()):
        raise InputError(
            f"{name} gave an array of shape {np.shape(said)} for {len(positions):,} rows. It must "
            f"give one prediction a row, or a frame of {PROBABILITY}<class> columns."
        )
    return pl.DataFrame([as_series(column, header) for header, column in answers.items()])


def _features_for(model: Any, name: str, rows: Rows, positions: Positions) -> Any:
    fitted_on = [str(column) for column in getattr(model, "feature_names_in_", ())]
    # Some libraries make up names, or respell them. Those get the features in order.
    columns = fitted_on if fitted_on and set(fitted_on) <= set(rows.columns) else rows.features
    if barred := sorted(set(columns) - set(rows.features)):
        raise InputError(
            f"{name} was fitted on {listed(barred)}, which the study does not give to models. "
            "Fit it on the columns of study.train()."
        )
    features = as_library(rows.frame(positions, columns), rows, positions, "pandas")
    is_unnamed = hasattr(model, "n_features_in_") and not hasattr(model, "feature_names_in_")
    return features.to_numpy() if is_unnamed else features


def _as_columns(said: Any, classes: tuple[str, ...]) -> dict[str, Any]:
    """Networks and boosters predict probabilities, whose classes are clear if they are 0, 1, ..."""
    if any(str(header).startswith(PROBABILITY) for header in getattr(said, "columns", ())):
        return {str(header): said[header] for header in said.columns}
    values, numbered = np.asarray(said), [str(at) for at in range(len(classes))]
    if classes and values.dtype.kind == "f" and set(classes) in (set(numbered), {"false", "true"}):
        ordered = numbered if "0" in classes else ["false", "true"]
        if values.shape[1:] == (len(classes),):
            return {PROBABILITY + one: values[:, at] for at, one in enumerate(ordered)}
        if len(classes) == 2 and (values % 1 > 0).any():
            return {PROBABILITY + ordered[1]: values.ravel()}
    return {PREDICTION: values.ravel()}
