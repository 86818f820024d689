"""The threshold that best serves a goal."""

import numpy as np

from heldout.errors import InputError
from heldout.numeric import Array
from heldout.scoring.metrics.ranking import Ranking
from heldout.scoring.options import ThresholdGoal
from heldout.scoring.results import Threshold

_ROUNDING = 1e-12


def choose_threshold(
    is_positive: Array, probability: Array, goal: ThresholdGoal, weight: Array | None = None
) -> Threshold:
    """The best precision at a minimum recall, the best recall at a minimum precision, or best F1.

    The threshold lies midway between the last row that it takes and the first that it leaves.
    """
    is_positive = np.asarray(is_positive, bool)
    if weight is not None:
        is_positive, probability, weight = (
            a[weight > 0] for a in (is_positive, probability, weight)
        )
    if not is_positive.any():
        raise InputError(
            "A threshold cannot be chosen on rows that hold no positive. "
            "Add positive rows, or leave out the goal."
        )
    ranking = Ranking(is_positive, probability, weight)
    found, false = ranking.true_positives[:-1], ranking.false_positives[:-1]
    precision, recall = found / (found + false), found / ranking.positives
    level, met = _best_level(precision, recall, goal)
    last = ranking.level_ends[level]
    taken, left = ranking.sorted_probability(np.array([last, min(last + 1, len(ranking) - 1)]))
    midway = (taken + left) / 2
    value = float(midway if midway > left else taken)
    return Threshold(value, goal, met, float(precision[level]), float(recall[level]))


def _best_level(precision: Array, recall: Array, goal: ThresholdGoal) -> tuple[int, bool]:
    if goal.min_recall is not None:
        return _last_best(np.where(recall >= goal.min_recall - _ROUNDING, precision, -1)), True
    if goal.min_precision is None:
        return _last_best(precision * recall / (precision + recall)), True
    enough = precision >= goal.min_precision - _ROUNDING
    return _last_best(enough if enough.any() else precision), bool(enough.any())


def _last_best(merit: Array) -> int:
    """Of equally good levels, the one with the most recall."""
    return len(merit) - 1 - int(merit[::-1].argmax())
