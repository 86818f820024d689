"""Rows with more or fewer cells than the header has names."""

from collections.abc import Iterable, Iterator
from itertools import takewhile

from heldout.errors import InputError
from heldout.tables.formats.headers import Heading

Record = tuple[int, list[str]]
"""A row, after the number of the line that it starts on."""

_EXCEL_BLOCK = 16


class RowFitter:
    """Gives every row the table's width, or refuses the row that may have lost or gained a cell.

    Two habits leave out empty cells at the end of a row, and lose nothing. Excel does it for
    blocks of 16 rows, and some programs for every row. Any other short row may be shifted.
    """

    def __init__(self, heading: Heading, name: str, separator: str) -> None:
        self._heading, self._name, self._separator = heading, name, separator
        self._width = len(heading.names)
        spare = takewhile(heading.unnamed.__contains__, reversed(heading.names))
        self._least = self._width - len(list(spare))
        self.short_rows = 0

    def fitted(self, records: Iterable[Record]) -> Iterator[Record]:
        run: list[Record] = []
        lone: Record | None = None
        keeps_empty_ends = False
        self.short_rows = 0
        for line, row in records:
            if len(row) < self._least:
                self.short_rows += 1
                run += [(line, row)] if len(run) < _EXCEL_BLOCK else []
            else:
                if run:
                    lone = lone or (run[0] if len(run) < _EXCEL_BLOCK else None)
                    run = []
                keeps_empty_ends = keeps_empty_ends or not row[self._least - 1]
                if lone and keeps_empty_ends:
                    raise self._ragged(*lone)
            yield line, row if len(row) == self._width else self._resized(line, row)
        if 0 < self.short_rows < _EXCEL_BLOCK:
            raise self._ragged(*(lone or run[0]))

    def _resized(self, line: int, row: list[str]) -> list[str]:
        if "".join(row[self._width :]).strip() or len(row) < self._least / 2:
            raise self._ragged(line, row)
        return [*row, *[""] * self._width][: self._width]

    def _ragged(self, line: int, row: list[str]) -> InputError:
        model = "the header" if self._heading.present else "the first row"
        return InputError(
            f"{self._name}, line {line:,}, has {len(row):,} cell{'s' * (len(row) > 1)} where "
            f"{model} has {self._least:,}: {self._separator.join(row)[:60]!r}. Mend that line (a "
            "cell that holds the separator needs quotes), or give --separator or --skip."
        )
