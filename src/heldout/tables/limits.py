"""The sizes past which a table is refused before it can fill the memory or the disk."""

from heldout.errors import InputError

MOST_COLUMNS = 100_000
MOST_CELL_CHARACTERS = 10_000_000
MOST_ROW_BYTES = 64_000_000
MOST_UNPACKED_BYTES = 1_000_000_000
MOST_UNPACKED_RATIO = 200
MOST_EMPTY_CELLS = 100_000_000
MOST_SHEET_CELLS = 200_000_000
MOST_SHEET_ROWS = 1_048_575


def check_width(columns: int, name: str) -> None:
    if columns > MOST_COLUMNS:
        raise InputError(
            f"{name} has {columns:,} columns, and the limit is {MOST_COLUMNS:,}. "
            "Check that each row is one example, or keep fewer columns."
        )
