"""From a column of labels to a task, its classes, and the codes that models learn."""

from collections import Counter
from typing import Any, get_args

import numpy as np
import polars as pl
from numpy.typing import NDArray

from heldout.errors import InputError, listed, unknown_name
from heldout.tables.arrays import as_series, factorize
from heldout.tables.names import folded
from heldout.tables.roles import Task
from heldout.tables.target import Target

MOST_CLASSES = 10_000
MOST_NUMBERED_CLASSES = 20
_SAME_TRUTH = {"true": "1", "false": "0", "1": "true", "0": "false"}


def infer_target(values: pl.Series, task: Task | None = None, positive: object = None) -> Target:
    """The task that these labels set, unless `task` says so."""
    name, labels = values.name, as_series(values).drop_nulls()
    if task is not None and task not in get_args(Task):
        raise unknown_name("task", task, get_args(Task))
    if labels.is_empty():
        raise InputError(f"The target {name!r} is empty in every row. Name another with --target.")
    if task == "regression" or (task is None and _are_amounts(labels)):
        _check_amounts(values, positive)
        return Target(name, "regression")
    counts, notes = _class_counts(labels, name, chosen=task is not None)
    classes = _in_order(list(counts))
    _check_classes(name, classes, task)
    target = Target(name, task or ("binary" if len(classes) == 2 else "multiclass"), classes)
    return Target(name, target.task, classes, _positive(target, counts, positive), notes)


def label_text(values: pl.Series) -> pl.Series:
    """The one spelling of each value: 1, 1.0 and " 1" are all "1"."""
    return values.to_frame().select(canonical_text(pl.first(), values.dtype)).to_series()


def canonical_text(value: pl.Expr, dtype: pl.DataType) -> pl.Expr:
    if dtype.is_float():
        return value.fill_nan(None).cast(pl.String).str.strip_suffix(".0").replace("-0", "0")
    if dtype == pl.Datetime:
        stamp = value.dt.to_string("%Y-%m-%d %H:%M:%S%.f")
        return stamp.str.strip_suffix(" 00:00:00")
    if dtype.is_integer() or dtype == pl.Boolean:
        return value.cast(pl.String)
    text = value.cast(pl.String).str.strip_chars().str.replace(r"^(-?\d+)\.0+$", "${1}")
    return text.replace("", None)


def encode_labels(values: pl.Series, target: Target) -> NDArray[Any]:
    """Positions in `target.classes`, -1 if missing; for regression, floats, NaN if missing."""
    if target.task == "regression":
        return _amounts(values, target.name).to_numpy()
    codes, uniques = factorize(values)
    texts = label_text(uniques).to_list()
    positions = _class_positions(target.classes)
    found = [
        -1 if text is None else positions.get(text, positions.get(folded(text))) for text in texts
    ]
    if None in found:
        unknown = [code for code, position in enumerate(found) if position is None]
        rows = np.flatnonzero(np.isin(codes, unknown))
        nearest = unknown_name("class", texts[codes[rows[0]]], target.classes, repr(target.name))
        others = f", one of {len(rows):,} such rows" if len(rows) > 1 else ""
        raise InputError(f"Row {rows[0] + 1:,} has an unknown class{others}. {nearest}")
    if found == list(range(len(found))):
        return codes
    return np.array([*found, -1], np.int32)[codes]


def _class_positions(classes: tuple[str, ...]) -> dict[str, int]:
    """Each class's position, under its own spelling and others that can only mean that class."""
    positions = {text: at for at, text in enumerate(classes)}
    loose = {folded(text): at for text, at in positions.items()}
    if len(loose) < len(classes):
        return positions
    if set(loose) in ({"0", "1"}, {"false", "true"}):
        loose |= {_SAME_TRUTH[text]: at for text, at in loose.items()}
    return loose | positions


def _are_amounts(labels: pl.Series) -> bool:
    """Whether these are measurements or counts, and not numbers that stand for classes."""
    if not labels.dtype.is_numeric():
        return False
    if labels.head(20 * MOST_CLASSES).n_unique() > MOST_CLASSES:
        return True
    numbers, counts = labels.alias("label").value_counts().cast(pl.Float64).to_numpy().T
    if len(numbers) <= 2:
        return False
    if (numbers != np.round(numbers)).any() or len(numbers) > min(len(labels) / 2, MOST_CLASSES):
        return True
    # Many classes are numbered from 0 or 1 without a gap and are about even, as counts seldom are.
    numbered = numbers.min() in (0, 1) and np.ptp(numbers) == len(numbers) - 1
    even = counts.min() >= 5 and counts.max() <= 1.25 * counts.min()
    return len(numbers) > MOST_NUMBERED_CLASSES and not (numbered and even)


