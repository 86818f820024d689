"""The commonest columns of text, plain numbers and plain words, told for all columns at once."""

from collections.abc import Sequence
from itertools import compress

import polars as pl

from heldout.tables.cells import BareNumbers
from heldout.tables.countries import CODES
from heldout.tables.doubts import is_not_plain
from heldout.tables.parsing import MISSING, MISSING_AMONG_VALUES
from heldout.tables.spellings import MOST_STRAYS
from heldout.tables.stacking import CELL, passes

_SPREAD_ROWS = 32
_WORD = r"^\p{L}\D*$|^[a-z_]+[ _-]?\d{1,7}$"
_NO_WORDS = (*MISSING_AMONG_VALUES, "true", "false", "inf", "infinity")
# Unlike 1.234, these cannot have a thousands separator.
_SURE_FRACTION = r"^-?(0\.\d+|\d+\.(\d\d?|\d{4,}))$"
_NOT_SURELY_WHOLE = r"^0\d|[.eE]|\d{16}"


def bare_numbers(columns: Sequence[pl.Series], missing: Sequence[str]) -> dict[str, BareNumbers]:
    """The columns in which each cell is missing, or a number that can be read in only one way."""
    is_gap = CELL.is_in([*MISSING, *missing])
    is_number = CELL.cast(pl.Float64, strict=False).is_finite() & ~is_gap
    numbers, gaps, nulls = passes(columns, is_number, is_gap, CELL.is_null())
    found = {
        cells.name: cells[int(gap.argmax())] if gap.any() else None
        for cells, gap in compress(
            zip(columns, gaps, strict=True), numbers.any(1) & (numbers | gaps | nulls).all(1)
        )
    }
    numeric = [cells for cells in columns if cells.name in found]
    [sure] = passes(_spread(numeric), CELL.str.contains(_SURE_FRACTION) & ~is_gap)
    others = list(compress(numeric, ~sure.any(1)))
    [odd] = passes(others, CELL.str.contains(_NOT_SURELY_WHOLE) & ~is_gap)
    return {
        cells.name: BareNumbers(are_whole, found[cells.name])
        for are_whole, kept in (
            (False, compress(numeric, sure.any(1))),
            (True, compress(others, ~odd.any(1))),
        )
        for cells in kept
    }


def plain_words(columns: Sequence[pl.Series], missing: Sequence[str]) -> dict[str, bool]:
    """The columns with too many words to be numbers, dates or country codes; True if ASCII."""
    text = CELL.str.strip_chars()
    is_other = text.is_in([*CODES, *missing]) | text.str.to_lowercase().is_in(_NO_WORDS)
    words, filled = passes(_spread(columns), text.str.contains(_WORD) & ~is_other, text != "")
    are_words = (words.sum(1) > MOST_STRAYS) & (words.sum(1) > filled.sum(1) / 8)
    wordy = list(compress(columns, are_words))
    [odd] = passes(wordy, is_not_plain(CELL))
    return {cells.name: not is_odd for cells, is_odd in zip(wordy, odd.any(1), strict=True)}


def _spread(columns: Sequence[pl.Series]) -> list[pl.Series]:
    if not columns:
        return []
    frame = pl.DataFrame(columns)
    return frame[:: len(frame) // _SPREAD_ROWS + 1].get_columns()
