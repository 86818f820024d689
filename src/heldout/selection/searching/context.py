"""What the stages of one search share."""

from collections.abc import Sequence
from dataclasses import dataclass

from heldout.selection.choosing.scorer import Scorer
from heldout.selection.diagnosis.gaps import check_best_possible
from heldout.selection.fitting.fitter import Fitter
from heldout.selection.journal import Entry, Journal
from heldout.selection.learners.base import Learner
from heldout.selection.options import SearchOptions
from heldout.selection.problem import Problem
from heldout.selection.searching.budget import Budget
from heldout.selection.searching.history import History
from heldout.selection.workers.pool import Pool


@dataclass(frozen=True)
class Context:
    problem: Problem
    options: SearchOptions
    budget: Budget
    pool: Pool
    fitter: Fitter
    """For fits in this process."""
    learners: dict[str, Learner]
    """Those that this search may try."""
    scorer: Scorer
    history: History

    @classmethod
    def of(
        cls,
        pool: Pool,
        options: SearchOptions,
        budget: Budget,
        journal: Journal,
        earlier: Sequence[Entry],
    ) -> "Context":
        scorer = Scorer(pool.problem, options)
        check_best_possible(scorer.metric, options.best_possible)
        fitter = Fitter(pool.problem, pool.own_models, pool.threads)
        names = [*options.learners, *(model.name for model in pool.own_models)]
        learners = {name: fitter.learners[name] for name in names}
        fingerprints = {name: learner.fingerprint for name, learner in learners.items()}
        history = History(journal, earlier, scorer, fingerprints)
        return cls(pool.problem, options, budget, pool, fitter, learners, scorer, history)
