import numpy as np

import heldout


def test_a_few_copies_do_not_let_a_lone_class_take_the_whole_range():
    random = np.random.default_rng(0)
    truth = np.r_[np.arange(800) % 6, 6]
    said = np.where(random.random(801) < 0.7, truth, random.integers(0, 6, 801))
    rows = np.r_[np.arange(801), np.arange(100)]

    def width(**units):
        scored = heldout.score(truth[rows], said[rows], task="multiclass", **units)
        return scored.metrics["balanced_accuracy"].high - scored.metrics["balanced_accuracy"].low

    assert width(group=rows) < 2 * width()


def test_a_lone_class_does_not_hide_a_clear_lead():
    random = np.random.default_rng(0)
    truth = np.r_[np.arange(600) % 3, 3]
    said = np.where(random.random(601) < 0.2, truth % 3, random.integers(0, 3, 601))
    scored = heldout.score(truth, said, task="multiclass")
    assert (scored.skewed, scored.headline, scored.verdict) == (True, "accuracy", "better")
