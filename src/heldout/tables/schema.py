"""All that is needed to read a table again, and to write rows in the same format."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

Kind = Literal["number", "boolean", "date", "string"]
Format = Literal["delimited", "parquet", "arrow", "jsonl", "json", "xlsx"]
Compression = Literal["gz", "bz2", "xz", "zst", "zip"]


class Column(Struct, frozen=True, omit_defaults=True):
    """A column's kind, and how its cells spell their values."""

    name: str
    kind: Kind
    missing: tuple[str, ...] = ()
    """Spellings of a missing value. In the other kinds than string, so is all that cannot parse."""
    plain: bool = False
    """Text that is all ASCII, which is faster to read."""
    decimal: str = "."
    formatted: bool = False
    """Written for people: numbers with thousands separators, a unit or brackets for a minus, and
    dates with full-width signs or Chinese words for the time."""
    unit: str = ""
    needs_unit: bool = False
    """The unit is a scale, such as `%`, so a number without it could mean either of two."""
    formats: tuple[str, ...] = ()
    """`strftime` formats of dates; the first that fits a cell is used."""
    key: bool = False
    """Ids, in which `12` and `12.0` are the same."""


class Dialect(Struct, frozen=True, omit_defaults=True):
    """How a text file is written."""

    separator: str = ","
    quoted: bool = True
    """False if a quotation mark is a character like any other."""
    encoding: str = "utf-8"
    line_end: str = "\n"
    spaced: bool = False
    """True if spaces stand between a separator and an opening quote."""


class Layout(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """A table's file format and columns, and what was guessed about them."""

    format: Format = "parquet"
    suffix: Annotated[str, Meta(pattern=r"\A[^/\\]*\Z")] = ".parquet"
    """The extension of an export, such as `.csv.gz`. A stored one must not name a folder."""
    compression: Compression | None = None
    dialect: Dialect = Dialect()
    sheet: str | None = None
    columns: tuple[Column, ...] = ()
    row_names: str | None = None
    """A first column that had no name: the row numbers that R and pandas write."""
    rows: int = 0
    lines_before_rows: int = 0
    """In a study's copy of a text file."""
    notes: tuple[str, ...] = ()
