"""Would more rows help? The same recipe is fitted on an eighth, a quarter and half of them."""

from collections.abc import Callable

import numpy as np
from joblib import Parallel, delayed

from heldout.numeric import Array, Positions
from heldout.phrases import Phrase, say
from heldout.scoring.catalogue import METRICS
from heldout.scoring.comparison import paired_difference
from heldout.scoring.evaluation import metric_value
from heldout.scoring.inputs import Predictions, constant_predictions
from heldout.scoring.results import Estimate
from heldout.selection.diagnosis.gaps import shortfall
from heldout.selection.diagnosis.results import LearningCurve
from heldout.splitting.rows.structure import Structure
from heldout.tables.hashing import mix
from heldout.tables.target import Target

Predict = Callable[[Positions], Predictions]

_SHARES = (0.125, 0.25, 0.5)
_FEWEST_ROWS = 20
_TRAINING_ROWS_SCORED = 2000
# Shares of the error that a doubling of the rows removes: at least, to count as a gain that is
# still to be had; and at the very most, to count as none.
_WORTHWHILE_GAIN, _SLIGHT_GAIN = 0.02, 0.05


def learning_curve(
    metric: str,
    target: Target,
    labels: Array,
    structure: Structure,
    train_rows: Positions,
    held_rows: Positions,
    fit: Callable[[Positions], Predict],
    *,
    full: Predict | None = None,
    seed: int = 0,
    threads: int = 1,
) -> LearningCurve | None:
    """None if the rows are too few to halve.

    `full` is the model already fitted on all of `train_rows`, if there is one.
    """
    subsets = [
        *nested_subsets(structure, labels, train_rows, bool(target.classes), seed),
        train_rows,
    ]
    if len(subsets) == 1:
        return None

    def measure(rows: Positions) -> tuple[float | None, Predictions]:
        predict = full if full and rows is train_rows else fit(rows)
        seen = np.random.default_rng(seed).permutation(rows)[:_TRAINING_ROWS_SCORED]
        return metric_value(metric, target, labels[seen], predict(seen)), predict(held_rows)

    largest_first = Parallel(threads, backend="threading")(map(delayed(measure), subsets[::-1]))
    train_scores, held = zip(*largest_first[::-1], strict=True)
    truth = labels[held_rows]
    scores = [metric_value(metric, target, truth, predictions) for predictions in held]
    guess = constant_predictions(target, labels[train_rows], len(held_rows))
    units = structure.take(held_rows).units()
    rising = METRICS[metric].higher_is_better
    pairs = [(held[-1], fewer) if rising else (fewer, held[-1]) for fewer in held[-3:-1]]
    gains = [paired_difference(metric, target, truth, a, b, units) for a, b in pairs]
    helps = _helps(metric, scores[-1], metric_value(metric, target, truth, guess), gains)
    return LearningCurve(
        rows=tuple(map(len, subsets)),
        train=train_scores,
        validation=tuple(scores),
        more_rows_help=helps,
        message=_message(helps, len(subsets[-2]), len(train_rows), scores),
    )


def nested_subsets(
    structure: Structure, labels: Array, rows: Positions, classes: bool, seed: int
) -> list[Positions]:
    """Growing samples of `rows`: the latest times, or whole groups, or else each class's share.

    Cutting groups would keep every group in view, and so hide what new groups would bring.
    """
    order = _order_of_joining(structure.take(rows), labels[rows] if classes else None, seed)
    limits = np.unique(np.quantile(order, _SHARES, method="lower"))
    subsets = [rows[order <= limit] for limit in limits]
    return [
        subset
        for subset in subsets
        if _FEWEST_ROWS <= len(subset) <= 0.75 * len(rows) and np.ptp(labels[subset]) > 0
    ]


def _order_of_joining(structure: Structure, classes: Array | None, seed: int) -> Array:
    """A number a row; rows with equal numbers join together."""
    if structure.time is not None:
        return -structure.time
    chance = mix(structure.keys, seed + 1)
    if (ties := structure.ties()) is not None:
        _, first, members = np.unique(ties, return_index=True, return_inverse=True)
        sums = np.zeros(len(first), np.uint64)
        np.add.at(sums, members, chance)
        return _spread_by_class(sums, None if classes is None else classes[first])[members]
    return _spread_by_class(chance, classes)


def _spread_by_class(chance: Array, classes: Array | None) -> Array:
    """Each unit's rank within its class as a share, so that every class is in from the start."""
    classes = np.zeros(len(chance), np.intp) if classes is None else classes
    counts = np.bincount(classes)
    order = np.lexsort((chance, classes))
    ranks = np.arange(len(order)) - np.repeat(np.cumsum(counts) - counts, counts)
    shares = np.empty(len(order))
    shares[order] = ranks / np.repeat(counts, counts)
    return shares


def _helps(
    metric: str, score: float | None, guess: float | None, gains: list[Estimate]
) -> bool | None:
    """`gains` are those of all the rows over a quarter of them, and over half."""
    longer, gain = gains[0], gains[-1]
    if score is None or gain.value is None:
        return None
    error = shortfall(metric, score)
    if guess is not None and error >= shortfall(metric, guess):
        return None  # on noise, more rows only bring a model back to the constant guess
    if gain.low is None or gain.high is None:
        return False if gain.value == error == 0 else None
    if gain.low > 0 and gain.value >= _WORTHWHILE_GAIN * error:
        return True
    if (longer.low or 0) > 0 and gain.value > _SLIGHT_GAIN * error:
        return True
    return False if gain.high <= _SLIGHT_GAIN * error else None


def _message(helps: bool | None, half: int, rows: int, scores: list[float | None]) -> Phrase:
    if helps is None:
        return say("The learning curve cannot tell whether more rows would help.")
    values = {"half": half, "rows": rows, "before": scores[-2], "after": scores[-1]}
    if helps:
        return say(
            "More rows would probably help: going from {half} to {rows} training rows took the "
            "score from {before} to {after}.",
            **values,
        )
    return say(
        "More rows would help this model little: going from {half} to {rows} training rows took "
        "the score from {before} to {after}.",
        **values,
    )
