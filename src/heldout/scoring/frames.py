"""Users' predictions, checked and encoded. Each error names the first row at fault."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

import numpy as np
import polars as pl

from heldout.errors import InputError, listed
from heldout.scoring.inputs import Array, Predictions, positive_code
from heldout.tables.labels import encode_labels
from heldout.tables.names import folded
from heldout.tables.target import Target

PREDICTION = "prediction"
PROBABILITY = "probability_"
_HEADER = re.compile(
    r"\s*(probability|proba?|p)(?:\s*[(（](.+)[)）]\s*|[\s_.:＿：-](.+))", re.IGNORECASE | re.DOTALL
)
LARGEST = 1e30
SMALLEST = 1e-60
SUM_TOLERANCE = 0.011
"""How far from 1 a row's probabilities may add up to: enough for three rounded to two places."""


def predictions_from_frame(frame: pl.DataFrame, target: Target, where: str) -> Predictions:
    """From a `prediction` column, `probability_<class>` columns, or both; others are ignored.

    A binary task needs the probability of only one class. `where` names the table in errors.
    """
    chances = [frame.get_column(name) for name in _chance_names(frame.columns, target, where)]
    said = [frame.get_column(name) for name in frame.columns if folded(name) == PREDICTION]
    if not said and not (chances and target.classes):
        either = f" or {PROBABILITY}<class> columns" if target.classes else ""
        raise InputError(
            f"{where} has no {PREDICTION!r} column{either}. Its columns are "
            f"{listed(frame.columns, most=10)}. Rename the one that holds the predictions."
        )
    if frame.is_empty():
        raise InputError(f"{where} has no rows. Write one prediction for each row to be scored.")
    with errors_in(where):
        predicted = encoded(said[0], target) if said else None
        if not chances:
            return Predictions(predicted)
        if not target.classes:
            raise no_classes(target)
        return Predictions(
            predicted, probabilities(chances, classes_named(chances, target), target)
        )


def _chance_names(names: Sequence[str], target: Target, where: str) -> list[str]:
    """A header such as `prob_yes` may be a feature's, so it counts only if it names a class."""
    found = list(filter(is_probability, names))
    if found or not target.classes:
        return found
    found = [name for name in names if _HEADER.fullmatch(name) and class_named(name, target) >= 0]
    bare = [name for name in names if folded(name) in ("probability", "proba", "prob")]
    if bare and not found:
        example = PROBABILITY + (target.positive or target.classes[0])
        raise InputError(
            f"{where}: the column {bare[0]!r} does not say which class it is the probability of. "
            f"Name it after that class, as in {example!r}."
        )
    return found


