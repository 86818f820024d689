"""The unit of work, one candidate on one fold, and what comes of it."""

import pickle
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import cloudpickle

from heldout.numeric import Array
from heldout.selection.results import Candidate

if TYPE_CHECKING:
    from heldout.selection.learners.base import Fit
    from heldout.selection.model import FoldModel

ALL_FOLDS = -1
"""In place of a fold: all the rows that any fold trains on or scores."""


@dataclass(frozen=True)
class Task:
    """A trial's task chooses its stopping point and scores the fold. A `repeat` only fits."""

    candidate: Candidate
    fold: int
    repeat: bool = False
    steps: int | None = None
    """Where a repeat stops."""
    seconds: float | None = None
    rival: float | None = None
    """A loss that the fit must have a prospect of reaching."""


@dataclass(frozen=True)
class Outcome:
    seconds: float
    model: "FoldModel | None" = None
    fit: "Fit | None" = None
    predictions: Array | None = None
    error: str | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        """The standard library's executors cannot send back a class from a script or notebook."""
        return _outcome_from, (cloudpickle.dumps(vars(self)),)


def _outcome_from(pickled: bytes) -> Outcome:
    return Outcome(**pickle.loads(pickled))
