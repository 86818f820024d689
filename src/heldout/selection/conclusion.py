"""The result of a search: the winner's scores, the leaderboard and the notes."""

from collections.abc import Iterator

import numpy as np

from heldout.errors import listed
from heldout.phrases import Phrase, say
from heldout.scoring.evaluation import evaluate
from heldout.scoring.results import Estimate
from heldout.selection.choice import Choice, Contender
from heldout.selection.diagnosis.curse import correct
from heldout.selection.diagnosis.gaps import shortfall
from heldout.selection.diagnosis.results import Correction, Explanation
from heldout.selection.diagnosis.verdicts import diagnose
from heldout.selection.explaining import Examiner
from heldout.selection.history import History, Tried, best_first
from heldout.selection.judge import Judge
from heldout.selection.model import Model
from heldout.selection.results import Selection, Standing

_MOST_CURVES = 20
_MOST_RIVALS = 200
_ERRORS = ("log_loss", "brier", "rmse", "mae", "r2")


def conclude(
    examiner: Examiner,
    choice: Choice,
    model: Model,
    correction: Correction | None,
    other_looks: int,
    best_possible: float | None,
    notes: list[Phrase],
) -> Selection:
    judge, history, winner = examiner.judge, examiner.history, choice.winner
    looks = len(history.all) + other_looks
    predictions = judge.predictions(winner.values)
    baseline = judge.predictions(judge.baseline)
    score = evaluate(
        judge.target,
        judge.truth,
        predictions,
        judge.units,
        baseline=baseline,
        headline=judge.metric,
        metrics=judge.all_metrics,
    )
    plain = score.metrics[judge.metric]
    explanation = None
    if correction is not None:
        explanation = _explanation(examiner, winner, model, correction, plain, best_possible)
    trials = [tried.trial for tried in winner.trials]
    others = [tried.trial for tried in (*best_first(history.all), *history.all)]
    return Selection(
        metric=judge.metric,
        winner=winner.name,
        trials=len(history.all),
        validation=judge.estimate(predictions, 1 - 0.05 / looks),
        corrected=explanation.correction.value if explanation else None,
        diagnosis=explanation.codes if explanation else [],
        looks=looks,
        new_trials=len(history.all) - history.earlier,
        folds=len(judge.problem.folds),
        recipe=model.recipe,
        score=score,
        leaderboard=_leaderboard(judge, history, choice),
        explanation=explanation,
        threshold=judge.threshold(winner.values) if winner.trials else None,
        curve=next((trial.curve for trial in trials if trial.curve), None),
        training=next((trial.training for trial in (*trials, *others) if trial.training), None),
        notes=(*notes, *_notes(judge, history, model, plain)),
        seconds=round(examiner.budget.spent, 2),
    )


def correction_of(
    judge: Judge, history: History, choice: Choice, other_looks: int
) -> Correction | None:
    """None where the metric is undefined."""
    winner = choice.winner
    if not np.isfinite(winner.rank[0]):
        return None
    finished = [tried.values for tried in best_first(history.all)[:_MOST_RIVALS]]
    rivals = [*finished, choice.ensemble.values if choice.ensemble else None]
    others = [values for values in rivals if values is not None and values is not winner.values]
    return correct(
        judge.metric,
        judge.target,
        judge.truth,
        [judge.ranked(values) for values in (winner.values, *others)],
        0,
        judge.ranked(judge.baseline),
        judge.units,
        other_looks=len(history.all) + other_looks - len(finished),
        seed=judge.problem.seed,
    )


def leads_by_luck(judge: Judge, correction: Correction) -> bool:
    """Whether the pick of the search is likely to do worse on new rows than a constant guess.

    Only where a constant is a fair answer: it ranks no rows, and has no threshold to meet a goal.
    """
    if judge.metric not in _ERRORS or judge.goal or correction.baseline is None:
        return False
    ours, guess = (shortfall(judge.metric, one) for one in (correction.value, correction.baseline))
    return ours > guess * (1 + 1e-9)


def _explanation(
    examiner: Examiner,
    winner: Contender,
    model: Model,
    correction: Correction,
    validation: Estimate,
    best_possible: float | None,
) -> Explanation:
    return diagnose(
        examiner.judge.metric,
        correction,
        train=examiner.training_score(winner, model),
        validation=validation,
        train_dev=examiner.train_dev_score(model),
        best_possible=best_possible,
        curve=winner.trials[0].trial.training if winner.trials else None,
        learning_curve=model.learning_curve,
        memorises=_memorises(winner, model),
    )


def _memorises(winner: Contender, model: Model) -> bool:
    """Ensembles of trees do, and so do words and levels that are summed up by their labels."""
    has_trees = any(tried.learner in ("boosting", "extra_trees") for tried in winner.trials)
    return has_trees or bool(model.fits[0][0].features.effects)


def _leaderboard(judge: Judge, history: History, choice: Choice) -> list[Standing]:
    weights = dict(choice.winner.members)
    alone = choice.winner.members[0][0] if len(weights) == 1 else None
    extras = [choice.baseline, *([choice.ensemble] if choice.ensemble else [])]
    entries: list[Tried | Contender] = [*extras, *history.all]
    entries.sort(key=lambda one: (one.rank, one.trial.number if isinstance(one, Tried) else 0))
    rows = []
    for place, entry in enumerate(entries):
        validation = None if entry.values is None else judge.estimate(judge.ranked(entry.values))
        if isinstance(entry, Contender):
            wins = entry is choice.winner
            rows.append(
                Standing(name=entry.name, validation=validation, winner=wins, weight=wins * 1.0)
            )
            continue
        trial = entry.trial
        rows.append(
            Standing(
                name=entry.learner,
                trial=trial.number,
                params=trial.candidate.params,
                status=trial.status,
                validation=validation,
                seconds=trial.seconds,
                winner=entry is alone,
                weight=weights.get(entry, 0.0),
                curve=trial.curve if place < _MOST_CURVES or entry in weights else None,
                error=trial.error,
            )
        )
    return rows


def _notes(judge: Judge, history: History, model: Model, plain: Estimate) -> Iterator[Phrase]:
    problem = judge.problem
    if plain.value is None:
        yield say(
            "The metric is undefined on these rows, so the winner was chosen by its loss. {reason}",
            reason=plain.reason,
        )
    elif judge.metric in ("roc_auc", "average_precision"):
        folds = (judge.truth[judge.fold(fold)] for fold in range(len(problem.folds)))
        if alike := sum(not np.ptp(truth) for truth in folds):
            yield say(
                "The metric is undefined in {count} of the folds, whose rows are all of one class. "
                "It is worked out on the rows of all folds together.",
                count=alike,
            )
    best = best_first(history.all)[0]
    if best not in history.relevant:
        yield say(
            "Trial {number} ({name}) scored best, but that model is not part of this search.",
            number=best.trial.number,
            name=best.learner,
        )
    if failures := [tried.trial for tried in history.relevant if tried.trial.error]:
        first = min(failures, key=lambda trial: trial.number)
        yield say(
            "Candidates that failed: {count}. The first was {name}: {error}",
            count=len(failures),
            name=first.candidate.learner,
            error=first.error,
        )
    if ignored := model.fits[0][0].features.ignored:
        yield say("Not used, since they look like ids: {columns}.", columns=listed(ignored))
    if rows := model.recipe.members[0].candidate.rows:
        yield say(
            "To keep the budget, each fit used {rows} of the training rows. "
            "A larger budget uses more.",
            rows=rows,
        )
