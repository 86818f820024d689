import math

from hypothesis import given
from hypothesis import strategies as st

from heldout.report.charts import MOST_POINTS, axis, drawn, path, scale
from heldout.scoring.results import Estimate

VALUES = st.lists(st.one_of(st.none(), st.floats(), st.floats(-10, 10), st.integers(0, 10**7)))


@given(VALUES, st.booleans())
def test_an_axis_holds_its_values_between_a_few_distinct_ticks(values, whole):
    made = axis("", values, whole)
    slack = 1e-9 * (made.high - made.low)
    assert 2 <= len(made.ticks) <= 8
    assert len({text for _, text in made.ticks}) == len(made.ticks)
    for value in values:
        if value is not None and abs(value) < 1e300:
            assert made.low - slack <= value <= made.high + slack
            assert 0 <= made.place(value) <= 100


def test_ticks_are_round_numbers():
    assert [text for _, text in axis("", [0.913, 0.987]).ticks][::2] == ["0.90", "0.94", "0.98"]
    assert [text for _, text in axis("", [0, 2], whole=True).ticks] == ["0", "1", "2"]


def test_a_long_path_keeps_its_ends_and_drops_its_gaps():
    points = path(range(10_001), [None, math.inf, *range(9_999)])
    assert (len(points), points[0], points[-1]) == (MOST_POINTS, (2, 0), (10_000, 9_998))


def test_an_interval_is_drawn_to_scale():
    picture = drawn(Estimate(0.8, 0.7, 0.9), scale([], 0.5, 1, margin=0), "test", reference=0.4)
    assert (picture.low, picture.value, picture.high, picture.reference) == (40, 60, 80, None)
