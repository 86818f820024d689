"""A column's kind, from its cells.

Each rule looks at the cells as a set, so the order of the rows cannot matter. A guess made from
some of the rows comes with a doubt: a test for any further cell that could overturn it.
"""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import polars as pl
from msgspec import structs

from heldout.errors import InputError, listed
from heldout.tables.cells import BareNumbers, Source
from heldout.tables.kinds import doubts
from heldout.tables.kinds.countries import CODES
from heldout.tables.kinds.doubts import FRACTION, LONGEST_EXACT
from heldout.tables.kinds.guesses import Guess, Hints, text_guess
from heldout.tables.kinds.parsing import MISSING, MISSING_AMONG_VALUES, as_text, parse_series
from heldout.tables.kinds.shortcuts import quick_guesses
from heldout.tables.kinds.spellings import (
    MOST_STRAYS,
    YEAR_AND_MONTH,
    Reading,
    best_readings,
    period_format,
)
from heldout.tables.schema import Column, Kind

_PLURALS = {"number": "numbers", "date": "dates", "boolean": "true or false"}


def guess_kinds(cells: pl.DataFrame, source: Source, hints: Hints) -> dict[str, Guess]:
    texts = [column for column in cells if column.dtype == pl.String]
    guesses = quick_guesses(texts, hints)
    # A series named like a pattern, `^a$`, would match no column in its own methods.
    return {
        column.name: guesses.get(column.name)
        or _Guesser(column.name, source, hints).guess(column.alias("cell"))
        for column in cells
    }


