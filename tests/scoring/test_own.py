import numpy as np
import pytest

from heldout.scoring.api import score
from tests.scoring.samples import regression, width


def test_a_mean_and_a_total_get_the_textbook_standard_error():
    truth = np.arange(63.0)
    error = np.random.default_rng(0).choice([-1, 1], 63) + 5.0
    metrics = {"mean": lambda a, b: np.mean(b - a), "total": lambda a, b: np.sum(b - a)}
    found = score(truth, truth + error, metrics=metrics, task="regression").metrics
    expected = 4 * error.std(ddof=1) / 63**0.5
    assert width(found["mean"]) == pytest.approx(expected, rel=0.01)
    assert width(found["total"]) == pytest.approx(63 * expected, rel=0.02)


def test_the_interval_of_a_median_covers():
    """Leaving out one row at a time covers about 70% here."""
    rng, held = np.random.default_rng(0), 0
    for _ in range(60):
        truth = rng.normal(size=50)
        result = score(truth, truth + rng.normal(size=50), metrics=lambda a, b: np.median(a - b))
        held += result.metrics["custom"].low <= 0 <= result.metrics["custom"].high
    assert held >= 53


def test_a_function_that_half_of_the_rows_cannot_serve_still_gets_an_interval():
    truth, predicted = regression(100)
    marked = np.sort(truth)[-3]

    def error_at_the_top(true, said):
        return float(np.abs(true - said)[true >= marked].sum()) / int((true >= marked).sum())

    (found,) = score(truth, predicted, metrics=error_at_the_top).metrics.values()
    assert found.low < found.value < found.high


def test_a_share_near_1_reaches_further_down_than_up():
    truth = np.arange(200) % 2
    predicted = np.where(np.arange(200) < 4, 1 - truth, truth)
    (found,) = score(truth, predicted, metrics=lambda a, b: np.mean(a == b)).metrics.values()
    assert found.value - found.low > 1.3 * (found.high - found.value)