def _amounts(values: pl.Series, name: str) -> pl.Series:
    values = as_series(values)
    if values.dtype.is_temporal():
        raise InputError(f"{name!r} holds dates. Make it a number, such as days from a start.")
    if not (values.dtype.is_numeric() or values.dtype == pl.Boolean):
        values = label_text(values)
    numbers = values.cast(pl.Float64, strict=False).fill_nan(None)
    faulty = values.is_not_null() & ~numbers.is_finite().fill_null(False)
    if faulty.any():
        row = faulty.arg_true()[0]
        raise InputError(
            f"Regression needs finite numbers, but row {row + 1:,} of {name!r} is "
            f"{values[row]!r}. Mend or empty that cell, or use --task multiclass for classes."
        )
    return numbers


def _check_amounts(values: pl.Series, positive: object) -> None:
    numbers = _amounts(values, values.name)
    if numbers.min() == numbers.max():
        raise _constant(values.name, label_text(numbers.drop_nulls().head(1))[0])
    if positive is not None:
        raise InputError(
            f"--positive names a class, but {values.name!r} is a regression target. Leave it out."
        )


def _class_counts(
    labels: pl.Series, name: str, chosen: bool
) -> tuple[Counter[str], tuple[str, ...]]:
    distinct, sizes = labels.alias("label").value_counts().get_columns()
    mostly_unique = len(distinct) > max(MOST_NUMBERED_CLASSES, len(labels) / 2)
    if len(distinct) > MOST_CLASSES or (mostly_unique and not chosen):
        raise InputError(
            f"The target {name!r} has {len(distinct):,} different values in {len(labels):,} rows, "
            f"such as {listed(label_text(distinct.sort().head(3)))}: too many to be classes "
            f"(the limit is {MOST_CLASSES:,}). Check --target, or say which --task this is."
        )
    counts: Counter[str] = Counter()
    for text, size in zip(label_text(distinct), sizes, strict=True):
        if text is not None:
            counts[text] += size
    return _merged_spellings(counts)


def _merged_spellings(counts: Counter[str]) -> tuple[Counter[str], tuple[str, ...]]:
    """`Yes` and `yes` are one class, under the commoner spelling. An alphabet keeps its cases."""
    if len(counts) > 10 and all(len(text) == 1 for text in counts):
        return counts, ()
    spellings: dict[str, list[str]] = {}
    for text in sorted(counts, key=lambda text: (-counts[text], text)):
        spellings.setdefault(folded(text), []).append(text)
    merged = Counter({same[0]: sum(counts[text] for text in same) for same in spellings.values()})
    notes = [
        f"The labels {listed(same)} count as one class." for same in spellings.values() if same[1:]
    ]
    return merged, tuple(notes[:5])


def _in_order(classes: list[str]) -> tuple[str, ...]:
    numbers = pl.Series(classes, dtype=pl.String).cast(pl.Float64, strict=False).fill_nan(None)
    if numbers.has_nulls():
        return tuple(sorted(classes))
    return tuple(text for _, text in sorted(zip(numbers, classes, strict=True)))


def _check_classes(name: str, classes: tuple[str, ...], task: Task | None) -> None:
    if len(classes) < 2:
        raise _constant(name, classes[0] if classes else "")
    if task == "binary" and len(classes) > 2:
        raise InputError(
            f"A binary task has two classes, but {name!r} has {len(classes):,}: "
            f"{listed(classes)}. Use --task multiclass, or mend the labels."
        )


def _constant(name: str, value: str) -> InputError:
    return InputError(
        f"The target {name!r} has only one class or value, {value!r}, so there is nothing to "
        "predict. Check --target, or add rows with other labels."
    )


def _positive(target: Target, counts: Counter[str], named: object) -> str | None:
    if target.task != "binary":
        if named is not None:
            raise InputError(
                f"--positive is for a binary task, but {target.name!r} has "
                f"{len(target.classes):,} classes. Leave it out."
            )
        return None
    if named is None:
        return min(reversed(target.classes), key=counts.__getitem__)
    text = label_text(as_series([named]))[0] or ""
    positions = _class_positions(target.classes)
    position = positions.get(text, positions.get(folded(text)))
    if position is None:
        raise unknown_name("class", text, target.classes, repr(target.name))
    return target.classes[position]
