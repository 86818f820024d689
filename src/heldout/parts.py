"""The parts that a row can be in."""

from enum import IntEnum

from heldout.errors import check_name


class Part(IntEnum):
    """Studies store these numbers, one byte a row, so they never change."""

    TRAIN = 0
    VALIDATION = 1
    TEST = 2
    TRAIN_DEV = 3
    PURGED = 4
    PENDING = 5
    FORWARD = 6

    def __str__(self) -> str:
        return self.name.lower()

    @classmethod
    def named(cls, name: str) -> "Part":
        parts = {str(part): part for part in cls}
        check_name("part", name, parts)
        return parts[name]


OPEN_PARTS = (Part.TRAIN, Part.TRAIN_DEV, Part.VALIDATION)
"""Those whose labels a model may learn from, or be chosen by."""
