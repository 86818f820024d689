import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from heldout.errors import InputError
from heldout.tables.arrays import as_series, factorize
from heldout.tables.labels import encode_labels, infer_target, label_text
from heldout.tables.reading import read_table


def target_of(values, **options):
    return infer_target(as_series(values, "y"), **options)


@pytest.mark.parametrize(
    ("values", "task", "classes", "positive"),
    [
        ([1.0, 0.0, 1.0, None, -0.0, 0.0], "binary", ("0", "1"), "1"),
        (["cancer", "healthy", "healthy"], "binary", ("cancer", "healthy"), "cancer"),
        ([True, False], "binary", ("false", "true"), "true"),
        (["Yes", "yes ", "yes", "no"], "binary", ("no", "yes"), "no"),
        ([10, 9, 2] * 2, "multiclass", ("2", "9", "10"), None),
        (list(range(100)) * 5, "multiclass", tuple(map(str, range(100))), None),
        (list("abcdefABCDEF"), "multiclass", tuple("ABCDEFabcdef"), None),
        (["AA", "Aa", "aa"], "multiclass", ("AA", "Aa", "aa"), None),
        ([0.5, 1.0, 1.5] * 9, "regression", (), None),
        (np.random.default_rng(0).poisson(30, 1000), "regression", (), None),
    ],
)
def test_the_task_is_inferred(values, task, classes, positive):
    target = target_of(values)
    assert (target.task, target.classes, target.positive) == (task, classes, positive)


def test_real_targets(real_file):
    wine = read_table(real_file("winequality-white.csv")).frame()["quality"]
    assert infer_target(wine).classes == tuple("3456789")
    assert infer_target(wine, "regression").task == "regression"
    assert infer_target(read_table(real_file("bike_hour.csv")).frame()["cnt"]).task == "regression"


@pytest.mark.parametrize(
    ("values", "options", "message"),
    [
        (["a", "A"], {}, "only one class"),
        ([None, None], {}, "empty in every row"),
        (["1", "x"], {"task": "regression"}, "row 2 of 'y' is 'x'"),
        ([f"id{n}" for n in range(50)], {}, "50 different values in 50 rows"),
        (list(range(10_001)), {"task": "multiclass"}, "the limit is 10,000"),
        (["a", "b", "c"], {"task": "binary"}, "has 3"),
        (["yes", "no"], {"positive": "yess"}, "Did you mean 'yes'"),
        (["a", "b", "c"], {"positive": "a"}, "for a binary task"),
    ],
)
def test_an_unusable_target_is_refused(values, options, message):
    with pytest.raises(InputError, match=message):
        target_of(values, **options)


def test_labels_in_any_spelling_get_their_codes():
    numbers, truths = target_of([0, 1], positive=1.0), target_of([True, False])
    assert label_text(pl.Series([" 1.0", "1.10", "007", ""])).to_list() == [
        "1",
        "1.10",
        "007",
        None,
    ]
    for target in (numbers, truths):
        for values in (
            [1.0, None, 0.0],
            ["1.0", "", " 0"],
            [True, None, False],
            ["TRUE", None, "0"],
        ):
            assert encode_labels(pl.Series(values), target).tolist() == [1, -1, 0]
    amounts = encode_labels(pl.Series(["1.5", None]), target_of([0.5, 1, 2]))
    np.testing.assert_array_equal(amounts, [1.5, np.nan])


def test_an_unknown_class_is_named_with_its_row_and_the_nearest():
    with pytest.raises(InputError, match=r"Row 2 .*'>50K\.'.*Did you mean '>50K'"):
        encode_labels(pl.Series([">50K", ">50K."]), target_of([">50K", "<=50K"]))


@given(
    st.one_of(
        st.lists(st.none() | values, min_size=1)
        for values in (
            st.integers(-9, 9),
            st.integers(-(2**50), 2**50),
            st.text("ab王", max_size=9),
        )
    ),
    st.sampled_from([list, pl.Series, pa.array, pd.Series, pd.Categorical, np.array]),
)
def test_factorize_agrees_with_pandas(values, container):
    expected_codes, expected = pd.factorize(np.array(values, dtype=object), sort=True)
    codes, uniques = factorize(container(values))
    assert (codes.tolist(), uniques.to_list()) == (expected_codes.tolist(), list(expected))


@pytest.mark.parametrize("dtype", [str, object])
def test_factorize_finds_a_class_that_its_sample_lacks(dtype):
    values = np.array(["b"] * 50_001 + ["a"] + ["c"] * 50_000, dtype=dtype)
    codes, uniques = factorize(values)
    assert (uniques.to_numpy()[codes] == values).all()
    assert uniques.to_list() == ["a", "b", "c"]


@pytest.mark.parametrize(
    "values",
    [
        np.array(["no", "yes", "", "nö", "maybe"] * 2000),
        np.array([3.0, -2.0, np.nan, 7.0] * 5),
        np.array([0.0, 1.0, 1.5, 1e-300]),
        np.array([-128, 127, 0], np.int8),
        np.array([2**64 - 1, 2**64 - 2], np.uint64),
        np.array([True, False]),
        pl.Series(["z", None, "a"], dtype=pl.Enum(["z", "unused", "a"])),
    ],
)
def test_each_shortcut_of_factorize_agrees_with_pandas(values):
    expected_codes, expected = pd.factorize(np.array(list(values), dtype=object), sort=True)
    codes, uniques = factorize(values)
    assert (codes.tolist(), uniques.to_list()) == (expected_codes.tolist(), list(expected))


def test_a_table_is_no_column():
    with pytest.raises(InputError, match=r"truth must be one column.*\(3, 2\)"):
        as_series(np.zeros((3, 2)), "truth")


def test_a_class_is_known_without_its_leading_zeros():
    assert encode_labels(pl.Series([2, 0, 10]), target_of(["00", "02", "10"])).tolist() == [1, 0, 2]
    with pytest.raises(InputError, match="no class '2'"):
        encode_labels(pl.Series([2]), target_of(["02", "002"]))
