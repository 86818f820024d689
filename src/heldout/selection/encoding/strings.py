"""What a column of strings holds: categories, free text or ids."""

from typing import Literal

import polars as pl

LONGEST_TEXT = 4000
"""No more characters of a text are read."""
_SAMPLE = 2000


def string_kind(column: pl.Series) -> Literal["category", "text", "id"]:
    """Strings that seldom repeat are ids if they are rich in digits, and otherwise text."""
    present = column.drop_nulls()
    sample = present.gather_every(len(present) // _SAMPLE + 1).str.head(200)
    distinct = sample.n_unique()
    if distinct <= min(32, len(sample) / 2):
        return "category"
    characters = max(int(sample.str.len_chars().sum()), 1)
    digits = int(sample.str.count_matches("[0-9]").sum()) / characters
    words = int(sample.str.count_matches(r"\p{Han}{1,2}|[\p{L}&&\P{Han}]{2,}").sum()) / len(sample)
    is_prose = words >= 2.5 and int(sample.str.contains(r"\s|\p{Han}").sum()) > len(sample) / 2
    if is_prose:
        return "text"
    if present.n_unique() < 0.8 * len(present):
        return "category"
    return "id" if digits > 0.15 else "text"
