"""Users' columns from any array library, each checked to have one value a row."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from heldout.errors import InputError, listed
from heldout.numeric import Array
from heldout.scoring.inputs import Units
from heldout.scoring.reading.chances import Chances
from heldout.scoring.reading.checks import LARGEST, complete, numbers_within
from heldout.tables.arrays import as_series, factorize

# Only the times' order counts, which these show whatever follows the hour.
_SORTS_AS_TEXT = r"^\d{4}[-/]\d\d([-/]\d\d([ T]\d\d.*)?)?$"
_FOR_MATRICES = {
    "truth": "Give one-hot rows as their classes (`argmax(axis=1)`), and score several targets one "
    "at a time.",
    "predicted": "If they are probabilities, give them as `probability`.",
}


@dataclass(frozen=True)
class RawModel:
    predicted: pl.Series | None
    chances: Chances


def column(values: Any, role: str, rows: int | None = None) -> pl.Series:
    """The values under their own name if they have one, as long as the truth."""
    if isinstance(values, str):
        raise InputError(f"Give the {role} values themselves, such as frame[{values!r}].")
    shape: Sequence[int] = getattr(values, "shape", ())
    if len(shape) == 2 and shape[1] > 1:
        advice = _FOR_MATRICES.get(role, "Give one value for each row.")
        raise InputError(f"{role!r} has {shape[1]:,} columns, but must be one. {advice}")
    series = as_series(values, _name(values, role))
    if series.dtype.is_nested():
        raise InputError(f"{series.name!r} must hold one value a row, not a list of them.")
    if rows is not None and len(series) != rows:
        raise InputError(
            f"The truth has {rows:,} rows but {series.name!r} has {len(series):,}, so row "
            f"{min(rows, len(series)) + 1:,} has no partner. Give one value for each row."
        )
    return series


def categories_of(values: Any) -> list[Any]:
    """The classes that a pandas categorical or a Polars enum declares, used or not."""
    categories: Any = getattr(getattr(values, "dtype", None), "categories", None)
    return categories.to_list() if hasattr(categories, "__len__") else []


def raw_model(predicted: Any, probability: Any, rows: int, model: str) -> RawModel:
    """`model` is its name among several, by which errors then go."""
    if predicted is None and probability is None:
        raise InputError("There is nothing to score. Give `predicted`, `probability`, or both.")
    said = None if predicted is None else column(predicted, model or "predicted", rows)
    if said is not None and model:
        said = said.alias(model)
    if probability is None:
        return RawModel(said, Chances([], labelled=False))
    # In brackets, a model called `p_0` is not taken for the probability of class 0.
    named, labelled = _named_chances(
        probability, f"probability[{model}]" if model else "probability"
    )
    if not named:
        raise InputError("`probability` has no columns. Give one for each class, or leave it out.")
    chances = [column(values, name, rows).alias(name) for name, values in named]
    return RawModel(said, Chances(chances, labelled))


def units_of(group: Any, time: Any, weight: Any, rows: int) -> Units:
    return Units(
        None if group is None else factorize(complete(column(group, "group", rows)))[0],
        None if time is None else _times(column(time, "time", rows)),
        None if weight is None else _weights(column(weight, "weight", rows)),
    )


def named_columns(table: Any) -> list[tuple[str, Any]] | None:
    """The columns of a mapping or a frame; None for all else, and for a frame that numbers them."""
    if isinstance(table, Mapping):
        return [(str(name), values) for name, values in table.items()]
    names = list(getattr(table, "column_names", None) or getattr(table, "columns", ()))
    if names in (list(range(len(names))), [f"column_{at}" for at in range(len(names))]):
        return None
    return [(str(name), table[name]) for name in names]


def _name(values: Any, role: str) -> str:
    name = getattr(values, "name", None)
    return name if isinstance(name, str) and name else role


def _named_chances(probability: Any, role: str) -> tuple[list[tuple[str, Any]], bool]:
    """The columns, and whether their names are the user's."""
    if (named := named_columns(probability)) is not None:
        return named, True
    if isinstance(probability, list | tuple) and any(map(np.ndim, probability[:1])):
        short = [len(np.atleast_1d(row)) != len(probability[0]) for row in probability]
        if any(short):
            raise InputError(
                f"Row {short.index(True) + 1:,} of {role!r} is not as long as the first. "
                "Give one probability for each class in every row."
            )
        probability = np.asarray(probability)
    if len(getattr(probability, "shape", ())) == 2:
        matrix = (
            probability.toarray() if hasattr(probability, "toarray") else np.asarray(probability)
        )
        return [(f"{role}[:, {at}]", values) for at, values in enumerate(matrix.T)], False
    return [(_name(probability, role), probability)], False


def _times(values: pl.Series) -> Array:
    if complete(values).dtype.is_numeric() or values.dtype.is_temporal():
        return values.alias("").to_physical().to_numpy()
    from heldout.tables.reading import read_table

    read = read_table(values.to_frame(), times=[values.name]).frame().to_series()
    texts, is_time = values.alias("").cast(pl.String), read.dtype not in (pl.String, pl.Boolean)
    if (read.has_nulls() or not is_time) and texts.str.contains(_SORTS_AS_TEXT).all():
        return factorize(texts)[0]
    if not is_time:
        examples = listed(texts.unique(maintain_order=True).head(3))
        raise InputError(
            f"{values.name!r} must hold dates or numbers, but it has values such as {examples}. "
            "If they are dates, write them like 2024-01-31."
        )
    return _times(read)


def _weights(values: pl.Series) -> Array:
    weight = numbers_within(values, LARGEST, "a weight is a finite number, 0 or more")
    if weight.max() < 1 / LARGEST:
        raise InputError(
            f"Every weight in {values.name!r} is 0, or nearly so. Give larger weights."
        )
    # Weights that vanish beside the largest change no sum, and their squares would underflow.
    return np.where(weight < weight.max() / LARGEST, 0, weight)
