"""Users' values, checked and encoded. Each error names the first row at fault."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from heldout.errors import InputError, listed
from heldout.numeric import Array
from heldout.scoring.inputs import Predictions, positive_code
from heldout.tables.labels import encode_labels
from heldout.tables.target import Target

LARGEST = 1e30
SMALLEST = 1e-60
_SUM_TOLERANCE = 0.011
"""How far from 1 a row's probabilities may add up to: enough for three rounded to two places."""


def complete(values: pl.Series) -> pl.Series:
    if values.has_nulls():
        raise missing_at(values)
    return values


def encoded(values: pl.Series, target: Target) -> Array:
    """Class codes or numbers, with none missing."""
    return _class_codes(values, target) if target.classes else _amounts(values)


def _class_codes(values: pl.Series, target: Target) -> Array:
    try:
        codes = encode_labels(values, target)
    except InputError as error:
        message = str(error).replace(" has an ", f" of {values.name!r} has an ", 1)
        if has_fractions(values):
            message += (
                " If these are probabilities, give them as such and not as predicted classes."
            )
        raise InputError(message) from None
    if codes.min() < 0:
        raise missing_at(values, codes < 0)
    return codes


def has_fractions(values: pl.Series) -> bool:
    return values.dtype.is_float() and (values.alias("") % 1 != 0).any()


def _amounts(values: pl.Series) -> Array:
    amounts = encode_labels(values, Target(values.name, "regression"))
    if np.isnan(amounts.min()):
        raise missing_at(values, np.isnan(amounts))
    if max(amounts.max(), -amounts.min()) > LARGEST:
        row = int(np.argmax(np.abs(amounts) > LARGEST))
        raise InputError(
            f"Row {row + 1:,} of {values.name!r} is {amounts[row]:g}, which is too large to score "
            f"(the limit is {LARGEST:g}). Mend that row, or change the units."
        )
    return amounts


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
    if totals.min() < 1 - _SUM_TOLERANCE or totals.max() > 1 + _SUM_TOLERANCE:
        row = int(np.argmax(np.abs(totals - 1) > _SUM_TOLERANCE))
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
