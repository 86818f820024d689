"""Curves of bounded size, whatever the number of rows."""

import numpy as np

from heldout.numeric import Array
from heldout.scoring.metrics.influence import dot
from heldout.scoring.metrics.ranking import Ranking
from heldout.scoring.metrics.sample import DEFAULT_THRESHOLD, Sample
from heldout.scoring.results import Calibration, Curves, Residuals, Tradeoff

CURVE_POINTS = 200
RESIDUAL_POINTS = 500
RESIDUAL_BINS = 30
_TENTHS = np.arange(9, -1, -1) / 10


def curves_of(sample: Sample) -> Curves:
    if sample.target.task == "regression":
        return Curves(residuals=_residuals(sample))
    if sample.predictions.probability is None:
        return Curves()
    if not sample.binary:
        likeliest = sample.probability.argmax(axis=1)
        chance = sample.probability[np.arange(len(likeliest)), likeliest]
        ranking = Ranking(likeliest == sample.truth, chance, sample.weight)
        return Curves(calibration=_calibration(ranking))
    ranking = sample.ranking(sample.positive)
    in_use = DEFAULT_THRESHOLD if sample.threshold is None else sample.threshold
    tradeoff = _tradeoff(ranking, in_use) if ranking.positives and ranking.negatives else None
    return Curves(tradeoff, _calibration(ranking))


def _evenly(length: int, most: int) -> Array:
    return np.linspace(0, length - 1, min(length, most)).round().astype(np.intp)


def _tradeoff(ranking: Ranking, in_use: float) -> Tradeoff:
    """Half of the points follow the positives, or a rare class would get only a few of them."""
    places = _evenly(len(ranking), CURVE_POINTS)
    if len(ranking) > CURVE_POINTS:
        ends, half = ranking.level_ends, CURVE_POINTS // 2
        places = np.append(_evenly(len(ranking), half), ends[_evenly(len(ends), half)])
    thresholds = np.unique(np.append(ranking.sorted_probability(places), in_use))[::-1]
    rows = ranking.rows_down_to(thresholds)
    found, false = ranking.totals_of_first(rows[rows > 0])
    kept = thresholds[rows > 0].tolist()
    return Tradeoff(kept, found.tolist(), false.tolist(), found[-1].item(), false[-1].item())


def _calibration(ranking: Ranking) -> Calibration:
    bounds = np.unique(np.append(0, ranking.rows_down_to(_TENTHS)))
    found, false = np.diff(ranking.totals_of_first(bounds))
    weight = ranking.sorted_weight()
    chances = ((at, ranking.sorted_probability(at)) for at in map(slice, bounds, bounds[1:]))
    promised = np.array(
        [each.sum() if weight is None else dot(each, weight[at]) for at, each in chances]
    )
    columns = (promised / (found + false), found / (found + false), np.diff(bounds))
    return Calibration(*(column[::-1].tolist() for column in columns))


def _residuals(sample: Sample) -> Residuals:
    error = sample.error()
    shown = _evenly(len(error), RESIDUAL_POINTS)
    low, high = float(error.min()), float(error.max())
    # Errors that differ only by rounding still need a range that can be cut into bins.
    room = 0.0 if high - low > 1e-9 * abs(high) else max(abs(high), 1) / 2
    counts, edges = np.histogram(error, RESIDUAL_BINS, (low - room, high + room))
    predicted = sample.predicted[shown].astype(np.float64)
    return Residuals(predicted.tolist(), error[shown].tolist(), edges.tolist(), counts.tolist())
