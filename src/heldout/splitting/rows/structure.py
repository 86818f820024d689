"""What ties rows together: copies, groups and time. It binds every cut that is ever made."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from heldout.scoring.inputs import Units
from heldout.splitting.rows.codes import Codes, Keys, connect, consecutive

Times = NDArray[Any]
"""Microseconds as int64 for dates, and float64 for times that are plain numbers."""


@dataclass(frozen=True)
class Structure:
    """Arrays with one entry a row.

    All order is drawn from `keys`, so that a split does not depend on the order of the rows.
    Codes are never negative, and need not be consecutive. A row with no copy has a code of
    its own in `copies`. `embargo` is a further gap before each cut, in the unit of `time`.
    With two sources, `source` is 0 for the first, 1 for the second and 2 for later rows.
    """

    keys: Keys
    copies: Codes | None = None
    groups: Codes | None = None
    known_groups: bool = False
    time: Times | None = None
    label_time: Times | None = None
    embargo: float = 0
    source: Codes | None = None
    group_keys: Codes | None = None
    """Where `groups` links several keys, a column of codes for each."""

    @classmethod
    def plain(cls, rows: int) -> "Structure":
        """Independent rows, known by their positions."""
        return cls(np.arange(rows, dtype=np.uint64))

    def __len__(self) -> int:
        return len(self.keys)

    def take(self, rows: NDArray[Any]) -> "Structure":
        """The structure of some rows, given as positions or as a mask."""
        arrays = {name: held for name, held in vars(self).items() if isinstance(held, np.ndarray)}
        taken: dict[str, Any] = {name: held[rows] for name, held in arrays.items()}
        if self.group_keys is not None:
            # Rows that were linked only through a row that is left behind are linked no more.
            taken["groups"] = connect(list(taken["group_keys"].T))
        return replace(self, **taken)

    def grouped(self, keys: Sequence[Codes], known: bool) -> "Structure":
        """These rows with groups: those that share a code in any key are linked."""
        several = np.stack(keys, axis=1) if len(keys) > 1 else None
        return replace(self, groups=connect(keys), known_groups=known, group_keys=several)

    def bonds(self) -> list[tuple[str, Codes]]:
        """Each coding whose sets must not cross parts, under a name for its sets."""
        keys = [self.groups] if self.group_keys is None else list(self.group_keys.T)
        named = [("groups", codes) for codes in keys if not self.known_groups]
        named.append(("sets of copies", self.copies))
        return [(name, codes) for name, codes in named if codes is not None]

    def ties(self) -> Codes | None:
        """One code for each set of rows that must share a part; None if every row is free."""
        groups = None if self.known_groups else self.groups
        return connect([codes for codes in (groups, self.copies) if codes is not None])

    def settled(self) -> Times:
        """For each row, the time after which a later part may begin."""
        known = self.time if self.label_time is None else self.label_time
        assert known is not None
        return known + self.embargo if self.embargo else known

    def units(self) -> Units:
        """What an interval must treat as dependent."""
        linked = [codes for codes in (self.groups, self.copies) if codes is not None]
        # Blocks of time say more than sets of copies, most of which are single rows.
        group = connect(linked) if self.groups is not None or self.time is None else None
        if group is not None:
            group = consecutive(group)[0]
            if self.groups is None and group.max(initial=-1) + 1 == len(self):
                group = None
        return Units(group=group, time=self.time)
