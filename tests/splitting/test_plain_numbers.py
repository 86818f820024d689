"""Numbers that are hashed as one block give the parts that reading each column gives."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from heldout.splitting.api import split
from heldout.splitting.cross_validator import Folds
from heldout.splitting.inputs.plain_numbers import Frame, row_sums
from heldout.tables.hashing import mix, row_hash
from heldout.tables.options import ReadOptions
from heldout.tables.reading import read_table

ROWS = 90
COLUMNS = {
    "double": lambda random: random.normal(size=ROWS),
    "gaps": lambda random: random.choice([np.nan, np.inf, -np.inf, -0.0, 0.0, 1.5], ROWS),
    "single": lambda random: random.normal(size=ROWS).astype(np.float32),
    "whole": lambda random: random.integers(-999, 999, ROWS),
    "byte": lambda random: random.integers(0, 256, ROWS, np.uint8),
    "long": lambda random: random.integers(0, 2**62, ROWS),
    "flag": lambda random: random.random(ROWS) < 0.5,
    "nullable": lambda random: pd.array(random.choice([None, 1, 2], ROWS), "Int64"),
    "text": lambda random: random.choice(["north", "south", "NA"], ROWS),
    "Double": lambda random: random.normal(size=ROWS),
    " spaced ": lambda random: random.normal(size=ROWS),
}
ROLES = [{}, {"group": "g"}, {"id": "row"}, {"drop": "row"}, {"time": "g"}, {"stratify": "g"}]


@settings(max_examples=50)
@given(
    st.lists(st.sampled_from(list(COLUMNS)), min_size=1, max_size=4, unique=True),
    st.sampled_from(ROLES),
    st.sampled_from([lambda frame: frame, pl.from_pandas]),
    st.sampled_from([ROWS, ROWS - 9]),
)
def test_a_frame_gets_the_parts_of_the_same_table_read_in_full(names, roles, wrap, distinct):
    random, row = np.random.default_rng(0), np.arange(ROWS)
    frame = pd.DataFrame({name: COLUMNS[name](random)[row % distinct] for name in names})
    frame = frame.join(pd.DataFrame(np.zeros((ROWS, 30))))  # Only a wide frame is parted.
    extra = {"g": row // 3, "row": row}
    frame = wrap(frame.assign(y=row % 2, **{name: extra[name] for name in roles.values()}))
    in_full = split(frame, target="y", reading=ReadOptions(), **roles)
    assert split(frame, target="y", **roles).to_dict() == in_full.to_dict()


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("shape", [(20_000, 9), (70, 1100)])
def test_a_matrix_has_the_hashes_of_its_table(shape, order):
    matrix = np.asarray(np.random.default_rng(0).normal(size=shape), order=order)
    matrix[::7, ::3] = np.nan
    table = read_table(matrix)
    expected = table.frame().select(row_hash(table.schema)).to_series().to_numpy()
    assert np.array_equal(Frame.of(matrix).hashes([]), expected)


def test_every_nan_is_the_same_value():
    matrix, salts = np.array([[np.nan, 0.0], [-np.nan, -0.0]]), mix(np.arange(2, dtype=np.uint64))
    assert len(set(row_sums(matrix, salts, canonical=False))) == 1


@pytest.mark.parametrize("wrap", [np.asarray, lambda rows: pd.DataFrame(rows).assign(kind="a")])
def test_copies_are_found_where_the_first_columns_are_all_alike(wrap):
    rows = np.c_[np.zeros((60, 20)), np.random.default_rng(0).normal(size=(60, 5))]
    folds = Folds(3).split(wrap(np.vstack([rows, rows])), groups=np.arange(120))
    assert all(len(set(held % 60)) == 20 for _, held in folds)
