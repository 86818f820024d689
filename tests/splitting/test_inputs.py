"""The many shapes in which people hold their rows, labels, groups and times."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse

from heldout.errors import InputError
from heldout.splitting.api import split
from heldout.splitting.cross_validator import Folds

ROWS = 120
RANDOM = np.random.default_rng(0)
NUMBERS = RANDOM.normal(size=(ROWS, 4))
Y = np.arange(ROWS) % 2
GROUP = np.arange(ROWS) // 4
DAYS = pd.date_range("2024-01-01", periods=ROWS)
FRAME = pd.DataFrame({"x": NUMBERS[:, 0], "patient": GROUP, "day": DAYS, "y": Y})

TWICE = np.vstack([NUMBERS, NUMBERS])
TEXTS = [f"a review of some length, with the number {row % ROWS}" for row in range(2 * ROWS)]
WORDS = sparse.random(ROWS, 5000, density=0.004, format="csr", random_state=0)
TABLES = {
    "sparse": sparse.vstack([WORDS, WORDS]).tocoo(),
    "pictures": np.tile(RANDOM.integers(0, 256, (ROWS, 30, 30, 3), np.uint8), (2, 1, 1, 1)),
    "objects": TWICE.astype(object),
    "lists": TWICE.tolist(),
    "records": [dict(zip("abcd", row, strict=True)) for row in TWICE.tolist()],
    "pandas texts": pd.Series(TEXTS, index=range(2 * ROWS, 0, -1)),
    "Polars texts": pl.Series(TEXTS),
}
FOR_MODELS = {
    "tokens": [text.split()[row % ROWS % 3 :] for row, text in enumerate(TEXTS)],
    "ambiguous dates": pd.DataFrame(TWICE).assign(day=["01/02/2024", "03/04/2024"] * ROWS),
}


def held(folds):
    return [rows.tolist() for _, rows in folds]


@pytest.mark.parametrize("kind", TABLES)
def test_a_holdout_keeps_copies_together_whatever_holds_the_rows(kind):
    parts = split(TABLES[kind], target=np.tile(Y, 2))
    assert len(parts.test) == 48
    assert not set(parts.train % ROWS) & set(parts.test % ROWS)


@pytest.mark.parametrize("groups", [None, np.r_[np.arange(ROWS), ROWS + GROUP]])
@pytest.mark.parametrize("kind", [*TABLES, *FOR_MODELS])
def test_folds_keep_copies_together_whatever_holds_the_rows(kind, groups):
    for train, test in Folds(3).split((TABLES | FOR_MODELS)[kind], np.tile(Y, 2), groups):
        assert len(test) == 80
        assert not set(train % ROWS) & set(test % ROWS)


def test_without_copies_group_folds_do_not_depend_on_the_features():
    expected = held(Folds(3).split(np.zeros(ROWS), Y, GROUP))
    assert held(Folds(3).split(NUMBERS, Y, GROUP)) == expected
    assert held(Folds(3).split(WORDS, Y, GROUP)) == expected


def test_copies_that_join_all_groups_are_named_with_the_way_out():
    with pytest.raises(InputError, match="--duplicates apart"):
        Folds(3).split(TWICE, groups=np.arange(2 * ROWS) % 7)


def test_each_group_is_left_out_alone_though_copies_link_them():
    folds = Folds(scheme="leave-one-group-out").split(TWICE, groups=np.arange(2 * ROWS) // 60)
    assert list(map(len, held(folds))) == [60] * 4


@pytest.mark.parametrize(
    "labels",
    [
        sparse.csr_array(np.eye(2)[Y]),
        np.rec.fromarrays([Y == 1, NUMBERS[:, 0]], names="event,days"),
        [["a"] * (1 + label) for label in Y],
    ],
)
def test_folds_balance_sparse_survival_and_ragged_labels(labels):
    assert [Y[rows].sum() for rows in held(Folds(3).split(NUMBERS, labels))] == [20] * 3


def test_masks_are_not_stratified_and_text_is_no_amount():
    assert list(map(len, held(Folds(3).split(NUMBERS, np.ones((ROWS, 8, 8)))))) == [40] * 3
    with pytest.raises(InputError, match="Regression needs finite numbers"):
        Folds(3, task="regression").split(NUMBERS, ["a", "b"] * 60)


@pytest.mark.parametrize("wrap", [list, pd.MultiIndex.from_tuples])
def test_a_tuple_for_each_row_is_one_key(wrap):
    parts = split(group=wrap([(group // 5, group % 5) for group in GROUP.tolist()]))
    assert len(parts.test) == 24
    assert not set(GROUP[parts.train]) & set(GROUP[parts.test])


def test_roles_may_name_levels_of_a_pandas_index():
    indexed, roles = FRAME.set_index(["patient", "day"]), {"group": "patient", "time": "day"}
    assert split(indexed, **roles).to_dict() == split(FRAME, **roles).to_dict()
    assert held(Folds(3, **roles).split(indexed)) == held(Folds(3, **roles).split(FRAME))


def test_roles_may_mix_names_positions_and_arrays():
    expected = split(FRAME, target="y", group="patient").test
    assert np.array_equal(split(FRAME, target=np.int64(3), group=[1]).test, expected)
    parts = split(FRAME, target="y", group=["patient", np.arange(ROWS) // 8])
    assert not set(parts.train // 8) & set(parts.test // 8)
    with pytest.raises(InputError, match="no column 7"):
        split(FRAME, target=7)
    with pytest.raises(InputError, match="one value for each row"):
        split(FRAME, target=[0, 1, 0])
    with pytest.raises(InputError, match="stratify takes columns or arrays"):
        split(FRAME, target="y", stratify=True)


def test_one_odd_group_name_among_numbers_is_a_group_and_is_told():
    frame = FRAME.assign(patient=[*map(str, GROUP[:-1]), "A7"])
    parts = split(frame, target="y", group="patient")
    assert "'patient' is read as text" in str(parts.notes[-1])
    assert len(held(Folds(3, group="patient").split(frame))) == 3


def test_nanoseconds_since_1970_are_a_time(tmp_path):
    frame = FRAME.assign(day=DAYS.as_unit("ns").astype("int64"))
    frame.to_csv(tmp_path / "rows.csv", index=False)
    for source in (frame, tmp_path / "rows.csv"):
        assert split(source, time="day").test.tolist() == list(range(96, 120))
    assert held(Folds(2, time="day").split(frame))[-1] == list(range(80, 120))


def test_only_a_row_with_a_label_needs_a_label_time():
    known = pd.Series(DAYS + pd.Timedelta("2D")).where(np.arange(ROWS) < 110)
    parts = split(target=pd.Series(Y).where(known.notna()), time=DAYS, label_time=known)
    assert (len(parts.pending), len(parts.purged)) == (10, 4)
    with pytest.raises(InputError, match="no time in 10 of 120 rows"):
        split(target=Y, time=DAYS, label_time=known)


def test_a_second_source_that_is_not_later_is_a_finding():
    early, late = FRAME[:60], FRAME[60:]
    assert "time-order" not in split(early, target="y", time="day", test_data=late).findings
    parts = split(late, target="y", time="day", test_data=early)
    assert "time-order" in parts.findings
    assert "48 training labels" in str(parts)


def test_a_second_source_needs_labels_and_named_roles():
    with pytest.raises(InputError, match="second source lacks the target 'y'"):
        split(FRAME[:60], target="y", test_data=FRAME[60:].drop(columns="y"))
    with pytest.raises(InputError, match="give no arrays"):
        split(FRAME[:60], target=Y[:60], test_data=FRAME[60:])


def test_columns_may_be_named_by_a_pandas_index_or_by_numbers():
    listed = split(FRAME, target="y", group=["patient"], drop=["x", "day"]).to_dict()
    by_index = split(FRAME, target="y", group=FRAME.columns[1:2], drop=FRAME.columns[::2])
    assert by_index.to_dict() == listed
    numbered = pd.DataFrame(NUMBERS)
    by_number = split(numbered, id=0, drop=[1]).to_dict()
    assert by_number == split(numbered.rename(columns=str), id="0", drop="1").to_dict()


def test_an_array_of_the_wrong_length_is_not_taken_for_columns():
    for wrong in (np.array([0, 1]), np.array([])):
        with pytest.raises(InputError, match="one value for each row"):
            split(pd.DataFrame(NUMBERS), group=wrong)


@pytest.mark.parametrize("rows", [range(2 * ROWS), TEXTS], ids=["numbers", "texts"])
@pytest.mark.parametrize("wrap", [list, np.array])
def test_a_list_with_a_label_for_each_item_is_a_column(rows, wrap):
    labels = wrap(["no", "yes"] * ROWS)
    expected = split(pd.Series(rows), target=labels).test
    assert np.array_equal(split(list(rows), target=labels).test, expected)


def test_two_paths_with_two_group_columns_stay_paths(tmp_path):
    paths = [str(tmp_path / name) for name in ("a.csv", "b.csv")]
    FRAME[:60].to_csv(paths[0], index=False)
    FRAME[60:].to_csv(paths[1], index=False)
    assert len(split(paths, group=["patient", "day"]).test) == 24


def test_labels_that_count_as_one_class_are_told():
    assert "count as one class" in str(split(target=["Yes", "yes", "no"] * 20).notes[-1])


def test_ambiguous_dates_in_a_dropped_column_are_no_obstacle():
    assert len(split(FOR_MODELS["ambiguous dates"], drop="day").test) == 48


@pytest.mark.parametrize("role", ["target", "group"])
@pytest.mark.parametrize("width", [4, 40])
@pytest.mark.parametrize("kind", [int, float, str, "category"])
@pytest.mark.parametrize(
    ("table", "array"),
    [(pd.DataFrame, pd.Series), (pl.from_pandas, np.asarray), (pa.Table.from_pandas, list)],
)
def test_a_role_taken_from_the_table_hides_no_copies(role, width, kind, table, array):
    rows = np.tile(np.random.default_rng(0).normal(size=(ROWS, width)), (2, 1))
    values = np.repeat([0, 1], ROWS) if role == "target" else np.arange(2 * ROWS)
    frame = pd.DataFrame(rows).rename(columns=str).assign(own=pd.Series(values).astype(kind))
    parts = split(table(frame), **{role: array(frame["own"])})
    assert set(parts.train % ROWS).isdisjoint(parts.test % ROWS)


def test_a_column_that_only_resembles_the_target_stays_a_feature():
    nearly = np.repeat([0, 1], ROWS)
    nearly[1] = 1
    parts = split(np.c_[TWICE, nearly], target=np.repeat([0, 1], ROWS))
    assert set(parts.train % ROWS) & set(parts.test % ROWS)


def test_labels_alone_may_be_both_the_table_and_the_target():
    assert Y[split(Y, target=Y).test].tolist().count(1) == ROWS // 10
