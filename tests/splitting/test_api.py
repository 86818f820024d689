import subprocess
import sys
from datetime import date, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pytest

from heldout.errors import InputError
from heldout.splitting.api import split
from heldout.splitting.options import SplitOptions
from heldout.splitting.sizes import default_size
from heldout.splitting.table_split import split_index, split_table
from heldout.tables.reading import read_table
from heldout.tables.roles import Roles

RANDOM = np.random.default_rng(0)
Y = np.arange(1000) % 10 == 0


def three(parts):
    return parts.train, parts.validation, parts.test


def sizes(parts):
    return [len(rows) for rows in three(parts)]


def noise(rows, seed=0):
    values = np.random.default_rng(seed).normal(size=(rows, 3))
    return pl.DataFrame(values, schema=["a", "b", "c"]).with_columns(y=np.arange(rows) % 2)


@pytest.mark.parametrize(
    ("asked", "expected"),
    [
        (None, [600, 200, 200]),
        ((800, 200), [800, 0, 200]),
        ("800/100/100", [800, 100, 100]),
        ((0.9, 0.1), [900, 0, 100]),
        ("70,15,15", [700, 150, 150]),
    ],
)
def test_sizes_and_classes_are_exact(asked, expected):
    parts = split(target=Y, sizes=asked)
    assert sizes(parts) == expected
    assert [10 * Y[rows].sum() for rows in three(parts)] == expected


@pytest.mark.parametrize(
    ("rows", "facts", "size"),
    [
        (1_000, {}, 200),
        (15_000, {}, 2_000),
        (50_000, {}, 5_000),
        (10**6, {"rarest": 10**5, "groups": 10**5}, 10_000),
        (10**6, {"rarest": 1_000}, 100_000),
        (10**6, {"groups": 40}, 200_000),
    ],
)
def test_default_size(rows, facts, size):
    assert default_size(rows, **facts)[0] == size


def test_the_result_says_why_and_what_margin():
    parts = split(target=np.arange(1000) % 2)
    assert "20% each" in repr(parts) and "±0.05" in repr(parts)
    assert parts.to_dict()["test"] == parts.test.tolist()


def test_the_test_rows_do_not_depend_on_the_validation_size():
    assert (split(target=Y).test == split(target=Y, sizes=(0.8, 0.2)).test).all()


def test_one_changed_label_moves_few_rows():
    changed = Y.copy()
    changed[1] = True
    assert len(np.setdiff1d(split(target=Y).test, split(target=changed).test)) <= 2


