"""The loop that keeps the workers busy with trials until the budget is spent."""

import math
from collections.abc import Callable
from itertools import count
from statistics import median

from heldout.results import Progress
from heldout.selection.attempt import Attempt
from heldout.selection.budget import Budget
from heldout.selection.dropping import is_hopeless, rival_loss
from heldout.selection.history import History, Tried, best_first
from heldout.selection.judge import Judge
from heldout.selection.model import candidate_key
from heldout.selection.planner import Planner
from heldout.selection.problem import Array
from heldout.selection.results import Candidate, Status
from heldout.selection.tasks import Outcome, Task
from heldout.selection.workers.pool import Pool

_SHORTEST_FIT = 0.05
_POLL = 0.1


class Trials:
    """With a budget, each trial is planned from all that is known by then.

    Without one, trial n is planned and judged only from trials some way before n, and waits for
    those. What it becomes then depends neither on the workers nor on the order in which fits end.
    """

    def __init__(
        self,
        judge: Judge,
        history: History,
        planner: Planner,
        pool: Pool,
        budget: Budget,
        reserve: Callable[[], float],
    ) -> None:
        """`reserve` says how many seconds must be left for the work that follows the trials."""
        self._judge, self._history, self._planner = judge, history, planner
        self._pool, self._budget, self._reserve = pool, budget, reserve
        self._folds = len(judge.problem.folds)
        self._attempts: list[Attempt] = []
        self._reserved = 0.0

    def run(self, progress: Progress) -> None:
        budget = self._budget
        while True:
            self._reserved = self._reserve() if budget.is_timed else 0.0
            self._give_up_on_the_late()
            while self._pool.has_room and (attempt := self._ready_attempt()):
                self._pool.start(self._task(attempt))
            if not self._attempts and (self._pool.has_room or not self._wants_more()):
                return
            done = max(budget.spent / budget.seconds, len(self._history.settled) / budget.trials)
            progress("Trying models", min(done, 1.0), 1.0)
            for task, outcome in self._pool.finished(_POLL):
                self._take(task, outcome)

    @property
    def _left(self) -> float:
        return self._budget.left - self._reserved

    def _left_for(self, attempt: Attempt) -> float:
        """One that has passed its first fold is given overtime, rather than be wasted."""
        return self._left + (self._budget.overtime if attempt.outcomes else 0)

    @property
    def _has_a_model(self) -> bool:
        """Whether some trial has finished, or will be waited for."""
        awaited = any(attempt.awaited for attempt in self._attempts)
        return awaited or bool(best_first(self._history.relevant))

    @property
    def _is_late(self) -> bool:
        return self._left < _SHORTEST_FIT and (self._has_a_model or not self._planner.has_built_ins)

    @property
    def _is_full(self) -> bool:
        history, budget = self._history, self._budget
        # A default search always goes further than the last.
        done = len(history.all) - history.earlier if budget.is_default else len(history.settled)
        return done + len(self._attempts) >= budget.trials

    def _wants_more(self) -> bool:
        """Each of the user's models is tried once, unless a budget that was named forbids it."""
        if self._is_late and not self._budget.is_default:
            return False
        if self._is_late or self._is_full:
            return self._planner.untried_own(self._taken()) is not None
        return True

    def _taken(self) -> set[bytes]:
        settled = (tried.trial.candidate for tried in self._history.settled)
        return {*map(candidate_key, settled), *(candidate_key(a.candidate) for a in self._attempts)}

    def _ready_attempt(self) -> Attempt | None:
        ready = (a for a in self._attempts if a.is_ready and (a.awaited or self._left_for(a) > 0))
        if attempt := next(ready, None):
            return attempt
        if not self._wants_more():
            return None
        used = {tried.trial.number for tried in self._history.all}
        used |= {attempt.number for attempt in self._attempts}
        number = next(number for number in count(1) if number not in used)
        known = self._known_to(number)
        candidate = None if known is None else self._candidate(number, known)
        if known is None or candidate is None:
            return None
        attempt = Attempt(number, candidate, known, list(range(self._folds)))
        if candidate.fingerprint is None:
            attempt.awaited = not self._has_a_model
        else:
            attempt.awaited = attempt.is_as_given and self._budget.is_default
        cannot_be_dropped = attempt.is_as_given or not best_first(known)
        attempt.may_go_on = cannot_be_dropped and (attempt.awaited or not self._budget.is_timed)
        self._attempts.append(attempt)
        return attempt

    def _candidate(self, number: int, known: list[Tried]) -> Candidate | None:
        taken = self._taken()
        if self._is_late or self._is_full:
            return self._planner.untried_own(taken)
        return self._planner.propose(number, known, taken, self._is_affordable)

    def _known_to(self, number: int) -> list[Tried] | None:
        """None while a trial that this one must know of is still running."""
        known = sorted(self._history.relevant, key=lambda tried: tried.trial.number)
        if self._budget.is_timed:
            return known
        last = number - max(4 if self._folds > 1 else 8, number // 4)
        if any(attempt.number <= last for attempt in self._attempts):
            return None
        return [tried for tried in known if tried.trial.number <= last]

    def _is_affordable(self, learner: str) -> bool:
        trials = [tried for tried in self._history.settled if tried.learner == learner]
        costs = [tried.trial.seconds for tried in best_first(trials)]
        if not costs and any(tried.trial.cut_short for tried in trials):
            return False
        if not costs and self._budget.is_timed and self._planner.has_built_ins:
            # Until a user's model has shown its speed, it must not take up every worker.
            return not any(a.is_as_given and a.candidate.learner == learner for a in self._attempts)
        at_once = min(self._pool.slots, self._folds)
        return not costs or median(costs) / at_once < 1.25 * self._left

    def _task(self, attempt: Attempt) -> Task:
        is_first = not attempt.started
        fold = attempt.next_fold()
        rival = rival_loss(attempt.known, fold) if is_first and not attempt.is_as_given else None
        is_unhurried = attempt.awaited and attempt.candidate.fingerprint is not None
        if not self._budget.is_timed or is_unhurried:
            return Task(attempt.candidate, fold, rival=rival)
        waves = math.ceil((len(attempt.waiting) + 1) / self._pool.slots)
        # The first fold runs alone, and after folds in time comes one more fit.
        waves += (is_first and bool(attempt.waiting)) + self._judge.problem.rolls_forward
        seconds = max(self._left_for(attempt) / waves, _SHORTEST_FIT)
        return Task(attempt.candidate, fold, seconds=seconds, rival=rival)

    def _take(self, task: Task, outcome: Outcome) -> None:
        attempt = next((a for a in self._attempts if a.candidate is task.candidate), None)
        if attempt is None:
            return
        attempt.outcomes[task.fold] = outcome
        if outcome.predictions is None:
            self._end(attempt, "failed")
        elif len(attempt.outcomes) == self._folds:
            attempt.settle_stopping_point(self._judge)
            self._end(attempt, "finished")
        elif not attempt.may_go_on:
            self._review(attempt, task.fold, outcome.predictions, outcome.seconds)

    def _review(self, attempt: Attempt, fold: int, predictions: Array, seconds: float) -> None:
        """After the first fold: are the others worth running, and is there time?"""
        known = self._history.relevant if self._budget.is_timed else attempt.known
        learner = attempt.candidate.learner
        needed = seconds * len(attempt.waiting) / self._pool.slots
        if not attempt.is_as_given and is_hopeless(self._judge, known, learner, fold, predictions):
            self._end(attempt, "dropped")
        elif not attempt.awaited and needed > 2 * self._left_for(attempt):
            self._end(attempt, "dropped", out_of_time=True)
        attempt.may_go_on = True

    def _give_up_on_the_late(self) -> None:
        """Fits that watch the clock get a moment past their time in which to report."""
        grace = self._budget.overtime / 2
        for attempt in [a for a in self._attempts if not a.awaited and self._left_for(a) < 0]:
            if attempt.waiting or self._left_for(attempt) < -grace:
                if attempt.outcomes:
                    self._end(attempt, "dropped", out_of_time=True)
                else:
                    self._attempts.remove(attempt)

    def _end(self, attempt: Attempt, status: Status, out_of_time: bool = False) -> None:
        self._attempts.remove(attempt)
        trial = attempt.trial(status, self._judge, out_of_time)
        if status == "finished":
            self._history.add(trial, attempt.predictions(), attempt.fits())
        else:
            self._history.add(trial, None, {})
