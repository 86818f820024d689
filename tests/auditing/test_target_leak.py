import numpy as np
import polars as pl
import pytest
from sklearn import datasets

from tests.auditing.tables import findings, honest, noise

y = pl.col("y")


def leaks(frame, **options):
    return findings(frame, "target-leak", **options)


def test_twice_the_target_is_a_leak_and_not_an_id():
    (found,) = leaks(honest().with_columns(z=2 * y))
    assert (found.blocking, found.columns, found.fix) == (True, ("z",), "--drop z")
    assert found.cost.with_leak > 0.98
    assert 0.35 < found.cost.without < 0.65


@pytest.mark.parametrize(
    ("second", "text"),
    [
        (y - pl.col("v"), "'v' + 'w'"),
        (y + pl.col("v"), "−"),
        (y / pl.col("v"), "'v' × 'w'"),
        (y * pl.col("v"), "'w' ÷ 'v'"),
        ((y - pl.col("v")) / 60, "'v' + 60 × 'w'"),
    ],
)
def test_a_formula_of_two_columns(second, text):
    frame = honest()
    (found,) = leaks(frame.with_columns(v=3 * noise(frame).exp()).with_columns(w=second))
    assert found.blocking
    assert set(found.columns) == {"v", "w"}
    assert text in found.message


def test_missingness():
    frame = honest(task="binary")
    (found,) = leaks(frame.with_columns(z=pl.when(y == 1).then(noise(frame))))
    assert found.blocking
    assert "Whether 'z' is filled in" in found.message


def test_a_column_filled_in_for_some_rows_of_one_class_is_a_question():
    frame = honest(task="binary")
    (found,) = leaks(frame.with_columns(z=pl.when(y == 1, noise(frame) > 0.7).then(pl.lit("x"))))
    assert (found.blocking, found.question, found.columns) == (False, True, ("z",))


@pytest.mark.parametrize("number", [pl.col("n") * 1.0, pl.format("P{}", "n")])
def test_the_row_number_of_a_sorted_file(number):
    frame = honest(task="binary").sort("y").with_row_index("n").with_columns(n=number)
    (found,) = leaks(frame)
    assert found.blocking
    assert "'n' numbers the rows" in found.message
    assert leaks(frame, id="n") == ()


def test_leaks_that_stand_in_for_each_other_are_all_found():
    frame = honest()
    copies = {f"z{at}": y + noise(frame, 0.1, at) for at in (1, 2, 3)}
    blocked = {name for found in leaks(frame.with_columns(**copies)) for name in found.columns}
    assert blocked == set(copies)


def test_a_weaker_suspect_is_a_question_with_a_caveat():
    frame = honest(1500)
    (found,) = leaks(frame.with_columns(z=y + noise(frame, 1.1)))
    assert (found.blocking, found.question) == (False, True)
    assert "if 'z' cannot be known beforehand" in found.caveat


def test_a_leak_among_a_thousand_columns():
    frame = honest(300)
    wide = pl.DataFrame(np.random.default_rng(5).normal(size=(300, 1000)))
    frame = frame.hstack(wide).with_columns(column_700=y - 5 * pl.col("column_33"))
    (found,) = leaks(frame)
    assert set(found.columns) == {"column_33", "column_700"}


def test_a_dominant_cause_among_others_does_not_block():
    frame = honest(1500).with_columns(y=6 * pl.col("a") + pl.col("b") + pl.col("c") + pl.col("d"))
    assert not any(found.blocking for found in leaks(frame))


def test_an_exact_formula_of_many_columns_is_no_finding():
    x = np.random.default_rng(0).normal(size=(1000, 8))
    assert leaks(pl.DataFrame(x).with_columns(y=x @ np.linspace(1, 2, 8))) == ()


@pytest.mark.parametrize("name", ["iris", "wine", "breast_cancer"])
def test_easy_tables_are_no_finding(name):
    x, labels = getattr(datasets, f"load_{name}")(return_X_y=True)
    assert leaks(pl.DataFrame(x).with_columns(y=labels)) == ()


@pytest.mark.parametrize(("name", "fix"), [("*", "--drop '*'"), ("-v", "--drop=-v")])
def test_any_name_is_quoted_for_the_shell(name, fix):
    (found,) = leaks(honest().with_columns((2 * y).alias(name)))
    assert found.fix == fix


def test_a_column_that_leaks_alone_wins_over_a_pair():
    frame = honest(300, task="binary").with_columns(refund=y * pl.col("d").abs())
    assert [found.columns for found in leaks(frame)] == [("refund",)]
