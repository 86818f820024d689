"""Labels as the training rows know them, and those that they do not know."""

import re
from collections import Counter
from collections.abc import Mapping
from difflib import get_close_matches
from typing import Any

import numpy as np
import polars as pl
from msgspec.structs import replace
from numpy.typing import NDArray

from heldout.auditing.columns import as_floats
from heldout.auditing.results import Finding
from heldout.errors import InputError, listed
from heldout.phrases import Phrase, say
from heldout.tables.arrays import factorize
from heldout.tables.labels import encode_labels, label_text
from heldout.tables.target import Target

# So many strangers, and so large a share of them, are no longer a rare class that fell this way.
_MANY_STRANGERS = 5
_LARGE_SHARE = 0.1


def known_labels(values: pl.Series, target: Target) -> NDArray[Any]:
    """Like `encode_labels`, but a label that does not fit counts as missing."""
    if target.task == "regression":
        return as_floats(values.alias("").cast(pl.Float64, strict=False))
    codes, uniques = factorize(values)
    return np.array([*(class_of(text, target) for text in label_text(uniques)), -1])[codes]


def class_of(text: str | None, target: Target) -> int:
    if text in target.classes:
        return target.classes.index(text)
    try:
        return int(encode_labels(pl.Series([text], dtype=pl.String), target)[0])
    except InputError:
        return -1


def as_trained(target: Target, training_labels: pl.Series) -> Target:
    """The target without the classes that no training row has."""
    if target.task == "regression":
        return target
    counts = np.bincount(known_labels(training_labels, target) + 1)[1:]
    classes = tuple(target.classes[code] for code in np.flatnonzero(counts))
    if len(classes) != 2:
        return replace(target, classes=classes)
    rarer = classes[int(counts[counts > 0].argmin())]
    positive = target.positive if target.positive in classes else rarer
    return replace(target, task="binary", classes=classes, positive=positive)


def class_counts(values: pl.Series) -> Counter[str]:
    distinct, sizes = values.alias("label").value_counts().get_columns()
    counts: Counter[str] = Counter()
    for text, size in zip(label_text(distinct), sizes, strict=True):
        if text is not None:
            counts[text] += size
    return counts


def unknown_classes(counts: Mapping[str, int], target: Target, where: Phrase) -> Finding | None:
    """The finding for labels that the training rows lack, from class counts alone."""
    ordered = sorted((text for text in counts if counts[text]), key=lambda t: (-counts[t], t))
    # A column of ids, named by mistake, is plain enough from its first values.
    unknown = [text for text in ordered[:2000] if class_of(text, target) < 0]
    if not unknown:
        return None
    rows, total = sum(counts[text] for text in unknown), sum(counts.values())
    meant = _meant(unknown[0], target.classes)
    misspelt = meant is not None and _letters(meant) == _letters(unknown[0])
    many = rows > total / 2 or (rows >= _MANY_STRANGERS and rows >= _LARGE_SHARE * total)
    if meant is not None and (misspelt or many):
        fix = say(
            "Spell the labels alike everywhere: {found} probably means {meant}.",
            found=repr(unknown[0]),
            meant=repr(meant),
        )
    else:
        fix = say("Spell the labels alike everywhere, or add training rows of these classes.")
    return Finding(
        code="label-mismatch",
        blocking=misspelt or many,
        message=say(
            "{rows} of {total} {where} have a label that no training row has: {unknown}. "
            "The training labels are {known}, so no model can get these rows right.",
            rows=rows,
            total=total,
            where=where,
            unknown=listed(unknown),
            known=listed(target.classes),
        ),
        fix=fix,
        columns=(target.name,),
        row_count=rows,
    )


def _meant(text: str, classes: tuple[str, ...]) -> str | None:
    alike = [known for known in classes if _letters(known) == _letters(text)] or classes
    nearest = get_close_matches(text, alike, n=1, cutoff=0.6 if alike is classes else 0)
    return nearest[0] if nearest else None


def _letters(text: str) -> str:
    """A label without what is merely spelling. The sign and point of a number are not."""
    return re.sub(r"[\s_'\"]|[.,;。]$|(?<=[^\W\d])-(?=\w)", "", text.casefold())
