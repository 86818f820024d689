"""The commonest columns of text, plain numbers and plain words, guessed all at once."""

from collections.abc import Sequence

import polars as pl

from heldout.tables.cells import BareNumbers
from heldout.tables.kinds import doubts
from heldout.tables.kinds.countries import CODES
from heldout.tables.kinds.guesses import Guess, Hints, text_guess
from heldout.tables.kinds.parsing import MISSING, MISSING_AMONG_VALUES, parse
from heldout.tables.kinds.spellings import MOST_STRAYS, YEAR_AND_MONTH
from heldout.tables.kinds.stacking import CELL, counts, stacked
from heldout.tables.schema import Column

_SPREAD_ROWS = 32
# Letters with no digit, a name such as `item 3`, or more text than any date has.
_WORD = r"^\p{L}\D*$|^[a-z_]+[ _-]?\d{1,7}$|^(?s:.{60}).*\p{L}{2}"
_NO_WORDS = (*MISSING_AMONG_VALUES, "true", "false", "inf", "infinity")
# Unlike 1.234, these cannot have a thousands separator.
_SURE_FRACTION = r"^-?(0[.,]\d+|\d+[.,](\d\d?|\d{4,}))$"
_NOT_SURELY_WHOLE = r"^0\d|[.eE]|\d{16}"


def quick_guesses(columns: Sequence[pl.Series], hints: Hints) -> dict[str, Guess]:
    """What a closer look would find, for the columns that need none."""
    guesses: dict[str, Guess] = {}
    options = hints.options
    # With a format such as %Y%m%d, any numbers may be dates.
    numeric = [] if options.date_format else [one for one in columns if _may_be_numbers(one, hints)]
    for decimal in options.decimal or ".,":
        unknown = [one for one in numeric if one.name not in guesses]
        guesses |= _numbers(unknown, decimal, options.missing) if unknown else {}
    unknown = [one for one in columns if one.name not in guesses and one.name not in hints.like]
    return guesses | _words(unknown, options.missing) if unknown else guesses


def _may_be_numbers(cells: pl.Series, hints: Hints) -> bool:
    like, first, missing = hints.like.get(cells.name), cells[0] or "", hints.options.missing
    if first[:1].isalpha() and first not in (*MISSING, *missing):
        return False
    if cells.name in hints.times and cells.alias("").str.contains(YEAR_AND_MONTH).any():
        return False
    return not like or (like.kind == "number" and {*like.missing} <= {*missing})


def _numbers(columns: list[pl.Series], decimal: str, missing: tuple[str, ...]) -> dict[str, Guess]:
    """Columns in which each cell is missing, or a number that can be read in only one way."""
    is_gap = CELL.is_in([*MISSING, *missing])
    number = CELL.cast(pl.Float64, strict=False)
    if decimal == ",":
        number = parse(CELL, pl.String(), Column("", "number", decimal=decimal))
    found = counts(columns, number.is_finite() & ~is_gap, CELL.is_not_null() & ~is_gap)
    numeric = [one for one in columns if 0 < found[one.name][0] == found[one.name][1]]
    if not numeric:
        return {}
    # A column with no gap so far is likely to spell its first as the others do.
    gap = min(stacked(numeric).filter(is_gap).collect().to_series().mode(), default=None)
    sure = counts(_spread(numeric), CELL.str.contains(_SURE_FRACTION) & ~is_gap)
    others = [one for one in numeric if not sure[one.name][0] and decimal == "."]
    odd = counts(others, CELL.str.contains(_NOT_SURELY_WHOLE) & ~is_gap)
    doubt = doubts.lost_unless((*MISSING, *missing))
    return {
        name: Guess(Column(name, "number", missing, decimal=decimal), doubt).of_numbers(
            fractions > 0, BareNumbers(not fractions, gap) if decimal == "." else None
        )
        for name, [fractions] in sure.items()
        if fractions or odd.get(name) == [0]
    }


def _words(columns: list[pl.Series], missing: tuple[str, ...]) -> dict[str, Guess]:
    """Columns with too many words to be numbers, dates or country codes."""
    text = CELL.str.strip_chars().str.head(100)
    is_other = text.is_in([*CODES, *missing]) | text.str.to_lowercase().is_in(_NO_WORDS)
    found = counts(_spread(columns), text.str.contains(_WORD) & ~is_other, text != "")
    wordy = {name for name, (words, cells) in found.items() if words > max(MOST_STRAYS, cells / 8)}
    odd = counts([one for one in columns if one.name in wordy], doubts.is_not_plain(CELL))
    return {
        name: text_guess(Column(name, "string", (*MISSING, *missing)), not count, pl.String())
        for name, [count] in odd.items()
    }


def _spread(columns: Sequence[pl.Series]) -> list[pl.Series]:
    frame = pl.DataFrame(columns)
    return frame[:: len(frame) // _SPREAD_ROWS + 1].get_columns()
