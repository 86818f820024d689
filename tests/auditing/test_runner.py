import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import heldout
from heldout.auditing.api import audit
from heldout.auditing.results import Audit
from heldout.auditing.runner import run_checks
from heldout.auditing.subject import Subject
from heldout.errors import InputError
from heldout.parts import Part
from heldout.results import from_stored, to_stored
from heldout.tables.labels import infer_target
from heldout.tables.roles import Roles
from tests.auditing.tables import at_random, drifting, findings, honest, noise, visits


def sealed(train, test, roles=None, **more):
    parts = {Part.TRAIN: train, Part.TEST: test.drop("y")}
    return Subject(parts, roles or Roles(target="y"), infer_target(train["y"]), **more)


def test_a_clean_split_has_no_findings():
    result = audit(*at_random(honest(4000)), target="y")
    assert result.findings == ()
    assert "nothing found" in repr(result)


def test_the_audit_is_deterministic_and_can_be_stored():
    parts = at_random(visits().with_columns(z=pl.col("y") * 2))
    result = audit(*parts, target="y")
    assert [found.code for found in result.blocking] == ["target-leak", "shared-groups"]
    assert result == audit(*parts, target="y") == from_stored(to_stored(result), Audit)
    first = result.to_dict()["findings"][0]
    assert {"code", "blocking", "columns", "rows", "cost", "fix"} <= first.keys()
    assert {"metric", "with", "without"} <= first["cost"].keys()


def test_labels_spelt_otherwise_are_seen_from_class_counts_alone():
    train, test = at_random(honest().with_columns(y=pl.format("{}50K", pl.col("y") > 0)))
    subject = sealed(train, test, test_classes={"true50K.": 70, "false50K.": 80}, two_sources=True)
    (found,) = run_checks(subject, "label-mismatch").findings
    assert found.blocking
    assert "'false50K.' probably means 'false50K'" in found.fix


def test_one_row_of_a_new_class_does_not_block():
    train, test = at_random(honest(task="binary"))
    test[0, "y"] = -1.0
    (found,) = findings((train, test), "label-mismatch")
    assert not found.blocking


def test_labels_of_another_type_are_a_finding_and_not_an_error():
    train, test = at_random(honest(task="binary"))
    test = test.with_columns(
        y=pl.when(pl.col("y") == 1).then(pl.lit("sick")).otherwise(pl.lit("well"))
    )
    assert [found.code for found in audit(train, test, target="y").blocking] == ["label-mismatch"]


def test_amounts_in_other_units():
    train, test = at_random(honest().with_columns(pl.col("y") + 30))
    assert findings((train, test.with_columns(pl.col("y") * 1000)), "label-mismatch")[0].blocking


def test_two_sources_block_on_one_copy_and_keep_the_test_rows_discreet():
    frame = honest().with_columns(z=2 * pl.col("y"), note=pl.col("y"))
    train, test = frame.head(500), pl.concat([frame.tail(100), frame.head(1)])
    numbers = {Part.TEST: np.arange(101) + 1001}
    roles = Roles(target="y", drop=("note",))
    result = run_checks(sealed(train, test, roles, two_sources=True, row_numbers=numbers))
    found = next(one for one in result.blocking if one.code == "duplicate-rows")
    assert (found.rows[0].row, found.fix_is_option) == (1101, False)
    twin, copy = found.examples[0]
    assert {"y", "z"} <= twin.cells.keys()
    assert copy.cells.keys() == {"a", "b", "c", "d"}


def test_a_shift_in_one_column_and_one_that_only_a_classifier_sees():
    train, test = at_random(honest(3000))
    (found,) = findings((train, test.with_columns(pl.col("d") + 1)), "shift")
    assert (found.columns, found.blocking) == (("d",), False)
    (found,) = findings((train, test.with_columns(d="c")), "shift")
    assert found.columns == ()
    assert "tells them apart" in found.message


def test_noise_in_many_columns_is_no_shift():
    frame = pl.DataFrame(np.random.default_rng(0).normal(size=(240, 400)))
    result = audit(frame.head(140), frame.tail(100), checks="shift")
    assert (result.findings, len(result.sampled)) == ((), 1)


def test_normalising_one_side_is_one_finding():
    train, test = at_random(honest().with_columns(pl.exclude("y") * 10 + 100))
    features = pl.exclude("y")
    test = test.with_columns((features - features.mean()) / features.std())
    found = [one for one in audit(train, test, target="y").findings if one.code != "small-test"]
    assert [(one.code, one.columns) for one in found] == [("scale-mismatch", tuple("abcd"))]


def test_a_feature_that_the_test_rows_lack():
    train, test = at_random(honest())
    assert audit(train, test.drop("y", "d"), target="y").blocking[0].fix == "--drop d"


