import time

import numpy as np
import pytest

from heldout.errors import RefusedError
from heldout.parts import Part
from heldout.selection.training.loop import Schedule, run_epochs
from heldout.selection.training.monitor import Monitor
from heldout.selection.training.steps import Rows


class Spy:
    """Its one output is the number of steps taken. It notes the rows that each phase reads."""

    def __init__(self):
        self.steps, self.trained_on, self.read = 0, [], []

    def step(self, features, labels, rate):
        self.steps += 1
        self.trained_on += features[:, 0].tolist()
        return 1.0

    def forward(self, features):
        self.read += features[:, 0].tolist()
        return np.full((len(features), 1), self.steps, np.float32)

    def snapshot(self):
        return lambda _, steps=self.steps: steps


def numbered(start, stop, part, label=0.0):
    return Rows(np.arange(start, stop)[:, None], np.full(stop - start, label, np.float32), part)


def run(validation, **schedule):
    spy, monitor = Spy(), Monitor(patience=2)
    schedule = Schedule(**{"rate": 0.1, "epochs": 50, "batch_size": 5} | schedule)
    best, ended = run_epochs(spy, numbered(0, 11, Part.TRAIN), validation, schedule, monitor)
    return spy, best(None), monitor.curve(ended)


def test_each_phase_reads_its_own_rows_and_the_best_weights_come_back():
    spy, steps_kept, curve = run(numbered(11, 15, Part.VALIDATION, label=6))
    assert (steps_kept, curve.best_epoch, curve.stopped) == (6, 3, "no-gain")
    assert curve.validation == (16, 4, 0, 4, 16)
    assert sorted(spy.trained_on) == sorted(list(range(11)) * 5)
    assert spy.read == list(range(11, 15)) * 5


def test_without_validation_rows_every_epoch_is_run():
    spy, steps_kept, curve = run(None, epochs=7)
    assert (steps_kept, curve.best_epoch, curve.validation, spy.read) == (14, 7, (), [])


def test_a_deadline_ends_the_run_within_an_epoch():
    spy, _, curve = run(numbered(11, 15, Part.VALIDATION), deadline=time.monotonic())
    assert (spy.steps, curve.stopped) == (1, "deadline")


@pytest.mark.parametrize("parts", [Part.TEST, np.array([0, 1, 2], np.uint8)])
def test_test_rows_are_refused(parts):
    with pytest.raises(RefusedError, match="test rows"):
        numbered(0, 3, parts)
