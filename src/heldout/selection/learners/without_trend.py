"""Whether models may read the time itself, which the validation rows decide.

Every row to be predicted is later than all the training rows, so a model that reads the time
takes the last stretch to go on for ever. That suits a level that drifts, and is ruinous if the
stretch was a weekend.
"""

from dataclasses import dataclass, replace

from heldout.numeric import Array
from heldout.selection.encoding.features import Views
from heldout.selection.learners.base import Fit, FitJob, Learner, Predictor, Sample
from heldout.selection.results import Candidate, Params

NO_TREND: Params = {"trend": False}


def ignores_trend(candidate: Candidate) -> bool:
    return candidate.fingerprint is None and candidate.params.get("trend") is False


@dataclass(frozen=True)
class TrendlessPredictor:
    predictor: Predictor

    def predict(self, views: Views) -> Array:
        return self.predictor.predict(views.without_trend)


def fit_without_trend(learner: Learner, params: Params, job: FitJob) -> Fit:
    check = job.check and _trendless(job.check)
    fit = learner.fit(params, replace(job, train=_trendless(job.train), check=check))
    return replace(fit, predictor=TrendlessPredictor(fit.predictor))


def _trendless(sample: Sample) -> Sample:
    return replace(sample, views=sample.views.without_trend)
