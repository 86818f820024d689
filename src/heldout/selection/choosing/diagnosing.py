"""Takes from a search the scores and fits that the diagnosis of its winner needs."""

import time
from contextlib import suppress
from functools import partial

import numpy as np
from joblib import cpu_count

from heldout.numeric import Positions
from heldout.parts import Part
from heldout.scoring.inputs import Predictions
from heldout.scoring.results import Estimate
from heldout.selection.choosing.scorer import Scorer
from heldout.selection.choosing.winner import Contender, Finalists
from heldout.selection.diagnosis.curse import Contest
from heldout.selection.diagnosis.gaps import shortfall
from heldout.selection.diagnosis.learning_curve import Predict, learning_curve
from heldout.selection.diagnosis.results import Correction, Explanation, LearningCurve
from heldout.selection.diagnosis.verdicts import diagnose
from heldout.selection.fitting.inner_splits import sampled
from heldout.selection.learners.base import Clock
from heldout.selection.model import FoldModel, Model, decided
from heldout.selection.searching.context import Context
from heldout.selection.searching.history import Tried, best_first, fit_key
from heldout.selection.workers.settings import openmp_threads
from heldout.splitting.rows.structure import Structure

_MOST_RIVALS = 200
_TRAINING_SAMPLE, _TRAIN_DEV_SAMPLE = 3000, 20_000
# Metrics at which a constant guess is a fair answer. It ranks no rows and finds no positives.
_SIZES_OF_ERROR = ("log_loss", "brier", "rmse", "mae", "r2")


class _NoCurveError(Exception):
    """A fit on fewer rows failed, or ran out of time."""


def correction_of(context: Context, finalists: Finalists) -> Correction | None:
    """None where the metric is undefined."""
    scorer, history, winner = context.scorer, context.history, finalists.winner
    if not np.isfinite(winner.rank[0]):
        return None
    finished = [tried.values for tried in best_first(history.all)[:_MOST_RIVALS]]
    rivals = [*finished, finalists.ensemble.values if finalists.ensemble else None]
    others = [values for values in rivals if values is not None and values is not winner.values]
    contest = Contest(
        scorer.target,
        scorer.truth,
        [partial(scorer.ranked, values) for values in (winner.values, *others)],
        scorer.ranked(scorer.baseline),
        scorer.units,
        other_looks=history.looks - len(finished),
        seed=context.problem.seed,
    )
    return contest.correction(scorer.metric)


def leads_by_luck(scorer: Scorer, correction: Correction) -> bool:
    """Whether the pick of the search is likely to do worse on new rows than a constant guess."""
    if scorer.metric not in _SIZES_OF_ERROR or scorer.goal or correction.baseline is None:
        return False
    ours, guess = (shortfall(scorer.metric, one) for one in (correction.value, correction.baseline))
    return ours > guess * (1 + 1e-9)


def explanation_of(
    context: Context, winner: Contender, model: Model, correction: Correction, validation: Estimate
) -> Explanation:
    last_fold = context.history.tasks(winner.trials[0])[-1].fold if winner.trials else 0
    train = context.fitter.training_rows(last_fold, model.recipe.members[0].candidate.rows)
    train_dev = np.flatnonzero(context.problem.parts == Part.TRAIN_DEV)
    # Ensembles of trees memorise, and so do words and levels that are summed up by their labels.
    has_trees = any(tried.learner in ("boosting", "extra_trees") for tried in winner.trials)
    return diagnose(
        context.scorer.metric,
        correction,
        train=_score(context, model.last_fold(), train, _TRAINING_SAMPLE),
        validation=validation,
        train_dev=_score(context, model, train_dev, _TRAIN_DEV_SAMPLE),
        best_possible=context.options.best_possible,
        curve=winner.trials[0].trial.training if winner.trials else None,
        learning_curve=model.learning_curve,
        memorises=has_trees or bool(model.fits[0][0].features.effects),
    )


def _score(context: Context, model: Model, rows: Positions, most: int) -> Estimate | None:
    """On at most so many of the rows, drawn by lot even if they have a time."""
    if not len(rows):
        return None
    problem = context.problem
    rows = sampled(Structure(problem.structure.keys), rows, most, problem.seed + 2)
    return context.scorer.estimate_on(rows, model.predict(problem.features[rows]))


def curve_seconds(context: Context, tried: Tried) -> float:
    """The fits of a learning curve take about as long together as one fold did."""
    return tried.trial.seconds / len(context.problem.folds)


def learning_curve_of(context: Context, winner: Contender) -> LearningCurve | None:
    """Of the winner's weightiest member, if the budget allows."""
    if not winner.trials:
        return None
    problem, tried, seconds = context.problem, winner.trials[0], context.budget.left_at_most
    if context.budget.is_default:
        seconds = max(seconds, 3 * curve_seconds(context, tried))
    if seconds < curve_seconds(context, tried):
        return None
    clock = Clock(time.monotonic() + seconds, context.fitter.cancelled)
    last = len(problem.folds) - 1
    task = context.history.tasks(tried)[-1]
    full = partial(_predict, context, context.history.fits[fit_key(task)])
    try:
        return learning_curve(
            context.scorer.metric,
            problem.target,
            problem.labels,
            problem.structure,
            context.fitter.training_rows(last, tried.trial.candidate.rows),
            problem.folds[last][1],
            partial(_fit_on, context, tried, clock),
            full=full if task.fold == last else None,
            seed=problem.seed,
            threads=min(context.pool.slots, cpu_count()),
        )
    except _NoCurveError:
        return None


def _fit_on(context: Context, tried: Tried, clock: Clock, rows: Positions) -> Predict:
    if not clock.is_up():
        with suppress(Exception), openmp_threads(1):
            features, train, check = context.fitter.prepare(rows, context.problem.folds[-1][1])
            fit = context.fitter.fit(tried.trial.candidate, train, check, clock=clock)
            if not fit.cut_short:
                return partial(_predict, context, FoldModel(features, fit.predictor))
    raise _NoCurveError


def _predict(context: Context, model: FoldModel, rows: Positions) -> Predictions:
    with suppress(Exception), openmp_threads(1):
        values = model.predictor.predict(context.fitter.sample(model.features, rows).views)
        return decided(values, context.problem.target, shares=context.scorer.shares)
    raise _NoCurveError
