"""Users' columns from any array library, checked against each other and encoded."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, get_args

import numpy as np
import polars as pl

from heldout.errors import InputError, listed, unknown_name
from heldout.phrases import Phrase, say
from heldout.scoring import frames
from heldout.scoring.guessing import Labels, conventional_yes, is_regression, labels_of
from heldout.scoring.inputs import Array, Predictions, Units, positive_code
from heldout.tables.arrays import as_series, factorize
from heldout.tables.labels import encode_labels, label_text
from heldout.tables.roles import Task
from heldout.tables.target import Target


@dataclass(frozen=True)
class RawModel:
    """One model's columns. `labelled` says that the probabilities are named by class."""

    predicted: pl.Series | None
    chances: list[pl.Series]
    labelled: bool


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
    if probability is None:
        return RawModel(said, [], False)
    named, labelled = _named_chances(probability, model or "probability")
    if not named:
        raise InputError("`probability` has no columns. Give one for each class, or leave it out.")
    chances = [column(values, name, rows).alias(name) for name, values in named]
    return RawModel(said, chances, labelled)


def encode(
    truth: pl.Series,
    models: Mapping[str, RawModel],
    task: Task | None,
    positive: object,
    classes: Sequence[object] | None,
    regression: bool | None,
) -> Encoded:
    """`regression` is what the chosen metrics imply, if anything."""
    if task is not None and task not in get_args(Task):
        raise unknown_name("task", task, get_args(Task))
    if truth.is_empty():
        raise InputError("There are no rows to score. Give at least one.")
    if truth.has_nulls():
        raise frames.missing_at(truth)
    said = [model.predicted.alias("") for model in models.values() if model.predicted is not None]
    has_chances = any(model.chances for model in models.values())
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
    reader = _ChanceReader(labels, codes, order, positive is not None, [*labels.notes])
    predictions = {name: reader.read(model) for name, model in models.items()}
    return Encoded(labels.target, codes, predictions, reader.notes)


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
    model = max(models.values(), key=lambda model: len(model.chances))
    if len(model.chances) < 2:
        return []
    distinct = label_text(truth.alias("").unique())
    if len(model.chances) <= len(distinct):
        return []
    if model.labelled:
        return [frames.class_in_name(values.name) for values in model.chances]
    numbers = [str(number) for number in range(len(model.chances))]
    return [*numbers] if set(distinct) <= set(numbers) else []


def _as_numbers(truth: pl.Series, models: Mapping[str, RawModel]) -> Encoded:
    target = Target(truth.name, "regression")
    predictions = {}
    for name, model in models.items():
        if model.chances or model.predicted is None:
            raise frames.no_classes(target)
        predictions[name] = Predictions(frames.encoded(model.predicted, target))
    return Encoded(target, frames.encoded(truth, target), predictions, [])


@dataclass(frozen=True)
class _ChanceReader:
    """Matches probability columns with classes. `order` is that of columns without names."""

    labels: Labels
    truth: Array
    order: Array | None
    positive_named: bool
    notes: list[Phrase]

    def read(self, model: RawModel) -> Predictions:
        target = self.labels.target
        predicted = None if model.predicted is None else self._classes(model.predicted)
        if not model.chances:
            return Predictions(predicted)
        if len(model.chances) == 1 and target.task == "binary":
            return Predictions(predicted, self._of_positive(model.chances[0], model.labelled))
        codes = (
            frames.classes_named(model.chances, target) if model.labelled else self._order(model)
        )
        return Predictions(predicted, frames.probabilities(model.chances, codes, target))

    def _classes(self, predicted: pl.Series) -> Array:
        try:
            return frames.encoded(predicted, self.labels.target)
        except InputError as error:
            if len(self.labels.target.classes) == 2 or "unknown class" not in str(error):
                raise
            raise InputError(
                f"{error} If it is a real class, name them all with --classes."
            ) from None

    def _order(self, model: RawModel) -> list[int]:
        classes = self.labels.target.classes
        order = list(range(len(classes))) if self.order is None else self.order.tolist()
        if not len(model.chances) == len(classes) == len(set(order)) == len(order):
            raise InputError(
                f"There are {len(model.chances):,} columns of probabilities for {len(classes):,} "
                f"classes ({listed(classes)}). Give one for each class, named by class or in "
                "the order that `classes` gives."
            )
        return order

    def _of_positive(self, values: pl.Series, labelled: bool) -> Array:
        target, chance = self.labels.target, frames.chances_in(values)
        meant = _class_of_name(values.name, target, labelled)
        if meant is None:
            meant = self._meant_without_a_name(values.name, chance)
        return chance if meant == positive_code(target) else 1 - chance

    def _meant_without_a_name(self, name: str, chance: Array) -> int:
        """The positive class, unless that is a 0 or a no: by custom the column is then of 1."""
        target = self.labels.target
        positive, yes = positive_code(target), conventional_yes(target.classes)
        if self.positive_named or yes is None or yes == positive:
            return positive
        meant = positive if _clearly_follows(chance, self.truth == positive) else yes
        self.notes.append(
            say(
                "{column} is read as the probability of {label}. "
                "To be sure, name the positive class.",
                column=repr(name),
                label=repr(target.classes[meant]),
            )
        )
        return meant


def _class_of_name(name: str, target: Target, labelled: bool) -> int | None:
    if not labelled and not frames.is_probability(name):
        return None
    try:
        code = int(encode_labels(pl.Series([frames.class_in_name(name)]), target)[0])
    except InputError:
        return None
    return code if code >= 0 else None


def _clearly_follows(chance: Array, members: Array) -> bool:
    """Far beyond luck, or the choice of reading would flatter a useless model."""
    step = len(chance) // 100_000 + 1
    chance, members = chance[::step], members[::step]
    spread = chance.std() * members.std()
    correlation = (chance - chance.mean()) @ members / len(chance) / spread if spread else 0
    return bool(correlation > min(0.8, 4 / len(chance) ** 0.5))


def _complete(values: pl.Series) -> pl.Series:
    if values.has_nulls():
        raise frames.missing_at(values)
    return values


def _times(values: pl.Series) -> Array:
    if values.dtype.is_numeric() or values.dtype.is_temporal():
        return values.alias("").to_physical().to_numpy()
    # Only year-first dates are safe to read without being told their format.
    text = values.alias("").cast(pl.String)
    numbers = text.cast(pl.Float64, strict=False)
    if not numbers.has_nulls():
        return numbers.to_numpy()
    year_first = text.str.contains(r"^\d{4}[-/]\d\d")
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
