"""What a user can ask of a search."""

import math

from msgspec import Struct

from heldout.errors import InputError, check_name
from heldout.scoring.options import ThresholdGoal

LEARNERS = ("linear", "boosting", "extra_trees", "perceptron")


class SearchOptions(Struct, frozen=True, kw_only=True):
    """With neither `budget` nor `trials`, the budget suits the table's size.

    Attributes
    ----------
    budget
        Seconds for the whole search.
    trials
        How many candidates to have tried, those of earlier runs included. Without a budget,
        the result is exactly repeatable.
    metric
        What the winner is chosen by: by default log loss, or RMSE for regression.
    threshold
        What a binary model's threshold is chosen for.
    best_possible
        The best score that anyone could reach, in `metric`.
    learners
        The built-in learners to try beside the user's own models; all of them by default.
    workers
        How many fits run at once: by default one a core, or as many as the executor takes.
    """

    budget: float | None = None
    trials: int | None = None
    metric: str | None = None
    threshold: ThresholdGoal | None = None
    best_possible: float | None = None
    learners: tuple[str, ...] = LEARNERS
    workers: int | None = None

    def __post_init__(self) -> None:
        if self.budget is not None and not 0 < self.budget < math.inf:
            raise InputError(f"--budget is {self.budget:g}. Give a number of seconds above 0.")
        for option, count in (("--trials", self.trials), ("--workers", self.workers)):
            if count is not None and (count < 1 or count % 1):
                raise InputError(f"{option} is {count}. Give a whole number, 1 or more.")
        if self.best_possible is not None and not math.isfinite(self.best_possible):
            raise InputError(f"--best-possible is {self.best_possible}. Give a finite score.")
        for name in self.learners:
            check_name("learner", name, LEARNERS)
