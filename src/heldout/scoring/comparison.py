"""Models compared in pairs on the same rows."""

from collections.abc import Mapping, Sequence
from itertools import combinations

import polars as pl

from heldout.errors import InputError
from heldout.numeric import Array
from heldout.scoring.evaluation import Rows, evaluate
from heldout.scoring.inputs import INDEPENDENT, Predictions, Units
from heldout.scoring.results import Comparison, Difference, Estimate, Score
from heldout.scoring.uncertainty.design import Design
from heldout.scoring.uncertainty.pairing import verdict_of
from heldout.scoring.uncertainty.scorer import Scorer, Wanted, higher_is_better, name_of
from heldout.tables.target import Target

MOST_MODELS = 50


def paired_difference(
    name: str,
    target: Target,
    truth: Array,
    a: Predictions,
    b: Predictions,
    units: Units = INDEPENDENT,
    confidence: float = 0.95,
) -> Estimate:
    """The metric of `a` minus that of `b`."""
    models = [Rows(target, truth, each, units) for each in (a, b)]
    first, second = _scorers(models, name, confidence)
    return first.minus(second)


def compare_predictions(
    target: Target,
    truth: Array,
    models: Mapping[str, Predictions],
    units: Units = INDEPENDENT,
    *,
    metric: str | None = None,
    metrics: Sequence[Wanted] | None = None,
    confidence: float = 0.95,
    baseline: Predictions | None = None,
    thresholds: Mapping[str, float | None] | None = None,
    by: tuple[str, pl.Series] | None = None,
    detail: bool = True,
) -> Comparison:
    """Each model's score, and every pair's difference in `metric`, Bonferroni-corrected.

    Without `metric`, the headline metric of a model that offers the least is compared.
    """
    if not 2 <= len(models) <= MOST_MODELS:
        raise InputError(f"A comparison takes 2 to {MOST_MODELS} models, not {len(models):,}.")
    cuts = thresholds or {}
    scores: dict[str, Score] = {}
    # Models without probabilities come first, so that all have the metric which the first chooses.
    for name in sorted(models, key=lambda name: models[name].probability is not None):
        scores[name] = evaluate(
            target,
            truth,
            models[name],
            units,
            metrics=metrics,
            confidence=confidence,
            baseline=baseline,
            threshold=cuts.get(name),
            by=by,
            headline=metric,
            detail=detail,
        )
        metric = scores[name].headline
    first = scores[next(iter(models))]
    own = {name_of(each): each for each in metrics or ()}
    rows = {name: Rows(target, truth, each, units, cuts.get(name)) for name, each in models.items()}
    return Comparison(
        metric=first.headline,
        confidence=confidence,
        metrics=first.metrics,
        scores={name: scores[name] for name in models},
        differences=_differences(rows, own.get(first.headline, first.headline), confidence),
    )


def _differences(models: Mapping[str, Rows], metric: Wanted, confidence: float) -> list[Difference]:
    pairs = list(combinations(models, 2))
    each_pair = 1 - (1 - confidence) / len(pairs)
    scorers = dict(zip(models, _scorers(list(models.values()), metric, each_pair), strict=True))
    gaps = [scorers[first].minus(scorers[second]) for first, second in pairs]
    return [
        Difference(*pair, gap, verdict_of(gap, higher_is_better(metric)))
        for pair, gap in zip(pairs, gaps, strict=True)
    ]


def _scorers(models: Sequence[Rows], metric: Wanted, confidence: float) -> list[Scorer]:
    kept = [rows.without_weightless() for rows in models]
    samples = [rows.sample() for rows in kept]
    design = Design.of(kept[0].units)
    return [Scorer(sample, design, confidence, metric) for sample in samples]
