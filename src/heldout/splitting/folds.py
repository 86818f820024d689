"""Folds for cross-validation, cut from rows that hold no test row."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np

from heldout.errors import InputError
from heldout.numeric import Positions
from heldout.splitting.cutting.engine import TooFewUnitsError, check_enough, share_out
from heldout.splitting.cutting.time_cuts import time_folds
from heldout.splitting.options import Duration, Scheme
from heldout.splitting.rows.codes import Codes, consecutive, span
from heldout.splitting.rows.structure import Structure
from heldout.splitting.rows.times import length_in

Fold = tuple[Positions, Positions]

_DEFAULT_FOLDS = 5
# Added to the seed, so that folds follow neither the holdout's order of rows nor one another's.
_EACH_REPEAT = 2**41


def cut_folds(
    structure: Structure, strata: Codes, count: int | None, seed: int, **how: Any
) -> list[Fold]:
    """Pairs of training rows and held-out rows. Folds in time come oldest first.

    With no `count` there are five, or as many as the groups or the times allow. `how` is as
    in `each_fold`.
    """
    if count is None:
        for fewer in range(_DEFAULT_FOLDS, 2, -1):
            with suppress(TooFewUnitsError):
                return list(each_fold(structure, strata, fewer, seed, **how))
    return list(each_fold(structure, strata, count or 2, seed, **how))


def each_fold(
    structure: Structure,
    strata: Codes,
    count: int,
    seed: int,
    *,
    scheme: Scheme = "auto",
    repeats: int = 1,
    window: Duration | None = None,
) -> Iterator[Fold]:
    """The same folds, with one in memory at a time. Any error is raised at once."""
    scheme = _checked_scheme(scheme, structure, repeats)
    if structure.time is not None:
        length = None if window is None else length_in(window, structure.time, "window")
        if length == 0:
            raise InputError("A window of length zero holds no training rows: give a longer one.")
        return iter(time_folds(structure, count, seed, scheme == "sliding", length))
    ties = structure.ties()
    check_enough(structure, ties, count if scheme == "k-fold" else 2, "folds")
    if scheme == "k-fold":
        sizes = (len(structure) + np.arange(count)) // count
        seeds = (int(seed) + (repeat + 1) * _EACH_REPEAT for repeat in range(repeats))
        draws: list[Codes] = [share_out(structure, strata, sizes, it, folds=True) for it in seeds]
    else:
        assert ties is not None
        draws = [consecutive(ties)[0]]
    return (
        (np.flatnonzero(held != fold), np.flatnonzero(held == fold))
        for held in draws
        for fold in range(span(held))
    )


def _checked_scheme(scheme: Scheme, structure: Structure, repeats: int) -> Scheme:
    """The scheme that `auto` stands for. One that would ignore time or groups is refused."""
    timed = structure.time is not None
    if scheme == "auto":
        scheme = "expanding" if timed else "k-fold"
    if timed and scheme not in ("expanding", "sliding"):
        raise InputError(
            f"{scheme!r} folds would train on the future. Use 'expanding' or 'sliding'."
        )
    if not timed and scheme in ("expanding", "sliding"):
        raise InputError(f"{scheme!r} folds follow time. Give the time of each row.")
    if scheme == "leave-one-group-out" and (structure.groups is None or structure.known_groups):
        raise InputError("Leaving one group out needs groups that the model will not meet again.")
    if repeats > 1 and scheme != "k-fold":
        raise InputError(f"{scheme!r} folds are the same each time: only 'k-fold' can be repeated.")
    return scheme
