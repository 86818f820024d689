import numpy as np
import polars as pl
import pytest
from sklearn import datasets

import heldout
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


@pytest.mark.parametrize("task", ["regression", "binary"])
def test_the_target_filled_in_for_some_rows(task):
    frame = honest(task=task)
    (found,) = leaks(frame.with_columns(z=pl.when(noise(frame) > 0.3).then(3 * y)))
    assert (found.blocking, found.columns) == (True, ("z",))


def test_file_names_that_begin_with_the_class():
    frame = honest().with_columns(y=y.rank() * 6 // 601, n=(noise(honest(), 3).exp() * 1e3).rank())
    names = pl.format("{}_{}.jpg", y.replace_strict(dict(enumerate("abcdef"))), "n")
    assert leaks(frame.with_columns(n=names))[0].blocking


def test_a_text_that_names_the_class_is_asked_about():
    frame = honest(task="binary").with_row_index("n")
    verdict = y.replace_strict({0: "refused", 1: "granted"})
    text = pl.format("claim number {} was {} by the front desk", "n", verdict)
    (found,) = leaks(frame.with_columns(n=text))
    assert (found.question, found.columns) == (True, ("n",))


def test_two_pieces_of_a_grade():
    frame = honest().with_columns(y=y.rank() * 8 // 601, v=noise(honest(), 30))
    (found,) = leaks(frame.with_columns(w=y - pl.col("v")), task="multiclass")
    assert (found.blocking, set(found.columns)) == (True, {"v", "w"})


@pytest.mark.parametrize("scatter", [0, 100])
def test_two_unrelated_causes_that_hold_all_the_signal_are_only_a_question(scatter):
    x, amounts = datasets.make_friedman2(800, noise=scatter, random_state=0)
    (found,) = leaks(pl.DataFrame(x).with_columns(y=amounts))
    assert found.question


def test_an_exact_product_blocks_though_nothing_else_predicts():
    assert leaks(honest().with_columns(y=pl.col("a") * pl.col("b")))[0].blocking


def test_a_year_that_predicts_alone_makes_no_formula():
    frame = honest().with_columns(year=1970.0 + pl.int_range(600) // 20)
    assert leaks(frame.with_columns(y=pl.col("year") + noise(frame))) == ()


@pytest.mark.parametrize("seed", [11, 34, 36, 37])
def test_a_lucky_split_of_the_irises_does_not_block(seed):
    irises = datasets.load_iris(as_frame=True).frame
    parts = heldout.split(irises, target="target", seed=seed)
    sides = (irises.iloc[rows] for rows in (parts.train, parts.test, parts.validation))
    assert leaks(list(sides), target="target") == ()


def test_two_noisy_leaks_that_stand_in_for_each_other_block():
    frame = honest()
    (found,) = leaks(frame.with_columns(v=y + noise(frame, 0.6), w=y + noise(frame, 0.6, 2)))
    assert (found.blocking, set(found.columns)) == (True, {"v", "w"})


def test_earlier_years_of_a_slow_series_do_not_block():
    rng = np.random.default_rng(0)
    years = 12 * rng.normal(size=(400, 1)) + rng.normal(size=(400, 12)).cumsum(axis=1)
    assert not any(found.blocking for found in leaks(pl.DataFrame(years), target="column_11"))


def test_four_classes_under_other_numbers_with_a_few_slips():
    frame = honest(2000).with_columns(y=y.rank() * 4 // 2001)
    slipped = pl.when(noise(frame) > 1.6).then(y.shuffle(0)).otherwise(y)
    (found,) = leaks(frame.with_columns(z=slipped.replace_strict({0: 2, 1: 0, 2: 3, 3: 1})))
    assert (found.blocking, found.columns) == (True, ("z",))


def test_a_partly_filled_flag_that_agrees_with_two_rare_rows_does_not_block():
    frame = honest().with_columns(y=(y > 3).cast(pl.Float64))
    filled = pl.when(y == 1).then(y.cum_sum() <= 2).otherwise(pl.col("d") > 0.3)
    parts = frame.with_columns(z=pl.when(filled).then(y)), frame.head(50).with_columns(z=0.0)
    assert not any(found.blocking for found in leaks(parts))


@pytest.mark.parametrize("seed", [17, 25])
def test_a_lucky_sum_of_two_honest_markers_in_few_rows_does_not_block(seed):
    genes, sick = np.random.default_rng(seed).normal(size=(60, 40)), np.arange(60) % 2
    genes[:, :15] += 1.5 * sick[:, None]
    frame = pl.DataFrame(genes).with_columns(y=sick)
    assert not any(found.blocking for found in leaks((frame.head(48), frame.tail(12))))
