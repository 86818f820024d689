"""From a column of labels to a task, its classes, and the codes that models learn."""

from collections import Counter
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from heldout.errors import InputError, listed, unknown_name
from heldout.tables.arrays import as_series, factorize
from heldout.tables.classes import class_positions, classification, constant_target
from heldout.tables.coding import Codes, look_up, tally
from heldout.tables.kinds.parsing import canonical_text
from heldout.tables.roles import Task, check_task
from heldout.tables.target import Target

MOST_CLASSES = 10_000
MOST_NUMBERED_CLASSES = 20


def read_labels(
    values: pl.Series, task: Task | None = None, positive: object = None
) -> tuple[Target, NDArray[Any]]:
    """The target that these labels make, and the labels as `encode_labels` gives them."""
    name, labels = values.name, as_series(values)
    check_task(task)
    if not labels.count():
        raise InputError(f"The target {name!r} is empty in every row. Name another with --target.")
    may_be_amounts = task is None and labels.dtype.is_numeric()
    if task == "regression" or (may_be_amounts and _start_as_amounts(labels)):
        return _regression(labels, name, positive)
    codes, uniques = factorize(labels)
    sizes = tally(codes, len(uniques))
    if may_be_amounts and _are_amounts(uniques.cast(pl.Float64).to_numpy(), sizes):
        return _regression(labels, name, positive)
    _check_variety(name, uniques, labels.count(), chosen=task is not None)
    texts = label_text(uniques).to_list()
    counts: Counter[str] = Counter()
    for text, size in zip(texts, sizes.tolist(), strict=True):
        if text is not None:
            counts[text] += size
    named = None if positive is None else label_text(as_series([positive]))[0] or ""
    target = classification(name, counts, task, named)
    return target, _class_codes(codes, texts, target)


def infer_target(values: pl.Series, task: Task | None = None, positive: object = None) -> Target:
    """The task that these labels set, unless `task` says so."""
    return read_labels(values, task, positive)[0]


def encode_labels(values: pl.Series, target: Target) -> NDArray[Any]:
    """Positions in `target.classes`, -1 if missing; for regression, floats, NaN if missing."""
    if target.task == "regression":
        return _amounts(as_series(values), target.name).to_numpy()
    codes, uniques = factorize(values)
    return _class_codes(codes, label_text(uniques).to_list(), target)


def label_text(values: pl.Series) -> pl.Series:
    """The one spelling of each value: 1, 1.0 and " 1" are all "1"."""
    if values.dtype.is_integer():
        return values.cast(pl.String)
    return values.to_frame().select(canonical_text(pl.first(), values.dtype)).to_series()


def _class_codes(codes: Codes, texts: list[str | None], target: Target) -> Codes:
    found = class_positions(texts, target.classes)
    if unknown := [code for code, position in enumerate(found) if position is None]:
        rows = np.flatnonzero(np.isin(codes, unknown))
        text = texts[codes[rows[0]]] or ""
        nearest = unknown_name("class", text, target.classes, repr(target.name))
        others = f", one of {len(rows):,} such rows" if len(rows) > 1 else ""
        raise InputError(f"Row {rows[0] + 1:,} has an unknown class{others}. {nearest}")
    if found == list(range(len(found))):
        return codes
    return look_up(np.array([*found, -1], np.int32), codes)


def _start_as_amounts(labels: pl.Series) -> bool:
    """A shortcut: three values, one with a fraction, already rule out classes."""
    first = labels.head(200).drop_nulls().cast(pl.Float64).to_numpy()
    return bool((first != np.round(first)).any()) and len(np.unique(first)) > 2


def _are_amounts(numbers: NDArray[np.float64], counts: NDArray[np.int64]) -> bool:
    """Whether these distinct numbers are measurements or counts, and do not stand for classes."""
    if len(numbers) <= 2:
        return False
    if (numbers != np.round(numbers)).any() or len(numbers) > min(counts.sum() / 2, MOST_CLASSES):
        return True
    # Many classes are numbered from 0 or 1 without a gap and are about even, as counts seldom are.
    numbered = numbers.min() in (0, 1) and np.ptp(numbers) == len(numbers) - 1
    even = counts.min() >= 5 and counts.max() <= 1.25 * counts.min()
    return len(numbers) > MOST_NUMBERED_CLASSES and not (numbered and even)


def _check_variety(name: str, uniques: pl.Series, rows: int, chosen: bool) -> None:
    mostly_unique = len(uniques) > max(MOST_NUMBERED_CLASSES, rows / 2)
    if len(uniques) > MOST_CLASSES or (mostly_unique and not chosen):
        raise InputError(
            f"The target {name!r} has {len(uniques):,} different values in {rows:,} rows, "
            f"such as {listed(text[:40] for text in label_text(uniques.head(3)).drop_nulls())}: "
            f"too many to be classes (the limit is {MOST_CLASSES:,}). Check --target, or say "
            "which --task this is."
        )


def _regression(labels: pl.Series, name: str, positive: object) -> tuple[Target, NDArray[Any]]:
    numbers = _amounts(labels, name)
    if numbers.min() == numbers.max():
        raise constant_target(name, label_text(numbers.drop_nulls().head(1))[0])
    if positive is not None:
        raise InputError(
            f"--positive names a class, but {name!r} is a regression target. Leave it out."
        )
    return Target(name, "regression"), numbers.to_numpy()


def _amounts(values: pl.Series, name: str) -> pl.Series:
    if values.dtype.is_temporal():
        raise InputError(f"{name!r} holds dates. Make it a number, such as days from a start.")
    if not (values.dtype.is_numeric() or values.dtype == pl.Boolean):
        values = label_text(values)
    numbers = values.cast(pl.Float64, strict=False)
    is_finite = numbers.is_finite()
    if is_finite.sum() < values.count():
        row = (values.is_not_null() & ~is_finite.fill_null(False)).arg_true()[0]
        raise InputError(
            f"Regression needs finite numbers, but row {row + 1:,} of {name!r} is "
            f"{values[row]!r}. Mend or empty that cell, or use --task multiclass for classes."
        )
    return numbers
