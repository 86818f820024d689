"""Whether models may read the time itself, which the validation rows decide.

Every row to be predicted is later than all the training rows, so a model that reads the time
takes the last stretch to go on for ever. That suits a level that drifts, and is ruinous if the
stretch was a weekend.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from heldout.selection.features import Views
from heldout.selection.history import Tried, best_first
from heldout.selection.learners.base import Fit, Learner, Lesson, Predictor, Sample
from heldout.selection.problem import Array
from heldout.selection.results import Candidate, Params

NO_TREND: Params = {"trend": False}


def ignores_trend(candidate: Candidate) -> bool:
    return candidate.fingerprint is None and candidate.params.get("trend") is False


def leaders(known: Sequence[Tried]) -> dict[str, Candidate]:
    """The best candidate of each built-in learner."""
    worst_first = (tried.trial.candidate for tried in reversed(best_first(known)))
    return {one.learner: one for one in worst_first if one.fingerprint is None}


def to_retry(known: Sequence[Tried]) -> list[Candidate]:
    """Leaders worth trying without the trend: one to find out, and the rest if that helped."""
    best = leaders(known)
    retried = {tried.learner for tried in known if ignores_trend(tried.trial.candidate)}
    waiting = [one for one in reversed(best.values()) if one.learner not in retried]
    if any(map(ignores_trend, best.values())):
        return waiting
    first = next((tried.learner for tried in known if tried.learner in best), None)
    return [] if retried else [one for one in waiting if one.learner == first]


@dataclass(frozen=True)
class TrendlessPredictor:
    predictor: Predictor

    def predict(self, views: Views) -> Array:
        return self.predictor.predict(views.without_trend)


def fit_without_trend(learner: Learner, params: Params, lesson: Lesson) -> Fit:
    check = lesson.check and _trendless(lesson.check)
    fit = learner.fit(params, replace(lesson, train=_trendless(lesson.train), check=check))
    return replace(fit, predictor=TrendlessPredictor(fit.predictor))


def _trendless(sample: Sample) -> Sample:
    return replace(sample, views=sample.views.without_trend)
