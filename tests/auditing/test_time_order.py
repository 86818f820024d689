from datetime import timedelta

import numpy as np
import polars as pl
import pytest

from heldout.errors import InputError
from tests.auditing.tables import drifting, findings

when = pl.col("when")


def disorder(parts, **options):
    return findings(parts, "time-order", **options)


def by_time(frame):
    return frame.head(600), frame.tail(200)


@pytest.mark.parametrize(
    "written", [when, when.dt.strftime("%Y%m%d").cast(pl.Float64), when.dt.strftime("%Y-W%V")]
)
def test_an_undeclared_time_under_a_random_split(written):
    (found,) = disorder(drifting().with_columns(when=written))
    assert (found.blocking, found.columns) == (True, ("when",))
    assert found.cost.with_leak > found.cost.without + 0.1


def test_a_numbered_period():
    assert (
        disorder(drifting().with_columns(week=when.dt.week()).drop("when"))[0].fix == "--time week"
    )


def test_a_date_that_costs_nothing_is_only_noted():
    (found,) = disorder(drifting(effect=0))
    assert (found.blocking, found.question, found.cost.material) == (False, False, False)


def test_a_date_of_birth_is_no_time():
    assert disorder(drifting().rename({"when": "birth_date"})) == ()


def test_a_split_by_time_is_not_blamed_for_another_date():
    frame = drifting().with_columns(joined=when.shuffle(0))
    assert disorder(by_time(frame)) == ()
    assert disorder(by_time(frame), time="when") == ()


def test_declared_time_lists_the_late_training_rows():
    train, test = by_time(drifting())
    (found,) = disorder((pl.concat([train, test.tail(2)]), test.head(150)), time="when")
    assert found.blocking
    assert found.cost is not None
    assert [(row.part, row.row) for row in found.rows] == [("train", 601), ("train", 602)]


@pytest.mark.parametrize("horizon", ["3d", timedelta(days=3)])
def test_label_windows_that_cross_the_cut(horizon):
    (found,) = disorder(by_time(drifting()), time="when", horizon=horizon)
    assert (found.blocking, found.row_count) == (True, 12)
    assert "not yet known" in found.message


def test_a_declared_time_must_be_one():
    with pytest.raises(InputError, match="must hold dates or numbers"):
        disorder(drifting().with_columns(when=pl.lit("soon")), time="when")


def test_a_duration_is_no_time():
    frame = drifting(effect=0).drop("when").with_columns(wait_time=pl.int_range(800) * 7 % 50)
    assert disorder(frame.with_columns(y=pl.col("y") + pl.col("wait_time"))) == ()


@pytest.mark.parametrize(("effect", "blocks"), [(0, False), (3, True)])
def test_groups_that_last_through_time_leave_rows_to_price_it_with(effect, blocks):
    frame = drifting(effect=effect).with_columns(who=np.arange(800) % 40)
    parts = frame.filter(pl.col("who") >= 8), frame.filter(pl.col("who") < 8)
    (found,) = disorder(parts, group="who")
    assert (found.blocking, found.cost.material) == (blocks, blocks)


def test_a_time_with_gaps_gets_no_option_that_the_split_would_refuse():
    (found,) = disorder(drifting().with_columns(pl.when(pl.int_range(800) % 40 > 0).then(when)))
    assert (found.blocking, found.fix_is_option) == (True, False)


def test_drift_among_the_early_rows_flatters_a_random_split_too():
    early = (pl.int_range(800) < 320) * 4 * (pl.int_range(800) / 25).sin()
    (found,) = disorder(drifting(effect=0).with_columns(y=pl.col("y") + early))
    assert found.blocking
    assert "across a cut in time" in found.message


def test_a_last_period_that_holds_half_of_the_rows_is_priced():
    year = np.repeat([2019, 2020, 2021, 2022], [100, 120, 180, 400])
    frame = drifting(effect=0).drop("when").with_columns(year=year)
    (found,) = disorder(frame.with_columns(y=pl.col("y") + 4 * (pl.col("year") == 2022)))
    assert (found.blocking, found.fix) == (True, "--time year")


def test_a_date_that_is_the_only_feature():
    assert disorder(drifting().select("when", "y"))[0].blocking
