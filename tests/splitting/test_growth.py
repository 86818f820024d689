import numpy as np
import polars as pl
import pytest
from hypothesis import given, reject, settings
from hypothesis import strategies as st

from heldout.errors import RefusedError
from heldout.parts import Part
from heldout.splitting.cutting.engine import TooFewUnitsError
from heldout.splitting.invariants import violations
from heldout.splitting.later import growth, refilling
from heldout.splitting.later.moving import move_rows
from heldout.splitting.options import SplitOptions, parse_sizes
from heldout.splitting.rows.index import row_index, row_keys, structure_of
from heldout.splitting.table_split import split_table
from heldout.tables.reading import read_table
from heldout.tables.roles import Roles, as_names, group_keys
from tests.splitting.samples import assert_apart, modes, rows_of, table


class Rows:
    """The little of a study that placing and moving rows need."""

    def __init__(self, frame, sizes=None, seed=0, duplicates="auto", **roles):
        self.options = SplitOptions(sizes=parse_sizes(sizes), seed=seed, duplicates=duplicates)
        groups = group_keys(roles.pop("group", None), frame.columns)
        lists = {name: as_names(roles.pop(name, None)) for name in ("drop", "stratify")}
        texts = {name: str(roles.pop(name)) for name in ("horizon", "embargo") if roles.get(name)}
        self.frame, self.roles = frame, Roles(groups=groups, **lists, **roles | texts)
        first = split_table(read_table(frame), self.roles, self.options)
        self.target, self.index, self.parts = first.target, first.index, first.parts

    def add(self, frame, to=None):
        index, both = row_index(read_table(frame), self.roles), pl.concat([self.frame, frame])
        features = read_table(both).values(self.roles.features(both.columns))
        placed = growth.place_new_rows(
            *(self.index.lazy(), self.parts, index, row_keys(index)),
            *(self.roles, self.target, self.options, to),
            features=lambda: features,
        )
        self.parts = np.concatenate([self.parts, placed.parts])
        self.parts[placed.purged] = Part.PURGED
        self.frame = both
        self.index = pl.concat([self.index, placed.index], how="diagonal_relaxed")
        return placed

    def move(self, part, to):
        self.parts = move_rows(self.structure, self.parts, self.parts == part, to)

    @property
    def structure(self):
        return structure_of(self.index, self.roles)

    @property
    def names(self):
        return np.array([str(Part(part)) for part in self.parts], object)

    @property
    def letters(self):
        return "".join(".vTd-?f"[part] for part in self.parts)


def plain(start, stop, **columns):
    row = np.arange(start, stop)
    return pl.DataFrame({"x": row / 7, "y": (row % 5 == 0) * 1, **columns})


def days(start, stop):
    return plain(start, stop, t=np.arange(start, stop))


ADD = st.tuples(st.just("add"), st.sampled_from([None, None, *list(Part)[:3]]), st.integers(0, 1))
MOVE = st.tuples(st.just("move"), st.sampled_from(list(Part)[:3]), st.sampled_from(list(Part)[:3]))


@settings(max_examples=70)
@given(
    st.integers(0, 999),
    st.sampled_from([30, 3000]),
    modes(),
    st.lists(ADD | MOVE, min_size=2, max_size=4),
)
def test_no_sequence_of_steps_breaks_an_invariant(seed, groups, mode, steps):
    frame = table(240, seed, groups)
    try:
        rows = Rows(frame[:120], **mode)
    except TooFewUnitsError:
        reject()
    for number, (verb, to, detail) in enumerate(steps):
        before = rows.parts
        try:
            if verb == "move":
                rows.move(detail, to)
            else:
                later = pl.col("t", "known") + detail * 30 * (number + 1)
                placed = rows.add(frame.slice(120 + 30 * number, 30).with_columns(later), to)
                changed = np.flatnonzero(rows.parts[: len(before)] != before)
                assert changed.tolist() == placed.purged.tolist()
                assert "time" in mode or not len(changed)
                assert to is None or set(placed.parts) <= {to, Part.PURGED}
        except RefusedError:
            assert verb == "move" or to is not None
        assert_apart(rows.frame, mode, rows_of(rows.names))
        assert violations(rows.structure, rows.parts) == []


def test_one_more_row_moves_no_earlier_row():
    rows = Rows(plain(0, 1000), target="y")
    before = rows.parts.copy()
    assert len(rows.add(plain(1000, 1001)).purged) == 0
    assert (rows.parts[:1000] == before).all() and rows.parts[1000] <= Part.TEST


@pytest.mark.parametrize("batch", [1, 50])
def test_auto_keeps_sizes_and_classes(batch):
    rows = Rows(plain(0, 50), target="y")
    for start in range(50, 100, batch):
        rows.add(plain(start, start + batch))
    assert np.abs(np.bincount(rows.parts) - [60, 20, 20]).max() <= (batch == 1)
    assert np.abs(np.bincount(rows.parts, rows.frame["y"]) - [12, 4, 4]).max() <= 1


def test_a_large_study_balances_the_batch_without_reading_its_labels(monkeypatch):
    monkeypatch.setattr(refilling, "_MOST_LABELS_READ", 10)
    placed = Rows(plain(0, 100), target="y").add(plain(100, 200))
    assert np.bincount(placed.parts, plain(100, 200)["y"]).tolist() == [12, 4, 4]


def test_auto_refills_an_emptied_test():
    rows = Rows(plain(0, 100), target="y")
    rows.move(Part.TEST, Part.TRAIN)
    assert np.bincount(rows.add(plain(100, 110)).parts).argmax() == Part.TEST


