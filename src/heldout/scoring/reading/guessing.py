"""The task and its classes, from the truth and the predictions together."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from heldout.errors import InputError, listed
from heldout.numeric import Array
from heldout.phrases import Phrase, say
from heldout.tables.arrays import as_series, factorize
from heldout.tables.coding import tally
from heldout.tables.labels import (
    MOST_CLASSES,
    MOST_NUMBERED_CLASSES,
    encode_labels,
    infer_target,
    label_text,
)
from heldout.tables.names import folded
from heldout.tables.roles import Task
from heldout.tables.target import Target

_NO_AND_YES = (
    ("0", "1"),
    ("-1", "1"),
    ("false", "true"),
    ("f", "t"),
    ("no", "yes"),
    ("n", "y"),
    ("negative", "positive"),
    ("neg", "pos"),
    ("否", "是"),
    ("阴性", "阳性"),
    ("陰性", "陽性"),
)
_LOOKED_AT = 20_000
_MOST_STRAY_ROWS = 0.1
_RARE_CLASS_ROWS = 5


@dataclass(frozen=True)
class Labels:
    """The target, with the truth's distinct values in sorted order and each row's place in them."""

    target: Target
    uniques: pl.Series
    of_row: Array
    notes: tuple[Phrase, ...] = ()


def is_regression(truth: pl.Series, predicted: Sequence[pl.Series]) -> bool:
    """Whole numbers are classes, unless the predictions fall between them or close beside them."""
    if not all(values.dtype.is_numeric() for values in (truth, *predicted)):
        return False
    step = len(truth) // _LOOKED_AT + 1
    true, said = (v.gather_every(step).cast(pl.Float64).to_numpy() for v in (truth, predicted[0]))
    known = np.isfinite(true) & np.isfinite(said)
    true, said = true[known], said[known]
    distinct, whole_said = np.unique(true), bool((said == said.round()).all())
    if (distinct != distinct.round()).any():
        return True
    if len(distinct) <= 2 and set(distinct) <= {-1, 0, 1}:
        return False
    if not whole_said or len(distinct) > MOST_CLASSES:
        return True
    stray = ~np.isin(said, distinct)
    if len(distinct) <= MOST_NUMBERED_CLASSES:
        # A stray or two are classes numbered in another way, which is an error to report.
        return (
            len(np.unique(said[stray])) > min(2, len(true) // 4) and stray.mean() > _MOST_STRAY_ROWS
        )
    misses = np.abs(true - said)[true != said]
    near_misses = len(misses) > len(true) / 2 and misses.mean() < 0.7 * true.std()
    return bool(
        near_misses or stray.mean() > 2 * _MOST_STRAY_ROWS or len(distinct) > 0.9 * len(true)
    )


def labels_of(
    truth: pl.Series,
    predicted: Sequence[pl.Series],
    named: Sequence[object],
    task: Task | None,
    positive: object,
) -> Labels:
    """The classes of the truth, those `named`, and any that the predictions can be trusted for."""
    of_row, uniques = factorize(truth)
    counts = tally(of_row, len(uniques))
    seen = label_text(uniques).drop_nulls().unique(maintain_order=True).to_list()
    extra = _texts(named)
    apart = _case_matters(seen, predicted, extra)
    if not apart and len({text.casefold() for text in (*seen, *extra)}) == 1:
        extra = [_other_class(seen[0], predicted, positive)]
    strays = _stray_classes(seen + extra, predicted, counts) if len(seen) > 2 else []
    if task is None and truth.dtype == pl.String and len(seen) > max(20, 0.9 * len(truth)):
        infer_target(truth)  # Refuses a column of ids or free text, and says why.
    # The truth's own spellings come twice, so that they are the ones kept.
    pool = pl.Series(truth.name, [*seen, *seen, *extra, *strays], pl.String)
    classes = tuple(pool.unique().sort()) if apart else infer_target(pool, "multiclass").classes
    task = task or ("binary" if len(classes) == 2 else "multiclass")
    if positive is None and task == "binary" and len(classes) == 2:
        positive = _rarer(Target(truth.name, task, classes), uniques, counts)
    target = (
        _as_spelt(truth.name, task, classes, positive)
        if apart
        else infer_target(pool, task, positive)
    )
    notes = [
        say("Class {label} is predicted, but no row truly has it.", label=s) for s in strays[:3]
    ]
    if not set(seen) <= set(target.classes):
        notes.append(say("Labels that differ only in letter case or spacing count as one class."))
    return Labels(target, uniques, of_row, tuple(notes))


def _case_matters(seen: list[str], predicted: Sequence[pl.Series], named: list[str]) -> bool:
    """Whether labels such as `AA` and `Aa` are two classes, not two spellings of one.

    They are if both are `named`, by the user or by columns of probabilities. Predicting both is
    not enough, as a model learns its labels' slips, unless there would be no other class.
    """
    if (kinds := len(set(map(folded, seen)))) == len(seen):
        return False
    if kinds == 1 and len(seen) > 2:
        return True
    said = set().union(*map(texts_of, predicted))
    is_only_class = len(set(map(folded, [*seen, *said]))) == 1
    known = {*named, *(said if is_only_class else ())}.intersection(seen)
    return len(set(map(folded, known))) < len(known)


def _as_spelt(name: str, task: Task, classes: tuple[str, ...], positive: object) -> Target:
    fits = len(classes) == 2 and positive in classes if task == "binary" else positive is None
    if not fits:
        raise InputError(
            f"The model tells apart the classes {listed(classes)}. For a binary task, spell each "
            "of two classes in one way, and name one of them as positive."
        )
    return Target(name, task, classes, None if positive is None else str(positive))


def conventional_yes(classes: Sequence[str]) -> int | None:
    """Of two classes such as 0 and 1, the position of the one that means yes."""
    folded = [text.casefold() for text in classes]
    return next((folded.index(yes) for no, yes in _NO_AND_YES if {no, yes} == set(folded)), None)


def nameless_class(other: str) -> str:
    """What a second class is called when nothing tells its name."""
    return f"not {other}"


def texts_of(values: pl.Series) -> set[str]:
    """The distinct labels, each in its one spelling."""
    return set(label_text(values.alias("").unique()).drop_nulls())


def _texts(values: Sequence[object]) -> list[str]:
    return [text for value in values for text in label_text(as_series([value])).drop_nulls()]


def _rarer(target: Target, uniques: pl.Series, counts: Array) -> str:
    codes = encode_labels(uniques, target)
    totals = np.bincount(codes[codes >= 0], counts[codes >= 0], 2)
    yes = conventional_yes(target.classes)
    if yes is not None and (totals.min() == 0 or totals[0] == totals[1]):
        return target.classes[yes]
    return target.classes[int(totals[1] <= totals[0])]


def _other_class(only: str, predicted: Sequence[pl.Series], positive: object) -> str:
    """A fold may hold one class. Its scores are partly undefined, which is no error."""
    said = [
        text for values in predicted for text in label_text(values.unique().sort()).drop_nulls()
    ]
    opposite = [
        pair[1 - pair.index(only.casefold())] for pair in _NO_AND_YES if only.casefold() in pair
    ]
    candidates = [
        *_texts([positive]),
        *(text for text in said if not re.fullmatch(r"0\.\d+", text)),
        *opposite,
    ]
    return next((text for text in candidates if _bare(text) != _bare(only)), nameless_class(only))


def _stray_classes(known: list[str], predicted: Sequence[pl.Series], counts: Array) -> list[str]:
    """Predicted classes that the truth may just happen to lack. Other labels are mistakes."""
    numbered = all(re.fullmatch(r"-?\d+", text) for text in known)
    if not numbered and counts.min() > _RARE_CLASS_ROWS:
        return []
    spellings = {_bare(text) for text in known}
    strays: set[str] = set()
    for values in predicted:
        distinct, rows = values.alias("label").drop_nulls().value_counts().get_columns()
        found = {
            text: count
            for text, count in zip(label_text(distinct), rows, strict=True)
            if text
            and _bare(text) not in spellings
            and (not numbered or re.fullmatch(r"-?\d+", text))
        }
        if sum(found.values()) <= _MOST_STRAY_ROWS * len(values):
            strays.update(found)
    return sorted(strays)


def _bare(text: str) -> str:
    return text.casefold().strip(" .,;:'\"")
