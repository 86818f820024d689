"""Models from anywhere, reduced to their predictions for some rows."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Number
from pathlib import Path
from typing import Any

import numpy as np
from msgspec.structs import replace

from heldout.display import legible
from heldout.errors import InputError
from heldout.numeric import Positions
from heldout.scoring.inputs import Predictions
from heldout.scoring.reading.frames import PREDICTION, is_probability, predictions_from_frame
from heldout.study.data.ids import arrange, id_name, read_with_ids
from heldout.study.data.rows import Rows
from heldout.study.modelling.asking import answers_of, can_predict
from heldout.study.storage.files import digest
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
    is_several = isinstance(models, list | tuple) and not any(isinstance(m, Number) for m in models)
    several = list(models) if is_several else [models]
    names = [_name_of(model) for model in several]
    names[:1] = [first if name in (None, "") else str(name) for first in names[:1]]
    if len(set(names)) < len(names):
        names = [f"{one} {number}" for number, one in enumerate(names, 1)]
    return dict(zip(names, several, strict=True))


def predictions_of(
    model: Any, rows: Rows, positions: Positions, what: str, reading: ReadOptions
) -> Predictions:
    if can_predict(model):
        frame = answers_of(model, _name_of(model), rows, positions)
        return predictions_from_frame(frame, rows.target, f"The output of {_name_of(model)}")
    if isinstance(model, np.ndarray | list | tuple):
        raise InputError(
            f"Bare predictions might be in any order. Give a frame with {id_name(rows)!r} and "
            f"{PREDICTION!r} columns, or the fitted model itself."
        )
    if hasattr(model, "reset_index") and model.ndim == 1 and not is_probability(str(model.name)):
        model = model.rename(PREDICTION)  # A pandas series, indexed by id.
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


def _name_of(model: Any) -> str:
    if isinstance(model, str | os.PathLike):
        return legible(Path(model).name)
    if not can_predict(model):
        return "predictions"
    return str(getattr(model, "__name__", type(model).__name__))
