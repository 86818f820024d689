import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import ks_2samp

from heldout.auditing.batch import check_batch
from heldout.auditing.comparing.distances import largest_gap, may_differ
from heldout.tables.roles import Roles
from heldout.tables.target import Target

TARGET = Target("y", "binary", ("no", "yes"), "yes")


def people(rows, seed):
    rng = np.random.default_rng(seed)
    return pl.DataFrame(
        {
            "height": rng.normal(170, 9, rows),
            "income": rng.lognormal(10, 1, rows),
            "gain": np.where(rng.random(rows) < 0.9, 0, rng.lognormal(8, 1, rows).round()),
            "celsius": rng.normal(12, 8, rows),
            "wild": rng.standard_cauchy(rows),
            "wait": rng.exponential(3, rows),
            "rooms": rng.integers(1, 6, rows) * 1.0,
            "town": rng.choice(list("abcdefghijklmnopqrst"), rows),
            "y": rng.choice(["no", "yes"], rows),
        }
    )


TRAINING = people(3000, 0)


def checked(new, training=TRAINING):
    return check_batch(training, new, Roles(target="y"), TARGET)


@pytest.mark.parametrize("rows", [0, 1, 2, 5, 12, 50, 400])
def test_rows_like_the_training_rows_raise_no_alarm(rows):
    assert [checked(people(rows, seed)) for seed in range(1, 41)] == [[]] * 40


@pytest.mark.parametrize(
    ("name", "change", "cause"),
    [
        ("height", lambda v: v / 100, "100 times as small"),
        ("height", lambda v: v / 2.54, "2.54 times as small"),
        ("height", lambda v: (v - v.mean()) / v.std(), "normalised"),
        ("height", lambda v: (v - v.min()) / (v.max() - v.min()), "normalised"),
        ("income", lambda v: v * 1000, "1,000 times as large"),
        ("income", lambda v: v.log1p(), "logarithm"),
        ("gain", lambda v: v * 100, "100 times as large"),
        ("celsius", lambda v: v * 1.8 + 32, "temperature"),
    ],
)
def test_a_column_prepared_in_another_way(name, change, cause):
    prepared = change(pl.col(name))
    (found,) = checked(people(400, 1).with_columns(prepared))
    assert (found.code, found.blocking, found.columns) == ("scale-mismatch", True, (name,))
    assert cause in found.message
    (reverse,) = checked(people(400, 1), TRAINING.with_columns(prepared))
    assert (reverse.code, reverse.blocking) == ("scale-mismatch", True)


def test_one_row_in_metres():
    (found,) = checked(people(1, 1).with_columns(pl.col("height") / 100))
    assert (found.code, found.columns) == ("scale-mismatch", ("height",))


@pytest.mark.parametrize(
    "drift",
    [
        pl.col("height") + 12,
        pl.col("celsius") + 15,
        pl.col("town").str.to_uppercase(),
        pl.col("rooms").clip(4),
    ],
)
def test_drift_is_a_shift_and_not_a_change_of_scale(drift):
    (found,) = checked(people(400, 1).with_columns(drift))
    assert (found.code, found.blocking) == ("shift", False)
    assert found.columns == (drift.meta.output_name(),)


def test_a_few_small_numbers_that_trend_are_not_normalised():
    series = pl.DataFrame({"log": np.r_[np.linspace(-0.6, 0.2, 33), np.linspace(0.37, 0.47, 11)]})
    assert not any(found.blocking for found in checked(series.tail(11), series.head(33)))


def test_missing_and_extra_columns():
    found = checked(people(5, 1).rename({"wait": "delay"}).drop("y"))
    assert [(one.code, one.columns, one.blocking) for one in found] == [
        ("missing-columns", ("wait",), True),
        ("extra-columns", ("delay",), False),
    ]


def test_unknown_classes_but_not_other_letter_case():
    assert checked(people(9, 1).with_columns(pl.col("y").str.to_uppercase())) == []
    (found,) = checked(people(9, 1).with_columns(y=pl.lit("yes.")))
    assert (found.code, found.blocking) == ("label-mismatch", True)


samples = st.lists(st.integers(-5, 5), min_size=1, max_size=30).map(lambda v: np.sort(v) * 1.0)


@given(samples, samples)
def test_the_gap_is_that_of_kolmogorov_and_smirnov(old, new):
    with np.errstate(all="ignore"):
        expected = ks_2samp(old, new, method="asymp").statistic
    assert largest_gap(old, new) == pytest.approx(expected)


@given(samples, samples, st.floats(0.1, 0.9))
def test_a_glance_at_the_quantiles_misses_no_gap(old, new, gap):
    lines = (np.r_[np.nan, side[::-1]][None] for side in (old, new))
    assert may_differ(*lines, gap)[0] or largest_gap(old, new) < gap


def test_scikit_learn_is_not_imported():
    code = "import sys, heldout.auditing.batch; sys.exit('sklearn' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
