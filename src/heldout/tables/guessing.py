"""A column's kind, from its cells.

Each rule looks at the cells as a set, so the order of the rows cannot matter. A guess made from
some of the rows comes with a doubt: a test for any further cell that could overturn it.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import polars as pl
from msgspec import structs

from heldout.errors import InputError, listed
from heldout.tables.cells import Place
from heldout.tables.options import ReadOptions
from heldout.tables.parsing import MISSING, MISSING_AMONG_VALUES, as_text, parse_series
from heldout.tables.schema import Column, Kind
from heldout.tables.spellings import (
    MOST_STRAYS,
    Reading,
    date_readings,
    number_readings,
    try_reading,
)

Doubt = Callable[[pl.Expr, pl.Expr], pl.Expr]
"""Given a cell and its value under the guess, whether it calls for a look at the whole column."""

LONGEST_EXACT = 2**53
_NOT_PLAIN = r"[^\x00-\x0c\x0e-\x7f]"
_CODE = r"^[A-Z]{2}$"
_PLURALS = {"number": "numbers", "date": "dates", "boolean": "true or false"}


@dataclass(frozen=True)
class Guess:
    """`rival` fits the cells as well as `column` does, with other values; `example` shows how."""

    column: Column
    doubt: Doubt | None = None
    note: str | None = None
    rival: Column | None = None
    example: tuple[int, str] = (0, "")
    has_fraction: bool = False
    is_empty: bool = False


@dataclass(frozen=True)
class Guesser:
    """`like` holds the columns whose kinds are settled already."""

    table: str
    place: Place
    options: ReadOptions
    like: dict[str, Column]

    def guess(self, cells: pl.Series) -> Guess:
        like, dtype = self.like.get(cells.name), cells.dtype
        if like and like.kind == "string":
            return self._string(cells, like)
        if dtype in (pl.String, pl.Categorical, pl.Enum, pl.Null) or cells.null_count() == len(
            cells
        ):
            return self._written(_texts(cells), like, dtype)
        kind = _stored_kind(dtype)
        if like and like.kind != kind:
            return self._converted(cells, like)
        if kind == "string":
            return self._string(cells, None)
        return self._stored(cells, kind, like)

    def _stored(self, cells: pl.Series, kind: Kind, like: Column | None) -> Guess:
        column = Column(cells.name, kind, self._missing(like))
        if like or not (cells.dtype.is_integer() or cells.dtype.is_decimal()):
            return Guess(column)
        if (cells.cast(pl.Float64).abs() >= LONGEST_EXACT).any():
            return self._string(cells, None)
        return Guess(column, lambda _, value: value.abs() >= LONGEST_EXACT)

    def _converted(self, cells: pl.Series, like: Column) -> Guess:
        """Stored values of one kind, where those of another are due."""
        column = Column(cells.name, like.kind, self._missing(like), formats=like.formats)
        misfits = (parse_series(cells, column).is_null() & _texts(cells).is_not_null()).arg_true()
        if len(misfits):
            raise self._misfit(like, misfits[0], _texts(cells)[misfits[0]])
        return Guess(column, _lost(None))

    def _written(self, cells: pl.Series, like: Column | None, dtype: pl.DataType) -> Guess:
        stripped, missing = cells.str.strip_chars(), self._missing(like)
        absent = stripped.str.to_lowercase().is_in(MISSING_AMONG_VALUES) | stripped.is_in(missing)
        rows = (~absent).arg_true()
        texts = stripped.gather(rows)
        if texts.is_empty():
            return self._empty(cells, like, dtype)
        readings = self._readings(texts, like)
        column, misfits = readings[0]
        strays = texts.gather(misfits.head(MOST_STRAYS + 1)).to_list()
        if strays and like:
            raise self._misfit(like, rows[misfits[0]], strays[0])
        if strays and not _are_strays(len(misfits), texts):
            return self._mixed(cells, texts, readings[0], rows)
        if column.kind == "number" and not like and _are_identifiers(texts):
            return self._identifiers(cells, texts)
        known = [*MISSING, *cells.filter(absent).unique()]
        column = structs.replace(column, missing=(*missing, *sorted(set(strays))))
        note = self._stray_note(column, strays, rows[misfits[0]]) if strays else None
        if readings[1:]:
            rival = structs.replace(readings[1].column, missing=column.missing)
            at = parse_series(texts, column).ne_missing(parse_series(texts, rival)).arg_true()[0]
            return Guess(column, _always, note, rival, (rows[at], texts[at]))
        if column.kind == "number":
            return _number(cells, texts, column, known, note)
        return Guess(column, _lost(known), note)

    def _readings(self, texts: pl.Series, like: Column | None) -> list[Reading]:
        name, kind, given = texts.name, like and like.kind, self.options.date_format
        head = texts.head(4 * MOST_STRAYS)
        if kind == "boolean" or (not kind and head.str.contains("(?i)^(true|false)$").any()):
            reading = try_reading(texts, Column(name, "boolean"))
            return [reading]
        if kind == "date":
            return date_readings(texts, name, [given] if given else [])
        numbers = number_readings(texts, name, self.options.decimal)
        if kind or not (given or len(numbers[0].misfits)):
            return numbers
        dates = date_readings(texts, name, [given] if given else [])
        lead = len(numbers[0].misfits) - len(dates[0].misfits)
        return dates if lead > 0 or (lead == 0 and dates[0].column.formats == (given,)) else numbers

    def _empty(self, cells: pl.Series, like: Column | None, dtype: pl.DataType) -> Guess:
        if like:
            return Guess(Column(cells.name, like.kind, like.missing), _unseen(cells, dtype))
        column = self._string(cells, None).column
        is_empty = parse_series(cells, column).null_count() == len(cells)
        return Guess(column, _unseen(cells, dtype), is_empty=is_empty)

    def _mixed(self, cells: pl.Series, texts: pl.Series, best: Reading, rows: pl.Series) -> Guess:
        """Text, though some of its cells may read as numbers or dates."""
        guess, others = self._string(cells, None), len(best.misfits)
        note = None
        if others <= len(texts) / (3 if others <= MOST_STRAYS else 10):
            at = best.misfits[0]
            note = (
                f"{cells.name!r} is read as text, though most of it is "
                f"{_PLURALS[best.column.kind]}: {self.place(rows[at])} has {texts[at][:40]!r}. "
                "If that means a missing value, say so with --missing."
            )
        doubt = _unseen(cells, pl.String()) if others <= MOST_STRAYS else guess.doubt
        return Guess(guess.column, doubt, note)

    def _identifiers(self, cells: pl.Series, texts: pl.Series) -> Guess:
        column = structs.replace(self._string(cells, None).column, plain=False)
        note = None
        if texts.str.contains(r"^0\d").any():
            note = f"{cells.name!r} is read as text, since it has leading zeros."
        return Guess(column, lambda _, value: value.str.contains(r"^-?\d*[.,]\d"), note)

    def _string(self, cells: pl.Series, like: Column | None) -> Guess:
        texts = _texts(cells)
        plain = not texts.str.contains(_NOT_PLAIN).any()
        missing = self._missing(like) if like else (*MISSING, *self.options.missing)
        column = Column(cells.name, "string", missing, plain, key=bool(like and like.key))
        # Among country or region codes, NA is Namibia or North America.
        is_code = parse_series(texts.head(100), column).str.contains(_CODE)
        has_codes = not like and is_code.all() and "NA" not in self.options.missing
        if has_codes:
            is_code = parse_series(texts, column).str.contains(_CODE).drop_nulls()
            has_codes = len(is_code) > 0 and is_code.all()
        if has_codes:
            column = structs.replace(column, missing=tuple(m for m in missing if m != "NA"))

        def doubt(cell: pl.Expr, value: pl.Expr) -> pl.Expr:
            is_odd = as_text(cell, cells.dtype).str.contains(_NOT_PLAIN) if plain else pl.lit(False)
            return is_odd | ~value.str.contains(_CODE) if has_codes else is_odd

        return Guess(column, doubt if plain or has_codes else None)

    def _missing(self, like: Column | None) -> tuple[str, ...]:
        return tuple(dict.fromkeys((*(like.missing if like else ()), *self.options.missing)))

    def _stray_note(self, column: Column, strays: Sequence[str], first: int) -> str:
        return (
            f"{column.name!r} holds {_PLURALS[column.kind]}, but for "
            f"{listed(text[:40] for text in dict.fromkeys(strays))} (first on {self.place(first)}), "
            "read as missing. Mend that, or keep the column as text with --text."
        )

    def _misfit(self, like: Column, row: int, text: str) -> InputError:
        return InputError(
            f"{self.table}, {self.place(row)}, has {text[:60]!r} in {like.name!r}, a column of "
            f"{_PLURALS[like.kind]}. Mend or empty that cell, or name it with --missing."
        )


def _texts(cells: pl.Series) -> pl.Series:
    if cells.dtype == pl.String:
        return cells
    return cells.to_frame().select(as_text(pl.first(), cells.dtype).alias(cells.name)).to_series()


def _stored_kind(dtype: pl.DataType) -> Kind:
    if dtype.is_numeric() or dtype == pl.Duration:
        return "number"
    if dtype in (pl.Date, pl.Datetime):
        return "date"
    return "boolean" if dtype == pl.Boolean else "string"


def _are_strays(count: int, texts: pl.Series) -> bool:
    """Few odd cells among many different values. Among few values they may be a category."""
    return count <= MOST_STRAYS and texts.n_unique() > 10 * count


def _are_identifiers(texts: pl.Series) -> bool:
    """Whole numbers that a float would change: `007`, or one with too many digits."""
    if texts.str.contains(r"^-?\d*[.,]\d").any():
        return False
    digits = texts.filter(texts.str.contains(r"^(0\d+|-?\d{16,})$"))
    size = digits.cast(pl.Float64, strict=False).abs()
    return bool(((size >= LONGEST_EXACT) | (digits.str.starts_with("0") & (size > 0))).any())


def _number(
    cells: pl.Series, texts: pl.Series, column: Column, known: list[str], note: str | None
) -> Guess:
    plain = structs.replace(column, plain=True)
    is_plain = not column.formatted and column.decimal == "."
    if is_plain and parse_series(cells, plain).equals(parse_series(cells, column)):
        column = plain
    if note is None and texts.cast(pl.Float64, strict=False).is_infinite().any():
        note = f"Infinite values in {column.name!r} are read as missing."
    has_fraction = texts.str.contains(rf"^-?\d*[{column.decimal}]\d").any()

    def doubt(cell: pl.Expr, value: pl.Expr) -> pl.Expr:
        odd = _lost(known)(cell, value) | ~value.is_finite()
        if has_fraction:
            return odd
        text = cell.cast(pl.String) if column.plain else cell.cast(pl.String).str.strip_chars()
        return odd | (value.abs() >= LONGEST_EXACT) | (text.str.starts_with("0") & (value >= 1))

    return Guess(column, doubt, note, has_fraction=has_fraction)


def _lost(known: list[str] | None) -> Doubt:
    if known is None:
        return lambda cell, value: value.is_null() & cell.is_not_null()
    return lambda cell, value: value.is_null() & ~cell.cast(pl.String).is_in(known)


def _unseen(cells: pl.Series, dtype: pl.DataType) -> Doubt:
    seen = cells.drop_nulls().unique().to_list()
    return lambda cell, _: ~as_text(cell, dtype).is_in(pl.Series(seen, dtype=pl.String).implode())


def _always(cell: pl.Expr, _: pl.Expr) -> pl.Expr:
    return cell.is_not_null()
