"""Quick answers for the commonest columns of text, which matter in a table with thousands."""

import math
import re

import polars as pl

from heldout.tables.cells import BareNumbers
from heldout.tables.parsing import is_missing
from heldout.tables.spellings import MOST_STRAYS

_WORD = re.compile(
    r"(?!(?i:true|false|inf|nan))[A-Za-z][a-z_]\D*$|[a-z_]+[ _-]?\d{1,7}$|[一-鿿]\D*$"
)
# Unlike 1.234, these cannot be a thousands separator.
_SURE_FRACTION = re.compile(r"-?(0\.\d+|\d+\.(\d\d?|\d{4,}))")


def are_words(texts: pl.Series) -> bool:
    """Whether so many cells are plain words that numbers, dates and country codes are ruled out."""
    spread = _spread(texts)
    words = sum(1 for text in spread if _WORD.match(text) and not is_missing(text.strip()))
    return words > max(MOST_STRAYS, len(spread) / 2)


def bare_numbers(texts: pl.Series) -> BareNumbers | None:
    """If every filled cell is a number that can be read in only one way."""
    numbers = texts.cast(pl.Float64, strict=False)
    if not 0 < numbers.count() == texts.count() or not math.isfinite(numbers.sum()):
        return None
    if any(map(_SURE_FRACTION.fullmatch, _spread(texts))):
        return BareNumbers(are_whole=False, gap=None)
    if texts.str.contains(r"^0\d|[.eE]|\d{16}").any():
        return None
    return BareNumbers(are_whole=True, gap=None)


def _spread(texts: pl.Series) -> list[str]:
    return [text for text in texts.gather_every(len(texts) // 30 + 1).to_list() if text]
