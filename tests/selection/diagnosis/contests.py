"""Simulated candidates whose true skill is known."""

import numpy as np
from scipy.special import expit

from heldout.scoring.catalogue import METRICS
from heldout.scoring.evaluation import metric_value
from heldout.scoring.inputs import INDEPENDENT, Predictions, constant_predictions
from heldout.selection.diagnosis.curse import Contest
from heldout.tables.target import Target

BINARY = Target(name="y", task="binary", classes=("0", "1"), positive="1")
NUMBERS = Target(name="y", task="regression", classes=(), positive=None)


def target_for(metric):
    return BINARY if "binary" in METRICS[metric].tasks else NUMBERS


def labels(target, rows, random, share=0.5):
    if target.classes:
        return (random.permutation(rows) < share * rows).astype(int)
    return random.normal(size=rows)


def guesses(target, truth, skills, random, shared=0.0):
    """A candidate for each skill, which is how many deviations of noise part the classes."""
    noise = (1 - shared) ** 0.5 * random.normal(size=(len(skills), len(truth)))
    noise += shared**0.5 * random.normal(size=len(truth))
    if not target.classes:
        return [Predictions(row) for row in np.outer(skills, truth) + noise]
    return [Predictions(None, row) for row in expit(np.outer(skills, truth - 0.5) + noise)]


def contest(metric, target, truth, candidates, units=INDEPENDENT, **options):
    """The winner, its validation score and its correction."""
    values = np.array([metric_value(metric, target, truth, each) for each in candidates], float)
    winner = int(np.nanargmax(values if METRICS[metric].higher_is_better else -values))
    baseline = constant_predictions(target, truth, len(truth))
    winner_first = [candidates[winner], *candidates[:winner], *candidates[winner + 1 :]]
    made = [lambda one=one: one for one in winner_first]
    correction = Contest(target, truth, made, baseline, units, **options).correction(metric)
    return winner, values[winner], correction
