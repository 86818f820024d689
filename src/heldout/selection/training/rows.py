"""The rows that the training loop reads, which are never test rows."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from heldout.errors import InputError, RefusedError
from heldout.parts import Part

Floats = NDArray[np.float32]
Labels = NDArray[Any]
"""Class codes, or numbers for regression."""


@dataclass(frozen=True)
class Rows:
    """A dense, scaled matrix with its labels, and the part that each row is in."""

    features: Floats
    labels: Labels
    parts: NDArray[np.uint8] | Part

    def __post_init__(self) -> None:
        if np.any(np.asarray(self.parts) == Part.TEST):
            raise RefusedError(
                "The training loop cannot be given test rows: rows that choose the stopping "
                "point no longer give an honest score. Give it validation rows."
            )
        if self.features.ndim != 2 or len(self.features) != len(self.labels):
            raise InputError(
                f"Training needs a matrix with one row a label, but got shape "
                f"{self.features.shape} and {len(self.labels):,} labels."
            )
        if not self.features.size:
            raise InputError("Training needs at least one row and one feature.")
        object.__setattr__(self, "features", np.ascontiguousarray(self.features, np.float32))

    def __len__(self) -> int:
        return len(self.labels)
