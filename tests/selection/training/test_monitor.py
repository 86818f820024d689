import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from heldout.errors import InputError
from heldout.results import from_stored, to_stored
from heldout.selection.training.monitor import Monitor
from heldout.selection.training.results import TrainingCurve


def watched(train, validation, **settings):
    monitor = Monitor(**settings)
    for losses in zip(train, validation, strict=True):
        if monitor.report(*losses):
            break
    return monitor.curve()


def test_stops_when_patience_runs_out_and_names_the_best_epoch():
    monitor = Monitor(patience=2)
    told = [(monitor.report(0.5, loss), monitor.is_best) for loss in (0.9, 0.7, 0.8, 0.6, 0.7, 0.6)]
    assert [stop for stop, _ in told] == [False] * 5 + [True]
    assert [best for _, best in told] == [True, True, False, True, False, False]
    assert (monitor.curve().best_epoch, monitor.curve().stopped) == (4, "no-gain")


def test_trifling_gains_do_not_keep_a_run_alive():
    losses = [1.0] + [0.5 - 1e-6 * epoch for epoch in range(50)]
    curve = watched(losses, losses, patience=3)
    assert (len(curve.train), curve.best_epoch, curve.verdict) == (5, 5, None)


@pytest.mark.parametrize(
    ("train", "validation"),
    [(math.nan, 0.1), (math.inf, 0.1), (0.5, math.nan), (40.0, 0.1)],
)
def test_a_blow_up_stops_at_once_and_is_never_best(train, validation):
    curve = watched([1.0, 0.8, train, 0.1], [1.0, 0.9, validation, 0.1])
    assert (curve.stopped, curve.verdict, curve.best_epoch) == ("diverged", "diverged", 2)
    assert from_stored(to_stored(curve), TrainingCurve) == curve
    assert "Divide the learning rate" in repr(curve)


def test_a_loss_that_creeps_upward_has_diverged():
    losses = np.linspace(1, 2, 8)
    assert watched(losses, losses, patience=5).verdict == "diverged"


def test_the_initial_loss_reveals_a_blow_up_in_the_first_epoch():
    curve = watched([90.0, 50.0], [80.0, 40.0], initial_loss=0.7)
    assert (curve.verdict, curve.best_epoch) == ("diverged", None)


@pytest.mark.parametrize("slope", [1e-2, 1e-6])
def test_a_straight_descent_crawls(slope):
    losses = 0.7 - slope * np.arange(30)
    assert watched(losses, losses).verdict == "slow-convergence"


EPOCHS = np.arange(1, 41)


@pytest.mark.parametrize(
    ("train", "validation"),
    [
        pytest.param(0.3 + 0.8**EPOCHS, 0.4 + 0.8**EPOCHS, id="settled"),
        pytest.param(1 / EPOCHS, 1 / EPOCHS, id="a long tail"),
        pytest.param(1 - 0.02 * EPOCHS, 0.7 + 0.001 * (EPOCHS - 9) ** 2, id="overfitting"),
        pytest.param(-3 + 0.8**EPOCHS, -2 + 0.8**EPOCHS, id="negative losses"),
        pytest.param([1, 0.9], [1, 0.9], id="too short to scorer"),
    ],
)
def test_a_sound_rate_gets_no_verdict(train, validation):
    assert watched(train, validation).verdict is None


@given(st.lists(st.floats(0.01, 10), min_size=1, max_size=30), st.integers(1, 8))
def test_the_best_epoch_has_the_lowest_validation_loss_seen(losses, patience):
    curve = watched([1.0] * len(losses), losses, patience=patience)
    assert curve.best_epoch == np.argmin(curve.validation) + 1
    assert len(curve.train) <= curve.best_epoch + patience


def test_bad_input_is_named():
    with pytest.raises(InputError, match="validation loss must be one number"):
        Monitor().report(0.5, [0.4, 0.9])
    with pytest.raises(InputError, match="patience"):
        Monitor(patience=0)
    with pytest.raises(InputError, match="every epoch"):
        watched([1, 1], [1, None])
