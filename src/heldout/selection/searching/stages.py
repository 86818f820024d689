"""The stages of a search: try candidates, choose and fit the winner, then say what it is worth."""

from dataclasses import replace

import msgspec

from heldout.errors import InputError
from heldout.phrases import say
from heldout.results import Progress
from heldout.selection.choosing.diagnosing import (
    correction_of,
    curve_seconds,
    leads_by_luck,
    learning_curve_of,
)
from heldout.selection.choosing.final_fits import FinalFits
from heldout.selection.choosing.summary import summarise
from heldout.selection.model import Model
from heldout.selection.results import Selection
from heldout.selection.searching.context import Context
from heldout.selection.searching.trial_loop import TrialLoop
from heldout.selection.workers.remote import serving
from heldout.selection.workers.settings import fitting_settings

# Seconds that the summary takes: at least, for each trial, and for each of its predictions.
_SUMMARY_SECONDS = 0.1, 0.002, 1e-7
# Time is kept for a learning curve only if it takes less than this share of the budget.
_CURVE_SHARE = 0.1


def run_stages(
    context: Context, earlier: Model | None, progress: Progress
) -> tuple[Selection, Model]:
    if earlier is not None:
        context.history.adopt(earlier)
    final_fits = FinalFits(context)
    with serving(context.pool.token, context.fitter), fitting_settings():
        TrialLoop(context, lambda: _seconds_to_conclude(context, final_fits)).run(progress)
        context.pool.abandon()
        _check_something_finished(context)
        return _concluded(context, final_fits, earlier)


def _concluded(
    context: Context, final_fits: FinalFits, earlier: Model | None
) -> tuple[Selection, Model]:
    finalists, notes = final_fits.finalists(), final_fits.notes
    correction, metric = correction_of(context, finalists), context.scorer.metric
    if correction and finalists.winner.trials and leads_by_luck(context.scorer, correction):
        finalists = replace(finalists, winner=finalists.baseline)
        notes.append(
            say(
                "The baseline wins: with the luck of the search taken out, the best model does "
                "worse."
            )
        )
    if correction and correction.baseline is not None and not finalists.winner.trials:
        # A constant guess owes nothing to the search.
        correction = msgspec.structs.replace(correction, value=correction.baseline)
    model = final_fits.model(finalists.winner)
    is_unchanged = earlier and (earlier.recipe, earlier.metric) == (model.recipe, metric)
    curve = earlier.learning_curve if earlier and is_unchanged else None
    curve = curve or learning_curve_of(context, finalists.winner)
    model = replace(model, learning_curve=curve, metric=metric)
    return summarise(context, finalists, model, correction, notes), model


def _seconds_to_conclude(context: Context, final_fits: FinalFits) -> float:
    least, a_trial, a_prediction = _SUMMARY_SECONDS
    finished = [tried.values for tried in context.history.all if tried.values is not None]
    summary = least + sum(a_trial + a_prediction * values.size for values in finished)
    curve = sum(curve_seconds(context, best) for best in context.history.shortlist[:1])
    if curve >= _CURVE_SHARE * context.budget.seconds:
        curve = 0
    return summary + curve / 2 + final_fits.seconds_needed()


def _check_something_finished(context: Context) -> None:
    if context.history.shortlist:
        return
    if failed := next((one.trial for one in context.history.relevant if one.trial.error), None):
        raise InputError(
            f"No candidate could be fitted. {failed.candidate.learner} failed with: "
            f"{failed.error} Mend it, or let the built-in learners try with more --trials."
        )
    raise InputError(
        f"No candidate finished within {context.budget.seconds:g} s. Give a larger --budget, "
        "or --trials to wait for so many candidates."
    )
