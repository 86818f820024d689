"""Tests for a cell that could overturn a guess made before it was seen."""

from collections.abc import Callable
from functools import lru_cache

import polars as pl

from heldout.tables.kinds.countries import CODES
from heldout.tables.kinds.parsing import as_text

Doubt = Callable[[pl.Expr, pl.Expr], pl.Expr]
"""Given a cell and its value under the guess, whether it calls for a look at the whole column."""

LONGEST_EXACT = 2**53
FRACTION = r"^-?\d*[.,]\d"


# Cached, since columns are tested together if their doubts are one and the same function.
@lru_cache
def either(*doubts: Doubt | None) -> Doubt | None:
    tests = [doubt for doubt in doubts if doubt]
    if not tests:
        return None
    return lambda cell, value: pl.any_horizontal(test(cell, value) for test in tests)


def any_cell(cell: pl.Expr, _: pl.Expr) -> pl.Expr:
    return cell.is_not_null()


def lost(cell: pl.Expr, value: pl.Expr) -> pl.Expr:
    return value.is_null() & cell.is_not_null()


@lru_cache
def lost_unless(missing: tuple[str, ...]) -> Doubt:
    return lambda cell, value: value.is_null() & ~cell.is_in(missing)


def unseen(texts: pl.Series, dtype: pl.DataType) -> Doubt:
    seen = texts.drop_nulls().unique().implode()
    return lambda cell, _: ~as_text(cell, dtype).is_in(seen)


@lru_cache
def not_plain(dtype: pl.DataType) -> Doubt:
    return lambda cell, _: is_not_plain(as_text(cell, dtype))


def is_not_plain(text: pl.Expr) -> pl.Expr:
    return (text.str.len_bytes() > text.str.len_chars()) | text.str.contains("\r", literal=True)


def not_a_country(_: pl.Expr, value: pl.Expr) -> pl.Expr:
    return ~value.is_in([*CODES, "NA"])


def too_long(_: pl.Expr, value: pl.Expr) -> pl.Expr:
    return value.abs() >= LONGEST_EXACT


def fraction(_: pl.Expr, value: pl.Expr) -> pl.Expr:
    return value.str.contains(FRACTION)


def year_like_a_day(_: pl.Expr, value: pl.Expr) -> pl.Expr:
    return value.dt.year().is_between(2028, 2031)


def leading_zero(cell: pl.Expr, value: pl.Expr) -> pl.Expr:
    return cell.str.strip_chars().str.starts_with("0") & (value >= 1)
