"""Where finished trials are kept, so that a later search can go on from them."""

from collections.abc import Sequence
from typing import Protocol

from heldout.numeric import Array
from heldout.selection.results import Trial

Entry = tuple[Trial, Array | None]
"""A trial and its held-out predictions: one float array, or None unless it finished."""


class Journal(Protocol):
    """The trials of one problem: the same rows, features, labels, folds and seed."""

    @property
    def other_looks(self) -> int:
        """Candidates that saw these validation rows under another problem, or from outside."""

    def earlier(self) -> Sequence[Entry]:
        """All that `record` has been given, in any run."""

    def record(self, trial: Trial, predictions: Array | None) -> None:
        """Keep a trial for good. It is called from the thread that called `select`."""
