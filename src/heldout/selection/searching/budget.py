"""What a search can afford: in seconds, and so in rows."""

import math
import time
from dataclasses import dataclass

from heldout.selection.options import SearchOptions
from heldout.selection.problem import Problem

# Cells of training rows, over all folds, for each second of budget. More would leave no time to
# learn after preparing them.
_CELLS_A_SECOND = 2_000_000
_FEWEST_ROWS = 1000
# With no budget named, a small table is not made to wait for more than this.
_DEFAULT_TRIALS = 40


@dataclass(frozen=True)
class Budget:
    seconds: float
    """Infinite when only the trials are counted."""
    trials: float
    start: float
    is_default: bool
    """Whether the user named neither, so that both limits may bend."""

    @classmethod
    def of(cls, problem: Problem, options: SearchOptions, start: float) -> "Budget":
        if options.budget is None and options.trials is None:
            seconds = default_budget(problem.features.height, round(problem.row_size))
            return cls(seconds, _DEFAULT_TRIALS, start, True)
        return cls(options.budget or math.inf, options.trials or math.inf, start, False)

    @property
    def is_timed(self) -> bool:
        return self.seconds < math.inf

    @property
    def spent(self) -> float:
        return time.monotonic() - self.start

    @property
    def left(self) -> float:
        return self.seconds - self.spent

    @property
    def left_at_most(self) -> float:
        """Work that is nearly done may run a little over, rather than be thrown away."""
        return self.left + self.overtime

    @property
    def overtime(self) -> float:
        return 0.3 + 0.04 * self.seconds

    def most_rows(self, problem: Problem) -> int | None:
        """How many training rows a fit may use, if not all; rounded so that runs agree on it."""
        rows = _CELLS_A_SECOND * self.seconds / (problem.row_size * len(problem.folds))
        if max(rows, _FEWEST_ROWS) >= max(len(train) for train, _ in problem.folds):
            return None
        return max(int(float(f"{rows:.1g}")), _FEWEST_ROWS)


def default_budget(rows: int, columns: int) -> float:
    """A wait that grows with the root of the table's size: 3 s when small, 10 min at most."""
    return float(min(max(round(math.sqrt(rows * min(max(columns, 10), 200)) / 50), 3), 600))
