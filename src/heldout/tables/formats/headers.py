"""Where a table starts in a file or a sheet, and whether its first row names the columns."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise

from heldout.errors import InputError
from heldout.tables.kinds.parsing import is_missing
from heldout.tables.limits import check_width
from heldout.tables.options import ReadOptions

Row = Sequence[str]
_MOST_TITLE_ROWS = 40
_SENTENCE = 20
_BODY_CELLS = 12_000
_END_CELLS = 500
_VALUE = re.compile(
    r"[-+−(]?[$€£¥]?(\d[\d.,]*|\.\d+)(e[-+]?\d+)?[%)]?|true|false|-?inf"
    r"|\d{1,4}[-/.年]\d{1,2}[-/.月]\d{1,4}日?([ T]\d.*)?",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Heading:
    """`start` is the position of the header, or of the first row if there is no header."""

    start: int
    present: bool
    names: tuple[str, ...]
    unnamed: tuple[str, ...]
    notes: tuple[str, ...]

    @property
    def row_names(self) -> str | None:
        return self.names[0] if self.names[0] in self.unnamed and self.names[1:] else None


def find_heading(
    rows: Sequence[Row], lines: Sequence[int], options: ReadOptions, name: str, unit: str
) -> Heading:
    """From the first rows of a file, none of them empty, and the `line` or `row` each is on."""

    def place(position: int) -> str:
        return f"{unit} {lines[position]:,}"

    if not rows:
        raise InputError(f"{name} is empty. Give a file with a row for each example.")
    width = Counter(map(len, reversed(rows))).most_common(1)[0][0]
    check_width(max(map(len, rows)), name)
    start = 0
    if options.skip is None:
        start = _after_details(rows, lines) or _first_row(rows, width, options.header)
    merged = None
    if options.skip is None and options.header is not False:
        start, merged = _with_merged_cells(rows, lines, start)
    first, body = merged or rows[start], rows[start + 1 :]
    notes = [f"Skipped what stands above {place(start)} (--skip)."] if start else []
    if merged:
        notes = [f"The names are those on {place(start - 1)} and {place(start)} together (--skip)."]
    present = _is_header(first, body) if options.header is None else options.header
    if not present:
        if options.header is None:
            notes.append("The first row is data, so the columns are column_1, ... (--header).")
        names = numbered(len(first))
        ends_in_separator = len(first) > 1 and not any(row[-1].strip() for row in rows[start:])
        return Heading(start, False, names, names[-1:] if ends_in_separator else (), tuple(notes))
    if body and options.header is None and _is_second_header(body[0], body[1:], options):
        raise InputError(
            f"{name} has a second header, such as a row of units, on {place(start + 1)}. "
            f"Delete that row, or give --skip {lines[start + 1] - 1} if it has the names, or "
            "--header if it is data."
        )
    votes = _votes(first, body)
    if options.header is None and not votes["name"] and (votes["value"] or votes["seen"]):
        notes.append("The first row is taken as the header (--no-header).")
    names, unnamed = column_names(_aligned(first, body), f"{name}, {place(start)},")
    return Heading(start, True, names, unnamed, tuple(notes))


def numbered(width: int) -> tuple[str, ...]:
    return tuple(f"column_{number + 1}" for number in range(width))


def column_names(written: Sequence[str], where: str) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Each column's name, and the names made up for those that have none."""
    given = [name.strip().removeprefix("\ufeff") for name in written]
    names = [name or made for name, made in zip(given, numbered(len(given)), strict=True)]
    seen: dict[str, int] = {}
    for position, name in enumerate(names, 1):
        if seen.setdefault(name, position) != position:
            raise InputError(
                f"{where} repeats the column name {name!r} (columns {seen[name]} and {position}). "
                "Rename one of them, or use --no-header if that row is data."
            )
    return tuple(names), tuple(name for name, own in zip(names, given, strict=True) if not own)


def _aligned(header: Row, body: Sequence[Row]) -> Row:
    """R leaves its row names out of the header, and some programs end each row in a separator."""
    if not body or Counter(map(len, body)).most_common(1)[0][0] != len(header) + 1:
        return header
    if not any(row[-1].strip() for row in body):
        return [*header, ""]
    are_row_names = len({row[0] for row in body}) == len(body) > 1 and len(header) > 1
    return ["", *header] if are_row_names else header


def _after_details(rows: Sequence[Row], lines: Sequence[int]) -> int:
    """The position of a plain header under a blank line and pairs such as `Exported by, me`."""
    for at in range(1, min(_MOST_TITLE_ROWS, len(rows))):
        if _filled(rows[at - 1]) > 2:
            break
        if lines[at] > lines[at - 1] + 1 and _filled(rows[at]) == len(rows[at]) > 1:
            votes = _votes(rows[at], rows[at + 1 : at + 200])
            if votes["name"] and not (votes["value"] or votes["seen"]) and rows[at] != rows[0]:
                return at
    return 0


