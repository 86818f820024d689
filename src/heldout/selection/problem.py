"""Everything that a search may see."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray

from heldout.errors import InputError, RefusedError
from heldout.numeric import Array, Positions
from heldout.parts import Part
from heldout.selection.encoding.strings import LONGEST_TEXT, string_kind
from heldout.splitting.folds import Fold
from heldout.splitting.rows.structure import Structure
from heldout.tables.target import Target


@dataclass(frozen=True)
class Problem:
    """Training, validation and train_dev rows, and the folds that candidates are scored on.

    `folds` holds pairs of row positions, to fit on and to score: one pair for a plain holdout,
    and in time order if there is a time. train_dev rows are in no fold.
    """

    features: pl.DataFrame
    labels: Array
    target: Target
    structure: Structure
    parts: NDArray[np.uint8]
    folds: list[Fold]
    seed: int = 0

    def __post_init__(self) -> None:
        if not np.isin(self.parts, (Part.TRAIN, Part.VALIDATION, Part.TRAIN_DEV)).all():
            raise RefusedError("A search may see training, validation and train_dev rows only.")
        if not self.features.width:
            raise InputError(
                "No column is left to learn from. Drop fewer columns, or add some with "
                "`heldout columns --add FILE`."
            )

    @cached_property
    def held(self) -> Positions:
        """The rows that are scored, fold after fold. Held-out predictions come in this order."""
        return np.concatenate([held for _, held in self.folds])

    @property
    def classes(self) -> int:
        """How many classes there are; 0 for regression."""
        return len(self.target.classes)

    @cached_property
    def text_size(self) -> float:
        """A row's free text in cells, of which a character counts as half."""
        texts = (column for column in self.sample_strings(1000) if string_kind(column) == "text")
        lengths = (one.str.len_chars().clip(0, LONGEST_TEXT).sum() / len(one) for one in texts)
        return sum(map(float, lengths)) / 2

    @property
    def row_size(self) -> float:
        """What a row costs a fit, in cells. A class costs as much as a column."""
        return self.features.width + self.classes + self.text_size

    def sample_strings(self, most: int) -> list[pl.Series]:
        """Each column of strings, at evenly spaced training rows of the last fold."""
        train = self.folds[-1][0]
        rows = train[:: len(train) // most + 1]
        return [one.alias("values").gather(rows) for one in self.features if one.dtype == pl.String]

    @property
    def rolls_forward(self) -> bool:
        """Whether the folds are steps in time, so that none has trained on the latest rows."""
        return self.structure.time is not None and len(self.folds) > 1
