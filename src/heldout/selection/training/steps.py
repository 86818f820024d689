"""The small interface between the training loop and whatever learns by steps."""

from collections.abc import Callable
from typing import Protocol

import numpy as np

from heldout.selection.training.rows import Floats, Labels

Forward = Callable[[Floats], Floats]
"""A logit for each class, or one column of predicted values."""

_ROWS_AT_ONCE = 2048


class Steps(Protocol):
    def step(self, features: Floats, labels: Labels, rate: float) -> float:
        """Update the weights on one batch, and return its mean loss before the update."""

    def forward(self, features: Floats) -> Floats:
        """The outputs for some rows. Nothing in the model changes."""

    def snapshot(self) -> Forward:
        """The model as it is now: picklable, and untouched by later steps."""


def outputs_of(forward: Forward, features: Floats) -> Floats:
    """A forward pass in pieces, so that the hidden layers of a large table fit in memory."""
    starts = range(0, max(len(features), 1), _ROWS_AT_ONCE)
    return np.concatenate([forward(features[at : at + _ROWS_AT_ONCE]) for at in starts])
