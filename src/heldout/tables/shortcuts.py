"""The commonest columns of text, plain numbers and plain words, told for all columns at once."""

from collections.abc import Sequence

import polars as pl

from heldout.tables.cells import BareNumbers
from heldout.tables.countries import CODES
from heldout.tables.doubts import is_not_plain
from heldout.tables.parsing import MISSING, MISSING_AMONG_VALUES
from heldout.tables.spellings import MOST_STRAYS
from heldout.tables.stacking import CELL, counts, stacked

_SPREAD_ROWS = 32
# Letters with no digit, a name such as `item 3`, or more text than any date has.
_WORD = r"^\p{L}\D*$|^[a-z_]+[ _-]?\d{1,7}$|^(?s:.{60}).*\p{L}{2}"
_NO_WORDS = (*MISSING_AMONG_VALUES, "true", "false", "inf", "infinity")
# Unlike 1.234, these cannot have a thousands separator.
_SURE_FRACTION = r"^-?(0\.\d+|\d+\.(\d\d?|\d{4,}))$"
_NOT_SURELY_WHOLE = r"^0\d|[.eE]|\d{16}"


def bare_numbers(columns: Sequence[pl.Series], missing: Sequence[str]) -> dict[str, BareNumbers]:
    """The columns in which each cell is missing, or a number that can be read in only one way."""
    is_gap = CELL.is_in([*MISSING, *missing])
    is_number = CELL.cast(pl.Float64, strict=False).is_finite() & ~is_gap
    found = counts(columns, is_number, CELL.is_not_null() & ~is_gap)
    numeric = [cells for cells in columns if 0 < found[cells.name][0] == found[cells.name][1]]
    if not numeric:
        return {}
    # A column with no gap so far is likely to spell its first as the others do.
    gap = min(stacked(numeric).filter(is_gap).collect().to_series().mode(), default=None)
    sure = counts(_spread(numeric), CELL.str.contains(_SURE_FRACTION) & ~is_gap)
    others = [cells for cells in numeric if not sure[cells.name][0]]
    odd = counts(others, CELL.str.contains(_NOT_SURELY_WHOLE) & ~is_gap)
    return {name: BareNumbers(name in odd, gap) for name in sure if not any(odd.get(name, ()))}


def plain_words(columns: Sequence[pl.Series], missing: Sequence[str]) -> dict[str, bool]:
    """The columns with too many words to be numbers, dates or country codes; True if ASCII."""
    text = CELL.str.strip_chars().str.head(100)
    is_other = text.is_in([*CODES, *missing]) | text.str.to_lowercase().is_in(_NO_WORDS)
    found = counts(_spread(columns), text.str.contains(_WORD) & ~is_other, text != "")
    names = {
        name for name, (words, filled) in found.items() if words > max(MOST_STRAYS, filled / 8)
    }
    odd = counts([cells for cells in columns if cells.name in names], is_not_plain(CELL))
    return {name: not count for name, [count] in odd.items()}


def _spread(columns: Sequence[pl.Series]) -> list[pl.Series]:
    frame = pl.DataFrame(columns)
    return frame[:: len(frame) // _SPREAD_ROWS + 1].get_columns()