class _Guesser:
    """For a column that needs a closer look."""

    def __init__(self, name: str, source: Source, hints: Hints) -> None:
        self.name, self.source, self.options = name, source, hints.options
        self.like = like = hints.like.get(name)
        self.is_group, self.is_time = name in hints.groups, name in hints.times
        earlier = like.missing if like else ()
        self.missing = tuple(dict.fromkeys((*earlier, *self.options.missing)))

    def guess(self, cells: pl.Series) -> Guess:
        if self.like and self.like.kind == "string":
            return self._string(cells)
        if cells.dtype in (pl.String, pl.Categorical, pl.Enum) or not cells.count():
            return self._written(_texts(cells), cells.dtype)
        return self._converted(cells, self.like) if self.like else self._stored(cells)

    def _stored(self, cells: pl.Series) -> Guess:
        """Values with a type of their own, as in a frame or a workbook."""
        kind, form = _stored_kind(cells.dtype), self.options.date_format
        if kind == "string":
            return self._string(cells)
        if kind == "number" and form:
            dates = Column(self.name, "date", self.missing, formats=(form,))
            if parse_series(cells, dates).count() == _texts(cells).count():
                return Guess(dates, doubts.lost)
        column = Column(self.name, kind, self.missing)
        if self.is_time or not (cells.dtype.is_integer() or cells.dtype.is_decimal()):
            return Guess(column)
        ends: Any = (cells.min(), cells.max())
        is_too_long = max(map(abs, ends)) >= LONGEST_EXACT
        return self._string(cells) if is_too_long else Guess(column, doubts.too_long)

    def _converted(self, cells: pl.Series, like: Column) -> Guess:
        """Stored values, which may be of another kind than the one that is due."""
        column = Column(self.name, like.kind, self.missing, formats=like.formats)
        if like.kind == _stored_kind(cells.dtype):
            return Guess(column)
        misfits = (parse_series(cells, column).is_null() & _texts(cells).is_not_null()).arg_true()
        if len(misfits):
            raise self._misfit(like.kind, misfits[0], _texts(cells)[misfits[0]])
        return Guess(column, doubts.lost)

    def _written(self, cells: pl.Series, dtype: pl.DataType) -> Guess:
        # No number or date is so long, and trying a whole chapter as one takes time.
        stripped = cells.str.strip_chars().str.head(200)
        absent = stripped.str.to_lowercase().is_in(MISSING_AMONG_VALUES)
        absent |= stripped.is_in(self.missing)
        rows = (~absent).arg_true()
        texts = stripped.gather(rows)
        if texts.is_empty():
            return self._empty(cells, dtype)
        if self.is_time and not self.like and (form := period_format(texts)):
            return Guess(Column(self.name, "date", self.missing, formats=(form,)), doubts.lost)
        best, *rivals = best_readings(texts, self.name, self.like, self.options)
        strays = texts.gather(best.misfits.head(MOST_STRAYS + 1)).to_list()
        if strays and self.like:
            raise self._misfit(self.like.kind, rows[best.misfits[0]], strays[0])
        # Among few different values, an odd one may well be a category.
        may_be_lost = len(strays) <= MOST_STRAYS and not self.is_group
        if strays and (not may_be_lost or texts.n_unique() <= 10 * len(strays)):
            return self._mixed(cells, texts, best, rows)
        may_be_ids = best.column.kind == "number" and not (self.like or self.is_time)
        if may_be_ids and _are_identifiers(texts):
            return self._identifiers(cells, texts)
        gaps = cells.filter(absent).unique().to_list()
        guess = Guess(
            structs.replace(best.column, missing=(*self.missing, *sorted(set(strays)))),
            doubts.either(doubts.lost_unless((*MISSING, *gaps)), best.doubt),
            self._stray_note(best.column, strays, rows[best.misfits[0]]) if strays else None,
            words=tuple({gap.strip() for gap in gaps} - {*MISSING, *self.missing}),
        )
        if rivals:
            return _contested(guess, rivals[0].column, texts, rows)
        if self.is_time and texts.str.contains(YEAR_AND_MONTH).all():
            return guess.doubting(doubts.any_cell)  # A later row may show them to be months.
        return _number(guess, texts, gaps) if guess.column.kind == "number" else guess

    def _empty(self, cells: pl.Series, dtype: pl.DataType) -> Guess:
        doubt = doubts.unseen(cells, dtype)
        if self.like:
            return Guess(Column(self.name, self.like.kind, self.like.missing), doubt)
        column = self._string(cells).column
        return Guess(column, doubt, is_empty=not parse_series(cells, column).count())

    def _mixed(self, cells: pl.Series, texts: pl.Series, best: Reading, rows: pl.Series) -> Guess:
        """Text, though some of its cells may read as numbers or dates."""
        guess, others, at = self._string(cells), len(best.misfits), best.misfits[0]
        if others <= MOST_STRAYS:  # Any further cell may tip so close a count.
            guess = guess.doubting(doubts.any_cell)
        if others > len(texts) / (3 if others <= MOST_STRAYS or best.column.unit else 10):
            return guess
        return replace(
            guess,
            note=f"{self.name!r} is read as text, though most of it is "
            f"{_PLURALS[best.column.kind]}: {self.source.place(rows[at])} has {texts[at][:40]!r}. "
            "If that means a missing value, say so with --missing.",
        )

    def _identifiers(self, cells: pl.Series, texts: pl.Series) -> Guess:
        has_zeros = texts.str.contains(r"^0\d").any()
        note = f"{self.name!r} is read as text, since it has leading zeros." if has_zeros else None
        return replace(self._string(cells).doubting(doubts.fraction), note=note)

    def _string(self, cells: pl.Series) -> Guess:
        texts = _texts(cells)
        is_ascii = not texts.to_frame().select(doubts.is_not_plain(pl.first()).any()).item()
        missing = self.missing if self.like else (*MISSING, *self.missing)
        column = Column(self.name, "string", missing, key=bool(self.like and self.like.key))
        guess = text_guess(column, is_ascii, cells.dtype)
        if self.like or "NA" in self.missing:
            return guess
        is_code = parse_series(texts, guess.column).is_in(CODES)
        if (others := (~is_code).sum()) > MOST_STRAYS:
            return guess
        if is_code.sum() <= 3 * others:
            return guess.doubting(doubts.any_cell)
        codes = structs.replace(guess.column, missing=tuple(t for t in missing if t != "NA"))
        return replace(guess, column=codes).doubting(doubts.not_a_country)

    def _stray_note(self, column: Column, strays: Sequence[str], first: int) -> str:
        return (
            f"{column.name!r} holds {_PLURALS[column.kind]}, but for "
            f"{listed(text[:40] for text in dict.fromkeys(strays))}, read as missing (first on "
            f"{self.source.place(first)}). Mend that, or keep the column as text with --text."
        )

    def _misfit(self, kind: Kind, row: int, text: str) -> InputError:
        advice = "Mend or empty that cell, or name it with --missing."
        if kind == "date" and re.fullmatch(r"\d{5}(\.\d+)?", text):
            advice = "Spreadsheets count days so: format the column as dates, and save it again."
        if kind == "date" and re.fullmatch(r"\d{12,13}", text):
            advice = "pandas writes dates to JSON so: save it again with date_format='iso'."
        return InputError(
            f"{self.source.name}, {self.source.place(row)}, has {text[:60]!r} in {self.name!r}, "
            f"a column of {_PLURALS[kind]}. {advice}"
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
    return guess.of_numbers(has_fraction, bare)
