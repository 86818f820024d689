"""A column's kind, from its cells.

Each rule looks at the cells as a set, so the order of the rows cannot matter. A guess made from
some of the rows comes with a doubt: a test for any further cell that could overturn it.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import polars as pl
from msgspec import structs

from heldout.errors import InputError, listed
from heldout.tables import doubts
from heldout.tables.cells import BareNumbers, Place
from heldout.tables.countries import CODES
from heldout.tables.doubts import FRACTION, LONGEST_EXACT, Doubt
from heldout.tables.options import ReadOptions
from heldout.tables.parsing import MISSING, MISSING_AMONG_VALUES, as_text, parse_series
from heldout.tables.schema import Column, Kind
from heldout.tables.shortcuts import are_words, bare_numbers
from heldout.tables.spellings import MOST_STRAYS, Reading, best_readings

_PLURALS = {"number": "numbers", "date": "dates", "boolean": "true or false"}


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


@dataclass(frozen=True)
class Guesser:
    """`like` holds the columns whose kinds are settled already. See `read_table` for the rest."""

    table: str
    place: Place
    options: ReadOptions
    like: dict[str, Column]
    groups: Sequence[str] = ()
    times: Sequence[str] = ()
    name: str = ""

    def guess(self, cells: pl.Series) -> Guess:
        # A series named like a pattern, `^a$`, would match no column in its own methods.
        return replace(self, name=cells.name)._guess(cells.alias("cell"))

    def _guess(self, cells: pl.Series) -> Guess:
        like, kind = self.like.get(self.name), _stored_kind(cells.dtype)
        if like and like.kind == "string":
            return self._string(cells, like)
        if not like and cells.dtype == pl.String and are_words(cells):
            return self._string(cells, None)
        is_open = not (self.options.missing or self.options.date_format or self.options.decimal)
        is_open &= like in (None, Column(self.name, "number"))
        if is_open and cells.dtype == pl.String and (bare := bare_numbers(cells)):
            guess = Guess(Column(self.name, "number"), doubts.lost_unless(list(MISSING)))
            return _with_bare(guess, not bare.are_whole, bare)
        if cells.dtype in (pl.String, pl.Categorical, pl.Enum) or not cells.count():
            return self._written(_texts(cells), like, cells.dtype)
        if like:
            return self._converted(cells, like)
        if kind == "string":
            return self._string(cells, None)
        column = Column(self.name, kind, self.options.missing)
        if self.name in self.times or not (cells.dtype.is_integer() or cells.dtype.is_decimal()):
            return Guess(column)
        ends: Any = (cells.min(), cells.max())
        is_too_long = max(map(abs, ends)) >= LONGEST_EXACT
        return self._string(cells, None) if is_too_long else Guess(column, doubts.too_long)

    def _converted(self, cells: pl.Series, like: Column) -> Guess:
        """Stored values, which may be of another kind than the one that is due."""
        column = Column(self.name, like.kind, self._missing(like), formats=like.formats)
        if like.kind == _stored_kind(cells.dtype):
            return Guess(column)
        misfits = (parse_series(cells, column).is_null() & _texts(cells).is_not_null()).arg_true()
        if len(misfits):
            raise self._misfit(like, misfits[0], _texts(cells)[misfits[0]])
        return Guess(column, doubts.lost)

    def _written(self, cells: pl.Series, like: Column | None, dtype: pl.DataType) -> Guess:
        stripped, missing = cells.str.strip_chars(), self._missing(like)
        absent = stripped.str.to_lowercase().is_in(MISSING_AMONG_VALUES) | stripped.is_in(missing)
        rows = (~absent).arg_true()
        texts = stripped.gather(rows)
        if texts.is_empty():
            return self._empty(cells, like, dtype)
        best, *rivals = best_readings(texts, self.name, like, self.options)
        strays = texts.gather(best.misfits.head(MOST_STRAYS + 1)).to_list()
        if strays and like:
            raise self._misfit(like, rows[best.misfits[0]], strays[0])
        # Among few different values, an odd one may well be a category.
        may_be_lost = len(strays) <= MOST_STRAYS and self.name not in self.groups
        if strays and (not may_be_lost or texts.n_unique() <= 10 * len(strays)):
            return self._mixed(cells, texts, best, rows)
        may_be_ids = best.column.kind == "number" and not like and self.name not in self.times
        if may_be_ids and _are_identifiers(texts):
            return self._identifiers(cells, texts)
        gaps = cells.filter(absent).unique().to_list()
        guess = Guess(
            structs.replace(best.column, missing=(*missing, *sorted(set(strays)))),
            doubts.lost_unless([*MISSING, *gaps]),
            self._stray_note(best.column, strays, rows[best.misfits[0]]) if strays else None,
            words=tuple({gap.strip() for gap in gaps} - {*MISSING, *missing}),
        )
        if rivals:
            return _contested(guess, rivals[0].column, texts, rows)
        return _number(guess, texts, gaps) if guess.column.kind == "number" else guess

    def _empty(self, cells: pl.Series, like: Column | None, dtype: pl.DataType) -> Guess:
        doubt = doubts.unseen(cells, dtype)
        if like:
            return Guess(Column(self.name, like.kind, like.missing), doubt)
        column = self._string(cells, None).column
        return Guess(column, doubt, is_empty=not parse_series(cells, column).count())

    def _mixed(self, cells: pl.Series, texts: pl.Series, best: Reading, rows: pl.Series) -> Guess:
        """Text, though some of its cells may read as numbers or dates."""
        guess, others, at = self._string(cells, None), len(best.misfits), best.misfits[0]
        if others <= MOST_STRAYS:
            guess = replace(
                guess, doubt=doubts.either(guess.doubt, doubts.unseen(cells, pl.String()))
            )
        if others > len(texts) / (3 if others <= MOST_STRAYS else 10):
            return guess
        return replace(
            guess,
            note=f"{self.name!r} is read as text, though most of it is "
            f"{_PLURALS[best.column.kind]}: {self.place(rows[at])} has {texts[at][:40]!r}. "
            "If that means a missing value, say so with --missing.",
        )

    def _identifiers(self, cells: pl.Series, texts: pl.Series) -> Guess:
        guess = self._string(cells, None)
        has_zeros = texts.str.contains(r"^0\d").any()
        note = f"{self.name!r} is read as text, since it has leading zeros." if has_zeros else None
        return Guess(guess.column, doubts.either(guess.doubt, doubts.fraction), note)

    def _string(self, cells: pl.Series, like: Column | None) -> Guess:
        texts = _texts(cells)
        plain = not texts.to_frame().select(doubts.is_not_plain(pl.first()).any()).item()
        missing = self._missing(like) if like else (*MISSING, *self.options.missing)
        column = Column(self.name, "string", missing, plain, key=bool(like and like.key))
        doubt = doubts.not_plain(cells.dtype) if plain else None
        if like or "NA" in self.options.missing or are_words(texts):
            return Guess(column, doubt)
        is_code = parse_series(texts, column).is_in(CODES)
        others = (~is_code).sum()
        if others > MOST_STRAYS:
            return Guess(column, doubt)
        if is_code.sum() <= 3 * others:
            return Guess(column, doubts.either(doubt, doubts.unseen(texts, cells.dtype)))
        column = structs.replace(column, missing=tuple(text for text in missing if text != "NA"))
        return Guess(column, doubts.either(doubt, doubts.not_a_country))

    def _missing(self, like: Column | None) -> tuple[str, ...]:
        return tuple(dict.fromkeys((*(like.missing if like else ()), *self.options.missing)))

    def _stray_note(self, column: Column, strays: Sequence[str], first: int) -> str:
        return (
            f"{column.name!r} holds {_PLURALS[column.kind]}, but for "
            f"{listed(text[:40] for text in dict.fromkeys(strays))}, read as missing (first on "
            f"{self.place(first)}). Mend that, or keep the column as text with --text."
        )

    def _misfit(self, like: Column, row: int, text: str) -> InputError:
        return InputError(
            f"{self.table}, {self.place(row)}, has {text[:60]!r} in {like.name!r}, a column of "
            f"{_PLURALS[like.kind]}. Mend or empty that cell, or name it with --missing."
        )


def _texts(cells: pl.Series) -> pl.Series:
    if cells.dtype == pl.String:
        return cells
    return cells.to_frame().select(as_text(pl.first(), cells.dtype)).to_series()


def _stored_kind(dtype: pl.DataType) -> Kind:
    if dtype.is_numeric() or dtype == pl.Duration:
        return "number"
    if dtype in (pl.Date, pl.Datetime):
        return "date"
    return "boolean" if dtype == pl.Boolean else "string"


def _are_identifiers(texts: pl.Series) -> bool:
    """Whole numbers that a float would change: `007`, or one with too many digits."""
    digits = texts.filter(texts.str.contains(r"^(0\d+|-?\d{16,})$"))
    if digits.is_empty() or texts.str.contains(FRACTION).any():
        return False
    size = digits.cast(pl.Float64, strict=False).abs()
    return ((size >= LONGEST_EXACT) | (digits.str.starts_with("0") & (size > 0))).any()


def _contested(guess: Guess, rival: Column, texts: pl.Series, rows: pl.Series) -> Guess:
    rival = structs.replace(rival, missing=guess.column.missing)
    at = parse_series(texts, guess.column).ne_missing(parse_series(texts, rival)).arg_true()[0]
    return replace(guess, doubt=doubts.any_cell, rival=rival, example=(rows[at], texts[at]))


def _number(guess: Guess, texts: pl.Series, gaps: list[str]) -> Guess:
    column = guess.column
    has_fraction = texts.str.contains(rf"^-?\d*[{column.decimal}]\d").any()
    is_bare = not (column.formatted or column.decimal == "," or gaps[1:] or guess.note)
    bare = BareNumbers(not has_fraction, next(iter(gaps), None)) if is_bare else None
    if not guess.note and texts.cast(pl.Float64, strict=False).is_infinite().any():
        guess = replace(guess, note=f"Infinite values in {column.name!r} are read as missing.")
    return _with_bare(guess, has_fraction, bare)


def _with_bare(guess: Guess, has_fraction: bool, bare: BareNumbers | None) -> Guess:
    of_whole = () if has_fraction else (doubts.too_long, doubts.leading_zero)
    return replace(
        guess, doubt=doubts.either(guess.doubt, *of_whole), has_fraction=has_fraction, bare=bare
    )
