"""The winner's curse: the best of many validation scores is partly luck, which is taken out.

Bootstrap bias correction (Tsamardinos and others, 2018): pick the best candidate on a bootstrap
sample of the held-out rows, score it on the rows left out, and average over many samples.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from heldout.numeric import Array
from heldout.phrases import Phrase
from heldout.scoring.catalogue import METRICS
from heldout.scoring.comparison import paired_difference
from heldout.scoring.evaluation import metric_value
from heldout.scoring.inputs import INDEPENDENT, Predictions, Units
from heldout.scoring.metrics.influence import Measured
from heldout.scoring.metrics.measures import measure
from heldout.scoring.metrics.sample import Sample
from heldout.scoring.uncertainty.design import Design
from heldout.scoring.uncertainty.intervals import judge, student_point
from heldout.selection.diagnosis.resampling import Bundled, Resampler, loosest_unit
from heldout.selection.diagnosis.results import Correction
from heldout.tables.target import Target

GUESSABLE = ("precision", "recall", "f1", "macro_f1", "mcc")
"""A random guess beats the constant one at these, or the constant has no score. So whether a
model has any skill is judged by balanced accuracy, at which every guess does alike."""
_SKILL = "balanced_accuracy"

# With many rows, a candidate this many standard errors behind wins no sample.
_OUT_OF_REACH, _MANY_ROWS = 10, 5000
_CLOSE_RIVALS = 10
_FEWEST_UNITS = 6


@dataclass(frozen=True)
class Contest:
    """Candidates that all predicted the same rows. The first is the winner."""

    target: Target
    truth: Array
    candidates: Sequence[Callable[[], Predictions]]
    """Each is made when it is needed: with many classes, it is a large copy."""
    baseline: Predictions
    units: Units = INDEPENDENT
    other_looks: int = 0
    """Candidates that saw these rows too, but whose predictions are not at hand."""
    seed: int = 0

    def correction(self, metric: str) -> Correction | None:
        """None where the winner's score is undefined."""
        score = self._measure(metric, self.candidates[0]())
        if isinstance(score, Phrase):
            return None
        luck = self._luck(metric, score)
        if metric not in GUESSABLE:
            beats = self._beats_baseline(metric, score, luck)
        elif isinstance(skill := self._measure(_SKILL, self.candidates[0]()), Measured):
            beats = self._beats_baseline(_SKILL, skill, self._luck(_SKILL, skill))
        else:
            beats = None
        return Correction(
            value=score.value - _sign(metric) * luck,
            candidates=len(self.candidates) + self.other_looks,
            baseline=self._baseline_score(metric),
            beats_baseline=beats,
        )

    def _baseline_score(self, metric: str) -> float | None:
        return metric_value(metric, self.target, self.truth, self.baseline)

    def _measure(self, metric: str, predictions: Predictions) -> Measured | Phrase:
        return measure(metric, Sample(self.target, self.truth, predictions))

    def _luck(self, metric: str, winner: Measured) -> float:
        """By how much the winner's score flatters it; never below zero."""
        sign, rows, design = _sign(metric), len(self.truth), Design.of(self.units)
        unit, error = loosest_unit(design, winner, rows)
        resampler = Resampler(unit, rows, self.seed)
        reach = _OUT_OF_REACH * error if unit is None and rows >= _MANY_ROWS else np.inf
        ours = resampler.bundled(winner)
        rivals = [resampler.bundled(rival) for rival in self._rivals(metric, winner, reach)]
        if winner.scale in ("loss", "r2"):
            rivals = [rival for rival in rivals if not _erratic(rival, ours, sign, error)]
        values = sign * np.array([each.value for each in (ours, *rivals)])
        sampled, left_out = (sign * scores for scores in resampler.scores([ours, *rivals]))
        luck = max(values[0] - _fair_score(values, sampled, left_out, self.seed), 0.0)
        if self.other_looks:
            spread = _own_noise(values, sampled) or error
            luck += self._unseen_luck(metric, values[0] - luck, spread)
        # No luck is larger than an interval that holds for all the candidates at once allows.
        looks = len(self.candidates) + self.other_looks
        interval = judge(winner, design, rows, 1 - 0.05 / looks).estimate
        worst = interval.low if sign > 0 else interval.high
        return float(luck if worst is None else min(luck, abs(winner.value - worst)))

    def _rivals(self, metric: str, winner: Measured, reach: float) -> Iterator[Measured]:
        for predictions in self.candidates[1:]:
            rival = self._measure(metric, predictions())
            if isinstance(rival, Measured) and _sign(metric) * (winner.value - rival.value) < reach:
                yield rival

    def _beats_baseline(self, metric: str, winner: Measured, luck: float) -> bool | None:
        pair = [self.candidates[0](), self.baseline][:: _sign(metric)]
        lead = paired_difference(metric, self.target, self.truth, pair[0], pair[1], self.units)
        if lead.value is None:
            return None
        if lead.value <= luck:
            return False
        # The plain margin is the laxer test, so it also allows for the luck being underestimated.
        if (lead.low or 0) > luck or lead.value - 2 * luck > self._plain_margin(metric, winner):
            return True
        return None if lead.low is None else False

    def _plain_margin(self, metric: str, winner: Measured) -> float:
        """Student's 95% margin on the lead over the baseline.

        The paired interval grows many times wider when one row or one season dominates. That is
        fair to the size of a lead, but would deny that a good model has any.
        """
        baseline, rows = self._measure(metric, self.baseline), len(self.truth)
        unit, _ = loosest_unit(Design.of(self.units), winner, rows)
        resampler = Resampler(unit, rows, self.seed)
        ours = resampler.bundled(winner)
        equal_units = 1 / float(ours.stake @ ours.stake)
        if isinstance(baseline, Phrase) or equal_units < _FEWEST_UNITS:
            return np.inf
        leads = (ours.slope - resampler.bundled(baseline).slope) / (1 - ours.stake)
        return student_point(0.95, equal_units - 1) * float(np.linalg.norm(leads))

    def _unseen_luck(self, metric: str, fair: float, spread: float) -> float:
        """Take the unseen candidates for more close rivals, but never go below the baseline."""
        seen = len(self.candidates)
        luck = spread * (_expected_best(seen + self.other_looks) - _expected_best(seen))
        floor = self._baseline_score(metric)
        return min(luck, max(fair - _sign(metric) * (floor or 0.0), 0.0))


