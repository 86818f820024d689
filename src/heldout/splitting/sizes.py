"""How many rows each part should get, and why."""

import math

import numpy as np

from heldout.errors import InputError
from heldout.phrases import Phrase, say
from heldout.splitting.options import Sizes
from heldout.splitting.rows.codes import Counts

# A hundred rows of a class pin its recall to ten points; fewer groups make intervals erratic.
_ENOUGH_OF_A_CLASS = 100
_ENOUGH_GROUPS = 50


def planned_sizes(
    rows: int, sizes: Sizes | None, rarest: int | None = None, groups: int | None = None
) -> tuple[Counts, Phrase]:
    """Rows for train, validation and test. `rarest` counts the rows of the rarest class."""
    if sizes is None:
        held, why = default_size(rows, rarest, groups)
        return _with_train(rows, held, held), why
    total = math.fsum(sizes)
    # Whole numbers that add up to 100 are percentages, unless there are 100 rows: then both.
    if total != rows and total != 100 and abs(total - 1) > 1e-6:
        raise InputError(
            f"The sizes add up to {total:,.0f} rows, but there are {rows:,} rows with a label to "
            "split. Make them add up, or give fractions such as 0.6,0.2,0.2."
        )
    validation, test = (_rounded(size * rows / total) if size else 0 for size in sizes[1:])
    return _with_train(rows, validation, test), say("The sizes are the ones asked for.")


def default_size(
    rows: int, rarest: int | None = None, groups: int | None = None
) -> tuple[int, Phrase]:
    """The size of the test part, and of validation."""
    most = _rounded(rows / 5)
    usual = min(most, max(2_000, _rounded(rows / 10)), 10_000)
    for_class = math.ceil(rows * _ENOUGH_OF_A_CLASS / rarest) if rarest else 0
    for_groups = math.ceil(rows * _ENOUGH_GROUPS / groups) if groups else 0
    size = min(most, max(usual, for_class, for_groups))
    if usual == most:
        return size, say("Test and validation get 20% each, as a small table needs.")
    if size == usual:
        return size, say(
            "Test and validation get {size} rows each: more would narrow the margin little.",
            size=size,
        )
    if for_class >= for_groups:
        return size, say(
            "Test and validation grow to {size} rows each, as the rarest class has only {rarest}.",
            size=size,
            rarest=rarest,
        )
    return size, say(
        "Test and validation grow to {size} rows each, as there are only {groups} groups.",
        size=size,
        groups=groups,
    )


def two_way(rows: int, share: float) -> Counts:
    """Rows to keep and rows to hold out; neither is zero."""
    held = _rounded(rows * share)
    return np.array([max(rows - held, 1), min(held, max(rows - 1, 1))])


def _with_train(rows: int, validation: int, test: int) -> Counts:
    sizes = np.array([rows - validation - test, validation, test])
    while sizes[0] < 1:
        sizes[1 + sizes[1:].argmax()] -= sizes[1:].max() > 1
        sizes[0] += 1
    return sizes


def _rounded(rows: float) -> int:
    return max(1, math.floor(round(rows, 6) + 0.5))
