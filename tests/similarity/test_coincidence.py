import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from heldout.similarity import coincidence
from heldout.similarity.coincidence import real_copies, shared_copies
from heldout.tables.hashing import row_hash
from heldout.tables.options import ReadOptions
from heldout.tables.reading import read_table
from tests.similarity.generated import SHAPES, counts, frame, sentences


def hashes(table):
    return table.select(row_hash(table.schema)).to_series().to_numpy()


def copies(table):
    return real_copies(hashes(table), table.lazy())


def features(path, **options):
    return read_table(path, ReadOptions(**options)).frame()[:, :-1]


def test_the_twins_among_white_wines_are_copies(real_file):
    wines = features(real_file("winequality-white.csv"))
    marked = copies(wines)
    assert marked.sum() - wines.filter(marked).n_unique() == 937


@pytest.mark.parametrize("rows", [150, 11_183])
def test_the_common_mammography_row_is_no_copy(real_file, rows):
    table = features(real_file("mammography.csv"), header=False).sample(rows, seed=0)
    assert table.is_duplicated().mean() > 0.2
    assert not copies(table).any()


def test_census_rows_without_their_weight_are_equal_by_chance(real_file):
    table = features(real_file("adult/adult.data"), header=False)
    table = table.drop(table.columns[2])
    assert table.is_duplicated().sum() > 6_000
    assert not copies(table).any()


@pytest.mark.parametrize("share", [0.5, 0.1, 0.01])
def test_three_booleans_are_equal_by_chance(share):
    assert not copies(pl.DataFrame(np.random.default_rng(0).random((1_000, 3)) < share)).any()


def test_small_counts_beside_their_total_are_equal_by_chance():
    assert not copies(counts(np.random.default_rng(1013), 10_000)).any()


@pytest.mark.parametrize("columns", [1, 2, 5, 300])
def test_patients_with_fifty_identical_rows_are_copies(columns):
    patients = np.random.default_rng(0).normal(size=(20, columns))
    assert copies(frame(patients.repeat(50, axis=0))).all()


def test_a_default_row_and_real_copies_are_told_apart_in_one_table():
    rows = np.random.default_rng(0).normal(size=(2_000, 6))
    table = frame(np.vstack([rows, rows[:10], np.zeros((30, 6)), np.full((600, 6), 0.25)]))
    assert np.flatnonzero(copies(table)).tolist() == [*range(10), *range(2_000, 2_010)]


def test_short_texts_recur_by_chance_and_long_ones_do_not():
    long = sentences(np.random.default_rng(0), 500)
    table = pl.DataFrame({"text": ["ok", "好吃", "thank you", None] * 20 + long + long[:1] * 300})
    assert table.filter(copies(table))["text"].to_list() == long[:1] * 301


def test_equal_image_hashes_are_copies():
    digests = [f"{n:032x}" for n in (1, 2, 3, 4, 1)]
    assert np.flatnonzero(copies(pl.DataFrame({"image": digests}))).tolist() == [0, 4]


@pytest.mark.parametrize("shape", SHAPES)
def test_honest_tables_keep_nearly_all_their_rows_free(shape):
    shares = [copies(shape(np.random.default_rng(seed), 1_000)).mean() for seed in range(100, 108)]
    assert np.median(shares) == 0
    assert np.mean(shares) < 0.03


@given(st.sampled_from(SHAPES), st.integers(0, 1_000))
def test_the_order_of_rows_and_columns_changes_nothing(shape, seed):
    rng = np.random.default_rng(seed)
    table = shape(rng, 200)[rng.integers(200, size=260)]
    order = rng.permutation(260)
    assert (copies(table[order].select(table.columns[::-1])) == copies(table)[order]).all()


def test_the_table_is_not_read_when_no_rows_are_equal():
    unreadable = pl.LazyFrame({"x": ["a", "b", "c"]}).cast(pl.Float64)
    assert not real_copies(np.arange(3, dtype=np.uint64), unreadable).any()


@pytest.mark.parametrize(("decimals", "expected"), [(9, True), (0, False)])
def test_sets_beyond_the_sample_follow_those_in_it(monkeypatch, decimals, expected):
    monkeypatch.setattr(coincidence, "_MOST_ROWS", 300)
    rows = np.random.default_rng(0).normal(size=(5_000, 4)).round(decimals) + 10
    assert (copies(frame(rows.repeat(2, axis=0))) == expected).all()


def test_a_later_batch_is_judged_together_with_the_earlier_rows():
    rng = np.random.default_rng(0)
    old = np.vstack([rng.normal(size=(300, 5)), np.zeros((40, 5))])
    new = np.vstack([old[[7, 320]], rng.normal(size=(3, 5)).repeat(2, axis=0)])
    a, b = frame(old), frame(new)
    in_a, in_b = shared_copies(hashes(a), a.lazy(), hashes(b), b.lazy())
    assert (np.flatnonzero(in_a).tolist(), np.flatnonzero(in_b).tolist()) == ([7], [0])


def test_copies_are_found_beyond_the_sample_of_distinct_rows(monkeypatch):
    monkeypatch.setattr(coincidence, "_MOST_ROWS", 1000)
    rows = np.random.default_rng(0).normal(size=(20_000, 4))
    found = copies(pl.DataFrame(np.vstack([rows, rows[:300]]), orient="row"))
    assert np.flatnonzero(found).tolist() == [*range(300), *range(20_000, 20_300)]
