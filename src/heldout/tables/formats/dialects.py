"""A text file's separator and quoting, and its rows one by one."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterable
from itertools import islice
from typing import TYPE_CHECKING

from heldout.errors import InputError
from heldout.tables.limits import MOST_CELL_CHARACTERS
from heldout.tables.schema import Dialect

if TYPE_CHECKING:
    from _csv import Reader

# On a tie the comma loses, since it also turns up inside numbers and sentences.
SEPARATORS = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas", " ": "spaces"}
_SPELT_OUT = {"\\t": "\t", "tab": "\t", "space": " ", "comma": ",", "semicolon": ";"}
_LINES_TRIED = 300
_DECIMAL_COMMA = re.compile(r"-?\d+(,\d+)?\s*")
_QUOTED = re.compile(r'(?<=")(?:[^"]|"")*"')


def guess_dialect(lines: list[str], encoding: str, separator: str | None) -> Dialect:
    """From the first whole lines of a file."""
    filled = list(islice(filter(str.strip, lines), _LINES_TRIED))
    separator = _given_separator(separator) if separator else _likeliest_separator(filled)
    line_end = "\r\n" if filled and filled[0].endswith("\r\n") else "\n"
    outside = _QUOTED.sub("", "".join(lines))
    spaced = separator != " " and re.search(f'{re.escape(separator)} +"', outside) is not None
    quoted = not has_stray_quotes(lambda: lines, separator)
    return Dialect(separator, quoted, encoding, line_end, spaced)


def parse_rows(lines: Iterable[str], dialect: Dialect, *, strict: bool) -> "Reader":
    """A row for each line, or for several if a quoted cell spans them."""
    csv.field_size_limit(max(csv.field_size_limit(), MOST_CELL_CHARACTERS))
    if dialect.separator == " ":
        lines = (line.strip() + "\n" for line in lines)
    return csv.reader(
        lines,
        delimiter=dialect.separator,
        quoting=csv.QUOTE_MINIMAL if dialect.quoted else csv.QUOTE_NONE,
        skipinitialspace=dialect.separator == " " or dialect.spaced,
        strict=strict,
    )


def _given_separator(given: str) -> str:
    separator = _SPELT_OUT.get(given.lower(), given)
    if len(separator) != 1 or not separator.isascii() or separator in '"\r\n':
        raise InputError(f"--separator takes one character, 'tab' or 'space', but got {given!r}.")
    return separator


def _likeliest_separator(lines: list[str]) -> str:
    """The one that cuts the most lines into the same number of cells."""
    if lines and (declared := re.fullmatch(r'"?sep=([\t;|,])"?\s*', lines[0])):
        return declared[1]
    has_commas = ["," in line for line in lines]
    if any(has_commas) and not has_commas[0] and all(map(_DECIMAL_COMMA.fullmatch, lines[1:])):
        return ";"  # One column, from where the comma is the decimal mark.
    shares = {separator: _agreement(lines, separator) for separator in "\t;|,"}
    best = max(shares, key=lambda separator: round(shares[separator] * 20))
    if shares[best] > 0:
        return best
    return " " if _is_aligned_by_spaces(lines) else ","


def _agreement(lines: list[str], separator: str) -> float:
    """The share of rows that have the commonest number of cells, or 0 if that number is one."""
    # Only in tab-separated text are stray quotes too common to go by.
    dialect = Dialect(
        separator,
        quoted=separator != "\t" or not has_stray_quotes(lambda: lines, "\t"),
        spaced=True,
    )
    widths = [len(row) for row in _lenient_rows(lines, dialect)] or [1]
    width, rows = Counter(reversed(widths)).most_common(1)[0]
    return rows / len(widths) if width > 1 else 0


def _is_aligned_by_spaces(lines: list[str]) -> bool:
    rows = _lenient_rows(lines, Dialect(" "))
    has_numbers = all(any(re.fullmatch(r"[-+]?[\d.]+", cell) for cell in row) for row in rows[1:])
    return len(rows) > 1 and len(rows[0]) > 1 and len(set(map(len, rows))) == 1 and has_numbers


def has_stray_quotes(lines: Callable[[], Iterable[str]], separator: str) -> bool:
    """Whether every line is a whole row as it stands, while its quotes would join or break rows."""
    filled, width = 0, None
    enclosed: Counter[bool] = Counter()
    for line in filter(str.strip, lines()):
        filled, width = filled + 1, width or line.count(separator)
        if not width or line.count(separator) != width:
            return False
        if '"' in line:
            cells = (cell.strip() for cell in line.split(separator) if '"' in cell)
            enclosed.update(len(cell) > 1 and cell[0] == cell[-1] == '"' for cell in cells)
    # Quotes around whole cells show that the file uses them, whatever else is wrong with it.
    if enclosed[True] >= 2 * enclosed[False] or separator == " ":
        return False
    try:
        rows = parse_rows(filter(str.strip, lines()), Dialect(separator), strict=True)
        # Sentences hold commas, but hardly ever tabs: only there is valid quoting overruled.
        return sum(1 for _ in rows) < filled and separator == "\t"
    except csv.Error as error:
        return "limit" not in str(error)


def _lenient_rows(lines: list[str], dialect: Dialect) -> list[list[str]]:
    try:
        return list(parse_rows(lines, dialect, strict=False))
    except csv.Error:
        return []
