"""The bounded set of labelled rows on which a leak is priced."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from heldout.auditing.costs.screen import Screen
from heldout.numeric import Floats, Positions
from heldout.splitting.folds import cut_folds
from heldout.splitting.rows.codes import Codes
from heldout.splitting.rows.strata import strata_of
from heldout.splitting.rows.structure import Structure
from heldout.tables.target import Target

Split = tuple[Positions, Positions]
"""The rows to fit, and the rows to predict."""

_FOLDS = 4
_MOST_COLUMNS = 60
_SCREENED_CLASSES = 6
_ENOUGH_HELD = 1400
_ENOUGH_OF_A_CLASS = 150
_TAIL = 0.005
_REACH = 0.75


@dataclass(frozen=True)
class Sample:
    """`structure` ties copies and declared groups, and knows nothing of time."""

    frame: pl.DataFrame
    labels: NDArray[Any]
    target: Target
    structure: Structure
    features: Sequence[str]

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def classes(self) -> int:
        return len(self.target.classes)

    def take(self, rows: Positions) -> "Sample":
        frame, structure = self.frame[rows], self.structure.take(rows)
        return replace(self, frame=frame, labels=self.labels[rows], structure=structure)

    def grouped(self, groups: Codes | None) -> "Sample":
        return replace(self, structure=replace(self.structure, groups=groups))

    @cached_property
    def folds(self) -> list[Split]:
        """Every row is held out once. None if the rows are too few or too tied to be cut."""
        ties = self.structure.ties()
        if ties is not None and len(np.unique(ties)) < _FOLDS:
            return []
        return cut_folds(self.structure, strata_of(self.labels, self.target), _FOLDS, 0)

    @property
    def enough_folds(self) -> list[Split]:
        """As few of the folds as give a steady score."""
        rarest = np.bincount(self.labels).min() if self.classes == 2 else len(self)
        share = max(_ENOUGH_HELD / len(self), _ENOUGH_OF_A_CLASS / max(rarest, 1))
        return self.folds[: int(np.ceil(share * len(self.folds)))]

    @cached_property
    def screen(self) -> Screen:
        fold = np.zeros(len(self), np.intp)
        for number, (_, held) in enumerate(self.folds):
            fold[held] = number
        outcomes = outcomes_of(self.labels, self.classes, _SCREENED_CLASSES)
        centred = outcomes - outcomes.mean(axis=0)
        return Screen(centred / (np.sqrt((centred**2).sum()) or 1.0), fold)

    @cached_property
    def errors(self) -> dict[str, float]:
        """The share of the target's variance that each feature alone leaves unexplained."""
        return self.screen.errors(self.frame, self.features)

    def strongest(self, names: Sequence[str], most: int = _MOST_COLUMNS) -> list[str]:
        """The columns that the quick model reads: of a wide table, those that say most alone."""
        if len(names) <= most:
            return list(names)
        return sorted(names, key=self.errors.__getitem__)[:most]


def outcomes_of(labels: NDArray[Any], classes: int, most: int) -> Floats:
    """The target as numbers: the amount, or a 0/1 for class 1, or for each commonest class."""
    if classes <= 2:
        return labels[:, None].astype(np.float64)
    commonest = np.argsort(-np.bincount(labels), kind="stable")[:most]
    return np.asarray(np.equal.outer(labels, commonest), np.float64)


def tamed(labels: NDArray[Any]) -> NDArray[Any]:
    """Amounts with their extremes drawn in, so that a few rows cannot decide a price."""
    if labels.dtype.kind != "f":
        return labels
    low, high = np.quantile(labels, [_TAIL, 1 - _TAIL])
    usual_low, usual_high = np.quantile(labels, [0.05, 0.95])
    if reach := _REACH * (usual_high - usual_low):
        low, high = max(low, usual_low - reach), min(high, usual_high + reach)
    drawn_in = np.clip(labels, low, high) if low < high else labels
    # A price is a ratio of errors, so the unit is free.
    drawn_in = drawn_in / (np.abs(drawn_in).max() or 1.0)
    return np.asarray((drawn_in - drawn_in.mean()) / (drawn_in.std() or 1.0))
