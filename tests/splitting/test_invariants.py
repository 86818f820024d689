"""One suite over every mode: parts are disjoint, ties and time hold, and nothing else matters."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given, reject, settings
from hypothesis import strategies as st

from heldout.parts import Part
from heldout.splitting.cross_validator import Folds
from heldout.splitting.cutting.engine import TooFewUnitsError
from heldout.splitting.holdout import inner_holdout
from heldout.splitting.invariants import violations
from heldout.splitting.rows.strata import no_strata
from heldout.splitting.rows.structure import Structure
from tests.splitting.samples import assert_apart, modes, part_names, rows_of, table

tables = st.builds(table, st.integers(12, 400), st.integers(0, 999), st.sampled_from([8, 40, 2000]))


def names_or_reject(frame, **mode):
    try:
        return part_names(frame, **mode)
    except TooFewUnitsError:
        reject()


@settings(max_examples=120)
@given(tables, modes())
def test_a_holdout_keeps_ties_and_time_in_any_row_order(frame, mode):
    names = names_or_reject(frame, **mode)
    assert_apart(frame, mode, rows_of(names))
    wanted = {"train", "test"} | ({"validation"} if mode["sizes"] != (0.8, 0.2) else set())
    assert set(names) - ({"purged"} if "time" in mode else set()) == wanted
    shuffled = frame.sample(fraction=1, shuffle=True, seed=1)[frame.columns[::-1]]
    assert (part_names(shuffled, **mode) == names[shuffled["row"]]).all()


@settings(max_examples=12)
@given(tables, modes())
def test_csv_parquet_and_pandas_give_the_same_parts(tmp_path_factory, frame, mode):
    names, folder = names_or_reject(frame, **mode), tmp_path_factory.mktemp("formats")
    frame.write_csv(folder / "t.csv")
    frame.write_parquet(folder / "t.parquet")
    for source in (folder / "t.csv", folder / "t.parquet", frame.to_pandas()):
        assert (part_names(source, rows=len(frame), **mode) == names).all()


@given(tables, modes(), st.sampled_from(["a", "b", "both"]))
def test_each_of_two_sources_keeps_the_rules(frame, mode, validation_from):
    mode |= {"sizes": None}
    half = len(frame) // 2
    both = {"test_data": frame[half:], "validation_from": validation_from}
    names = names_or_reject(frame[:half], **mode, **both)
    first, second = names[:half], names[half:]
    assert_apart(frame[:half], mode, rows_of(first))
    assert_apart(frame[half:], mode, rows_of(second))
    assert set(first) - {"purged"} == {
        "train",
        "train_dev" if validation_from == "b" else "validation",
    }
    assert set(second) - {"purged", "validation"} == {"test"}
    assert ("validation" in second) == (validation_from != "a")


@settings(max_examples=80)
@given(tables, modes(), st.integers(2, 5), st.booleans())
def test_folds_keep_ties_and_time_in_any_row_order(frame, mode, count, sliding):
    shared = ("seed", "duplicates", "known_groups", "horizon", "embargo")
    scheme = "sliding" if sliding and "time" in mode else "auto"
    folds = Folds(count, scheme=scheme, **{name: mode[name] for name in shared if name in mode})
    mode["group"] = "g" if mode["group"] == "g+site" else mode["group"]

    def cut(rows):
        roles = [mode.get(role) for role in ("target", "group", "time", "label_time")]
        arrays = [None if name is None else rows[name] for name in roles]
        return list(folds.split(rows.select("x"), *arrays))

    try:
        pairs = cut(frame)
    except TooFewUnitsError:
        reject()
    assert len(pairs) == count
    for train, held in pairs:
        assert len(train) and len(held)
        assert_apart(frame, mode, [train, held])
    held = np.concatenate([rows for _, rows in pairs])
    assert len(set(held)) == len(held) and ("time" in mode or len(held) == len(frame))
    if mode["duplicates"] == "together" and mode["target"]:
        again = cut(frame.reverse())
        for (_, before), (_, after) in zip(pairs, again, strict=True):
            assert sorted(frame["x"][before]) == sorted(frame["x"].reverse()[after])


@given(tables, st.booleans(), st.booleans())
def test_stopping_rows_obey_groups_and_time(frame, grouped, timed):
    time = frame["t"].to_numpy().astype(float) if timed else None
    structure = Structure(
        Structure.plain(len(frame)).keys,
        groups=frame["g"].to_numpy() if grouped else None,
        time=time,
        label_time=time + 2 if timed else None,
    )
    fit, stop = inner_holdout(structure, frame["y"].to_numpy(), 0.2, seed=0)
    mode = {"group": "g" if grouped else None} | ({"time": "t", "horizon": 2} if timed else {})
    assert_apart(frame, mode, [fit, stop])
    assert len(fit) and (timed or len(fit) + len(stop) == len(frame))
    assert len(stop) or (grouped and timed)


def test_one_group_leaves_no_stopping_rows():
    structure = Structure(Structure.plain(9).keys, groups=np.zeros(9, int))
    fit, stop = inner_holdout(structure, no_strata(9), 0.2, seed=0)
    assert (len(fit), len(stop)) == (9, 0)


def test_violations_name_what_is_broken():
    keys, time = Structure.plain(4).keys, np.array([1.0, 2, 3, 4])
    parts = np.array([Part.TRAIN, Part.TRAIN, Part.PURGED, Part.TEST], np.uint8)
    assert violations(Structure(keys, groups=np.array([0, 0, 0, 1]), time=time), parts) == []
    assert (
        violations(Structure(keys, groups=np.array([0, 1, 2, 0]), known_groups=True), parts) == []
    )
    assert violations(Structure(keys, groups=np.array([0, 1, 2, 0])), parts) == [
        "Groups in more than one part: 1, with 2 rows."
    ]
    assert "copies" in violations(Structure(keys, copies=np.array([0, 1, 2, 1])), parts)[0]
    assert violations(Structure(keys, time=time, label_time=time + 2), parts) == [
        "Rows of earlier parts whose label is not known before test: 1."
    ]
    assert "3 have a part" in violations(Structure(keys), parts[:3])[0]
    assert "no known part" in violations(Structure(keys), parts + 9)[0]


def test_a_link_through_a_purged_row_and_between_sources_is_no_violation():
    keys = Structure.plain(3).keys
    linked = Structure(keys).grouped([np.array([0, 0, 1]), np.array([0, 1, 1])], known=False)
    assert violations(linked, np.array([Part.TRAIN, Part.PURGED, Part.TEST], np.uint8)) == []
    assert len(set(linked.take(np.array([0, 2])).groups)) == 2
    parts = np.array([Part.TRAIN, Part.TEST, Part.TEST], np.uint8)
    assert violations(Structure(keys, groups=np.array([0, 0, 1]), source=np.arange(3)), parts) == []
    assert violations(Structure(keys, groups=np.array([0, 1, 0]), source=np.arange(3)), parts)


# Made by arithmetic alone, so that no library's random numbers play a part.
ROW = np.arange(36)
GOLDEN_TABLE = pl.DataFrame(
    {
        "x": ROW % 31 * 1.5,
        "name": [f"名{row % 31}" for row in ROW],
        "y": ROW * ROW % 7 % 3,
        "g": ROW * ROW % 23,
        "t": ROW * 5 % 12,
    }
)


@pytest.mark.parametrize(
    ("mode", "expected"),
    [
        ({"target": "y"}, "..T...TvT..T...vvvvT.T..T....v...v.."),
        ({"target": "y", "seed": 1}, "..v..T..v...v...v.T..v..vv..TT..TTT."),
        ({"target": "x", "sizes": (0.75, 0.25)}, "T..T...T....T....T...T.....T.T..T..."),
        ({"target": "y", "group": "g"}, "....Tvv....TT....vvT.......Tvv....TT"),
        ({"target": "y", "stratify": "t"}, "..vvT.vv...v.T.....TT.v.T....v...T.T"),
        (
            {"target": "y", "drop": ["g", "t"], "duplicates": "together"},
            "v...T.T..v..T..v.v..v....TTT..vv...T",
        ),
        ({"target": "y", "time": "t", "horizon": 1}, "..T.v.-T.-.v..T.v.-T.-.v..T.v.-T.-.v"),
        ({"target": "y", "time": "t", "group": "g"}, "..T.----.T.-..T.v.v-.T.-.--.v.v---.-"),
    ],
)
def test_golden_assignments(mode, expected):
    letters = {"train": ".", "validation": "v", "test": "T", "purged": "-"}
    assert "".join(letters[name] for name in part_names(GOLDEN_TABLE, **mode)) == expected


@pytest.mark.parametrize(
    ("grouped", "expected"),
    [(False, [599824089, 598862662, 601283249]), (True, [599929941, 599930015, 600110044])],
)
def test_golden_folds_of_many_rows(grouped, expected):
    row = np.arange(60_000)
    folds = Folds(3).split(None, row * row % 11 % 3, row * row % 12_007 if grouped else None)
    assert [int(held.sum()) for _, held in folds] == expected
