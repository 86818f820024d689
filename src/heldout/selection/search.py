"""`select`: tune models on training and validation rows, and choose one."""

import time
from collections.abc import Iterable, Sequence
from concurrent.futures import Executor
from contextlib import closing
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from joblib import cpu_count

from heldout.errors import InputError
from heldout.results import Progress, no_progress
from heldout.selection.journal import Journal
from heldout.selection.options import SearchOptions
from heldout.selection.own import OwnModel, as_own_models
from heldout.selection.problem import Problem
from heldout.selection.results import Selection
from heldout.selection.searching.budget import Budget
from heldout.selection.workers.local import LocalPool
from heldout.selection.workers.pool import Lane, Pool

if TYPE_CHECKING:
    from heldout.selection.model import Model

# A search is worth starting processes for from so many seconds, or cells times trials.
_LONG_SECONDS, _LONG_WORK = 2.5, 600_000


def select(
    problem: Problem,
    options: SearchOptions,
    *,
    journal: Journal,
    own_models: Iterable[Any] = (),
    executor: Executor | str | None = None,
    earlier_model: "Model | None" = None,
    started: float | None = None,
    progress: Progress = no_progress,
) -> "tuple[Selection, Model]":
    """Go on from the journal's trials, and return the best model of them all.

    `executor` may be the address of a Dask scheduler. `earlier_model` is what the last search of
    this problem returned; its fits need not be made again. The budget counts from `started`, a
    reading of `time.monotonic`.
    """
    started = time.monotonic() if started is None else started
    own = as_own_models(own_models)
    if not own and not options.learners:
        raise InputError("There is nothing to try. Name a learner, or give a model with --model.")
    if not problem.folds or not all(len(train) and len(held) for train, held in problem.folds):
        raise InputError("Choosing a model needs validation rows or folds. Split with --folds 5.")
    budget, earlier = Budget.of(problem, options, started), journal.earlier()
    if executor is None:
        # A model from the command line gets a process however short the search, in case it crashes.
        apart = _is_long(problem, budget, len(earlier)) or any(model.spec for model in own)
        pool: Pool = LocalPool(problem, own, options.workers, apart)
    else:
        pool = _pool_on(executor, problem, own, options.workers)
    with closing(pool):
        # Imported only now, so that the workers load scikit-learn while this process does.
        from heldout.selection.searching.context import Context
        from heldout.selection.searching.stages import run_stages

        context = Context.of(pool, options, budget, journal, earlier)
        return run_stages(context, earlier_model, progress)


def _is_long(problem: Problem, budget: Budget, earlier_trials: int) -> bool:
    trials = budget.trials - (0 if budget.is_default else earlier_trials)
    cells = max(len(problem.labels), 1000) * max(problem.row_size, 20)
    return budget.seconds >= _LONG_SECONDS and trials * cells >= _LONG_WORK


def _pool_on(
    executor: Executor | str, problem: Problem, own: Sequence[OwnModel], workers: int | None
) -> Pool:
    if isinstance(executor, Executor):
        slots = workers or getattr(executor, "_max_workers", None) or cpu_count()
        return Pool(problem, own, [Lane(executor, slots)])
    if not isinstance(executor, str):
        raise InputError(
            f"executor is of type {type(executor).__name__}. Give a concurrent.futures executor "
            "or a Dask scheduler's address; for a number of cores, give `workers`."
        )
    if find_spec("distributed") is None:
        raise InputError("--scheduler needs Dask. Install it with: pip install '.[dask]'")
    from heldout.selection.workers.cluster import ClusterPool

    return ClusterPool(problem, own, executor, workers)
