"""The options of a search for a model."""

from dataclasses import dataclass
from typing import Annotated, Any

from cyclopts import Parameter

from heldout.cli.options import given


@Parameter(name="*", group="Threshold")
@dataclass(frozen=True, kw_only=True)
class Goal:
    min_recall: float | None = None
    "Choose the threshold with the best precision at this recall."
    min_precision: float | None = None
    "Choose the threshold with the best recall at this precision."
    best_f1: Annotated[bool, Parameter(name="--best-f1")] = False
    "Choose the threshold with the best F1."


@Parameter(name="*", group="Searching")
@dataclass(frozen=True, kw_only=True)
class Searching:
    budget: float | None = None
    "Seconds to search for. By default, a wait that suits the table's size."
    trials: int | None = None
    "Search until this many candidates have been tried. Exactly repeatable."
    metric: str | None = None
    "What the winner is chosen by. By default, log_loss or rmse."
    models: Annotated[list[str] | None, Parameter(name="--model")] = None
    "An estimator of your own, as module:object. Repeatable."
    learners: Annotated[list[str] | None, Parameter(name="--learner")] = None
    "Try only this built-in learner: linear, boosting, extra_trees, perceptron or none. Repeatable."
    best_possible: float | None = None
    "The best score that anyone could reach, for the diagnosis."
    workers: int | None = None
    "How many fits run at once. By default, one a core."
    executor: Annotated[str | None, Parameter(name="--scheduler")] = None
    "The address of a Dask scheduler to fit on."

    def arguments(self, goal: Goal) -> dict[str, Any]:
        arguments = given(self, goal)
        if self.learners:
            arguments["learners"] = [name for name in self.learners if name != "none"]
        return arguments


NO_GOAL, NO_SEARCHING = Goal(), Searching()
