"""From the trials to a fitted winner, within what is left of the budget.

Fits are missing where an earlier run made the trial, and for folds in time, whose winner is
fitted again on all the rows.
"""

from dataclasses import dataclass, field

from heldout.phrases import Phrase, say
from heldout.selection.choosing.winner import Contender, Finalists, choose
from heldout.selection.model import FoldModel, Model
from heldout.selection.recipes import final_tasks
from heldout.selection.results import Candidate, Member, Recipe
from heldout.selection.searching.context import Context
from heldout.selection.searching.history import Tried, fit_key

# A fit on all the rows takes so many times as long as the average fold in time.
_ALL_ROWS_COST = 1.4


@dataclass
class FinalFits:
    context: Context
    notes: list[Phrase] = field(default_factory=list)
    _chosen: tuple[list[Tried], Finalists] | None = None

    def seconds_needed(self) -> float:
        """To fit whatever the winner so far still lacks."""
        history = self.context.history
        if not any(map(history.missing, history.shortlist)):
            return 0.0
        return self._seconds(self._choose(history.shortlist).winner.trials)

    def finalists(self) -> Finalists:
        """Their winner has all its fits. Trials that cannot be fitted in time are left out."""
        shortlist = self.context.history.shortlist
        while True:
            chosen = self._choose(shortlist)
            unfit = self._too_slow(chosen.winner, shortlist) or self._fit_missing(chosen.winner)
            if unfit is None:
                return chosen
            shortlist = [tried for tried in shortlist if tried is not unfit]

    def model(self, winner: Contender) -> Model:
        scorer = self.context.scorer
        members, fits = zip(*(self._member(*one) for one in winner.members), strict=True)
        threshold = scorer.threshold(winner.values) if winner.trials else None
        recipe = Recipe(
            members=members,
            threshold=threshold.value if threshold else None,
            shares=scorer.shares if winner.trials else (),
        )
        return Model(recipe, scorer.target, fits)

    def _member(self, tried: Tried | None, weight: float) -> tuple[Member, list[FoldModel]]:
        history = self.context.history
        if tried is None:
            baseline = Member(Candidate("baseline", {}), weight, ())
            tasks = final_tasks(baseline.candidate, (), self.context.problem)
            return baseline, [self.context.fitter.baseline(task.fold) for task in tasks]
        fits = [history.fits[fit_key(task)] for task in history.tasks(tried)]
        return Member(tried.trial.candidate, weight, tried.trial.steps), fits

    def _choose(self, shortlist: list[Tried]) -> Finalists:
        if self._chosen is None or self._chosen[0] != shortlist:
            self._chosen = shortlist, choose(self.context.scorer, shortlist)
        return self._chosen[1]

    def _seconds(self, trials: list[Tried]) -> float:
        problem, history = self.context.problem, self.context.history
        each = (_ALL_ROWS_COST if problem.rolls_forward else 1) / len(problem.folds)
        fits = [each * one.trial.seconds for one in trials for _ in history.missing(one)]
        return max([sum(fits) / self.context.pool.slots, *fits])

    def _too_slow(self, winner: Contender, shortlist: list[Tried]) -> Tried | None:
        budget = self.context.budget
        allowed = max(budget.left_at_most, 0) + budget.overtime
        if len(shortlist) == 1 or budget.is_default or self._seconds(winner.trials) <= allowed:
            return None
        slowest = max(winner.trials, key=lambda tried: self._seconds([tried]))
        if slowest is shortlist[0] and not self.notes:
            note = say(
                "Trial {number} scored best, but this budget has no time to fit it again. "
                "Run `select` with a larger budget to use it.",
                number=slowest.trial.number,
            )
            self.notes.append(note)
        return slowest

    def _fit_missing(self, winner: Contender) -> Tried | None:
        """Returns a member that could not be fitted, if there is one."""
        history, pool, failed = self.context.history, self.context.pool, None
        slowest_last = sorted(winner.trials, key=lambda tried: tried.trial.seconds)
        owners = {fit_key(task): one for one in slowest_last for task in history.missing(one)}
        waiting = [task for tried in slowest_last for task in history.missing(tried)]
        while owners:
            while waiting and pool.has_room:
                pool.start(waiting.pop())
            for task, outcome in pool.finished():
                owner = owners.pop(fit_key(task))
                if outcome.model:
                    history.keep(task, outcome.model)
                    continue
                note = say(
                    "Trial {number} is left out, because it could not be fitted again: {error}",
                    number=owner.trial.number,
                    error=outcome.error,
                )
                self.notes.append(note)
                failed = owner
        return failed