@contextmanager
def errors_in(where: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{where}: {error}") from None


def encoded(values: pl.Series, target: Target) -> Array:
    """Class codes or numbers, with none missing."""
    try:
        codes = encode_labels(
            values, target if target.classes else Target(values.name, target.task)
        )
    except InputError as error:
        message, unnamed = str(error), values.alias("")
        if target.classes and values.dtype.is_float() and (unnamed != unnamed.round()).any():
            message += (
                " If these are probabilities, give them as such and not as predicted classes."
            )
        raise InputError(message.replace(" has an ", f" of {values.name!r} has an ", 1)) from None
    if codes.min() < 0 if target.classes else np.isnan(codes.min()):
        raise missing_at(values, codes < 0 if target.classes else np.isnan(codes))
    if not target.classes and max(codes.max(), -codes.min()) > LARGEST:
        row = int(np.argmax(np.abs(codes) > LARGEST))
        raise InputError(
            f"Row {row + 1:,} of {values.name!r} is {codes[row]:g}, which is too large to score "
            f"(the limit is {LARGEST:g}). Mend that row, or change the units."
        )
    return codes


def missing_at(values: pl.Series, lacking: Array | None = None) -> InputError:
    rows = np.flatnonzero(values.alias("").is_null().to_numpy() if lacking is None else lacking)
    others = f", one of {len(rows):,} such rows" if len(rows) > 1 else ""
    return InputError(
        f"Row {rows[0] + 1:,} of {values.name!r} is missing or NaN{others}. "
        "Fill it in, or leave the row out."
    )


def numbers_within(values: pl.Series, most: float, rule: str) -> Array:
    """Floats from 0 to `most`, with none missing."""
    if not (values.dtype.is_numeric() or values.dtype in (pl.Boolean, pl.String, pl.Null)):
        values = values.cast(pl.String, strict=False)
    numbers = values.cast(pl.Float64, strict=False).to_numpy()
    if numbers.min() >= 0 and numbers.max() <= most:
        return numbers
    row = int(np.argmin((numbers >= 0) & (numbers <= most)))
    if values[row] is None:
        raise missing_at(values)
    raise InputError(f"Row {row + 1:,} of {values.name!r} is {values[row]!r}, but {rule}.")


def chances_in(values: pl.Series) -> Array:
    rule = "a probability is a number from 0 to 1. Convert logits or percentages first"
    return numbers_within(values, 1, rule)


def classes_named(columns: Sequence[pl.Series], target: Target) -> list[int]:
    """The class that each column is named for, with or without the `probability_` prefix."""
    codes: list[int] = []
    for column in columns:
        code = class_named(column.name, target)
        if code < 0 or code in codes:
            raise InputError(
                f"The column {column.name!r} names no {'other ' * (code >= 0)}class of "
                f"{target.name!r}. Name one column for each of {listed(target.classes, most=20)}."
            )
        codes.append(code)
    return codes


def class_named(name: str, target: Target) -> int:
    """The class that a column of this name is for, or -1."""
    for text in (name, class_in_name(name)):
        with suppress(InputError):
            return int(encode_labels(pl.Series([text]), target)[0])
    return -1


def is_probability(name: str) -> bool:
    """Whether the name is `probability_<class>`, in any letter case and with any separator."""
    found = _HEADER.fullmatch(name)
    return found is not None and found[1].lower() == "probability"


def class_in_name(name: str) -> str:
    """The `yes` of `probability_yes`, `prob yes` or `P(yes)`. Any other name stays whole."""
    found = _HEADER.fullmatch(name)
    return found[2] or found[3] if found else name


def probabilities(columns: Sequence[pl.Series], codes: Sequence[int], target: Target) -> Array:
    """A column for each class, in the target's order, from columns of the classes `codes`."""
    classes = len(target.classes)
    lacking = sorted(set(range(classes)) - set(codes))
    if lacking and classes > 2:
        names = listed(target.classes[code] for code in lacking)
        raise InputError(f"There is no probability for {names}. Give a column for every class.")
    matrix = np.empty((classes, len(columns[0])))
    for code, column in zip(codes, columns, strict=True):
        matrix[code] = chances_in(column)
    if lacking:
        matrix[lacking[0]] = 1 - matrix[codes[0]]
    totals = matrix.sum(axis=0)
    if totals.min() < 1 - SUM_TOLERANCE or totals.max() > 1 + SUM_TOLERANCE:
        row = int(np.argmax(np.abs(totals - 1) > SUM_TOLERANCE))
        raise InputError(
            f"The probabilities in row {row + 1:,} add up to {totals[row]:.6g}, not to 1. "
            "Divide each row by its sum, or write them with more digits."
        )
    return matrix.T


def positive_chance(predictions: Predictions, target: Target) -> Array:
    """The probability of the positive class, which is what a threshold cuts."""
    if target.task != "binary" or predictions.probability is None:
        raise InputError(
            "A threshold needs two classes and the probability of one of them. "
            "Give probabilities, or leave out the threshold and its goal."
        )
    chance = predictions.probability
    return chance if chance.ndim == 1 else chance[:, positive_code(target)]


def no_classes(target: Target) -> InputError:
    return InputError(
        f"Probabilities are for classes, but {target.name!r} is a regression target. "
        "Leave them out, or name the task with --task."
    )
