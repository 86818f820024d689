"""The gap between two scores: its interval, and whether it is large enough to matter."""

import math

from heldout.errors import InputError
from heldout.scoring.catalogue import METRICS
from heldout.selection.diagnosis.results import Gap, Level

_RANGES = {"mcc": (-1, 1), "r2": (-math.inf, 1)} | dict.fromkeys(
    ("log_loss", "brier", "rmse", "mae"), (0, math.inf)
)


def shortfall(metric: str, value: float) -> float:
    """How far a score is from perfect, so that every metric reads as an error."""
    return 1 - value if METRICS[metric].higher_is_better else value


def gap_between(metric: str, start: Level, end: Level) -> Gap:
    """The scores come from different rows, so their margins add in quadrature, each on the
    side that faces the limit in question (Zou and Donner's MOVER)."""
    size = shortfall(metric, end.value) - shortfall(metric, start.value)
    first, second = _margins(metric, start), _margins(metric, end)
    low = high = None
    if first and second:
        low = size - math.hypot(second[0], first[1])
        high = size + math.hypot(second[1], first[0])
    return Gap(start=start.stage, end=end.stage, size=size, low=low, high=high, code=None)


def check_best_possible(metric: str, value: float | None) -> None:
    low, high = _RANGES.get(metric, (0, 1))
    if value is not None and not low <= value <= high:
        raise InputError(
            f"--best-possible is a value of the selection metric, and {METRICS[metric].display} "
            f"lies between {low} and {high}, so it cannot be {value:g}. "
            "Give it on that scale, or name the metric that you mean with --metric."
        )


def _margins(metric: str, level: Level) -> tuple[float, float] | None:
    """How much smaller, and how much larger, the shortfall could be."""
    if level.low is None or level.high is None:
        # A ceiling is given as exact, and a flawless fit to the training rows has no spread.
        flawless = level.stage == "train" and shortfall(metric, level.value) < 1e-9
        return (0.0, 0.0) if flawless or level.stage == "best_possible" else None
    below, above = level.value - level.low, level.high - level.value
    return (above, below) if METRICS[metric].higher_is_better else (below, above)
