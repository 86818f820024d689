import struct
from datetime import datetime, timedelta

import numpy as np
import polars as pl
from hypothesis import given
from hypothesis import strategies as st
from xxhash import xxh3_64_intdigest

from heldout.tables.hashing import FIRST, SECOND, mix, row_hash

SCHEMA = {"Age": pl.Float64, "name": pl.String, "day": pl.Datetime("us"), "ok": pl.Boolean}


def hashes(frame):
    return frame.select(row_hash(frame.schema)).to_series().to_list()


def by_the_book(name, value):
    salt = xxh3_64_intdigest(name.lower().encode())
    if value is None:
        return 0
    if isinstance(value, str):
        return xxh3_64_intdigest(value.encode(), salt)
    if isinstance(value, datetime):
        bits = (value - datetime(1970, 1, 1)) // timedelta(microseconds=1) % 2**64
    else:
        bits = struct.unpack("<Q", struct.pack("<d", value + 0.0))[0]
    x = (bits ^ bits >> 32 ^ salt) * FIRST % 2**64
    return (x ^ x >> 32) * SECOND


def test_golden_values():
    rows = [(85.0, "王", datetime(2024, 3, 14), True), (-0.0, "007", None, False)]
    assert hashes(pl.DataFrame(rows, SCHEMA, orient="row")) == [
        4787409092416976412,
        9064971391320734896,
    ]
    # The first outputs of the reference SplitMix64 from a state of 0.
    assert mix(np.zeros(1, np.uint64), 0)[0] == 0xE220A8397B1DCDAF
    assert mix(np.zeros(40_000, np.uint64), 1)[-1] == 0x6E789E6AA1B965F4


VALUES = (st.floats(allow_nan=False), st.text(), st.datetimes(), st.booleans())


@given(st.lists(st.tuples(*(st.none() | values for values in VALUES)), min_size=1))
def test_hashes_follow_the_documented_arithmetic_in_any_column_order(rows):
    frame = pl.DataFrame(rows, SCHEMA, orient="row")
    expected = [sum(map(by_the_book, SCHEMA, row)) % 2**64 for row in rows]
    assert hashes(frame) == hashes(frame[:, ::-1].rename(str.upper)) == expected


def test_rows_of_small_numbers_do_not_collide():
    grid = np.indices((10,) * 6, dtype=float).reshape(6, -1).T
    frame = pl.DataFrame(grid, schema=["x", "X", "c", "d", "e", "f"], orient="row")
    assert frame.select(row_hash(frame.schema).n_unique()).item() == 10**6


def test_any_column_name_and_a_row_in_any_block_hash_alike():
    frame = pl.DataFrame(
        {"^a$": [None, 1.5], "*": [True, None], "^d$": [datetime(2024, 1, 1), None]}
    )
    expected = [sum(map(by_the_book, frame.columns, row)) % 2**64 for row in frame.rows()]
    assert hashes(pl.concat([frame] * 30_000, rechunk=True)) == expected * 30_000