def _first_row(rows: Sequence[Row], width: int, header: bool | None) -> int:
    """Titles and export details are narrower than the table, or fill few of its columns."""
    used = sorted(map(_filled, rows[-200:]))[len(rows[-200:]) * 3 // 4]
    for start, row in enumerate(rows[: min(_MOST_TITLE_ROWS, len(rows) - 1)]):
        is_narrow = len(row) < max(width - 1, min(width, 2))
        is_sparse = _filled(row) < used and _filled(row) <= max(used / 2, min(used - 2, 2))
        is_remark = row[0].startswith(("# " if len(row) == width else "#", "sep="))
        if not (is_narrow or is_sparse or is_remark):
            break
        # A header with few names, or a first row with few values, is no title.
        below = rows[start + 1 :]
        if len(row) == width and not (_stands_alone(row, below) or _header_below(below, header)):
            break
    return start if len(rows) > 1 else 0


def _with_merged_cells(
    rows: Sequence[Row], lines: Sequence[int], start: int
) -> tuple[int, Row | None]:
    """The last row of a header at `start`, and its names if they take two rows to tell.

    A merged cell has its text in its first place only. So each row has gaps where the other has
    names, or the lower one repeats its names under each heading of the upper one.
    """
    for at in (start, start + 1):
        if not 0 < at < len(rows) - 2 or lines[at] > lines[at - 1] + 1:
            continue
        upper, lower = ([cell.strip() for cell in row] for row in rows[at - 1 : at + 1])
        if len(upper) != len(lower) or all(upper) or _filled(upper) < 2:
            continue
        uses = Counter(lower)
        headings: Iterable[str] = accumulate(upper, lambda left, cell: cell or left)
        names = [
            f"{heading} {name}".strip() if name and uses[name] > 1 else name or own
            for heading, own, name in zip(headings, upper, lower, strict=True)
        ]
        if names != lower and all(names) and len(set(names)) == len(names):
            votes = [_votes(row, rows[at + 1 :]) for row in (upper, lower)]
            if votes[1]["name"] and not any(one["value"] or one["seen"] for one in votes):
                return at, names
    return start, None


def _stands_alone(row: Row, below: Sequence[Row]) -> bool:
    """Whether only its first cell is filled, and with something unlike the cells below."""
    votes = _votes(row, below)
    is_like_data = votes["value"] or votes["seen"] or not (votes["name"] or votes["unseen"])
    return _filled(row) == 1 and bool(row[0].strip()) and not is_like_data


def _header_below(rows: Sequence[Row], header: bool | None) -> bool:
    """Whether one of the next rows is plainly a header."""
    if header is False:
        return False
    for at, row in enumerate(rows[:_MOST_TITLE_ROWS]):
        votes = _votes(row, rows[at + 1 :])
        if _filled(row) > 1 and votes["name"] > votes["value"]:
            return True
        if _filled(row) > 2:
            return votes["value"] + votes["seen"] == 0
    return False


def _filled(row: Row) -> int:
    return sum(1 for cell in row if cell.strip())


def _is_header(first: Row, body: Sequence[Row]) -> bool:
    header = _aligned(first, body)
    if not body:
        return not any(_VALUE.fullmatch(cell.strip()) for cell in first)
    if len(header) > len(first) or _is_numbering(first, body):
        return True
    votes = _votes(header, body)
    is_index = not first[0].strip() and all(row[0].strip() for row in body)
    for_header = votes["unseen"] + (is_index and not votes["value"])
    return votes["name"] > 0 or for_header >= min(votes["value"], 1) + votes["seen"]


def _is_second_header(row: Row, body: Sequence[Row], options: ReadOptions) -> bool:
    if len(body) < 2 or len(row) < 2 or any(cell.strip() in options.missing for cell in row):
        return False
    votes = _votes(row, body)
    has_digit = any(character.isdecimal() for cell in row for character in cell)
    are_names = votes["name"] > 1 or (votes["name"] == 1 and not (has_digit or votes["seen"]))
    return (are_names and not votes["value"]) or {cell.strip() for cell in row} <= {"", "-"}


def _is_numbering(first: Row, body: Sequence[Row]) -> bool:
    """Names such as 0, 1, 2 or 2019, 2020, which no row below repeats."""

    def counts_up(row: Row) -> bool:
        numbers = [int(cell) for cell in row if cell.isdecimal() and len(cell) < 5]
        words = sum(1 for cell in row if not _VALUE.fullmatch(cell.strip()))
        steps = {b - a for a, b in pairwise(numbers)}
        enough = len(numbers) > 2 or (len(numbers) == 2 and numbers[0] > 1900)
        return enough and len(numbers) + words == len(row) and steps == {1}

    return counts_up(first) and not any(map(counts_up, body[:200]))


def _ends(row: Row) -> Row:
    """In a wide table, the columns that differ from the rest stand first or last."""
    return row if len(row) <= 2 * _END_CELLS else [*row[:_END_CELLS], *row[-_END_CELLS:]]


def _votes(row: Row, body: Sequence[Row]) -> Counter[str]:
    """What each cell of `row` is, beside the column under it.

    Over numbers or dates it is a `name` or a `value`; over categories or sentences, it is like
    those (`seen`) or not (`unseen`).
    """
    depth = max(_BODY_CELLS // len(row), 10)
    below = [other for other in body[:depth] if len(other) == len(row) and other != row]
    votes: Counter[str] = Counter()
    for cell, *column in zip(*map(_ends, (row, *below)), strict=True):
        cell, counts = cell.strip(), Counter(map(str.strip, column))
        texts = [text for text in counts if not is_missing(text)][:50]
        if is_missing(cell) or not texts:
            continue
        if sum(1 for text in texts if _VALUE.fullmatch(text)) > 0.8 * len(texts):
            votes["value" if _VALUE.fullmatch(cell) else "name"] += 1
        elif len(counts) <= len(column) / 2:
            votes["seen" if cell in counts else "unseen"] += 1
        elif sum(map(len, texts)) > _SENTENCE * len(texts):
            votes["seen" if len(cell) > _SENTENCE else "unseen"] += 1
    return votes
