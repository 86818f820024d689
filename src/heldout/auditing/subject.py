"""What is audited: the rows of each part, and what the user has said about them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations

import numpy as np
import polars as pl
from numpy.typing import NDArray

from heldout.numeric import Positions
from heldout.parts import Part
from heldout.splitting.invariants import IN_ORDER
from heldout.tables.roles import Roles
from heldout.tables.target import Target


@dataclass(frozen=True)
class Subject:
    """The parts of a split, as canonical frames of any size.

    Attributes
    ----------
    parts
        A sealed test frame has no target column. Empty parts, and those that are neither
        fitted nor scored, are ignored.
    row_numbers
        Each row's number in the user's file, from 1. By default, its place in its frame.
    test_classes
        The rows of each class in a sealed test part, by canonical label.
    two_sources
        The test rows came from a file of their own, so the split could not keep copies apart.
    image_column
        The column that holds the path of each row's image.
    in_study
        False for a user's own split, of which nothing is secret.
    """

    parts: Mapping[Part, pl.DataFrame]
    roles: Roles = field(default_factory=Roles)
    target: Target | None = None
    row_numbers: Mapping[Part, NDArray[np.integer]] = field(default_factory=dict)
    test_classes: Mapping[str, int] | None = None
    two_sources: bool = False
    image_column: str | None = None
    in_study: bool = True

    @cached_property
    def present(self) -> list[Part]:
        """The parts that have rows, in the order in which they are used."""
        return [part for part in IN_ORDER if len(self.parts.get(part, ()))]

    @property
    def held_out(self) -> list[Part]:
        return [part for part in self.present if part in (Part.VALIDATION, Part.TEST)]

    @property
    def pairs(self) -> list[tuple[Part, Part]]:
        """Every two parts, the one that is used earlier first."""
        return list(combinations(self.present, 2))

    @cached_property
    def columns(self) -> list[str]:
        """The columns that every part has, but for the target."""
        everywhere = set.intersection(*(set(self.parts[part].columns) for part in self.present))
        everywhere -= {self.roles.target, self.target and self.target.name}
        return [name for name in self.parts[Part.TRAIN].columns if name in everywhere]

    @cached_property
    def features(self) -> list[str]:
        return [self.image_column] if self.image_column else self.roles.features(self.columns)

    @cached_property
    def frame(self) -> pl.DataFrame:
        """The parts one after another, in the columns that they all have."""
        parts = [self.parts[part] for part in self.present]
        return pl.concat(
            pl.DataFrame([part[name] for name in self.columns] or None, height=len(part))
            for part in parts
        )

    @property
    def sizes(self) -> list[int]:
        return [len(self.parts[part]) for part in self.present]

    def rows(self, part: Part) -> Positions:
        """Where a part's rows are in `frame`."""
        start = sum(self.sizes[: self.present.index(part)])
        return np.arange(start, start + len(self.parts[part]))

    def labelled(self, part: Part) -> bool:
        return self.target is not None and self.target.name in self.parts[part].columns

    def sealed(self, part: Part) -> bool:
        """Whether this part has labels that are kept from the audit, and from its reader."""
        return part == Part.TEST and self.in_study and self.target is not None

    def numbers(self, part: Part, positions: Positions) -> list[int]:
        """The numbers by which the user knows these rows of a part."""
        known = self.row_numbers.get(part)
        numbers: list[int] = (positions + 1 if known is None else known[positions]).tolist()
        return numbers
