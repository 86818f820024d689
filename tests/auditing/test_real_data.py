"""Public tables with known faults, audited with only the target named."""

import pytest

import heldout
from heldout.auditing.api import audit
from heldout.tables.reading import read_table
from tests.auditing.tables import at_random


@pytest.fixture
def audited(real_file):
    def run(name, target=None):
        frame = read_table(real_file(name)).frame()
        return audit(*at_random(frame), target=target or frame.columns[-1])

    return run


def named(findings):
    return [(found.code, *found.columns) for found in findings]


@pytest.mark.parametrize(
    ("name", "target", "fault"),
    [
        ("parkinsons_updrs.data", "total_UPDRS", ("shared-groups", "subject#")),
        ("titanic3.csv", "survived", ("target-leak", "boat")),
        ("SeoulBikeData.csv", "Rented Bike Count", ("time-order", "Date")),
        ("winequality-white.csv", "quality", ("duplicate-rows",)),
    ],
)
def test_the_known_fault_comes_first(audited, name, target, fault):
    assert named(audited(name, target).blocking)[0] == fault


def test_bike_hire(audited):
    result = audited("bike_hour.csv", "cnt")
    assert named(result.findings) == [
        ("target-leak", "casual", "registered"),
        ("time-order", "dteday"),
    ]
    assert result.findings[0].blocking


def test_the_length_of_a_call_is_asked_about(audited):
    (found,) = audited("bank-additional.csv", "y").findings
    assert (found.columns, found.question) == (("duration",), True)


@pytest.mark.parametrize(
    ("name", "target"),
    [("crx.data", None), ("mammography.csv", None), ("penguins_raw.csv", "Species")],
)
def test_nothing_blocks(audited, name, target):
    assert audited(name, target).blocking == ()


def test_the_published_census_split(real_file):
    train, test = real_file("adult/adult.data"), real_file("adult/adult.test")
    result = audit(train, test, target="column_15")
    assert named(result.blocking) == [("label-mismatch", "column_15")]
    assert "shift" not in [found.code for found in result.findings]


def test_the_published_occupancy_split(real_file):
    train, test = (real_file(f"occupancy/{name}.txt") for name in ("datatraining", "datatest2"))
    result = audit(train, test, target="Occupancy")
    assert [(found.code, found.blocking) for found in result.findings] == [("shift", False)]


def test_the_fix_for_copies_leaves_none_and_a_dropped_duration_is_no_group(real_file, tmp_path):
    bank = real_file("bank-additional.csv")
    study = heldout.Study.create(tmp_path / "s", bank, target="y", seed=2, drop="duration")
    assert {found.fix for found in study.audit().findings} == {"--near-duplicates"}
    study.resplit(near_duplicates=True)
    assert study.audit().findings == ()


@pytest.mark.parametrize("seed", [1, 3, 22])
def test_a_few_penguins_lost_across_a_cut_in_time_do_not_block(real_file, seed):
    frame = read_table(real_file("penguins_raw.csv")).frame()
    parts = heldout.split(frame, target="Species", seed=seed)
    sides = (frame[rows] for rows in (parts.train, parts.test, parts.validation))
    assert audit(*sides, target="Species", checks="time-order").blocking == ()
