"""From the trials to a fitted winner, within what is left of the budget.

Fits are missing where an earlier run made the trial, and for folds in time, whose winner is
fitted again on all the rows.
"""

from dataclasses import dataclass, field

from heldout.phrases import Phrase, say
from heldout.selection.bench import Bench
from heldout.selection.budget import Budget
from heldout.selection.choice import Choice, Contender, choose
from heldout.selection.history import History, Tried, fit_key
from heldout.selection.judge import Judge
from heldout.selection.model import Fitted, Model, final_tasks
from heldout.selection.results import Candidate, Member, Recipe
from heldout.selection.tasks import Outcome, Task
from heldout.selection.workers.pool import Pool

_BASELINE = Candidate("baseline", {})


@dataclass
class Finisher:
    judge: Judge
    history: History
    bench: Bench
    pool: Pool
    budget: Budget
    notes: list[Phrase] = field(default_factory=list)
    _chosen: tuple[list[Tried], Choice] | None = None

    def seconds_needed(self) -> float:
        """To fit whatever the winner so far still lacks."""
        shortlist = self.history.shortlist
        if not any(map(self.history.missing, shortlist)):
            return 0.0
        return self._seconds(self._choose(shortlist).winner.trials)

    def winner(self) -> tuple[Choice, Model]:
        shortlist = self.history.shortlist
        while True:
            choice = self._choose(shortlist)
            unfit = self._too_slow(choice.winner, shortlist) or self._fit_missing(choice.winner)
            if unfit is None:
                return choice, self.model(choice.winner)
            shortlist = [tried for tried in shortlist if tried is not unfit]

    def _choose(self, shortlist: list[Tried]) -> Choice:
        if self._chosen is None or self._chosen[0] != shortlist:
            self._chosen = shortlist, choose(self.judge, shortlist)
        return self._chosen[1]

    def _seconds(self, trials: list[Tried]) -> float:
        problem = self.judge.problem
        each = (1.4 if problem.rolls_forward else 1) / len(problem.folds)
        fits = [each * one.trial.seconds for one in trials for _ in self.history.missing(one)]
        return max([sum(fits) / self.pool.slots, *fits])

    def _too_slow(self, winner: Contender, shortlist: list[Tried]) -> Tried | None:
        allowed = max(self.budget.left_at_most, 0) + self.budget.overtime
        if len(shortlist) == 1 or self.budget.is_default or self._seconds(winner.trials) <= allowed:
            return None
        slowest = max(winner.trials, key=lambda tried: self._seconds([tried]))
        if slowest is shortlist[0]:
            self.notes = self.notes or [_no_time_to_refit(slowest)]
        return slowest

    def _fit_missing(self, winner: Contender) -> Tried | None:
        """Returns a member that could not be fitted, if there is one."""
        slowest_first = sorted(winner.trials, key=lambda tried: tried.trial.seconds)
        owners = {fit_key(task): one for one in slowest_first for task in self.history.missing(one)}
        waiting = [task for tried in slowest_first for task in self.history.missing(tried)]
        failed = None
        while owners:
            while waiting and self.pool.has_room:
                self.pool.start(waiting.pop())
            for task, outcome in self.pool.finished(0.1):
                owner = owners.pop(fit_key(task))
                if not self._keep(task, outcome):
                    failed = owner
                    self.notes.append(_could_not_refit(owner, outcome))
        return failed

    def _keep(self, task: Task, outcome: Outcome) -> bool:
        if outcome.features is None or outcome.fit is None:
            return False
        fit = Fitted(outcome.features, outcome.fit.predictor)
        self.history.fits[fit_key(task)] = self.history.shared(fit, task.fold, task.candidate.rows)
        return True

    def model(self, winner: Contender) -> Model:
        problem, members, fits = self.judge.problem, [], []
        for tried, weight in winner.members:
            trial = tried and tried.trial
            member = (
                Member(trial.candidate, weight, trial.steps)
                if trial
                else Member(_BASELINE, weight, ())
            )
            tasks = final_tasks(member.candidate, member.steps, problem)
            for task in tasks if trial is None else ():
                self._keep(task, self.bench.run(task))
            members.append(member)
            fits.append([self.history.fits[fit_key(task)] for task in tasks])
        threshold = self.judge.threshold(winner.values) if winner.trials else None
        recipe = Recipe(
            members=tuple(members),
            threshold=threshold.value if threshold else None,
            shares=self.judge.shares if winner.trials else (),
        )
        return Model(recipe, problem.target, fits)


def _no_time_to_refit(tried: Tried) -> Phrase:
    return say(
        "Trial {number} scored best, but this budget has no time to fit it again. "
        "Run `select` with a larger budget to use it.",
        number=tried.trial.number,
    )


def _could_not_refit(tried: Tried, outcome: Outcome) -> Phrase:
    return say(
        "Trial {number} is left out, because it could not be fitted again: {error}",
        number=tried.trial.number,
        error=outcome.error,
    )
