"""The headers that mark a column as a prediction, or as the probability of a class."""

import re
from collections.abc import Sequence
from contextlib import suppress

import polars as pl

from heldout.errors import InputError, errors_in, listed
from heldout.scoring.inputs import Predictions
from heldout.scoring.reading.checks import encoded, no_classes, probabilities
from heldout.tables.labels import encode_labels
from heldout.tables.names import folded
from heldout.tables.target import Target

PREDICTION = "prediction"
PROBABILITY = "probability_"
_HEADER = re.compile(
    r"\s*(probability|proba?|p)(?:\s*[(（](.+)[)）]\s*|[\s_.:＿：-](.+))", re.IGNORECASE | re.DOTALL
)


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
