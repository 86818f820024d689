"""One search from start to end, once its workers are under way."""

from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean

import msgspec
import numpy as np
import polars as pl

from heldout.errors import InputError, listed
from heldout.phrases import Phrase, say
from heldout.results import Progress
from heldout.selection.bench import Bench
from heldout.selection.budget import Budget
from heldout.selection.calm import calm
from heldout.selection.conclusion import conclude, correction_of, leads_by_luck
from heldout.selection.diagnosis.gaps import check_best_possible
from heldout.selection.encoding.texts import string_kind
from heldout.selection.explaining import Examiner
from heldout.selection.finishing import Finisher
from heldout.selection.history import History
from heldout.selection.journal import Entry, Journal
from heldout.selection.judge import Judge
from heldout.selection.learners.base import Shape
from heldout.selection.model import Model
from heldout.selection.options import SearchOptions
from heldout.selection.own import OwnModel
from heldout.selection.planner import Planner
from heldout.selection.problem import Problem
from heldout.selection.results import Selection
from heldout.selection.trials import Trials
from heldout.selection.workers.pool import Pool
from heldout.selection.workers.remote import BENCHES

# Seconds that the conclusion takes: at least, for each trial, and for each of its predictions.
_CONCLUDING = 0.1, 0.002, 1e-7
# Time is kept for a learning curve only if it takes less than this share of the budget.
_CURVE_SHARE = 0.1


class Contest:
    def __init__(
        self,
        problem: Problem,
        options: SearchOptions,
        own_models: Sequence[OwnModel],
        journal: Journal,
        earlier: Sequence[Entry],
        pool: Pool,
        budget: Budget,
    ) -> None:
        self._options, self._journal, self._pool, self._budget = options, journal, pool, budget
        self._judge = judge = Judge(problem, options)
        check_best_possible(judge.metric, options.best_possible)
        self._bench = bench = Bench(problem, own_models, pool.threads)
        names = [*options.learners, *(model.name for model in own_models)]
        learners = {name: bench.learners[name] for name in names}
        history = History(
            journal, earlier, judge, {name: it.fingerprint for name, it in learners.items()}
        )
        most_rows = budget.most_rows(problem)
        planner = Planner(learners, _shape(judge, budget, most_rows), most_rows, problem.seed)
        self._history = history
        self._finisher = Finisher(judge, history, bench, pool, budget)
        self._examiner = Examiner(judge, history, bench, budget)
        self._trials = Trials(judge, history, planner, pool, budget, self._reserve)

    def run(self, earlier_model: Model | None, progress: Progress) -> tuple[Selection, Model]:
        if earlier_model is not None:
            self._history.adopt(earlier_model)
        BENCHES[self._pool.token] = self._bench
        try:
            with calm():
                self._trials.run(progress)
                self._pool.abandon()
                self._check_something_finished()
                return self._concluded(earlier_model)
        finally:
            self._bench.cancelled.set()
            del BENCHES[self._pool.token]

    def _concluded(self, earlier: Model | None) -> tuple[Selection, Model]:
        choice, model = self._finisher.winner()
        notes = [*self._finisher.notes, *self._unfinished_notes()]
        looks, best_possible = self._journal.other_looks, self._options.best_possible
        correction = correction_of(self._judge, self._history, choice, looks)
        if correction and choice.winner.trials and leads_by_luck(self._judge, correction):
            notes.append(_lost_to_baseline())
            choice = replace(choice, winner=choice.baseline)
            model = self._finisher.model(choice.baseline)
        if correction and correction.baseline is not None and not choice.winner.trials:
            # A constant guess owes nothing to the search.
            correction = msgspec.structs.replace(correction, value=correction.baseline)
        curve = earlier.learning_curve if earlier and earlier.recipe == model.recipe else None
        if curve is None or earlier is None or earlier.metric != self._judge.metric:
            curve = self._examiner.learning_curve(choice.winner)
        model = replace(model, learning_curve=curve, metric=self._judge.metric)
        selection = conclude(self._examiner, choice, model, correction, looks, best_possible, notes)
        return selection, model

    def _reserve(self) -> float:
        least, a_trial, a_prediction = _CONCLUDING
        finished = [tried.values for tried in self._history.all if tried.values is not None]
        concluding = least + sum(a_trial + a_prediction * values.size for values in finished)
        curve = sum(map(self._examiner.curve_seconds, self._history.shortlist[:1]))
        curve *= curve < _CURVE_SHARE * self._budget.seconds
        return concluding + curve / 2 + self._finisher.seconds_needed()

    def _check_something_finished(self) -> None:
        if self._history.shortlist:
            return
        if failed := next((one.trial for one in self._history.relevant if one.trial.error), None):
            raise InputError(
                f"No candidate could be fitted. {failed.candidate.learner} failed with: "
                f"{failed.error} Mend it, or let the built-in learners try with more --trials."
            )
        raise InputError(
            f"No candidate finished within {self._budget.seconds:g} s. Give a larger --budget, "
            "or --trials to wait for so many candidates."
        )

    def _unfinished_notes(self) -> list[Phrase]:
        heard_of = {one.learner for one in self._history.relevant if not one.trial.cut_short}
        heard_of |= {one.learner for one in self._history.shortlist}
        own = [name for name, learner in self._bench.learners.items() if learner.fingerprint]
        if late := [name for name in own if name not in heard_of and self._budget.is_timed]:
            return [
                say(
                    "There was no time to finish {names}. Give a larger budget.", names=listed(late)
                )
            ]
        return []


def _lost_to_baseline() -> Phrase:
    return say(
        "The baseline wins: with the luck of the search taken out, the best model does worse."
    )


def _shape(judge: Judge, budget: Budget, most_rows: int | None) -> Shape:
    problem = judge.problem
    train = problem.folds[-1][0]
    sample = problem.sample(2000)
    labels = problem.labels
    is_count = not problem.classes and labels.min() >= 0 and labels.std() > 0.5 * labels.mean()
    return Shape(
        rows=min(len(train), most_rows or len(train)),
        columns=problem.features.width,
        classes=problem.classes,
        text_share=fmean(one.dtype == pl.String and string_kind(one) == "text" for one in sample),
        is_count=bool(is_count and labels.mean() > np.median(labels)),
        metric=judge.metric,
        seconds=budget.seconds / len(problem.folds) if budget.is_timed else None,
        in_time=problem.structure.time is not None,
    )
