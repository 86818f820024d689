"""A guess at a column's kind, and the hints that it starts from."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import polars as pl
from msgspec import structs

from heldout.tables.cells import BareNumbers
from heldout.tables.kinds import doubts
from heldout.tables.kinds.doubts import Doubt
from heldout.tables.options import ReadOptions
from heldout.tables.schema import Column


@dataclass(frozen=True)
class Guess:
    column: Column
    doubt: Doubt | None = None
    note: str | None = None
    rival: Column | None = None
    """Fits the cells as well as `column` does, but gives `example` another value."""
    example: tuple[int, str] = (0, "")
    words: tuple[str, ...] = ()
    """Words such as `none`, read as missing here though in text they would not be."""
    bare: BareNumbers | None = None
    has_fraction: bool = False
    is_empty: bool = False

    def doubting(self, *further: Doubt) -> "Guess":
        return replace(self, doubt=doubts.either(self.doubt, *further))

    def of_numbers(self, has_fraction: bool, bare: BareNumbers | None) -> "Guess":
        """Whole numbers may yet turn out to be ids."""
        guess = replace(self, has_fraction=has_fraction, bare=bare)
        return guess if has_fraction else guess.doubting(doubts.too_long, doubts.leading_zero)


@dataclass(frozen=True)
class Hints:
    """What is known of a table beside its cells. `read_table` explains the names."""

    options: ReadOptions
    like: dict[str, Column]
    """The columns whose kinds are settled already."""
    groups: Sequence[str]
    times: Sequence[str]
    unused: Sequence[str]
    """Those that no model will read."""


def text_guess(column: Column, is_ascii: bool, dtype: pl.DataType) -> Guess:
    doubt = doubts.not_plain(dtype) if is_ascii else None
    return Guess(structs.replace(column, plain=is_ascii), doubt)
