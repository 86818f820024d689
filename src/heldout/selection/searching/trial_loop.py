"""The loop that keeps the workers busy with trials until the budget is spent."""

import math
from collections.abc import Callable
from itertools import count
from statistics import median

from heldout.numeric import Array
from heldout.results import Progress
from heldout.selection.fitting.tasks import Outcome, Task
from heldout.selection.results import Candidate, Status
from heldout.selection.searching.context import Context
from heldout.selection.searching.history import Tried, best_first
from heldout.selection.searching.planner import Planner
from heldout.selection.searching.pruning import is_hopeless, rival_loss
from heldout.selection.searching.running_trial import RunningTrial

_SHORTEST_FIT = 0.05


class TrialLoop:
    """With a budget, each trial is planned from all that is known by then.

    Without one, trial n is planned and judged only from trials some way before n, and waits for
    those. What it becomes then depends neither on the workers nor on the order in which fits end.
    """

    def __init__(self, context: Context, reserve: Callable[[], float]) -> None:
        """`reserve` says how many seconds must be left for the work that follows the trials."""
        self._scorer, self._history = context.scorer, context.history
        self._planner = Planner.of(context)
        self._pool, self._budget, self._reserve = context.pool, context.budget, reserve
        self._folds = len(context.problem.folds)
        self._running: list[RunningTrial] = []
        self._reserved = 0.0

    def run(self, progress: Progress) -> None:
        budget = self._budget
        while True:
            self._reserved = self._reserve() if budget.is_timed else 0.0
            self._give_up_on_the_late()
            while self._pool.has_room and (running := self._ready_trial()):
                self._pool.start(self._task(running))
            if not self._running and (self._pool.has_room or not self._wants_more()):
                return
            done = max(budget.spent / budget.seconds, len(self._history.settled) / budget.trials)
            progress("Trying models", min(done, 1.0), 1.0)
            for task, outcome in self._pool.finished():
                self._take(task, outcome)

    @property
    def _left(self) -> float:
        return self._budget.left - self._reserved

    def _left_for(self, running: RunningTrial) -> float:
        """One that has passed its first fold is given overtime, rather than be wasted."""
        return self._left + (self._budget.overtime if running.outcomes else 0)

    @property
    def _has_a_model(self) -> bool:
        """Whether some trial has finished, or will be waited for."""
        awaited = any(running.awaited for running in self._running)
        return awaited or bool(best_first(self._history.relevant))

    @property
    def _is_late(self) -> bool:
        return self._left < _SHORTEST_FIT and (self._has_a_model or not self._planner.has_built_ins)

    @property
    def _is_full(self) -> bool:
        history, budget = self._history, self._budget
        # A default search always goes further than the last.
        done = len(history.all) - history.earlier if budget.is_default else len(history.settled)
        return done + len(self._running) >= budget.trials

    def _wants_more(self) -> bool:
        """Each of the user's models is tried once, unless a budget that was named forbids it."""
        if self._is_late and not self._budget.is_default:
            return False
        if self._is_late or self._is_full:
            return self._planner.untried_own(self._taken()) is not None
        return True

    def _taken(self) -> set[bytes]:
        settled = {tried.trial.candidate.key for tried in self._history.settled}
        return settled | {running.candidate.key for running in self._running}

    def _ready_trial(self) -> RunningTrial | None:
        for running in self._running:
            if running.is_ready and (running.awaited or self._left_for(running) > 0):
                return running
        return self._new_trial() if self._wants_more() else None

    def _new_trial(self) -> RunningTrial | None:
        used = {tried.trial.number for tried in self._history.all}
        used |= {running.number for running in self._running}
        number = next(number for number in count(1) if number not in used)
        known = self._known_to(number)
        candidate = None if known is None else self._candidate(number, known)
        if known is None or candidate is None:
            return None
        running = RunningTrial(number, candidate, known, list(range(self._folds)))
        if candidate.fingerprint is None:
            running.awaited = not self._has_a_model
        else:
            running.awaited = running.is_as_given and self._budget.is_default
        cannot_be_dropped = running.is_as_given or not best_first(known)
        running.may_go_on = cannot_be_dropped and (running.awaited or not self._budget.is_timed)
        self._running.append(running)
        return running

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
        if any(running.number <= last for running in self._running):
            return None
        return [tried for tried in known if tried.trial.number <= last]

    def _is_affordable(self, learner: str) -> bool:
        """Whether one more trial of this learner is likely to end in time."""
        trials = [tried for tried in self._history.settled if tried.learner == learner]
        costs = [tried.trial.seconds for tried in best_first(trials)]
        if not costs and any(tried.trial.cut_short for tried in trials):
            return False
        if not costs and self._budget.is_timed and self._planner.has_built_ins:
            # Until a user's model has shown its speed, it must not take up every worker.
            return learner not in {it.candidate.learner for it in self._running if it.is_as_given}
        at_once = min(self._pool.slots, self._folds)
        return not costs or median(costs) / at_once < 1.25 * self._left

    def _task(self, running: RunningTrial) -> Task:
        is_first = not running.started
        fold = running.next_fold()
        rival = rival_loss(running.known, fold) if is_first and not running.is_as_given else None
        is_unhurried = running.awaited and running.candidate.fingerprint is not None
        if not self._budget.is_timed or is_unhurried:
            return Task(running.candidate, fold, rival=rival)
        waves = math.ceil((len(running.waiting) + 1) / self._pool.slots)
        # The first fold runs alone, and after folds in time comes one more fit.
        waves += (is_first and bool(running.waiting)) + self._scorer.problem.rolls_forward
        seconds = max(self._left_for(running) / waves, _SHORTEST_FIT)
        return Task(running.candidate, fold, seconds=seconds, rival=rival)

    def _take(self, task: Task, outcome: Outcome) -> None:
        running = next((one for one in self._running if one.candidate is task.candidate), None)
        if running is None:
            return
        running.outcomes[task.fold] = outcome
        if outcome.predictions is None:
            self._end(running, "failed")
        elif len(running.outcomes) == self._folds:
            running.settle_stopping_point(self._scorer)
            self._end(running, "finished")
        elif not running.may_go_on:
            self._review(running, task.fold, outcome.predictions, outcome.seconds)

    def _review(self, running: RunningTrial, fold: int, predictions: Array, seconds: float) -> None:
        """After the first fold: are the others worth running, and is there time?"""
        known = self._history.relevant if self._budget.is_timed else running.known
        learner = running.candidate.learner
        needed = seconds * len(running.waiting) / self._pool.slots
        if not running.is_as_given and is_hopeless(self._scorer, known, learner, fold, predictions):
            self._end(running, "dropped")
        elif not running.awaited and needed > 2 * self._left_for(running):
            self._end(running, "dropped", out_of_time=True)
        running.may_go_on = True

    def _give_up_on_the_late(self) -> None:
        """Fits that watch the clock get a moment past their time in which to report."""
        grace = self._budget.overtime / 2
        for running in [one for one in self._running if not one.awaited]:
            if self._left_for(running) < (0 if running.waiting else -grace):
                if running.outcomes:
                    self._end(running, "dropped", out_of_time=True)
                else:
                    self._running.remove(running)

    def _end(self, running: RunningTrial, status: Status, out_of_time: bool = False) -> None:
        self._running.remove(running)
        trial = running.trial(status, self._scorer, out_of_time)
        if status == "finished":
            self._history.add(trial, running.predictions(), running.fits())
        else:
            self._history.add(trial, None, {})
