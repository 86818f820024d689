import math
from datetime import timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from heldout.errors import InputError
from heldout.splitting.options import SplitOptions, parse_duration, parse_sizes


@pytest.mark.parametrize(
    ("given", "sizes"),
    [
        ("0.6,0.2,0.2", (0.6, 0.2, 0.2)),
        ("800/200", (800, 0, 200)),
        ("0.8, 0, 0.2", (0.8, 0, 0.2)),
        ("50%，25%，25%", (0.5, 0.25, 0.25)),
        ([900, 100], (900, 0, 100)),
        ((1 / 3, 1 / 3, 1 / 3), (1 / 3, 1 / 3, 1 / 3)),
    ],
)
def test_sizes(given, sizes):
    assert parse_sizes(given) == sizes


@pytest.mark.parametrize(
    "given",
    ["", "0.8", "0.5,0.2,0.2", "1,0,0", "0,0.5,0.5", "-1,2", "nan,1", "800,0.2", "a,b", 0.2],
)
def test_bad_sizes(given):
    with pytest.raises(InputError, match="sizes"):
        parse_sizes(given)


@pytest.mark.parametrize(
    ("given", "length"),
    [
        ("30d", timedelta(days=30)),
        ("1h 30min", timedelta(minutes=90)),
        ("1.5 Days", timedelta(hours=36)),
        ("6mo", timedelta(days=186)),
        ("250ms", timedelta(milliseconds=250)),
        (timedelta(hours=1), timedelta(hours=1)),
        ("2.5", 2.5),
        (0, 0),
    ],
)
def test_durations(given, length):
    assert parse_duration(given) == length


@pytest.mark.parametrize(
    "given", ["", "d", "3m", "-3d", "-1", "nan", "inf", "99999999999y", "3 dd"]
)
def test_bad_durations(given):
    with pytest.raises(InputError, match="duration"):
        parse_duration(given)


@settings(max_examples=300)
@given(st.text() | st.text("0123456789.,/%-e ") | st.lists(st.floats() | st.integers(), max_size=4))
def test_any_sizes_are_usable_or_refused(given):
    try:
        sizes = parse_sizes(given)
    except InputError:
        return
    assert sizes[0] > 0 and sizes[1] >= 0 and sizes[2] > 0
    assert math.isclose(sum(sizes), 1, abs_tol=2e-6) or all(size.is_integer() for size in sizes)
    assert SplitOptions(sizes=sizes).sizes == sizes


@settings(max_examples=300)
@given(st.text() | st.text("0123456789. -dhminosywe") | st.floats() | st.timedeltas())
def test_any_duration_is_usable_or_refused(given):
    try:
        length = parse_duration(given)
    except InputError:
        return
    assert 0 <= (length.total_seconds() if isinstance(length, timedelta) else length) < math.inf


@pytest.mark.parametrize(
    "bad",
    [{"seed": -1}, {"seed": 0.5}, {"folds": 1}, {"duplicates": "togther"}, {"window": "3d"}],
)
def test_bad_options(bad):
    with pytest.raises(InputError):
        SplitOptions(**bad)
