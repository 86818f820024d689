"""The bounded set of labelled rows on which a leak is priced."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from heldout.auditing.evidence import column
from heldout.auditing.subject import Positions
from heldout.splitting.codes import Codes
from heldout.splitting.folds import cut_folds
from heldout.splitting.strata import strata_of
from heldout.splitting.structure import Structure
from heldout.tables.hashing import row_hash
from heldout.tables.target import Target

Split = tuple[Positions, Positions]
"""The rows to fit, and the rows to predict."""

FOLDS = 4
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
    column_errors: dict[str, float] = field(default_factory=dict)
    """What each feature alone leaves unexplained, once that has been screened."""

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def classes(self) -> int:
        return len(self.target.classes)

    def outcomes(self, most: int) -> NDArray[np.float64]:
        return outcomes_of(self.labels, self.classes, most)

    def grouped(self, groups: Codes | None) -> "Sample":
        return replace(self, structure=replace(self.structure, groups=groups))

    def folds(self) -> list[Split]:
        """Every row is held out once. None if the rows are too few or too tied to be cut."""
        ties = self.structure.ties()
        if ties is not None and len(np.unique(ties)) < FOLDS:
            return []
        return cut_folds(self.structure, strata_of(self.labels, self.target), FOLDS, 0)

    def enough(self, folds: Sequence[Split]) -> list[Split]:
        """As few of the folds as give a steady score."""
        rarest = np.bincount(self.labels).min() if self.classes == 2 else len(self)
        share = max(_ENOUGH_HELD / len(self), _ENOUGH_OF_A_CLASS / max(rarest, 1))
        return list(folds[: int(np.ceil(share * len(folds)))])


def outcomes_of(labels: NDArray[Any], classes: int, most: int) -> NDArray[np.float64]:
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


def key_hashes(frame: pl.DataFrame, key: Sequence[str]) -> NDArray[np.uint64]:
    """One hash a row, which is 0 where every column of the key is missing."""
    return (
        frame.select(row_hash({name: column(frame, name).dtype for name in key}))
        .to_series()
        .to_numpy()
    )


def key_codes(frame: pl.DataFrame, key: Sequence[str]) -> Codes:
    """One code for each value of a key. A row without a value has a code of its own."""
    hashes = key_hashes(frame, key)
    return codes_of(hashes, hashes != 0)


def codes_of(hashes: NDArray[np.uint64], tied: NDArray[np.bool_]) -> Codes:
    """Consecutive codes that only `tied` rows share."""
    distinct, shared = np.unique(hashes[tied], return_inverse=True)
    codes = np.cumsum(~tied) - 1 + len(distinct)
    codes[tied] = shared
    return codes
