"""What to try next: a portfolio first, and then Optuna's proposals."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from heldout.selection.encoding.strings import string_kind
from heldout.selection.learners.base import Learner, Shape
from heldout.selection.learners.without_trend import NO_TREND, ignores_trend
from heldout.selection.results import Candidate, Params
from heldout.selection.searching.context import Context
from heldout.selection.searching.history import Tried, best_first

if TYPE_CHECKING:
    from heldout.selection.searching.tuner import Tuner

_LINEAR, _BOOSTING, _FOREST, _NETWORK = "linear", "boosting", "extra_trees", "perceptron"
# By the least number of rows. The more there are, the less extra trees repay their time.
_ORDERS = (
    (100_000, (_LINEAR, _BOOSTING, _NETWORK, _NETWORK, _BOOSTING, _BOOSTING, _FOREST)),
    (10_000, (_LINEAR, _BOOSTING, _NETWORK, _BOOSTING, _BOOSTING, _FOREST)),
    (0, (_LINEAR, _BOOSTING, _NETWORK, _FOREST, _BOOSTING, _LINEAR)),
)
_ORDER_FOR_TEXT = (_LINEAR, _BOOSTING, _NETWORK, _LINEAR, _LINEAR, _FOREST)
# The chance of being tuned next halves with each place that a learner is behind the best.
_CHANCE_A_PLACE = 0.5
_MOST_FAILURES = 5


class Planner:
    def __init__(
        self, learners: Mapping[str, Learner], shape: Shape, most_rows: int | None, seed: int
    ) -> None:
        self._learners, self._shape, self._most_rows, self._seed = learners, shape, most_rows, seed
        self._tuners: dict[str, Tuner] = {}
        self._own = [name for name, learner in learners.items() if learner.fingerprint]
        self._built_in = [name for name in learners if name not in self._own]

    @classmethod
    def of(cls, context: Context) -> "Planner":
        most_rows = context.budget.most_rows(context.problem)
        return cls(context.learners, _shape(context, most_rows), most_rows, context.problem.seed)

    @property
    def has_built_ins(self) -> bool:
        return bool(self._built_in)

    def untried_own(self, taken: Collection[bytes]) -> Candidate | None:
        """A user's model that has not yet been tried as it was given."""
        given = (self._candidate(name, {}) for name in self._own)
        return next((one for one in given if one.key not in taken), None)

    def propose(
        self,
        number: int,
        known: Sequence[Tried],
        taken: Collection[bytes],
        affordable: Callable[[str], bool],
    ) -> Candidate | None:
        """The first candidate not `taken`. Users' models and built-in ones take turns."""
        turns = [self._own, self._built_in]
        # Under a budget a built-in learner goes first, since it is sure to end in time.
        if (number + (self._shape.seconds is None)) % 2:
            turns.reverse()
        for turn in turns:
            names = [name for name in turn if affordable(name) and not _keeps_failing(name, known)]
            for candidate in self._with_trend_settled(names, number, known):
                if candidate.key not in taken:
                    return candidate
        return None

    def _with_trend_settled(
        self, names: list[str], number: int, known: Sequence[Tried]
    ) -> Iterator[Candidate]:
        """In time order, a learner reads the time itself only if its best candidate does."""
        for best in _trend_retries(known) if self._shape.in_time else ():
            if best.learner in names:
                yield self._candidate(best.learner, NO_TREND | best.params)
        trendless = {name for name, best in _leaders(known).items() if ignores_trend(best)}
        for one in self._candidates(names, number, known):
            ignores = one.learner in trendless
            yield self._candidate(one.learner, NO_TREND | one.params) if ignores else one

    def _candidates(
        self, names: list[str], number: int, known: Sequence[Tried]
    ) -> Iterator[Candidate]:
        yield from self._portfolio(names, known)
        random = np.random.default_rng([self._seed % 2**32, number])
        for name in _by_promise(names, known, random):
            if space := self._learners[name].space(self._shape):
                # Short searches never need Optuna.
                from heldout.selection.searching.tuner import Tuner

                if name not in self._tuners:
                    self._tuners[name] = Tuner(space)
                own_trials = [tried for tried in known if tried.learner == name]
                for params in self._tuners[name].proposals(own_trials, int(random.integers(2**31))):
                    yield self._candidate(name, params)

    def _portfolio(self, names: list[str], known: Sequence[Tried]) -> Iterator[Candidate]:
        shape = self._shape
        order = next(order for least, order in _ORDERS if shape.rows >= least)
        lists = {name: iter(self._learners[name].portfolio(shape)) for name in names}
        ranked = _ranked(names, known)
        for name in (*(_ORDER_FOR_TEXT if shape.is_mostly_text else order), *self._own):
            if name in lists and (params := next(lists[name], None)) is not None:
                yield self._candidate(name, params)
        # The rest of the portfolio is spent on learners that have not been dropped.
        for _ in range(2):
            for name in ranked:
                if (params := next(lists[name], None)) is not None:
                    yield self._candidate(name, params)
        # A network may have been dropped for its rate alone, and the next one finds its own.
        if _NETWORK in names and _NETWORK not in ranked:
            yield self._candidate(_NETWORK, self._learners[_NETWORK].portfolio(shape)[1])

    def _candidate(self, name: str, params: Params) -> Candidate:
        fingerprint = self._learners[name].fingerprint
        return Candidate(name, params, fingerprint, self._most_rows)


