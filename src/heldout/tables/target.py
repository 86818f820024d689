"""What is to be predicted."""

from msgspec import Struct

from heldout.tables.roles import Task


class Target(Struct, frozen=True):
    """A target column and its task.

    `classes` holds canonical text (1, 1.0 and "1" are all "1"), in numeric order if all are
    numbers and in text order otherwise. It is empty for regression. `positive` is set for a
    binary task only.
    """

    name: str
    task: Task
    classes: tuple[str, ...] = ()
    positive: str | None = None
    notes: tuple[str, ...] = ()
