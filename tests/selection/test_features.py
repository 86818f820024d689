import pickle
import subprocess
import sys
from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

from heldout.selection.encoding.features import fit_features
from heldout.selection.encoding.source import Source
from heldout.splitting.rows.structure import Structure
from tests.selection.problems import problem_of, searched

RANDOM = np.random.default_rng(0)


def fitted(columns, labels=None, **structure):
    frame = pl.DataFrame(columns)
    labels = np.arange(len(frame)) % 2 if labels is None else labels
    return fit_features(
        Source(frame), labels, 2, Structure(np.arange(len(frame), dtype=np.uint64), **structure)
    )


CELLS = {
    pl.Float64: st.floats(),
    pl.Boolean: st.booleans(),
    pl.String: st.sampled_from(["a", "007", "", "很好吃 的 菜", "one two three"])
    | st.text(max_size=12),
    pl.Datetime("us"): st.datetimes(),
}


@given(st.data(), st.sampled_from(list(CELLS)), st.sampled_from(["*", "^a$", "", "level", "rows"]))
def test_any_column_gives_finite_matrices_of_one_width(data, dtype, name):
    cells = st.lists(st.none() | CELLS[dtype], min_size=2, max_size=60)
    train, new = (pl.Series(name, data.draw(cells), dtype).to_frame() for _ in range(2))
    features, views = fitted(train)
    unseen = features.transform(Source(new))
    for view in ("dense", "curved"):
        assert getattr(views, view).shape[1] == getattr(unseen, view).shape[1]
        assert np.isfinite(getattr(views, view)).all() and np.isfinite(getattr(unseen, view)).all()
    assert not np.isinf(unseen.trees).any() and unseen.trees.shape[1] == len(features.categorical)
    # A row's features do not depend on the rows that come with it.
    np.testing.assert_array_equal(features.transform(Source(new[:1])).curved, unseen.curved[:1])


def test_unseen_levels_and_columns_empty_in_training():
    features, _ = fitted(
        {"city": list("abcdef") * 10, "empty": pl.Series([None] * 60, dtype=pl.Float64)}
    )
    new = features.transform(
        Source(pl.DataFrame({"city": ["a", "z", None], "empty": [1.0, 2.0, 3.0]}))
    )
    assert features.sources == ["city"]
    np.testing.assert_array_equal(new.trees[:, 0], [0, np.nan, np.nan])
    np.testing.assert_array_equal(new.dense.sum(axis=1), [1, 0, 0])


def test_ids_are_ignored_and_other_distinct_columns_are_not():
    counting = np.arange(100.0)
    columns = {
        "PassengerId": counting,
        "编号": counting,
        "order": [f"ORD-2020-{n:04}" for n in range(100)],
    }
    features, _ = fitted({**columns, "width": counting, "index": counting / 7})
    assert features.ignored == list(columns) and features.sources == ["width", "index"]


def test_one_wild_value_or_a_huge_offset_loses_no_detail():
    steps = np.arange(400.0)
    _, views = fitted({"offset": 1e12 + steps, "wild": np.where(steps == 0, 1e300, steps)})
    assert (np.diff(views.trees[1:], axis=0) > 0.005).all()


@given(st.lists(st.lists(st.none() | st.floats(-1e6, 1e6), min_size=9, max_size=9), min_size=1))
def test_a_number_is_scaled_alike_among_any_others(columns):
    frame = pl.DataFrame({f"x{at}": pl.Series(one, dtype=float) for at, one in enumerate(columns)})
    features, views = fitted(frame)
    for (name, _), values in zip(features.numbers.readings, views.trees.T, strict=False):
        np.testing.assert_array_equal(fitted(frame.select(name))[1].trees[:, 0], values)


def test_a_linear_model_predicts_without_scikit_learn():
    problem = problem_of({"x": np.arange(40.0)}, np.arange(40) > 20)
    script = (
        "import pickle, sys; model, rows = pickle.load(sys.stdin.buffer); "
        "print(model.predict(rows).predicted[-1], 'sklearn' in sys.modules)"
    )
    sent = pickle.dumps((searched(problem, trials=1)[1], problem.features))
    assert subprocess.check_output([sys.executable, "-c", script], input=sent).split() == [
        b"1",
        b"False",
    ]


def test_a_trend_in_the_odds_is_not_followed_past_the_training_rows():
    time = np.arange(100.0)
    features, views = fitted({"t": time}, time=time)
    assert features.transform(Source(pl.DataFrame({"t": [500.0]}))).dense == views.dense.max()


def test_dates_give_the_day_of_the_week():
    days = [datetime(2020, 1, 1) + timedelta(days=n) for n in range(200)]
    assert fitted({"day": days[:10]})[0].numbers.readings == [("day", "time")]
    selection, _ = searched(
        problem_of({"day": days}, [day.weekday() > 4 for day in days]), trials=2
    )
    assert selection.score.metrics["accuracy"].value == 1


@pytest.mark.parametrize(
    ("good", "bad", "filler", "gap"),
    [
        ("tasty", "awful", "the rice soup came late with some very hot cold tea", " "),
        ("好吃", "难吃", "今天 的 米饭 送餐 很 快 汤 有点 凉 了 包装", ""),
    ],
)
def test_free_text_is_learnt(good, bad, filler, gap):
    labels = np.arange(120) % 2
    texts = [
        gap.join(RANDOM.permutation([*RANDOM.choice(filler.split(), 5), (bad, good)[y]]))
        for y in labels
    ]
    selection, model = searched(problem_of({"review": texts}, labels), trials=2)
    assert all(row.validation.value < 0.4 for row in selection.leaderboard if row.trial)
    new = pl.DataFrame(
        {"review": [gap.join([word.upper(), *filler.split()[:3]]) for word in (good, bad)]}
    )
    assert model.predict(new).predicted.tolist() == [1, 0]


def test_a_category_of_many_levels_is_learnt_from_other_rows():
    shop = RANDOM.integers(300, size=3000)
    labels = (RANDOM.random(300)[shop] > RANDOM.random(3000)).astype(int)
    # The column speaks of the commoner class, which here is 0.
    assert (
        roc_auc_score(labels, fitted({"shop": [f"s{n}" for n in shop]}, labels)[1].dense[:, 0])
        < 0.3
    )
    noise = RANDOM.permutation(labels)
    assert roc_auc_score(
        noise, fitted({"shop": [f"s{n}" for n in shop]}, noise)[1].dense[:, 0]
    ) == pytest.approx(0.5, abs=0.04)


def test_one_category_and_one_label_a_patient_teach_nothing():
    patient = np.repeat(np.arange(80), 6)
    labels, columns = RANDOM.integers(2, size=80)[patient], {"code": [f"c{n}" for n in patient]}
    assert roc_auc_score(labels, fitted(columns, labels)[1].dense[:, 0]) > 0.95
    assert not fitted(columns, labels, groups=patient)[1].dense[:, 0].any()
    selection, _ = searched(problem_of(columns, labels, groups=patient), trials=3, metric="roc_auc")
    assert selection.validation.value < 0.6


def test_a_label_encoding_never_looks_ahead():
    columns, time = {"shop": [f"s{n % 40}" for n in range(800)]}, np.arange(800.0)
    labels = np.arange(800) // 3 % 2
    changed = np.concatenate([labels[:400], RANDOM.permutation(labels[400:])])
    before, after = (fitted(columns, y, time=time)[1].dense[:, 0] for y in (labels, changed))
    assert before[:400].any() and not np.allclose(before[600:], after[600:])
    np.testing.assert_allclose(before[:400], after[:400], atol=1e-6)
