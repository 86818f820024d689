"""The result of a search: the winner's scores, the leaderboard and the notes."""

from collections.abc import Iterator

import numpy as np

from heldout.errors import listed
from heldout.phrases import Phrase, say
from heldout.scoring.results import Estimate
from heldout.selection.choosing.diagnosing import explanation_of
from heldout.selection.choosing.scorer import Scorer
from heldout.selection.choosing.winner import Contender, Finalists
from heldout.selection.diagnosis.results import Correction
from heldout.selection.model import Model
from heldout.selection.results import Selection, Standing
from heldout.selection.searching.context import Context
from heldout.selection.searching.history import History, Tried, best_first

_MOST_CURVES = 20


def summarise(
    context: Context,
    finalists: Finalists,
    model: Model,
    correction: Correction | None,
    notes: list[Phrase],
) -> Selection:
    scorer, history, winner = context.scorer, context.history, finalists.winner
    predictions = scorer.predictions(winner.values)
    score = scorer.in_full(predictions)
    plain = score.metrics[scorer.metric]
    explanation = explanation_of(context, winner, model, correction, plain) if correction else None
    trials = [tried.trial for tried in winner.trials]
    others = [tried.trial for tried in (*best_first(history.all), *history.all)]
    return Selection(
        metric=scorer.metric,
        winner=winner.name,
        trials=len(history.all),
        validation=scorer.estimate(predictions, 1 - 0.05 / history.looks),
        corrected=correction.value if correction else None,
        diagnosis=explanation.codes if explanation else [],
        looks=history.looks,
        new_trials=len(history.all) - history.earlier,
        folds=len(context.problem.folds),
        recipe=model.recipe,
        score=score,
        leaderboard=_leaderboard(scorer, history, finalists),
        explanation=explanation,
        threshold=scorer.threshold(winner.values) if winner.trials else None,
        curve=next((trial.curve for trial in trials if trial.curve), None),
        training=next((trial.training for trial in (*trials, *others) if trial.training), None),
        notes=(
            *notes,
            *_notes_on_the_metric(scorer, plain),
            *_notes_on_trials(context),
            *_notes_on_the_model(model),
        ),
        seconds=round(context.budget.spent, 2),
    )


def _leaderboard(scorer: Scorer, history: History, finalists: Finalists) -> list[Standing]:
    weights = dict(finalists.winner.members)
    alone = finalists.winner.members[0][0] if len(weights) == 1 else None
    extras = [finalists.baseline, *([finalists.ensemble] if finalists.ensemble else [])]
    entries: list[Tried | Contender] = [*extras, *history.all]
    entries.sort(key=lambda one: (one.rank, one.trial.number if isinstance(one, Tried) else 0))
    rows = []
    for place, entry in enumerate(entries):
        validation = None if entry.values is None else scorer.estimate(scorer.ranked(entry.values))
        if isinstance(entry, Contender):
            wins = entry is finalists.winner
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


def _notes_on_the_metric(scorer: Scorer, plain: Estimate) -> Iterator[Phrase]:
    if plain.value is None:
        yield say(
            "The metric is undefined on these rows, so the winner was chosen by its loss. {reason}",
            reason=plain.reason,
        )
    elif scorer.metric in ("roc_auc", "average_precision"):
        folds = (scorer.truth[scorer.fold(fold)] for fold in range(len(scorer.problem.folds)))
        if alike := sum(not np.ptp(truth) for truth in folds):
            yield say(
                "The metric is undefined in {count} of the folds, whose rows are all of one class. "
                "It is worked out on the rows of all folds together.",
                count=alike,
            )


def _notes_on_trials(context: Context) -> Iterator[Phrase]:
    history = context.history
    heard_of = {tried.learner for tried in history.relevant if not tried.trial.cut_short}
    heard_of |= {tried.learner for tried in history.shortlist}
    late = [model.name for model in context.pool.own_models if model.name not in heard_of]
    if late and context.budget.is_timed:
        yield say("There was no time to finish {names}. Give a larger budget.", names=listed(late))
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


def _notes_on_the_model(model: Model) -> Iterator[Phrase]:
    if ignored := model.fits[0][0].features.ignored:
        yield say("Not used, since they look like ids: {columns}.", columns=listed(ignored))
    if rows := model.recipe.members[0].candidate.rows:
        yield say(
            "To keep the budget, each fit used {rows} of the training rows. "
            "A larger budget uses more.",
            rows=rows,
        )