@pytest.mark.parametrize("group", [None, np.arange(60) // 2, np.arange(60) // 6])
def test_over_seeds_every_row_is_tested_about_as_often(group):
    y = np.arange(60) % 2
    tested = np.concatenate([split(target=y, group=group, seed=seed).test for seed in range(100)])
    assert 5 <= np.bincount(tested, minlength=60).min() <= np.bincount(tested).max() <= 36


def test_a_lone_row_trains_and_is_named():
    for seed in range(10):
        parts = split(target=[0] * 19 + [1], seed=seed)
        assert 19 in parts.train and "class '1' has a single row" in repr(parts)


def test_amounts_are_stratified_by_quantile():
    amounts = RANDOM.lognormal(size=100)
    decile = amounts.argsort().argsort() // 10
    assert np.bincount(decile[split(target=amounts).test]).tolist() == [2] * 10


def test_patients_stay_apart_and_positives_are_in_every_part():
    patient = np.arange(120) // 4
    for seed in range(10):
        parts = split(target=patient < 6, group=patient, seed=seed)
        assert sizes(parts) == [72, 24, 24]
        assert all((patient[rows] < 6).any() for rows in three(parts))
        assert sum(len(set(patient[rows])) for rows in three(parts)) == 30


def test_three_positive_groups_reach_a_small_test():
    group = np.arange(1000) // 10
    parts = split(target=group < 3, group=group, sizes=(0.8, 0.1, 0.1))
    assert [(group[rows] < 3).sum() for rows in three(parts)] == [10, 10, 10]
    assert 100 <= len(parts.test) <= 110


def test_a_huge_group_trains_and_the_missed_size_is_reported():
    parts = split(group=[0] * 91 + list(range(1, 10)))
    assert parts.train.tolist() == list(range(91)) and sorted(sizes(parts)) == [4, 5, 91]
    assert "miss their aim of 60 / 20 / 20" in repr(parts)


def test_two_positives_make_a_small_test():
    assert split(target=[0] * 98 + [1] * 2).findings == ["small-test"]


def test_as_many_groups_as_parts_leave_none_empty():
    assert sizes(split(target=[0, 1] * 6, group=np.arange(12) // 4, sizes="98,1,1")) == [4, 4, 4]


def test_groups_as_arrays_do_not_depend_on_row_order():
    group, order = RANDOM.integers(0, 50, 1000), RANDOM.permutation(1000)
    again = split(target=Y[order], group=group[order])
    assert (np.sort(order[again.test]) == split(target=Y, group=group).test).all()


def test_group_columns_link_rows_and_a_key_joins_columns():
    frame = pl.DataFrame({"a": np.arange(120) // 2, "b": (np.arange(120) % 12 + 1) // 2})
    with pytest.raises(InputError, match="data have 1"):
        split(frame, group=["a", "b"])
    assert sizes(split(frame, group="a+b")) == [72, 24, 24]
    assert len(split(group=[frame["a"], frame["a"] // 6]).test) == 24


@pytest.mark.parametrize("grouped", [False, True])
def test_many_labels_are_each_balanced(grouped):
    labels = RANDOM.random((3000, 12)) < np.linspace(0.03, 0.4, 12)
    parts = split(target=labels, group=np.arange(3000) // 3 if grouped else None)
    assert abs(len(parts.test) - 600) <= 3 * grouped
    assert np.abs(labels[parts.test].sum(axis=0) - labels.sum(axis=0) / 5).max() <= 3


def test_daily_rows_are_purged_at_every_cut():
    day = [date(2024, 1, 1) + timedelta(days=int(n)) for n in range(100)]
    for time in (day, [str(it) for it in day], np.array(day, "datetime64[D]")):
        parts = split(time=time, horizon="3d")
        assert parts.purged.tolist() == [54, 55, 56, 77, 78, 79]
    assert len(split(time=day, horizon=timedelta(days=3), embargo="1w").purged) == 20


def test_zones_are_compared_as_instants():
    stamps = [f"2024-01-01T{hour:02}:00:00{zone}" for hour, zone in [(9, "+08:00"), (5, "+00:00")]]
    frame = pl.DataFrame({"t": [stamps[1], stamps[0]]})
    assert split(frame, time="t", sizes=(1, 1)).test.tolist() == [0]
    zoned = pd.Series(pd.date_range("2024-03-30", periods=50, freq="h", tz="Europe/Paris"))
    assert split(time=zoned[::-1]).test.tolist() == list(range(10))


def test_decimal_times_do_not_round_a_label_in():
    assert 1 in split(time=[0, 0.1, 0.8], horizon=0.7, sizes=(2, 1)).purged


def test_shops_and_months():
    shop, month = np.divmod(np.arange(120), 12)
    parts = split(group=shop, time=month)
    assert sum(len(set(shop[rows])) for rows in three(parts)) == 10
    assert month[parts.train].max() < month[parts.validation].min()
    assert month[parts.validation].max() < month[parts.test].min()
    assert sizes(parts) == [24, 9, 9] and "cross a cut in time: 78" in repr(parts)
    known = split(group=shop, time=month, known_groups=True)
    assert sizes(known) == [80, 20, 20] and len(set(shop[known.test])) == 10


def test_groups_that_are_short_in_time_lose_few_rows():
    patient = np.arange(2000) // 4
    parts = split(group=patient, time=patient + RANDOM.integers(0, 10, 2000))
    assert len(parts.purged) < 40 and abs(len(parts.test) - 400) < 20


def test_rows_without_a_label_are_pending():
    assert split(target=[1, 0, 1, None, 0, 1, 0]).pending.tolist() == [3]


def test_roles_may_be_arrays_beside_a_table():
    frame = noise(100)
    assert (split(frame.drop("y"), target=frame["y"]).test == split(frame, target="y").test).all()


def test_no_twin_of_a_wine_crosses_parts(real_file):
    wines = read_table(real_file("winequality-white.csv")).frame()
    parts = split(wines, target="quality")
    distinct = [wines.drop("quality")[rows].n_unique() for rows in three(parts)]
    assert sum(distinct) == wines.drop("quality").n_unique() and sizes(parts) == [2938, 980, 980]


@pytest.mark.parametrize("duplicates", ["auto", "together"])
def test_one_very_common_row_does_not_distort_the_sizes(real_file, duplicates):
    parts = split(real_file("mammography.csv"), target="column_7", duplicates=duplicates)
    assert sizes(parts) == [6709, 2237, 2237]


def test_three_booleans_split_as_usual():
    frame = pl.DataFrame(RANDOM.random((1000, 3)) < 0.5).with_columns(y=Y)
    parts = split(frame, target="y")
    assert sizes(parts) == [600, 200, 200] and frame[parts.test].drop("y").n_unique() == 8


def test_saved_row_numbers_do_not_hide_copies(tmp_path):
    pl.concat([noise(100)] * 2).to_pandas().to_csv(tmp_path / "twice.csv")
    assert len(set(split(tmp_path / "twice.csv", target="y").test % 100)) == 20


def test_near_duplicates_stay_together_on_request():
    frame = pl.DataFrame(RANDOM.normal(size=(200, 8)))
    both = pl.concat([frame, frame.select(pl.all().round(4))])
    assert len(set(split(both, near_duplicates=True).test % 200)) == 40
    assert len(set(split(both).test % 200)) > 40


def test_any_column_name_may_have_any_role():
    frame = noise(60).rename({"a": "*", "b": "^b$", "y": "^.*$"}).with_columns(c=np.arange(60) // 2)
    assert sizes(split(frame, target="^.*$", time="^b$", id="*")) == [36, 12, 12]
    assert sizes(split(frame, group="^b$+*", stratify=["^.*$", "c"])) == [36, 12, 12]
    assert sizes(split(target=frame[:, 3], group=frame[:, :2], time=frame[:, 1])) == [36, 12, 12]


def test_a_column_may_be_given_by_position():
    assert (split(noise(50), target=-1).test == split(noise(50), target="y").test).all()


def test_linked_rows_stay_together():
    pairs = np.arange(0, 100, 2), np.arange(1, 100, 2)
    done = split_table(read_table(noise(100)), Roles(target="y"), SplitOptions(), linked=pairs)
    assert (done.parts[::2] == done.parts[1::2]).all() and len(set(done.parts)) == 3


@pytest.mark.parametrize("groups", [(), (("g",),)])
def test_a_new_test_is_drawn_from_the_least_used_rows(groups):
    frame = noise(200).with_columns(g=np.arange(200) // 4)
    roles, options = Roles(target="y", groups=groups), SplitOptions()
    first = split_table(read_table(frame), roles, options)

    def tested(levels):
        again = split_index(first.index, roles, first.target, options, not_for_test=levels)
        assert np.bincount(again.parts).tolist() == [120, 40, 40]
        return np.bincount(levels[again.parts == 2], minlength=3).tolist()

    assert tested(np.arange(200) >= 60) == [40, 0, 0]
    assert tested(np.repeat([0, 1, 2], [12, 88, 100])) == [12, 28, 0]


def test_in_time_a_new_test_takes_the_unused_groups():
    shop, month = np.divmod(np.arange(120), 12)
    roles, options = Roles(groups=(("shop",),), time="month"), SplitOptions()
    index = split_table(
        read_table(pl.DataFrame({"shop": shop, "month": month})), roles, options
    ).index
    again = split_index(index, roles, None, options, not_for_test=shop < 7)
    assert set(shop[again.parts == 2]) == {7, 8, 9}


@pytest.mark.parametrize(
    ("source", "asked", "expected"),
    [
        ("a", None, [400, 100, 200, 0]),
        ("b", None, [400, 100, 100, 100]),
        ("both", None, [400, 200, 100, 0]),
        ("a", (450, 50, 200), [450, 50, 200, 0]),
        ("a", (500, 200), [500, 0, 200, 0]),
        ("both", (450, 100, 150), [450, 100, 150, 0]),
    ],
)
def test_two_sources(source, asked, expected):
    second = noise(200, seed=1)
    parts = split(noise(500), target="y", test_data=second, validation_from=source, sizes=asked)
    assert [*sizes(parts), len(parts.train_dev)] == expected
    assert parts.train.max() < 500 <= parts.test.min() and not parts.findings


def test_what_two_sources_share_is_reported():
    first = noise(500).with_columns(g=np.arange(500))
    second = pl.concat([noise(500)[:5], noise(300, 1)]).with_columns(g=np.arange(305) + 498)
    parts = split(first, target="y", group="g", test_data=second)
    assert parts.findings == ["duplicate-rows", "shared-groups"] and len(parts.test) == 305


def test_a_second_source_may_spell_its_classes_otherwise():
    first, second = (noise(100, seed).with_columns(y=np.resize(["a", "b"], 100)) for seed in (0, 1))
    parts = split(first, target="y", test_data=second.with_columns(pl.col("y") + "."))
    assert "class that the first source lacks: 100" in repr(parts)


DAYS = np.arange("2024-01-01", "2024-01-11", dtype="datetime64[D]")
FAULTY = pl.DataFrame({"g": [1, 2, 3, None, None], "id": list("abcda"), "y": [0, 1, 0, 1, 0]})


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"data": FAULTY, "group": "g"}, r"'g' is missing in 2 of 5 rows, first in row 4.*Fill"),
        ({"group": [1, 2, 3, None, np.nan]}, "missing in 2 of 5 rows"),
        ({"data": FAULTY, "time": "g"}, "'g' has no time in 2 of 5 rows"),
        ({"data": FAULTY, "time": "id"}, "must hold dates or numbers"),
        ({"data": FAULTY, "id": "id"}, "'a' is in rows 1 and 5"),
        ({"data": FAULTY, "id": "g"}, "id 'g' is missing"),
        ({"data": FAULTY, "target": "Y"}, "Did you mean 'y'"),
        ({"data": FAULTY, "test_data": FAULTY.drop("g")}, "lacks 'g'"),
        ({"target": Y, "sizes": (800, 100, 200)}, "add up to 1,100 rows, but there are 1,000"),
        ({"target": [0, 1]}, "Too few rows"),
        ({"target": Y, "group": Y}, "Too few rows or groups.*have 2"),
        ({"target": Y, "group": [1, 2]}, "target has 1,000, group has 2"),
        ({"target": "y"}, "no table"),
        ({"data": np.zeros((1000, 0)), "target": Y}, "no rows"),
        ({}, "nothing to split"),
        ({"group": []}, "Too few"),
        ({"time": []}, "Too few"),
        ({"time": [1, 1, 2, 2]}, "Too few different times"),
        ({"time": DAYS, "horizon": 3}, "needs a unit: 3d"),
        ({"time": DAYS, "horizon": "5d"}, "span too little"),
        ({"time": range(9), "horizon": "3d"}, "plain number"),
        ({"time": DAYS, "label_time": range(10)}, "both be dates"),
        ({"time": DAYS, "group": [1] * 10}, "--known-groups"),
        ({"target": Y, "horizon": "3d"}, "needs the time"),
        ({"target": Y, "validation_from": "b"}, "--test-data"),
    ],
)
def test_bad_input(arguments, message):
    with pytest.raises(InputError, match=message):
        split(**arguments)


def test_splitting_loads_no_heavy_library():
    code = (
        "import sys; from heldout.splitting import api, cross_validator;"
        "api.split(target=[0, 1] * 9); list(cross_validator.Folds(2).split(None, [0, 1] * 9));"
        "assert not {'sklearn', 'pandas', 'scipy.stats'} & set(sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
