"""A table with a column of each kind, and ways to put text and frames through the reader."""

from datetime import datetime, timedelta

import polars as pl

from heldout.tables.options import ReadOptions
from heldout.tables.reading import read_table

ROWS = 60
CLEAN = pl.DataFrame(
    {
        "id": [f"{row:03d}" for row in range(ROWS)],
        "name": [
            ["王小明, 北京", 'Ann "A" Lee', "two\nlines", None][row % 4] for row in range(ROWS)
        ],
        "day": [datetime(2024, 1, 1) + timedelta(days=5 * row) for row in range(ROWS)],
        "amount": [
            None if row == 7 else round((row - 20) * 123.456789012, 10) for row in range(ROWS)
        ],
        "count": [float(row * 700) for row in range(ROWS)],
        "paid": [row % 3 == 0 for row in range(ROWS)],
        "country": [["US", "NA", "DE"][row % 3] for row in range(ROWS)],
    }
)


def read_text(folder, text, name="t.csv", *, like=(), as_text=(), **options):
    path = folder / name
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_table(path, ReadOptions(**options), like=like, as_text=as_text)


def read_cells(cells, **options):
    """The values of one column of text."""
    frame = pl.DataFrame({"x": cells}, schema={"x": pl.String})
    return read_table(frame, ReadOptions(**options)).frame()["x"].to_list()