def test_a_small_test():
    frame = honest(task="binary")
    (found,) = findings((frame.head(570), frame.tail(30)), "small-test")
    assert not found.blocking


def test_without_a_target_copies_are_found_and_the_rest_is_listed_as_skipped():
    frame = honest()
    result = audit(frame.head(500), frame.tail(200))
    assert [(one.code, one.cost) for one in result.blocking] == [("duplicate-rows", None)]
    assert {"target-leak", "label-mismatch"} <= {limit.check for limit in result.skipped}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"target": "Y"}, "Did you mean 'y'"),
        ({"checks": ["leak"]}, "no check 'leak'"),
        ({"group": "d"}, "no column 'd'"),
        ({"group_pattern": "x"}, "folders of images"),
    ],
)
def test_bad_input(options, message):
    with pytest.raises(InputError, match=message):
        audit(honest(), honest(seed=1).drop("d"), **options)


ODD_COLUMNS = {
    "*": pl.lit(None, pl.Float64),
    "same": pl.lit("same"),
    "^a$": pl.when(pl.col("a") > -2).then((pl.col("y") * 2).round(1)),
    "huge": pl.col("a") * 1e300,
    "endless": pl.when(pl.col("b") > 0).then(float("inf")).otherwise("b"),
    "flag": pl.when(pl.col("c") > 0).then(pl.col("d") > 0),
    "date": pl.datetime(2024, 1, 1) + pl.duration(days=(pl.col("a") * 3).cast(pl.Int64)),
    "patient id": (pl.col("a") * 4).round(),
    "label": pl.col("y").cast(pl.String),
    "value": pl.int_range(pl.len()),
}


@settings(max_examples=12)
@given(
    st.sampled_from([4, 25, 120]),
    st.sampled_from([1, 40]),
    st.sets(st.sampled_from(sorted(ODD_COLUMNS))),
    st.sampled_from(["regression", "binary", "multiclass"]),
    st.sampled_from([{}, {"group": "g"}, {"time": "g"}, {"drop": ["a", "b", "c", "d", "g"]}]),
)
def test_odd_tables_are_audited_and_every_blocking_cost_is_sound(rows, held, odd, task, roles):
    frame = honest(rows + held)
    labels = {"regression": pl.col("y"), "binary": pl.int_range(pl.len()) == 1}
    frame = frame.with_columns(
        y=labels.get(task, pl.int_range(pl.len()) % 3), g=noise(frame).round()
    )
    frame = frame.with_columns(ODD_COLUMNS[name].alias(name) for name in sorted(odd))
    result = audit(frame.head(rows), frame.tail(held + 1), target="y", task=task, **roles)
    assert from_stored(to_stored(result), Audit) == result
    for found in result.findings:
        assert not (found.blocking and found.question)
        assert (
            found.cost is None
            or not found.cost.material
            or found.cost.with_leak >= found.cost.without
        )


def test_swapped_classes():
    train, test = at_random(honest(task="binary"))
    assert findings((train, test), "label-mismatch") == ()
    (found,) = findings((train, test.with_columns(y=1 - pl.col("y"))), "label-mismatch")
    assert found.blocking
    assert "swapped" in found.message


def test_no_test_label_can_move_the_audit_of_a_study(tmp_path):
    frame = visits().with_columns(z=pl.col("y") * 2, when=drifting(600)["when"])
    train, test = at_random(frame)
    test = pl.concat([test, train.head(30)])
    audits = []
    for name, labels in {"true": test["y"], "shuffled": test["y"].shuffle(0)}.items():
        given = test.with_columns(y=labels)
        study = heldout.Study.create(tmp_path / name, train, test_data=given, target="y")
        audits.append(study.audit().findings)
    assert len(audits[0]) >= 3
    assert audits[0] == audits[1]


def test_files_are_read_as_a_split_reads_them(tmp_path):
    frame = honest().with_columns(who=(pl.int_range(600) % 60).cast(pl.String).str.zfill(3))
    train, test = at_random(frame)
    saved_again = test.with_columns(pl.col("who").cast(pl.Int64))
    for name, part in {"train": train, "test": saved_again}.items():
        part.write_csv(tmp_path / f"{name}.csv")
    (found,) = findings(
        (tmp_path / "train.csv", tmp_path / "test.csv"), "shared-groups", group="who"
    )
    assert found.row_count == len(test)


def test_folders_of_parquet_files_are_tables(tmp_path):
    for name, part in zip(("train", "test"), at_random(visits()), strict=True):
        (tmp_path / name).mkdir()
        part.write_parquet(tmp_path / name / "part-0.parquet")
    assert findings((tmp_path / "train", tmp_path / "test"), "shared-groups")[0].blocking
