from datetime import datetime

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from heldout.similarity.links import near_links
from tests.similarity.between import copies_between, near_between, near_rows
from tests.similarity.generated import SHAPES, frame, linked_sets, mixed, pair_set, sentences


def test_copies_are_found_whatever_their_case_spacing_or_width():
    rng = np.random.default_rng(0)
    cities = rng.choice(["New York", "Lima", "A区"], 200)
    train = pl.DataFrame({"city": cities, "x": rng.normal(size=200), "y": rng.normal(size=200)})
    spelling = {"New York": " NEW  york", "Lima": "lima ", "A区": "Ａ 区"}
    copied = train[10:15].with_columns(pl.col("city").replace(spelling))
    test = pl.concat([copied, train[20:30].with_columns(pl.col("x").reverse())])
    assert pair_set(copies_between(train, test)) == {(10 + n, n) for n in range(5)}
    assert not pair_set(near_rows(train, test))


def test_coincidences_are_no_copies():
    table = pl.DataFrame(np.random.default_rng(0).random((400, 3)) < 0.5)
    assert not pair_set(copies_between(table[:300], table[300:]))


@pytest.mark.parametrize("columns", [10, 30, 1_000])
@pytest.mark.parametrize("change", ["rounded", "noisy", "one cell"])
def test_near_copies_are_found_and_nothing_else(columns, change):
    rng = np.random.default_rng(0)
    scales = 10 ** rng.uniform(0, 4, columns)
    train, test = (rng.normal(size=(rows, columns)) * scales for rows in (1_000, 200))
    copies = train[:20].copy()
    if change == "rounded":
        copies = copies.round(2)
    elif change == "noisy":
        copies += rng.normal(size=copies.shape) * scales * 0.005
    else:
        copies[np.arange(20), rng.integers(columns, size=20)] = 77
    test[:20] = copies
    assert pair_set(near_rows(frame(train), frame(test))) == {(n, n) for n in range(20)}


def test_a_copy_stands_out_even_in_a_dense_table():
    rows = np.random.default_rng(0).normal(size=(20_000, 3))
    found = near_rows(frame(rows), frame(rows[:50].astype(np.float32)))
    assert pair_set(found) == {(n, n) for n in range(50)}


def test_many_noisy_copies_of_a_row_form_one_cluster():
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(20, 8)).repeat(50, axis=0) + rng.normal(size=(1_000, 8)) * 1e-3
    expected = {frozenset(range(start, start + 50)) for start in range(0, 1_000, 50)}
    assert linked_sets(near_rows(frame(rows)), range(1_000)) == expected


@pytest.mark.parametrize("shape", SHAPES)
def test_honest_tables_hold_no_near_copies(shape):
    for seed, rows in enumerate((50, 400, 3_000), start=100):
        table = shape(np.random.default_rng(seed), rows).sample(fraction=1, shuffle=True, seed=0)
        assert not pair_set(near_rows(table[rows // 5 :], table[: rows // 5]))


def test_one_skewed_number_beside_categories_gives_no_near_copies():
    assert not pair_set(near_rows(mixed(np.random.default_rng(1007), 2_000)))


@given(st.integers(0, 1_000))
def test_the_order_of_rows_and_columns_changes_nothing(seed):
    rng = np.random.default_rng(seed)
    rows = rng.normal(size=(100, 7))[rng.integers(100, size=150)]
    table = frame(rows + rng.normal(size=rows.shape) * rng.choice([0, 0.001, 0.02], (150, 1)))
    order = rng.permutation(150)
    shuffled = near_rows(table[order].select(table.columns[::-1]))
    assert linked_sets(shuffled, order) == linked_sets(near_rows(table), range(150))


CELLS = {
    "*": (st.floats(allow_nan=False), pl.Float64),
    "^a$": (st.text(max_size=40), pl.String),
    "": (st.booleans(), pl.Boolean),
    "#^a$": (st.datetimes(datetime(1900, 1, 1)), pl.Datetime("us")),
}


@pytest.mark.filterwarnings("error")
@given(st.data(), st.sets(st.sampled_from(sorted(CELLS)), min_size=1), st.integers(0, 6))
def test_any_canonical_frame_gives_valid_positions(data, names, rows):
    columns = []
    for name in sorted(names):
        cells, dtype = CELLS[name]
        values = data.draw(st.lists(st.none() | cells, min_size=rows, max_size=rows))
        columns.append(pl.Series(name, values, dtype))
    a = pl.DataFrame({column.name: column for column in columns})
    b = a[: rows // 2]
    for search in (copies_between, near_rows, near_between):
        first, second = search(a, b)
        assert set(first) <= set(range(rows))
        assert sorted(second) == sorted(set(second) & set(range(b.height)))
    assert set(np.concatenate(near_links(a))) <= set(range(rows))


@pytest.mark.parametrize("name", ["*", "^a$", "", "#"])
def test_any_column_name_will_do(name):
    texts = sentences(np.random.default_rng(0), 30)
    a = pl.DataFrame({name: texts, "a": ["x"] * 30})
    b = pl.DataFrame({name: [texts[3].upper(), texts[4] + " too"], "a": ["x"] * 2})
    assert pair_set(copies_between(a, b)) == {(3, 0)}
    assert pair_set(near_between(a, b)) == {(4, 1)}
    found = linked_sets(near_links(pl.concat([a, b])), range(32))
    assert found == {frozenset({3, 30}), frozenset({4, 31})}
