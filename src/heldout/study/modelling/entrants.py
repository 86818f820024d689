"""Models from anywhere, reduced to their predictions for some rows."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from msgspec.structs import replace

from heldout.display import legible
from heldout.errors import InputError, listed
from heldout.scoring.frames import PREDICTION, PROBABILITY, predictions_from_frame
from heldout.scoring.inputs import Predictions
from heldout.study.data.frames import as_library
from heldout.study.data.ids import arrange, id_name, read_with_ids
from heldout.study.data.rows import Positions, Rows
from heldout.study.storage.files import digest
from heldout.tables.arrays import as_series
from heldout.tables.labels import label_text
from heldout.tables.options import ReadOptions
from heldout.tables.target import Target


@dataclass(frozen=True)
class Entrant:
    name: str
    predictions: Predictions
    threshold: float | None = None

    def fingerprint(self, rows: Rows, positions: Positions) -> str:
        """Two models that say the same of the same rows are one model."""
        chances = self.predictions.probability
        classes = self.predictions.predicted
        if classes is None and chances is not None:
            classes = chances.argmax(axis=1)
        # Rounded, since threads and text files disturb the last digits.
        arrays = [np.asarray(one, "<f4") for one in (classes, chances, self.threshold or 0)]
        return digest(rows.keys[positions].astype("<u8").tobytes(), *(a.tobytes() for a in arrays))


def named(models: Any, name: str | None) -> dict[str, Any]:
    """One model or several, each a fitted model, a predictions file or a frame, by name."""
    if isinstance(models, Mapping) and PREDICTION not in models:
        return {str(key): model for key, model in models.items()}
    several = list(models) if isinstance(models, list | tuple) else [models]
    names = [_name_of(model) for model in several]
    names[:1] = [name or first for first in names[:1]]
    if len(set(names)) < len(names):
        names = [f"{one} {number}" for number, one in enumerate(names, 1)]
    return dict(zip(names, several, strict=True))


def predictions_of(
    model: Any, rows: Rows, positions: Positions, what: str, reading: ReadOptions
) -> Predictions:
    if _can_predict(model):
        frame = _asked(model, rows, positions)
        return predictions_from_frame(frame, rows.target, f"The output of {_name_of(model)}")
    if isinstance(model, np.ndarray):
        raise InputError(
            f"Bare predictions might be in any order. Give a frame with {id_name(rows)!r} and "
            f"{PREDICTION!r} columns, or the fitted model itself."
        )
    # Classes such as `NA` or `01` are read as they are in the target.
    column = rows.columns[rows.target.name]
    spelt = [replace(column, name=PREDICTION)] if column.kind == "string" else []
    table = read_with_ids(rows, model, reading, spelt)
    order = arrange(rows, table, positions, what)
    return predictions_from_frame(table.frame(), rows.target, table.name).take(order)


def widened(predictions: Predictions, known: Target, target: Target) -> Predictions:
    """Predictions over the classes that a model knew, over those that the study has now."""
    if known.classes == target.classes:
        return predictions
    places = np.array([target.classes.index(name) for name in known.classes])
    predicted, chances = predictions.predicted, predictions.probability
    if chances is not None:
        wide = np.zeros((len(chances), len(target.classes)))
        wide[:, places] = chances
        chances = wide
    return Predictions(None if predicted is None else places[predicted], chances)


def _can_predict(model: Any) -> bool:
    return hasattr(model, "predict") or callable(model)


def _name_of(model: Any) -> str:
    if isinstance(model, str | os.PathLike):
        return legible(Path(model).name)
    if not _can_predict(model):
        return "predictions"
    return str(getattr(model, "__name__", type(model).__name__))


def _asked(model: Any, rows: Rows, positions: Positions) -> pl.DataFrame:
    """A Python model's answers, as the columns of a predictions file."""
    fitted_on = [str(name) for name in getattr(model, "feature_names_in_", ())]
    # Some libraries make up names, or respell them. Those get the features in order.
    columns = fitted_on if fitted_on and set(fitted_on) <= set(rows.columns) else rows.features
    if barred := [name for name in columns if name not in rows.features]:
        raise InputError(
            f"{_name_of(model)} was fitted on {listed(barred)}, which the study does not give to "
            "models. Fit it on the columns of study.train()."
        )
    features = as_library(rows.frame(positions, columns), rows, positions, "pandas")
    if hasattr(model, "n_features_in_") and not hasattr(model, "feature_names_in_"):
        features = features.to_numpy()
    try:
        predicted = np.asarray(getattr(model, "predict", model)(features))
        has_chances = rows.target.classes and hasattr(model, "predict_proba")
        chances = np.asarray(model.predict_proba(features)) if has_chances else None
    except Exception as error:
        raise InputError(
            f"{_name_of(model)} could not predict, and nothing was recorded. It is given a frame "
            f"like study.train()'s. {type(error).__name__}: {error}"
        ) from error
    if predicted.size != len(positions):
        raise InputError(
            f"{_name_of(model)} gave an array of shape {predicted.shape} for {len(positions):,} "
            "rows. It must give one prediction a row."
        )
    answers = {PREDICTION: as_series(predicted.ravel(), PREDICTION)}
    if chances is not None:
        classes = label_text(as_series(getattr(model, "classes_", rows.target.classes), "class"))
        # A class that the model never saw has no chance.
        unseen = rows.target.classes if len(classes) < len(rows.target.classes) else ()
        answers |= {PROBABILITY + name: pl.zeros(len(chances), eager=True) for name in unseen}
        answers |= {
            PROBABILITY + name: pl.Series(chances[:, at]) for at, name in enumerate(classes)
        }
    return pl.DataFrame(answers)
