"""What the training loop works with: rows, which are never test rows, and a model's steps."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from heldout.errors import RefusedError
from heldout.numeric import blocks
from heldout.parts import Part

Floats = NDArray[np.float32]
Labels = NDArray[Any]
"""Class codes, or numbers for regression."""
Forward = Callable[[Floats], Floats]
"""A logit for each class, or one column of predicted values."""

_ROWS_AT_ONCE = 2048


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
        object.__setattr__(self, "features", np.ascontiguousarray(self.features, np.float32))

    def __len__(self) -> int:
        return len(self.labels)


class Steps(Protocol):
    def step(self, features: Floats, labels: Labels, rate: float) -> float:
        """Update the weights on one batch, and return its mean loss before the update."""

    def forward(self, features: Floats) -> Floats:
        """The outputs for some rows. Nothing in the model changes."""

    def snapshot(self) -> Forward:
        """The model as it is now: picklable, and untouched by later steps."""


def outputs_of(forward: Forward, features: Floats) -> Floats:
    """A forward pass in pieces, so that the hidden layers of a large table fit in memory."""
    pieces = blocks(max(len(features), 1), _ROWS_AT_ONCE)
    return np.concatenate([forward(features[rows]) for rows in pieces])