def test_rows_join_their_group_and_a_request_against_that_is_refused():
    rows = Rows(plain(0, 100, g=np.arange(100) // 5), target="y", group="g")
    new = plain(100, 120, g=np.arange(20))
    with pytest.raises(RefusedError, match=r"16 of the 20 new rows.*12 in train, 4 in validation"):
        rows.add(new, Part.TEST)
    assert (rows.add(new).parts == rows.parts[:100:5]).all()


def test_a_row_that_links_two_parts_is_purged_alone():
    rows = Rows(plain(0, 20, g=np.arange(20), h=np.arange(20)), target="y", group=["g", "h"])
    train, test = rows.letters.index("."), rows.letters.index("T")
    new = plain(20, 23, g=[train, train, 99], h=[test, 98, 98])
    with pytest.raises(RefusedError, match="1 of the 3"):
        rows.add(new, Part.TRAIN)
    placed = rows.add(new)
    assert rows.letters[20:] == "-.." and "join two parts: 1" in placed.notes[0]


def test_copies_join_their_twins_and_coincidences_do_not():
    random = np.random.default_rng(0)
    frame = pl.DataFrame(random.normal(size=(200, 4))).with_columns(y=np.arange(200) % 2)
    rows = Rows(frame, target="y")
    assert (rows.add(frame[:40]).parts == rows.parts[:40]).all()
    assert (rows.add(frame[20:60]).parts == rows.parts[20:60]).all()
    coarse = pl.DataFrame(random.integers(0, 2, (300, 4)), schema=["a", "b", "c", "y"])
    assert set(Rows(coarse[:200], target="y").add(coarse[200:], Part.TEST).parts) == {Part.TEST}


def test_unlabelled_rows_are_pending():
    new = plain(50, 53).with_columns(y=pl.Series([1, None, 0]))
    assert Rows(plain(0, 50), target="y").add(new, Part.TRAIN).parts.tolist() == [0, 5, 0]


def test_in_time_rows_go_by_their_date():
    rows = Rows(days(0, 20), target="y", time="t", horizon=1)
    assert rows.letters == "..........-vvvv-TTTT"
    rows.add(plain(20, 25, t=[3, 10, 12, 17, 40]))
    assert rows.letters[20:] == ".-vTT"
    with pytest.raises(RefusedError, match="2 of the 2 new rows cannot go to train"):
        rows.add(days(50, 52), Part.TRAIN)
    with pytest.raises(RefusedError, match="no newer than"):
        rows.add(plain(60, 61, t=[14]), Part.TEST)


def test_moving_the_test_rolls_every_cut_forward():
    rows = Rows(days(0, 20), target="y", time="t", horizon=1)
    rows.move(Part.TEST, Part.VALIDATION)
    assert rows.letters == "...............-vvvv"
    assert rows.add(days(20, 23)).purged.tolist() == [19]
    assert rows.letters == "...............-vvv-TTT"
    rows.move(Part.VALIDATION, Part.TRAIN)
    assert rows.letters == "...................-TTT"
    with pytest.raises(RefusedError, match="no row to train on"):
        rows.move(Part.TRAIN, Part.VALIDATION)


def test_forward_rows_of_a_group_in_training_cannot_become_the_test():
    rows = Rows(plain(0, 50, g=np.arange(50) // 5), target="y", group="g")
    rows.parts[rows.letters.index(".")] = Part.FORWARD
    with pytest.raises(RefusedError, match="1 rows cannot move to test"):
        rows.move(Part.FORWARD, Part.TEST)
    rows.move(Part.FORWARD, Part.TRAIN)
    assert "f" not in rows.letters


def test_training_rows_cannot_become_a_test_that_precedes_validation():
    rows = Rows(days(0, 20), target="y", time="t")
    with pytest.raises(RefusedError, match="no older than"):
        move_rows(rows.structure, rows.parts, np.arange(20) < 3, Part.TEST)


def test_forward_rows_join_their_group_and_are_purged_if_they_would_join_two_parts():
    frame = pl.DataFrame({"g": np.arange(80) // 4, "x": np.arange(80.0), "y": np.arange(80) % 2})
    rows = Rows(frame, target="y", group="g")
    waiting = np.where(np.arange(80) % 4 == 0, np.uint8(Part.FORWARD), rows.parts)
    forward = waiting == Part.FORWARD
    assert np.array_equal(move_rows(rows.structure, waiting, forward, Part.TRAIN), rows.parts)

    bridge, trained = (np.argmax(rows.parts == part) for part in (Part.TEST, Part.TRAIN))
    devices = np.arange(80)
    devices[bridge] = trained + 1
    linked = rows.structure.grouped([np.arange(80) // 4, devices], known=False)
    rows.parts[bridge] = Part.PURGED
    assert np.array_equal(move_rows(linked, waiting, forward, Part.TRAIN), rows.parts)


@given(st.data(), st.sampled_from([Part.TRAIN, Part.VALIDATION]), st.booleans())
def test_forward_rows_can_always_leave_without_breaking_a_rule(data, to, timed):
    groups = np.arange(60) // 3
    frame = pl.DataFrame({"g": groups, "h": (np.arange(60) + 1) // 2 * (groups % 2 * 2 - 1)})
    frame = frame.with_columns(t=np.arange(60.0), y=np.arange(60) % 2)
    rows = Rows(frame, target="y", group=["g", "h"], time="t" if timed else None)
    forward = np.isin(np.arange(60), data.draw(st.lists(st.integers(1, 59), max_size=15)))
    rows.parts[forward] = Part.FORWARD
    try:
        moved = move_rows(rows.structure, rows.parts, forward, to)
    except RefusedError:
        assert timed
        reject()
    assert Part.FORWARD not in moved
    assert not violations(rows.structure, moved)
