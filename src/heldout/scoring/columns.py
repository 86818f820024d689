"""Users' columns from any array library, checked against each other and encoded."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, get_args

import msgspec
import numpy as np
import polars as pl

from heldout.errors import InputError, unknown_name
from heldout.phrases import Phrase
from heldout.scoring import frames
from heldout.scoring.chances import Chances
from heldout.scoring.guessing import conventional_yes, is_regression, labels_of
from heldout.scoring.inputs import Array, Predictions, Units
from heldout.tables.arrays import as_series, factorize
from heldout.tables.labels import encode_labels, label_text
from heldout.tables.roles import Task
from heldout.tables.target import Target


@dataclass(frozen=True)
class RawModel:
    predicted: pl.Series | None
    chances: Chances


@dataclass(frozen=True)
class Encoded:
    target: Target
    truth: Array
    models: dict[str, Predictions]
    notes: list[Phrase]


def column(values: Any, role: str, rows: int | None = None) -> pl.Series:
    """The values under their own name if they have one, as long as the truth."""
    name = getattr(values, "name", None)
    series = as_series(values, name if isinstance(name, str) and name else role)
    if series.dtype.is_nested():
        raise InputError(f"{series.name!r} must hold one value a row, not a list of them.")
    if rows is not None and len(series) != rows:
        raise InputError(
            f"The truth has {rows:,} rows but {series.name!r} has {len(series):,}, so row "
            f"{min(rows, len(series)) + 1:,} has no partner. Give one value for each row."
        )
    return series


def raw_model(predicted: Any, probability: Any, rows: int, model: str) -> RawModel:
    if predicted is None and probability is None:
        raise InputError("There is nothing to score. Give `predicted`, `probability`, or both.")
    said = None if predicted is None else column(predicted, model or "predicted", rows)
    if said is not None and model:
        said = said.alias(model)
    if probability is None:
        return RawModel(said, Chances([], False))
    named, labelled = _named_chances(probability, model or "probability")
    if not named:
        raise InputError("`probability` has no columns. Give one for each class, or leave it out.")
    chances = [column(values, name, rows).alias(name) for name, values in named]
    return RawModel(said, Chances(chances, labelled))


def encode(
    truth: pl.Series,
    models: Mapping[str, RawModel],
    task: Task | None,
    positive: object,
    classes: Sequence[object] | None,
    regression: bool | None,
    cut: bool,
) -> Encoded:
    """`regression` is what the chosen metrics imply, if anything; `cut`, that a threshold comes."""
    if task is not None and task not in get_args(Task):
        raise unknown_name("task", task, get_args(Task))
    if truth.is_empty():
        raise InputError("There are no rows to score. Give at least one.")
    if truth.has_nulls():
        raise frames.missing_at(truth)
    said = [model.predicted.alias("") for model in models.values() if model.predicted is not None]
    has_chances = any(model.chances.columns for model in models.values())
    if task is not None or regression is None:
        signs = task or has_chances or positive is not None or classes is not None
        regression = task == "regression" if signs else is_regression(truth.alias(""), said)
    if regression:
        return _as_numbers(truth, models)
    named = list(classes) if classes is not None else _implied_classes(truth, models)
    labels = labels_of(truth, said, named, task, positive)
    recoded = encode_labels(labels.uniques, labels.target)
    if recoded.min() < 0:
        raise frames.missing_at(truth, recoded[labels.of_row] < 0)
    in_order = np.array_equal(recoded, np.arange(len(recoded)))
    codes = labels.of_row if in_order else recoded[labels.of_row]
    order = recoded if len(recoded) == len(set(recoded)) == len(labels.target.classes) else None
    if classes is not None:
        order = frames.encoded(column(list(classes), "classes"), labels.target)
    is_named = positive is not None
    target = _for_threshold(labels.target, models) if cut and not is_named else labels.target
    predictions, notes = {}, [*labels.notes]
    for name, model in models.items():
        chances = model.chances
        read = chances.read(target, is_named, order) if chances.columns else Predictions()
        predictions[name] = _with_classes(model, target, read)
        notes += chances.notes(target, is_named, codes)
    return Encoded(target, codes, predictions, notes)


def units_of(group: Any, time: Any, weight: Any, rows: int) -> Units:
    return Units(
        None if group is None else factorize(_complete(column(group, "group", rows)))[0],
        None if time is None else _times(_complete(column(time, "time", rows))),
        None if weight is None else _weights(column(weight, "weight", rows)),
    )


def _named_chances(probability: Any, role: str) -> tuple[list[tuple[str, Any]], bool]:
    if isinstance(probability, Mapping):
        return [(str(name), values) for name, values in probability.items()], True
    names = getattr(probability, "column_names", None) or getattr(probability, "columns", None)
    if names is not None and list(names) != list(range(len(names))):
        return [(str(name), probability[name]) for name in names], True
    if isinstance(probability, list | tuple) and any(map(np.ndim, probability[:1])):
        short = [len(np.atleast_1d(row)) != len(probability[0]) for row in probability]
        if any(short):
            raise InputError(
                f"Row {short.index(True) + 1:,} of {role!r} is not as long as the first. "
                "Give one probability for each class in every row."
            )
        probability = np.asarray(probability)
    if len(getattr(probability, "shape", ())) == 2:
        matrix = np.asarray(probability)
        return [(f"{role}[:, {at}]", values) for at, values in enumerate(matrix.T)], False
    name = getattr(probability, "name", None)
    return [(name if isinstance(name, str) and name else role, probability)], False


def _implied_classes(truth: pl.Series, models: Mapping[str, RawModel]) -> list[object]:
    """A model may know classes that these rows lack; its probability columns tell which."""
    chances = max((model.chances for model in models.values()), key=lambda c: len(c.columns))
    count = len(chances.columns)
    if count < 2:
        # A truth of one class learns the other's name from `probability_<class>`.
        names = [each.name for each in chances.columns if frames.is_probability(each.name)]
        lone = chances.labelled and names and truth.alias("").n_unique() == 1
        return [frames.class_in_name(names[0])] if lone else []
    distinct = set(label_text(truth.alias("").unique()))
    if count <= len(distinct):
        return []
    if chances.labelled:
        names = [values.name for values in chances.columns]
        return [name if name in distinct else frames.class_in_name(name) for name in names]
    # With both ends missing from the truth, the columns may count from 0 or from 1.
    numberings = ([str(number) for number in range(first, first + count)] for first in (0, 1))
    fitting = [numbers for numbers in numberings if distinct <= set(numbers)]
    return [*fitting[0]] if len(fitting) == 1 else []


def _as_numbers(truth: pl.Series, models: Mapping[str, RawModel]) -> Encoded:
    target = Target(truth.name, "regression")
    predictions = {}
    for name, model in models.items():
        if model.chances.columns or model.predicted is None:
            raise frames.no_classes(target)
        predictions[name] = Predictions(frames.encoded(model.predicted, target))
    numbers = frames.encoded(truth, target)
    if 0 < max(numbers.max(), -numbers.min()) < frames.SMALLEST:
        raise InputError(
            f"Every value of {truth.name!r} is too small to score (the limit is "
            f"{frames.SMALLEST:g}). Change the units."
        )
    return Encoded(target, numbers, predictions, [])


def _with_classes(model: RawModel, target: Target, chances: Predictions) -> Predictions:
    if model.predicted is None:
        return chances
    try:
        return replace(chances, predicted=frames.encoded(model.predicted, target))
    except InputError as error:
        if "unknown class" not in str(error) or "are probabilities" in str(error):
            raise
        raise InputError(f"{error} If it is a real class, name them all with --classes.") from None


def _for_threshold(target: Target, models: Mapping[str, RawModel]) -> Target:
    """A threshold on the probability of a yes is meant for the yes, even if a no is rarer."""
    yes = conventional_yes(target.classes)
    meant = {model.chances.lone_class(target, False) for model in models.values()}
    if yes is None or meant != {yes}:
        return target
    return msgspec.structs.replace(target, positive=target.classes[yes])


def _complete(values: pl.Series) -> pl.Series:
    if values.has_nulls():
        raise frames.missing_at(values)
    return values


def _times(values: pl.Series) -> Array:
    if values.dtype.is_numeric() or values.dtype.is_temporal():
        return values.alias("").to_physical().to_numpy()
    # Only year-first, zero-padded dates sort as text, and need no format to be told.
    text = values.alias("").cast(pl.String)
    numbers = text.cast(pl.Float64, strict=False)
    if not numbers.has_nulls():
        return numbers.to_numpy()
    year_first = text.str.contains(r"^\d{4}[-/]\d\d([-/]\d\d([ T]\d\d.*)?)?$")
    if not year_first.all():
        row = int((~year_first).arg_true()[0])
        raise InputError(
            f"Row {row + 1:,} of {values.name!r} is {values[row]!r}, which is not a time. "
            "Give numbers, dates, or text such as 2024-01-31."
        )
    return factorize(text)[0]


def _weights(values: pl.Series) -> Array:
    weight = frames.numbers_within(values, frames.LARGEST, "a weight is a finite number, 0 or more")
    if weight.max() < 1 / frames.LARGEST:
        raise InputError(
            f"Every weight in {values.name!r} is 0, or nearly so. Give larger weights."
        )
    # Weights that vanish beside the largest change no sum, and their squares would underflow.
    return np.where(weight < weight.max() / frames.LARGEST, 0, weight)