def _shape(context: Context, most_rows: int | None) -> Shape:
    problem, budget, labels = context.problem, context.budget, context.problem.labels
    rows = len(problem.folds[-1][0])
    kinds = [string_kind(column) for column in problem.sample_strings(2000)]
    is_amount = not problem.classes and labels.min() >= 0
    is_skewed = labels.std() > 0.5 * labels.mean() and labels.mean() > np.median(labels)
    return Shape(
        rows=min(rows, most_rows or rows),
        columns=problem.features.width,
        classes=problem.classes,
        text_share=kinds.count("text") / problem.features.width,
        is_count=bool(is_amount and is_skewed),
        metric=context.scorer.metric,
        seconds=budget.seconds / len(problem.folds) if budget.is_timed else None,
        in_time=problem.structure.time is not None,
    )


def _leaders(known: Sequence[Tried]) -> dict[str, Candidate]:
    """The best candidate of each built-in learner."""
    worst_first = (tried.trial.candidate for tried in reversed(best_first(known)))
    return {one.learner: one for one in worst_first if one.fingerprint is None}


def _trend_retries(known: Sequence[Tried]) -> list[Candidate]:
    """Leaders worth trying without the trend: one to find out, and the rest if that helped."""
    best = _leaders(known)
    retried = {tried.learner for tried in known if ignores_trend(tried.trial.candidate)}
    waiting = [one for one in reversed(best.values()) if one.learner not in retried]
    if any(map(ignores_trend, best.values())):
        return waiting
    first = next((tried.learner for tried in known if tried.learner in best), None)
    return [] if retried else [one for one in waiting if one.learner == first]


def _ranked(names: list[str], known: Sequence[Tried]) -> list[str]:
    """Best first, then those not yet heard of; without those that have never finished a trial."""
    heard_of = {tried.learner for tried in known}
    finished = dict.fromkeys(tried.learner for tried in best_first(known))
    return [name for name in finished if name in names] + [n for n in names if n not in heard_of]


def _by_promise(names: list[str], known: Sequence[Tried], random: np.random.Generator) -> list[str]:
    """The learners in an order drawn by lot, the better ones likelier to come first."""
    ranked = _ranked(names, known)
    places = np.array([ranked.index(name) if name in ranked else len(names) + 1 for name in names])
    waits = random.exponential(size=len(names)) / _CHANCE_A_PLACE**places
    return [names[at] for at in np.argsort(waits)]


def _keeps_failing(name: str, known: Sequence[Tried]) -> bool:
    statuses = [tried.trial.status for tried in known if tried.learner == name]
    return len(statuses) >= _MOST_FAILURES and set(statuses) == {"failed"}