def _fair_score(values: Array, sampled: Array, left_out: Array, seed: int) -> float:
    """The mean score, on the rows left out, of whichever candidate is best on the sample."""
    coin = np.random.default_rng(seed).random(sampled.shape) * 1e-12 * (abs(values[0]) or 1)
    picked = np.nan_to_num(sampled + coin, nan=-np.inf).argmax(axis=1)
    scores = left_out[np.arange(len(picked)), picked]
    scored = np.isfinite(scores)
    if len(values) == 1 or not scored.any():
        return float(values[0])
    # A candidate's drift over all the draws, picked or not, is no part of the curse.
    drift = np.nanmean(left_out[:, picked[scored]], axis=0) - values[picked[scored]]
    return float(np.mean(scores[scored] - drift))


def _erratic(rival: Bundled, winner: Bundled, sign: int, error: float) -> bool:
    """Whether one wild prediction sinks this rival. It would win the samples that miss that row
    and be scored on it, which says nothing about the winner."""
    deficits = sign * (winner.slope - rival.slope)
    return bool(deficits.max() > max(2 * error, np.sqrt(deficits @ deficits / 2)))


def _own_noise(values: Array, sampled: Array) -> float:
    """The part of a close rival's standard error that it does not share with the winner."""
    rivals = 1 + np.argsort(-values[1:])[:_CLOSE_RIVALS]
    moves = sampled[:, rivals] - sampled[:, :1] - (values[rivals] - values[0])
    moves = moves[np.isfinite(moves)]
    return float(np.sqrt(np.mean(moves**2) / 2)) if moves.size else 0.0


def _expected_best(count: int) -> float:
    """The mean of the largest of so many standard normal draws, by Blom's formula."""
    return NormalDist().inv_cdf((count - 0.375) / (count + 0.25))


def _sign(metric: str) -> int:
    return 1 if METRICS[metric].higher_is_better else -1
