"""Some whole rows of a delimited file, as bytes and as cells."""

import math
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from heldout.tables.cells import BareNumbers
from heldout.tables.kinds.doubts import LONGEST_EXACT
from heldout.tables.limits import MOST_CELL_CHARACTERS
from heldout.tables.schema import Dialect

_SCANNED_AT_ONCE = 131_072


class IrregularError(Exception):
    """The text is not one that Polars reads faithfully."""


def csv_options(schema: pl.Schema, dialect: Dialect) -> dict[str, Any]:
    quote = '"' if dialect.quoted else None
    return {
        "has_header": False,
        "schema": schema,
        "separator": dialect.separator,
        "quote_char": quote,
    }


def _are_ordinary(numbers: pl.Series, bare: BareNumbers) -> bool:
    """Whether none is NaN or infinite, or a whole number that may have lost digits."""
    ends: Any = (numbers.min() or 0, numbers.max() or 0) if bare.are_whole else (0,)
    return math.isfinite(numbers.sum()) and max(map(abs, ends)) < LONGEST_EXACT


@dataclass(frozen=True)
class Block:
    text: bytes
    schema: pl.Schema
    dialect: Dialect

    def cells(self, numbers: Mapping[str, BareNumbers] | None = None) -> pl.DataFrame:
        """Text cells. Columns in `numbers` come as Float64 if all of their cells allow it."""
        numbers = numbers or {}
        if any(bare.are_whole for bare in numbers.values()) and self._has_leading_zero():
            numbers = {name: bare for name, bare in numbers.items() if not bare.are_whole}
        if numbers:
            schema = pl.Schema({**self.schema, **dict.fromkeys(numbers, pl.Float64())})
            gaps = {name: bare.gap for name, bare in numbers.items() if bare.gap}
            with suppress(pl.exceptions.PolarsError):
                options = csv_options(schema, self.dialect)
                cells = pl.scan_csv(self.text, null_values=gaps or None, **options).collect()
                if all(_are_ordinary(cells.get_column(name), numbers[name]) for name in numbers):
                    return cells
        return pl.scan_csv(self.text, **csv_options(self.schema, self.dialect)).collect()

    def checked_cells(self, numbers: Mapping[str, BareNumbers] | None = None) -> pl.DataFrame:
        try:
            cells = self.cells(numbers)
        except pl.exceptions.PolarsError as error:
            raise IrregularError from error
        ends = (cells.to_series(0), cells.to_series(-1))
        repeats_header = all(end.dtype == pl.String and (end == end.name).any() for end in ends)
        faults = (self._joins_rows, self._has_gaps, self._is_huge)
        if repeats_header or any(has_fault(cells) for has_fault in faults):
            raise IrregularError
        return cells

    def rows(self) -> pl.Series:
        """Each row's text, without its line end."""
        lines = pl.scan_lines(self.text).collect().to_series()
        if not self.dialect.quoted or b'"' not in self.text:
            return lines
        is_odd = lines.str.count_matches('"', literal=True) % 2
        if not is_odd.sum():
            return lines
        # Some cells span lines, and must keep the line ends that they have.
        lines = pl.Series([self.text.decode().removesuffix("\n")]).str.split("\n").explode()
        row = ((is_odd.cum_sum() - is_odd) % 2 == 0).cum_sum()
        joined = lines.to_frame("line").group_by(row.alias("row"), maintain_order=True)
        return joined.agg(pl.col("line").str.join("\n").str.strip_suffix("\r")).get_column("line")

    def _has_leading_zero(self) -> bool:
        """Whether a cell might be like `007`, which only its text would show."""
        data, separator = np.frombuffer(self.text, np.uint8), ord(self.dialect.separator)
        for start in range(0, len(data), _SCANNED_AT_ONCE):
            piece = data[start : start + _SCANNED_AT_ONCE + 2]
            opens_cell = (piece[:-2] <= ord('"')) | (piece[:-2] == separator)
            if (opens_cell & (piece[1:-1] == ord("0")) & (piece[2:] - ord("0") < 10)).any():
                return True
        return self.text.startswith(b"0") and self.text[:2].isdigit()

    def _joins_rows(self, cells: pl.DataFrame) -> bool:
        """Whether two stray quotes may have made one cell of several whole rows."""
        if self.dialect.separator != "\t" or b'"' not in self.text:
            return False
        lines = self.text.count(b"\n") + (not self.text.endswith(b"\n"))
        return lines > len(cells) and self.text.count(b"\t") == lines * (cells.width - 1)

    def _has_gaps(self, cells: pl.DataFrame) -> bool:
        """Whether a row is empty or short. Polars pads such rows without a word."""
        last = cells.to_series(-1).alias("")
        is_suspect = last.is_null() | (last < "!") if last.dtype == pl.String else last.is_null()
        if not is_suspect.any():
            return False
        separator = self.dialect.separator
        between = self.text.count(separator.encode())
        if self.dialect.quoted and b'"' in self.text:
            inside = pl.col(pl.String).str.count_matches(separator, literal=True).sum()
            between -= sum(column.item() for column in cells.select(inside))
        blank = pl.all_horizontal(pl.all().cast(pl.String).str.strip_chars().fill_null("") == "")
        is_ragged = between != len(cells) * (cells.width - 1)
        return is_ragged or cells.filter(is_suspect).select(blank).to_series().any()

    def _is_huge(self, cells: pl.DataFrame) -> bool:
        if len(self.text) <= MOST_CELL_CHARACTERS:
            return False
        too_long = pl.col(pl.String).str.len_chars() > MOST_CELL_CHARACTERS
        return any(column.item() for column in cells.select(too_long.any()))
